//! Whether one instruction makes a want from the pool. The answer is exact.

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
    pub fn full(Pool { task, grain, .. }: &Pool) -> Repertoire {
        let widest = task.options.target.widest_broadcast_bytes();
        Repertoire {
            moves: task.moves(*grain),
            select: task.allows(Op::Select),
            splat: task.can_splat && *grain <= task.elem_bytes,
            widest_broadcast: widest * usize::from(task.allows(Op::Broadcast) && widest >= *grain),
        }
    }

    /// Only these moves, and splats.
    pub fn with_only(self, moves: Moves) -> Repertoire {
        Repertoire { moves: self.moves.and(moves), select: false, widest_broadcast: 0, ..self }
    }

    /// The moves, and "in place" if there are selects.
    pub fn with_selects(&self) -> Moves {
        self.moves.or(Moves { modes: 0, shifts: self.select.into() })
    }

    pub fn only_modes(self) -> Repertoire {
        self.with_only(self.moves.only_modes())
    }

    /// Whether a splat fills a register with one lane of the pool.
    pub fn splats_lanes(&self, pool: &Pool) -> bool {
        self.splat && pool.grain == pool.task.elem_bytes
    }

    pub fn can_repeat(&self) -> bool {
        self.splat || self.widest_broadcast > 0
    }

    /// A quick test that every splat and broadcast passes: in some register, the view's first and
    /// last lanes are as far apart as they are within one period.
    #[inline(always)]
    pub fn may_repeat(&self, pool: &Pool, view: View) -> bool {
        if !self.can_repeat() {
            return false;
        }
        let (head, tail) = (view.head(), view.tail());
        let mut period = self.widest_broadcast.max(pool.task.elem_bytes);
        while head.1 != tail.1 && period > pool.grain {
            let apart = (tail.0 & (period - 1)).wrapping_sub(head.0 & (period - 1));
            if pool.anywhere(head.1).rotate_left(apart as u32) & pool.anywhere(tail.1) != 0 {
                return true;
            }
            period /= 2;
        }
        head.1 == tail.1
    }

    pub fn broadcast_widths(self, grain: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(grain), |bytes| Some(bytes * 2))
            .take_while(move |&bytes| bytes <= self.widest_broadcast)
    }
}

/// An instruction that yields the view, with no new constant if that is possible.
pub fn one_step(pool: &Pool, view: View, repertoire: &Repertoire, loaded: Moves) -> Option<Instr> {
    let plausible = pool.plausible(view, repertoire.with_selects());
    one_lane_everywhere(pool, view, repertoire)
        .or_else(|| move_or_select(pool, view, plausible, loaded))
}

/// One of the plausible moves that yields the view, or else a select if "in place" is among them.
pub fn move_or_select(pool: &Pool, view: View, plausible: Moves, loaded: Moves) -> Option<Instr> {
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
    if found.is_some() || plausible.and(Moves::IN_PLACE).is_empty() {
        return found;
    }
    pool.holders_at((position, address)).find_map(|lhs| {
        let rest = view.lanes & !pool.matching(view, lhs);
        let rhs = if rest == 0 { lhs } else { pool.find(view.only(rest))? };
        let mask = set_of(view.only(rest).entries().map(|(position, _)| position));
        // A view that asks for two bytes at one position splits them between the operands.
        let clash = view.only(view.lanes & !rest).entries().any(|(at, _)| mask >> at & 1 == 1);
        (!clash).then_some(pool.select(mask).on(lhs, rhs))
    })
}

/// The move with `id` as the operand that supplies the view's first lane, if it can be done.
#[inline]
fn complete_move(pool: &Pool, view: View, one: Move, id: Id) -> Option<Instr> {
    let map = pool.tables.map(one);
    let side = map[view.head().0] & REGISTER_BYTES as u8;
    let mut others = 0;
    for lane in bits(view.lanes & (view.lanes - 1)) {
        let (position, address) = view.entry(lane);
        let from = map[position] ^ side;
        if from >= REGISTER_BYTES as u8 {
            others |= 1 << lane;
        } else if !pool.has(id, (from.into(), address)) {
            return None;
        }
    }
    let other = if others == 0 { id } else { pool.find_through(view.only(others), map)? };
    Some(if side == 0 { Kind::Move(one).on(id, other) } else { Kind::Move(one).on(other, id) })
}

/// A splat or a broadcast that yields the view.
#[inline]
pub fn one_lane_everywhere(pool: &Pool, view: View, repertoire: &Repertoire) -> Option<Instr> {
    if !repertoire.may_repeat(pool, view) {
        return None;
    }
    let (position, address) = view.head();
    if repertoire.splat && !pool.task.is_scalar(address) {
        let within = pool.task.elem_bytes - 1;
        let base = address & !(within as Address);
        if view.entries().all(|(at, address)| address == base + (at & within) as Address) {
            return Some(Kind::Splat(base).on(0, 0));
        }
    }
    let (other_position, other) =
        view.entries().find(|entry| entry.1 != address).unwrap_or((position, address));
    for bytes in repertoire.broadcast_widths(pool.grain) {
        let [offset, other_offset] = [position, other_position].map(|at| at & (bytes - 1));
        let both = pool.anywhere(address) >> offset & pool.anywhere(other) >> other_offset;
        let starts = lane_starts(bytes) & both;
        if starts == 0 || (offset == other_offset && other != address) {
            continue;
        }
        for (id, positions) in pool.holders(address) {
            for from in bits(starts & positions >> offset) {
                let read = |(at, address): (usize, _)| (from + (at & (bytes - 1)), address);
                if pool.holds(id, view.entries().map(read)) {
                    return Some(Kind::broadcast(bytes, from).on(id, id));
                }
            }
        }
    }
    None
}
