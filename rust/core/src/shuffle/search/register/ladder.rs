//! Strides, expansions and compactions, by a logarithmic shifter.
//!
//! Each rung rotates the register and selects the lanes whose distance from home has one binary
//! digit set. Lanes that keep their order never collide on the way.

use crate::shuffle::search::model::*;

pub struct Ladder {
    /// From the want back: a rotation, and the lanes that take it.
    pub rungs: Vec<(Move, u64)>,
    /// What the first rung reads. Its lanes are one rotation, or a few, from their sources.
    pub foot: Want,
}

fn gcd(a: i32, b: i32) -> i32 {
    if b == 0 { a } else { gcd(b, a % b) }
}

const RING: i32 = REGISTER_BYTES as i32;
/// One for each position.
type Numbers = [i32; REGISTER_BYTES];

/// The ladders of fewer than `limit` instructions on which no two lanes collide, cheapest first.
pub fn ladders(pool: &Pool, want: &Want, limit: usize) -> Vec<Ladder> {
    let mut places = [0; REGISTER_BYTES];
    want.entries().for_each(|(position, address)| places[position] = pool.place_of(address) as i32);
    let mut distances = Vec::with_capacity(want.len());
    distances.extend(bits(want.lanes).map(|position| places[position] - position as i32));
    let [least, most] =
        [distances.iter().min(), distances.iter().max()].map(|it| *it.unwrap_or(&0));
    let step = distances.iter().fold(0, |step, distance| gcd(distance - least, step)).max(1);
    // Counting from 0 saves the shift at the foot; counting in steps may save rungs.
    let mut scales = vec![(0, 1), (0, -1)];
    scales.extend([(least, 1), (most, -1)].into_iter().filter(|(base, _)| base % RING != 0));
    scales.extend([(least, step), (most, -step)].into_iter().filter(|_| step.count_ones() > 1));
    let on = |distances: &[i32], scales: &[(i32, i32)]| -> Vec<Ladder> {
        scales
            .iter()
            .filter_map(|&(base, unit)| ladder(want, distances, base, unit, limit))
            .collect()
    };
    let mut found = on(&distances, &scales);
    if found.is_empty()
        && let Some(factor) = common_factor(want, &places, pool.grain)
    {
        let distances = Vec::from_iter(bits(want.lanes).map(|at| (factor - 1) * at as i32));
        found = on(&distances, &scales[..2]);
    }
    found.sort_by_key(|ladder| ladder.rungs.len());
    found
}

/// If going `a` lanes along the want mostly goes `b` lanes along a source, `b / a` on the ring.
/// Multiplying positions by it is a permutation that leaves a few runs, as for a 3-way zip.
fn common_factor(want: &Want, places: &Numbers, grain: usize) -> Option<i32> {
    (1..16).step_by(2).take_while(|a| a * grain < REGISTER_BYTES / 2).find_map(|a| {
        let pairs = want.lanes & want.lanes >> (a * grain);
        let mut strides =
            bits(pairs).map(|at| (places[at + a * grain] - places[at]) / grain as i32);
        let b = strides.next().filter(|b| b % 2 != 0)?;
        let alike = strides.filter(|&stride| stride == b).count();
        let mut factors = (1..RING)
            .step_by(2)
            .take_while(|_| alike >= ALIKE.at_least(pairs.count_ones() as usize));
        factors.find(|factor| (factor * a as i32 - b) % RING == 0)
    })
}

fn ladder(want: &Want, distances: &[i32], base: i32, unit: i32, limit: usize) -> Option<Ladder> {
    let (mut digits, mut in_use) = ([0; REGISTER_BYTES], 0);
    for (position, distance) in bits(want.lanes).zip(distances) {
        let steps = (distance - base) / unit;
        digits[position] = if unit.abs() == 1 { steps & (RING - 1) } else { steps };
        in_use |= digits[position] as u64;
    }
    let mut places = Vec::from_iter(bits(in_use).filter(|&place| (unit << place) % RING != 0));
    if 2 * places.len() >= limit || places.is_empty() {
        return None;
    }
    descend(want, digits, &places, unit).or_else(|| {
        places.reverse();
        descend(want, digits, &places, unit)
    })
}

fn descend(want: &Want, mut digits: Numbers, places: &[usize], unit: i32) -> Option<Ladder> {
    let mut ladder = Ladder { rungs: Vec::new(), foot: want.clone() };
    for &place in places {
        let rotation = (unit << place).rem_euclid(RING) as usize;
        let above = std::mem::replace(&mut ladder.foot, Want::NOTHING);
        let (digits_above, mut taking) = (digits, 0);
        for (position, address) in above.entries() {
            let takes = (digits_above[position] >> place & 1) as usize;
            let below = (position + takes * rotation) % REGISTER_BYTES;
            taking |= (takes as u64) << position;
            digits[below] = digits_above[position];
            ladder.foot.put(below, address).then_some(())?;
        }
        ladder.rungs.push((Move::shift(rotation), taking));
    }
    Some(ladder)
}
