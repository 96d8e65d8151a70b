//! Any want, as a chain that gains a few lanes with each link: a beam search from the want back.
//!
//! A link selects some lanes from the pool or from one instruction on it, or moves the lanes that
//! are left so that the pool supplies some. Every wanted lane votes for the instructions that
//! would deliver it, so no instruction is tried in vain.

use std::array::from_fn;
use std::cmp::Reverse;

use crate::hw::modes::REGISTER_BYTES;
use crate::shuffle::search::exact::step::{Repertoire, one_step};
use crate::shuffle::search::limits::*;
use crate::shuffle::search::model::*;

/// How a want follows from what is left of it.
#[derive(Clone, Copy)]
enum Link {
    /// These lanes come from a register of the pool.
    Take(Id, u64),
    /// These lanes come from an instruction on the pool.
    TakeMade(Instr, u64),
    /// The rest is moved, after these lanes of the operand have come from a register of the pool.
    MoveAfterTake(Move, Id, u64),
    /// A move whose one operand is in the pool; the flag says that it is `rhs`.
    MoveBeside(Move, Id, bool),
}

struct State {
    rest: Want,
    moves: Moves,
    parent: Option<(usize, Link)>,
}

/// A link that has been counted but not yet worked out.
#[derive(Clone, Copy)]
struct Offer {
    lanes_left: u8,
    new_moves: u8,
    parent: u32,
    link: Link,
}

pub struct Chain<'a> {
    pool: &'a Pool<'a>,
    repertoire: Repertoire,
    width: usize,
    states: Vec<State>,
    /// Offers for the next cost and for the one after.
    offers: [Vec<Offer>; 2],
    donors: Vec<Donor>,
    ballots: Vec<(Id, Votes)>,
    /// For each address, a lane of the first want that asks for it.
    lane_of: Vec<u8>,
}

/// A register of the pool with some bytes of the first want.
struct Donor {
    id: Id,
    /// For each lane of that want, the positions at which it has the byte.
    positions: [u64; REGISTER_BYTES],
    lanes: u64,
}

/// For each move, how many lanes it would deliver from a register as `lhs`, as `rhs` and as both.
type Votes = [[u8; MOVE_COUNT]; 3];

