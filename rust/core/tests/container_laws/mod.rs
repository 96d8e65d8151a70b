//! What must hold for any container. The fuzz targets and the seeded tests both call these.

use std::collections::BTreeMap;
use std::fmt::Display;

use aiekit_core::containers::cdo::{self, Cdo};
use aiekit_core::containers::elf::{self, Elf, Role, Sequence};
use aiekit_core::containers::pdi::{self, Pdi};
use aiekit_core::containers::writes::{Step, Summary, to_stream};
use aiekit_core::containers::xclbin::{Partition, Xclbin};
use aiekit_core::containers::{Kind, streams};
use aiekit_core::txn::{DeviceInfo, Stream, diff};

/// Any file is refused in plain text, or encodes to the same bytes and obeys its kind's laws.
pub fn file(bytes: &[u8]) {
    let Some(kind) = Kind::of(bytes) else { return };
    accepted(streams::read(bytes, None));
    streams::warnings(bytes);
    let Some(again) = accepted(kind.rewrite(bytes)) else { return };
    assert_eq!(again, bytes);
    match kind {
        Kind::Cdo => joining(Cdo::decode(bytes).unwrap()),
        Kind::Pdi => _ = writes(Pdi::decode(bytes).unwrap().steps().collect()),
        Kind::Xclbin => xclbin(&Xclbin::decode(bytes).unwrap()),
        Kind::Elf => elf(&Elf::decode(bytes).unwrap()),
    }
}

/// As `file`, after mending the checksums of a CDO or a PDI, which damage rarely leaves right.
pub fn sealed(bytes: &[u8]) {
    let headers: &[(usize, usize)] = match Kind::of(bytes) {
        Some(Kind::Cdo) => &[(0, 20)],
        Some(Kind::Pdi) => &[(0x10, 0x90), (0x90, 0xD0), (0xD0, 0x150), (0x150, 0x164)],
        _ => return,
    };
    let mut bytes = bytes.to_vec();
    for &(start, end) in headers {
        if let Some([words @ .., last]) = bytes.get_mut(start..end).map(|it| it.as_chunks_mut().0) {
            let sum =
                words.iter().fold(0u32, |sum, &word| sum.wrapping_add(u32::from_le_bytes(word)));
            *last = (!sum).to_le_bytes();
        }
    }
    file(&bytes);
}

/// A stream is refused, or both kinds of ELF hold it, with a relocation for each op that needs one.
pub fn packing(stream: &Stream) {
    let Some(stream) = accepted(elf::unfold(stream, None)) else { return };
    let (empty, program) = (pdi::empty(), elf::Program::from(&*stream));
    let pdis: BTreeMap<_, _> = (0..3).map(|id| (id, &empty[..])).collect();
    let sequence = Sequence { kernel: "k", instance: "i", buffers: None, program: program.clone() };
    let drafts = [elf::instruction_elf(&program), elf::full_elf(&[sequence], &pdis)];
    for bytes in drafts.into_iter().filter_map(accepted).map(|draft| draft.to_bytes()) {
        let elf = Elf::decode(&bytes).unwrap();
        assert!(elf.uid_matches());
        assert_eq!(elf.relocations().unwrap().entries.len(), elf::sites(&stream).count());
        file(&bytes);
    }
}

fn accepted<T>(result: Result<T, impl Display>) -> Option<T> {
    result.inspect_err(|error| assert!(!error.to_string().chars().any(char::is_control))).ok()
}

/// The CDO of a configuration's writes makes the same ones.
fn writes(steps: Vec<Step>) -> Option<Stream> {
    let count = Summary::of(steps.iter().copied()).word_writes;
    let stream = accepted(to_stream(steps.into_iter(), DeviceInfo::default()))?;
    let cdo = cdo::from_writes(&stream).unwrap();
    assert_eq!(Summary::of(cdo.steps()).word_writes, count);
    assert_eq!(cdo::join(std::slice::from_ref(&cdo)).unwrap(), cdo);
    Some(stream)
}

fn joining(cdo: Cdo) {
    let before = writes(cdo.steps().collect());
    let bytes = pdi::from_cdos(&[cdo]).unwrap();
    let after = writes(Pdi::decode(&bytes).unwrap().steps().collect());
    if let Some(before) = before {
        assert_eq!(diff::diff(&before, &after.unwrap(), 1), []);
    }
}

fn xclbin(xclbin: &Xclbin) {
    accepted(xclbin.connections());
    let Some(Some(partition)) = accepted(xclbin.partition()) else { return };
    // A name that was no UTF-8 has grown, and may now be too long.
    if let Some(again) = accepted(Partition::decode(&partition.encode())) {
        assert_eq!(again, partition);
    }
    partition.images.iter().for_each(|image| sealed(image.pdi));
}

fn elf(elf: &Elf) {
    accepted(elf.columns());
    elf.uid_matches();
    accepted(elf.relocations()).inspect(|relocations| _ = elf.relocation_counts(relocations));
    for (index, section) in elf.sections().iter().enumerate() {
        if let (Role::Stream, Ok(stream)) = (section.role(), Stream::decode(&section.bytes))
            && let Some(draft) = accepted(elf.with_stream(index, &stream))
        {
            let bytes = draft.to_bytes();
            assert!(Elf::decode(&bytes).unwrap().relocations().is_ok());
        }
    }
}
