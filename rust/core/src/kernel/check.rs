//! The checker. It is the only way to make a `Kernel`, and knows nothing of how code is planned.
//!
//! It first checks that the target can run each step and that no access leaves its buffer. Then it
//! runs the code on labels: the code does not branch, so that proves it right for all data.

use super::bound::{Bound, copy_cycles, lower_bound};
use super::machine::{core_bytes, run, visited};
use super::{Address, Buffer, Code, Dims, Error, Job, MAX_INSTRUCTIONS, MEMORY_BYTES, Nest, Step};
use crate::hw::device::TileKind;
use crate::hw::dma::mem_bd;
use crate::hw::modes::{REGISTER_BYTES, Target, WIDEST_SELECT_BYTES};
use crate::hw::slots::{
    HALF_BYTES, QUARTER_BYTES, VECTOR_REGISTERS, WORD_BYTES, widest_access_bytes,
};
use crate::shuffle::Node;

/// A memory tile's BD has this many dimensions.
pub(super) const DMA_DIMS: usize = TileKind::Mem.layout().parts.steps.len();
/// No sensible nest runs more steps than this, and a stored one must not take long to check.
const MAX_STEPS: usize = 16 * MEMORY_BYTES;
const UNKNOWN: u32 = u32::MAX;

/// Code that is known to do its job.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kernel {
    job: Job,
    code: Code,
}

impl Kernel {
    pub fn new(job: Job, code: Code) -> Result<Kernel, Error> {
        check_form(&job, &code)?;
        check_result(&job, &code)?;
        Ok(Kernel { job, code })
    }

    pub fn job(&self) -> &Job {
        &self.job
    }

    pub fn code(&self) -> &Code {
        &self.code
    }

    pub fn cycles(&self) -> usize {
        self.code.cycles()
    }

    /// No kernel for the job is faster, unless it uses DMA and this one does not.
    pub fn lower_bound(&self) -> Bound {
        let Code { dma_in, dma_out, nests, target, .. } = &self.code;
        lower_bound(&self.job, *target, dma_in.is_some() || dma_out.is_some() || nests.is_empty())
    }

    /// The cycles of a plain copy of as many bytes as the job writes.
    pub fn copy_cycles(&self) -> usize {
        copy_cycles(&self.job, self.code.target)
    }

    /// The size of the buffer `in`, which differs from the job's input if DMA cuts out a window.
    pub fn core_in_bytes(&self) -> usize {
        core_bytes(self.code.dma_in.as_ref(), self.job.in_bytes())
    }

    pub fn core_out_bytes(&self) -> usize {
        core_bytes(self.code.dma_out.as_ref(), self.job.out_bytes())
    }

    /// Runs the transfers and the instructions on any number of tiles. `former` is what the output
    /// held before, which shows in a window's gaps; without it they are 0.
    pub fn apply(&self, tiles: &[u8], former: Option<&[u8]>) -> Result<Vec<u8>, Error> {
        let (tile, result) = (self.job.in_bytes(), self.job.out_bytes());
        if !tiles.len().is_multiple_of(tile) {
            return Err(Error::DataSize { found: tiles.len(), tile });
        }
        let needed = tiles.len() / tile * result;
        let mut output = former.map_or_else(|| vec![0; needed], <[u8]>::to_vec);
        if output.len() != needed {
            return Err(Error::OutputSize { found: output.len(), needed });
        }
        for buffers in tiles.chunks(tile).zip(output.chunks_mut(result)) {
            run(&self.job, &self.code, buffers, 0, |_| ());
        }
        Ok(output)
    }
}

