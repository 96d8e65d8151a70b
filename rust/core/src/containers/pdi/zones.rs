//! The body of a PDI after XRT's `aie-pdi-transform`: runs of like commands, then all the data.

use std::borrow::Cow;

use crate::containers::cdo::{HEADER_WORDS, check_header};
use crate::containers::error::{FormatError, require};
use crate::containers::region::{Region, words};
use crate::containers::writes::{Effect, Step, code, wide};

/// What the transform dropped from the end of every file until July 2025.
const CUT_BYTES: usize = 20;
const WHOLE: &str = "transformed PDI's partition";

#[derive(Clone, Debug)]
pub(super) struct Zones<'a> {
    /// The header of the CDO that this was, lengths and all.
    header: [u32; HEADER_WORDS],
    commands: Cow<'a, [u32]>,
    data: Cow<'a, [u32]>,
    /// In a cut file, a copy of the blocks that are not whole, with zeros for what is missing.
    mended: Vec<u32>,
    /// The word of the data at which `mended` starts.
    mended_at: usize,
    tail: &'a [u8],
    pub missing_bytes: usize,
}

/// Commands of one code, which are stored as its low byte, their count and their payloads.
struct Run<'a> {
    code: u16,
    payloads: std::slice::ChunksExact<'a, u32>,
}

impl<'a> Zones<'a> {
    pub fn decode(bytes: &'a [u8], command_bytes: u32) -> Result<Self, FormatError> {
        let header = check_header(bytes)?;
        require("the command zone's size modulo 4", command_bytes % 4, 0, "")?;
        let region = Region::new(WHOLE, bytes)?;
        let start = size_of_val(&header);
        let commands = words(region.peek("its commands", start as u64, command_bytes.into())?);
        let data_at = start + command_bytes as usize;
        let rest = &bytes[data_at..];
        let (size, first_cut) = data_bytes(&commands, rest.len() as u64)?;
        let missing_bytes = if size == (rest.len() + CUT_BYTES) as u64 { CUT_BYTES } else { 0 };
        let stored = region.peek("its data", data_at as u64, size - missing_bytes as u64)?;
        let (data, tail) = (words(stored), &rest[stored.len()..]);
        let mended_at = first_cut.unwrap_or(size) as usize / 4;
        let mut mended = data[mended_at..].to_vec();
        mended.resize(size as usize / 4 - mended_at, 0);
        Ok(Self { header, commands, data, mended, mended_at, tail, missing_bytes })
    }

    pub fn steps(&self) -> impl Iterator<Item = Step<'_>> + Clone {
        self.runs().flat_map(move |Run { code, payloads }| {
            payloads.filter_map(move |payload| match (code, payload) {
                (code::DMA_WRITE, &[high, low, offset, length]) => {
                    let data = match (offset as usize / 4).checked_sub(self.mended_at) {
                        Some(at) => &self.mended[at..],
                        None => &self.data[offset as usize / 4..],
                    };
                    let data = &data[..block_words(length)];
                    Some((code, Effect::Block { addr: wide(high, low), data }))
                }
                _ => Some((code, Effect::of(code, payload)?)),
            })
        })
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut words = self.header.to_vec();
        for Run { code, payloads } in self.runs() {
            words.extend([u32::from(code as u8), payloads.len() as u32]);
            words.extend(payloads.flatten());
        }
        [bytemuck::cast_slice(&words), bytemuck::cast_slice(&self.data), self.tail].concat()
    }

    fn runs(&self) -> impl Iterator<Item = Run<'_>> + Clone {
        let mut rest = &self.commands[..];
        std::iter::from_fn(move || if rest.is_empty() { None } else { next_run(&mut rest).ok() })
    }
}

/// The bit above these says that the data is all zeros, which is stored all the same.
fn block_words(length: u32) -> usize {
    length as u16 as usize
}

/// Checks the commands. Gives the size of the data that they name, and the offset of the first
/// block that ends past the `stored` bytes.
fn data_bytes(mut commands: &[u32], stored: u64) -> Result<(u64, Option<u64>), FormatError> {
    let (mut end, mut first_cut) = (0, None);
    while !commands.is_empty() {
        let Run { code, payloads } = next_run(&mut commands)?;
        for payload in payloads.filter(|_| code == code::DMA_WRITE) {
            require("a block's offset", payload[2], end, ": each follows the one before it")?;
            end += 4 * block_words(payload[3]) as u64;
            first_cut = first_cut.or((end > stored).then_some(payload[2].into()));
        }
    }
    Ok((end, first_cut))
}

fn next_run<'a>(commands: &mut &'a [u32]) -> Result<Run<'a>, FormatError> {
    let region = Region::new("rest of the command zone", bytemuck::cast_slice(commands))?;
    region.peek("a run", 0, 8)?;
    let (id, count) = (commands[0], commands[1]);
    let code = u8::try_from(id).map_or(0, |id| code::END | u16::from(id));
    let length = match code {
        code::WRITE => 2,
        code::WRITE64 | code::MASK_WRITE => 3,
        code::MASK_WRITE64 | code::DMA_WRITE => 4,
        _ => return Err(FormatError::Run(id)),
    };
    let size = region.peek("a run", 8, 4 * length as u64 * u64::from(count))?.len();
    let payloads;
    (payloads, *commands) = commands[2..].split_at(size / 4);
    Ok(Run { code, payloads: payloads.chunks_exact(length) })
}
