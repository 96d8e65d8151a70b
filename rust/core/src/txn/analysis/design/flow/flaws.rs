//! What is wrong once no more tasks will come, and which parties depend on which.

use std::collections::{BTreeMap, VecDeque};

use super::lane::{Job, Lane};
use super::{Flow, LaneId, ROUTE_WORDS};
use crate::hw::cores::neighbourhood;
use crate::hw::device::{Tile, TileKind};
use crate::hw::dma::{Channel, Direction};
use crate::hw::switches::{Bundle, Port};
use crate::txn::analysis::design::array::Ending;
use crate::txn::analysis::design::cause::{Cause, Need, Resource};
use crate::txn::analysis::design::routes::{Endpoint, Route};

/// Something that keeps a channel's task from doing its work.
#[derive(Clone, Copy, Debug)]
pub struct Flaw {
    pub channel: Channel,
    /// The push, unless it is the design's.
    pub op: Option<u32>,
    pub cause: Cause,
    /// Whether the task's data gets nowhere at all.
    pub total: bool,
}

impl Flow<'_> {
    /// The tasks that a stream pushes while it configures the array are its design's.
    pub fn count_as_design(&mut self, before_op: u32) {
        for lane in self.lanes.iter_mut().filter(|lane| lane.first_wait.is_none()) {
            lane.jobs.iter_mut().for_each(|job| job.op = job.op.filter(|&op| op >= before_op));
        }
    }

    /// The tasks whose BDs, route or far end are missing.
    pub fn missing_parts(&self) -> Vec<Flaw> {
        let mut flaws = Vec::new();
        for lane in self.lanes.iter().filter(|lane| !lane.loose && !lane.jobs.is_empty()) {
            let end = Endpoint::Dma(lane.channel);
            let routes: Vec<_> =
                self.routes.iter().filter(|r| r.source == end || r.sink == end).collect();
            let mut judged: Option<(Option<u8>, _)> = None;
            let is_sound = |job: &Job| !matches!(job.ending, Ending::Invalid(_));
            if lane.packet_ids == 0
                && self.lack(end, &routes, None).is_none()
                && lane.jobs.iter().all(is_sound)
            {
                continue;
            }
            for job in &lane.jobs {
                let sends = lane.channel.direction == Direction::MM2S;
                let mut lack = lane.steps_of(job).iter().find_map(|step| {
                    let id = step.packet_id.filter(|_| sends);
                    judged = judged.filter(|last| last.0 == id);
                    judged.get_or_insert_with(|| (id, self.lack(end, &routes, id))).1
                });
                if let Ending::Invalid(bd) = job.ending {
                    lack = Some((Cause::InvalidBd(lane.channel, bd), job.len == 0));
                }
                let flaw =
                    |(cause, total)| Flaw { channel: lane.channel, op: job.op, cause, total };
                flaws.extend(lack.map(flaw));
            }
        }
        flaws
    }

    /// `routes` are those of `end`. A broadcast needs all its sinks, and a merge any source.
    fn lack(&self, end: Endpoint, routes: &[&Route], id: Option<u8>) -> Option<(Cause, bool)> {
        let sends = matches!(end, Endpoint::Dma(channel) if channel.direction == Direction::MM2S);
        let far = |route: &&Route| if sends { route.sink } else { route.source };
        let taken = || routes.iter().filter(|route| route.carries(id));
        if taken().next().is_none() {
            let gap =
                if sends { self.array.gap_after(end, id) } else { self.array.gap_before(end) };
            let settled = !self.array.tile(gap.tile()).is_some_and(|config| config.has_bus);
            return settled.then_some((Cause::Unrouted(end, gap), true));
        }
        let idle = taken().find(|route| !self.is_active(far(route)))?;
        let total = !taken().any(|route| self.is_active(far(route)));
        let needed = sends && (id.is_some() || idle.ids.is_none());
        (total || needed).then_some((Cause::NotStarted(far(idle)), total))
    }

    /// Runs the stream's tasks to their ends and their data into its BDs. That stops at the first
    /// which cannot, as the counts mean nothing afterwards.
    pub fn leftovers(&mut self) -> Vec<Flaw> {
        let pushed =
            |&id: &LaneId| self.lanes[id].pushes().next().is_some() && !self.lanes[id].loose;
        let pushed: Vec<_> = (0..self.lanes.len()).filter(pushed).collect();
        for &id in &pushed {
            let last = self.lanes[id].jobs.len() - 1;
            // A ring that nothing waits for is normal.
            if let Err(chain) = self.finish(id, last)
                && !matches!(chain.cause, Cause::Ring(_))
            {
                return vec![self.stuck(id, chain.cause)];
            }
        }
        let mut flaws = Vec::new();
        for &id in pushed.iter().filter(|&&id| !self.lanes[id].was_cut).collect::<Vec<_>>() {
            let pipes = self.lanes[id].outlets.iter().map(|outlet| (outlet.data, outlet.room));
            for (data, room) in pipes.chain(self.lanes[id].inlet).collect::<Vec<_>>() {
                let parties =
                    || self.accounts[data].suppliers.iter().chain(&self.accounts[room].suppliers);
                if self.accounts[data].open
                    || parties().any(|&l| self.lanes[l].loose || self.lanes[l].was_cut)
                {
                    continue;
                }
                let far = if self.lanes[id].inlet.is_some() { data } else { room };
                let &[far] = &self.accounts[far].suppliers[..] else { continue };
                if self.lanes[id].inlet.is_some() {
                    // Only a sender that feeds nothing else stops where this receiver does.
                    if self.lanes[far].outlets.len() > 1 || self.lanes[id].has_work() {
                        continue;
                    }
                } else if self.accounts[data].suppliers.iter().any(|&l| self.lanes[l].has_work()) {
                    continue;
                } else if let Err(chain) = self.lend(room, ROUTE_WORDS) {
                    flaws.push(self.stuck(id, chain.cause));
                    return flaws;
                }
                flaws.extend(self.partial(id, far));
            }
        }
        flaws
    }

    fn stuck(&self, id: LaneId, cause: Cause) -> Flaw {
        let Lane { channel, jobs, .. } = &self.lanes[id];
        Flaw { channel: *channel, op: jobs.last().and_then(|job| job.op), cause, total: false }
    }

    /// The far lane has stopped within a BD. The push to blame is the one since which the count
    /// has not been a whole number of such BDs.
    fn partial(&self, id: LaneId, far: LaneId) -> Option<Flaw> {
        let (lane, far) = (&self.lanes[id], &self.lanes[far]);
        let job = far.jobs.get(far.cursor.job).filter(|_| !self.is_spent)?;
        let step = far.steps_of(job).get(far.cursor.position)?;
        let (moved_words, len_words) =
            (far.cursor.moved.filter(|&moved| moved > 0)?, step.len_words);
        let Resource::Lock(lock) = self.accounts[usize::from(step.release?.0)].resource else {
            return None;
        };
        let words = |job: &Job| {
            let each = lane.steps_of(job).iter().map(|step| u64::from(step.len_words));
            each.sum::<u64>() * u64::from(job.runs)
        };
        let (mut rest, mut blamed) = (0, None);
        for (op, job) in lane.pushes() {
            if rest == 0 {
                blamed = Some(op);
            }
            rest = (rest + words(job)) % u64::from(len_words);
        }
        let cause =
            Cause::PartialBd { channel: far.channel, bd: step.bd, moved_words, len_words, lock };
        Some(Flaw { channel: lane.channel, op: blamed, cause, total: false })
    }

    /// The first input to be pushed, if all that an output may depend on come after its first wait.
    pub fn late_input(&self, output: &Lane) -> Option<Cause> {
        let wait = output.first_wait.filter(|_| output.channel.direction == Direction::S2MM)?;
        let inputs = self.lanes.iter().filter(|lane| lane.channel.is_input());
        let firsts =
            inputs.filter_map(|lane| Some((lane.jobs.first()?.op.unwrap_or(0), lane.channel)));
        firsts.clone().find(|&(op, _)| op > wait)?;
        let dependencies = self.dependencies([output.channel].into_iter());
        let needed =
            firsts.filter(|&(_, input)| dependencies.order.contains(&Endpoint::Dma(input)));
        needed.min().filter(|&(op, _)| op > wait).map(|(op, input)| Cause::Late(input, op))
    }

    /// Why a tile's tokens do not reach the controller. A design that routes no shim's tokens at
    /// all leaves that to someone else.
    pub fn token_gap(&self, tile: Tile) -> Option<Cause> {
        let is_token =
            |route: &&Route| route.source.is(Bundle::TileControl) && route.sink.is(Bundle::South);
        let mut sources =
            self.routes.iter().filter(is_token).map(|route| route.source.tile()).peekable();
        if tile.kind() == TileKind::Shim && sources.peek().is_none() || sources.any(|t| t == tile) {
            return None;
        }
        let port = Endpoint::Port(tile, Port { bundle: Bundle::TileControl, channel: 0 });
        Some(Cause::Unrouted(port, self.array.gap_after(port, None)))
    }

    /// Everyone that a channel or a core may have to wait for.
    fn needs_of(&self, who: Endpoint) -> Vec<Need> {
        let mut needs = Vec::new();
        let mut add = |resource, from| needs.push(Need { who, resource, from: Some(from) });
        for route in self.routes.iter() {
            if route.sink == who {
                add(Some(Resource::Data(who)), route.source);
            } else if route.source == who {
                add(Some(Resource::Room(route.sink)), route.sink);
            }
        }
        let cores = || self.array.tiles().filter(|(_, core)| core.runs).map(|(tile, _)| tile);
        let sees = |core: Tile, owner: Tile| neighbourhood(core).any(|tile| tile == owner);
        let lane = if let Endpoint::Dma(channel) = who { self.find_id(channel) } else { None };
        let is_core = who.is(Bundle::Core) && self.is_active(who);
        for account in &self.accounts {
            let Resource::Lock(lock) = account.resource else { continue };
            let draws = lane.is_some_and(|lane| account.consumers.contains(&lane));
            if draws || is_core && sees(who.tile(), lock.tile) {
                for &supplier in &account.suppliers {
                    add(Some(account.resource), Endpoint::Dma(self.lanes[supplier].channel));
                }
            }
            if draws {
                for core in cores().filter(|&core| sees(core, lock.tile)) {
                    add(Some(account.resource), Endpoint::core(core));
                }
            }
        }
        if is_core {
            let shares = |other: &Tile| neighbourhood(*other).any(|tile| sees(who.tile(), tile));
            cores().filter(shares).for_each(|other| add(None, Endpoint::core(other)));
        }
        needs
    }

    /// Everyone that the `starts` may depend on, likeliest first, each with the need that leads there.
    pub fn dependencies(&self, starts: impl Iterator<Item = Channel>) -> Dependencies {
        let mut order: Vec<_> = starts.map(Endpoint::Dma).collect();
        let mut reached: BTreeMap<_, _> = order.iter().map(|&start| (start, None)).collect();
        let (mut likely, mut unlikely, mut expanded) = (VecDeque::new(), VecDeque::new(), 0);
        loop {
            for need in order[expanded..].iter().flat_map(|&who| self.needs_of(who)) {
                if need.is_far_fetched() { &mut unlikely } else { &mut likely }.push_back(need);
            }
            expanded = order.len();
            let Some(need) = likely.pop_front().or_else(|| unlikely.pop_front()) else { break };
            if let Some(from) = need.from.filter(|from| !reached.contains_key(from)) {
                reached.insert(from, Some(need));
                order.push(from);
            }
        }
        Dependencies { order, reached }
    }
}

pub struct Dependencies {
    pub order: Vec<Endpoint>,
    reached: BTreeMap<Endpoint, Option<Need>>,
}

impl Dependencies {
    /// The likeliest way from a start to `end`, if there is one.
    pub fn path(&self, end: Endpoint) -> Option<Vec<Need>> {
        let last = *self.reached.get(&end)?;
        let mut path: Vec<_> =
            std::iter::successors(last, |need| self.reached[&need.who]).collect();
        path.reverse();
        Some(path)
    }
}
