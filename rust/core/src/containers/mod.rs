//! The files around a stream: CDO, PDI, xclbin, instruction ELF and full ELF.
//!
//! Decoding keeps every bit, so encoding what was decoded gives the same bytes. It borrows the
//! payloads, and allocates nothing on the word of a count. Nothing here has run on an NPU: the
//! layouts are those of bootgen, xclbinutil and aiebu, and of the files that they wrote.

pub mod cdo;
pub mod elf;
pub mod error;
pub mod limits;
pub mod pdi;
pub mod program;
mod region;
pub mod streams;
pub mod writes;
pub mod xclbin;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Cdo,
    Pdi,
    Xclbin,
    Elf,
}

impl Kind {
    /// Tells from how a file starts. A bare stream has no magic number, and no kind.
    pub fn of(file: &[u8]) -> Option<Self> {
        let magics: [(&[u8], _); _] = [
            (&cdo::MAGIC, Self::Cdo),
            (&pdi::MAGIC, Self::Pdi),
            (&xclbin::MAGIC, Self::Xclbin),
            (&elf::MAGIC, Self::Elf),
        ];
        magics.into_iter().find(|(magic, _)| file.starts_with(magic)).map(|(_, kind)| kind)
    }

    pub const fn name(self) -> &'static str {
        match self {
            Self::Cdo => "cdo",
            Self::Pdi => "pdi",
            Self::Xclbin => "xclbin",
            Self::Elf => "elf",
        }
    }

    /// Decodes a file of this kind, and encodes it again.
    pub fn rewrite(self, file: &[u8]) -> Result<Vec<u8>, error::FormatError> {
        Ok(match self {
            Self::Cdo => cdo::Cdo::decode(file)?.encode(),
            Self::Pdi => pdi::Pdi::decode(file)?.encode(),
            Self::Xclbin => xclbin::Xclbin::decode(file)?.encode(),
            Self::Elf => elf::Elf::decode(file)?.encode(),
        })
    }
}
