//! The replay of a stream, and its observers.

pub mod design;
pub mod diff;
pub mod lint;
pub mod order;
pub mod packets;
pub mod pattern;
pub mod pending;
pub mod replay;
pub mod summary;
pub mod transfer;
pub mod wording;
