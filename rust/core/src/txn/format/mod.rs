//! Streams and control packets as words, text and files. Every bit is kept.

pub mod bulk;
pub mod companions;
pub mod container;
pub mod decode;
pub mod encode;
pub mod fields;
pub mod hex;
pub mod op;
pub mod packet;
pub mod text;
