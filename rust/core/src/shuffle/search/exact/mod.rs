//! Exhaustive searches of short programs, and the lower bounds.

pub mod bound;
pub mod passes;
pub mod programs;
pub mod step;
#[cfg(test)]
mod tests;
pub mod tree;
