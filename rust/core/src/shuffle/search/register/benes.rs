//! Dense permutations with no pattern, by Benes networks.
//!
//! A stage exchanges chosen pairs of lanes. Between registers that is one select a register;
//! within one it is a flip and a select. `2 log n - 1` stages reach every permutation of n lanes.

use crate::hw::modes::REGISTER_BYTES;
use crate::shuffle::search::model::*;

/// Where a lane is, seen from the inputs and from the results.
type Ends = [usize; 2];

/// Sends each lane through one half of the network along `bit`, so that no two meet at either
/// end. Returns the places, at each end, of the lanes that cross over.
pub fn split(lanes: &mut [Ends], bit: usize, places: usize) -> [Vec<usize>; 2] {
    let mut occupant = [vec![None; places], vec![None; places]];
    for (lane, ends) in lanes.iter().enumerate() {
        for end in 0..2 {
            occupant[end][ends[end]] = Some(lane);
        }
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
            while let Some(next) =
                occupant[end][lanes[lane][end] ^ bit].filter(|&next| upper[next].is_none())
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
        let one_input =
            moves.iter().filter(|one| one.mode().is_none_or(|mode| !mode.has_two_inputs()));
        let is_flip = |one: &Move| {
            (0..).zip(map(*one)).all(|(position, from)| from == position ^ map(*one)[0])
        };
        let (flips, turns): (Vec<Move>, Vec<Move>) = one_input
            .filter(|one| one.mode().is_some() || one.shift_bytes() == 32)
            .partition(is_flip);
        let compose = |outer: &Map, inner: &Map| outer.map(|from| inner[position_of(from)]);
        // `span` lists the original positions by coordinate; `frame` says which one each place holds.
        let (mut span, mut frame, mut chosen) = (vec![0u8], IDENTITY, Vec::new());
        let extend = |span: &mut Vec<u8>, frame: &Map, mut note: Box<dyn FnMut(Move) + '_>| {
            for &flip in &flips {
                let direction = frame[position_of(map(flip)[0])];
                if !span.contains(&direction) {
                    *span = span
                        .iter()
                        .copied()
                        .chain(span.iter().map(|known| known ^ direction))
                        .collect();
                    note(flip);
                }
            }
        };
        let mut turn = None;
        loop {
            extend(&mut span, &frame, Box::new(|flip| chosen.push((turn.take(), flip, frame))));
            if span.len() * pool.grain == REGISTER_BYTES {
                break;
            }
            let reach = |one: Move| {
                let mut span = span.clone();
                extend(&mut span, &compose(&map(one), &frame), Box::new(|_| ()));
                span.len()
            };
            let best = turns
                .iter()
                .copied()
                .max_by_key(|&one| reach(one))
                .filter(|&one| reach(one) > span.len())?;
            let inverse = turns
                .iter()
                .copied()
                .find(|&other| compose(&map(other), &map(best)) == IDENTITY)?;
            (turn, frame) = (Some([best, inverse]), compose(&map(best), &frame));
        }
        let mut coordinates = [0; REGISTER_BYTES];
        (0..)
            .zip(&span)
            .for_each(|(coordinate, &position)| coordinates[position_of(position)] = coordinate);
        let level = |(turn, flip, frame): (_, _, Map)| {
            let mut positions = [0; REGISTER_BYTES];
            bits(pool.starts).for_each(|place| {
                positions[position_of(coordinates[position_of(frame[place])])] = place as u8
            });
            Level { turn, flip, positions }
        };
        Some(Network { levels: chosen.into_iter().map(level).collect(), coordinates })
    }

    /// What a permutation with no luck costs.
    pub fn cost(&self) -> usize {
        self.levels.iter().map(|level| 4 + 2 * usize::from(level.turn.is_some())).sum::<usize>() - 2
    }

    /// Collects the wanted lanes in one register, in any order, and then permutes it.
    pub fn route(
        &self,
        pool: &Pool,
        want: &Want,
        moves: Moves,
        pad: &mut Sketchpad,
    ) -> Option<Recipe> {
        let (mut value, places) = collect(pool, want, moves, pad)?;
        let coordinate = |position: usize| usize::from(self.coordinates[position]);
        let mut lanes: Vec<Ends> =
            bits(want.lanes).map(|lane| [places[lane].into(), lane].map(coordinate)).collect();
        let (innermost, outer) = self.levels.split_last()?;
        let crossings: Vec<_> =
            (0..outer.len()).map(|level| split(&mut lanes, 1 << level, REGISTER_BYTES)).collect();
        let last: Vec<usize> =
            lanes.iter().filter(|ends| ends[0] != ends[1]).map(|ends| ends[1]).collect();
        let turn = |value, level: &Level, way: usize, pad: &mut Sketchpad| {
            level.turn.map_or(value, |turn| pad.apply(Kind::Move(turn[way]), value))
        };
        let exchange = |value: Recipe, level: &Level, crossing: &[usize], pad: &mut Sketchpad| {
            let mask = crossing.iter().fold(0, |mask, &place| mask | 1 << level.positions[place]);
            if mask == 0 {
                return value;
            }
            let flipped = pad.apply(Kind::Move(level.flip), value);
            pad.join(
                Kind::Select(whole_lanes(mask, pool.grain)),
                Recipe::ready(value.root),
                flipped,
            )
        };
        for (level, crossing) in
            self.levels.iter().zip(crossings.iter().map(|both| &both[0]).chain([&last]))
        {
            value = exchange(turn(value, level, 0, pad), level, crossing, pad);
        }
        value = turn(value, innermost, 1, pad);
        for (level, both) in outer.iter().zip(&crossings).rev() {
            value = turn(exchange(value, level, &both[1], pad), level, 1, pad);
        }
        Some(value)
    }
}

