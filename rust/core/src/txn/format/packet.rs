//! Control packets: register accesses that reach a tile through the stream switches.
//!
//! A file of them has no header and names no tile; routing by packet id picks the tile.

pub use crate::hw::packets::FIELDS;
use crate::hw::packets::{BEATS, HEADER_WORDS, OPERATION, PACKET_ID, PARITY, READ};
use crate::txn::error::{DecodeError, EncodeError, Fault, in_range};

pub(in crate::txn) const PADDED_WORDS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    /// Each packet is zero-padded to 32 bytes.
    Padded32,
    Packed,
    NoStreamHeader,
}

impl Framing {
    /// In the order in which decoding tries them, strictest first.
    pub const ALL: [Self; 3] = [Self::Padded32, Self::Packed, Self::NoStreamHeader];

    pub const fn name(self) -> &'static str {
        match self {
            Self::Padded32 => "padded32",
            Self::Packed => "packed",
            Self::NoStreamHeader => "no_stream_header",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|framing| framing.name() == name)
    }

    fn header_words(self) -> usize {
        HEADER_WORDS - usize::from(self == Self::NoStreamHeader)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packet<'a> {
    /// In the order of [`FIELDS`]. `beats` is the number of words written or read, 1 to 4.
    pub values: [u64; FIELDS.len()],
    /// Empty for a read.
    pub data: &'a [u32],
}

impl Packet<'_> {
    /// Within the tile that it is routed to.
    pub fn offset(&self) -> u32 {
        self.values[0] as u32
    }

    pub fn id(&self) -> u8 {
        let mut values = FIELDS.iter().zip(self.values);
        values.find(|(field, _)| **field == PACKET_ID).map_or(0, |(_, id)| id as u8)
    }
}

/// A well-formed run of control packets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Packets {
    framing: Framing,
    words: Vec<u32>,
}

impl Packets {
    pub fn new(framing: Framing) -> Self {
        Self { framing, words: Vec::new() }
    }

    /// Finds the framing. If none fits, the error is that of the one which got furthest.
    pub fn from_words(words: Vec<u32>) -> Result<Self, DecodeError> {
        let mut furthest = Fault::PacketHeader.at(0);
        for framing in Framing::ALL {
            let mut at = 0;
            let error = loop {
                if at == words.len() {
                    return Ok(Self { framing, words });
                }
                match packet_at(&words[at..], framing) {
                    Ok((_, length)) => at += length,
                    Err(fault) => break fault.at(4 * at),
                }
            };
            if error.offset > furthest.offset {
                furthest = error;
            }
        }
        Err(furthest)
    }

    pub fn framing(&self) -> Framing {
        self.framing
    }

    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.words)
    }

    pub fn iter(&self) -> impl Iterator<Item = Packet<'_>> {
        self.iter_from(0).map(|(packet, _)| packet)
    }

    /// The packets from the one at this byte offset, each with the offset of the next.
    pub fn iter_from(&self, mut offset: usize) -> impl Iterator<Item = (Packet<'_>, usize)> {
        std::iter::from_fn(move || {
            let (packet, length) = packet_at(self.words.get(offset / 4..)?, self.framing).ok()?;
            offset += 4 * length;
            Some((packet, offset))
        })
    }

    pub fn push(&mut self, packet: Packet) -> Result<(), EncodeError> {
        let skipped = 2 - self.framing.header_words();
        let mut headers = [0; 2];
        for (field, value) in FIELDS.into_iter().zip(packet.values) {
            let least = u64::from(field == BEATS);
            let most = if field.word < skipped { 0 } else { u64::from(field.max()) + least };
            field.set(&mut headers, (in_range(field.name, value, least, most)? - least) as u32);
        }
        let words = packet.data.len();
        if words != data_words(&headers) {
            let does = match OPERATION.get(&headers) {
                READ => "reads has no data",
                _ => "writes has one data word for each of its 1 to 4 beats",
            };
            return Err(EncodeError::PacketData { does, words });
        }
        let start = self.words.len();
        let odd =
            |header: &u32| header | if header.count_ones().is_multiple_of(2) { PARITY } else { 0 };
        self.words.extend(headers[skipped..].iter().map(odd));
        self.words.extend_from_slice(packet.data);
        if self.framing == Framing::Padded32 {
            self.words.resize(start + PADDED_WORDS, 0);
        }
        Ok(())
    }
}

fn data_words(headers: &[u32; 2]) -> usize {
    if OPERATION.get(headers) == READ { 0 } else { BEATS.get(headers) as usize + 1 }
}

/// The packet that `rest` starts with, and its length in words.
pub(in crate::txn) fn packet_at(
    rest: &[u32],
    framing: Framing,
) -> Result<(Packet<'_>, usize), Fault> {
    let start = framing.header_words();
    let mut headers = [0; 2];
    headers[2 - start..].copy_from_slice(rest.get(..start).ok_or(Fault::PacketTruncated)?);
    for (word, header) in headers.iter().enumerate().skip(2 - start) {
        let fields = FIELDS.iter().filter(|field| field.word == word);
        let used = fields.fold(PARITY, |used, field| used | field.mask());
        if header.count_ones().is_multiple_of(2) || header & !used != 0 {
            return Err(Fault::PacketHeader);
        }
    }
    let end = start + data_words(&headers);
    let length = if framing == Framing::Padded32 { PADDED_WORDS } else { end };
    let words = rest.get(..length).ok_or(Fault::PacketTruncated)?;
    if words[end..].iter().any(|&word| word != 0) {
        return Err(Fault::PacketPadding);
    }
    let values = FIELDS.map(|field| u64::from(field.get(&headers)) + u64::from(field == BEATS));
    Ok((Packet { values, data: &words[start..end] }, length))
}
