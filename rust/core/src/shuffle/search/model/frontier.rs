//! The plans worth keeping: the trade-offs between instructions and scalar constants.

use super::draft::Draft;
use super::recipe::Prices;

const MOST_PLANS: usize = 8;
/// The cost while there is no plan: above any real one, and small enough to price.
const NO_PLAN: usize = 1 << 18;

pub struct Frontier {
    /// Cheapest first.
    pub drafts: Vec<Draft>,
    pub lower_bound: usize,
}

/// Whether `draft` is no better than `other`, whichever constants are loaded already.
fn is_beaten(draft: &Draft, other: &Draft) -> bool {
    let extra =
        other.moves.without(draft.moves).len() + other.mask_count.saturating_sub(draft.mask_count);
    other.cost + extra < draft.cost || (other.cost <= draft.cost && extra == 0)
}

impl Frontier {
    pub fn new(lower_bound: usize) -> Frontier {
        Frontier { drafts: Vec::new(), lower_bound }
    }

    pub fn offer_any(&mut self, draft: Option<Draft>) {
        draft.into_iter().for_each(|draft| self.offer(draft));
    }

    pub fn offer(&mut self, draft: Draft) {
        if self.drafts.iter().any(|other| is_beaten(&draft, other)) {
            return;
        }
        self.drafts.retain(|other| !is_beaten(other, &draft));
        let key = |draft: &Draft| (draft.cost, draft.constants());
        let place = self.drafts.partition_point(|other| key(other) <= key(&draft));
        self.drafts.insert(place, draft);
        if self.drafts.len() > MOST_PLANS {
            let worst = (1..self.drafts.len()).max_by_key(|&index| self.drafts[index].total());
            self.drafts.remove(worst.unwrap_or(MOST_PLANS));
        }
    }

    /// The score that a plan must be below to be the best at these prices.
    pub fn bound(&self, prices: Prices) -> u32 {
        self.drafts.iter().map(|draft| draft.score(prices)).min().unwrap_or(u32::MAX)
    }

    pub fn least_cost(&self) -> usize {
        self.drafts.first().map_or(NO_PLAN, |draft| draft.cost)
    }

    /// The fewest instructions and constants together.
    pub fn least_total(&self) -> usize {
        self.drafts.iter().map(Draft::total).min().unwrap_or(NO_PLAN)
    }

    pub fn is_shortest(&self) -> bool {
        self.least_cost() <= self.lower_bound
    }

    /// False if only a shorter plan, or one with no constant at all, could have a smaller total.
    pub fn may_save_constants(&self) -> bool {
        self.least_total() > self.least_cost() + 1
    }
}