impl<'a> Chain<'a> {
    pub fn new(pool: &'a Pool<'a>, repertoire: Repertoire, width: usize) -> Chain<'a> {
        Chain {
            pool,
            repertoire,
            width,
            states: Vec::with_capacity(16 * width),
            offers: from_fn(|_| Vec::with_capacity(32 * width)),

            donors: Vec::new(),
            ballots: Vec::new(),
            lane_of: Vec::new(),
        }
    }

    /// A recipe of fewer than `limit` instructions. With shifts and no limit there always is one.
    pub fn solve(
        &mut self,
        want: &Want,
        loaded: Moves,
        limit: usize,
        pad: &mut Sketchpad,
    ) -> Option<Recipe> {
        if let Some(id) = self.pool.find(want.view()) {
            return Some(Recipe::ready(id));
        }
        self.states.clear();
        self.offers.iter_mut().for_each(Vec::clear);
        self.states.push(State { rest: want.clone(), moves: loaded, parent: None });
        let (mut level, mut left) = (0..1, want.len());
        for cost in 1..limit {
            // A state whose rest is in the pool would have been one step from done, so none is.
            let finished = level.clone().find_map(|index| {
                let state = &self.states[index];
                Some((
                    index,
                    one_step(self.pool, state.rest.view(), &self.repertoire, state.moves)?,
                ))
            });
            if let Some((index, last)) = finished {
                let last = pad.sketch(last);
                return Some(self.assemble(index, last, pad));
            }
            if !self.repertoire.select || cost + 1 == limit || self.pool.task.meter.is_stopped() {
                break;
            }
            if cost == 1 {
                self.find_donors(want);
            }
            self.pool.task.meter.charge(STEPS_PER_LINK * level.len() as i64, 0);
            level.for_each(|index| self.make_offers(index));
            level = self.accept_offers();
            // Links gain less and less, so a chain that is barely on pace will not make it.
            left = self.states.get(level.start).map_or(left, |state| state.rest.len().min(left));
            if cost >= PACE_COST
                && cost % 2 == 0
                && 9 * want.len() * cost > 8 * (want.len() - left) * limit
            {
                break;
            }
            if level.is_empty() && self.offers[0].is_empty() {
                break;
            }
        }
        None
    }

    fn find_donors(&mut self, want: &Want) {
        self.lane_of = vec![0; self.pool.task.inputs.len() * REGISTER_BYTES];
        let mut numbers = vec![usize::MAX; self.pool.len()];
        for (lane, address) in want.entries() {
            self.lane_of[address as usize] = lane as u8;
            for (id, positions) in self.pool.holders(address).take(2 * VOTERS) {
                let number = &mut numbers[id as usize];
                if *number == usize::MAX {
                    *number = self.donors.len();
                    self.donors.push(Donor { id, positions: [0; REGISTER_BYTES], lanes: 0 });
                }
                self.donors[*number].positions[lane] = positions;
                self.donors[*number].lanes |= 1 << lane;
            }
        }
    }

    fn make_offers(&mut self, index: usize) {
        let (pool, state, tables) = (self.pool, &self.states[index], self.pool.tables);
        let (want, size) = (&state.rest, state.rest.len());
        let (mut origins, mut left) = ([0u8; REGISTER_BYTES], 0u64);
        for (position, address) in want.entries() {
            origins[position] = self.lane_of[address as usize];
            left |= 1 << position_of(origins[position]);
        }
        if self.donors.len() > VOTERS {
            self.donors
                .sort_by_cached_key(|donor| (Reverse((donor.lanes & left).count_ones()), donor.id));
        }
        let voters = &self.donors[..self.donors.len().min(VOTERS)];
        let [soon, later] = &mut self.offers;
        let loaded = state.moves.len() as u8;
        let offer = |gain: usize, one: Option<Move>, link| Offer {
            lanes_left: (size - gain) as u8,
            new_moves: loaded + u8::from(one.is_some_and(|one| !state.moves.has(one))),
            parent: index as u32,
            link,
        };
        let ballots = &mut self.ballots;
        ballots.clear();
        let mut best: Votes = [[0; MOVE_COUNT]; 3];
        // The byte that is wanted most often, with its register.
        let mut favourite = (0, 0, 0);
        for donor in voters.iter().filter(|donor| donor.lanes & left != 0) {
            ballots.push((donor.id, [[0; MOVE_COUNT]; 3]));
            let votes = &mut ballots.last_mut().expect("just pushed").1;
            let (mut in_place, mut repeated) = (0u64, [0u8; REGISTER_BYTES]);
            for position in bits(want.lanes) {
                let held = donor.positions[position_of(origins[position])];
                if held != 0 {
                    in_place |= held & 1 << position;
                    repeated[first(held)] += 1;
                    tables.vote(position, held, self.repertoire.moves, votes);
                }
            }
            votes[2] = from_fn(|one| votes[0][one] + votes[1][one]);
            for (best, &votes) in best.as_flattened_mut().iter_mut().zip(votes.as_flattened()) {
                *best = votes.max(*best);
            }
            if in_place != 0 {
                soon.push(offer(
                    in_place.count_ones() as usize,
                    None,
                    Link::Take(donor.id, in_place),
                ));
            }
            let most = repeated.iter().fold(0, |most, &count| count.max(most));
            if most > favourite.0 && (most > 1 || self.repertoire.moves.shifts == 0) {
                favourite =
                    (most, donor.id, repeated.iter().position(|&count| count == most).unwrap_or(0));
            }
        }
        if favourite.0 > 0
            && let Some((instr, lanes)) =
                widest_repeat(pool, &self.repertoire, want, favourite.1, favourite.2)
        {
            later.push(offer(lanes.count_ones() as usize, None, Link::TakeMade(instr, lanes)));
        }
        let sums: [u8; MOVE_COUNT] = from_fn(|one| best[0][one] + best[1][one]);
        let most = sums.iter().fold(0, |most, &sum| sum.max(most));
        // Within a quarter of the best; a wide beam has room for one vote fewer.
        let enough = (most - most / 4).saturating_sub(u8::from(self.width >= FRESH_BEAM)).max(1);
        for one in Moves::with_at_least(&sums, enough.div_ceil(2)).iter() {
            let (left, right, both) =
                (best[0][one.index()], best[1][one.index()], best[2][one.index()]);
            let voter = |side: usize| {
                let is_best =
                    |ballot: &&(Id, Votes)| ballot.1[side][one.index()] == best[side][one.index()];
                ballots.iter().rev().find(is_best).map_or(0, |ballot| ballot.0)
            };
            let on_right = (want.lanes & tables.rhs_lanes(one)).count_ones() as u8;
            if left > 0 && usize::from(left + on_right) == size {
                soon.push(offer(left.into(), Some(one), Link::MoveBeside(one, voter(0), false)));
            }
            if right > 0 && right == on_right {
                soon.push(offer(right.into(), Some(one), Link::MoveBeside(one, voter(1), true)));
            }
            if both >= enough {
                later.push(offer(both.into(), Some(one), Link::MoveAfterTake(one, voter(2), 0)));
            }
            if left + right >= enough {
                let instr = Instr {
                    kind: Kind::Move(one),
                    lhs: voter(usize::from(left == 0)),
                    rhs: voter(usize::from(right != 0)),
                };
                later.push(offer((left + right).into(), Some(one), Link::TakeMade(instr, 0)));
            }
        }
    }

    /// Works out the best offers for the next cost, and returns the new states.
    fn accept_offers(&mut self) -> std::ops::Range<usize> {
        let mut offers = std::mem::take(&mut self.offers[0]);
        offers.sort_by_key(|offer| (offer.lanes_left, offer.new_moves));
        let start = self.states.len();
        for offer in &offers {
            if self.states.len() - start == self.width {
                break;
            }
            if let Some(state) = self.follow(offer)
                && state.rest.lanes != 0
                && self.states[start..]
                    .iter()
                    .all(|other| other.rest.lanes != state.rest.lanes || other.rest != state.rest)
            {
                self.states.push(state);
            }
        }
        offers.clear();
        self.offers = [std::mem::take(&mut self.offers[1]), offers];
        start..self.states.len()
    }

    fn follow(&self, offer: &Offer) -> Option<State> {
        let (pool, parent) = (self.pool, &self.states[offer.parent as usize]);
        let want = &parent.rest;
        let (rest, link, moves) = match offer.link {
            Link::Take(_, lanes) => (want.only(!lanes), offer.link, Moves::default()),
            Link::TakeMade(instr @ Instr { kind: Kind::Move(one), .. }, _) => {
                let (map, right) = (pool.tables.map(one), pool.tables.rhs_lanes(one));
                let lanes = pool.matching(want.through(map, want.lanes & !right), instr.lhs)
                    | pool.matching(want.through(map, want.lanes & right), instr.rhs);
                (want.only(!lanes), Link::TakeMade(instr, lanes), Moves::of(one))
            }
            Link::TakeMade(_, lanes) => (want.only(!lanes), offer.link, Moves::default()),
            Link::MoveAfterTake(one, id, _) => {
                let moved = want.through(pool.tables.map(one), want.lanes).to_want()?;
                let lanes = pool.matching(moved.view(), id);
                (moved.only(!lanes), Link::MoveAfterTake(one, id, lanes), Moves::of(one))
            }
            Link::MoveBeside(one, _, is_rhs) => {
                let right = pool.tables.rhs_lanes(one);
                let lanes = want.lanes & if is_rhs { !right } else { right };
                (want.through(pool.tables.map(one), lanes).to_want()?, offer.link, Moves::of(one))
            }
        };
        Some(State {
            rest,
            moves: parent.moves.or(moves),
            parent: Some((offer.parent as usize, link)),
        })
    }

    fn assemble(&self, mut index: usize, mut rest: Recipe, pad: &mut Sketchpad) -> Recipe {
        let select = |lanes| Kind::Select(whole_lanes(lanes, self.pool.grain));
        while let Some((parent, link)) = self.states[index].parent {
            rest = match link {
                Link::Take(id, lanes) => pad.join(select(lanes), rest, Recipe::ready(id)),
                Link::TakeMade(instr, lanes) => {
                    let made = pad.sketch(instr);
                    pad.join(select(lanes), rest, made)
                }
                Link::MoveAfterTake(one, id, lanes) => {
                    let operand = pad.join(select(lanes), rest, Recipe::ready(id));
                    pad.apply(Kind::Move(one), operand)
                }
                Link::MoveBeside(one, id, true) => {
                    pad.join(Kind::Move(one), rest, Recipe::ready(id))
                }
                Link::MoveBeside(one, id, false) => {
                    pad.join(Kind::Move(one), Recipe::ready(id), rest)
                }
            };
            index = parent;
        }
        rest
    }
}

