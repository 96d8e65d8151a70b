//! Layouts for the data to rest in between two passes.
//!
//! One pass needs a tile that is aligned on both sides at once, which with odd sizes can be too
//! large for the registers or the code. A stop on the way lets each pass face one odd side only.

use itertools::Itertools;

use super::pass::{Pass, Region, digits, period};
use crate::hw::modes::REGISTER_BYTES;
use crate::hw::slots::HALF_BYTES;
use crate::kernel::{Axis, Buffer};

type Stride = fn(&Axis) -> usize;
const FROM: Stride = |axis| axis.from;
const TO: Stride = |axis| axis.to;

/// Two passes, of which the first brings the bits inside one side's halves into place.
pub fn splits(pass: &Pass, may_use_out: bool) -> Vec<Vec<Pass>> {
    let digits = digits(&pass.axes);
    let mut routes = Vec::new();
    for (inner, outer) in [(TO, FROM), (FROM, TO)] {
        let by_inner = order(&digits, inner);
        let bits = by_inner.iter().take(HALF_BYTES.ilog2() as usize);
        let bits = bits.take_while(|&&at| digits[at].size == 2).count();
        for bits in [bits, bits.div_ceil(2)].into_iter().dedup().filter(|&bits| bits > 0) {
            let rest = order(&digits, outer).into_iter().filter(|&at| digits[at].from > 0);
            let stop = Stop::new(&digits, by_inner[..bits].iter().copied().chain(rest).unique());
            routes.extend(through(pass, &digits, &[stop], may_use_out));
        }
    }
    routes.into_iter().unique().collect()
}

/// Passes through layouts in which an inner axis is padded, so that its rows are aligned.
pub fn paddings(pass: &Pass) -> Vec<Vec<Pass>> {
    let axes = &pass.axes;
    let stop = |axes: &[Axis], side| Stop::new(axes, order(axes, side));
    let mut routes = Vec::new();
    for side in [TO, FROM] {
        for padded in padded(axes, side) {
            routes.extend(through(pass, axes, &[stop(&padded, side)], false));
        }
    }
    for padded in padded(axes, FROM).iter().flat_map(|half_done| padded(half_done, TO)) {
        let stops = [stop(&padded, FROM), stop(&padded, TO)];
        let Some(mut route) = through(pass, axes, &stops, false) else { continue };
        // Moving the padding too leaves the middle pass no ragged edge.
        let middle = (0..axes.len())
            .map(|at| Axis::new(padded[at].size, stops[0].strides[at], stops[1].strides[at]));
        route[1] =
            Pass::new(middle, (route[1].source, route[1].destination), route[1].spare.clone());
        routes.push(route);
    }
    routes.into_iter().unique().collect()
}

/// The axes that a side has, innermost first.
fn order(axes: &[Axis], side: Stride) -> Vec<usize> {
    (0..axes.len()).filter(|&at| side(&axes[at]) > 0).sorted_by_key(|&at| side(&axes[at])).collect()
}

/// The ways to pad a side's inner axes until they fill whole halves.
fn padded(axes: &[Axis], side: Stride) -> Vec<Vec<Axis>> {
    let (mut choices, mut powers) = (Vec::new(), axes.to_vec());
    let (mut plain_bytes, mut padded_bytes) = (1, 1);
    for at in order(axes, side) {
        let size = axes[at].size;
        if padded_bytes < HALF_BYTES {
            let multiple = size.next_multiple_of(period(padded_bytes, HALF_BYTES));
            powers[at].size = multiple.min(size.next_power_of_two());
            padded_bytes *= powers[at].size;
        }
        // Or only the axis that first passes half of a half.
        if choices.is_empty() && 2 * plain_bytes * size > HALF_BYTES {
            choices.push(axes.to_vec());
            choices[0][at].size = size.next_multiple_of(period(plain_bytes, HALF_BYTES));
        }
        plain_bytes *= size;
    }
    choices.push(powers);
    choices.into_iter().dedup().collect()
}

/// A dense layout. An axis that it lacks has stride 0.
struct Stop {
    strides: Vec<usize>,
    bytes: usize,
}

impl Stop {
    fn new(axes: &[Axis], innermost_first: impl IntoIterator<Item = usize>) -> Stop {
        let (mut strides, mut bytes) = (vec![0; axes.len()], 1);
        for at in innermost_first {
            strides[at] = bytes;
            bytes *= axes[at].size;
        }
        Stop { strides, bytes }
    }
}

/// None if the stops do not fit, or one of them changes nothing.
fn through(pass: &Pass, axes: &[Axis], stops: &[Stop], may_use_out: bool) -> Option<Vec<Pass>> {
    let end = |side: Stride, region| (axes.iter().map(side).collect_vec(), region);
    let (mut layouts, mut spare) = (vec![end(FROM, pass.source)], pass.spare.clone());
    for stop in stops {
        let bytes = stop.bytes.next_multiple_of(REGISTER_BYTES);
        let mut region = Region { buffer: Buffer::Out, offset: 0, bytes, is_temporary: true };
        if !may_use_out {
            (region.buffer, region.offset) = (Buffer::Scratch, spare.start);
            spare.start += bytes;
        }
        layouts.push((stop.strides.clone(), region));
    }
    layouts.push(end(TO, pass.destination));
    let leg = |[(from, source), (to, destination)]: [&(Vec<usize>, Region); 2]| {
        let moving = (0..axes.len()).filter(|&at| to[at] > 0);
        let axes = moving.map(|at| Axis::new(axes[at].size, from[at], to[at]));
        (from != to).then(|| Pass::new(axes, (*source, *destination), spare.clone()))
    };
    let legs = layouts.iter().tuple_windows().map(|(one, next)| leg([one, next]));
    legs.collect::<Option<_>>().filter(|_| spare.start <= spare.end)
}
