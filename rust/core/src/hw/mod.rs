//! Hardware facts. Each stands here once, with its source.

pub mod device;
pub mod dma;
pub mod modes;
pub mod registers;
