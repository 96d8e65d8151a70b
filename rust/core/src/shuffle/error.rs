//! What can be wrong with a gather, a plan or an option.

use super::{MAX_LINE_BYTES, MAX_REGISTERS};

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("lanes of {0} bits are not supported: the widths are 8, 16, 32 and 64")]
    Width(i64),
    #[error("the target is empty: it needs at least 1 lane")]
    EmptyTarget,
    #[error("source {index} has {lanes} lanes: it needs at least 1")]
    EmptySource { index: usize, lanes: i64 },
    #[error("{what} {registers} registers of 512 bits: the limit is {MAX_REGISTERS}")]
    TooManyRegisters { what: &'static str, registers: u128 },
    #[error("lane {lane} asks for label {label}, but the sources have {labels} labels, from 0")]
    Label { lane: usize, label: i64, labels: usize },
    #[error("unknown {what} {found:?}: the choices are {choices}")]
    Choice { what: &'static str, found: String, choices: String },
    #[error("node {node}: {problem}")]
    Node { node: usize, problem: String },
    #[error("the plan has {found} results, but the target fills {needed} registers")]
    ResultCount { found: usize, needed: usize },
    #[error("result {result} names node {node}, but the plan has {nodes} nodes")]
    ResultNode { result: usize, node: usize, nodes: usize },
    #[error(
        "the plan is wrong: lane {lane} of result {result} should hold label {wanted}, but holds {found}"
    )]
    WrongLane { result: usize, lane: usize, wanted: i32, found: String },
    #[error("the data has {found} bytes, which is not a whole number of {row}-byte rows")]
    DataSize { found: usize, row: usize },
    #[error("the line is longer than the limit of {MAX_LINE_BYTES} bytes")]
    LongLine,
    #[error("the line is not UTF-8 text; save the file as UTF-8")]
    Encoding,
    #[error("{0}")]
    Json(#[from] serde_json::Error),
    #[error("cannot start the threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
}
