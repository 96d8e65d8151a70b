//! Streams as hex text, mlir-aie's `insts.txt`: one word a line, in eight digits.

use std::borrow::Cow;

use crate::txn::error::TextError;

/// UTF-8, or the encoding that a byte-order mark names.
pub fn to_text(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// The lines that hold more than a comment, without it, each with its number.
pub(super) fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let all = text.lines().flat_map(|line| line.split('\r'));
    let bare = all.map(|line| line.split_once('#').map_or(line, |(code, _)| code).trim());
    (1..).zip(bare).filter(|(_, line)| !line.is_empty())
}

/// A piece of the input, short and safe to show in a terminal.
pub(super) fn quoted(text: &str) -> String {
    const SHOWN: usize = 40;
    let start: String = text.chars().take(SHOWN).collect();
    format!("{start:?}{}", if start.len() < text.len() { "..." } else { "" })
}

pub(super) fn without_0x(token: &str) -> Option<&str> {
    token.strip_prefix("0x").or_else(|| token.strip_prefix("0X"))
}

/// Fewer than eight digits need `0x`: they could be decimal, or a line cut short.
pub fn parse(text: &str) -> Result<Vec<u32>, TextError> {
    let mut words = Vec::new();
    for (line, content) in lines(text) {
        let tokens = content.split(|c: char| c.is_whitespace() || c == ',');
        for token in tokens.filter(|token| !token.is_empty()) {
            let word = without_0x(token)
                .or((token.len() == 8).then_some(token))
                .filter(|digits| !digits.starts_with('+'))
                .and_then(|digits| u32::from_str_radix(digits, 16).ok());
            words.push(word.ok_or_else(|| TextError {
                line,
                reason: format!(
                    "{} is not a word of 8 hex digits, such as 0001D204",
                    quoted(token)
                ),
            })?);
        }
    }
    Ok(words)
}
