//! The ELFs that XRT runs on npu1 and npu2, as aiebu writes them.
//!
//! An instruction ELF holds one stream and goes with an xclbin. A full ELF holds named streams and
//! the PDIs that they load. In both, relocations tell XRT where to put the host's addresses.

mod companions;
mod draft;
mod file;
mod fold;
mod lint;
mod read;
mod relocations;
mod replace;
mod sites;
mod write;

pub use companions::Companions;
pub use draft::Draft;
pub use file::{MAGIC, Section};
pub use fold::unfold;
pub use lint::lint;
pub use read::{Elf, Instance, Role};
pub use relocations::{Counts, Relocation, RelocationType, Relocations, Symbol};
pub use sites::{Site, Target, sites};
pub use write::{PacketPatch, Packets, Program, Sequence, full_elf, instruction_elf};

const INSTRUCTION_ABI: u8 = 2;
/// aiebu has since written 0x20 and 0x21, but XRT tests only for this or more.
const FULL_ABI: u8 = 0x10;
const UID_NOTE: &str = ".note.xrt.UID";
const CONFIGURATION_NOTE: &str = ".note.xrt.configuration";
/// With an xclbin, a kernel's first arguments are the opcode, the stream and its length.
const XCLBIN_ARGUMENTS: u32 = 3;
