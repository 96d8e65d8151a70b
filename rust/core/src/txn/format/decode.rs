//! Words to ops. A [`Stream`] has been walked to its end once, so reading it again cannot fail.
//! Nothing is allocated on the word of a count or a size in the input.

use std::sync::Arc;

use crate::hw::device::Device;

use super::companions::{Companions, Delivered, Packaging};
use super::encode::{encode, size_word};
use super::fields::Schema;
use super::op::{DeviceInfo, Op, Padding, Version, opcode};
use crate::txn::error::{DecodeError, Fault};
use crate::txn::{HEADER_WORDS, MAX_BYTES};

const IPU_PROLOGUE: [u32; 2] = [0x0000_0011, 0x0100_0405];
const COUNT_WORD: usize = 2;
const SIZE_WORD: usize = 3;

/// A well-formed TXN stream, byte for byte as it was read or built.
#[derive(Clone, Debug, Eq)]
pub struct Stream {
    pub(in crate::txn) words: Vec<u32>,
    pub(in crate::txn) info: DeviceInfo,
    pub(in crate::txn) device: DeviceInfo,
    pub(in crate::txn) companions: Option<Arc<Companions>>,
}

/// What came with a stream is no part of it.
impl PartialEq for Stream {
    fn eq(&self, other: &Self) -> bool {
        (&self.words, self.device) == (&other.words, other.device)
    }
}

impl Stream {
    pub fn decode(bytes: &[u8]) -> Result<Self, DecodeError> {
        let head = to_words(&bytes[..bytes.len().min(4 * HEADER_WORDS)]);
        header(&head, bytes.len())?;
        Self::from_words(to_words(bytes))
    }

    pub fn from_words(words: Vec<u32>) -> Result<Self, DecodeError> {
        let info = header(&words, 4 * words.len())?;
        let declared = words[COUNT_WORD];
        let (mut at, mut found) = (HEADER_WORDS, 0);
        while at < words.len() {
            let here = |fault| DecodeError { offset: 4 * at, op: Some(found), fault };
            if found == declared {
                return Err(here(Fault::TooManyOps { declared }));
            }
            at += op_at(&words[at..], info.version).map_err(here)?.1;
            found += 1;
        }
        if found < declared {
            return Err(Fault::TooFewOps { declared, found }.at(4 * at));
        }
        Ok(Self { words, info, device: info, companions: None })
    }

    /// What the header says.
    pub fn info(&self) -> DeviceInfo {
        self.info
    }

    /// The device that the stream is judged against: the header's, unless one was assumed.
    pub fn device(&self) -> DeviceInfo {
        self.device
    }

    /// Overrides a header that lies, and leaves the bytes alone.
    pub fn assume(&mut self, device: Device) {
        self.device = DeviceInfo { version: self.info.version, ..device.into() };
    }

    /// Its control packets and what its ELF says, if either came with it.
    pub fn companions(&self) -> Option<&Companions> {
        self.companions.as_deref()
    }

    pub fn companions_mut(&mut self) -> &mut Companions {
        Arc::make_mut(self.companions.get_or_insert_default())
    }

    pub fn packaging(&self) -> Option<&Packaging> {
        self.companions()?.packaging.as_ref()
    }

    pub fn delivered(&self) -> Option<&Delivered> {
        self.companions()?.delivered.as_ref()
    }

    /// The device that was assumed, if it is not the header's.
    pub fn assumed(&self) -> Option<Device> {
        let version = self.info.version;
        let differs = self.device != self.info;
        Device::all()
            .find(|&device| differs && self.device == DeviceInfo { version, ..device.into() })
    }

    pub fn op_count(&self) -> usize {
        self.words[COUNT_WORD] as usize
    }

    pub fn words(&self) -> &[u32] {
        &self.words
    }

    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.words)
    }

    pub fn into_words(self) -> Vec<u32> {
        self.words
    }

    pub fn ops(&self) -> Ops<'_> {
        self.ops_from(0, 4 * HEADER_WORDS)
    }

    /// The ops from the one that has this index and byte offset.
    pub fn ops_from(&self, index: u32, offset: usize) -> Ops<'_> {
        let rest = self.words.get(offset / 4..).unwrap_or_default();
        Ops { rest, index, offset, version: self.info.version }
    }
}