fn check_result(job: &Job, code: &Code) -> Result<(), Error> {
    let labels: Vec<u32> = (0..job.in_bytes() as u32).collect();
    let mut output = vec![UNKNOWN; job.out_bytes()];
    let mut written = vec![code.nests.is_empty(); job.out_bytes()];
    if let Some(dims) = &code.dma_out {
        written.fill(false);
        visited(dims).for_each(|byte| written[byte] = true);
    }
    run(job, code, (&labels, &mut output), UNKNOWN, |range| {
        if code.dma_out.is_none() {
            written[range].fill(true);
        }
    });
    for (byte, wanted) in job.sources().into_iter().enumerate() {
        let found = Some(output[byte]).filter(|&label| label != UNKNOWN);
        if found != wanted || (wanted.is_none() && written[byte]) {
            let [wanted, found] = [wanted, found].map(|label| label.map(|label| label as usize));
            return Err(Error::WrongByte { byte, wanted, found });
        }
    }
    Ok(())
}

fn check_form(job: &Job, code: &Code) -> Result<(), Error> {
    if code.instructions() > MAX_INSTRUCTIONS {
        return Err(Error::TooMuchCode(code.instructions()));
    }
    if code.scratch_bytes > MEMORY_BYTES {
        return Err(Error::TooMuchScratch(code.scratch_bytes));
    }
    let transfer = |side, dims: &Option<Dims>, bytes| {
        if let Some(dims) = dims {
            check_dims(dims, bytes).map_err(|problem| Error::Dma { side, problem })?;
        }
        Ok::<_, Error>(core_bytes(dims.as_ref(), bytes))
    };
    let arriving = transfer("dma_in", &code.dma_in, job.in_bytes())?;
    let leaving = transfer("dma_out", &code.dma_out, job.out_bytes())?;
    if code.nests.is_empty() && arriving != leaving {
        let problem = format!("it takes {leaving} bytes, but {arriving} arrive and no core runs");
        return Err(Error::Dma { side: "dma_out", problem });
    }
    for (index, nest) in code.nests.iter().enumerate() {
        let steps = nest.trips.iter().fold(nest.body.len(), |steps, &n| steps.saturating_mul(n));
        if !(1..=MAX_STEPS).contains(&steps) || nest.trips.len() > MAX_STEPS.ilog2() as usize {
            let problem = format!("it must run 1 to {MAX_STEPS} steps, in at most 20 loops");
            return Err(Error::Nest { nest: index, problem });
        }
        let sizes = [arriving, leaving, code.scratch_bytes];
        let mut form = Form { nest, target: code.target, sizes, set: 0 };
        for (position, step) in nest.body.iter().enumerate() {
            let fault = |problem| Error::Step { nest: index, step: position, problem };
            form.check(step).map_err(fault)?;
        }
    }
    Ok(())
}

macro_rules! require {
    ($condition:expr, $($problem:tt)*) => {
        if !$condition {
            return Err(format!($($problem)*));
        }
    };
}

fn check_dims(dims: &Dims, bytes: usize) -> Result<(), String> {
    let (wrap, step) = (mem_bd::D0_WRAP.max() as usize, mem_bd::D0_STEP.max() as usize + 1);
    require!((1..=DMA_DIMS).contains(&dims.len()), "a memory tile has 1 to {DMA_DIMS} dimensions");
    let (mut words, mut last) = (1usize, 0);
    for (level, &(size, stride)) in dims.iter().enumerate() {
        let most = if level == 0 { MEMORY_BYTES / WORD_BYTES } else { wrap };
        require!((1..=most).contains(&size), "a size of {size} is outside 1 to {most}");
        require!((1..=step).contains(&stride), "a stride of {stride} is outside 1 to {step}");
        words = words.saturating_mul(size);
        last += (size - 1) * stride;
    }
    require!(last < bytes / WORD_BYTES, "word {last} is outside the buffer of {bytes} bytes");
    require!(words <= MEMORY_BYTES / WORD_BYTES, "{words} words do not fit a core");
    Ok(())
}

struct Form<'a> {
    nest: &'a Nest,
    target: Target,
    sizes: [usize; 3],
    /// The registers that the body has written so far.
    set: u32,
}

