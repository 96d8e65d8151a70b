//! Why a transfer cannot be built.

use thiserror::Error;

use super::descriptor::DescriptorError;
use crate::hw::device::Tile;
use crate::hw::dma::{Channel, QUEUE_DEPTH};
use crate::txn::error::EncodeError;

#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[non_exhaustive]
pub enum Refusal {
    #[error(transparent)]
    Encode(#[from] EncodeError),
    #[error("there are {sizes} sizes and {strides} strides, but a BD has 1 to {most} of each")]
    Rank { sizes: usize, strides: usize, most: usize },
    #[error(transparent)]
    Descriptor(#[from] DescriptorError),
    #[error("the stride of dimension {dim} is 0, but only a BD's iteration can repeat")]
    ZeroStride { dim: usize },
    #[error(
        "the queue of {channel} is full: it holds {QUEUE_DEPTH} tasks and drops any more; \
         wait for transfer {oldest} first"
    )]
    QueueFull { channel: Channel, oldest: usize },
    #[error(
        "the BD pool of {tile} is empty: every BD is reserved or held by a transfer that no wait \
         has proved finished"
    )]
    NoBd { tile: Tile },
    #[error("BD {bd} of {tile} is held by transfer {holder}, which no wait has proved finished")]
    BdBusy { tile: Tile, bd: u8, holder: usize },
    #[error("BD {bd} of {tile} is reserved")]
    BdReserved { tile: Tile, bd: u8 },
    #[error(
        "transfer {transfer} issues no token, nor does a later one on {channel}, so a wait would never end"
    )]
    NoToken { transfer: usize, channel: Channel },
    #[error(
        "transfer {0} cannot have finished: some of its pieces are pushed only at the next wait"
    )]
    Unfinished(usize),
    #[error("the transfer reaches byte {end} of {tile}, whose memory has {bytes}")]
    PastMemory { tile: Tile, end: u128, bytes: u32 },
    #[error("a BD takes and gives its locks on every run, so with locks it can run only once")]
    LockedRepeat,
    #[error("a transfer has at least one piece")]
    NoPieces,
}
