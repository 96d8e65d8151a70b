//! The lane simulator. It shares only the mode table with the searches, which it checks.

use std::array::from_fn;

use super::{Error, Gather, Node, Plan};
use crate::hw::modes::{REGISTER_BYTES, Target};

/// Runs a well-formed plan on `input`, the bytes of all labels in order, and leaves every
/// node's value in `registers`. Bytes past the end of a source are `unknown`.
fn run<T: Copy>(
    gather: &Gather,
    plan: &Plan,
    input: &[T],
    unknown: T,
    registers: &mut Vec<[T; REGISTER_BYTES]>,
) {
    let width = gather.elem_bytes();
    registers.clear();
    for &node in &plan.nodes {
        let pair = |lhs: usize, rhs: usize| [registers[lhs], registers[rhs]];
        let value = match node {
            Node::Source { source, chunk } => {
                let bytes = &input
                    [gather.first_label(source) * width..gather.first_label(source + 1) * width];
                from_fn(|at| bytes.get(chunk * REGISTER_BYTES + at).copied().unwrap_or(unknown))
            }
            Node::Splat { label } => from_fn(|at| input[label * width + (at & (width - 1))]),
            Node::Shuffle { mode, lhs, rhs } => {
                let both = pair(lhs, rhs);
                let (both, from) = (both.as_flattened(), mode.bytes());
                from_fn(|at| both[from[at] as usize % (2 * REGISTER_BYTES)])
            }
            Node::Shift { lhs, rhs, bytes } => {
                let both = pair(lhs, rhs);
                let window = &both.as_flattened()[bytes..][..REGISTER_BYTES];
                from_fn(|at| window[at])
            }
            Node::Select { lhs, rhs, bits, mask } => {
                let (both, scale) = (pair(lhs, rhs), (bits / 8).ilog2());
                from_fn(|at| both[(mask >> (at >> scale) & 1) as usize][at])
            }
            Node::Broadcast { lhs, bits, index } => {
                let lane = &registers[lhs][index * (bits / 8)..][..bits / 8];
                from_fn(|at| lane[at & (lane.len() - 1)])
            }
        };
        registers.push(value);
    }
}

/// What each node holds: byte `b` of label `l` is `l * elem_bytes + b`, and an unknown byte is -1.
pub fn contents(
    gather: &Gather,
    plan: &Plan,
    target: Target,
) -> Result<Vec<[i16; REGISTER_BYTES]>, Error> {
    plan.check_form(gather, target)?;
    let input: Vec<i16> = (0..(gather.labels() * gather.elem_bytes()) as i16).collect();
    let mut registers = Vec::with_capacity(plan.nodes.len());
    run(gather, plan, &input, -1, &mut registers);
    Ok(registers)
}

/// Checks that the plan is well formed and yields every lane that the gather asks for.
pub fn verify(gather: &Gather, plan: &Plan, target: Target) -> Result<(), Error> {
    let registers = contents(gather, plan, target)?;
    let width = gather.elem_bytes();
    let wants = gather.target().chunks(gather.lanes_per_register());
    for (result, (labels, node)) in wants.zip(&plan.results).enumerate() {
        let held = node.map_or(&[-1; REGISTER_BYTES], |node| &registers[node]);
        for (lane, (&wanted, bytes)) in labels.iter().zip(held.chunks(width)).enumerate() {
            if wanted >= 0 && !holds(bytes, wanted) {
                return Err(Error::WrongLane { result, lane, wanted, found: describe(bytes) });
            }
        }
    }
    Ok(())
}

/// Whether [`verify`] passes.
pub fn simulate(gather: &Gather, plan: &Plan, target: Target) -> bool {
    verify(gather, plan, target).is_ok()
}

fn holds(lane: &[i16], label: i32) -> bool {
    (label * lane.len() as i32..).zip(lane).all(|(wanted, &byte)| wanted == i32::from(byte))
}

fn describe(lane: &[i16]) -> String {
    let label = i32::from(lane[0]) / lane.len() as i32;
    if lane.iter().any(|&byte| byte < 0) {
        "an undefined value".to_owned()
    } else if holds(lane, label) {
        format!("label {label}")
    } else {
        format!("mixed bytes, the first from label {label}")
    }
}

/// Runs the plan's instructions on rows of real bytes, each the sources end to end. A poison
/// lane holds whatever the instructions leave there.
pub fn apply(gather: &Gather, plan: &Plan, target: Target, rows: &[u8]) -> Result<Vec<u8>, Error> {
    plan.check_form(gather, target)?;
    let (row, result_bytes) =
        (gather.labels() * gather.elem_bytes(), gather.target().len() * gather.elem_bytes());
    if row == 0 || !rows.len().is_multiple_of(row) {
        return Err(Error::DataSize { found: rows.len(), row });
    }
    let mut output = vec![0; rows.len() / row * result_bytes];
    let mut registers = Vec::with_capacity(plan.nodes.len());
    for (input, output) in rows.chunks(row).zip(output.chunks_mut(result_bytes)) {
        run(gather, plan, input, 0, &mut registers);
        for (part, result) in output.chunks_mut(REGISTER_BYTES).zip(&plan.results) {
            if let Some(node) = *result {
                part.copy_from_slice(&registers[node][..part.len()]);
            }
        }
    }
    Ok(output)
}
