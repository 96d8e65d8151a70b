//! A tile's change of layout as loops that fit a core, with DMA doing what it can.
//!
//! ```
//! use aiekit_core::kernel::{Axis, Job, Options, plan};
//!
//! // 512 pixels of two 16-bit channels, to two planes.
//! let job = Job::new(2, vec![Axis::new(2, 1, 512), Axis::new(512, 2, 1)])?;
//! let kernel = plan(&job, Options::default());
//! assert_eq!((kernel.cycles(), kernel.lower_bound().cycles), (42, 42));
//! # Ok::<(), aiekit_core::kernel::Error>(())
//! ```
//!
//! Cycles are those of a model of issue slots (`cycles`), not a measurement.

mod bound;
mod check;
mod code;
mod cycles;
mod error;
mod job;
mod json;
mod machine;
mod plan;

pub use bound::Bound;
pub use check::Kernel;
pub use code::{Access, Address, Buffer, Code, Dims, MAX_INSTRUCTIONS, Nest, Step};
pub use cycles::{LOOP_ENTRY_CYCLES, Slot, Usage};
pub use error::Error;
pub use job::{Axis, Job, MEMORY_BYTES};
pub use plan::{Options, plan, plan_many, plan_until};
