//! Shuffle planning and TXN streams for AMD Ryzen AI NPUs, with no Python in it.

pub mod containers;
pub mod hw;
pub mod kernel;
pub mod shuffle;
pub mod txn;
