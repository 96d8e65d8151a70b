//! Kernels: laws of the planner, the checker's refusals, and the cycle model.

mod checker;
mod model;
mod planner;

use aiekit_core::hw::modes::Target;
use aiekit_core::kernel::{Axis, Job, Options};

/// Axes of these sizes, outermost first on each side. One that the input lacks is repeated.
fn job(elem_bytes: usize, sizes: &[usize], input: &[usize], output: &[usize]) -> Job {
    let stride = |order: &[usize], axis: usize| match order.iter().position(|&at| at == axis) {
        Some(place) => order[place + 1..].iter().map(|&inner| sizes[inner]).product(),
        None => 0,
    };
    let axis = |(at, &size)| Axis::new(size, stride(input, at), stride(output, at));
    Job::new(elem_bytes, sizes.iter().enumerate().map(axis).collect()).unwrap()
}

fn transpose(elem_bytes: usize, rows: usize, columns: usize) -> Job {
    job(elem_bytes, &[rows, columns], &[0, 1], &[1, 0])
}

fn options(target: Target, dma: bool) -> Options {
    Options { target, dma, ..Options::default() }
}
