//! The loadable segments of a core's ELF file.

use object::LittleEndian as LE;
use object::elf::{ELFCLASS32, ELFDATA2LSB, ELFMAG, FileHeader32, PT_LOAD};
use object::read::elf::{FileHeader, ProgramHeader};
use thiserror::Error;

pub const MAX_SEGMENTS: usize = 1024;

/// In words that follow the file's name.
#[derive(Debug, Error)]
#[non_exhaustive]
pub enum ProgramError {
    #[error("is not a little-endian 32-bit ELF file, as a core's program is")]
    Class,
    #[error("is not a valid ELF file: {0}")]
    Damaged(#[from] object::Error),
    #[error("has more than {MAX_SEGMENTS} segments")]
    TooManySegments,
    #[error("has no loadable segment; is it an object file that was never linked?")]
    NothingToLoad,
    #[error("is cut short: a segment ends at byte {end} of {size}")]
    Truncated { end: u64, size: usize },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment {
    /// Physical, as the core sees it.
    pub address: u32,
    pub size_bytes: u32,
    pub file_offset: u32,
    /// How much of it the file holds. Zeros make up the rest.
    pub stored_bytes: u32,
}

/// The `PT_LOAD` segments, in header order.
pub fn segments(file: &[u8]) -> Result<Vec<Segment>, ProgramError> {
    if let Some(&[class, data, ..]) = file.strip_prefix(&ELFMAG)
        && (class, data) != (ELFCLASS32.0, ELFDATA2LSB.0)
    {
        return Err(ProgramError::Class);
    }
    let headers = FileHeader32::<LE>::parse(file)?.program_headers(LE, file)?;
    if headers.len() > MAX_SEGMENTS {
        return Err(ProgramError::TooManySegments);
    }
    let mut segments = Vec::new();
    for header in headers.iter().filter(|header| header.p_type(LE) == PT_LOAD) {
        let (file_offset, stored, size_bytes) =
            (header.p_offset(LE), header.p_filesz(LE), header.p_memsz(LE));
        let end = u64::from(file_offset) + u64::from(stored);
        if stored > 0 && end > file.len() as u64 {
            return Err(ProgramError::Truncated { end, size: file.len() });
        }
        let stored_bytes = stored.min(size_bytes);
        segments.push(Segment {
            address: header.p_paddr(LE),
            size_bytes,
            file_offset,
            stored_bytes,
        });
    }
    if segments.is_empty() { Err(ProgramError::NothingToLoad) } else { Ok(segments) }
}
