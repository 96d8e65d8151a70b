//! Runs a channel just as far as a wait needs, and with it whatever that channel depends on.

use super::lane::{Lane, Step};
use super::{Account, AccountId, Flow, LaneId};
use crate::hw::dma::Direction;
use crate::txn::analysis::design::array::{Ending, Lock};
use crate::txn::analysis::design::cause::{Cause, Chain, Need, Resource};
use crate::txn::analysis::design::routes::Endpoint;

/// The needs of a stall are gathered as it unwinds, so the nearest to its cause comes first.
pub type Outcome = Result<(), Box<Chain>>;

#[derive(Clone, Copy)]
enum Goal {
    /// The end of the job with this index.
    Finish(usize),
    /// A balance that is not negative.
    Cover(AccountId),
}

#[cold]
fn stall(cause: Cause) -> Outcome {
    Err(Box::new(Chain { needs: Vec::new(), cause }))
}

#[inline]
fn add(accounts: &mut [Account], account: impl Into<usize>, amount: i64) {
    let balance = &mut accounts[account.into()].balance;
    *balance = balance.saturating_add(amount);
}

/// Takes the lock of a step, and sends its header.
#[inline(always)]
fn begin(accounts: &mut [Account], lane: &Lane, step: &Step, times: i64) {
    if let Some((lock, units)) = step.acquire {
        add(accounts, lock, -times.saturating_mul(units.into()));
    }
    if step.packet_id.is_some() {
        transfer(accounts, lane, step, |header| header * times);
    }
}

/// Moves the words that `amount` gives for the words of the header.
#[inline(always)]
fn transfer(accounts: &mut [Account], lane: &Lane, step: &Step, amount: impl Fn(i64) -> i64) {
    if let Some((data, room)) = lane.inlet {
        add(accounts, data, -amount(0));
        add(accounts, room, amount(0));
    }
    for outlet in &lane.outlets {
        if let Some(words) = outlet.header_words(step).map(&amount) {
            add(accounts, outlet.data, words);
            add(accounts, outlet.room, -words);
        }
    }
}

#[inline(always)]
fn end(accounts: &mut [Account], step: &Step, times: i64) {
    if let Some((lock, units)) = step.release {
        add(accounts, lock, times.saturating_mul(units.into()));
    }
}

