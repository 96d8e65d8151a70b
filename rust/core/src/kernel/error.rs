//! What can be wrong with a job or a kernel.

use super::json::FORMAT;
use super::{MAX_INSTRUCTIONS, MEMORY_BYTES};

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("elements of {0} bytes are not supported: the sizes are 1, 2, 4 and 8")]
    Width(usize),
    #[error("axis {0} has size 0: it needs at least 1")]
    EmptyAxis(usize),
    #[error(
        "the input and the output take {bytes} bytes together: a core has {MEMORY_BYTES}, \
         so cut the tile into smaller ones"
    )]
    TooLarge { bytes: u128 },
    #[error(
        "the output overlaps itself: axis {axis} has a stride of {stride} elements, \
         but the axes inside it span {span}"
    )]
    Overlap { axis: usize, stride: usize, span: usize },
    #[error("the kernel has {0} instructions: the limit is {MAX_INSTRUCTIONS}")]
    TooMuchCode(usize),
    #[error("the kernel asks for {0} bytes of scratch: a core has {MEMORY_BYTES}")]
    TooMuchScratch(usize),
    #[error("{side}: {problem}")]
    Dma { side: &'static str, problem: String },
    #[error("nest {nest}: {problem}")]
    Nest { nest: usize, problem: String },
    #[error("nest {nest}, step {step}: {problem}")]
    Step { nest: usize, step: usize, problem: String },
    #[error(
        "output byte {byte} should be {}, but is {}",
        describe(*wanted, "left alone"),
        describe(*found, "not set from the input")
    )]
    WrongByte { byte: usize, wanted: Option<usize>, found: Option<usize> },
    #[error("the kernel says that it takes {stated} cycles, but it takes {counted}")]
    Cycles { stated: usize, counted: usize },
    #[error("the data has {found} bytes, which is not a whole number of {tile}-byte tiles")]
    DataSize { found: usize, tile: usize },
    #[error("the output has {found} bytes, but the data fills {needed}")]
    OutputSize { found: usize, needed: usize },
    #[error("the kernel is in format {0}, but this version of aiekit reads format {FORMAT}")]
    Format(u64),
    #[error("{0}")]
    Json(#[from] serde_json::Error),
    #[error("{0}")]
    Choice(#[from] crate::shuffle::Error),
    #[error("cannot start the threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
}

fn describe(source: Option<usize>, otherwise: &str) -> String {
    source.map_or(otherwise.to_owned(), |byte| format!("input byte {byte}"))
}
