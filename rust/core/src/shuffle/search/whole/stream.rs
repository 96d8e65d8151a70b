//! Transposes with one side that is not a power of two, such as RGB to planes and back.
//!
//! Unzipping a stream of N lanes takes lane `2p mod (N - 1)` to lane `p`, whatever N is. So `k`
//! unzips transpose a matrix with `2^k` rows, and `k` zips one with `2^k` columns. If neither side
//! is a power of two, unzips still take out its factors of two, and leave a small odd stride.

use crate::shuffle::search::control::Search;
use crate::shuffle::search::exact::tree::Tactics;
use crate::shuffle::search::model::*;

/// Results that are built together, one round after another.
struct Stream {
    results: Vec<usize>,
    zips: bool,
    /// The registers before each round, and the results after the last.
    levels: Vec<Vec<Want>>,
}

impl Stream {
    /// With an odd number of registers, some halves must first change sides.
    fn cost(&self) -> usize {
        let count = self.results.len();
        let extra = if self.zips { count.div_ceil(2) } else { 1 };
        (self.levels.len() - 1) * (count + count % 2 * extra)
    }
}

pub fn plan(search: &mut Search) {
    let Some(streams) = find_streams(&search.assembly.wants, search.task.grain) else { return };
    let tactics = Tactics { beam: NARROW_BEAM, ..search.lighter_tactics() };
    let assembly = search.assembly.restart(&[]);
    let mut results = vec![None; assembly.wants.len()];
    for stream in streams {
        let mut level: Vec<Option<Id>> = Vec::new();
        for wants in &stream.levels {
            if stream.zips && level.len() % 2 == 1 && tactics.repertoire.moves.shifts != 0 {
                realign_second_half(&mut assembly.pool, &level);
            }
            let Some(next) = assembly.make_all(wants, tactics, u32::MAX) else { return };
            level = next;
        }
        stream.results.iter().zip(level).for_each(|(&index, id)| results[index] = id);
    }
    search.frontier.offer(assembly.pool.draft(&results));
}

/// The second half of an odd stream starts in the middle of a register.
fn realign_second_half(pool: &mut Pool, level: &[Option<Id>]) {
    for index in level.len() / 2..level.len() {
        if let (Some(lhs), Some(rhs)) = (level[index], level[(index + 1).min(level.len() - 1)]) {
            pool.add(Kind::Move(Move::shift(REGISTER_BYTES / 2)).on(lhs, rhs));
        }
    }
}

/// Streams that cover all results, or none if the gather is no such transpose.
fn find_streams(results: &[Want], grain: usize) -> Option<Vec<Stream>> {
    let mut parts: Vec<(u64, Vec<usize>)> = Vec::new();
    for (index, want) in results.iter().enumerate().filter(|(_, want)| want.lanes != 0) {
        let mut part = (want.registers(), vec![index]);
        for (registers, members) in parts.extract_if(.., |it| it.0 & want.registers() != 0) {
            part.0 |= registers;
            part.1.extend(members);
        }
        parts.push(part);
    }
    parts.sort_by_key(|(registers, _)| registers.trailing_zeros());
    // Short streams take fewer rounds, but two of odd length may be cheaper as one.
    let mut sizes = vec![1, 2, parts.len()];
    sizes.retain(|&size| (1..=parts.len()).contains(&size));
    sizes.dedup();
    let streams_of = |size: usize, stride: usize| {
        let stream = |parts: &[(u64, Vec<usize>)]| {
            let mut members = Vec::from_iter(parts.iter().flat_map(|part| &part.1).copied());
            members.sort_unstable();
            unwind(results, members, grain, stride)
        };
        parts.chunks(size).map(stream).collect::<Option<Vec<_>>>()
    };
    let cost = |streams: &Vec<Stream>| streams.iter().map(Stream::cost).sum::<usize>();
    let cheapest = sizes.iter().filter_map(|&size| streams_of(size, 1)).min_by_key(cost);
    let mut strides = ODD_STRIDES.into_iter().filter(|_| results.len() > 1);
    cheapest.or_else(|| strides.find_map(|stride| streams_of(1, stride)))
}

fn unwind(results: &[Want], members: Vec<usize>, grain: usize, stride: usize) -> Option<Stream> {
    let mut lanes: Vec<Address> = Vec::with_capacity(members.len() * REGISTER_BYTES / grain);
    members.iter().for_each(|&index| lanes.extend(results[index].at.iter().step_by(grain)));
    let padded = lanes.len();
    let used = lanes.iter().rposition(|&address| address != ANY)? + 1;
    let mut best: Option<(usize, bool, usize)> = None;
    for length in [used.next_multiple_of(2), padded].into_iter().filter(|&length| length > 2) {
        for zips in [false, true].into_iter().filter(|&zips| !zips || stride == 1) {
            let most = best.map_or(length.ilog2() as usize, |(rounds, ..)| rounds - 1);
            let (step, breaks) = (grain * stride, 2 * members.len() + stride);
            let ordered = |&n: &usize| is_in_runs(before(&lanes[..length], zips, n), step, breaks);
            best = (1..=most).find(ordered).map(|rounds| (rounds, zips, length)).or(best);
        }
    }
    let (rounds, zips, length) = best?;
    lanes.truncate(length);
    let level = |rounds: usize| {
        let mut wants = vec![Want::NOTHING; members.len()];
        for (lane, address) in before(&lanes, zips, rounds) {
            wants[lane * grain / REGISTER_BYTES].put(lane * grain % REGISTER_BYTES, address);
        }
        wants
    };
    Some(Stream { levels: (0..=rounds).rev().map(level).collect(), results: members, zips })
}

/// The wanted lanes of the stream, as it must be so many rounds earlier.
fn before(lanes: &[Address], zips: bool, rounds: usize) -> impl Iterator<Item = (usize, Address)> {
    let last = lanes.len() - 1;
    let factor = if zips { 2 } else { lanes.len() / 2 };
    let step = (0..rounds).fold(1, |step, _| step * factor % last);
    let next = move |at: &usize| Some(if at + step >= last { at + step - last } else { at + step });
    let places = std::iter::successors(Some(0), next).take(last).chain([last]);
    places.map(|place| lanes[place]).enumerate().filter(|&(_, address)| address != ANY)
}

/// Whether the stream is a few runs of addresses `step` apart.
fn is_in_runs(lanes: impl Iterator<Item = (usize, Address)>, step: usize, most: usize) -> bool {
    let (mut previous, mut breaks) = (None, 0);
    lanes.enumerate().all(|(seen, (lane, address))| {
        let offset = i32::from(address) - (lane * step) as i32;
        breaks += usize::from(previous.replace(offset).is_some_and(|previous| previous != offset));
        breaks <= most.min(1 + seen / 2)
    })
}
