//! What the searches work on: the task, wants, the pool of registers, and plans in the making.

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
