//! A channel's tasks, and how far it has had to run them.

use std::collections::VecDeque;

use super::AccountId;
use crate::hw::dma::Channel;
use crate::txn::analysis::design::array::{Bd, Ending};
use crate::txn::analysis::design::routes::{Ids, Route};

/// A BD, with its locks as accounts.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub bd: u8,
    pub packet_id: Option<u8>,
    pub len_words: u32,
    pub acquire: Option<(u16, u8)>,
    pub release: Option<(u16, u8)>,
}

impl Step {
    #[inline(always)]
    pub fn is_plain(&self) -> bool {
        self.acquire.is_none() && self.release.is_none() && self.packet_id.is_none()
    }

    #[inline]
    pub fn new(&Bd { id, packet_id, len_words, .. }: &Bd) -> Self {
        Self { bd: id, packet_id, len_words, acquire: None, release: None }
    }
}

/// A task, as a run of its lane's steps.
#[derive(Clone, Copy, Debug)]
pub struct Job {
    /// `None` if the design pushed it.
    pub op: Option<u32>,
    pub task: u32,
    pub first: u32,
    pub len: u8,
    pub ending: Ending,
    pub runs: u16,
}

impl Job {
    /// Where in its steps each lap starts.
    #[inline]
    pub fn lap_start(&self) -> usize {
        if let Ending::Ring(position) = self.ending { position.into() } else { 0 }
    }
}

/// A route from a sending channel.
#[derive(Clone, Copy, Debug)]
pub struct Outlet {
    pub ids: Option<Ids>,
    pub data: AccountId,
    pub room: AccountId,
    pub keeps_header: bool,
}

impl Outlet {
    /// Whether a step is known to send here, and then the words of its header that arrive.
    #[inline]
    pub fn header_words(&self, step: &Step) -> Option<i64> {
        match (self.ids, step.packet_id) {
            (None, None) => Some(0),
            (Some(_), None) => None,
            (ids, Some(id)) => {
                (ids.unwrap_or(Ids::MAX) >> id & 1 == 1).then_some(self.keeps_header.into())
            }
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Cursor {
    pub job: usize,
    pub runs_done: u16,
    pub position: usize,
    /// The words that the step has moved, once it has its lock.
    pub moved: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct Lane {
    pub channel: Channel,
    pub steps: Vec<Step>,
    pub jobs: Vec<Job>,
    pub cursor: Cursor,
    /// A receiver's accounts of data and of room.
    pub inlet: Option<(AccountId, AccountId)>,
    pub outlets: Vec<Outlet>,
    pub draws: Vec<AccountId>,
    /// The BDs whose change the channel would see.
    pub live_bds: u64,
    pub packet_ids: Ids,
    /// Whether some BD has no packet header.
    pub headerless: bool,
    /// Whether its tasks do not tell what it does.
    pub loose: bool,
    /// Whether a reset has cut its tasks short at a point that is unknown.
    pub was_cut: bool,
    /// Whether it is waiting for a demand of its own to be met.
    pub waiting: bool,
    /// The design's own jobs whose tokens no sync has taken.
    pub design_tokens: VecDeque<usize>,
    pub had_design_tokens: bool,
    /// The first op that waits for it, and the first that takes a token from it.
    pub first_wait: Option<u32>,
    pub first_sync: Option<u32>,
}

impl Lane {
    pub fn new(channel: Channel) -> Self {
        Self {
            channel,
            steps: Vec::new(),
            jobs: Vec::new(),
            cursor: Cursor::default(),
            inlet: None,
            outlets: Vec::new(),
            draws: Vec::new(),
            live_bds: 0,
            packet_ids: 0,
            headerless: false,
            loose: false,
            was_cut: false,
            waiting: false,
            design_tokens: VecDeque::new(),
            had_design_tokens: false,
            first_wait: None,
            first_sync: None,
        }
    }

    #[inline]
    pub fn has_work(&self) -> bool {
        self.cursor.job < self.jobs.len()
    }

    pub fn drop_jobs(&mut self) {
        self.cursor = Cursor { job: self.jobs.len(), ..Cursor::default() };
        (self.live_bds, self.was_cut) = (0, true);
    }

    #[inline]
    pub fn steps_of(&self, job: &Job) -> &[Step] {
        &self.steps[job.first as usize..][..job.len.into()]
    }

    /// The ops that pushed its tasks.
    pub fn pushes(&self) -> impl Iterator<Item = (u32, &Job)> {
        self.jobs.iter().filter_map(|job| Some((job.op?, job)))
    }

    pub fn may_use(&self, route: &Route) -> bool {
        self.loose || self.headerless || self.packet_ids & route.ids.unwrap_or(Ids::MAX) != 0
    }

    /// What a step pays into an account before its first word, with each word, and after the last.
    #[inline(always)]
    pub fn pay(&self, step: &Step, account: AccountId) -> (i64, i64, i64) {
        if let Some((_, units)) = step.release.filter(|lock| usize::from(lock.0) == account) {
            return (0, 0, units.into());
        }
        if self.inlet.is_some_and(|(_, room)| room == account) {
            return (0, 1, 0);
        }
        let mut outlets = self.outlets.iter().filter(|outlet| outlet.data == account);
        outlets
            .find_map(|outlet| outlet.header_words(step))
            .map_or((0, 0, 0), |header| (header, 1, 0))
    }

    /// All that a step has yet to pay into an account, having moved so much.
    #[inline(always)]
    pub fn payment(&self, step: &Step, moved: Option<u32>, account: AccountId) -> i64 {
        let (before, each, after) = self.pay(step, account);
        moved.map_or(before, |_| 0) + each * i64::from(step.len_words - moved.unwrap_or(0)) + after
    }

    /// The least that a step has yet to draw from an account.
    pub fn cost(&self, step: &Step, moved: Option<u32>, account: AccountId) -> i64 {
        let sends = |outlet: &Outlet| outlet.room == account && outlet.header_words(step).is_some();
        match step.acquire {
            Some((lock, units)) if usize::from(lock) == account => {
                moved.map_or(units.into(), |_| 0)
            }
            _ if self.inlet.is_some_and(|(data, _)| data == account)
                || self.outlets.iter().any(sends) =>
            {
                (step.len_words - moved.unwrap_or(0)).into()
            }
            _ => 0,
        }
    }

    /// Moves the cursor past its step.
    #[inline(always)]
    pub fn next_step(&mut self) {
        let job = self.jobs[self.cursor.job];
        self.cursor.moved = None;
        self.cursor.position += 1;
        if self.cursor.position == usize::from(job.len) && !matches!(job.ending, Ending::Invalid(_))
        {
            self.cursor.position = job.lap_start();
            self.count_laps(1);
        }
    }

    #[inline(always)]
    pub fn count_laps(&mut self, laps: i64) {
        let (job, cursor) = (self.jobs[self.cursor.job], &mut self.cursor);
        if job.ending == Ending::Last {
            cursor.runs_done += laps as u16;
            if cursor.runs_done == job.runs {
                *cursor = Cursor { job: cursor.job + 1, ..Cursor::default() };
            }
        }
    }
}
