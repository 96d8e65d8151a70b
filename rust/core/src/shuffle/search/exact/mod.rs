//! Exhaustive searches of short programs, and the lower bounds.

pub mod bound;
pub mod step;
pub mod tree;
