//! Ways to build a register that have been priced, but not yet added to the pool.

use super::instr::{Id, Instr, Kind};
use super::moves::Moves;
use super::pool::Pool;

/// Marks an id as that of a step in a [`Sketchpad`].
const SKETCHED: Id = 1 << 31;

#[derive(Clone, Copy, Debug)]
pub struct Recipe {
    pub root: Id,
    pub cost: u16,
    /// Select masks, each taken to be a new constant.
    pub masks: u16,
    pub moves: Moves,
}

impl Recipe {
    pub fn ready(id: Id) -> Recipe {
        Recipe { root: id, cost: 0, masks: 0, moves: Moves::default() }
    }
}

/// What an instruction and a new scalar constant add to a score.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Prices {
    pub instr: u32,
    pub constant: u32,
}

impl Prices {
    /// Constants only break ties.
    pub const INSTRUCTIONS: Prices = Prices { instr: 256, constant: 1 };
    /// The sum of both counts.
    pub const TOTAL: Prices = Prices { instr: 256, constant: 256 };

    pub fn of(self, cost: usize, constants: usize) -> u32 {
        cost as u32 * self.instr + constants as u32 * self.constant
    }

    pub fn score(self, recipe: &Recipe, loaded: Moves) -> u32 {
        self.of(recipe.cost.into(), recipe.moves.without(loaded).len() + usize::from(recipe.masks))
    }
}

/// The steps of every recipe under consideration.
#[derive(Default)]
pub struct Sketchpad {
    steps: Vec<Instr>,
}

impl Sketchpad {
    /// An instruction on two operands. They may be one recipe, which then counts once.
    pub fn join(&mut self, kind: Kind, lhs: Recipe, rhs: Recipe) -> Recipe {
        self.steps.push(Instr { kind, lhs: lhs.root, rhs: rhs.root });
        let second = u16::from(lhs.root != rhs.root);
        Recipe {
            root: SKETCHED | (self.steps.len() - 1) as Id,
            cost: 1 + lhs.cost + second * rhs.cost,
            masks: u16::from(matches!(kind, Kind::Select(_))) + lhs.masks + second * rhs.masks,
            moves: kind.moves().or(lhs.moves).or(rhs.moves),
        }
    }

    pub fn apply(&mut self, kind: Kind, operand: Recipe) -> Recipe {
        self.join(kind, operand, operand)
    }

    pub fn sketch(&mut self, instr: Instr) -> Recipe {
        self.join(instr.kind, Recipe::ready(instr.lhs), Recipe::ready(instr.rhs))
    }

    /// Adds a recipe to the pool, and forgets all the others.
    pub fn build(&mut self, recipe: Recipe, pool: &mut Pool) -> Id {
        let id = self.build_step(recipe.root, pool, &mut Vec::new());
        self.steps.clear();
        id
    }

    fn build_step(&self, id: Id, pool: &mut Pool, built: &mut Vec<(Id, Id)>) -> Id {
        if id & SKETCHED == 0 {
            return id;
        }
        if let Some(&(_, done)) = built.iter().rev().find(|&&(step, _)| step == id) {
            return done;
        }
        let instr = self.steps[(id ^ SKETCHED) as usize]
            .renumbered(|operand| self.build_step(operand, pool, built));
        let done = pool.add(instr);
        built.push((id, done));
        done
    }
}
