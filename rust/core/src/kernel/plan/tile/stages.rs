//! What the modes do to the six bits of a byte's position, and how many of them an exchange takes.
//!
//! A *slot* is one of those bits. It holds a bit of the position that the byte must reach, 0 to 5,
//! or `OTHER`. A load or store of halves lets the top slot hold anything, at no cost in moves.

use std::array::from_fn;
use std::sync::OnceLock;

use crate::hw::modes::{Mode, REGISTER_BYTES, Target};

pub const SLOTS: usize = REGISTER_BYTES.ilog2() as usize;
pub const TOP: usize = SLOTS - 1;
pub const OTHER: u8 = SLOTS as u8;
/// With more, scratch would be busier than the move slot that they relieve.
pub const MAX_TRIPS: usize = 2;

pub type Slots = [u8; SLOTS];

/// A mode that only moves bits of the position, with its other half if it has two inputs.
pub struct Stage {
    pub mode: Mode,
    /// For each slot of the result, the slot of the operand; `SLOTS` if it chooses the operand.
    pub from: [usize; SLOTS],
    /// The operands' slot that chooses between `_lo` and `_hi`.
    pub leaving: Option<usize>,
}

impl Stage {
    pub fn all(target: Target) -> &'static [Stage] {
        static STAGES: [OnceLock<Vec<Stage>>; Target::ALL.len()] = [const { OnceLock::new() }; _];
        let stage = |mode: Mode| Stage {
            mode,
            from: from_fn(|slot| mode.bytes()[1 << slot].ilog2() as usize),
            leaving: mode.other_half().map(|high| high.bytes()[0].ilog2() as usize),
        };
        let modes = target.modes().filter(|mode| !mode.is_copy() && mode.bytes()[0] == 0);
        STAGES[target as usize].get_or_init(|| modes.map(stage).collect())
    }

    pub fn apply(&self, slots: Slots, entering: u8) -> Slots {
        let both: [u8; SLOTS + 1] = from_fn(|at| slots.get(at).copied().unwrap_or(entering));
        from_fn(|slot| both[self.from[slot]])
    }
}

/// How the last stage's registers are stored, and how many trips through scratch may come before.
/// Each trip exchanges the top slot.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Exit {
    pub is_whole: bool,
    pub trips: usize,
}

impl Exit {
    pub const WHOLE: Exit = Exit { is_whole: true, trips: 0 };
    pub const HALVES: Exit = Exit { is_whole: false, trips: 0 };

    pub fn after_a_trip(self) -> Exit {
        Exit { trips: self.trips - 1, ..self }
    }
}

/// The fewest stages from each arrangement of the slots to the exit.
pub struct Distances {
    exit: Exit,
    /// One more than that, so that 0 is unknown and untouched pages cost nothing.
    stages: Vec<u8>,
    reached: Vec<Vec<Slots>>,
}

impl Distances {
    /// With trips, the smaller table for halves stands in for that of whole stores, as a bound.
    pub fn to(exit: Exit, target: Target) -> &'static Distances {
        type Tables = [OnceLock<Distances>; MAX_TRIPS + 2];
        static TABLES: [Tables; Target::ALL.len()] = [const { [const { OnceLock::new() }; _] }; _];
        let exit = Exit { is_whole: exit == Exit::WHOLE, ..exit };
        let index = exit.trips + usize::from(!exit.is_whole);
        TABLES[target as usize][index].get_or_init(|| Distances::search(exit, target))
    }

    pub fn from(&self, slots: Slots) -> usize {
        let free = if self.exit.is_whole { OTHER } else { TOP as u8 };
        let slots = from_fn(|slot| if slots[slot] == free { OTHER } else { slots[slot] });
        usize::from(self.stages[code(slots)]) - 1
    }

    /// Breadth first, backwards from the exit.
    fn search(exit: Exit, target: Target) -> Distances {
        let mut table = Distances { exit, stages: vec![0; 1 << (3 * SLOTS)], reached: Vec::new() };
        let mut goal = from_fn(|slot| slot as u8);
        if !exit.is_whole {
            goal[TOP] = OTHER;
        }
        table.reach(goal, 0);
        let mut distance = 0;
        while distance < table.reached.len() {
            if exit.trips > 0 {
                let fewer_trips = &Distances::to(exit.after_a_trip(), target).reached;
                for &after in fewer_trips.get(distance).into_iter().flatten() {
                    table.reach_any(after, TOP, distance);
                }
            }
            for index in 0..table.reached[distance].len() {
                let after = table.reached[distance][index];
                for stage in Stage::all(target) {
                    let mut before = [OTHER; SLOTS + 1];
                    (0..SLOTS).for_each(|slot| before[stage.from[slot]] = after[slot]);
                    let before = from_fn(|slot| before[slot]);
                    match stage.leaving {
                        Some(slot) => table.reach_any(before, slot, distance + 1),
                        None => table.reach(before, distance + 1),
                    }
                }
            }
            distance += 1;
        }
        table
    }

    /// Reaches the arrangement with each bit in `slot` that is in no other.
    fn reach_any(&mut self, mut slots: Slots, slot: usize, distance: usize) {
        slots[slot] = OTHER;
        self.reach(slots, distance);
        let bits = if self.exit.is_whole { SLOTS } else { TOP };
        let mut absent = slots.iter().fold((1u32 << bits) - 1, |absent, bit| absent & !(1 << bit));
        while absent != 0 {
            slots[slot] = absent.trailing_zeros() as u8;
            self.reach(slots, distance);
            absent &= absent - 1;
        }
    }

    fn reach(&mut self, slots: Slots, distance: usize) {
        let known = &mut self.stages[code(slots)];
        if *known == 0 {
            *known = distance as u8 + 1;
            self.reached.resize(self.reached.len().max(distance + 1), Vec::new());
            self.reached[distance].push(slots);
        }
    }
}

fn code(slots: Slots) -> usize {
    slots.iter().fold(0, |code, &bit| code << 3 | usize::from(bit))
}
