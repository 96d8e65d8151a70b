//! Whole plans from the searches for one register: each result may use all that came before.

use std::cell::OnceCell;

use crate::shuffle::search::exact::tree::Tactics;
use crate::shuffle::search::model::*;
use crate::shuffle::search::register::{Workshop, benes::Network};

pub struct Assembly<'t> {
    pub pool: Pool<'t>,
    pub wants: Vec<Want>,
    pad: Sketchpad,
    network: OnceCell<Option<Network>>,
    loaded: Moves,
    masks: usize,
}

impl<'t> Assembly<'t> {
    pub fn new(task: &'t Task, grain: usize) -> Assembly<'t> {
        let (pool, wants) = (Pool::new(task, grain), task.results_at(grain));
        let (pad, network, loaded) = Default::default();
        Assembly { pool, wants, pad, network, loaded, masks: 0 }
    }

    /// Back to the inputs, and then these instructions.
    pub fn restart(&mut self, seed: &[Instr]) -> &mut Self {
        self.pool.truncate(self.pool.task.inputs.len());
        seed.iter().for_each(|&instr| _ = self.pool.append(instr));
        (self.pool.given, self.loaded, self.masks) = (self.pool.len(), moves_in(seed), 0);
        self
    }

    /// Plans the results one after another, and gives up once the score must reach `bound`.
    pub fn in_turn(&mut self, how: Tactics, bound: u32) -> Option<Draft> {
        let (task, count, ties) = (self.pool.task, self.wants.len(), how.ties);
        let (mut results, mut to_come) = (vec![None; count], task.distinct_results().count());
        for turn in 0..count {
            let index =
                (if ties.backwards { count - 1 - turn } else { turn } + ties.first_result) % count;
            to_come -= usize::from(task.needs_own_register[index]);
            let room = bound.checked_sub(how.prices.of(to_come, 0))?;
            results[index] = self.make(&self.wants[index].clone(), how, room)?;
        }
        Some(self.pool.draft(&results))
    }

    /// A register for each want that asks for anything, unless the score must reach `bound`.
    pub fn make_all(&mut self, wants: &[Want], how: Tactics, bound: u32) -> Option<Ids> {
        wants.iter().map(|want| self.make(want, how, bound)).collect()
    }

    fn make(&mut self, want: &Want, how: Tactics, bound: u32) -> Option<Option<Id>> {
        let (task, start, loaded) = (self.pool.task, self.pool.len(), self.loaded);
        if want.lanes == 0 || task.meter.is_stopped() {
            return (want.lanes == 0).then_some(None);
        }
        let cost = start - task.inputs.len() + task.scalar_count();
        let room = bound.checked_sub(how.prices.of(cost, loaded.len() + self.masks))?;
        task.meter.charge(STEPS_PER_WANT, 0);
        self.pool.index();
        let mut workshop =
            Workshop { pool: &self.pool, pad: &mut self.pad, network: &self.network };
        let must_succeed = room > u32::MAX / 2 && how.beam > 0;
        let recipe = workshop.solve(want, how, loaded, room);
        let recipe = recipe
            .or_else(|| must_succeed.then(|| workshop.solve_by_zips(want, how, loaded))?)?;
        let id = self.pad.build(recipe, &mut self.pool);
        self.loaded = loaded.or(moves_in(&self.pool.instrs[start..]));
        self.masks += usize::from(recipe.masks);
        Some(Some(id))
    }
}
