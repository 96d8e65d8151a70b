//! What the searches work on: the task, wants, the pool of registers, and plans in the making.
//! Every search imports all of this, with the limits.

mod draft;
mod frontier;
mod instr;
mod masks;
mod moves;
mod pool;
mod recipe;
mod task;
mod want;

pub use self::{draft::*, frontier::*, instr::*, moves::*, pool::*, recipe::*, task::*, want::*};
pub use super::limits::*;
pub use crate::hw::modes::REGISTER_BYTES;
pub use crate::shuffle::{MAX_REGISTERS, Op};
