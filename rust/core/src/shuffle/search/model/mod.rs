//! What the searches work on: the task, wants, the pool of registers, and plans in the making.

pub mod draft;
pub mod frontier;
pub mod instr;
pub mod masks;
pub mod moves;
pub mod pool;
pub mod recipe;
pub mod task;
pub mod want;
