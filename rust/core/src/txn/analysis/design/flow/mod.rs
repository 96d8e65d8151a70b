//! Counts what flows between DMA channels: words, room for words, and units of locks.
//!
//! Each is an account that some channels draw on and others pay into. Nothing moves until a wait
//! demands it. The awaited channel is then run to the end of its task on credit, and each account
//! that this overdraws demands the least progress of its supplier that covers it, and so on to a
//! fixed point. Whole laps of a chain are taken in one multiplication, so the cost does not depend
//! on the bytes moved. A demand that cannot be met is a hang, and the demands that led to it are
//! its explanation.
//!
//! Every doubt is settled in favour of progress. An account that something unknown can pay into,
//! such as a lock beside a running core, is *open* and never runs out.

mod bound;
mod demand;
mod flaws;
mod lane;

pub(super) use flaws::Flaw;

use std::borrow::Cow;

use super::Design;
use super::array::{Array, Ending, Lock};
use super::cause::Resource;
use super::routes::{Endpoint, Route};
use crate::hw::cores::neighbourhood;
use crate::hw::device::{MAX_COLS, ROWS, Tile};
use crate::hw::dma::{Channel, Direction, MAX_CHANNELS, control};
use crate::hw::switches::Bundle;
use crate::txn::analysis::replay::Task;
use lane::{Job, Lane, Outlet, Step};

/// What a route is taken to buffer. No source gives the depth of a DMA's own buffers, and a switch
/// port holds a few words, so this is meant to be too much.
const ROUTE_WORDS: i64 = 512;

/// A channel that has been given more BDs than this may do anything, which bounds the memory.
const MOST_STEPS: usize = 1 << 20;

type LaneId = usize;
type AccountId = usize;
type LockUse = Option<(Lock, i8)>;
type PerTile<T> = [[T; ROWS as usize]; MAX_COLS as usize];

#[derive(Clone, Debug)]
struct Account {
    resource: Resource,
    /// Negative while a demand is being met, or while one of several suppliers owes the rest.
    balance: i64,
    open: bool,
    suppliers: Vec<LaneId>,
    consumers: Vec<LaneId>,
}

#[derive(Clone, Debug)]
pub(super) struct Flow<'a> {
    pub array: Array,
    pub routes: Cow<'a, [Route]>,
    pub lanes: Vec<Lane>,
    lane_ids: PerTile<[[Option<u16>; MAX_CHANNELS as usize]; 2]>,
    accounts: Vec<Account>,
    /// By lock id.
    lock_ids: PerTile<Vec<Option<u16>>>,
    open_locks: PerTile<bool>,
    /// Whether a lane of the tile has ever had [`Lane::live_bds`].
    has_live_bds: PerTile<bool>,
    /// The routes that end at a tile's control port.
    controlling: Vec<Route>,
    /// Empty between pushes, and kept so that a push allocates nothing.
    lock_uses: Vec<(usize, LockUse, LockUse)>,
    stale_routes: bool,
    stale_links: bool,
    /// How many of the demands under way are on an account that several channels draw on.
    contested: u32,
    /// Steps left. Once they have run out, everything is taken to succeed.
    pub budget: u64,
    pub is_spent: bool,
}

fn at<T>(table: &mut PerTile<T>, tile: Tile) -> Option<&mut T> {
    table.get_mut(usize::from(tile.col))?.get_mut(usize::from(tile.row))
}

#[inline]
fn insert_new(list: &mut Vec<usize>, item: usize) {
    if !list.contains(&item) {
        list.push(item);
    }
}

impl<'a> Flow<'a> {
    pub fn new(design: &'a Design) -> Self {
        let mut flow = Self {
            array: design.array.clone(),
            routes: Cow::Borrowed(&design.routes),
            lanes: Vec::new(),
            lane_ids: Default::default(),
            accounts: Vec::new(),
            lock_ids: Default::default(),
            open_locks: Default::default(),
            has_live_bds: Default::default(),
            controlling: Vec::new(),
            lock_uses: Vec::new(),
            stale_routes: false,
            stale_links: true,
            contested: 0,
            budget: 0,
            is_spent: false,
        };
        for task in &design.tasks {
            if let Some(id) = flow.push(task, None).filter(|_| task.token) {
                let lane = &mut flow.lanes[id];
                lane.design_tokens.push_back(lane.jobs.len() - 1);
                lane.had_design_tokens = true;
            }
        }
        flow
    }

