//! What a stream cannot do on its design.

use super::array::Lock;
use super::cause::Cause;
use super::flow::{Flaw, Flow};
use super::routes::Endpoint;
use crate::hw::dma::Channel;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trouble {
    OutsidePartition {
        col: u64,
        columns: u8,
    },
    /// A task that the stream pushes.
    Task {
        channel: Channel,
        cause: Cause,
        fatal: bool,
    },
    /// A task of the design, on which a wait may depend.
    Path {
        channel: Channel,
        cause: Cause,
    },
    Leftover {
        channel: Channel,
        cause: Cause,
    },
    Wait {
        on: Awaited,
        cause: Cause,
    },
    Token {
        channel: Channel,
        cause: Cause,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub enum Awaited {
    Channel(Channel),
    Lock(Lock),
}

impl std::fmt::Display for Awaited {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Channel(channel) => channel.fmt(f),
            Self::Lock(lock) => lock.fmt(f),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Problem {
    pub op: u32,
    pub trouble: Trouble,
    /// Whether the array's state at the start of the stretch is presumed, not known.
    pub presumed: bool,
}

/// Reports what is wrong once no more tasks will come, and returns the flaws behind that.
pub(super) fn review(
    flow: &mut Flow,
    stalled: bool,
    mut report: impl FnMut(u32, Trouble),
) -> Vec<Flaw> {
    let mut flaws = flow.missing_parts();

    for &Flaw { channel, op, cause, total } in &flaws {
        let awaited = flow.find(channel).is_some_and(|lane| lane.first_wait.is_some());
        let fatal = total && (awaited || channel.is_input());
        op.inspect(|&op| report(op, Trouble::Task { channel, cause, fatal }));
    }
    if !stalled && flaws.iter().any(|flaw| flaw.op.is_none()) {
        let awaited =
            || flow.lanes.iter().filter_map(|lane| Some((lane.channel, lane.first_wait?)));
        let dependencies = flow.dependencies(awaited().map(|(channel, _)| channel));
        for flaw in flaws.iter().filter(|flaw| flaw.op.is_none()) {
            let end = Endpoint::Dma(flaw.channel);
            let start =
                dependencies.path(end).map(|path| path.first().map_or(end, |need| need.who));
            if let Some((channel, op)) = awaited().find(|each| Some(Endpoint::Dma(each.0)) == start)
            {
                report(op, Trouble::Path { channel, cause: flaw.cause });
            }
        }
    }
    for lane in &flow.lanes {
        if let Some(op) = lane.first_wait.filter(|_| !stalled)
            && let Some(cause) = flow.late_input(lane)
        {
            report(op, Trouble::Path { channel: lane.channel, cause });
        }
        if let Some(op) = lane.first_sync
            && let Some(cause) = flow.token_gap(lane.channel.tile)
        {
            report(op, Trouble::Token { channel: lane.channel, cause });
        }
    }
    if !stalled && flaws.iter().all(|flaw| flaw.op.is_none()) {
        for flaw @ Flaw { channel, op, cause, .. } in flow.leftovers() {
            op.inspect(|&op| report(op, Trouble::Leftover { channel, cause }));
            flaws.insert(0, flaw);
        }
    }
    flaws
}
