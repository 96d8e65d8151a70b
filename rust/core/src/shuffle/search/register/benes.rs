//! Dense permutations with no pattern, by Benes networks.
//!
//! A stage exchanges chosen pairs of lanes. Between registers that is one select a register;
//! within one it is a flip and a select. `2 log n - 1` stages reach every permutation of n lanes.

use crate::shuffle::search::model::*;

/// Where a lane is, seen from the inputs and from the results.
type Ends = [usize; 2];

/// Sends each lane through one half of the network along `bit`, so that no two meet at either
/// end. Returns the places, at each end, of the lanes that cross over.
pub fn split(lanes: &mut [Ends], bit: usize, places: usize) -> [Vec<usize>; 2] {
    let mut occupant = [vec![None; places], vec![None; places]];
    for (lane, &[from, to]) in lanes.iter().enumerate() {
        (occupant[0][from], occupant[1][to]) = (Some(lane), Some(lane));
    }
    let mut upper: Vec<Option<bool>> = vec![None; lanes.len()];
    for start in 0..lanes.len() {
        if upper[start].is_some() {
            continue;
        }
        upper[start] = Some(lanes[start][0] & bit != 0);
        // Neighbours alternate halves along a loop, or along a path in both directions.
        for first_end in 0..2 {
            let (mut lane, mut end) = (start, first_end);
            while let Some(next) = occupant[end][lanes[lane][end] ^ bit]
                && upper[next].is_none()
            {
                upper[next] = upper[lane].map(|upper| !upper);
                (lane, end) = (next, 1 - end);
            }
        }
    }
    let mut crossings = [(); 2].map(|_| Vec::with_capacity(lanes.len()));
    for (ends, upper) in lanes.iter_mut().zip(upper) {
        for end in 0..2 {
            if Some(ends[end] & bit != 0) != upper {
                // A select's mask names the place that receives: the inner one on the way in.
                crossings[end].push(if end == 0 { ends[end] ^ bit } else { ends[end] });
                ends[end] ^= bit;
            }
        }
    }
    crossings
}

/// The stages inside one register. There are flips for only a few directions, so the register
/// is transposed between stages to bring up new ones.
pub struct Network {
    /// Outermost first.
    levels: Vec<Level>,
    /// Bit `k` of a position's coordinate is the one that level `k` flips.
    coordinates: Map,
}

struct Level {
    /// A transpose on the way in, and its inverse on the way out.
    turn: Option<[Move; 2]>,
    flip: Move,
    /// The position that each coordinate has at this level.
    positions: Map,
}

impl Network {
    pub fn new(pool: &Pool, moves: Moves) -> Option<Network> {
        let map = |one: Move| pool.tables.map(one).map(|from| position_of(from) as u8);
        let after = |one: Move, frame: Map| map(one).map(|from| frame[position_of(from)]);
        let is_unary =
            |one: &Move| one.mode().map_or(*one == Move::shift(32), |it| !it.has_two_inputs());
        let is_flip = |&one: &Move| map(one) == IDENTITY.map(|position| position ^ map(one)[0]);
        let (flips, turns): (Vec<Move>, Vec<Move>) =
            moves.iter().filter(is_unary).partition(is_flip);
        // `span` lists the original positions by coordinate; `frame` says which one each place holds.
        let widen = |span: &mut Vec<u8>, frame: Map| -> Vec<Move> {
            let is_new = |&flip: &Move| {
                let direction = after(flip, frame)[0];
                let doubled = Vec::from_iter(span.iter().map(|known| known ^ direction));
                (!span.contains(&direction)).then(|| span.extend(doubled)).is_some()
            };
            flips.iter().copied().filter(is_new).collect()
        };
        let (mut span, mut frame, mut turn, mut levels) = (vec![0u8], IDENTITY, None, Vec::new());
        loop {
            let level = |flip| Level { turn: turn.take(), flip, positions: frame };
            levels.extend(widen(&mut span, frame).into_iter().map(level));
            if span.len() * pool.grain == REGISTER_BYTES {
                break;
            }
            let gain = |&&one: &&Move| widen(&mut span.clone(), after(one, frame)).len();
            let best = *turns.iter().max_by_key(gain).filter(|one| gain(one) > 0)?;
            let inverse = *turns.iter().find(|&&other| after(other, map(best)) == IDENTITY)?;
            (turn, frame) = (Some([best, inverse]), after(best, frame));
        }
        let mut coordinates = [0; REGISTER_BYTES];
        (0..).zip(span).for_each(|(coordinate, at)| coordinates[position_of(at)] = coordinate);
        for Level { positions, .. } in &mut levels {
            let held = positions.map(|at| coordinates[position_of(at)]);
            bits(pool.starts).for_each(|place| positions[position_of(held[place])] = place as u8);
        }
        Some(Network { levels, coordinates })
    }

