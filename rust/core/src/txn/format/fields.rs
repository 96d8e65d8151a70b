//! Ops as a name and a row of numbers, for assembler text, bulk encoding and other languages.

use super::encode::encode;
use super::op::{Op, Version, opcode};
use crate::txn::error::{EncodeError, in_range};

/// The most fields that an op has.
pub const MAX_FIELDS: usize = 6;
pub type Values = [u64; MAX_FIELDS];

#[derive(Debug)]
pub struct Field {
    pub name: &'static str,
    /// The width in versions 0.1 and 1.0.
    bits: [u32; 2],
    /// What text may leave out.
    pub default: Option<u64>,
    /// Whether people read it best in hexadecimal.
    pub hex: bool,
}

impl Field {
    const fn new(name: &'static str, bits: u32) -> Self {
        Self { name, bits: [bits; 2], default: None, hex: false }
    }

    const fn compact(self, bits: u32) -> Self {
        Self { bits: [self.bits[0], bits], ..self }
    }

    const fn or(self, default: u64) -> Self {
        Self { default: Some(default), ..self }
    }

    const fn hex(self) -> Self {
        Self { hex: true, ..self }
    }

    #[inline]
    pub const fn max(&self, version: Version) -> u64 {
        ((1u128 << self.bits[version as usize]) - 1) as u64
    }
}

/// The names are those of the builder's methods and their arguments.
#[derive(Debug)]
pub struct Schema {
    pub name: &'static str,
    pub opcode: u8,
    pub fields: &'static [Field],
    /// Whether any number of data words follow.
    pub has_data: bool,
}

const fn byte(name: &'static str) -> Field {
    Field::new(name, 8)
}

const fn word(name: &'static str) -> Field {
    Field::new(name, 32)
}

const fn schema(name: &'static str, opcode: u8, fields: &'static [Field]) -> Schema {
    let has_data =
        matches!(opcode, opcode::BLOCKWRITE | opcode::READ_REGS | opcode::CUSTOM_OP_NEXT);
    Schema { name, opcode, fields, has_data }
}

const ADDR: Field = Field::new("addr", 64).compact(32).hex();
const VAL: Field = word("val").hex();
const MASKED: &[Field] = &[ADDR, VAL, word("mask").hex()];

#[rustfmt::skip]
pub static SCHEMAS: [Schema; 19] = [
    schema("write32", opcode::WRITE, &[ADDR, VAL]),
    schema("blockwrite", opcode::BLOCKWRITE,
        &[word("addr").hex(), byte("col").compact(0).or(0), byte("row").compact(0).or(0)]),
    schema("address_patch", opcode::DDR_PATCH, &[
        ADDR, Field::new("arg_idx", 64).compact(8), Field::new("arg_plus", 64).hex(),
        word("action").compact(0).or(0),
    ]),
    schema("maskwrite32", opcode::MASKWRITE, MASKED),
    schema("maskpoll32", opcode::MASKPOLL, MASKED),
    schema("maskpoll32_busy", opcode::MASKPOLL_BUSY, MASKED),
    schema("sync", opcode::TCT, &[
        byte("col"), byte("row"), byte("direction"), byte("channel"),
        byte("ncol").or(1), byte("nrow").or(1),
    ]),
    schema("noop", opcode::NOOP, &[]),
    schema("preempt", opcode::PREEMPT, &[byte("level")]),
    schema("load_pdi", opcode::LOADPDI,
        &[Field::new("id", 16), word("size").or(0), Field::new("addr", 64).hex().or(0)]),
    schema("load_pm_start", opcode::LOAD_PM_START, &[Field::new("count", 24), word("id")]),
    schema("create_scratchpad", opcode::CREATE_SCRATCHPAD,
        &[word("size"), byte("usage").or(0), Field::new("host_offset", 64).hex().or(0)]),
    schema("update_state_table", opcode::UPDATE_STATE_TABLE,
        &[byte("entry"), byte("function"), word("argument")]),
    schema("update_reg", opcode::UPDATE_REG,
        &[word("addr").hex(), byte("entry"), byte("function"), word("argument")]),
    schema("update_scratch", opcode::UPDATE_SCRATCH, &[]),
    schema("read_regs", opcode::READ_REGS, &[]),
    schema("record_timer", opcode::RECORD_TIMER, &[word("id")]),
    schema("merge_sync", opcode::MERGE_SYNC, &[byte("tokens"), byte("cols")]),
    schema("custom", opcode::CUSTOM_OP_NEXT, &[byte("opcode")]),
];

