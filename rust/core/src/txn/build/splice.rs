//! Copying ops from one stream into another, whose arguments are slices of other buffers.

use crate::txn::error::EncodeError;
use crate::txn::lint::BLOCK_BYTES;
use crate::txn::{Builder, Decoded, Op};

/// Where one of a stream's arguments lies among those of the stream being built.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slice {
    pub argument: u32,
    pub offset_bytes: u64,
}

impl Builder {
    /// Appends unfolded `ops` in this builder's version. The patches of argument `i` go to
    /// `slices[i]`, and stay as they are if there is none.
    ///
    /// Gives the indices of the noops that it adds to keep each `update_reg` within one block.
    pub fn splice<'a>(
        &mut self,
        ops: impl Iterator<Item = Decoded<'a>>,
        slices: &[Slice],
    ) -> Result<Vec<usize>, EncodeError> {
        let mut noops = Vec::new();
        for at in ops {
            let mut op = at.op;
            match &mut op {
                Op::Patch { arg_idx, arg_plus, .. } => {
                    if let Some(slice) = slices.get(*arg_idx as usize) {
                        *arg_idx = slice.argument.into();
                        *arg_plus = arg_plus.saturating_add(slice.offset_bytes);
                    }
                }
                Op::UpdateReg { .. } => {
                    while self.size_bytes() % BLOCK_BYTES + size_of_val(at.words) > BLOCK_BYTES {
                        noops.push(self.op_count);
                        self.push(Op::Noop)?;
                    }
                }
                _ => {}
            }
            if at.version != self.info.version {
                self.push(op)?;
            } else if matches!(op, Op::Patch { .. }) {
                self.push_padded(op, &at.padding())?;
            } else {
                self.check_room(at.words.len())?;
                self.words.extend_from_slice(at.words);
                self.op_count += 1;
            }
        }
        Ok(noops)
    }
}
