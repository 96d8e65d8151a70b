//! Making transfers, and changing them in a finished stream.

pub mod descriptor;
mod lane;
pub mod patch;
mod pieces;
pub mod pool;
mod refusal;
pub mod splice;
pub mod transfers;
