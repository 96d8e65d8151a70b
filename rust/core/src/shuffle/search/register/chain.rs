//! Any want, as a chain that gains a few lanes with each link: a beam search from the want back.
//!
//! A link selects some lanes from the pool or from one instruction on it, or moves the lanes that
//! are left so that the pool supplies some. Every wanted lane votes for the instructions that
//! would deliver it, so no instruction is tried in vain.

use std::array::from_fn;
use std::cmp::Reverse;

use crate::shuffle::search::exact::step::{Repertoire, one_step};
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
    /// The constants that cost nothing.
    loaded: Moves,
    states: Vec<State>,
    /// Offers for the next cost and for the one after.
    offers: [Vec<Offer>; 2],
    donors: Vec<Donor>,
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
    pub fn new(pool: &'a Pool, repertoire: Repertoire, width: usize, loaded: Moves) -> Self {
        let states = Vec::with_capacity(16 * width);
        let offers = from_fn(|_| Vec::with_capacity(32 * width));
        let (donors, lane_of) = Default::default();
        Chain { pool, repertoire, width, loaded, states, offers, donors, lane_of }
    }

    /// A recipe of fewer than `limit` instructions. With shifts and no limit there always is one.
    pub fn solve(mut self, want: &Want, limit: usize, pad: &mut Sketchpad) -> Option<Recipe> {
        if let Some(id) = self.pool.find(want.view()) {
            return Some(Recipe::ready(id));
        }
        self.states.push(State { rest: want.clone(), moves: self.loaded, parent: None });
        let (mut level, mut left) = (0..1, want.len());
        for cost in 1..limit {
            // A state whose rest is in the pool would have been one step from done, so none is.
            for index in level.clone() {
                let State { rest, moves, .. } = &self.states[index];
                if let Some(last) = one_step(self.pool, rest.view(), &self.repertoire, *moves) {
                    return Some(self.assemble(index, pad.sketch(last), pad));
                }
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
            left = self.states.get(level.start).map_or(left, |state| state.rest.len().min(left));
            let is_slow = want.len() * cost > PACE.of((want.len() - left) * limit);
            let is_stuck = level.is_empty() && self.offers[0].is_empty();
            if is_stuck || is_slow && cost >= PACE_COST && cost % 2 == 0 {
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
        let (state, tables) = (&self.states[index], self.pool.tables);
        let (want, size) = (&state.rest, state.rest.len() as u8);
        let (mut origins, mut left) = ([0u8; REGISTER_BYTES], 0u64);
        for (position, address) in want.entries() {
            origins[position] = self.lane_of[address as usize];
            left |= 1 << position_of(origins[position]);
        }
        if self.donors.len() > VOTERS {
            self.donors.sort_by_cached_key(|it| (Reverse((it.lanes & left).count_ones()), it.id));
        }
        let voters = &self.donors[..self.donors.len().min(VOTERS)];
        let [mut soon, mut later] = std::mem::take(&mut self.offers);
        let loaded = state.moves.len() as u8;
        let offer = |gain: u8, one: Option<Move>, link| Offer {
            lanes_left: size - gain,
            new_moves: loaded + u8::from(one.is_some_and(|one| !state.moves.has(one))),
            parent: index as u32,
            link,
        };
        let mut ballots: Vec<(Id, Votes)> = Vec::with_capacity(voters.len());
        let mut best: Votes = [[0; MOVE_COUNT]; 3];
        // The byte that is wanted most often, with its register.
        let mut favourite = (0, None);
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
                soon.push(offer(in_place.count_ones() as u8, None, Link::Take(donor.id, in_place)));
            }
            let most = repeated.iter().fold(0, |most, &count| count.max(most));
            if most > favourite.0 && (most > 1 || self.repertoire.moves.shifts == 0) {
                let from = repeated.iter().position(|&count| count == most);
                favourite = (most, from.map(|from| (donor.id, from)));
            }
        }
        if let Some((instr, lanes)) = favourite.1.and_then(|it| self.repeat(want, it)) {
            later.push(offer(lanes.count_ones() as u8, None, Link::TakeMade(instr, lanes)));
        }
        let sums: [u8; MOVE_COUNT] = from_fn(|one| best[0][one] + best[1][one]);
        let most = sums.iter().fold(0, |most, &sum| sum.max(most));
        // A wide beam has room for one vote fewer.
        let enough = (most - VOTE_SLACK.of(most.into()) as u8)
            .saturating_sub(u8::from(self.width >= FRESH_BEAM))
            .max(1);
        for one in Moves::with_at_least(&sums, enough.div_ceil(2)).iter() {
            let at = one.index();
            let [left, right, both] = [best[0][at], best[1][at], best[2][at]];
            let winner = |side: usize| ballots.iter().rfind(|it| it.1[side][at] == best[side][at]);
            let voter = |side: usize| winner(side).map_or(0, |ballot| ballot.0);
            let on_right = (want.lanes & tables.rhs_lanes(one)).count_ones() as u8;
            if left > 0 && left + on_right == size {
                soon.push(offer(left, Some(one), Link::MoveBeside(one, voter(0), false)));
            }
            if right > 0 && right == on_right {
                soon.push(offer(right, Some(one), Link::MoveBeside(one, voter(1), true)));
            }
            if both >= enough {
                later.push(offer(both, Some(one), Link::MoveAfterTake(one, voter(2), 0)));
            }
            if left + right >= enough {
                let instr =
                    Kind::Move(one).on(voter((left == 0).into()), voter((right != 0).into()));
                later.push(offer(left + right, Some(one), Link::TakeMade(instr, 0)));
            }
        }
        self.offers = [soon, later];
    }

    /// Works out the best offers for the next cost, and returns the new states.
    fn accept_offers(&mut self) -> std::ops::Range<usize> {
        let mut offers = std::mem::take(&mut self.offers[0]);
        offers.sort_by_key(|offer| (offer.lanes_left, offer.new_moves));
        let start = self.states.len();
        for offer in &offers {
            let Some(new) = self.follow(offer).filter(|new| new.rest.lanes != 0) else { continue };
            if self.states[start..].iter().all(|other| other.rest != new.rest) {
                self.states.push(new);
            }
            if self.states.len() - start == self.width {
                break;
            }
        }
        offers.clear();
        self.offers = [std::mem::take(&mut self.offers[1]), offers];
        start..self.states.len()
    }

    fn follow(&self, offer: &Offer) -> Option<State> {
        let (pool, parent) = (self.pool, &self.states[offer.parent as usize]);
        let want = &parent.rest;
        let (rest, link, new) = match offer.link {
            Link::TakeMade(instr @ Instr { kind: Kind::Move(one), lhs, rhs }, _) => {
                let [left, right] = pool.tables.operands(want, one);
                let lanes = pool.matching(left, lhs) | pool.matching(right, rhs);
                (want.only(!lanes), Link::TakeMade(instr, lanes), Moves::of(one))
            }
            link @ (Link::Take(_, lanes) | Link::TakeMade(_, lanes)) => {
                (want.only(!lanes), link, Moves::default())
            }
            Link::MoveAfterTake(one, id, _) => {
                let moved = want.through(pool.tables.map(one), want.lanes).to_want()?;
                let lanes = pool.matching(moved.view(), id);
                (moved.only(!lanes), Link::MoveAfterTake(one, id, lanes), Moves::of(one))
            }
            Link::MoveBeside(one, _, is_rhs) => {
                let other = pool.tables.operands(want, one)[usize::from(!is_rhs)];
                (other.to_want()?, offer.link, Moves::of(one))
            }
        };
        Some(State {
            rest,
            moves: parent.moves.or(new),
            parent: Some((offer.parent as usize, link)),
        })
    }

    fn assemble(&self, index: usize, rest: Recipe, pad: &mut Sketchpad) -> Recipe {
        let Some((parent, link)) = self.states[index].parent else { return rest };
        let (kind, lhs, rhs) = match link {
            Link::Take(id, lanes) => (self.pool.select(lanes), rest, Recipe::ready(id)),
            Link::TakeMade(instr, lanes) => (self.pool.select(lanes), rest, pad.sketch(instr)),
            Link::MoveAfterTake(one, id, lanes) => {
                let both = pad.join(self.pool.select(lanes), rest, Recipe::ready(id));
                (Kind::Move(one), both, both)
            }
            Link::MoveBeside(one, id, true) => (Kind::Move(one), rest, Recipe::ready(id)),
            Link::MoveBeside(one, id, false) => (Kind::Move(one), Recipe::ready(id), rest),
        };
        self.assemble(parent, pad.join(kind, lhs, rhs), pad)
    }

    /// The splat or broadcast around a byte of a register that delivers most lanes of the want.
    fn repeat(&self, want: &Want, (id, from): (Id, usize)) -> Option<(Instr, u64)> {
        let Chain { pool, repertoire, .. } = *self;
        let (address, kind) = (pool.content(id)[from], |bytes| Kind::broadcast(bytes, from));
        let delivered = |bytes| pool.matching(want.through(&kind(bytes).map(), want.lanes), id);
        let widths = repertoire.broadcast_widths(pool.grain);
        let broadcasts = widths.map(|bytes| (kind(bytes).on(id, id), delivered(bytes)));
        let can_splat = repertoire.splats_lanes(pool) && !pool.task.is_scalar(address);
        let splat = can_splat.then(|| (Kind::Splat(address).on(0, 0), delivered(pool.grain)));
        broadcasts.chain(splat).filter(|it| it.1 != 0).max_by_key(|it| it.1.count_ones())
    }
}
