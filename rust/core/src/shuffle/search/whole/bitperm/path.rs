//! The cheapest sequence of stages from a group's layout back to that of the sources.
//!
//! A stage costs one instruction for each register that the layout before it fills. A table made
//! at build time gives the exact number of stages left, so the search hardly strays.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::layout::{Group, Layout, REPEAT, Token, UNUSED};
use super::stage::{FOREIGN, PLACE_VALUE, SLOTS, Stage};
use crate::hw::modes::Target;
use crate::shuffle::search::model::*;

static RANKS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/ranks.bin"));
static DISTANCES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/distances.bin"));
static STAGES: LazyLock<[Vec<Stage>; 2]> = LazyLock::new(|| Target::ALL.map(Stage::all));

const POSITION: Address = REGISTER_BYTES as Address - 1;

/// An instruction after the last stage, which frees the slots that it overwrites.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Finish {
    Nothing,
    Shift,
    Broadcast { bytes: usize },
}

#[derive(Clone)]
pub struct Path {
    pub finish: Finish,
    /// The layout that the last stage yields.
    pub top: Layout,
    /// Last stage first, each with the layout of its operands.
    pub stages: Vec<(&'static Stage, Layout)>,
    pub cost: usize,
    pub moves: Moves,
}

impl Path {
    fn at(top: Layout) -> Path {
        Path { finish: Finish::Nothing, top, stages: Vec::new(), cost: 0, moves: Moves::default() }
    }

    pub fn total(&self) -> usize {
        self.cost + self.moves.len()
    }
}

pub struct Pathfinder<'a> {
    task: &'a Task<'a>,
    group: &'a Group,
    /// Each with its `_lo` and its `_hi` move.
    stages: Vec<(&'static Stage, [Moves; 2])>,
    fewest_registers: usize,
    source_registers: usize,
    counts: FxHashMap<Address, usize>,
    /// The least cost and constants with which a layout was entered, and how often.
    visited: FxHashMap<(Layout, u8), (usize, u8)>,
    path: Path,
    /// The shortest path, and that with the least instructions and constants together.
    pub best: Option<[Path; 2]>,
    pub steps: i64,
}

fn stage_move(stage: &Stage, high: bool) -> Move {
    let half = stage.mode.map(|mode| mode.other_half().filter(|_| high).unwrap_or(mode));
    half.map_or(Move::shift(REGISTER_BYTES / 2), Move::shuffle)
}

/// The instruction for the register whose address bits outside `operands` are those of `key`.
pub fn move_for(stage: &Stage, operands: &Layout, key: Address) -> Move {
    let high = stage.swap.is_some_and(|swap| {
        let token = operands.tokens[swap.entering];
        (token != UNUSED && key >> token & 1 == 1) != (operands.inverted >> swap.entering & 1 == 1)
    });
    stage_move(stage, high)
}

/// The operands' layout, with the entering slot unused.
#[inline]
fn undo(stage: &Stage, layout: &Layout) -> Layout {
    let (mut tokens, mut inverted) = ([UNUSED; SLOTS + 2], 0);
    for (slot, &from) in stage.operand_slot.iter().enumerate() {
        tokens[from % (SLOTS + 2)] = layout.tokens[slot];
        inverted |= (layout.inverted >> slot & 1) << from;
    }
    let inverted = (inverted ^ stage.inverts) & POSITION as u8;
    Layout { tokens: std::array::from_fn(|slot| tokens[slot]), inverted }
}

fn entered(mut layout: Layout, slot: usize, token: Token, inverted: bool) -> Layout {
    layout.tokens[slot] = token;
    layout.inverted = layout.inverted & !(1 << slot) | u8::from(inverted) << slot;
    layout
}

/// A layout as the distance table sees it: its code, and the slots that hold position bits.
#[inline]
fn encode(layout: &Layout) -> (usize, u8) {
    (0..SLOTS).fold((0, 0), |(code, own), slot| {
        let symbol = layout.tokens[slot].min(FOREIGN);
        (code + usize::from(symbol) * PLACE_VALUE[slot], own | u8::from(symbol != FOREIGN) << slot)
    })
}

impl<'a> Pathfinder<'a> {
    pub fn new(task: &'a Task, group: &'a Group, steps: i64) -> Pathfinder<'a> {
        let halves = |stage| (stage, [false, true].map(|high| Moves::of(stage_move(stage, high))));
        let mut stages = Vec::from_iter(STAGES[task.options.target as usize].iter().map(halves));
        let allowed = task.moves(1);
        stages.retain(|(_, halves)| !allowed.and(halves[0]).is_empty());
        let bytes: u32 = group.addresses.iter().map(|positions| positions.count_ones()).sum();
        Pathfinder {
            task,
            group,
            stages,
            fewest_registers: (bytes as usize).div_ceil(REGISTER_BYTES),
            source_registers: group.addresses.iter().filter(|&&positions| positions != 0).count(),
            counts: FxHashMap::default(),
            visited: FxHashMap::default(),
            path: Path::at(group.layout),
            best: None,
            steps,
        }
    }