impl Schema {
    pub fn of(code: u8) -> Result<&'static Self, EncodeError> {
        let wanted = code.min(opcode::CUSTOM_OP_NEXT);
        let found = SCHEMAS.iter().find(|schema| schema.opcode == wanted);
        found.ok_or(EncodeError::NotCustom { opcode: code })
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        SCHEMAS.iter().find(|schema| schema.name == name)
    }

    /// The op with these values, in the order of `fields`.
    pub fn op<'a>(
        &self,
        values: &Values,
        data: &'a [u32],
        version: Version,
    ) -> Result<Op<'a>, EncodeError> {
        for (field, &value) in self.fields.iter().zip(values) {
            in_range(field.name, value, 0, field.max(version))?;
        }
        Ok(self.assemble(values, data))
    }

    /// The word in which a field starts, and its lowest bit there. A field of over 32 bits goes
    /// on in the next word. `None` if the version has no place for it.
    pub fn locate(&self, name: &str, version: Version) -> Option<(usize, u32)> {
        let field = self.fields.iter().position(|field| field.name == name)?;
        // Asking the encoder keeps the layouts in one place.
        let [without, with] = [0, 1].map(|value| {
            let (mut values, mut words) = (Values::default(), Vec::new());
            values[field] = value;
            encode(self.assemble(&values, &[]), version, &mut words);
            words
        });
        let word = without.iter().zip(&with).position(|(a, b)| a != b)?;
        Some((word, (without[word] ^ with[word]).trailing_zeros()))
    }

    /// The word in which a field starts that the op has in both versions.
    pub(in crate::txn) fn word_of(code: u8, name: &str, version: Version) -> usize {
        let place = Self::of(code).ok().and_then(|schema| schema.locate(name, version));
        place.expect("the op has the field").0
    }

    fn assemble<'a>(&self, v: &Values, data: &'a [u32]) -> Op<'a> {
        let (b, w) = (|i: usize| v[i] as u8, |i: usize| v[i] as u32);
        match self.opcode {
            opcode::WRITE => Op::Write { addr: v[0], val: w(1) },
            opcode::BLOCKWRITE => Op::BlockWrite { addr: w(0), col: b(1), row: b(2), data },
            opcode::MASKWRITE => Op::MaskWrite { addr: v[0], val: w(1), mask: w(2) },
            opcode::MASKPOLL | opcode::MASKPOLL_BUSY => {
                let busy = self.opcode == opcode::MASKPOLL_BUSY;
                Op::MaskPoll { addr: v[0], val: w(1), mask: w(2), busy }
            }
            opcode::NOOP => Op::Noop,
            opcode::PREEMPT => Op::Preempt { level: b(0) },
            opcode::LOADPDI => Op::LoadPdi { id: v[0] as u16, size: w(1), addr: v[2] },
            opcode::LOAD_PM_START => Op::LoadPmStart { count: w(0), id: w(1) },
            opcode::CREATE_SCRATCHPAD => {
                Op::CreateScratchpad { size: w(0), usage: b(1), host_offset: v[2] }
            }
            opcode::UPDATE_STATE_TABLE => {
                Op::UpdateStateTable { entry: b(0), function: b(1), argument: w(2) }
            }
            opcode::UPDATE_REG => {
                Op::UpdateReg { addr: w(0), entry: b(1), function: b(2), argument: w(3) }
            }
            opcode::UPDATE_SCRATCH => Op::UpdateScratch,
            opcode::TCT => {
                let [col, row, direction, channel, ncol, nrow] = v.map(|value| value as u8);
                Op::Sync { col, row, direction, channel, ncol, nrow }
            }
            opcode::DDR_PATCH => {
                Op::Patch { addr: v[0], arg_idx: v[1], arg_plus: v[2], action: w(3) }
            }
            opcode::READ_REGS => Op::ReadRegs { data },
            opcode::RECORD_TIMER => Op::RecordTimer { id: w(0) },
            opcode::MERGE_SYNC => Op::MergeSync { tokens: b(0), cols: b(1) },
            _ => Op::Custom { opcode: b(0), data },
        }
    }
}

impl<'a> Op<'a> {
    /// The fields in the order of the op's [`Schema`], and its data.
    pub fn values(&self) -> (Values, &'a [u32]) {
        macro_rules! row {
            ($($value:expr),*) => { row!($($value),*; &[]) };
            ($($value:expr),*; $data:expr) => {{
                let given: &[u64] = &[$($value.into()),*];
                let mut values = Values::default();
                values[..given.len()].copy_from_slice(given);
                (values, $data)
            }};
        }
        match *self {
            Self::Write { addr, val } => row!(addr, val),
            Self::BlockWrite { addr, col, row, data } => row!(addr, col, row; data),
            Self::MaskWrite { addr, val, mask } | Self::MaskPoll { addr, val, mask, .. } => {
                row!(addr, val, mask)
            }
            Self::Noop | Self::UpdateScratch => row!(),
            Self::Preempt { level } => row!(level),
            Self::LoadPdi { id, size, addr } => row!(id, size, addr),
            Self::LoadPmStart { count, id } => row!(count, id),
            Self::CreateScratchpad { size, usage, host_offset } => row!(size, usage, host_offset),
            Self::UpdateStateTable { entry, function, argument } => row!(entry, function, argument),
            Self::UpdateReg { addr, entry, function, argument } => {
                row!(addr, entry, function, argument)
            }
            Self::Sync { col, row, direction, channel, ncol, nrow } => {
                row!(col, row, direction, channel, ncol, nrow)
            }
            Self::Patch { addr, arg_idx, arg_plus, action } => {
                row!(addr, arg_idx, arg_plus, action)
            }
            Self::ReadRegs { data } => row!(; data),
            Self::RecordTimer { id } => row!(id),
            Self::MergeSync { tokens, cols } => row!(tokens, cols),
            Self::Custom { opcode, data } => row!(opcode; data),
        }
    }
}
