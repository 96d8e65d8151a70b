//! Ops to words. Version 0.1 is word for word that of mlir-aie's `TxnEncoding.h`; the ops that it
//! lacks, and version 1.0, are laid out as in aie-codegen.

use super::decode::{self, Stream};
use super::fields::Schema;
use super::op::{DeviceInfo, Flow, Op, Padding, Version, opcode};
use crate::txn::error::{EncodeError, in_range};
use crate::txn::{HEADER_WORDS, MAX_BYTES};

/// Appends ops to a stream, whose header it fills in at the end.
///
/// The types of the arguments are the widths of their fields. Nothing is checked against a device:
/// that is the job of `lint`.
#[derive(Clone, Debug)]
pub struct Builder {
    pub(in crate::txn) words: Vec<u32>,
    pub(in crate::txn) op_count: usize,
    pub(in crate::txn) info: DeviceInfo,
}

impl Builder {
    pub fn new(info: impl Into<DeviceInfo>) -> Self {
        Self::reusing(Vec::new(), info)
    }

    /// Builds into the allocation of `buffer`, such as an earlier stream's words.
    pub fn reusing(mut buffer: Vec<u32>, info: impl Into<DeviceInfo>) -> Self {
        buffer.clear();
        buffer.resize(HEADER_WORDS, 0);
        Self { words: buffer, op_count: 0, info: info.into() }
    }

    pub fn info(&self) -> DeviceInfo {
        self.info
    }

    pub fn op_count(&self) -> usize {
        self.op_count
    }

    /// The size so far, which is the offset of the next op.
    pub fn size_bytes(&self) -> usize {
        4 * self.words.len()
    }

    #[inline]
    pub fn write32(&mut self, addr: u32, val: u32) {
        self.emit(Op::Write { addr: addr.into(), val });
    }

    #[inline]
    pub fn maskwrite32(&mut self, addr: u32, val: u32, mask: u32) {
        self.emit(Op::MaskWrite { addr: addr.into(), val, mask });
    }

    #[inline]
    pub fn maskpoll32(&mut self, addr: u32, val: u32, mask: u32) {
        self.emit(Op::MaskPoll { addr: addr.into(), val, mask, busy: false });
    }

    /// `col` and `row` repeat the tile in `addr`, or are 0. Version 1.0 has no place for them.
    #[inline]
    pub fn blockwrite(&mut self, addr: u32, data: &[u32], col: u8, row: u8) {
        self.emit(Op::BlockWrite { addr, col, row, data });
    }

    #[inline]
    pub fn sync(&mut self, col: u8, row: u8, direction: u8, channel: u8, ncol: u8, nrow: u8) {
        self.emit(Op::Sync { col, row, direction, channel, ncol, nrow });
    }

    /// Fails only in version 1.0, whose argument index is one byte.
    #[inline]
    pub fn address_patch(
        &mut self,
        addr: u32,
        arg_idx: u32,
        arg_plus: u64,
    ) -> Result<(), EncodeError> {
        if self.info.version == Version::V1_0 {
            in_range("arg_idx", arg_idx, 0, u8::MAX.into())?;
        }
        self.emit(Op::Patch { addr: addr.into(), arg_idx: arg_idx.into(), arg_plus, action: 0 });
        Ok(())
    }

    /// An address patch that folds in the offset which `flow` needs.
    #[inline]
    pub fn arg_patch(
        &mut self,
        addr: u32,
        arg_idx: u32,
        arg_plus: u64,
        flow: Flow,
    ) -> Result<(), EncodeError> {
        self.address_patch(addr, arg_idx, folded(arg_idx.into(), arg_plus, flow)?)
    }

    #[inline]
    pub fn load_pdi(&mut self, id: u16, size: u32, addr: u64) {
        self.emit(Op::LoadPdi { id, size, addr });
    }

    #[inline]
    pub fn preempt(&mut self, level: u8) {
        self.emit(Op::Preempt { level });
    }

    /// Appends any op whose fields fit this version.
    pub fn push(&mut self, op: Op) -> Result<(), EncodeError> {
        let (values, data) = op.values();
        for (field, value) in Schema::of(op.opcode())?.fields.iter().zip(values) {
            in_range(field.name, value, 0, field.max(self.info.version))?;
        }
        match op {
            Op::Custom { opcode, .. } if opcode < opcode::CUSTOM_OP_NEXT => {
                return Err(EncodeError::NotCustom { opcode });
            }
            Op::ReadRegs { data } if data.len() % 2 != 0 => return Err(EncodeError::OddAddresses),
            _ => self.check_room(data.len())?,
        }
        let start = self.words.len();
        self.emit(op);
        self.check_room(0).inspect_err(|_| self.drop_last(start))
    }

