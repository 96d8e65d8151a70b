//! What can be wrong with a file, and what the writers refuse.

use thiserror::Error;

use crate::txn::error::EncodeError;

/// Bytes that are no valid container. Offsets count from the start of the part that is named.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[non_exhaustive]
pub enum FormatError {
    #[error("this is no {0}: it does not start as one")]
    Magic(&'static str),
    #[error(
        "the {whole} is truncated or damaged: it has {len} bytes, \
         too few for {part} ({size} bytes at byte {offset})"
    )]
    Outside { whole: &'static str, len: usize, part: &'static str, offset: u64, size: u64 },
    #[error("the {whole} is damaged: its sections overlap, in {part} at byte {offset}")]
    Overlap { whole: &'static str, part: &'static str, offset: usize },
    #[error("the checksum of {part} is {found:#010x}, but its words give {sum:#010x}")]
    Checksum { part: &'static str, found: u32, sum: u32 },
    #[error("{field} is {found:#x}, not {expected:#x}{consequence}")]
    Field { field: &'static str, found: u64, expected: u64, consequence: &'static str },
    #[error("the {whole} is damaged: {field} is {index}, but there are only {count}")]
    Index { whole: &'static str, field: &'static str, index: usize, count: usize },
    #[error("there are {count} {things}, over the limit of {limit}")]
    Limit { things: &'static str, count: u64, limit: usize },
    #[error("a name lies outside its table or is over {0} bytes")]
    Name(usize),
    #[error("the CDO is damaged: command {code:#x} at byte {offset} has {words} payload words")]
    Payload { code: u16, offset: usize, words: usize },
    #[error("the transformed PDI is damaged: it has commands of the unknown kind {0:#x}")]
    Run(u32),
    #[error(
        "byte 7: the ELF's OS/ABI is {0:#04x}, not 0x45, so it holds no TXN streams for npu1 or npu2"
    )]
    OsAbi(u8),
    #[error("the ELF has no .ctrltext section, so it holds no stream")]
    NoStream,
    #[error("the ELF has a compressed section; build it again without compression")]
    Compressed,
    #[error("the xclbin holds no PDI, so it configures no NPU")]
    NoPdi,
    #[error("{part}: {error}")]
    Within { part: String, error: Box<Self> },
}

impl FormatError {
    pub fn within(self, part: impl Into<String>) -> Self {
        Self::Within { part: part.into(), error: Box::new(self) }
    }
}

pub(super) fn at_most(things: &'static str, count: u64, limit: usize) -> Result<(), FormatError> {
    if count > limit as u64 { Err(FormatError::Limit { things, count, limit }) } else { Ok(()) }
}

/// `consequence` goes on from the two numbers, and may be empty.
pub(super) fn require(
    field: &'static str,
    found: impl Into<u64>,
    expected: u64,
    consequence: &'static str,
) -> Result<(), FormatError> {
    match found.into() {
        found if found == expected => Ok(()),
        found => Err(FormatError::Field { field, found, expected, consequence }),
    }
}

/// Input that a writer refuses, since the runtime would reject the result or run it wrongly.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[non_exhaustive]
pub enum WriteError {
    #[error("op {op}: {refusal}")]
    Op { op: u32, refusal: Refusal },
    #[error("command {index} has code {code:#x}, which is no write, so no op can stand for it")]
    Command { index: usize, code: u16 },
    #[error("command {index} writes at {addr:#x}, outside the array's 32-bit addresses")]
    Address { index: usize, addr: u64 },
    #[error("{what} {name:?} cannot be written: {reason}")]
    Name { what: &'static str, name: String, reason: &'static str },
    #[error("XRT cannot tell {0:?} from {1:?}: it joins a kernel's name to its instance's")]
    SameName(String, String),
    #[error("npu1 cannot run a full ELF; merge the designs' xclbins into one instead")]
    Npu1,
    #[error("the streams' headers give {0} and {1} columns, but a full ELF has one width")]
    Columns(u8, u8),
    #[error("a full ELF needs at least one stream")]
    NoStream,
    #[error("a patch at byte {offset} is no address within the {len} bytes of control packets")]
    PacketPatch { offset: u32, len: usize },
    #[error("a control packet is patched with argument {index}, but the kernel has {count}")]
    PacketArgument { index: u32, count: u32 },
    #[error("the stream cannot be replaced: {0}")]
    Irreplaceable(&'static str),
    #[error("{part}: {error}")]
    Within { part: String, error: Box<Self> },
    #[error(transparent)]
    Encode(#[from] EncodeError),
    #[error(transparent)]
    Format(#[from] FormatError),
}

impl WriteError {
    pub fn within(self, part: impl Into<String>) -> Self {
        Self::Within { part: part.into(), error: Box::new(self) }
    }
}

/// Why an op cannot go into a container.
#[derive(Clone, Copy, Debug, Error, PartialEq, Eq)]
#[non_exhaustive]
pub enum Refusal {
    #[error("a configuration holds only writes, and this op is {0}")]
    NoWrite(&'static str),
    #[error(
        "the patch of {0:#x} follows no blockwrite of that BD, so XRT has no place to put the \
         address; write the BD as one block"
    )]
    NoBlockwrite(u64),
    #[error(
        "op {earlier} has already patched this copy of the BD at {addr:#x}, and XRT would put \
         both values into it; write the BD again before each patch"
    )]
    PatchedTwice { addr: u64, earlier: u32 },
    #[error("no relocation can patch {0:#x}, which is not word 0 or 1 of a shim or mem-tile BD")]
    Register(u64),
    #[error("arg_plus is {0:#x}, but a relocation holds only 32 bits")]
    Addend(u64),
    #[error("the patch uses argument {index}, but an ELF's last is {last}")]
    ArgumentIndex { index: u64, last: u32 },
    #[error("the patch uses argument {index}, but the kernel has {count}; XRT would skip it")]
    Undeclared { index: u32, count: u32 },
    #[error("only a full ELF can load a PDI; give the PDIs too")]
    LoadInInstructionElf,
    #[error("it loads PDI {0}, which is not among those given")]
    MissingPdi(u16),
    #[error("a stream can create only one scratchpad")]
    SecondScratchpad,
    #[error(
        "a preempt op needs aiebu's save and restore code; take it from an ELF for as many columns"
    )]
    Preempt,
    #[error(
        "this patch and that of op {other} differ in bit 31 of arg_plus, so the stream may or may \
         not have 0x80000000 folded in; give its flow, xclbin if it has and elf if not"
    )]
    MixedFold { other: u32 },
    #[error("arg_plus is {0:#x}, which lacks the 0x80000000 that the xclbin flow folds in")]
    NotFolded(u64),
}

impl Refusal {
    pub(super) fn at(self, op: u32) -> WriteError {
        WriteError::Op { op, refusal: self }
    }
}