/// A register with a copy of its own for every wanted lane, and where each lane's copy is.
fn collect(pool: &Pool, want: &Want, moves: Moves, pad: &mut Sketchpad) -> Option<(Recipe, Map)> {
    let mut places = IDENTITY;
    let (mut missing, mut free) = (want.lanes, pool.starts);
    let mut value: Option<Recipe> = None;
    let mut lanes_wanting = rustc_hash::FxHashMap::<Address, u64>::default();
    want.entries()
        .for_each(|(lane, address)| *lanes_wanting.entry(address).or_default() |= 1 << lane);
    while missing != 0 {
        let donor = pool.richest(want, missing)?;
        let content: &Content = pool.content(donor);
        let serves: [u64; REGISTER_BYTES] = content.map(|address| {
            if address == ANY { 0 } else { lanes_wanting.get(&address).map_or(0, |&lanes| lanes) }
        });
        let deliver = |map: &Map, note: &mut dyn FnMut(usize, usize)| {
            bits(free).fold(missing, |missing, place| {
                match bits(serves[position_of(map[place])] & missing).next() {
                    Some(lane) => {
                        note(lane, place);
                        missing & !(1 << lane)
                    }
                    None => missing,
                }
            })
        };
        let gain = |map: &Map| (missing ^ deliver(map, &mut |_, _| ())).count_ones();
        let unmoved = gain(&IDENTITY);
        let can_double = 2 * unmoved < missing.count_ones();
        let moved = value.filter(|_| can_double).and_then(|_| {
            moves.iter().map(|one| (gain(pool.tables.map(one)), one)).max_by_key(|best| best.0)
        });
        let one = moved.filter(|&(gain, _)| gain > 2 * unmoved).map(|(_, one)| one);
        let mut filled = 0;
        missing = deliver(one.map_or(&IDENTITY, |one| pool.tables.map(one)), &mut |lane, place| {
            places[lane] = place as u8;
            filled |= 1 << place;
        });
        if filled == 0 {
            return None;
        }
        free &= !filled;
        let part = one
            .map_or(Recipe::ready(donor), |one| pad.apply(Kind::Move(one), Recipe::ready(donor)));
        value = Some(value.map_or(part, |value| {
            pad.join(Kind::Select(whole_lanes(filled, pool.grain)), value, part)
        }));
    }
    Some((value?, places))
}