    /// `None` beyond the widest device.
    #[inline(always)]
    pub fn lane(&mut self, channel: Channel) -> Option<LaneId> {
        let ids = at(&mut self.lane_ids, channel.tile)?;
        let id = &mut ids[channel.direction as usize][usize::from(channel.index)];
        Some(usize::from(*id.get_or_insert_with(|| {
            self.stale_links = true;
            self.lanes.push(Lane::new(channel));
            self.lanes.len() as u16 - 1
        })))
    }

    fn add_account(&mut self, resource: Resource, balance: i64, open: bool) -> AccountId {
        let (suppliers, consumers) = Default::default();
        self.accounts.push(Account { resource, balance, open, suppliers, consumers });
        self.accounts.len() - 1
    }

    #[inline(always)]
    fn lock(&mut self, lock: Lock) -> Option<AccountId> {
        match at(&mut self.lock_ids, lock.tile)?.get(usize::from(lock.id)) {
            Some(&Some(account)) => Some(account.into()),
            _ => self.add_lock(lock),
        }
    }

    #[cold]
    fn add_lock(&mut self, lock: Lock) -> Option<AccountId> {
        let (ids, id) = (at(&mut self.lock_ids, lock.tile)?, usize::from(lock.id));
        ids.resize(lock.tile.kind().layout().locks as usize, None);
        ids[id] = Some(self.accounts.len() as u16);
        let open = *at(&mut self.open_locks, lock.tile)?;
        Some(self.add_account(Resource::Lock(lock), self.lock_register(lock), open))
    }

    fn lock_register(&self, lock: Lock) -> i64 {
        self.array.tile(lock.tile).map_or(0, |config| config.locks[usize::from(lock.id)].into())
    }

    /// The accounts of data and of room on the way to `end`, which are neighbours.
    fn pipe(&mut self, end: Endpoint) -> (AccountId, AccountId) {
        let found = self.accounts.iter().position(|each| each.resource == Resource::Data(end));
        let data = found.unwrap_or_else(|| {
            self.add_account(Resource::Data(end), 0, false);
            self.add_account(Resource::Room(end), ROUTE_WORDS, false) - 1
        });
        (data, data + 1)
    }

    #[inline]
    fn draws(&mut self, lane: LaneId, account: AccountId) {
        insert_new(&mut self.accounts[account].consumers, lane);
        insert_new(&mut self.lanes[lane].draws, account);
    }

    /// Queues a task with its BDs as they are now. `op` is `None` for the design's own.
    #[inline(always)]
    pub fn push(&mut self, task: &Task, op: Option<u32>) -> Option<LaneId> {
        let id = self.lane(task.channel)?;
        let lane = &mut self.lanes[id];
        // Most tasks are one plain BD, as long as the one before.
        if let Some(&last) = lane.jobs.last()
            && let [step] = lane.steps_of(&last)
            && last.ending == Ending::Last
            && step.is_plain()
            && self.array.plain_length(task.channel.tile, task.bd) == Some(step.len_words)
        {
            lane.jobs.push(Job { op, task: task.id, runs: task.runs, ..last });
            return Some(id);
        }
        self.push_chain(id, task, op)
    }

