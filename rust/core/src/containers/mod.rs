//! The files that hold programs, configurations and streams.

pub mod program;
