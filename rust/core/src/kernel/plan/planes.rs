//! Splits with DMA for layouts whose words straddle an axis, as those of three 8-bit channels do.
//!
//! No reordering of digits untangles such words. But the job repeats a small *cell* that is whole
//! words on both sides, so DMA can give each word of the cell a register of its own, with one cell in
//! each lane. The core then only trades bytes between those planes.

use itertools::{Itertools, iproduct};

use super::dma::{Split, dims};
use super::pass::{FROM, Stride, TO, dense_strides, digits, order};
use crate::hw::modes::REGISTER_BYTES;
use crate::hw::slots::WORD_BYTES;
use crate::kernel::{Axis, Dims};

/// More planes than this would not fit the code.
const MAX_CELL_BYTES: usize = 64 * WORD_BYTES;

/// Those that fill the most lanes first.
pub fn splits(axes: &[Axis]) -> Vec<Split> {
    let digits = digits(axes);
    let [Some(source), Some(destination)] = [FROM, TO].map(|side| whole_words(&digits, side))
    else {
        return Vec::new();
    };
    let cell = source.iter().chain(&destination).copied().unique().collect_vec();
    let bytes: usize = cell.iter().map(|&at| digits[at].size).product();
    if bytes.is_power_of_two() || bytes > MAX_CELL_BYTES {
        return Vec::new();
    }
    let is_free = |at: &usize| !cell.contains(at) && digits[*at].size == 2 && digits[*at].from > 0;
    let most = (REGISTER_BYTES / WORD_BYTES).ilog2() as usize;
    let choices = iproduct!((1..=most).rev(), [FROM, TO]).flat_map(|(count, side)| {
        let free = order(&digits, side).into_iter().filter(is_free).collect_vec();
        free.windows(count).map(<[usize]>::to_vec).collect_vec()
    });
    let split = |lanes: Vec<usize>| {
        let (dma_in, from) = planes(&digits, FROM, &source, &lanes)?;
        let (dma_out, to) = planes(&digits, TO, &destination, &lanes)?;
        // Offsets without the lanes, which lie between a byte's place in its word and the word's.
        let spread = |at: usize| ((at / WORD_BYTES) << lanes.len()) * WORD_BYTES + at % WORD_BYTES;
        let pairs = cell.iter().fold(vec![(0, 0)], |pairs, &at| {
            let step = |(index, (one, other))| (one + index * from[at], other + index * to[at]);
            iproduct!(0..digits[at].size, pairs).map(step).collect()
        });
        let axis = |at: usize| match lanes.iter().position(|&lane| lane == at) {
            Some(bit) => Axis::new(2, WORD_BYTES << bit, WORD_BYTES << bit),
            None => Axis::new(digits[at].size, spread(from[at]), spread(to[at])),
        };
        Some(Split {
            dma_in: unless_plain(dma_in),
            dma_out: unless_plain(dma_out),
            axes: (0..digits.len()).filter(|at| !cell.contains(at)).map(axis).collect(),
            cell: pairs.into_iter().map(|(from, to)| (spread(from), spread(to))).collect(),
        })
    };
    choices.unique().filter_map(split).collect()
}

fn unless_plain(dims: Dims) -> Option<Dims> {
    Some(dims).filter(|dims| !matches!(dims[..], [(_, 1)]))
}

/// The fewest inner digits of a side that are whole, consecutive words.
fn whole_words(digits: &[Axis], side: Stride) -> Option<Vec<usize>> {
    let (mut inner, mut bytes) = (Vec::new(), 1usize);
    for at in order(digits, side) {
        if side(&digits[at]) != bytes {
            return None;
        }
        inner.push(at);
        bytes *= digits[at].size;
        if bytes.is_multiple_of(WORD_BYTES) {
            return Some(inner);
        }
    }
    None
}

/// The transfer that visits the lanes innermost, and the strides of the other digits without them.
fn planes(
    digits: &[Axis],
    side: Stride,
    inner: &[usize],
    lanes: &[usize],
) -> Option<(Dims, Vec<usize>)> {
    let others = order(digits, side).into_iter().filter(|at| !lanes.contains(at)).collect_vec();
    let visit = |&at: &usize| (digits[at].size, side(&digits[at]));
    let words = inner.iter().map(|&at| digits[at].size).product::<usize>() / WORD_BYTES;
    let visits = [(WORD_BYTES, 1)].into_iter().chain(lanes.iter().map(visit));
    let visits = visits.chain([(words, WORD_BYTES)]).chain(others[inner.len()..].iter().map(visit));
    Some((dims(visits.filter(|&(size, _)| size > 1))?, dense_strides(digits, others).0))
}