/// The splat or broadcast around byte `from` of a register that delivers most lanes of the want.
fn widest_repeat(
    pool: &Pool,
    repertoire: &Repertoire,
    want: &Want,
    id: Id,
    from: usize,
) -> Option<(Instr, u64)> {
    let content = pool.content(id);
    let delivered = |bytes: usize| {
        let from = from & !(bytes - 1);
        let hit = |&(position, address): &(usize, _)| {
            content[position_of(from + (position & (bytes - 1)))] == address
        };
        want.entries().filter(hit).fold(0u64, |set, (position, _)| set | 1 << position)
    };
    let broadcasts = repertoire.broadcast_widths(pool.grain).map(|bytes| {
        let kind = Kind::Broadcast { bytes: bytes as u8, from: (from & !(bytes - 1)) as u8 };
        (Instr { kind, lhs: id, rhs: id }, delivered(bytes))
    });
    let can_splat = repertoire.splat
        && pool.grain == pool.task.elem_bytes
        && !pool.task.is_scalar(content[from]);
    let splat = can_splat.then(|| {
        (Instr { kind: Kind::Splat(content[from]), ..Instr::INPUT }, delivered(pool.grain))
    });
    broadcasts
        .chain(splat)
        .filter(|&(_, lanes)| lanes != 0)
        .max_by_key(|&(_, lanes)| lanes.count_ones())
}
