//! What a replay tells those who watch it.

use super::state::{Dropped, Slot, State, Task, TileState};
use crate::hw::device::Tile;
use crate::hw::dma::Role;
use crate::txn::Decoded;

/// A write of one register, or of a run of words in one BD or memory.
#[derive(Clone, Copy, Debug)]
pub struct Write<'a> {
    pub address: u32,
    pub role: Role,
    pub values: &'a [u32],
    /// The bits that it sets or clears in each word.
    pub mask: u32,
}

/// What a view of the replay is told, in the order in which it happens.
#[allow(unused_variables)]
pub trait Observer {
    /// Before an op has any effect.
    fn op(&mut self, at: &Decoded, state: &State) {}
    /// Before a write has any effect.
    fn write(&mut self, at: &Decoded, write: Write, state: &State) {}
    /// Before a patch gives a shim BD its address.
    fn patch(&mut self, at: &Decoded, tile: Tile, bd: u8, slot: &Slot) {}
    /// A BD is being changed while `task`, which runs it, is pending.
    fn rewrite(&mut self, at: &Decoded, bd: u8, task: Task) {}
    /// Before a task joins its queue. `tile` is the state of its tile.
    fn push(&mut self, at: &Decoded, task: Task, tile: &TileState, state: &State) {}
    /// A sync or a poll proves a task finished.
    fn finish(&mut self, at: &Decoded, task: Task) {}
    /// A sync finds no token left to take.
    fn starve(&mut self, at: &Decoded) {}
    /// A sync finds no token but that of a task which a reset has dropped.
    fn miss(&mut self, at: &Decoded, dropped: Dropped) {}
}

/// Two observers of one replay.
pub struct Both<'a, A, B>(pub &'a mut A, pub &'a mut B);

macro_rules! tell_both {
    ($($method:ident($($name:ident: $type:ty),*);)*) => {$(
        #[inline(always)]
        fn $method(&mut self, at: &Decoded, $($name: $type),*) {
            self.0.$method(at, $($name),*);
            self.1.$method(at, $($name),*);
        }
    )*};
}

#[deny(clippy::missing_trait_methods)]
impl<A: Observer, B: Observer> Observer for Both<'_, A, B> {
    tell_both! {
        op(state: &State);
        write(write: Write, state: &State);
        patch(tile: Tile, bd: u8, slot: &Slot);
        rewrite(bd: u8, task: Task);
        push(task: Task, tile: &TileState, state: &State);
        finish(task: Task);
        starve();
        miss(dropped: Dropped);
    }
}