    #[inline]
    fn look_up(&self, code: usize, inverted: u8) -> usize {
        let rank = usize::from(u16::from_le_bytes([RANKS[2 * code], RANKS[2 * code + 1]]));
        let both_targets = DISTANCES[rank << SLOTS | usize::from(inverted)];
        usize::from(both_targets >> (4 * self.task.options.target as u8) & 15)
    }

    /// How many registers the group fills with these address bits inside.
    fn count(&mut self, inside: Address) -> usize {
        *self.counts.entry(inside & self.group.varying).or_insert_with(|| {
            self.group.keys(inside).iter().map(|keys| keys.count_ones() as usize).sum()
        })
    }

    /// The least that so many stages can cost: a stage at most halves or doubles the count.
    fn least_cost(&self, count: usize, stages: usize) -> usize {
        let least = |stage: usize| (count >> stage).max(self.source_registers >> (stages - stage));
        (0..stages).map(|stage| least(stage).max(self.fewest_registers)).sum()
    }

    /// The ways to start: what the unused slots may stand for, with or without a finishing step.
    fn starts(&mut self) -> Vec<(usize, Path)> {
        let layout = self.group.layout;
        let slots_with = |token| set_of((0..SLOTS).filter(|&at| layout.tokens[at] == token)) as u8;
        let (unused, repeated) = (slots_with(UNUSED), slots_with(REPEAT));
        let mut finishes = vec![(Finish::Nothing, 0)];
        if unused != 0 && self.task.allows(Op::Shift) {
            finishes.push((Finish::Shift, unused));
        }
        let bytes = (usize::from(POSITION as u8 & !(unused | repeated)) + 1).next_power_of_two();
        let widest = self.task.options.target.widest_broadcast_bytes();
        if self.task.allows(Op::Broadcast) && bytes <= widest {
            finishes.push((Finish::Broadcast { bytes }, (REGISTER_BYTES - bytes) as u8));
        }
        let results = self.count(self.group.inside(&layout));
        let (members, mut starts) = (&self.group.members, Vec::new());
        for (finish, free) in finishes {
            let mut layouts = Vec::new();
            self.bind(layout, unused & !free, free, &mut layouts);
            let nearest = layouts.iter().map(|&(distance, _)| distance).min().unwrap_or(0);
            layouts.retain(|&(distance, _)| distance <= nearest + 1);
            layouts.sort_by_key(|&(distance, _)| distance);
            starts.extend(layouts.into_iter().take(PATH_STARTS).map(|(distance, top)| {
                let moved = members.iter().filter(|it| it.position_in(&top) != it.position);
                let (cost, moves) = match finish {
                    Finish::Nothing => (0, Moves::default()),
                    Finish::Shift => (moved.count().min(results), Moves::of(Move::shift(1))),
                    Finish::Broadcast { .. } => (results, Moves::default()),
                };
                (distance, Path { finish, cost, moves, ..Path::at(top) })
            }));
        }
        // A shift that moves no result is the plain start again.
        starts.retain(|(_, start)| start.finish == Finish::Nothing || start.cost > 0);
        starts
    }