impl Form<'_> {
    fn check(&mut self, step: &Step) -> Result<(), String> {
        match step {
            Step::Load(access) | Step::Store(access) => {
                let (bytes, at, is_store) =
                    (access.bytes, access.at, matches!(step, Step::Store(_)));
                require!(
                    matches!(
                        (bytes, at),
                        (REGISTER_BYTES | HALF_BYTES | QUARTER_BYTES, 0) | (HALF_BYTES, HALF_BYTES)
                    ),
                    "no access moves {bytes} bytes at byte {at} of a register"
                );
                self.address(&access.address, bytes, is_store)?;
                if is_store { self.read(access.reg) } else { self.write(access.reg) }
            }
            Step::Copy { bytes, from, to } => {
                require!([1, 2, WORD_BYTES].contains(bytes), "no scalar has {bytes} bytes");
                self.address(from, *bytes, false)?;
                self.address(to, *bytes, true)
            }
            Step::Move { reg, node } => {
                self.node(*node)?;
                node.operands().into_iter().flatten().try_for_each(|operand| self.read(operand))?;
                self.write(*reg)
            }
        }
    }

    fn read(&self, reg: usize) -> Result<(), String> {
        let is_set = reg < VECTOR_REGISTERS && self.set >> reg & 1 == 1;
        require!(is_set, "nothing has set register {reg} in this iteration");
        Ok(())
    }

    fn write(&mut self, reg: usize) -> Result<(), String> {
        require!(
            reg < VECTOR_REGISTERS,
            "there is no register {reg}: a core has {VECTOR_REGISTERS}"
        );
        self.set |= 1 << reg;
        Ok(())
    }

    fn address(&self, address: &Address, bytes: usize, is_store: bool) -> Result<(), String> {
        let Address { buffer, offset, strides } = address;
        require!(!is_store || *buffer != Buffer::In, "the input is read-only");
        let loops = self.nest.trips.len();
        require!(strides.len() == loops, "it has {} strides for {loops} loops", strides.len());
        let alignment = bytes.min(widest_access_bytes(self.target)) as i64;
        let (mut first, mut last) = (i64::from(*offset), i64::from(*offset));
        let mut is_aligned = first % alignment == 0;
        for (&trips, &stride) in self.nest.trips.iter().zip(strides) {
            let reach = (trips as i64 - 1) * i64::from(stride);
            (first, last) = (first + reach.min(0), last + reach.max(0));
            is_aligned &= trips == 1 || i64::from(stride) % alignment == 0;
        }
        require!(is_aligned, "the access is not aligned to {alignment} bytes");
        let (size, end) = (self.sizes[*buffer as usize], last + bytes as i64);
        require!(
            first >= 0 && end <= size as i64,
            "it reaches bytes {first} to {} of {}, which has {size}",
            end - 1,
            buffer.name()
        );
        Ok(())
    }

    fn node(&self, node: Node) -> Result<(), String> {
        let name = self.target.name();
        let lanes = |bits: usize, widest_bytes: usize| {
            let exists = bits.is_power_of_two() && (8..=widest_bytes * 8).contains(&bits);
            require!(exists, "{name} has no such instruction for lanes of {bits} bits");
            Ok(REGISTER_BYTES * 8 / bits)
        };
        match node {
            Node::Shuffle { mode, .. } => {
                require!(self.target.has_mode(mode), "{name} has no mode {}", mode.name());
            }
            Node::Shift { bytes, .. } => {
                require!(bytes < REGISTER_BYTES, "a shift of {bytes} bytes is outside 0 to 63");
            }
            Node::Select { bits, mask, .. } => {
                let lanes = lanes(bits, WIDEST_SELECT_BYTES)?;
                require!(u128::from(mask) >> lanes == 0, "mask {mask:#x} exceeds {lanes} lanes");
            }
            Node::Broadcast { bits, index, .. } => {
                let lanes = lanes(bits, self.target.widest_broadcast_bytes())?;
                require!(index < lanes, "lane {index} is not among {lanes} lanes");
            }
            Node::Source { .. } | Node::Splat { .. } => {
                return Err("a kernel has no source or splat nodes".to_owned());
            }
        }
        Ok(())
    }
}
