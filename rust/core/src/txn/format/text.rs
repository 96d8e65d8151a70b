//! The lossless text form of a stream or of control packets, and its assembler.
//!
//! ```text
//! aiekit-txn 1
//! header version=0.1 dev_gen=4 rows=6 cols=8 memtile_rows=1
//! blockwrite addr=0x1d000 data=0x100,0x0
//! maskpoll32 addr=0x1d220 val=0x0 mask=0x78003c op_size=32 padding=0:0x2000,7:0x7f3a
//! ```
//!
//! The op count and the size are left to the assembler, so lines can be added and removed.

use std::fmt::{self, Write};

use super::container::Content;
use super::decode::Decoded;
use super::encode::Builder;
use super::fields::{SCHEMAS, Schema, Values};
use super::hex::{self, quoted};
use super::op::{DeviceInfo, Padding, Version};
use super::packet::{FIELDS, Framing, Packet, Packets};
use crate::txn::error::{EncodeError, TextError};

const FIRST_LINE: &str = "aiekit-txn 1";

pub fn format(content: &Content, out: &mut impl Write) -> fmt::Result {
    match content {
        Content::Stream(stream) => format_stream(stream, out),
        Content::Packets(packets) => format_packets(packets, out),
    }
}

pub fn format_stream(stream: &crate::txn::Stream, out: &mut impl Write) -> fmt::Result {
    let DeviceInfo { version, dev_gen, rows, cols, memtile_rows, padding } = stream.info();
    let (major, minor) = version.numbers();
    write!(out, "{FIRST_LINE}\nheader version={major}.{minor} dev_gen={dev_gen} ")?;
    write!(out, "rows={rows} cols={cols} memtile_rows={memtile_rows}")?;
    if padding != 0 {
        write!(out, " padding={padding:#x}")?;
    }
    out.write_char('\n')?;
    stream.ops().try_for_each(|decoded| format_op(&decoded, out))
}

fn format_op(decoded: &Decoded, out: &mut impl Write) -> fmt::Result {
    let schema = decoded.schema();
    let (values, data) = decoded.op.values();
    out.write_str(schema.name)?;
    for (field, value) in schema.fields.iter().zip(values) {
        match field.name {
            _ if field.default == Some(value) => {}
            name if field.hex => write!(out, " {name}={value:#x}")?,
            name => write!(out, " {name}={value}")?,
        }
    }
    format_data(data, out)?;
    let Padding { size, bits } = decoded.padding();
    if let Some(size) = size {
        write!(out, " op_size={size}")?;
    }
    for (index, (word, bits)) in bits.into_iter().enumerate() {
        write!(out, "{}{word}:{bits:#x}", if index == 0 { " padding=" } else { "," })?;
    }
    out.write_char('\n')
}

pub fn format_packets(packets: &Packets, out: &mut impl Write) -> fmt::Result {
    writeln!(out, "{FIRST_LINE}\npackets framing={}", packets.framing().name())?;
    for Packet { values, data } in packets.iter() {
        out.write_str("packet")?;
        for (field, value) in FIELDS.iter().zip(values) {
            match field.name {
                "offset" => write!(out, " offset={value:#x}")?,
                name if value == packet_default(name, data) => {}
                name => write!(out, " {name}={value}")?,
            }
        }
        format_data(data, out)?;
        out.write_char('\n')?;
    }
    Ok(())
}

fn packet_default(field: &str, data: &[u32]) -> u64 {
    if field == "beats" { data.len().max(1) as u64 } else { 0 }
}

fn format_data(data: &[u32], out: &mut impl Write) -> fmt::Result {
    for (index, word) in data.iter().enumerate() {
        write!(out, "{}{word:#x}", if index == 0 { " data=" } else { "," })?;
    }
    Ok(())
}

/// Whether the text claims to be of this format, in any version.
pub(super) fn names_its_format(text: &str) -> bool {
    let first_word = hex::lines(text).next().and_then(|(_, line)| line.split_whitespace().next());
    first_word.zip(FIRST_LINE.split(' ').next()).is_some_and(|(a, b)| a.eq_ignore_ascii_case(b))
}

