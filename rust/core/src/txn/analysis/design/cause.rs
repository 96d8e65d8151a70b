//! What a channel can wait for, and why it may never come.

use std::fmt;

use serde::Serialize;

use super::array::Lock;
use super::routes::{Endpoint, Gap};
use crate::hw::device::Tile;
use crate::hw::dma::{Channel, Direction};
use crate::hw::switches::Bundle;

/// What one party takes and another gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Resource {
    Lock(Lock),
    /// Words on their way to a sink.
    Data(Endpoint),
    /// Room for more words on the way to a sink, or behind a source that has no route.
    Room(Endpoint),
}

/// One step of a chain: `who` cannot go on until `from` gives it `resource`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Need {
    pub who: Endpoint,
    /// `None` between two cores, which may share any lock or memory.
    pub resource: Option<Resource>,
    pub from: Option<Endpoint>,
}

impl Need {
    /// Whether it rests on a core using another tile's locks, as few do.
    pub(super) fn is_far_fetched(&self) -> bool {
        let is_core = |end: Endpoint| end.is(Bundle::Core);
        let core = [Some(self.who), self.from].into_iter().flatten().find(|&end| is_core(end));
        match self.resource {
            Some(Resource::Lock(lock)) => core.is_some_and(|core| core.tile() != lock.tile),
            resource => resource.is_none(),
        }
    }
}

/// A core is named as its tile.
struct Party(Endpoint);

impl fmt::Display for Party {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 == Endpoint::core(self.0.tile()) { self.0.tile().fmt(f) } else { self.0.fmt(f) }
    }
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = if matches!(self.who, Endpoint::Dma(_)) { "needs" } else { "may need" };
        write!(f, "{} {verb} ", Party(self.who))?;
        match (self.resource, self.from.map(Party)) {
            (Some(Resource::Lock(lock)), Some(from)) => write!(f, "{lock}, from {from}"),
            (Some(Resource::Lock(lock)), None) => write!(f, "{lock}"),
            (Some(Resource::Data(_)), Some(from)) => write!(f, "data from {from}"),
            (Some(Resource::Data(_)), None) => f.write_str("data"),
            (Some(Resource::Room(_)), Some(from)) => write!(f, "{from} to take its data"),
            (Some(Resource::Room(_)), None) => f.write_str("its data to be taken"),
            (None, from) => write!(f, "its neighbour {}", from.unwrap_or(Party(self.who))),
        }
    }
}

/// The first thing that is missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Cause {
    Unrouted(Endpoint, Gap),
    NotStarted(Endpoint),
    /// Its first task is pushed at this op, after the wait.
    Late(Channel, u32),
    /// It has run all its tasks, of which the stream pushed the last at `op`.
    Exhausted {
        channel: Channel,
        op: Option<u32>,
        short_words: Option<u64>,
    },
    /// Its ring of BDs does not give what is needed.
    Barren(Channel),
    /// The awaited task is a ring of BDs, or is queued behind one.
    Ring(Channel),
    InvalidBd(Channel, u8),
    NeverReleased(Lock),
    /// It is itself waiting further up the chain.
    Circle(Channel),
    /// Several channels give it, but too little.
    Shortfall(Endpoint),
    PartialBd {
        channel: Channel,
        bd: u8,
        moved_words: u32,
        len_words: u32,
        lock: Lock,
    },
    /// Not a fault, but the end of what can be known.
    Core(Tile),
}

impl Cause {
    /// Who is at fault, and the tile to look at.
    pub fn place(self) -> (Option<Endpoint>, Tile) {
        match self {
            Self::Unrouted(end, gap) => (Some(end), gap.tile()),
            Self::NotStarted(end) | Self::Shortfall(end) => (Some(end), end.tile()),
            Self::Exhausted { channel, .. }
            | Self::Late(channel, _)
            | Self::Barren(channel)
            | Self::Ring(channel)
            | Self::InvalidBd(channel, _)
            | Self::Circle(channel)
            | Self::PartialBd { channel, .. } => (Some(Endpoint::Dma(channel)), channel.tile),
            Self::NeverReleased(lock) => (None, lock.tile),
            Self::Core(tile) => (Some(Endpoint::core(tile)), tile),
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Unrouted(end, gap) => write!(f, "{end} has no route, as {gap}"),
            Self::NotStarted(Endpoint::Dma(channel)) => {
                write!(f, "{channel} has been given no task")
            }
            Self::NotStarted(port) => write!(f, "the core of {} is not enabled", port.tile()),
            Self::Exhausted { channel, op, short_words } => {
                match op {
                    Some(op) => write!(f, "{channel} has no task after that of op {op}")?,
                    None => write!(f, "{channel} has finished the tasks that the design gave it")?,
                }
                let bytes = short_words.map(|words| words.saturating_mul(4));
                bytes.map_or(Ok(()), |bytes| write!(f, ", and falls short by {bytes} bytes"))
            }
            Self::Late(channel, op) => write!(f, "{channel} is given no task before op {op}"),
            Self::Barren(channel) => write!(f, "no BD in the ring of {channel} gives it"),
            Self::Ring(channel) => {
                write!(f, "{channel} runs a ring of BDs for ever, so it finishes no task")
            }
            Self::InvalidBd(channel, bd) => {
                write!(f, "{channel} stops at BD {bd}, which is not set up as valid")
            }
            Self::NeverReleased(lock) => {
                write!(f, "{lock} runs out, and no running BD or core releases it")
            }
            Self::Circle(channel) => write!(
                f,
                "{channel} waits in a circle: a lock starts too low, or a BD releases too little"
            ),
            Self::Shortfall(end) => {
                write!(f, "{end} and the others that share the work give too little")
            }
            Self::PartialBd { channel, bd, moved_words, len_words, lock } => write!(
                f,
                "BD {bd} of {channel} has {} only {} of its {} bytes, so it never releases {lock}",
                if channel.direction == Direction::S2MM { "received" } else { "sent" },
                4 * u64::from(moved_words),
                4 * u64::from(len_words),
            ),
            Self::Core(tile) => write!(f, "{tile} runs a program, and what that does is not known"),
        }
    }
}

/// From a channel to the first thing that it lacks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chain {
    pub needs: Vec<Need>,
    pub cause: Cause,
}
