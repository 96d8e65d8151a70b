//! Layouts for the data to rest in between two passes.
//!
//! One pass needs a tile that is aligned on both sides at once, which with odd sizes can be too
//! large for the registers or the code. A stop on the way lets each pass face one odd side only.

use std::cmp::{Reverse, min_by_key};

use itertools::{Itertools, iproduct};

use super::pass::{FROM, Pass, Region, Stride, TO, dense_strides, digits, order, period};
use crate::hw::modes::REGISTER_BYTES;
use crate::hw::slots::HALF_BYTES;
use crate::kernel::{Axis, Buffer};

const HALF_BITS: usize = HALF_BYTES.ilog2() as usize;

/// The routes of one kind for a pass, given how much of `out` is free until its end.
pub type Kind = fn(&Pass, usize) -> Vec<Vec<Pass>>;

/// A layout's strides and size.
type Stop = (Vec<usize>, usize);

/// Two passes. The layout between them has bits innermost that suit one side or both: that side's own
/// inner bits, or bits beyond its odd digits, which make a register hold many odd blocks side by side.
pub fn splits(pass: &Pass, out_bytes: usize) -> Vec<Vec<Pass>> {
    let digits = digits(&pass.axes);
    let is_binary = |&at: &usize| digits[at].size == 2;
    let [source, destination] = [FROM, TO].map(|side| order(&digits, side));
    let shared =
        source.iter().zip(&destination).take_while(|&(one, other)| one == other && is_binary(one));
    let shared = shared.count();
    let (mut beyond, mut own) = (Vec::new(), Vec::new());
    for (inner, outer) in [(&destination, &source), (&source, &destination)] {
        let leading = inner.iter().copied().take(HALF_BITS).take_while(is_binary).collect_vec();
        let fewer = leading[..(shared + leading.len()).div_ceil(2).min(leading.len())].to_vec();
        if leading.len() < HALF_BITS {
            let is_past = |at: &usize| {
                let past =
                    |order: &[usize]| order.iter().skip_while(|at| is_binary(at)).contains(at);
                past(inner) && past(outer)
            };
            let batch = inner.iter().copied().filter(is_binary).filter(is_past);
            let any = inner.iter().copied().filter(is_binary);
            let bits = inner[..shared].iter().copied().chain(batch).chain(any).unique();
            beyond.push((bits.take(HALF_BITS + 1).collect_vec(), outer));
        }
        own.extend([(leading, outer), (fewer, outer)]);
    }
    let stops = own.into_iter().chain(beyond).filter(|(bits, _)| bits.len() > shared).map(
        |(bits, outer)| {
            let rest = outer.iter().copied().filter(|&at| digits[at].from > 0);
            dense_strides(&digits, bits.into_iter().chain(rest).unique())
        },
    );
    stops.unique().filter_map(|stop| through(pass, &digits, &[stop], out_bytes)).collect()
}

/// A pass for every one or two inner bits of a side. Each zips or unzips long streams, so it takes
/// hardly any code, however odd the other side is.
pub fn streams(pass: &Pass, out_bytes: usize) -> Vec<Vec<Pass>> {
    let digits = digits(&pass.axes);
    let [source, destination] = [FROM, TO].map(|side| order(&digits, side));
    let shared = source.iter().zip(&destination).take_while(|(one, other)| one == other).count();
    let ends = [&source, &destination].map(|order| dense_strides(&digits, order.iter().copied()));
    let mut routes = Vec::new();
    for (is_forward, bits_a_pass) in iproduct!([true, false], [2, 1]) {
        let [inner, outer] =
            if is_forward { [&source, &destination] } else { [&destination, &source] };
        let bits = inner.iter().take(HALF_BITS + 2).take_while(|&&at| digits[at].size == 2).count();
        let stop = |moved: usize| {
            let order = inner[..shared].iter().chain(&inner[moved..bits]).chain(outer);
            dense_strides(&digits, order.copied().unique())
        };
        let stops =
            (shared..bits).step_by(bits_a_pass).map(stop).filter(|stop| !ends.contains(stop));
        let mut stops = stops.dedup().collect_vec();
        if !is_forward {
            stops.reverse();
        }
        if stops.len() > 1 && source.len() == destination.len() {
            routes.extend(through(pass, &digits, &stops, out_bytes));
        }
    }
    routes
}