/// Assembles text. `#` starts a comment, and numbers are decimal or start with `0x`.
pub fn parse(file: &[u8]) -> Result<Content, TextError> {
    let text = hex::to_text(file);
    let mut lines = hex::lines(&text);
    let (line, first) = lines.next().unwrap_or((1, ""));
    let same = |a: &str, b: &str| a.to_ascii_lowercase().split_whitespace().eq(b.split(' '));
    if !same(first, FIRST_LINE) {
        let reason = format!(
            "the text must start with its format version, `{FIRST_LINE}`, not with {}; \
             `aiekit txn dump --raw` writes such text",
            quoted(first)
        );
        return Err(TextError { line, reason });
    }
    let at = |line| move |Reason(reason)| TextError { line, reason };
    let (mut line, second) = lines.next().unwrap_or((line + 1, ""));
    let mut target = Line::read(second, start).map_err(at(line))?;
    for (number, content) in lines {
        line = number;
        Line::read(content, |fields| match &mut target {
            Target::Stream(builder) => parse_op(fields, builder),
            Target::Packets(packets) => parse_packet(fields, packets),
        })
        .map_err(at(line))?;
    }
    Ok(match target {
        Target::Stream(builder) => {
            Content::Stream(builder.finish().map_err(Reason::from).map_err(at(line))?)
        }
        Target::Packets(packets) => Content::Packets(packets),
    })
}

enum Target {
    Stream(Builder),
    Packets(Packets),
}

struct Reason(String);

impl From<EncodeError> for Reason {
    fn from(error: EncodeError) -> Self {
        Self(error.to_string())
    }
}

macro_rules! refuse {
    ($($message:tt)*) => { return Err(Reason(format!($($message)*))) };
}

fn start(line: &mut Line) -> Result<Target, Reason> {
    if line.name == "packets" {
        return match line.take("framing").and_then(Framing::named) {
            Some(framing) => Ok(Target::Packets(Packets::new(framing))),
            None => refuse!("framing must be packed, padded32 or no_stream_header"),
        };
    }
    if line.name != "header" {
        refuse!("expected `header` or `packets`, found {}", quoted(&line.name));
    }
    let version = match line.take("version") {
        Some("0.1") => Version::V0_1,
        Some("1.0") => Version::V1_0,
        _ => refuse!("the header needs version=0.1 or version=1.0"),
    };
    let mut byte = |name| line.number(name, u8::MAX.into(), None).map(|value| value as u8);
    Ok(Target::Stream(Builder::new(DeviceInfo {
        version,
        dev_gen: byte("dev_gen")?,
        rows: byte("rows")?,
        cols: byte("cols")?,
        memtile_rows: byte("memtile_rows")?,
        padding: line.number("padding", u16::MAX.into(), Some(0))? as u16,
    })))
}

fn parse_op(line: &mut Line, builder: &mut Builder) -> Result<(), Reason> {
    let Some(schema) = Schema::named(&line.name) else {
        let names: Vec<_> = SCHEMAS.iter().map(|schema| schema.name).collect();
        refuse!("{} is no op; the ops are {}", quoted(&line.name), names.join(", "));
    };
    let version = builder.info().version;
    let mut values = Values::default();
    for (field, value) in schema.fields.iter().zip(&mut values) {
        *value = line.number(field.name, field.max(version), field.default)?;
    }
    let data = if schema.has_data { line.data()? } else { Vec::new() };
    let size = line.take("op_size").map(|size| word("op_size", size)).transpose()?;
    let bits = line.list("padding", |item| match item.split_once(':') {
        Some((index, bits)) => Ok((word("padding", index)?, word("padding", bits)?)),
        None => refuse!("padding is a list of word:bits, but holds {}", quoted(item)),
    })?;
    Ok(builder.push_padded(schema.op(&values, &data, version)?, &Padding { size, bits })?)
}

