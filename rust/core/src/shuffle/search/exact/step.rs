//! Whether one instruction makes a want from the pool. The answer is exact.

use crate::hw::modes::REGISTER_BYTES;
use crate::shuffle::Op;
use crate::shuffle::search::model::*;

/// The instructions that a search may try.
#[derive(Clone, Copy)]
pub struct Repertoire {
    pub moves: Moves,
    pub select: bool,
    pub splat: bool,
    /// In bytes; 0 if there is no broadcast.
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
            widest_broadcast: if task.allows(Op::Broadcast) && widest >= pool.grain {
                widest
            } else {
                0
            },
        }
    }

    /// Only these moves, and splats.
    pub fn with_only(self, moves: Moves) -> Repertoire {
        Repertoire { moves: self.moves.and(moves), select: false, widest_broadcast: 0, ..self }
    }

    pub fn only_modes(self) -> Repertoire {
        self.with_only(self.moves.only_modes())
    }

    pub fn can_repeat(&self) -> bool {
        self.splat || self.widest_broadcast > 0
    }

    pub fn broadcast_widths(self, grain: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(grain), |bytes| Some(bytes * 2))
            .take_while(move |&bytes| bytes <= self.widest_broadcast)
    }
}

/// An instruction that yields the view, with no new constant if that is possible.
pub fn one_step(pool: &Pool, view: View, repertoire: &Repertoire, loaded: Moves) -> Option<Instr> {
    let plausible = pool.plausible(view, repertoire.moves.or(Moves::IN_PLACE));
    one_lane_everywhere(pool, view, repertoire)
        .or_else(|| move_or_select(pool, view, plausible, repertoire.select, loaded))
}

/// One of the plausible moves, or else a select, that yields the view.
pub fn move_or_select(
    pool: &Pool,
    view: View,
    plausible: Moves,
    select: bool,
    loaded: Moves,
) -> Option<Instr> {
    let (position, address) = view.head();
    let mut allowed = plausible.without(Moves::IN_PLACE);
    let mut found = None;
    for (id, positions) in pool.holders(address) {
        if allowed.is_empty() {
            break;
        }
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
    if found.is_some() || !select || plausible.and(Moves::IN_PLACE).is_empty() {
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
        } else if content[from as usize] != address && !pool.may_have(id, from.into(), address) {
            return None;
        }
    }
    let other = if others == 0 { id } else { pool.find_through(view.only(others), map)? };
    let (lhs, rhs) = if side == 0 { (id, other) } else { (other, id) };
    Some(Instr { kind: Kind::Move(one), lhs, rhs })
}

/// A splat or a broadcast that yields the view.
#[inline]
pub fn one_lane_everywhere(pool: &Pool, view: View, repertoire: &Repertoire) -> Option<Instr> {
    if !repertoire.can_repeat() || !may_repeat(pool, view, repertoire) {
        return None;
    }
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
    let (other_position, other) =
        view.entries().find(|entry| entry.1 != address).unwrap_or((position, address));
    for bytes in repertoire.broadcast_widths(pool.grain) {
        let [offset, other_offset] = [position, other_position].map(|at| at & (bytes - 1));
        let starts = lane_starts(bytes)
            & pool.anywhere(address) >> offset
            & pool.anywhere(other) >> other_offset;
        if starts == 0 || (offset == other_offset && other != address) {
            continue;
        }
        for (id, positions) in pool.holders(address) {
            for from in bits(starts & positions >> offset) {
                if pool.holds(
                    id,
                    view.entries()
                        .map(|(position, address)| (from + (position & (bytes - 1)), address)),
                ) {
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

/// A quick test that every splat and broadcast passes: in some register, the view's first and last
/// lanes are as far apart as they are within one period.
#[inline]
pub fn may_repeat(pool: &Pool, view: View, repertoire: &Repertoire) -> bool {
    let (head, tail) = (view.head(), view.tail());
    let mut period = repertoire.widest_broadcast.max(pool.task.elem_bytes);
    while head.1 != tail.1 && period > pool.grain {
        let apart = (tail.0 & (period - 1)).wrapping_sub(head.0 & (period - 1));
        if pool.anywhere(head.1).rotate_left(apart as u32) & pool.anywhere(tail.1) != 0 {
            return true;
        }
        period /= 2;
    }
    head.1 == tail.1
}
