//! The most that channels could still pay into an account.
//!
//! Where several channels share the work, none of them has to do any part of it, so none is run.
//! The demand fails only if all of them together cannot meet it.

use rustc_hash::FxHashMap;

use super::lane::{Cursor, Lane};
use super::{AccountId, Flow, LaneId};
use crate::txn::analysis::design::array::Ending;
use crate::txn::analysis::design::cause::Resource;

pub const ENDLESS: i64 = i64::MAX;
/// A lane with more tasks than this still to run counts as endless, which keeps the time linear.
const MOST_JOBS: usize = 64;

/// The most that each account can come to hold. One that is being worked out counts as endless.
type Bounds = FxHashMap<AccountId, i64>;

impl Flow<'_> {
    /// If an account's suppliers cannot cover it, the one that can give least.
    pub(super) fn weakest_of_too_few(&mut self, id: AccountId) -> Option<LaneId> {
        let (account, mut bounds) = (&self.accounts[id], Bounds::default());
        let working =
            || account.suppliers.iter().copied().filter(|&lane| self.lanes[lane].has_work());
        let each: Vec<_> = working().map(|lane| (self.most(lane, id, &mut bounds), lane)).collect();
        let mut most = each.iter().fold(0i64, |sum, &(most, _)| sum.saturating_add(most));
        // Each was allowed the whole of what it draws on, though they may have to share it.
        for &draw in &self.lanes[each.first()?.1].draws {
            let rates = working().map(|lane| best_rate(&self.lanes[lane], id, draw));
            if let Some(rates) = rates.collect::<Option<Vec<_>>>() {
                let rate = rates.iter().map(|each| each.0).max()?.max(1);
                let shared = self.most_held(draw, &mut bounds).saturating_mul(rate);
                most = most.min(rates.iter().fold(shared, |sum, each| sum.saturating_add(each.1)));
            }
        }
        let too_few = most != ENDLESS && account.balance.saturating_add(most) < 0;
        each.into_iter().min().map(|(_, lane)| lane).filter(|_| too_few)
    }

    pub(super) fn most_from(&self, lane: LaneId, account: AccountId) -> i64 {
        self.most(lane, account, &mut Bounds::default())
    }

    fn most(&self, id: LaneId, account: AccountId, bounds: &mut Bounds) -> i64 {
        let lane = &self.lanes[id];
        if lane.waiting && self.contested == 0 {
            return 0;
        }
        if lane.waiting || lane.loose || lane.jobs.len() - lane.cursor.job > MOST_JOBS {
            return ENDLESS;
        }
        let is_lock = |id: AccountId| matches!(self.accounts[id].resource, Resource::Lock(_));
        let mut most = paid_within(lane, account, None, false);
        for &draw in &lane.draws {
            let allowance = self.most_held(draw, bounds);
            if allowance != ENDLESS {
                let word_by_word = !is_lock(draw) && !is_lock(account);
                most = most.min(paid_within(lane, account, Some((draw, allowance)), word_by_word));
            }
        }
        most
    }

    fn most_held(&self, id: AccountId, bounds: &mut Bounds) -> i64 {
        let account = &self.accounts[id];
        if let Some(&known) = bounds.get(&id).or(account.open.then_some(&ENDLESS)) {
            return known;
        }
        bounds.insert(id, ENDLESS);
        let mut total = account.balance;
        for &lane in &account.suppliers {
            total = match self.most(lane, id, bounds) {
                ENDLESS => return ENDLESS,
                most => total.saturating_add(most),
            };
        }
        // What a waiting channel has drawn, it may not have got before the others.
        if account.consumers.iter().any(|&lane| self.lanes[lane].waiting) {
            return ENDLESS;
        }
        bounds.insert(id, total.max(0));
        total.max(0)
    }
}

/// The most that a lane pays into `account` for a unit that it draws, and what its current step
/// still pays. `None` if some step pays without drawing.
fn best_rate(lane: &Lane, account: AccountId, draw: AccountId) -> Option<(i64, i64)> {
    let jobs = Some(&lane.jobs[lane.cursor.job..]).filter(|jobs| jobs.len() <= MOST_JOBS)?;
    let mut rate = 0;
    for step in jobs.iter().flat_map(|job| lane.steps_of(job)) {
        if let (payment @ 1.., cost) =
            (lane.payment(step, None, account), lane.cost(step, None, draw))
        {
            rate = rate.max((payment + cost - 1).checked_div(cost)?);
        }
    }
    let current = lane.steps_of(jobs.first()?).get(lane.cursor.position);
    let begun = current.filter(|_| lane.cursor.moved.is_some());
    Some((rate, begun.map_or(0, |step| lane.payment(step, lane.cursor.moved, account))))
}

/// What a lane's tasks pay into `account` before they have drawn more than an allowance.
/// `word_by_word` counts the step at which that happens, of which a part may be done.
fn paid_within(
    lane: &Lane,
    account: AccountId,
    limit: Option<(AccountId, i64)>,
    word_by_word: bool,
) -> i64 {
    let cost = |step, moved| limit.map_or(0, |(draw, _)| lane.cost(step, moved, draw));
    let (mut left, mut paid, mut cursor) = (limit.map_or(0, |limit| limit.1), 0i64, lane.cursor);
    for job in &lane.jobs[cursor.job..] {
        let Cursor { position, moved, runs_done, .. } = std::mem::take(&mut cursor);
        let steps = lane.steps_of(job);
        let lap = &steps[job.lap_start()..];
        let mut laps = match job.ending {
            Ending::Last => i64::from(job.runs - runs_done) - 1,
            Ending::Ring(_) => ENDLESS,
            Ending::Invalid(_) => 0,
        };
        let (mut walk, mut moved) = (&steps[position..], moved);
        loop {
            for step in walk {
                let (moved, payment) = (moved, lane.payment(step, moved.take(), account));
                left -= cost(step, moved);
                if left < 0 {
                    return paid.saturating_add(if word_by_word { payment } else { 0 });
                }
                paid = paid.saturating_add(payment);
            }
            let lap_cost: i64 = lap.iter().map(|step| cost(step, None)).sum();
            let lap_pay: i64 = lap.iter().map(|step| lane.payment(step, None, account)).sum();
            let whole = left.checked_div(lap_cost).unwrap_or(ENDLESS).min(laps);
            paid = paid.saturating_add(whole.saturating_mul(lap_pay));
            left -= whole * lap_cost;
            if whole == laps {
                break;
            }
            // The allowance ends within the next lap.
            (walk, laps) = (lap, 0);
        }
        if job.ending != Ending::Last {
            break;
        }
    }
    paid
}
