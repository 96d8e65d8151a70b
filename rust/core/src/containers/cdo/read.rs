//! Bytes to commands.

use super::{Cdo, Command, HEADER_WORDS, LONG, MAGIC, checksum};
use crate::containers::error::FormatError;
use crate::containers::region::{Region, words};
use crate::containers::writes::{Effect, Step};

impl<'a> Cdo<'a> {
    pub fn decode(bytes: &'a [u8]) -> Result<Self, FormatError> {
        let [_, _, version, length, _] = check_header(bytes)?;
        let start = 4 * HEADER_WORDS;
        let body = Region::new("CDO", bytes)?;
        let body = body.peek("its commands", start as u64, 4 * u64::from(length))?;
        let cdo = Self { version, body: words(body), tail: &bytes[start + body.len()..] };
        let (mut rest, len) = (&cdo.body[..], start + body.len());
        while !rest.is_empty() {
            let offset = len - 4 * rest.len();
            let (Command { code, payload, .. }, after) = split(rest).map_err(|words| {
                let (offset, size) = (offset as u64, 4 * words);
                FormatError::Outside { whole: "CDO", len, part: "a command", offset, size }
            })?;
            if Effect::of(code, payload).is_none() {
                return Err(FormatError::Payload { code, offset, words: payload.len() });
            }
            rest = after;
        }
        Ok(cdo)
    }

    /// The header and the commands, without what follows them.
    pub fn size_bytes(&self) -> usize {
        4 * (HEADER_WORDS + self.body.len())
    }

    pub fn commands(&self) -> impl Iterator<Item = Command<'_>> + Clone {
        let mut rest = &self.body[..];
        std::iter::from_fn(move || {
            let command;
            (command, rest) = split(rest).ok()?;
            Some(command)
        })
    }

    pub fn steps(&self) -> impl Iterator<Item = Step<'_>> + Clone {
        self.commands().filter_map(|it| Some((it.code, Effect::of(it.code, it.payload)?)))
    }
}

pub(in crate::containers) fn check_header(bytes: &[u8]) -> Result<[u32; 5], FormatError> {
    if !bytes.starts_with(&MAGIC) {
        return Err(FormatError::Magic("CDO"));
    }
    let header: [u32; HEADER_WORDS] = Region::new("CDO", bytes)?.record("its header", 0)?;
    verify("the CDO's header", &header)?;
    Ok(header)
}

/// Checks a header against its last word.
pub(in crate::containers) fn verify(part: &'static str, header: &[u32]) -> Result<(), FormatError> {
    let (&found, others) = header.split_last().expect("a header has words");
    match checksum(others) {
        sum if sum == found => Ok(()),
        sum => Err(FormatError::Checksum { part, found, sum }),
    }
}

/// The first command and the words after it, or how many words it needs.
#[inline]
fn split(words: &[u32]) -> Result<(Command<'_>, &[u32]), u64> {
    let first = *words.first().ok_or(1u64)?;
    let [_, _, short, reserved] = first.to_le_bytes();
    let long = usize::from(short) == LONG;
    let (head, length) = if long { (2, *words.get(1).ok_or(2u64)?) } else { (1, short.into()) };
    let parts = words[head..].split_at_checked(length as usize);
    let (payload, rest) = parts.ok_or(head as u64 + u64::from(length))?;
    Ok((Command { code: first as u16, payload, long, reserved }, rest))
}
