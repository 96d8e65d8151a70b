//! Hardware facts. Each stands here once, with its source.

pub mod cores;
pub mod device;
pub mod dma;
pub mod modes;
pub mod packets;
pub mod registers;
pub mod slots;
pub mod switches;
