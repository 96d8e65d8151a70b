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
    /// With zeros for what is missing.
    data: Cow<'a, [u32]>,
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
        let size = data_bytes(&commands)?;
        let rest = &bytes[data_at..];
        if size == (rest.len() + CUT_BYTES) as u64 {
            let mut data = Vec::with_capacity(size as usize / 4);
            data.extend_from_slice(&words(rest));
            data.resize(size as usize / 4, 0);
            let data = data.into();
            return Ok(Self { header, commands, data, tail: &[], missing_bytes: CUT_BYTES });
        }
        let data = region.peek("its data", data_at as u64, size)?;
        Ok(Self {
            header,
            commands,
            data: words(data),
            tail: &rest[data.len()..],
            missing_bytes: 0,
        })
    }

    pub fn steps(&self) -> impl Iterator<Item = Step<'_>> + Clone {
        self.runs().flat_map(move |Run { code, payloads }| {
            payloads.filter_map(move |payload| match (code, payload) {
                (code::DMA_WRITE, &[high, low, offset, length]) => {
                    let data = &self.data[offset as usize / 4..][..block_words(length)];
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
        let data = &self.data[..self.data.len() - self.missing_bytes / 4];
        [bytemuck::cast_slice(&words), bytemuck::cast_slice(data), self.tail].concat()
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

/// Checks the commands, and gives the size of the data that they name.
fn data_bytes(mut commands: &[u32]) -> Result<u64, FormatError> {
    let mut end = 0;
    while !commands.is_empty() {
        let Run { code, payloads } = next_run(&mut commands)?;
        for payload in payloads.filter(|_| code == code::DMA_WRITE) {
            require("a block's offset", payload[2], end, ": each follows the one before it")?;
            end += 4 * block_words(payload[3]) as u64;
        }
    }
    Ok(end)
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
