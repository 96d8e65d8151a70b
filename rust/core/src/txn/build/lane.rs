//! The tasks of one channel: those that are pushed but not proved finished, and those held back.

use std::collections::VecDeque;
use std::ops::Range;

use super::pieces::Encoded;
use crate::hw::dma::{Channel, QUEUE_DEPTH, control, queue, shim_bd};
use crate::txn::error::EncodeError;
use crate::txn::format::fields::Schema;
use crate::txn::format::op::opcode;
use crate::txn::{BdPool, Builder};

/// What a piece is to its transfer and to its channel.
#[derive(Clone, Debug)]
struct Part {
    transfer: usize,
    is_last: bool,
    token: Option<bool>,
    /// Among all bytes that the channel moves.
    bytes: Range<u128>,
}

#[derive(Clone, Debug)]
struct Task {
    part: Part,
    bd: u8,
    /// Where its queue word is in the stream.
    queue_word: usize,
}

#[derive(Clone, Debug)]
pub(super) struct Lane {
    channel: Channel,
    /// Oldest first. Freed ones stay, since a later wait has to take their tokens.
    tasks: VecDeque<Task>,
    /// How many of the first tasks have given up their BDs and their places in the queue.
    freed: usize,
    backlog: VecDeque<(Part, Encoded)>,
    total_bytes: u128,
}

impl Lane {
    pub fn new(channel: Channel) -> Self {
        let (tasks, backlog) = Default::default();
        Self { channel, tasks, freed: 0, backlog, total_bytes: 0 }
    }

    pub fn add(&mut self, transfer: usize, pieces: Vec<Encoded>) {
        let count = pieces.len();
        for (index, piece) in pieces.into_iter().enumerate() {
            let bytes = self.total_bytes..self.total_bytes + u128::from(piece.bytes);
            self.total_bytes = bytes.end;
            let part = Part { transfer, is_last: index + 1 == count, token: piece.token, bytes };
            self.backlog.push_back((part, piece));
        }
    }

    /// Those that are neither proved finished nor freed, oldest first.
    pub fn transfers(&self) -> impl Iterator<Item = usize> {
        self.parts_from(self.freed).filter(|part| part.is_last).map(|part| part.transfer)
    }

    pub fn holder(&self, bd: u8) -> Option<usize> {
        let pushed = self.tasks.range(self.freed..).map(|task| (&task.part, Some(task.bd)));
        let mut all = pushed.chain(self.backlog.iter().map(|(part, piece)| (part, piece.bd)));
        all.find(|&(_, held)| held == Some(bd)).map(|(part, _)| part.transfer)
    }

    pub fn is_behind(&self) -> bool {
        !self.backlog.is_empty()
    }

    pub fn holds_back(&self, transfer: usize) -> bool {
        self.backlog.front().is_some_and(|(part, _)| part.transfer <= transfer)
    }

    pub fn is_unproved(&self, transfer: usize) -> bool {
        self.parts_from(0).next().is_some_and(|part| part.transfer <= transfer)
    }

    pub fn can_prove(&self, transfer: usize) -> bool {
        let parts = self.parts_from(self.count_through(transfer).saturating_sub(1));
        let mut from_last = parts.skip_while(|p| (p.transfer, p.is_last) < (transfer, true));
        from_last.any(|part| part.token != Some(false))
    }

    /// The bytes that are not known to have moved.
    pub fn unfinished(&self) -> Range<u128> {
        let oldest = self.parts_from(self.freed).next();
        oldest.map_or(self.total_bytes, |part| part.bytes.start)..self.total_bytes
    }

    pub fn oldest_end(&self) -> u128 {
        self.parts_from(self.freed).next().map_or(self.total_bytes, |part| part.bytes.end)
    }

    pub fn pushed_end(&self) -> u128 {
        self.backlog.front().map_or(self.total_bytes, |(part, _)| part.bytes.start)
    }