/// An op and its place in a stream.
#[derive(Clone, Copy, Debug)]
pub struct Decoded<'a> {
    pub index: u32,
    /// In bytes from the start of the header.
    pub offset: usize,
    pub words: &'a [u32],
    pub op: Op<'a>,
    pub version: Version,
}

impl Decoded<'_> {
    pub fn schema(&self) -> &'static Schema {
        Schema::of(self.op.opcode()).expect("a decoded op has a layout")
    }

    pub fn padding(&self) -> Padding {
        let mut usual = Vec::with_capacity(self.words.len());
        encode(self.op, self.version, &mut usual);
        let size = (usual.len() != self.words.len()).then_some(4 * self.words.len() as u32);
        if let Some((size, word)) = size.zip(size_word(self.op.opcode(), self.version)) {
            usual[word] = size;
        }
        let listed_from = (usual.len() + Padding::UNLISTED_WORDS) as u32;
        usual.resize(self.words.len(), 0);
        let differences = self.words.iter().zip(usual).map(|(found, usual)| found ^ usual);
        let bits = (0..).zip(differences).filter(|&(word, bits)| bits != 0 || word >= listed_from);
        Padding { size, bits: bits.collect() }
    }
}

#[derive(Clone, Debug)]
pub struct Ops<'a> {
    rest: &'a [u32],
    index: u32,
    offset: usize,
    version: Version,
}

impl<'a> Iterator for Ops<'a> {
    type Item = Decoded<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let (op, length) = op_at(self.rest, self.version).ok()?;
        let (words, rest) = self.rest.split_at(length);
        let Self { index, offset, version, .. } = *self;
        *self = Self { rest, index: index + 1, offset: offset + 4 * length, version };
        Some(Decoded { index, offset, words, op, version })
    }
}

