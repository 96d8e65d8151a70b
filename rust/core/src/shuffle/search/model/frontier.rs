//! The plans worth keeping: the trade-offs between instructions, scalar constants and registers.

use super::*;
use crate::shuffle::Plan;

/// The cost while there is no plan: above any real one, and small enough to price.
const NO_PLAN: usize = 1 << 18;

struct Entry {
    draft: Draft,
    /// In its best order, if it took that to tell whether it fits the registers.
    plan: Option<Plan>,
    fits: bool,
}

pub struct Frontier<'t> {
    task: &'t Task<'t>,
    /// Cheapest first, and of equally cheap ones first those that fit.
    entries: Vec<Entry>,
    strategy: &'static str,
    /// The least cost of a plan that this strategy has added.
    pub least_kept: Option<usize>,
}

/// Whether `draft` is no better than `other`, whichever constants are loaded already.
fn is_beaten(draft: &Draft, other: &Draft) -> bool {
    let extra =
        other.moves.without(draft.moves).len() + other.mask_count.saturating_sub(draft.mask_count);
    other.cost + extra < draft.cost || (other.cost <= draft.cost && extra == 0)
}

impl Entry {
    fn beats(&self, other: &Entry) -> bool {
        self.fits >= other.fits && is_beaten(&other.draft, &self.draft)
    }

    fn rank(&self) -> (usize, bool, usize) {
        (self.draft.cost, !self.fits, self.draft.constants())
    }
}

impl<'t> Frontier<'t> {
    pub fn new(task: &'t Task) -> Frontier<'t> {
        Frontier { task, entries: Vec::new(), strategy: "", least_kept: None }
    }

    /// Credits the next plans to this strategy.
    pub fn begin(&mut self, strategy: &'static str) {
        (self.strategy, self.least_kept) = (strategy, None);
    }

    pub fn offer(&mut self, draft: impl Into<Option<Draft>>) {
        let Some(mut draft) = draft.into() else { return };
        if self.entries.iter().any(|other| other.fits && is_beaten(&draft, &other.draft)) {
            return;
        }
        if draft.origin.is_empty() {
            draft.origin = self.strategy;
        }
        let plan = (!draft.surely_fits(self.task)).then(|| draft.to_plan(self.task).reordered());
        let fits = plan.as_ref().is_none_or(|plan| plan.pressure().fits(self.task.options.target));
        let entry = Entry { draft, plan, fits };
        if self.entries.iter().any(|other| other.beats(&entry)) {
            return;
        }
        self.least_kept = Some(self.least_kept.unwrap_or(NO_PLAN).min(entry.draft.cost));
        self.entries.retain(|other| !entry.beats(other));
        let place = self.entries.partition_point(|other| other.rank() <= entry.rank());
        self.entries.insert(place, entry);
        if self.entries.len() > MOST_PLANS {
            let first_fit = self.entries.iter().position(|entry| entry.fits);
            let spare = (1..self.entries.len()).filter(|&index| Some(index) != first_fit);
            let worst = spare.max_by_key(|&index| self.entries[index].draft.total());
            self.entries.remove(worst.unwrap_or(MOST_PLANS));
        }
    }

    pub fn drafts(&self) -> impl Iterator<Item = &Draft> {
        self.entries.iter().map(|entry| &entry.draft)
    }

    pub fn best(&self) -> Option<&Draft> {
        self.drafts().next()
    }

    /// The score that a plan must be below to be the best at these prices.
    pub fn bound(&self, prices: Prices) -> u32 {
        self.drafts().map(|draft| draft.score(prices)).min().unwrap_or(u32::MAX)
    }

    pub fn least_cost(&self) -> usize {
        self.best().map_or(NO_PLAN, |draft| draft.cost)
    }

    /// The fewest instructions and constants together.
    pub fn least_total(&self) -> usize {
        self.drafts().map(Draft::total).min().unwrap_or(NO_PLAN)
    }

    pub fn into_plans(self) -> Vec<Plan> {
        let ordered =
            |entry: Entry| entry.plan.unwrap_or_else(|| entry.draft.to_plan(self.task).reordered());
        self.entries.into_iter().map(ordered).collect()
    }
}