    /// Appends the next piece if there is a BD and a place in the queue, and gives its transfer.
    pub fn push(
        &mut self,
        builder: &mut Builder,
        pool: &mut BdPool,
        controller_id: Option<u8>,
    ) -> Result<Option<usize>, EncodeError> {
        let next = self.backlog.front().filter(|_| self.tasks.len() - self.freed < QUEUE_DEPTH);
        let bd = next.and_then(|(_, piece)| piece.bd.or_else(|| pool.pop().ok()));
        let Some((bd, (part, piece))) = bd.and_then(|bd| Some((bd, self.backlog.pop_front()?)))
        else {
            return Ok(None);
        };
        let (channel, layout) = (self.channel, self.channel.tile.kind().layout());
        let address = channel.tile.address(layout.bd_offset(bd));
        builder.blockwrite(address, piece.words.as_slice(), 0, 0);
        if let Some((arg, plus)) = piece.patch {
            builder.address_patch(address + 4 * shim_bd::ADDRESS_LOW.word as u32, arg, plus)?;
        }
        if let Some(id) = controller_id.filter(|_| part.token != Some(false)) {
            let value = u32::from(id) << control::CONTROLLER_ID.lsb;
            builder.maskwrite32(channel.control_address(), value, control::controller_mask(id));
        }
        let mut push = [0];
        layout.queue_bd.set(&mut push, bd.into());
        queue::REPEAT.set(&mut push, piece.runs - 1);
        queue::TOKEN.set(&mut push, (part.token == Some(true)).into());
        let queue_word =
            builder.words.len() + Schema::word_of(opcode::WRITE, "val", builder.info.version);
        builder.write32(channel.queue_address(), push[0]);
        let transfer = part.transfer;
        self.tasks.push_back(Task { part, bd, queue_word });
        Ok(Some(transfer))
    }

    /// Waits for a transfer whose pieces are all pushed.
    pub fn prove(
        &mut self,
        builder: &mut Builder,
        pool: &mut BdPool,
        transfer: usize,
    ) -> Result<(), EncodeError> {
        match self.count_through(transfer).checked_sub(1) {
            Some(last) => self.sync(builder, pool, last),
            None => Ok(()),
        }
    }

    /// Waits for the oldest task that holds a BD. A lane is only behind if one of those tasks is
    /// not its transfer's last piece, and such a piece may always issue a token.
    pub fn make_room(
        &mut self,
        builder: &mut Builder,
        pool: &mut BdPool,
    ) -> Result<(), EncodeError> {
        self.sync(builder, pool, self.freed)
    }

    pub fn free(&mut self, pool: &mut BdPool, transfer: usize) -> Result<(), EncodeError> {
        self.release(pool, self.count_through(transfer))
    }

    /// Takes tokens up to that of the first task from `position` on that may issue one.
    fn sync(
        &mut self,
        builder: &mut Builder,
        pool: &mut BdPool,
        position: usize,
    ) -> Result<(), EncodeError> {
        let mut later = self.tasks.range(position..);
        let Some(steps) = later.position(|task| task.part.token != Some(false)) else {
            return Ok(());
        };
        let (proof, count) = (&mut self.tasks[position + steps], position + steps + 1);
        proof.part.token = Some(true);
        builder.words[proof.queue_word] |= queue::TOKEN.mask();
        self.release(pool, count)?;
        self.freed -= count;
        let Channel { tile, direction, index } = self.channel;
        for _ in self.tasks.drain(..count).filter(|task| task.part.token == Some(true)) {
            builder.sync(tile.col, tile.row, direction as u8, index, 1, 1);
        }
        Ok(())
    }

    /// Newest first, so that the pool hands the same BDs out in the same order.
    fn release(&mut self, pool: &mut BdPool, count: usize) -> Result<(), EncodeError> {
        let held = self.freed..count.max(self.freed);
        self.freed = held.end;
        self.tasks.range(held).rev().try_for_each(|task| pool.push(task.bd))
    }

    /// How many tasks belong to this transfer or to earlier ones.
    fn count_through(&self, transfer: usize) -> usize {
        self.tasks.partition_point(|task| task.part.transfer <= transfer)
    }

    fn parts_from(&self, position: usize) -> impl Iterator<Item = &Part> {
        let pushed = self.tasks.range(position..).map(|task| &task.part);
        pushed.chain(self.backlog.iter().map(|(part, _)| part))
    }
}
