//! Static shuffles as the fewest vector instructions.
//!
//! ```
//! use aiekit_core::shuffle::{Gather, Options, Source, candidates};
//!
//! let reversed = Gather::new(32, true, vec![Source::vector(16)], (0..16).rev().collect())?;
//! let answer = candidates(&reversed, Options::default());
//! assert_eq!((answer.plans[0].cost(), answer.lower_bound), (1, 1));
//! # Ok::<(), aiekit_core::shuffle::Error>(())
//! ```

mod batch;
mod error;
mod estimate;
mod gather;
mod json;
mod options;
mod plan;
mod pressure;
mod search;
mod simulate;

pub use batch::Batch;
pub use error::Error;
pub use estimate::estimate_llvm_cost;
pub use gather::{Gather, MAX_REGISTERS, Source};
pub use json::MAX_LINE_BYTES;
pub use options::{Effort, Op, Ops, Options, parse_target};
pub use plan::{Answer, Constant, Node, Plan};
pub use pressure::Pressure;
pub use search::{Argument, Attempt, Report, Stop, candidates, candidates_until};
pub use simulate::{apply, contents, simulate, verify};