fn parse_packet(line: &mut Line, packets: &mut Packets) -> Result<(), Reason> {
    if line.name != "packet" {
        refuse!("expected `packet`, found {}", quoted(&line.name));
    }
    let data = line.data()?;
    let mut values = [0; FIELDS.len()];
    for (field, value) in FIELDS.iter().zip(&mut values) {
        let default = (field.name != "offset").then(|| packet_default(field.name, &data));
        *value = line.number(field.name, u64::MAX, default)?;
    }
    Ok(packets.push(Packet { values, data: &data })?)
}

/// A name, and the `field=value` pairs after it that have not been taken yet.
struct Line<'a> {
    name: String,
    fields: Vec<(&'a str, &'a str)>,
}

impl<'a> Line<'a> {
    /// Splits a line, lets `reader` take its fields, and refuses any that are left.
    fn read<T>(
        content: &'a str,
        reader: impl FnOnce(&mut Self) -> Result<T, Reason>,
    ) -> Result<T, Reason> {
        const MOST_FIELDS: usize = 16;
        let (name, rest) = content.split_once(char::is_whitespace).unwrap_or((content, ""));
        let mut line = Self { name: name.to_ascii_lowercase(), fields: Vec::new() };
        // Between two `=` stand a value and the next field, so lists may have spaces in them.
        let mut parts = rest.split('=').map(str::trim).peekable();
        let mut field = parts.next().unwrap_or_default();
        while let Some(part) = parts.next().filter(|_| line.fields.len() < MOST_FIELDS) {
            let split = part.rsplit_once(char::is_whitespace).filter(|_| parts.peek().is_some());
            let (value, next) = split.unwrap_or((part, ""));
            if field.is_empty() || field.contains(char::is_whitespace) {
                refuse!("expected field=value, found {}", quoted(rest.trim()));
            }
            line.fields.push((field, value.trim_end()));
            field = next;
        }
        if !field.is_empty() {
            refuse!("expected field=value, found {}", quoted(field));
        }
        let result = reader(&mut line)?;
        if let Some((field, _)) = line.fields.first() {
            refuse!("{} has no field {}, or it is given twice", line.name, quoted(field));
        }
        Ok(result)
    }

    fn take(&mut self, name: &str) -> Option<&'a str> {
        let index = self.fields.iter().position(|(field, _)| field.eq_ignore_ascii_case(name))?;
        Some(self.fields.remove(index).1)
    }

    fn number(&mut self, name: &str, max: u64, default: Option<u64>) -> Result<u64, Reason> {
        match (self.take(name), default) {
            (Some(text), _) => number(name, text, max),
            (None, Some(default)) => Ok(default),
            (None, None) => refuse!("{} needs {name}=", self.name),
        }
    }

    fn list<T>(
        &mut self,
        name: &str,
        item: impl Fn(&str) -> Result<T, Reason>,
    ) -> Result<Vec<T>, Reason> {
        let items = self.take(name).unwrap_or_default().split_terminator(',');
        items.map(|text| item(text.trim())).collect()
    }

    fn data(&mut self) -> Result<Vec<u32>, Reason> {
        self.list("data", |text| word("data", text))
    }
}

fn word(name: &str, text: &str) -> Result<u32, Reason> {
    number(name, text, u32::MAX.into()).map(|value| value as u32)
}

fn number(name: &str, text: &str, max: u64) -> Result<u64, Reason> {
    let parsed = match hex::without_0x(text) {
        Some(digits) => u64::from_str_radix(digits, 16),
        None if text.len() > 1 && text.starts_with('0') => {
            refuse!("{name} is {}: write hex with 0x, and decimal with no leading 0", quoted(text))
        }
        None => text.parse(),
    };
    match parsed {
        Ok(value) if value <= max => Ok(value),
        _ => refuse!("{name} is {}, not a number in its range of 0 to {max}", quoted(text)),
    }
}