/// Routes that first put many odd blocks side by side, so that a register holds only bits and an odd
/// stride moves whole halves. There is one whenever the buffers are whole registers and the stops fit.
pub fn side_by_side(pass: &Pass, out_bytes: usize) -> Vec<Vec<Pass>> {
    zipping(pass, out_bytes, HALF_BYTES)
}

/// The same in fewer passes, which also zip streams that they must shift into line.
pub fn shifted_side_by_side(pass: &Pass, out_bytes: usize) -> Vec<Vec<Pass>> {
    [HALF_BYTES / 2, HALF_BYTES / 4].map(|alignment| zipping(pass, out_bytes, alignment)).concat()
}

fn zipping(pass: &Pass, out_bytes: usize, alignment: usize) -> Vec<Vec<Pass>> {
    let digits = digits(&pass.axes);
    let is_binary = |at: &usize| digits[*at].size == 2;
    let [source, destination] = [FROM, TO].map(|side| order(&digits, side));
    let ends = [&source, &destination].map(|order| dense_strides(&digits, order.iter().copied()));
    let best_aligned = |&at: &usize| Reverse((digits[at].from | digits[at].to).trailing_zeros());
    let outermost = destination.iter().copied().filter(is_binary).sorted_by_key(best_aligned);
    let outermost = outermost.collect_vec();
    // The other side's inner bits have to come in anyway.
    let wanted = |other: &[usize]| {
        let inner = other.iter().copied().take_while(is_binary).take(HALF_BITS);
        inner.chain(outermost.iter().copied()).unique().collect_vec()
    };
    let route = |bits| {
        let there = zips(&digits, FROM, &wanted(&destination), bits, alignment);
        let back = zips(&digits, TO, &wanted(there.last().unwrap_or(&source)), bits, alignment);
        let orders = there.into_iter().chain(back.into_iter().rev());
        let stops = orders.map(|order| dense_strides(&digits, order));
        let stops = stops.filter(|stop| !ends.contains(stop)).dedup().collect_vec();
        through(pass, &digits, &stops, out_bytes).filter(|legs| legs.len() > 1)
    };
    // Fewer bits save passes, but leave the middle one a larger tile.
    (2..=HALF_BITS).rev().filter_map(route).collect()
}

/// A side's order after each of the passes that give it so many inner bits. A pass zips those of
/// the wanted bits whose streams are aligned, which doubles the strides of the rest for the next.
fn zips(
    digits: &[Axis],
    side: Stride,
    wanted: &[usize],
    bits: usize,
    alignment: usize,
) -> Vec<Vec<usize>> {
    let (mut order, mut strides) = (order(digits, side), digits.iter().map(side).collect_vec());
    let inner = |order: &[usize]| order.iter().take_while(|&&at| digits[at].size == 2).count();
    let (own, mut orders) = (inner(&order), Vec::new());
    loop {
        let (have, outer) = (inner(&order), &order[inner(&order)..]);
        let is_ready = |at: &&usize| outer.contains(at) && strides[**at].is_multiple_of(alignment);
        let entering = wanted.iter().filter(is_ready).take(bits.saturating_sub(have));
        let entering = entering.sorted_by_key(|&&at| digits[at].to);
        if entering.len() == 0 {
            return orders;
        }
        order = order[..own].iter().chain(entering).chain(&order).copied().unique().collect();
        strides = dense_strides(digits, order.iter().copied()).0;
        orders.push(order.clone());
    }
}

/// Passes through layouts in which an inner axis is padded, so that its rows are aligned.
pub fn paddings(pass: &Pass, out_bytes: usize) -> Vec<Vec<Pass>> {
    let axes = &pass.axes;
    let stop = |axes: &[Axis], side| dense_strides(axes, order(axes, side));
    let mut routes = Vec::new();
    for side in [TO, FROM] {
        for padded in padded(axes, side) {
            routes.extend(through(pass, axes, &[stop(&padded, side)], out_bytes));
        }
    }
    for padded in padded(axes, FROM).iter().flat_map(|half_done| padded(half_done, TO)) {
        let stops = [stop(&padded, FROM), stop(&padded, TO)];
        let Some(mut route) = through(pass, axes, &stops, out_bytes) else { continue };
        // Moving the padding too leaves the middle pass no ragged edge.
        let middle =
            (0..axes.len()).map(|at| Axis::new(padded[at].size, stops[0].0[at], stops[1].0[at]));
        route[1] =
            Pass::new(middle, (route[1].source, route[1].destination), route[1].spare.clone());
        routes.push(route);
    }
    routes.into_iter().unique().collect()
}

