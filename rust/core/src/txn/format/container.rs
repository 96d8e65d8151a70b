//! Tells from a file's content, never from its name, how a bare stream or packets are written.
//! `containers::streams` also reads the files that hold several.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use thiserror::Error;

use super::decode::{self, Stream, to_words};
use super::op::Version;
use super::packet::Packets;
use crate::txn::error::{DecodeError, Fault, TextError};
use crate::txn::{HEADER_WORDS, MAX_BYTES, hex, text};

#[derive(Debug, Error)]
#[non_exhaustive]
pub enum ReadError {
    #[error(transparent)]
    Decode(#[from] DecodeError),
    #[error(transparent)]
    Text(#[from] TextError),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    Binary,
    Hex,
    /// The assembler's text.
    Text,
    Elf,
    FullElf,
    Xclbin,
    Pdi,
    Cdo,
}

impl Container {
    pub const fn name(self) -> &'static str {
        match self {
            Self::Binary => "bin",
            Self::Hex => "hex",
            Self::Text => "text",
            Self::Elf => "elf",
            Self::FullElf => "full-elf",
            Self::Xclbin => "xclbin",
            Self::Pdi => "pdi",
            Self::Cdo => "cdo",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    Stream(Stream),
    Packets(Packets),
}

impl Content {
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Stream(stream) => stream.bytes(),
            Self::Packets(packets) => packets.bytes(),
        }
    }
}

/// A stream or a run of packets in a file. Only those of an ELF or an xclbin have names.
#[derive(Debug)]
pub struct Entry {
    pub section: Option<String>,
    pub sequence: Option<String>,
    pub holds_packets: bool,
    /// One damaged section leaves the others readable.
    pub content: Result<Content, DecodeError>,
}

/// Reads a regular file. A bare stream goes straight into its words, with no second copy.
pub fn read_path(path: &Path) -> Result<(Container, Vec<Entry>), ReadError> {
    let mut source = File::open(path)?;
    let size = usize::try_from(source.metadata()?.len()).unwrap_or(usize::MAX);
    if size > MAX_BYTES {
        return Err(Fault::TooLarge.at(MAX_BYTES).into());
    }
    let mut words = crate::txn::buffers::zeroed(size.div_ceil(4));
    let file = &mut bytemuck::cast_slice_mut(&mut words)[..size];
    source.read_exact(file)?;
    if decode::header(&to_words(&file[..size.min(4 * HEADER_WORDS)]), size).is_err() {
        return read(file);
    }
    let stream = Stream::from_words(words)?;
    Ok((Container::Binary, vec![Entry::unnamed(Content::Stream(stream))]))
}

pub fn read(file: &[u8]) -> Result<(Container, Vec<Entry>), ReadError> {
    if file.len() > MAX_BYTES {
        return Err(Fault::TooLarge.at(MAX_BYTES).into());
    }
    let (container, content) = if is_text(file) {
        let decoded = hex::to_text(file);
        if text::names_its_format(&decoded) {
            (Container::Text, text::parse(file)?)
        } else {
            let words = hex::parse(&decoded)?;
            let size = 4 * words.len();
            (Container::Hex, either(words, size)?)
        }
    } else {
        let file = without_prefix(file);
        (Container::Binary, either(to_words(file), file.len())?)
    };
    Ok((container, vec![Entry::unnamed(content)]))
}

impl Entry {
    pub fn unnamed(content: Content) -> Self {
        let holds_packets = matches!(content, Content::Packets(_));
        Self { section: None, sequence: None, holds_packets, content: Ok(content) }
    }
}

pub fn decode_packets(bytes: &[u8]) -> Result<Content, DecodeError> {
    packets(to_words(bytes), bytes.len())
}

/// Every binary header has control characters in it.
fn is_text(file: &[u8]) -> bool {
    let start = hex::to_text(&file[..file.len().min(64)]);
    !start.chars().any(|c| c.is_control() && !c.is_whitespace())
}

/// DynamicDispatch puts two words before a stream in memory: 0, and the size with them.
fn without_prefix(file: &[u8]) -> &[u8] {
    match file.split_at_checked(8) {
        Some((prefix, rest)) if to_words(prefix) == [0, file.len() as u32] => rest,
        _ => file,
    }
}

/// Neither format has a magic number. A version and a device generation mean a stream; anything
/// else is packets, or is refused as a stream unless it starts with a few good packets.
fn either(words: Vec<u32>, size: usize) -> Result<Content, DecodeError> {
    const CONVINCING_BYTES: usize = 32;
    let [major, minor, dev_gen, _] = words.first().unwrap_or(&0).to_le_bytes();
    let Err(as_stream) = decode::header(&words, size) else {
        return Stream::from_words(words).map(Content::Stream);
    };
    let claims_stream = Version::new(major, minor).is_ok() && dev_gen != 0;
    if claims_stream || words.is_empty() || as_stream.fault == Fault::IpuSequence {
        return Err(as_stream);
    }
    packets(words, size).map_err(
        |error| {
            if error.offset < CONVINCING_BYTES { as_stream } else { error }
        },
    )
}

fn packets(words: Vec<u32>, size: usize) -> Result<Content, DecodeError> {
    let whole = 4 * words.len();
    let packets = Packets::from_words(words)?;
    if whole < size {
        return Err(Fault::PacketTruncated.at(whole));
    }
    Ok(Content::Packets(packets))
}