    /// What a permutation with no luck costs.
    pub fn cost(&self) -> usize {
        self.levels.iter().map(|level| 4 + 2 * usize::from(level.turn.is_some())).sum::<usize>() - 2
    }

    /// Collects the wanted lanes in one register, in any order, and then permutes it.
    pub fn route(&self, pool: &Pool, want: &Want, pad: &mut Sketchpad) -> Option<Recipe> {
        let (mut value, places) = collect(pool, want, pool.task.moves(pool.grain), pad)?;
        let ends = |lane: usize| [places[lane].into(), lane].map(|at| self.coordinates[at].into());
        let mut lanes: Vec<Ends> = bits(want.lanes).map(ends).collect();
        let outer = 0..self.levels.len().checked_sub(1)?;
        let mut crossings = Vec::from_iter(outer.map(|level| split(&mut lanes, 1 << level, 64)));
        lanes.retain(|[from, to]| from != to);
        crossings.push([lanes.iter().map(|ends| ends[1]).collect(), Vec::new()]);
        let exchange = |value, level: &Level, crossing: &[usize], pad: &mut Sketchpad| {
            let mask = set_of(crossing.iter().map(|&place| level.positions[place].into()));
            if mask == 0 { value } else { pad.blend(value, level.flip, pool.select(mask)) }
        };
        for (level, [inwards, _]) in self.levels.iter().zip(&crossings) {
            value = level.turn.map_or(value, |[turn, _]| pad.apply(Kind::Move(turn), value));
            value = exchange(value, level, inwards, pad);
        }
        for (level, [_, outwards]) in self.levels.iter().zip(&crossings).rev() {
            value = exchange(value, level, outwards, pad);
            value = level.turn.map_or(value, |[_, back]| pad.apply(Kind::Move(back), value));
        }
        Some(value)
    }
}

/// A register with a copy of its own for every wanted lane, and where each lane's copy is.
fn collect(pool: &Pool, want: &Want, moves: Moves, pad: &mut Sketchpad) -> Option<(Recipe, Map)> {
    let (mut missing, mut free, mut places) = (want.lanes, pool.starts, IDENTITY);
    let (mut value, mut wanting) = (None, rustc_hash::FxHashMap::<Address, u64>::default());
    want.entries().for_each(|(lane, address)| *wanting.entry(address).or_default() |= 1 << lane);
    while missing != 0 {
        let donor = pool.richest(want, missing)?;
        let serves = pool.content(donor).map(|address| *wanting.get(&address).unwrap_or(&0));
        // The lanes still missing after a move of the donor, and the places that it fills.
        let deliver = |one: Move, places: &mut Map| {
            bits(free).fold((missing, 0u64), |(missing, filled), place| {
                let served = serves[position_of(pool.tables.map(one)[place])] & missing;
                let Some(lane) = bits(served).next() else { return (missing, filled) };
                places[lane] = place as u8;
                (missing & !(1 << lane), filled | 1 << place)
            })
        };
        let gain = |one| deliver(one, &mut [0; REGISTER_BYTES]).1.count_ones();
        let unmoved = gain(Move::shift(0));
        let can_double = value.is_some() && 2 * unmoved < missing.count_ones();
        let best = can_double.then(|| moves.iter().max_by_key(|&one| gain(one))).flatten();
        let one = best.filter(|&one| gain(one) > 2 * unmoved);
        let (left, filled) = deliver(one.unwrap_or(Move::shift(0)), &mut places);
        (missing, free) = ((filled != 0).then_some(left)?, free & !filled);
        let donor = Recipe::ready(donor);
        let part = one.map_or(donor, |one| pad.apply(Kind::Move(one), donor));
        value = Some(value.map_or(part, |value| pad.join(pool.select(filled), value, part)));
    }
    Some((value?, places))
}
