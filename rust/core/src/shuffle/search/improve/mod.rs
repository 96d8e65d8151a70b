//! Shortening a finished plan.

pub mod polish;
pub mod trees;
