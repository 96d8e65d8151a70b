//! Gathers and answers as JSON, format 1.

use serde::de::Error as _;
use serde::ser::SerializeStruct;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use super::{Answer, Error, Gather, Options, Plan, Source, estimate_llvm_cost};

const FORMAT: u32 = 1;
/// The largest gather takes about 30 kB.
pub const MAX_LINE_BYTES: usize = 16 << 20;

pub(super) mod mode_name {
    use super::*;
    use crate::hw::modes::Mode;

    pub fn serialize<S: Serializer>(mode: &Mode, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(mode.name())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Mode, D::Error> {
        let name = String::deserialize(input)?;
        Mode::from_name(&name).ok_or_else(|| D::Error::custom(format!("unknown mode {name:?}")))
    }
}

/// Text, because many readers of JSON round a 64-bit number.
pub(super) mod hex_mask {
    use super::*;

    pub fn serialize<S: Serializer>(mask: &u64, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(&format_args!("{mask:#x}"))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<u64, D::Error> {
        let text = String::deserialize(input)?;
        u64::from_str_radix(text.trim_start_matches("0x"), 16)
            .map_err(|_| D::Error::custom(format!("mask {text:?} is not a 64-bit hex number")))
    }
}

impl Serialize for Plan {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let mut fields = out.serialize_struct("Plan", 3)?;
        fields.serialize_field("cost", &self.cost())?;
        fields.serialize_field("nodes", &self.nodes)?;
        fields.serialize_field("results", &self.results)?;
        fields.end()
    }
}

#[derive(Deserialize)]
#[serde(expecting = "a gather: an object with elem_bits, sources and target")]
struct GatherFields<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    elem_bits: i64,
    #[serde(default)]
    can_splat: bool,
    sources: Vec<Source>,
    target: Vec<i64>,
}

#[derive(Deserialize)]
struct OnlyId<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
}

pub(super) struct Line<'a> {
    /// Absent too if it cannot be read.
    pub id: Option<&'a RawValue>,
    pub gather: Result<Gather, Error>,
    /// The first label below -1, which its author may have meant to count from the end.
    pub low_label: Option<i64>,
}

pub(super) fn parse_line(line: &[u8]) -> Line<'_> {
    let failure = |id, error| Line { id, gather: Err(error), low_label: None };
    if line.len() > MAX_LINE_BYTES {
        return failure(None, Error::LongLine);
    }
    let Ok(line) = str::from_utf8(line) else { return failure(None, Error::Encoding) };
    match serde_json::from_str::<GatherFields>(line) {
        Ok(read) => Line {
            id: read.id,
            low_label: read.target.iter().copied().find(|&label| label < -1),
            gather: Gather::new(read.elem_bits, read.can_splat, read.sources, read.target),
        },
        Err(error) => failure(
            serde_json::from_str::<OnlyId>(line).ok().and_then(|read| read.id),
            error.into(),
        ),
    }
}

impl Gather {
    /// Unknown fields are ignored.
    pub fn from_json(text: &str) -> Result<Gather, Error> {
        parse_line(text.as_bytes()).gather
    }

    pub fn to_json(&self) -> String {
        format(self)
    }
}

impl Plan {
    /// Reads `nodes` and `results`. [`Plan::check_form`] says whether they suit a gather.
    pub fn from_json(text: &str) -> Result<Plan, Error> {
        Ok(serde_json::from_str(text)?)
    }

    pub fn to_json(&self) -> String {
        format(self)
    }
}

fn format(value: &impl Serialize) -> String {
    // Most answers fit, which spares growing the text a few times.
    let mut text = Vec::with_capacity(4096);
    serde_json::to_writer(&mut text, value).expect("every key is a string");
    String::from_utf8(text).expect("JSON is UTF-8")
}

pub(super) fn format_answer(
    id: Option<&RawValue>,
    gather: &Gather,
    options: Options,
    answer: &Answer,
) -> String {
    #[derive(Serialize)]
    struct Fields<'a> {
        format: u32,
        id: Option<&'a RawValue>,
        target: &'a str,
        ops: Vec<&'a str>,
        gather: &'a Gather,
        llvm_cost: usize,
        lower_bound: usize,
        plans: &'a [Plan],
    }
    format(&Fields {
        format: FORMAT,
        id,
        target: options.target.name(),
        ops: options.ops.names(),
        gather,
        llvm_cost: estimate_llvm_cost(gather),
        lower_bound: answer.lower_bound,
        plans: &answer.plans,
    })
}

impl Answer {
    pub fn to_json(&self, gather: &Gather, options: Options) -> String {
        format_answer(None, gather, options, self)
    }
}

pub(super) fn format_failure(id: Option<&RawValue>, line: usize, error: &Error) -> String {
    #[derive(Serialize)]
    struct Fields<'a> {
        id: Option<&'a RawValue>,
        error: String,
    }
    // serde_json counts lines within the one that it was given.
    let problem = error.to_string().replace(" at line 1 column ", " at column ");
    format(&Fields { id, error: format!("line {line}: {problem}") })
}