    /// Lets each `fixed` slot stand for a constant position bit, and each `free` one for any.
    fn bind(&self, layout: Layout, fixed: u8, free: u8, found: &mut Vec<(usize, Layout)>) {
        let Some(slot) = bits((fixed | free).into()).next() else {
            let (code, own) = encode(&layout);
            return found.push((self.look_up(code, layout.inverted & own), layout));
        };
        let (is_free, value) = (free >> slot & 1 == 1, layout.inverted >> slot & 1 == 1);
        let (fixed, free) = (fixed & !(1 << slot), free & !(1 << slot));
        let varying = if is_free { 0 } else { self.group.varying };
        let outside = POSITION & !self.group.inside(&layout) & !varying;
        let reach = if (fixed | free).count_ones() >= MANY_OPEN_SLOTS { 1 } else { SLOTS };
        for token in bits(outside.into()).filter(|token| token.abs_diff(slot) <= reach) {
            let inverted = !is_free && value != self.group.constant(token as Token);
            self.bind(entered(layout, slot, token as Token, inverted), fixed, free, found);
        }
        if !is_free || outside == 0 {
            self.bind(entered(layout, slot, UNUSED, value), fixed, free, found);
        }
    }

    pub fn search(&mut self) {
        let starts = self.starts();
        let length = |it: &(usize, Path)| it.0 + usize::from(it.1.finish != Finish::Nothing);
        let fewest = starts.iter().map(length).min().unwrap_or(0);
        for stages in fewest..=fewest + PATH_SLACK {
            self.visited.clear();
            for start in starts.iter().filter(|start| length(start) <= stages) {
                self.path = start.1.clone();
                self.extend(start.1.top, stages - length(start) + start.0);
            }
        }
    }

    fn improves(&self, cost: usize, constants: usize) -> [bool; 2] {
        let Some([shortest, least]) = &self.best else { return [true; 2] };
        let is_shorter = (cost, constants) < (shortest.cost, shortest.moves.len());
        [is_shorter, (cost + constants, cost) < (least.total(), least.cost)]
    }

    /// Tries every way to reach the sources in exactly `left` stages.
    fn extend(&mut self, layout: Layout, left: usize) {
        let inside = self.group.inside(&layout);
        let count = self.count(inside);
        let (cost, moves) = (self.path.cost, self.path.moves);
        let constants = moves.len();
        let least = cost + self.least_cost(count, left);
        let gains = self.improves(least, constants);
        if left == 0 {
            let best = self.best.get_or_insert_with(|| [self.path.clone(), self.path.clone()]);
            return (0..2).filter(|&it| gains[it]).for_each(|it| best[it] = self.path.clone());
        }
        if gains == [false; 2] || self.steps < 0 || !self.is_fresh(layout, left, cost + constants) {
            return;
        }
        let outside = !inside & (POSITION | self.group.varying);
        // Register bits are alike, so one stands for all.
        let registers = outside & !POSITION;
        let entrants = outside & POSITION | registers & registers.wrapping_neg();
        let any_inverted = layout.inverted & encode(&layout).1 != 0;
        let symbols = layout.tokens.map(|token| usize::from(token.min(FOREIGN)));
        let stages = self.stages.len();
        // Stages whose constants are loaded go first.
        for index in 0..2 * stages {
            let (stage, halves) = self.stages[index.checked_sub(stages).unwrap_or(index)];
            let is_loaded = !moves.and(halves[0].or(halves[1])).is_empty();
            if is_loaded != (index < stages) {
                continue;
            }
            if !is_loaded && self.improves(least, constants + 1) == [false; 2] {
                break;
            }
            self.steps -= 1;
            // The operands' code, without the cost of their layout.
            let weights = stage.operand_slot.iter().map(|&at| PLACE_VALUE.get(at).unwrap_or(&0));
            let code: usize = weights.zip(symbols).map(|(weight, symbol)| weight * symbol).sum();
            let inverted = (any_inverted || stage.inverts != 0).then(|| undo(stage, &layout));
            let flags = inverted.map_or(0, |operands| operands.inverted & encode(&operands).1);
            let Some(swap) = stage.swap else {
                if self.look_up(code, flags) < left {
                    self.descend((stage, undo(stage, &layout)), count, halves[0], left);
                }
                continue;
            };
            for token in bits((entrants | 1 << UNUSED).into()).map(|token| token as Token) {
                let code = code + usize::from(token.min(FOREIGN)) * PLACE_VALUE[swap.entering];
                let both_ways = token < FOREIGN && any_inverted;
                let ways = 1 + usize::from(both_ways || token == UNUSED);
                for inverted in [false, true].into_iter().take(ways) {
                    let flags = flags | u8::from(inverted && both_ways) << swap.entering;
                    if self.look_up(code, flags) < left {
                        let used = match token {
                            UNUSED => halves[usize::from(inverted)],
                            _ if self.group.varying >> token & 1 == 1 => halves[0].or(halves[1]),
                            _ => halves[usize::from(inverted != self.group.constant(token))],
                        };
                        let below = entered(undo(stage, &layout), swap.entering, token, inverted);
                        self.descend((stage, below), count, used, left);
                    }
                }
            }
        }
    }

