//! Searches that plan all the results of a gather together.

pub mod assembly;
pub mod bitperm;
pub mod columns;
pub mod layers;
pub mod pairs;
pub mod seeds;
pub mod stream;
