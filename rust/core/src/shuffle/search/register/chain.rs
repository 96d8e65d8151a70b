//! Any want, as a chain that gains a few lanes with each link: a beam search from the want back.
//!
//! A link selects some lanes from the pool or from one instruction on it, or moves the lanes that
//! are left so that the pool supplies some. Every wanted lane votes for the instructions that
//! would deliver it, so no instruction is tried in vain.

use std::cmp::Reverse;

use crate::hw::modes::REGISTER_BYTES;
use crate::shuffle::search::exact::step::{Repertoire, one_step};
use crate::shuffle::search::model::instr::{Id, Instr, Kind};
use crate::shuffle::search::model::moves::{MOVE_COUNT, Move, Moves};
use crate::shuffle::search::model::pool::Pool;
use crate::shuffle::search::model::recipe::{Recipe, Sketchpad};
use crate::shuffle::search::model::want::{Want, bits, first, position_of, whole_lanes};

/// How many registers of the pool may vote for one link.
const VOTERS: usize = 6;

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
    voters: Vec<(Id, u64)>,
}

impl<'a> Chain<'a> {
    pub fn new(pool: &'a Pool<'a>, repertoire: Repertoire, width: usize) -> Chain<'a> {
        Chain {
            pool,
            repertoire,
            width,
            states: Vec::new(),
            offers: Default::default(),
            voters: Vec::new(),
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
            if !self.repertoire.select || cost + 1 == limit {
                break;
            }
            level.for_each(|index| self.make_offers(index));
            level = self.accept_offers();
            // Links gain less and less, so a chain that is barely on pace will not make it.
            left = self.states.get(level.start).map_or(left, |state| state.rest.len().min(left));
            if cost >= 4 && cost % 2 == 0 && 9 * want.len() * cost > 8 * (want.len() - left) * limit
            {
                break;
            }
            if level.is_empty() && self.offers[0].is_empty() {
                break;
            }
        }
        None
    }

    /// The registers that hold most of the want, each with the lanes that it holds somewhere.
    fn find_voters(&mut self, index: usize) {
        self.voters.clear();
        for (position, address) in self.states[index].rest.entries() {
            for (id, _) in self.pool.holders(address).take(2 * VOTERS) {
                match self.voters.iter_mut().find(|voter| voter.0 == id) {
                    Some(voter) => voter.1 |= 1 << position,
                    None => self.voters.push((id, 1 << position)),
                }
            }
        }
        if self.voters.len() > VOTERS {
            self.voters.sort_unstable_by_key(|&(id, lanes)| (Reverse(lanes.count_ones()), id));
            self.voters.truncate(VOTERS);
        }
    }

    fn make_offers(&mut self, index: usize) {
        self.find_voters(index);
        let (pool, state) = (self.pool, &self.states[index]);
        let (want, size) = (&state.rest, state.rest.len());
        let [soon, later] = &mut self.offers;
        let offer = |gain: usize, moves: Moves, link| Offer {
            lanes_left: (size - gain) as u8,
            new_moves: moves.or(state.moves).len() as u8,
            parent: index as u32,
            link,
        };
        // For each move, the most votes for `lhs`, for `rhs` and for both, above the voter's rank.
        let mut best = [[0u16; MOVE_COUNT]; 3];
        for (rank, &(id, lanes)) in self.voters.iter().enumerate() {
            let mut votes = [[0u8; MOVE_COUNT]; 2];
            let (mut in_place, mut repeated) = (0u64, [0u8; REGISTER_BYTES]);
            for position in bits(lanes) {
                let held = pool
                    .holders(want.at[position])
                    .find(|holder| holder.0 == id)
                    .map_or(0, |holder| holder.1);
                in_place |= held & 1 << position;
                repeated[first(held)] += 1;
                for one in pool.tables.between(position, held).and(self.repertoire.moves).iter() {
                    votes[(pool.tables.rhs_lanes(one) >> position & 1) as usize][one.index()] += 1;
                }
            }
            for one in 0..MOVE_COUNT {
                let (left, right) = (u16::from(votes[0][one]), u16::from(votes[1][one]));
                for (best, votes) in best.iter_mut().zip([left, right, left + right]) {
                    best[one] = (best[one] as i16).max((votes * 8 + rank as u16) as i16) as u16;
                }
            }
            if in_place != 0 {
                soon.push(offer(
                    in_place.count_ones() as usize,
                    Moves::default(),
                    Link::Take(id, in_place),
                ));
            }
            let most = repeated.iter().copied().max().unwrap_or(0);
            if most > 1 || self.repertoire.moves.shifts == 0 {
                let from = repeated.iter().position(|&count| count == most).unwrap_or(0);
                if let Some((instr, lanes)) = widest_repeat(pool, &self.repertoire, want, id, from)
                {
                    later.push(offer(
                        lanes.count_ones() as usize,
                        Moves::default(),
                        Link::TakeMade(instr, lanes),
                    ));
                }
            }
        }
        let voter = |best: u16| (usize::from(best / 8), self.voters[usize::from(best % 8)].0);
        let most = best[0]
            .iter()
            .zip(&best[1])
            .map(|(left, right)| left / 8 + right / 8)
            .max()
            .unwrap_or(0);
        let enough = (most - most / 4).saturating_sub(u16::from(self.width > 8)).max(1);
        for one in self.repertoire.moves.iter() {
            let [left, right, both] = [0, 1, 2].map(|side| best[side][one.index()]);
            if left / 8 + right / 8 < enough.div_ceil(2) {
                continue;
            }
            let ((left, lhs), (right, rhs), (both, either)) =
                (voter(left), voter(right), voter(both));
            let on_right = (want.lanes & pool.tables.rhs_lanes(one)).count_ones() as usize;
            for (gain, wanted, id, is_rhs) in
                [(left, size - on_right, lhs, false), (right, on_right, rhs, true)]
            {
                if gain > 0 && gain == wanted {
                    soon.push(offer(gain, Moves::of(one), Link::MoveBeside(one, id, is_rhs)));
                }
            }
            if both >= enough.into() {
                later.push(offer(both, Moves::of(one), Link::MoveAfterTake(one, either, 0)));
            }
            if left + right >= enough.into() {
                let (lhs, rhs) =
                    (if left == 0 { rhs } else { lhs }, if right == 0 { lhs } else { rhs });
                later.push(offer(
                    left + right,
                    Moves::of(one),
                    Link::TakeMade(Instr { kind: Kind::Move(one), lhs, rhs }, 0),
                ));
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