/// Only scalars reach the ragged end of a source. A copy in scratch has none, so they run once
/// however often it is repeated.
pub fn from_a_copy(pass: &Pass, _out_bytes: usize) -> Vec<Vec<Pass>> {
    let Pass { source, spare, .. } = pass;
    let bytes = source.bytes.next_multiple_of(REGISTER_BYTES);
    let is_repeated = pass.axes.iter().any(|axis| axis.from == 0);
    if !is_repeated || source.vector_bytes() == source.bytes || bytes > spare.len() {
        return Vec::new();
    }
    let copy = Region { buffer: Buffer::Scratch, offset: spare.start, bytes, is_temporary: true };
    let spare = spare.start + bytes..spare.end;
    let first = Pass::new([Axis::new(source.bytes, 1, 1)], (*source, copy), spare.clone());
    vec![vec![first, Pass { source: copy, spare, ..pass.clone() }]]
}

/// Rows of an odd pitch take up to 32 shifts, each with its own code. Two passes take fewer: one
/// moves the rows within small groups, and the other whole groups. The last group may be short.
pub fn in_groups(pass: &Pass, out_bytes: usize) -> Vec<Vec<Pass>> {
    let [row @ Axis { from: 1, to: 1, .. }, rows @ Axis { from: 1.., .. }] = pass.axes[..] else {
        return Vec::new();
    };
    let pitch = min_by_key(rows.from, rows.to, |pitch| pitch.trailing_zeros());
    let route = |size: usize| {
        let (groups, bytes) = (rows.every(size), (size * pitch).next_multiple_of(REGISTER_BYTES));
        let stop = (vec![1, pitch, bytes], bytes * groups.size);
        through(pass, &[row, Axis { size, ..rows }, groups], &[stop], out_bytes)
    };
    let most = period(pitch, HALF_BYTES).min(rows.size);
    [4, 8].into_iter().filter(|&size| size < most).filter_map(route).collect()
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

/// None if the stops do not fit, or one of them changes nothing. `out_bytes` of `out` are free until
/// the last pass. A stop is only needed until the next is written, so they take turns.
fn through(pass: &Pass, axes: &[Axis], stops: &[Stop], out_bytes: usize) -> Option<Vec<Pass>> {
    let end = |side: Stride, region| (axes.iter().map(side).collect_vec(), region);
    let (mut layouts, mut spare) = (vec![end(TO, pass.destination)], pass.spare.clone());
    for (strides, exact_bytes) in stops.iter().rev() {
        let bytes = exact_bytes.next_multiple_of(REGISTER_BYTES);
        let next = layouts[layouts.len() - 1].1;
        let is_out_free = ![next.buffer, pass.source.buffer].contains(&Buffer::Out);
        let after_next = layouts[1..].iter().rev().nth(1).map(|&(_, region)| region);
        let region = match after_next.filter(|region: &Region| region.bytes == bytes) {
            _ if is_out_free && *exact_bytes <= out_bytes => Region {
                is_temporary: bytes <= out_bytes,
                ..Region::whole(Buffer::Out, bytes.min(out_bytes))
            },
            Some(region) if region.buffer == Buffer::Scratch => region,
            _ => {
                spare.start += bytes;
                Region {
                    buffer: Buffer::Scratch,
                    offset: spare.start - bytes,
                    bytes,
                    is_temporary: true,
                }
            }
        };
        layouts.push((strides.clone(), region));
    }
    layouts.push(end(FROM, pass.source));
    layouts.reverse();
    let leg = |[(from, source), (to, destination)]: [&(Vec<usize>, Region); 2]| {
        let moving = (0..axes.len()).filter(|&at| to[at] > 0);
        let axes = moving.map(|at| Axis::new(axes[at].size, from[at], to[at]));
        (from != to).then(|| Pass::new(axes, (*source, *destination), spare.clone()))
    };
    let legs = layouts.iter().tuple_windows().map(|(one, next)| leg([one, next]));
    legs.collect::<Option<_>>().filter(|_| spare.start <= spare.end)
}
