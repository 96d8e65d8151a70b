//! Strides, expansions and compactions, by a logarithmic shifter.
//!
//! Each rung rotates the register and selects the lanes whose distance from home has one binary
//! digit set. Lanes that keep their order never collide on the way.

use crate::hw::modes::REGISTER_BYTES;
use crate::shuffle::search::model::*;

pub struct Ladder {
    /// From the want back: a rotation, and the lanes that take it.
    rungs: Vec<(Move, u64)>,
    /// What the first rung reads. Its lanes are one rotation, or a few, from their sources.
    pub foot: Want,
}

impl Ladder {
    pub fn cost(&self) -> usize {
        2 * self.rungs.len()
    }

    pub fn climb(&self, foot: Recipe, grain: usize, pad: &mut Sketchpad) -> Recipe {
        self.rungs.iter().rev().fold(foot, |below, &(rotation, lanes)| {
            let rotated = pad.apply(Kind::Move(rotation), below);
            // `below` is paid for once, under the rotation.
            pad.join(Kind::Select(whole_lanes(lanes, grain)), Recipe::ready(below.root), rotated)
        })
    }
}

fn gcd(a: i32, b: i32) -> i32 {
    if b == 0 { a } else { gcd(b, a % b) }
}

const RING: i32 = REGISTER_BYTES as i32;

/// The ladders of fewer than `limit` instructions on which no two lanes collide, cheapest first.
pub fn ladders(pool: &Pool, want: &Want, limit: usize) -> Vec<Ladder> {
    let mut places = [0; REGISTER_BYTES];
    want.entries().for_each(|(position, address)| places[position] = pool.place_of(address) as i32);
    let distances: Vec<i32> =
        bits(want.lanes).map(|position| places[position] - position as i32).collect();
    let (Some(&least), Some(&most)) = (distances.iter().min(), distances.iter().max()) else {
        return Vec::new();
    };
    let step = distances.iter().fold(0, |step, distance| gcd(distance - least, step)).max(1);
    // Counting from 0 saves the shift at the foot; counting in steps may save rungs.
    let plain = [(0, 1), (0, -1), (least, 1), (most, -1)];
    let plain = plain
        .iter()
        .enumerate()
        .filter(|&(index, (base, _))| index < 2 || base % RING != 0)
        .map(|(_, scale)| scale);
    let stepped = [(least, step), (most, -step)];
    let scales = plain.chain(stepped.iter().filter(|_| step.count_ones() > 1));
    let mut found: Vec<Ladder> =
        scales.filter_map(|&(base, unit)| ladder(want, &distances, base, unit, limit)).collect();
    if found.is_empty()
        && let Some(factor) = common_factor(want, &places, pool.grain)
    {
        let distances: Vec<i32> =
            bits(want.lanes).map(|position| (factor - 1) * position as i32).collect();
        found.extend(
            [1, -1].into_iter().filter_map(|unit| ladder(want, &distances, 0, unit, limit)),
        );
    }
    found.sort_by_key(Ladder::cost);
    found
}

/// If going `a` lanes along the want mostly goes `b` lanes along a source, `b / a` on the ring.
/// Multiplying positions by it is a permutation that leaves a few runs, as for a 3-way zip.
fn common_factor(want: &Want, places: &[i32; REGISTER_BYTES], grain: usize) -> Option<i32> {
    (1..16).step_by(2).take_while(|a| a * grain < REGISTER_BYTES / 2).find_map(|a| {
        let pairs = want.lanes & want.lanes >> (a * grain);
        let mut strides = bits(pairs)
            .map(|position| (places[position + a * grain] - places[position]) / grain as i32);
        let b = strides.next().filter(|b| b % 2 != 0)?;
        let is_common =
            3 * strides.filter(|&stride| stride == b).count() >= 2 * pairs.count_ones() as usize;
        is_common
            .then(|| (1..RING).step_by(2).find(|factor| (factor * a as i32 - b) % RING == 0))?
    })
}

fn ladder(want: &Want, distances: &[i32], base: i32, unit: i32, limit: usize) -> Option<Ladder> {
    let (mut digits, mut in_use) = ([0; REGISTER_BYTES], 0);
    for (position, distance) in bits(want.lanes).zip(distances) {
        digits[position] = if unit.abs() == 1 {
            ((distance - base) * unit) & (RING - 1)
        } else {
            (distance - base) / unit
        };
        in_use |= digits[position] as u64;
    }
    let mut places: Vec<usize> =
        bits(in_use).filter(|&place| (unit << place) % RING != 0).collect();
    if 2 * places.len() >= limit || places.is_empty() {
        return None;
    }
    descend(want, digits, &places, unit).or_else(|| {
        places.reverse();
        descend(want, digits, &places, unit)
    })
}

fn descend(
    want: &Want,
    mut digits: [i32; REGISTER_BYTES],
    places: &[usize],
    unit: i32,
) -> Option<Ladder> {
    let mut ladder = Ladder { rungs: Vec::new(), foot: want.clone() };
    for &place in places {
        let rotation = (unit << place).rem_euclid(RING) as usize;
        let (above, digits_above, mut taking) =
            (std::mem::replace(&mut ladder.foot, Want::NOTHING), digits, 0);
        for (position, address) in above.entries() {
            let takes = (digits_above[position] >> place & 1) as usize;
            let below = (position + takes * rotation) % REGISTER_BYTES;
            taking |= (takes as u64) << position;
            digits[below] = digits_above[position];
            if !ladder.foot.put(below, address) {
                return None;
            }
        }
        ladder.rungs.push((Move::shift(rotation), taking));
    }
    Some(ladder)
}
