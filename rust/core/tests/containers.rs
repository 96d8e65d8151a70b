//! A short, seeded run of the laws that the containers' fuzz targets check.

mod container_laws;

use aiekit_core::containers::xclbin::{Group, Image, Partition, Xclbin, tables};
use aiekit_core::containers::{Kind, cdo, elf, pdi};
use aiekit_core::hw::device::{Device, Tile};
use aiekit_core::txn::{Builder, DeviceInfo, Stream, Version};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

fn npu2() -> DeviceInfo {
    Device::named("npu2").unwrap().into()
}

fn writes() -> impl Strategy<Value = Stream> {
    let length = prop_oneof![8 => 0..6usize, 1 => 250..256usize];
    vec((0..3u8, 0..1u32 << 26, any::<u32>(), length), 0..12).prop_map(|ops| {
        let mut builder = Builder::new(npu2());
        for (kind, word, value, length) in ops {
            match kind {
                0 => builder.write32(4 * word, value),
                1 => builder.maskwrite32(4 * word, value % 4, value >> 30),
                _ => builder.blockwrite(4 * word, &vec![value; length], 0, 0),
            }
        }
        builder.finish().unwrap()
    })
}

/// Mostly BDs that are written and then patched once, which an ELF can hold.
fn sequence() -> impl Strategy<Value = Stream> {
    let op = (0..24u8, 0..2u8, 0..3u32, 0..8u32, any::<u32>());
    (any::<bool>(), vec(op, 0..8)).prop_map(|(compact, ops)| {
        let version = if compact { Version::V1_0 } else { Version::V0_1 };
        let mut builder = Builder::new(DeviceInfo { version, ..npu2() });
        for (kind, row, bd, argument, value) in ops {
            let tile = Tile { col: 0, row };
            let bd = tile.address(tile.kind().layout().bd_offset(bd as u8));
            match kind {
                0 => builder.load_pdi(argument as u16, 0, 0),
                1 => builder.blockwrite(bd - 4, &vec![value; argument as usize], 0, 0),
                2 => {}
                _ => builder.blockwrite(bd, &[value; 8], 0, 0),
            }
            builder
                .address_patch(bd + 4 * u32::from(kind % 8 > 0), argument, value.into())
                .unwrap();
        }
        builder.finish().unwrap()
    })
}

/// What XRT's transform makes of a PDI with one block and one write.
fn transformed(cut_bytes: usize) -> Vec<u8> {
    let mut bytes = pdi::empty()[..0x164].to_vec();
    let zones = [5, 1, 0, 0x1000, 0, 6, 3, 1, 0x2000, 9, 1, 2, 3, 4, 5, 6];
    bytes[0x140..0x14C].copy_from_slice(bytemuck::cast_slice(&[1u32, 40, 40 << 16 | 0x8966]));
    bytes.extend(bytemuck::cast_slice::<u32, u8>(&zones));
    bytes.truncate(bytes.len() - cut_bytes);
    bytes
}

fn xclbin(pdi: &[u8]) -> Vec<u8> {
    let group =
        Group { name: "DPU".into(), kind: 1, pdi_id: 1, kernel_ids: vec![9], pre_groups: vec![] };
    let partition = Partition {
        name: String::new(),
        operations_per_cycle: 0,
        fingerprints: [0; 2],
        columns: 4,
        start_columns: vec![0, 4],
        commit: None,
        images: vec![Image { uuid: [7; 16], pdi, groups: vec![group] }],
    };
    let kernel =
        tables::Kernel { name: "k:i".into(), id: 9, functional: 0, buffers: vec![(1, true)] };
    Xclbin::build(&partition, &[kernel], b"<project/>").unwrap()
}

fn file() -> impl Strategy<Value = Vec<u8>> {
    let pdi = |stream| pdi::from_cdos(&[cdo::from_writes(&stream).unwrap()]).unwrap();
    let elf = |stream: Stream| {
        let (empty, program) = (pdi::empty(), (&stream).into());
        let sequence = elf::Sequence { kernel: "k", instance: "i", buffers: None, program };
        Some(elf::full_elf(&[sequence], &[(1, &empty[..])].into()).ok()?.to_bytes())
    };
    prop_oneof![
        writes().prop_map(|stream| cdo::from_writes(&stream).unwrap().encode()),
        writes().prop_map(pdi),
        prop_oneof![Just(transformed(0)), Just(transformed(20))],
        Just(xclbin(&pdi::empty())),
        sequence().prop_filter_map("no ELF holds it", elf),
    ]
}

proptest! {
    #![proptest_config(Config {
        cases: 3000,
        rng_seed: RngSeed::Fixed(16),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn a_damaged_file_is_refused_or_obeys_the_laws(mut bytes in file(), damage in vec(any::<(Index, u8)>(), 0..4)) {
        prop_assert_eq!(&Kind::of(&bytes).unwrap().rewrite(&bytes).unwrap(), &bytes);
        for (place, byte) in damage {
            *place.get_mut(&mut bytes) = byte;
        }
        container_laws::file(&bytes);
        container_laws::sealed(&bytes);
    }

    #[test]
    fn every_truncation_is_refused(bytes in file(), cut in any::<Index>()) {
        let kept = &bytes[..cut.index(bytes.len())];
        prop_assert!(Kind::of(&bytes).unwrap().rewrite(kept).is_err() || kept == transformed(20));
    }

    #[test]
    fn a_stream_is_refused_or_packed_whole(stream in sequence()) {
        container_laws::packing(&stream);
    }
}
