//! Free buffer-descriptor ids of one tile, for streams whose BDs are chosen at run time.

use crate::hw::dma::MAX_BDS;

use crate::txn::error::{EncodeError, in_range};

/// A stack of ids, as in the reference encoder: a fresh pool hands out the lowest first, and the
/// id pushed last comes next. Unlike the reference, it takes back only what it handed out.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct BdPool {
    lo: u8,
    hi: u8,
    free: Vec<u8>,
    /// One bit for each id.
    handed_out: u64,
}

impl BdPool {
    /// The ids from `lo` up to, but without, `hi`.
    pub fn new(lo: u8, hi: u8) -> Result<Self, EncodeError> {
        in_range("hi", hi, 0, MAX_BDS.into())?;
        in_range("lo", lo, 0, hi.into())?;
        Ok(Self { lo, hi, free: (lo..hi).rev().collect(), handed_out: 0 })
    }

    /// The free ids, bottom of the stack first.
    pub fn free(&self) -> &[u8] {
        &self.free
    }

    /// Withholds `id` for good, if it is free: a static BD owns it.
    pub fn reserve(&mut self, id: u8) {
        self.free.retain(|&free| free != id);
    }

    pub fn pop(&mut self) -> Result<u8, EncodeError> {
        let id = self.free.pop().ok_or(EncodeError::PoolEmpty { lo: self.lo, hi: self.hi })?;
        self.handed_out |= 1 << id;
        Ok(id)
    }

    /// Hands out `id` itself, and says whether it was free.
    pub fn take(&mut self, id: u8) -> bool {
        let was_free = self.free.contains(&id);
        if was_free {
            self.reserve(id);
            self.handed_out |= 1 << id;
        }
        was_free
    }

    pub fn push(&mut self, id: u8) -> Result<(), EncodeError> {
        if id >= self.hi || self.handed_out & 1 << id == 0 {
            return Err(EncodeError::NotHeld { id, lo: self.lo, hi: self.hi });
        }
        self.handed_out &= !(1 << id);
        self.free.push(id);
        Ok(())
    }
}
