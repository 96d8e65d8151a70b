//! Whether one instruction makes a want from the pool. The answer is exact.

use super::instr::{Id, Instr, Kind};
use super::moves::{Move, Moves};
use super::pool::Pool;
use super::want::{Address, View, bits, position_of, whole_lanes};
use crate::hw::modes::REGISTER_BYTES;
use crate::shuffle::Op;

/// The instructions that a search may try.
#[derive(Clone, Copy)]
pub struct Repertoire {
    pub moves: Moves,
    pub select: bool,
    pub splat: bool,
    /// In bytes; below the grain if there is no broadcast.
    pub widest_broadcast: usize,
}

impl Repertoire {
    pub fn full(pool: &Pool) -> Repertoire {
        let task = pool.task;
        let widest = task.options.target.widest_broadcast_bytes();
        Repertoire {
            moves: task.moves(pool.grain),
            select: task.allows(Op::Select),
            splat: task.can_splat && pool.grain <= task.elem_bytes,
            widest_broadcast: if task.allows(Op::Broadcast) { widest } else { 0 },
        }
    }

    /// Only these moves, and the instructions that need no constant.
    pub fn with_constants(self, moves: Moves) -> Repertoire {
        Repertoire { moves: self.moves.and(moves), select: false, ..self }
    }

    pub fn broadcast_widths(self, grain: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(grain), |bytes| Some(bytes * 2))
            .take_while(move |&bytes| bytes <= self.widest_broadcast)
    }
}

/// An instruction that yields the view, with no new constant if that is possible.
pub fn one_step(pool: &Pool, view: View, repertoire: &Repertoire, loaded: Moves) -> Option<Instr> {
    if let Some(instr) = one_lane_everywhere(pool, view, repertoire) {
        return Some(instr);
    }
    let (position, address) = view.head();
    let mut allowed = repertoire.moves;
    let mut found = None;
    for (id, positions) in pool.holders(address) {
        for one in pool.tables.between(position, positions).and(allowed).iter() {
            if let Some(instr) = complete_move(pool, view, one, id) {
                if loaded.has(one) {
                    return Some(instr);
                }
                found = found.or(Some(instr));
                allowed = allowed.and(loaded);
            }
        }
    }
    if found.is_some() || !repertoire.select {
        return found;
    }
    pool.holders_at((position, address)).find_map(|lhs| {
        let rest = view.lanes & !pool.matching(view, lhs);
        let rhs = if rest == 0 { lhs } else { pool.find(view.only(rest))? };
        let mask = view.only(rest).entries().fold(0, |set, (position, _)| set | 1 << position);
        // A view that asks for two bytes at one position splits them between the operands.
        let clash =
            view.only(view.lanes & !rest).entries().any(|(position, _)| mask >> position & 1 == 1);
        (!clash).then_some(Instr { kind: Kind::Select(whole_lanes(mask, pool.grain)), lhs, rhs })
    })
}

/// The move with `id` as the operand that supplies the view's first lane, if it can be done.
#[inline]
fn complete_move(pool: &Pool, view: View, one: Move, id: Id) -> Option<Instr> {
    let (map, content) = (pool.tables.map(one), pool.content(id));
    let side = map[view.head().0] & REGISTER_BYTES as u8;
    let mut others = 0;
    for lane in bits(view.lanes & (view.lanes - 1)) {
        let (position, address) = view.entry(lane);
        let from = map[position] ^ side;
        if from >= REGISTER_BYTES as u8 {
            others |= 1 << lane;
        } else if content[from as usize] != address {
            return None;
        }
    }
    let mut other = id;
    if others != 0 {
        let others = view
            .only(others)
            .entries()
            .map(|(position, address)| (position_of(map[position]), address));
        other = pool.holders_at(others.clone().next()?).find(|&other| {
            let content = pool.content(other);
            others.clone().all(|(position, address)| content[position] == address)
        })?;
    }
    let (lhs, rhs) = if side == 0 { (id, other) } else { (other, id) };
    Some(Instr { kind: Kind::Move(one), lhs, rhs })
}

/// A splat or a broadcast that yields the view.
#[inline]
pub fn one_lane_everywhere(pool: &Pool, view: View, repertoire: &Repertoire) -> Option<Instr> {
    let (position, address) = view.head();
    if repertoire.splat && !pool.task.is_scalar(address) {
        let within = pool.task.elem_bytes - 1;
        let base = address & !(within as Address);
        if view
            .entries()
            .all(|(position, address)| address == base + (position & within) as Address)
        {
            return Some(Instr { kind: Kind::Splat(base), ..Instr::INPUT });
        }
    }
    if repertoire.widest_broadcast < pool.grain || !repeats(view, repertoire.widest_broadcast) {
        return None;
    }
    for bytes in repertoire.broadcast_widths(pool.grain) {
        for (id, positions) in pool.holders(address) {
            let content = pool.content(id);
            for at in bits(positions).filter(|at| (at ^ position) & (bytes - 1) == 0) {
                let from = at & !(bytes - 1);
                if view
                    .entries()
                    .all(|(position, address)| content[from + (position & (bytes - 1))] == address)
                {
                    return Some(Instr {
                        kind: Kind::Broadcast { bytes: bytes as u8, from: from as u8 },
                        lhs: id,
                        rhs: id,
                    });
                }
            }
        }
    }
    None
}

/// A quick test that a broadcast passes: the first lane's address recurs with this period.
#[inline]
fn repeats(view: View, period: usize) -> bool {
    let (first_position, first_address) = view.head();
    view.entries().all(|(position, address)| {
        (position ^ first_position) & (period - 1) != 0 || address == first_address
    })
}
