//! A short, seeded run of the laws that the fuzz targets check.

mod txn_laws;

use aiekit_core::hw::device::{Device, Tile};
use aiekit_core::txn::container::Content;
use aiekit_core::txn::{Builder, DeviceInfo, Op, Stream, Version, text};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

/// Mostly the BDs, queues and status registers of two shim tiles, where the replay has most to do.
fn address() -> impl Strategy<Value = u32> {
    let offset = prop_oneof![
        3 => (0..3u32).prop_map(|bd| 0x1D000 + 0x20 * bd),
        2 => (0..24u32).prop_map(|word| 0x1D000 + 4 * word),
        3 => (0..12u32).prop_map(|word| 0x1D200 + 4 * word),
        1 => (0..32u32).prop_map(|word| 0xA0600 + 4 * word),
    ];
    let row = prop_oneof![6 => Just(0), 1 => 1..3u8];
    let near =
        (0..2u8, row, offset).prop_map(|(col, row, offset)| Tile { col, row }.address(offset));
    prop_oneof![12 => near, 1 => any::<u32>()]
}

fn word() -> impl Strategy<Value = u32> {
    prop_oneof![0..3u32, (0..3u32).prop_map(|bd| 1 << 31 | bd), Just(0x0200_0000), any::<u32>()]
}

fn stream() -> impl Strategy<Value = Stream> {
    let op = (0..12u8, address(), word(), word(), vec(word(), 0..10));
    (any::<bool>(), vec(op, 0..40)).prop_map(|(compact, ops)| {
        let version = if compact { Version::V1_0 } else { Version::V0_1 };
        let info = DeviceInfo { version, ..Device::named("npu2").unwrap().into() };
        let mut builder = Builder::new(info);
        for (kind, addr, a, b, data) in ops {
            match kind {
                0..3 => builder.write32(addr, a),
                3..5 => builder.blockwrite(addr, &data, 0, 0),
                5..7 => builder.address_patch(addr | 4, a % 7, b.into()).unwrap(),
                7 => builder.maskwrite32(addr, a, b),
                8 => builder.maskpoll32(addr, a, !b),
                9 => builder.sync(a as u8 % 2, 0, b as u8 % 2, (b >> 1) as u8 % 2, 1, 1),
                10 => builder.load_pdi(a as u16, 0, 0),
                _ => builder
                    .push(Op::UpdateReg { addr, entry: 0, function: 0, argument: a })
                    .unwrap(),
            }
        }
        builder.finish().unwrap()
    })
}

fn damaged(mut bytes: Vec<u8>, damage: Vec<(Index, u8)>) -> Vec<u8> {
    for (place, byte) in damage {
        *place.get_mut(&mut bytes) = byte;
    }
    bytes
}

proptest! {
    #![proptest_config(Config {
        cases: 1500,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn any_bytes_are_refused_or_obey_the_laws(bytes in vec(any::<u8>(), 0..200)) {
        txn_laws::file(&bytes);
        txn_laws::ops(&bytes);
        txn_laws::assembly(&bytes);
    }

    #[test]
    fn a_damaged_stream_is_refused_or_obeys_the_laws(stream in stream(), damage in vec(any::<(Index, u8)>(), 0..4)) {
        txn_laws::file(&damaged(stream.bytes().to_vec(), damage));
    }

    #[test]
    fn damaged_text_is_refused_or_obeys_the_laws(stream in stream(), damage in vec((any::<Index>(), 9..127u8), 0..3)) {
        let mut listing = String::new();
        text::format(&Content::Stream(stream), &mut listing).unwrap();
        txn_laws::assembly(&damaged(listing.into_bytes(), damage));
    }

    #[test]
    fn every_truncation_is_refused_where_it_ends(stream in stream(), cut in any::<Index>()) {
        let kept = cut.index(stream.bytes().len());
        prop_assert_eq!(Stream::decode(&stream.bytes()[..kept]).unwrap_err().offset, kept);
    }
}
