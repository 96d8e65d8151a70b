//! Whole plans from the searches for one register: each result may use all that came before.

use super::stream::Stream;
use crate::hw::modes::REGISTER_BYTES;
use crate::shuffle::MAX_REGISTERS;
use crate::shuffle::search::exact::step::{Repertoire, first_instructions};
use crate::shuffle::search::model::draft::Draft;
use crate::shuffle::search::model::instr::{Id, Instr, Kind, Partial, moves_in};
use crate::shuffle::search::model::moves::{Move, Moves};
use crate::shuffle::search::model::pool::Pool;
use crate::shuffle::search::model::task::Task;
use crate::shuffle::search::model::want::{
    Address, Want, bits, position_of, register_of, whole_lanes,
};
use crate::shuffle::search::register::benes::Columns;
use crate::shuffle::search::register::{Tactics, Workshop};

/// For each input, another.
type Renaming = [Id; MAX_REGISTERS];

pub struct Assembly<'t> {
    task: &'t Task,
    pool: Pool<'t>,
    workshop: Workshop,
    pub wants: Vec<Want>,
    /// The wants that took a full search, with their registers.
    searched: Vec<(Want, Id)>,
    loaded: Moves,
    masks: usize,
}

impl<'t> Assembly<'t> {
    pub fn new(task: &'t Task, grain: usize) -> Assembly<'t> {
        Assembly {
            task,
            pool: Pool::new(task, grain),
            workshop: Workshop::default(),
            wants: task.results_at(grain),
            searched: Vec::new(),
            loaded: Moves::default(),
            masks: 0,
        }
    }

    pub fn repertoire(&self) -> Repertoire {
        Repertoire::full(&self.pool)
    }

    pub fn first_instructions(&self) -> Vec<Instr> {
        first_instructions(&self.pool)
    }

    pub fn steps_taken(&self) -> i64 {
        self.workshop.steps_taken
    }

    fn restart(&mut self) {
        self.pool.truncate(self.task.inputs.len());
        self.pool.given = self.pool.len();
        self.searched.clear();
        (self.loaded, self.masks) = (Moves::default(), 0);
    }

    fn cost(&self) -> usize {
        self.pool.len() - self.task.inputs.len() + self.task.scalar_count()
    }

    /// Plans the results one after another, and gives up once the score must reach `bound`.
    /// The variant chooses the result to start at and the direction.
    pub fn in_turn(
        &mut self,
        start: Option<&Partial>,
        tactics: Tactics,
        bound: u32,
    ) -> Option<Draft> {
        self.restart();
        let mut results = vec![None; self.wants.len()];
        if let Some(start) = start {
            start.instrs[self.task.inputs.len()..]
                .iter()
                .for_each(|&instr| _ = self.pool.append(instr));
            self.loaded = moves_in(&start.instrs);
            self.pool.given = self.pool.len();
            results.clone_from(&start.results);
        }
        let (count, turn) = (results.len(), tactics.variant as usize / 8);
        let order = (0..count).map(|index| {
            (if tactics.variant & 2 == 0 { index } else { count - 1 - index } + turn) % count
        });
        let open: Vec<usize> = order
            .filter(|&index| results[index].is_none() && self.wants[index].lanes != 0)
            .collect();
        let mut to_come = open.iter().filter(|&&index| self.task.needs_own_register[index]).count();
        for index in open {
            to_come -= usize::from(self.task.needs_own_register[index]);
            let room = bound.checked_sub(
                tactics.prices.of(self.cost() + to_come, self.loaded.len() + self.masks),
            )?;
            results[index] = Some(self.make(&self.wants[index].clone(), tactics, room)?);
        }
        Some(Draft::new(self.task, &self.pool.instrs, &results))
    }

    pub fn by_streams(&mut self, streams: &[Stream], tactics: Tactics) -> Option<Draft> {
        self.restart();
        let mut results = vec![None; self.wants.len()];
        for stream in streams {
            let mut level: Vec<Option<Id>> = Vec::new();
            for wants in &stream.levels {
                if stream.zips && level.len() % 2 == 1 && tactics.repertoire.moves.shifts != 0 {
                    self.realign_second_half(&level);
                }
                level = self.make_all(wants, tactics)?;
            }
            stream.results.iter().zip(level).for_each(|(&index, id)| results[index] = id);
        }
        Some(Draft::new(self.task, &self.pool.instrs, &results))
    }

    /// The second half of an odd stream starts in the middle of a register.
    fn realign_second_half(&mut self, level: &[Option<Id>]) {
        for index in level.len() / 2..level.len() {
            if let (Some(lhs), Some(rhs)) = (level[index], level[(index + 1).min(level.len() - 1)])
            {
                self.pool.add(Instr {
                    kind: Kind::Move(Move::shift(REGISTER_BYTES / 2)),
                    lhs,
                    rhs,
                });
            }
        }
    }

    pub fn by_columns(&mut self, columns: &Columns, tactics: Tactics) -> Option<Draft> {
        self.restart();
        columns.build_inward(&mut self.pool);
        self.pool.given = self.pool.len();
        let middle = self.make_all(&columns.middle, tactics)?;
        let results = columns.build_outward(&mut self.pool, middle);
        let results: Vec<_> = self
            .wants
            .iter()
            .zip(results)
            .map(|(want, id)| id.filter(|_| want.lanes != 0))
            .collect();
        Some(Draft::new(self.task, &self.pool.instrs, &results))
    }

    /// Moves each source's lanes to their places in all results at once, and then selects.
    pub fn by_sources(&mut self, tactics: Tactics, bound: u32) -> Option<Draft> {
        self.restart();
        let mut layers: Vec<(usize, Want)> = Vec::new();
        let mut parts: Vec<Vec<(usize, u64)>> = Vec::new();
        for want in &self.wants {
            let place = |source: usize| {
                let own = want.entries().filter(|&(_, address)| register_of(address) == source);
                let piece = want.only(own.fold(0, |lanes, (position, _)| lanes | 1 << position));
                let layer = layers
                    .iter()
                    .position(|(known, layer)| *known == source && layer.agrees_with(&piece));
                let layer = layer.unwrap_or_else(|| {
                    layers.push((source, Want::NOTHING));
                    layers.len() - 1
                });
                piece
                    .entries()
                    .for_each(|(position, address)| _ = layers[layer].1.put(position, address));
                (layer, piece.lanes)
            };
            parts.push(bits(want.registers()).map(place).collect());
        }
        let selects: usize = parts.iter().map(|parts| parts.len().saturating_sub(1)).sum();
        let mut moved = Vec::new();
        for (_, layer) in &layers {
            let room = bound.checked_sub(tactics.prices.of(self.cost() + selects, 0))?;
            moved.push(self.make(layer, tactics, room)?);
        }
        let join = |parts: &Vec<(usize, u64)>| {
            let (&(first, _), rest) = parts.split_first()?;
            Some(rest.iter().fold(moved[first], |lhs, &(layer, lanes)| {
                let kind = Kind::Select(whole_lanes(lanes, self.pool.grain));
                self.pool.add(Instr { kind, lhs, rhs: moved[layer] })
            }))
        };
        let results: Vec<_> = parts.iter().map(join).collect();
        Some(Draft::new(self.task, &self.pool.instrs, &results))
    }

    fn make_all(&mut self, wants: &[Want], tactics: Tactics) -> Option<Vec<Option<Id>>> {
        let make = |want: &Want| {
            if want.lanes == 0 { Some(None) } else { self.make(want, tactics, u32::MAX).map(Some) }
        };
        wants.iter().map(make).collect()
    }

    fn make(&mut self, want: &Want, tactics: Tactics, bound: u32) -> Option<Id> {
        let start = self.pool.len();
        self.workshop.steps_taken += 16;
        let id = match self
            .searched
            .iter()
            .find_map(|(model, id)| Some((self.renaming(model, want)?, *id)))
        {
            Some((renaming, model)) => self.copy_or_better(want, model, &renaming, tactics),
            None => {
                let recipe = self
                    .workshop
                    .solve(&self.pool, want, tactics, self.loaded, bound)
                    .or_else(|| {
                        let is_last_resort = bound > u32::MAX / 2 && tactics.beam > 0;
                        is_last_resort.then(|| {
                            self.workshop.solve_by_zips(&self.pool, want, tactics, self.loaded)
                        })?
                    })?;
                let id = self.workshop.pad.build(recipe, &mut self.pool);
                self.searched.extend((recipe.cost > 1).then(|| (want.clone(), id)));
                self.masks += usize::from(recipe.masks);
                id
            }
        };
        self.loaded = self.loaded.or(moves_in(&self.pool.instrs[start..]));
        Some(id)
    }

    /// How `want` follows from `model` by taking other source registers, if it does.
    fn renaming(&self, model: &Want, want: &Want) -> Option<Renaming> {
        if want.lanes & !model.lanes != 0 {
            return None;
        }
        let (mut renaming, mut fixed): (Renaming, u64) =
            (std::array::from_fn(|input| input as Id), 0);
        for (position, address) in want.entries() {
            let old = model.at[position];
            let (from, to) = (register_of(old), register_of(address) as Id);
            let is_alike = position_of(old) == position_of(address)
                && self.task.is_scalar(old) == self.task.is_scalar(address);
            if !is_alike || (fixed >> from & 1 == 1 && renaming[from] != to) {
                return None;
            }
            (renaming[from], fixed) = (to, fixed | 1 << from);
        }
        Some(renaming)
    }

    /// Repeats the instructions of `model` on other sources, unless the pool offers a short cut.
    fn copy_or_better(
        &mut self,
        want: &Want,
        model: Id,
        renaming: &Renaming,
        tactics: Tactics,
    ) -> Id {
        let start = self.pool.len();
        let copy = self.copy(model, renaming, &mut vec![None; start]);
        let added = self.pool.len() - start;
        self.pool.hidden[start..].fill(true);
        let quick = Tactics {
            beam: 0,
            splits: 0,
            depth: tactics.depth.min(tactics.depth_for_copies),
            ..tactics
        };
        let shorter = self.workshop.solve(
            &self.pool,
            want,
            quick,
            self.loaded,
            tactics.prices.of(added + usize::from(tactics.variant % 2 == 1), 0),
        );
        self.pool.hidden[start..].fill(false);
        let Some(recipe) = shorter else { return copy };
        self.pool.truncate(start);
        self.workshop.pad.build(recipe, &mut self.pool)
    }

    fn copy(&mut self, id: Id, renaming: &Renaming, copies: &mut [Option<Id>]) -> Id {
        if let Some(copy) = copies[id as usize] {
            return copy;
        }
        let instr = self.pool.instrs[id as usize];
        let copy = match instr.kind {
            Kind::Input => renaming[id as usize],
            Kind::Splat(address) => {
                let (input, position) =
                    (renaming[register_of(address)] as usize, position_of(address));
                // A shorter source may lack this lane, and then the copy has no use for it.
                if self.task.inputs[input].wanted >> position & 1 == 0 {
                    return id;
                }
                self.pool.add(Instr {
                    kind: Kind::Splat((input * REGISTER_BYTES + position) as Address),
                    ..instr
                })
            }
            _ => {
                let instr = instr.renumbered(|operand| self.copy(operand, renaming, copies));
                self.pool.add(instr)
            }
        };
        *copies[id as usize].insert(copy)
    }
}
