//! Hardware facts. Each stands here once, with its source.