    /// Appends an op with the padding that decoding found, which gives its bytes back.
    pub fn push_padded(&mut self, op: Op, padding: &Padding) -> Result<(), EncodeError> {
        let start = self.words.len();
        self.push(op)?;
        self.pad(start, op, padding).inspect_err(|_| self.drop_last(start))
    }

    /// Fills in the header. Fails if the stream has grown past [`MAX_BYTES`].
    pub fn finish(mut self) -> Result<Stream, EncodeError> {
        self.check_room(0)?;
        let DeviceInfo { version, dev_gen, rows, cols, memtile_rows, padding } = self.info;
        let (major, minor) = version.numbers();
        let header = [
            bytes(major, minor, dev_gen, rows),
            bytes(cols, memtile_rows, 0, 0) | u32::from(padding) << 16,
            self.op_count as u32,
            self.size_bytes() as u32,
        ];
        self.words[..HEADER_WORDS].copy_from_slice(&header);
        Ok(Stream { words: self.words, info: self.info, device: self.info, companions: None })
    }

    pub(in crate::txn) fn check_room(&self, more_words: usize) -> Result<(), EncodeError> {
        if self.words.len().saturating_add(more_words) > MAX_BYTES / 4 {
            return Err(EncodeError::TooLarge);
        }
        Ok(())
    }

    #[inline(always)]
    fn emit(&mut self, op: Op) {
        encode(op, self.info.version, &mut self.words);
        self.op_count += 1;
    }

    fn drop_last(&mut self, start: usize) {
        self.words.truncate(start);
        self.op_count -= 1;
    }

    fn pad(&mut self, start: usize, op: Op, padding: &Padding) -> Result<(), EncodeError> {
        let version = self.info.version;
        let usual = 4 * (self.words.len() - start);
        let unchanged = |words: &[u32]| decode::op_at(words, version) == Ok((op, words.len()));
        if let Some(size) = padding.size.filter(|&size| size as usize != usual) {
            let refuse = |needs| EncodeError::Size { size, needs };
            let least = if matches!(op, Op::MergeSync { .. }) { usual - 4 } else { usual };
            let most = usual + 4 * (Padding::UNLISTED_WORDS + padding.bits.len());
            if size % 4 != 0 || !(least..=most).contains(&(size as usize)) {
                return Err(refuse(format!("a multiple of 4 from {least} to {most}")));
            }
            self.check_room((size as usize).saturating_sub(usual) / 4)?;
            self.words.resize(start + size as usize / 4, 0);
            if let Some(word) = size_word(op.opcode(), version) {
                self.words[start + word] = size;
            }
            if !unchanged(&self.words[start..]) {
                return Err(refuse(usual.to_string()));
            }
        }
        let words = &mut self.words[start..];
        for &(word, bits) in &padding.bits {
            match words.get_mut(word as usize) {
                Some(slot) if *slot & bits == 0 => *slot |= bits,
                _ => return Err(EncodeError::Padding { word }),
            }
            // Decoding says which bits are fields. It reads no further than this.
            if bits != 0 && (word as usize) < usual / 4 && !unchanged(words) {
                return Err(EncodeError::Padding { word });
            }
        }
        Ok(())
    }
}

/// Goes on building after the last op of a stream.
impl From<Stream> for Builder {
    fn from(stream: Stream) -> Self {
        Self { op_count: stream.op_count(), info: stream.info, words: stream.words }
    }
}

/// `arg_plus` as a patch of argument `arg_idx` holds it under `flow`.
#[inline]
pub fn folded(arg_idx: u64, arg_plus: u64, flow: Flow) -> Result<u64, EncodeError> {
    let fold = flow.fold(arg_idx);
    match arg_plus.checked_add(fold) {
        Some(sum) => Ok(sum),
        None => Err(EncodeError::Fold { value: arg_plus, max: u64::MAX - fold }),
    }
}

