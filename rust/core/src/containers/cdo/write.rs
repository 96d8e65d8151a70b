//! Commands to bytes.

use super::{Cdo, Command, HEADER_WORDS, LONG, MAGIC, VERSION, checksum};
use crate::containers::error::{Refusal, WriteError, at_most};
use crate::containers::limits::MAX_BYTES;
use crate::containers::writes::code;
use crate::txn::{Op, Stream};

/// A block's data lies at its address modulo this many words, for the loader's DMA.
const ALIGNMENT_WORDS: usize = 4;

impl Cdo<'_> {
    pub fn encode(&self) -> Vec<u8> {
        let mut body = Vec::with_capacity(self.body.len());
        for Command { code, payload, long, reserved } in self.commands() {
            let first = body.len();
            push_head(&mut body, code, payload.len(), long);
            body[first] |= u32::from(reserved) << 24;
            body.extend(payload);
        }
        let [magic, identity]: [u32; 2] = bytemuck::cast(MAGIC);
        let mut header = [magic, identity, self.version, body.len() as u32, 0];
        header[HEADER_WORDS - 1] = checksum(&header);
        [bytemuck::cast_slice(&header), bytemuck::cast_slice(&body), self.tail].concat()
    }
}

/// The CDO that makes a stream's writes. [`join`] leaves it as it is.
pub fn from_writes(stream: &Stream) -> Result<Cdo<'static>, WriteError> {
    let mut file = Normal::default();
    for at in stream.ops() {
        let address = |addr: u64| [(addr >> 32) as u32, addr as u32];
        match at.op {
            Op::Write { addr, val } => file.push_wide(code::WRITE64, address(addr), &[val]),
            Op::MaskWrite { addr, val, mask } => {
                file.push_wide(code::MASK_WRITE64, address(addr), &[mask, val]);
            }
            Op::BlockWrite { addr, data, .. } => file.push_wide(code::DMA_WRITE, [0, addr], data),
            Op::Noop => {}
            _ => return Err(Refusal::NoWrite(at.schema().name).at(at.index)),
        }
    }
    // bootgen refuses a CDO without commands.
    if file.0.is_empty() {
        file.push(code::NOP, &[], &[]);
    }
    finish(file.0)
}

/// The one CDO that bootgen makes of several. It aligns each file's blocks before it joins them,
/// so only those of the first stay aligned.
pub fn join(cdos: &[Cdo]) -> Result<Cdo<'static>, WriteError> {
    let mut body = Vec::new();
    for cdo in cdos {
        let mut file = Normal::default();
        for command in cdo.commands().take_while(|command| command.code != code::END) {
            match (command.code, command.payload) {
                (
                    code::WRITE64 | code::MASK_WRITE64 | code::MASK_POLL64 | code::DMA_WRITE,
                    [high, low, rest @ ..],
                ) => file.push_wide(command.code, [*high, *low], rest),
                (code, payload) => file.push(code, &[], payload),
            }
        }
        body.append(&mut file.0);
    }
    finish(body)
}

fn finish(body: Vec<u32>) -> Result<Cdo<'static>, WriteError> {
    at_most("bytes", 4 * (HEADER_WORDS + body.len()) as u64, MAX_BYTES)?;
    Ok(Cdo { version: VERSION, body: body.into(), tail: &[] })
}

/// One file's commands in bootgen's form: each as narrow as it can be, and blocks aligned.
#[derive(Default)]
struct Normal(Vec<u32>);

impl Normal {
    fn push(&mut self, code: u16, address: &[u32], rest: &[u32]) {
        let length = address.len() + rest.len();
        push_head(&mut self.0, code, length, length >= LONG);
        self.0.extend(address);
        self.0.extend(rest);
    }

    /// A command whose payload starts with a 64-bit address, high word first.
    fn push_wide(&mut self, code: u16, address: [u32; 2], rest: &[u32]) {
        match (code, address) {
            (code::DMA_WRITE, _) if rest.len() == 1 => self.push_wide(code::WRITE64, address, rest),
            (code::DMA_WRITE, [_, low]) => {
                let head = 1 + usize::from(address.len() + rest.len() >= LONG) + address.len();
                let data_at = HEADER_WORDS + self.0.len() + head;
                let missing = (low as usize / 4).wrapping_sub(data_at) % ALIGNMENT_WORDS;
                if missing > 0 {
                    self.push(code::NOP, &[], &[0; ALIGNMENT_WORDS][..missing - 1]);
                }
                self.push(code, &address, rest);
            }
            (code::WRITE64, [0, low]) => self.push(code::WRITE, &[low], rest),
            (code::MASK_WRITE64, [0, low]) => self.push(code::MASK_WRITE, &[low], rest),
            (code::MASK_POLL64, [0, low]) => self.push(code::MASK_POLL, &[low], rest),
            _ => self.push(code, &address, rest),
        }
    }
}

fn push_head(out: &mut Vec<u32>, code: u16, length: usize, long: bool) {
    out.push(u32::from(code) | (if long { LONG } else { length } as u32) << 16);
    out.extend(long.then_some(length as u32));
}