    fn descend(&mut self, stage: (&'static Stage, Layout), count: usize, used: Moves, left: usize) {
        let (cost, moves) = (self.path.cost, self.path.moves);
        (self.path.cost, self.path.moves) = (cost + count, moves.or(used));
        self.path.stages.push(stage);
        self.steps -= 1;
        self.extend(stage.1, left - 1);
        self.path.stages.pop();
        (self.path.cost, self.path.moves) = (cost, moves);
    }

    fn is_fresh(&mut self, layout: Layout, left: usize, price: usize) -> bool {
        let (best, visits) = self.visited.entry((layout, left as u8)).or_insert((price, 0));
        if price < *best {
            (*best, *visits) = (price, 0);
        }
        *visits = visits.saturating_add(1);
        price == *best && *visits <= PATH_VISITS
    }

    /// For each two-register transpose, the cheapest path that repeats only it.
    pub fn single_transpose_paths(&mut self, cost_limit: usize) -> Vec<Path> {
        let most = (cost_limit / self.fewest_registers).min(SLOTS + PATH_SLACK);
        let stages =
            Vec::from_iter(self.stages.iter().map(|it| it.0).filter(|it| it.swap.is_some()));
        let repeat = |stage| (1..=most).find_map(|times| self.repeat(stage, times));
        stages.into_iter().filter_map(repeat).filter(|path| path.cost <= cost_limit).collect()
    }

    /// A slot's way through the stages is fixed, so its last place says what must enter it.
    fn repeat(&mut self, stage: &'static Stage, times: usize) -> Option<Path> {
        let next = |slot: usize, _| Some(stage.operand_slot[slot]).filter(|&slot| slot < SLOTS);
        let last_place = |slot, times| (0..times).try_fold(slot, next).map(|home| home as Token);
        let (group, entering) = (self.group, stage.swap?.entering);
        let mut layout = group.layout;
        for slot in 0..SLOTS {
            let Some(home) = last_place(slot, times) else { continue };
            let (token, inverted) = (layout.tokens[slot], layout.inverted >> slot & 1 == 1);
            let is_alike = group.varying >> home & 1 == 0 && inverted == group.constant(home);
            if (token != UNUSED || !is_alike) && (token != home || inverted) {
                return None;
            }
            layout = entered(layout, slot, home, false);
        }
        let mut path = Path::at(layout);
        for left in (0..times).rev() {
            let outside = !group.inside(&layout);
            // A slot that leaves again may as well halve the count until then.
            let passing = (outside & group.varying).checked_ilog2().map(|bit| bit as Token);
            let token = last_place(entering, left).or(passing).unwrap_or(UNUSED);
            if token != UNUSED && outside >> token & 1 == 0 {
                return None;
            }
            path.cost += self.count(!outside);
            layout = entered(undo(stage, &layout), entering, token, false);
            path.stages.push((stage, layout));
        }
        Some(path)
    }
}