/// The word in which an op gives its own size, if it does.
#[inline(always)]
pub(in crate::txn) const fn size_word(code: u8, version: Version) -> Option<usize> {
    match (code, version) {
        (opcode::WRITE, Version::V0_1) => Some(5),
        (opcode::BLOCKWRITE, Version::V0_1) => Some(3),
        (opcode::BLOCKWRITE, Version::V1_0) => Some(2),
        (opcode::MASKWRITE | opcode::MASKPOLL | opcode::MASKPOLL_BUSY, Version::V0_1) => Some(6),
        (opcode::CUSTOM_OP_BEGIN.., _) => Some(1),
        _ => None,
    }
}

#[inline(always)]
const fn bytes(b0: u8, b1: u8, b2: u8, b3: u8) -> u32 {
    u32::from_le_bytes([b0, b1, b2, b3])
}

/// Unlike `extend_from_slice`, this becomes a few stores.
#[inline(always)]
fn append<const N: usize>(out: &mut Vec<u32>, words: [u32; N]) {
    out.extend(words);
}

/// Most blocks are one BD.
#[inline(always)]
fn append_data(out: &mut Vec<u32>, data: &[u32]) {
    match <[u32; 8]>::try_from(data) {
        Ok(words) => append(out, words),
        Err(_) => out.extend_from_slice(data),
    }
}

/// Appends the words of an op whose fields fit `version`.
#[inline(always)]
pub(in crate::txn) fn encode(op: Op, version: Version, out: &mut Vec<u32>) {
    let code = u32::from(op.opcode());
    let compact = version == Version::V1_0;
    let (low, high) = (|wide: u64| wide as u32, |wide: u64| (wide >> 32) as u32);
    let size = |head: usize, data: &[u32]| (4 * (head + data.len())) as u32;
    macro_rules! put {
        ($($word:expr),+ $(; $data:expr)?) => {{
            append(out, [$($word),+]);
            $(append_data(out, $data);)?
        }};
    }
    match op {
        Op::Write { addr, val } if compact => put!(code, low(addr), val),
        Op::Write { addr, val } => put!(code, 0, low(addr), high(addr), val, 24),
        Op::BlockWrite { addr, data, .. } if compact => put!(code, addr, size(3, data); data),
        Op::BlockWrite { addr, col, row, data } => {
            put!(code, bytes(col, row, 0, 0), addr, size(4, data); data)
        }
        Op::MaskWrite { addr, val, mask } | Op::MaskPoll { addr, val, mask, .. } => {
            if compact {
                put!(code, low(addr), val, mask)
            } else {
                put!(code, 0, low(addr), high(addr), val, mask, 28)
            }
        }
        Op::Noop | Op::UpdateScratch => put!(code),
        Op::Preempt { level } => put!(code | bytes(0, level, 0, 0)),
        Op::LoadPdi { id, size, addr } => {
            put!(code | u32::from(id) << 16, size, low(addr), high(addr))
        }
        Op::LoadPmStart { count, id } => put!(code | count << 8, id),
        Op::CreateScratchpad { usage, size, host_offset: at } => {
            put!(code | bytes(0, usage, 0, 0), size, low(at), high(at))
        }
        Op::UpdateStateTable { entry, function, argument } => {
            put!(code | bytes(0, entry, function, 0), argument)
        }
        Op::UpdateReg { entry, function, argument, addr } => {
            put!(code | bytes(0, entry, function, 0), argument, addr)
        }
        Op::Sync { col, row, direction, channel, ncol, nrow } => {
            put!(code, 16, bytes(direction, row, col, 0), bytes(0, nrow, ncol, channel))
        }
        Op::Patch { addr, arg_idx: arg, arg_plus: plus, action } => {
            if compact {
                put!(code, 24, low(addr), low(arg), low(plus), high(plus))
            } else {
                put!(
                    code,
                    48,
                    0,
                    0,
                    action,
                    0,
                    low(addr),
                    high(addr),
                    low(arg),
                    high(arg),
                    low(plus),
                    high(plus)
                )
            }
        }
        Op::ReadRegs { data } => put!(code, size(4, data), data.len() as u32 / 2, 0; data),
        Op::RecordTimer { id } => put!(code, 12, id),
        Op::MergeSync { tokens, cols } => put!(code, 16, bytes(tokens, cols, 0, 0), 0),
        Op::Custom { data, .. } => put!(code, size(2, data); data),
    }
}