impl Flow<'_> {
    /// Runs a lane to the end of a job.
    #[inline]
    pub fn finish(&mut self, lane: LaneId, job: usize) -> Outcome {
        self.run(lane, Goal::Finish(job)).map_err(outermost_first)
    }

    /// Has a lock reach a value, without taking it.
    pub fn reach(&mut self, lock: Lock, value: i64) -> Outcome {
        let Some(account) = self.lock(lock) else { return Ok(()) };
        // What a channel takes meanwhile need not be there yet.
        self.contested += 1;
        let outcome = self.lend(account, value);
        self.contested -= 1;
        outcome
    }

    /// Has an account's suppliers raise its balance to `amount`.
    pub(super) fn lend(&mut self, account: AccountId, amount: i64) -> Outcome {
        add(&mut self.accounts, account, -amount);
        let outcome = self.cover(None, account);
        add(&mut self.accounts, account, amount);
        outcome.map_err(outermost_first)
    }

    fn run(&mut self, id: LaneId, goal: Goal) -> Outcome {
        if self.lanes[id].loose {
            return Ok(());
        }
        self.lanes[id].waiting = true;
        let outcome = self.advance(id, goal).and_then(|step| match step {
            Some(step) => self.last_step(id, &step, goal),
            None => Ok(()),
        });
        self.lanes[id].waiting = false;
        outcome
    }

    /// Takes on credit every step before the one that reaches the goal, and returns that one.
    #[inline(always)]
    fn advance(&mut self, id: LaneId, goal: Goal) -> Result<Option<Step>, Box<Chain>> {
        let (lane, accounts) = (&mut self.lanes[id], &mut self.accounts[..]);
        loop {
            let cursor = lane.cursor;
            self.is_spent |= self.budget == 0;
            if self.is_spent || matches!(goal, Goal::Finish(job) if cursor.job > job) {
                return Ok(None);
            }
            self.budget -= 1;
            let Some(job) = lane.jobs.get(cursor.job).copied() else {
                let (channel, op) = (lane.channel, lane.jobs.last().and_then(|job| job.op));
                let short_words = match goal {
                    Goal::Cover(id) if matches!(accounts[id].resource, Resource::Data(_)) => {
                        Some(accounts[id].balance.unsigned_abs())
                    }
                    _ => None,
                };
                return stall(Cause::Exhausted { channel, op, short_words }).map(|()| None);
            };
            let steps = lane.steps_of(&job);
            let runs_left = match job.ending {
                Ending::Last => i64::from(job.runs - cursor.runs_done),
                Ending::Ring(_) if matches!(goal, Goal::Finish(_)) => {
                    return stall(Cause::Ring(lane.channel)).map(|()| None);
                }
                Ending::Ring(_) => i64::MAX,
                Ending::Invalid(bd) if cursor.position == steps.len() => {
                    return stall(Cause::InvalidBd(lane.channel, bd)).map(|()| None);
                }
                Ending::Invalid(_) => 0,
            };
            if runs_left > 1 && cursor.position == job.lap_start() && cursor.moved.is_none() {
                let lap = &steps[cursor.position..];
                let laps = match goal {
                    Goal::Finish(last) => runs_left - i64::from(last == cursor.job),
                    Goal::Cover(account) => {
                        let each: i64 = lap.iter().map(|s| lane.payment(s, None, account)).sum();
                        match (!accounts[account].balance).checked_div(each) {
                            Some(laps) => laps.min(runs_left),
                            None if runs_left < i64::MAX => runs_left,
                            None => return stall(Cause::Barren(lane.channel)).map(|()| None),
                        }
                    }
                };
                if laps > 0 {
                    for step in lap {
                        begin(accounts, lane, step, laps);
                        transfer(accounts, lane, step, |_| {
                            laps.saturating_mul(step.len_words.into())
                        });
                        end(accounts, step, laps);
                    }
                    lane.count_laps(laps);
                    if lane.cursor.job != cursor.job {
                        continue;
                    }
                }
            }
            let step = lane.steps_of(&job)[cursor.position];
            let reaches = match goal {
                Goal::Finish(last) => {
                    last == cursor.job
                        && job.ending == Ending::Last
                        && lane.cursor.runs_done + 1 == job.runs
                        && cursor.position + 1 == usize::from(job.len)
                }
                Goal::Cover(account) => {
                    lane.payment(&step, cursor.moved, account) > !accounts[account].balance
                }
            };
            if reaches {
                return Ok(Some(step));
            }
            if cursor.moved.is_none() {
                begin(accounts, lane, &step, 1);
            }
            transfer(accounts, lane, &step, |_| {
                (step.len_words - cursor.moved.unwrap_or(0)).into()
            });
            end(accounts, &step, 1);
            lane.next_step();
        }
    }

    /// Its lock must be there before it moves a word, and its words before it releases. That order
    /// is what shows channels which wait for each other.
    #[inline(always)]
    fn last_step(&mut self, id: LaneId, step: &Step, goal: Goal) -> Outcome {
        let lane = &mut self.lanes[id];
        if lane.cursor.moved.is_none() {
            begin(&mut self.accounts, lane, step, 1);
        }
        let moved = *lane.cursor.moved.get_or_insert(0);
        self.settle(id, true)?;

        let lane = &mut self.lanes[id];
        let mut words = step.len_words - moved;
        if let Goal::Cover(account) = goal
            && !matches!(self.accounts[account].resource, Resource::Lock(_))
        {
            words = self.accounts[account].balance.saturating_neg().clamp(0, words.into()) as u32;
        }
        transfer(&mut self.accounts, lane, step, |_| words.into());
        lane.cursor.moved = Some(moved + words);
        self.settle(id, false)?;

        if moved + words == step.len_words {
            end(&mut self.accounts, step, 1);
            self.lanes[id].next_step();
        }
        Ok(())
    }

    /// Covers the lane's overdrawn locks, or its other accounts.
    #[inline(always)]
    fn settle(&mut self, lane: LaneId, locks: bool) -> Outcome {
        for index in 0..self.lanes[lane].draws.len() {
            let id = self.lanes[lane].draws[index];
            let account = &self.accounts[id];
            if account.balance < 0
                && !account.open
                && matches!(account.resource, Resource::Lock(_)) == locks
            {
                let contested = u32::from(account.consumers.len() > 1);
                self.contested += contested;
                let outcome = self.cover(Some(lane), id);
                self.contested -= contested;
                outcome?;
            }
        }
        Ok(())
    }

    fn cover(&mut self, who: Option<LaneId>, id: AccountId) -> Outcome {
        let account = &self.accounts[id];
        let resource = account.resource;
        let suppliers = account.suppliers.iter().copied();
        // Counts that the budget has cut short prove nothing.
        if self.is_spent
            || account.balance >= 0
            || account.open
            || suppliers.clone().any(|s| self.lanes[s].loose)
        {
            return Ok(());
        }
        let mut working = suppliers.clone().filter(|&lane| self.lanes[lane].has_work());
        let (from, outcome) = match (working.next(), working.next()) {
            (Some(only), None) => (Some(only), self.demand(only, id)),
            (Some(_), Some(_)) => match self.weakest_of_too_few(id) {
                None => return Ok(()),
                Some(lane) => {
                    let cause = Cause::Shortfall(Endpoint::Dma(self.lanes[lane].channel));
                    (
                        Some(lane),
                        self.demand(lane, id)
                            .and_then(|()| if self.is_spent { Ok(()) } else { stall(cause) }),
                    )
                }
            },
            (None, _) => {
                match suppliers.max_by_key(|&lane| self.lanes[lane].jobs.last().map(|j| j.op)) {
                    Some(lane) if !self.lanes[lane].jobs.is_empty() => {
                        (Some(lane), self.demand(lane, id))
                    }
                    lane => (lane, stall(self.unsupplied(resource, lane))),
                }
            }
        };
        outcome.map_err(|mut chain| {
            let end = |lane: LaneId| Endpoint::Dma(self.lanes[lane].channel);
            let (resource, from) = (Some(resource), from.map(end));
            chain.needs.extend(who.map(|who| Need { who: end(who), resource, from }));
            chain
        })
    }

    #[inline(always)]
    fn demand(&mut self, lane: LaneId, account: AccountId) -> Outcome {
        match self.lanes[lane].waiting {
            false => self.run(lane, Goal::Cover(account)),
            // Another channel may have had its turn first, and then there is no circle.
            true if self.contested > 0 => Ok(()),
            true => stall(Cause::Circle(self.lanes[lane].channel)),
        }
    }

    /// Why nothing has ever paid into an account. `idle` is a channel that could.
    #[cold]
    fn unsupplied(&self, resource: Resource, idle: Option<LaneId>) -> Cause {
        match (resource, idle) {
            (_, Some(lane)) => Cause::NotStarted(Endpoint::Dma(self.lanes[lane].channel)),
            (Resource::Lock(lock), _) => Cause::NeverReleased(lock),
            (Resource::Data(sink), _) => {
                match self.routes.iter().find(|route| route.sink == sink) {
                    Some(route) => Cause::NotStarted(route.source),
                    None => Cause::Unrouted(sink, self.array.gap_before(sink)),
                }
            }
            (Resource::Room(end @ Endpoint::Dma(channel)), _)
                if channel.direction == Direction::MM2S =>
            {
                Cause::Unrouted(end, self.array.gap_after(end, None))
            }
            (Resource::Room(sink), _) => Cause::NotStarted(sink),
        }
    }
}

fn outermost_first(mut chain: Box<Chain>) -> Box<Chain> {
    chain.needs.reverse();
    chain
}