/// The whole words of `bytes`.
pub(crate) fn to_words(bytes: &[u8]) -> Vec<u32> {
    let mut words = Vec::new();
    crate::txn::buffers::reserve(&mut words, bytes.len() / 4);
    words.extend(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
    words
}

/// Checks the header that `words` starts with against the size of the input.
pub(in crate::txn) fn header(words: &[u32], size: usize) -> Result<DeviceInfo, DecodeError> {
    if size > MAX_BYTES {
        return Err(Fault::TooLarge.at(MAX_BYTES));
    }
    if words.starts_with(&IPU_PROLOGUE) {
        return Err(Fault::IpuSequence.at(0));
    }
    if words.len() < HEADER_WORDS {
        return Err(Fault::NoHeader.at(size));
    }
    let [major, minor, dev_gen, rows] = words[0].to_le_bytes();
    let [cols, memtile_rows, ..] = words[1].to_le_bytes();
    let version = Version::new(major, minor).map_err(|_| Fault::Version { major, minor }.at(0))?;
    let declared = words[SIZE_WORD];
    if !declared.is_multiple_of(4) || (declared as usize) < 4 * HEADER_WORDS {
        return Err(Fault::StreamSize { declared }.at(4 * SIZE_WORD));
    }
    match size.checked_sub(declared as usize) {
        None => Err(Fault::Truncated { declared }.at(size)),
        Some(0) => {
            let padding = (words[1] >> 16) as u16;
            Ok(DeviceInfo { version, dev_gen, rows, cols, memtile_rows, padding })
        }
        Some(extra) => Err(Fault::Trailing { extra }.at(declared as usize)),
    }
}

/// The words of the op that `rest` starts with, whose fields take `least` words.
#[inline(always)]
fn framed(rest: &[u32], code: u8, version: Version, least: usize) -> Result<&[u32], Fault> {
    let take = |length: usize| {
        rest.get(..length).ok_or(Fault::OpTruncated { size: 4 * length, left: 4 * rest.len() })
    };
    let head = take(least)?;
    let Some(word) = size_word(code, version) else {
        return Ok(head);
    };
    let size = head[word];
    if size % 4 != 0 || (size as usize / 4) < least {
        return Err(Fault::OpSize { size, least: 4 * least as u64 });
    }
    take(size as usize / 4)
}

/// The op that `rest` starts with, and its length in words.
#[inline(always)]
pub(in crate::txn) fn op_at(rest: &[u32], version: Version) -> Result<(Op<'_>, usize), Fault> {
    let first = rest.first().ok_or(Fault::OpTruncated { size: 4, left: 0 })?;
    let [code, b1, b2, _] = first.to_le_bytes();
    let compact = version == Version::V1_0;
    let wide = |w: &[u32], at: usize| u64::from(w[at]) | u64::from(w[at + 1]) << 32;
    let masked = |addr, val, mask| match code {
        opcode::MASKWRITE => Op::MaskWrite { addr, val, mask },
        _ => Op::MaskPoll { addr, val, mask, busy: code == opcode::MASKPOLL_BUSY },
    };
    // `read!(least, |w| op)` frames the op, then reads its fields from its words.
    macro_rules! read {
        ($least:literal, |$w:ident| $op:expr) => {{
            let $w = framed(rest, code, version, $least)?;
            Ok(($op, $w.len()))
        }};
    }
    match code {
        opcode::WRITE if compact => read!(3, |w| Op::Write { addr: w[1].into(), val: w[2] }),
        opcode::WRITE => read!(6, |w| Op::Write { addr: wide(w, 2), val: w[4] }),
        opcode::BLOCKWRITE if compact => {
            read!(3, |w| Op::BlockWrite { addr: w[1], col: 0, row: 0, data: &w[3..] })
        }
        opcode::BLOCKWRITE => read!(4, |w| {
            let [col, row, ..] = w[1].to_le_bytes();
            Op::BlockWrite { addr: w[2], col, row, data: &w[4..] }
        }),
        opcode::MASKWRITE | opcode::MASKPOLL | opcode::MASKPOLL_BUSY => {
            if compact {
                read!(4, |w| masked(w[1].into(), w[2], w[3]))
            } else {
                read!(7, |w| masked(wide(w, 2), w[4], w[5]))
            }
        }
        opcode::NOOP => read!(1, |w| Op::Noop),
        opcode::PREEMPT => read!(1, |w| Op::Preempt { level: b1 }),
        opcode::LOADPDI => {
            read!(4, |w| Op::LoadPdi { id: (first >> 16) as u16, size: w[1], addr: wide(w, 2) })
        }
        opcode::LOAD_PM_START => read!(2, |w| Op::LoadPmStart { count: first >> 8, id: w[1] }),
        opcode::CREATE_SCRATCHPAD => {
            read!(4, |w| Op::CreateScratchpad { usage: b1, size: w[1], host_offset: wide(w, 2) })
        }
        opcode::UPDATE_STATE_TABLE => {
            read!(2, |w| Op::UpdateStateTable { entry: b1, function: b2, argument: w[1] })
        }
        opcode::UPDATE_REG => {
            read!(3, |w| Op::UpdateReg { entry: b1, function: b2, argument: w[1], addr: w[2] })
        }
        opcode::UPDATE_SCRATCH => read!(1, |w| Op::UpdateScratch),
        opcode::TCT => read!(4, |w| {
            let [direction, row, col, _] = w[2].to_le_bytes();
            let [_, nrow, ncol, channel] = w[3].to_le_bytes();
            Op::Sync { col, row, direction, channel, ncol, nrow }
        }),
        opcode::DDR_PATCH if compact => read!(6, |w| {
            let arg_idx = (w[3] as u8).into();
            Op::Patch { addr: w[2].into(), arg_idx, arg_plus: wide(w, 4), action: 0 }
        }),
        opcode::DDR_PATCH => read!(12, |w| {
            Op::Patch { addr: wide(w, 6), arg_idx: wide(w, 8), arg_plus: wide(w, 10), action: w[4] }
        }),
        opcode::READ_REGS => read!(4, |w| {
            let least = 16 + 8 * u64::from(w[2]);
            if least > w[1].into() {
                return Err(Fault::OpSize { size: w[1], least });
            }
            Op::ReadRegs { data: &w[4..least as usize / 4] }
        }),
        opcode::RECORD_TIMER => read!(3, |w| Op::RecordTimer { id: w[2] }),
        // The last of its four words holds nothing, and one producer leaves it out.
        opcode::MERGE_SYNC => read!(3, |w| {
            let [tokens, cols, ..] = w[2].to_le_bytes();
            Op::MergeSync { tokens, cols }
        }),
        opcode::CUSTOM_OP_NEXT.. => read!(2, |w| Op::Custom { opcode: code, data: &w[2..] }),
        _ => Err(Fault::Opcode { opcode: code }),
    }
}
