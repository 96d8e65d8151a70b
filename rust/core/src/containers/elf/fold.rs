//! Undoing the 0x80000000 that the xclbin flow folds into later arguments. XRT adds it to every
//! address in an ELF, so a folded stream would get it twice.

use std::borrow::Cow;

use crate::containers::error::{Refusal, WriteError};
use crate::txn::{Builder, Flow, Op, Stream};

/// The stream for an ELF. `flow` is the one that it was built for; without it, bit 31 of the
/// offsets tells, and must agree in all the patches that could be folded.
pub fn unfold(stream: &Stream, flow: Option<Flow>) -> Result<Cow<'_, Stream>, WriteError> {
    let mut foldable = stream.ops().filter_map(|at| match at.op {
        Op::Patch { arg_idx, arg_plus, .. } if Flow::Xclbin.fold(arg_idx) != 0 => {
            Some((at.index, Flow::guess(arg_plus)))
        }
        _ => None,
    });
    let Some((other, guess)) = foldable.next() else { return Ok(Cow::Borrowed(stream)) };
    if flow.is_none()
        && let Some((op, _)) = foldable.find(|&(_, flow)| flow != guess)
    {
        return Err(Refusal::MixedFold { other }.at(op));
    }
    if flow.unwrap_or(guess) != Flow::Xclbin {
        return Ok(Cow::Borrowed(stream));
    }
    let mut builder = Builder::new(stream.info());
    for at in stream.ops() {
        let mut op = at.op;
        if let Op::Patch { arg_idx, arg_plus, .. } = &mut op {
            let unfolded = arg_plus.checked_sub(Flow::Xclbin.fold(*arg_idx));
            *arg_plus = unfolded.ok_or(Refusal::NotFolded(*arg_plus).at(at.index))?;
        }
        builder.push_padded(op, &at.padding())?;
    }
    let mut unfolded = builder.finish()?;
    if let Some(device) = stream.assumed() {
        unfolded.assume(device);
    }
    Ok(Cow::Owned(unfolded))
}