    #[inline(never)]
    fn push_chain(&mut self, id: LaneId, task: &Task, op: Option<u32>) -> Option<LaneId> {
        if self.lanes[id].steps.len() > MOST_STEPS {
            self.loosen(id);
            return Some(id);
        }
        let steps = &mut self.lanes[id].steps;
        let (first, mut bds, mut compressed) = (steps.len(), 0u64, false);
        let mut locks = std::mem::take(&mut self.lock_uses);
        let ending = self.array.chain(task.channel, task.bd, |bd| {
            bds |= 1 << bd.id;
            compressed |= bd.compressed;
            if bd.acquire.is_some() || bd.release.is_some() {
                locks.push((steps.len(), bd.acquire, bd.release));
            }
            steps.push(Step::new(&bd));
        });
        let len = (steps.len() - first) as u8;
        // A wait for equality is taken to succeed, and a negative release to take nothing.
        for (step, acquire, release) in locks.drain(..) {
            if let Some((lock, value @ ..0)) = acquire
                && let Some(account) = self.lock(lock)
            {
                self.draws(id, account);
                self.lanes[id].steps[step].acquire = Some((account as u16, value.unsigned_abs()));
            }
            if let Some((lock, value @ 1..)) = release
                && let Some(account) = self.lock(lock)
            {
                insert_new(&mut self.accounts[account].suppliers, id);
                self.lanes[id].steps[step].release = Some((account as u16, value as u8));
            }
        }
        self.lock_uses = locks;
        let lane = &mut self.lanes[id];
        match ending {
            Ending::Last => {}
            Ending::Ring(_) => lane.live_bds |= bds,
            Ending::Invalid(bd) => lane.live_bds |= 1 << bd,
        }
        *at(&mut self.has_live_bds, task.channel.tile)? |= lane.live_bds != 0;
        let ids = lane.steps[first..].iter().filter_map(|step| step.packet_id);
        lane.packet_ids = ids.fold(lane.packet_ids, |all, id| all | 1 << id);
        let headerless = lane.steps[first..].iter().any(|step| step.packet_id.is_none());
        self.stale_links |= headerless && !std::mem::replace(&mut lane.headerless, true);
        lane.jobs.push(Job {
            op,
            task: task.id,
            first: first as u32,
            len,
            ending,
            runs: task.runs,
        });
        if compressed {
            self.loosen(id);
        }
        Some(id)
    }

    pub fn open_locks_of(&mut self, tile: Tile) {
        if at(&mut self.open_locks, tile).is_some_and(|open| !std::mem::replace(open, true)) {
            for account in at(&mut self.lock_ids, tile).into_iter().flatten().flatten() {
                self.accounts[usize::from(*account)].open = true;
            }
        }
    }

    /// From now on a channel may do anything that a channel of its tile can.
    fn loosen(&mut self, lane: LaneId) {
        self.lanes[lane].loose = true;
        let tile = self.lanes[lane].channel.tile;
        for owner in (0..=2).filter_map(|window| tile.owner_of(window)) {
            self.open_locks_of(owner);
        }
    }

    /// A task that runs for ever, or stops at this BD, sees the change at a time that is unknown.
    /// Any other is taken to have finished.
    #[inline(always)]
    pub fn bd_written(&mut self, tile: Tile, bd: u8) {
        if at(&mut self.has_live_bds, tile).is_none_or(|live| !*live) {
            return;
        }
        let ids = at(&mut self.lane_ids, tile).map_or_else(Default::default, |ids| *ids);
        for lane in ids.as_flattened().iter().flatten().map(|&lane| usize::from(lane)) {
            if self.lanes[lane].live_bds >> bd & 1 == 1 {
                self.loosen(lane);
            }
        }
    }

    /// Work that is not yet counted may have drawn on the old value, which therefore stays.
    pub fn lock_written(&mut self, lock: Lock) {
        let known =
            at(&mut self.lock_ids, lock.tile).and_then(|ids| *ids.get(usize::from(lock.id))?);
        if let Some(id) = known.map(usize::from) {
            let (value, account) = (self.lock_register(lock), &mut self.accounts[id]);
            let in_use = account.consumers.iter().any(|&lane| self.lanes[lane].has_work());
            account.balance = if in_use { account.balance.saturating_add(value) } else { value };
        }
    }

    /// The channel's tasks end, after as much as they could have done.
    pub fn reset(&mut self, channel: Channel) {
        let Some(lane) = self.lane(channel).filter(|&lane| self.lanes[lane].has_work()) else {
            return;
        };
        self.link();
        for id in 0..self.accounts.len() {
            if self.accounts[id].suppliers.contains(&lane) {
                let most = self.most_from(lane, id);
                let account = &mut self.accounts[id];
                account.open |= most == bound::ENDLESS;
                account.balance = account.balance.saturating_add(most);
            }
        }
        self.lanes[lane].drop_jobs();
    }

