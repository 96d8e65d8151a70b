//! Making transfers, and changing them in a finished stream.

pub mod descriptor;
pub mod patch;
pub mod pool;
pub mod splice;
pub mod transfers;
