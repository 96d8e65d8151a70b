//! Whole plans from the searches for one register: each result may use all that came before.

use crate::hw::modes::REGISTER_BYTES;
use crate::shuffle::MAX_REGISTERS;
use crate::shuffle::search::exact::step::Repertoire;
use crate::shuffle::search::limits::*;
use crate::shuffle::search::model::*;
use crate::shuffle::search::register::{Tactics, Workshop};

/// For each input, another.
type Renaming = [Id; MAX_REGISTERS];

pub struct Assembly<'t> {
    task: &'t Task<'t>,
    pub pool: Pool<'t>,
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

    /// Back to the inputs alone.
    pub fn restart(&mut self) -> &mut Self {
        self.pool.truncate(self.task.inputs.len());
        self.pool.given = self.pool.len();
        self.searched.clear();
        (self.loaded, self.masks) = (Moves::default(), 0);
        self
    }

    pub fn draft(&self, results: &[Option<Id>]) -> Draft {
        Draft::new(self.task, &self.pool.instrs, results)
    }

    /// What the next register may score if `to_come` more take an instruction each.
    fn room(&self, bound: u32, to_come: usize, tactics: Tactics) -> Option<u32> {
        let cost = self.pool.len() - self.task.inputs.len() + self.task.scalar_count();
        bound.checked_sub(tactics.prices.of(cost + to_come, self.loaded.len() + self.masks))
    }

    /// Plans the results one after another, and gives up once the score must reach `bound`.
    /// It starts from the instructions of `seed`, if there are any after the inputs.
    pub fn in_turn(&mut self, seed: &[Instr], tactics: Tactics, bound: u32) -> Option<Draft> {
        self.restart();
        seed.iter().skip(self.pool.len()).for_each(|&instr| _ = self.pool.append(instr));
        (self.loaded, self.pool.given) = (moves_in(seed), self.pool.len());
        let mut results = vec![None; self.wants.len()];
        let (count, ties) = (results.len(), tactics.ties);
        let order = (0..count).map(|index| {
            (if ties.backwards { count - 1 - index } else { index } + ties.first_result) % count
        });
        let open: Vec<usize> = order.filter(|&index| self.wants[index].lanes != 0).collect();
        let mut to_come = open.iter().filter(|&&index| self.task.needs_own_register[index]).count();
        for index in open {
            to_come -= usize::from(self.task.needs_own_register[index]);
            let room = self.room(bound, to_come, tactics)?;
            results[index] = Some(self.make(&self.wants[index].clone(), tactics, room)?);
        }
        Some(self.draft(&results))
    }

    /// A register for each want that asks for anything, unless the score must reach `bound`.
    pub fn make_all(
        &mut self,
        wants: &[Want],
        tactics: Tactics,
        bound: u32,
    ) -> Option<Vec<Option<Id>>> {
        let make = |want: &Want| match want.lanes {
            0 => Some(None),
            _ => self.make(want, tactics, self.room(bound, 0, tactics)?).map(Some),
        };
        wants.iter().map(make).collect()
    }

    fn make(&mut self, want: &Want, tactics: Tactics, bound: u32) -> Option<Id> {
        if self.task.meter.is_stopped() {
            return None;
        }
        let start = self.pool.len();
        self.task.meter.charge(STEPS_PER_WANT, 0);
        self.pool.index();
        let id = match self
            .searched
            .iter()
            .find_map(|(model, id)| Some((self.renaming(model, want)?, *id)))
        {
            Some((renaming, model)) => self.copy_or_better(want, model, &renaming, tactics),
            None => {
                let mut recipe = self.workshop.solve(&self.pool, want, tactics, self.loaded, bound);
                if recipe.is_none() && bound > u32::MAX / 2 && tactics.beam > 0 {
                    recipe = self.workshop.solve_by_zips(&self.pool, want, tactics, self.loaded);
                }
                let recipe = recipe?;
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
        // The copy is not indexed yet, so this search does not see it.
        let quick =
            Tactics { depth: tactics.depth.min(tactics.depth_for_copies), ..tactics.only_trees() };
        let shorter = self.workshop.solve(
            &self.pool,
            want,
            quick,
            self.loaded,
            tactics.prices.of(added + usize::from(tactics.ties.prefers_new), 0),
        );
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