    pub fn routes_changed(&mut self) {
        (self.stale_routes, self.stale_links) = (true, true);
    }

    pub fn modes_changed(&mut self) {
        self.stale_links = true;
    }

    /// Brings the accounts up to date with the routes, the cores and the channels' modes.
    #[inline]
    pub fn link(&mut self) {
        if self.stale_links {
            self.relink();
        }
    }

    #[cold]
    fn relink(&mut self) {
        if std::mem::take(&mut self.stale_routes) {
            self.routes = Cow::Owned(self.array.routes());
        }
        let cores: Vec<_> = self.array.tiles().filter(|(_, core)| core.runs).map(|t| t.0).collect();
        cores.into_iter().flat_map(neighbourhood).for_each(|tile| self.open_locks_of(tile));
        self.lanes.iter_mut().for_each(|lane| lane.outlets.clear());
        let routes = std::mem::take(&mut self.routes);
        for route in routes.iter() {
            self.link_route(route);
        }
        self.controlling =
            routes.iter().filter(|route| route.sink.is(Bundle::TileControl)).cloned().collect();
        self.routes = routes;
        for id in 0..self.lanes.len() {
            let channel @ Channel { tile, direction, index } = self.lanes[id].channel;
            if direction == Direction::S2MM {
                let (data, room) = self.pipe(Endpoint::Dma(channel));
                self.lanes[id].inlet = Some((data, room));
                self.draws(id, data);
                insert_new(&mut self.accounts[room].suppliers, id);
            } else if self.lanes[id].outlets.is_empty() && self.lanes[id].headerless {
                let (data, room) = self.pipe(Endpoint::Dma(channel));
                self.lanes[id].outlets.push(Outlet { ids: None, data, room, keeps_header: true });
                self.draws(id, room);
            }
            if self.array.tile(tile).is_some_and(|config| {
                let modes =
                    config.controls[direction as usize][usize::from(index)] & control::MODES;
                config.runs && config.has_bus || modes != 0
            }) {
                self.loosen(id);
            }
        }
        self.stale_links = false;
    }

    fn link_route(&mut self, route: &Route) {
        let (data, room) = self.pipe(route.sink);
        match route.sink {
            Endpoint::Dma(channel) => _ = self.lane(channel),
            port => self.accounts[room].open = self.is_active(port),
        }
        let Endpoint::Dma(channel) = route.source else {
            self.accounts[data].open |= self.is_active(route.source);
            return;
        };
        let Some(lane) = self.lane(channel) else { return };
        if route.depends_on_data || route.ids.is_some() && self.lanes[lane].headerless {
            self.accounts[data].open = true;
        }
        let outlet = Outlet { ids: route.ids, data, room, keeps_header: !route.drops_header };
        self.lanes[lane].outlets.push(outlet);
        self.draws(lane, room);
        insert_new(&mut self.accounts[data].suppliers, lane);
    }

    /// Whether an endpoint may ever send or take a word, going by what has been started so far.
    pub fn is_active(&self, end: Endpoint) -> bool {
        match end {
            Endpoint::Dma(channel) => {
                self.find(channel).is_some_and(|lane| lane.loose || !lane.jobs.is_empty())
            }
            _ if end.is(Bundle::Core) => self.array.tile(end.tile()).is_some_and(|core| core.runs),
            _ => true,
        }
    }

    fn find_id(&self, Channel { tile, direction, index }: Channel) -> Option<LaneId> {
        let ids = self.lane_ids.get(usize::from(tile.col))?.get(usize::from(tile.row))?;
        ids[direction as usize][usize::from(index)].map(usize::from)
    }

    pub fn find(&self, channel: Channel) -> Option<&Lane> {
        Some(&self.lanes[self.find_id(channel)?])
    }

    /// Whether something may be sending control packets, which can change any register.
    #[inline]
    pub fn may_reconfigure(&self) -> bool {
        self.controlling.iter().any(|route| match route.source {
            Endpoint::Dma(channel) => self.find(channel).is_some_and(|lane| lane.may_use(route)),
            port => port.is(Bundle::Core) && self.is_active(port),
        })
    }
}
