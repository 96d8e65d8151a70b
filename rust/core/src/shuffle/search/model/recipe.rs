//! Ways to build a register that have been priced, but not yet added to the pool.

use super::*;

/// Marks an id as that of a step in a [`Sketchpad`].
const SKETCHED: Id = 1 << 31;

#[derive(Clone, Copy, Debug)]
pub struct Recipe {
    pub root: Id,
    pub cost: u16,
    /// Select masks, each taken to be a new constant.
    pub masks: u16,
    /// How much of their input the instructions throw away, which later results might have used.
    pub waste: u16,
    pub moves: Moves,
}

impl Recipe {
    pub fn ready(id: Id) -> Recipe {
        Recipe { root: id, cost: 0, masks: 0, waste: 0, moves: Moves::default() }
    }
}

/// What an instruction and a new scalar constant add to a score.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Prices {
    pub instr: u32,
    pub constant: u32,
    pub waste: u32,
}

impl Prices {
    pub const INSTRUCTIONS_ONLY: Prices = Prices { instr: 4096, constant: 0, waste: 0 };
    /// Constants only break ties.
    pub const INSTRUCTIONS: Prices = Prices { instr: 4096, constant: 1, waste: 0 };
    /// Ties go to the recipe whose registers hold the most, then to that with fewer constants.
    pub const SHARING: Prices = Prices { instr: 4096, constant: 1, waste: 16 };
    /// The sum of both counts.
    pub const TOTAL: Prices = Prices { instr: 4096, constant: 4096, waste: 0 };

    pub fn of(self, cost: usize, constants: usize) -> u32 {
        cost as u32 * self.instr + constants as u32 * self.constant
    }

    pub fn score(self, recipe: &Recipe, loaded: Moves) -> u32 {
        let constants = recipe.moves.without(loaded).len() + usize::from(recipe.masks);
        self.of(recipe.cost.into(), constants) + u32::from(recipe.waste) * self.waste
    }
}

/// The bound on scores that admits fewer instructions than this, at any of the prices.
pub fn below(cost: usize) -> u32 {
    Prices::INSTRUCTIONS.of(cost, 0)
}

/// The best recipe so far for one want, and the score that another must be below.
pub struct Best {
    pub recipe: Option<Recipe>,
    pub bound: u32,
    /// The constants that cost nothing.
    pub loaded: Moves,
    prices: Prices,
}

impl Best {
    pub fn new(prices: Prices, loaded: Moves, bound: u32) -> Best {
        Best { recipe: None, bound, loaded, prices }
    }

    pub fn offer(&mut self, recipe: impl Into<Option<Recipe>>) {
        let Some(recipe) = recipe.into() else { return };
        let score = self.prices.score(&recipe, self.loaded);
        if score < self.bound {
            (self.recipe, self.bound) = (Some(recipe), score);
        }
    }

    /// A better recipe has fewer instructions than this.
    pub fn cost_limit(&self) -> usize {
        self.bound.div_ceil(self.prices.instr) as usize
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
        let waste = match kind {
            Kind::Move(one) if one.mode().is_some_and(|mode| mode.has_two_inputs()) => 1 - second,
            Kind::Splat(_) | Kind::Broadcast { .. } => 3,
            _ => 0,
        };
        Recipe {
            root: SKETCHED | (self.steps.len() - 1) as Id,
            cost: 1 + lhs.cost + second * rhs.cost,
            masks: u16::from(matches!(kind, Kind::Select(_))) + lhs.masks + second * rhs.masks,
            waste: waste + lhs.waste + second * rhs.waste,
            moves: kind.moves().or(lhs.moves).or(rhs.moves),
        }
    }

    pub fn apply(&mut self, kind: Kind, operand: Recipe) -> Recipe {
        self.join(kind, operand, operand)
    }

    /// `value`, with the lanes that `select` takes from a move of it. It is paid for once.
    pub fn blend(&mut self, value: Recipe, one: Move, select: Kind) -> Recipe {
        let moved = self.apply(Kind::Move(one), value);
        self.join(select, Recipe::ready(value.root), moved)
    }

    pub fn sketch(&mut self, instr: Instr) -> Recipe {
        self.join(instr.kind, Recipe::ready(instr.lhs), Recipe::ready(instr.rhs))
    }

    /// Adds a recipe to the pool, and forgets all the others.
    pub fn build(&mut self, recipe: Recipe, pool: &mut Pool) -> Id {
        let id = self.build_step(recipe.root, pool, &mut Vec::with_capacity(recipe.cost.into()));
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
