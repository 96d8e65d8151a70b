//! Kernels as JSON, format 1.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::{Axis, Code, Dims, Error, Job, Kernel, Nest, Step};
use crate::shuffle::{Node, parse_target};

pub(super) const FORMAT: u64 = 1;

/// A plan's node, and the register that takes its result.
#[derive(Serialize, Deserialize)]
struct MoveFields {
    #[serde(flatten)]
    node: Node,
    reg: usize,
}

impl Serialize for Step {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match *self {
            Step::Move { reg, node } => MoveFields { node, reg }.serialize(out),
            _ => Step::serialize(self, out),
        }
    }
}

impl<'de> Deserialize<'de> for Step {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Step, D::Error> {
        let fields = Value::deserialize(input)?;
        let step = match fields["op"].as_str() {
            Some("load" | "store" | "copy") => Step::deserialize(fields),
            Some("shuffle" | "shift" | "select" | "broadcast") => MoveFields::deserialize(fields)
                .map(|MoveFields { node, reg }| Step::Move { reg, node }),
            _ => Err(serde_json::Error::custom(
                "a step's op is load, store, copy, shuffle, shift, select or broadcast",
            )),
        };
        step.map_err(D::Error::custom)
    }
}

#[derive(Serialize, Deserialize)]
struct JobFields {
    elem_bytes: usize,
    /// Size, input stride and output stride.
    axes: Vec<[usize; 3]>,
}

#[derive(Serialize, Deserialize)]
struct KernelFields {
    format: u64,
    target: String,
    job: JobFields,
    cycles: usize,
    /// It is worked out anew, since a later version may know a better one.
    #[serde(skip_deserializing)]
    lower_bound: usize,
    scratch_bytes: usize,
    dma_in: Option<Dims>,
    dma_out: Option<Dims>,
    nests: Vec<Nest>,
}

#[derive(Deserialize)]
#[serde(expecting = "a kernel: an object with format, target, job and nests")]
struct OnlyFormat {
    format: u64,
}

impl Kernel {
    pub fn to_json(&self) -> String {
        let Code { target, scratch_bytes, dma_in, dma_out, nests } = self.code().clone();
        let axes = self.job().axes().iter().map(|axis| [axis.size, axis.from, axis.to]);
        let fields = KernelFields {
            format: FORMAT,
            target: target.name().to_owned(),
            job: JobFields { elem_bytes: self.job().elem_bytes(), axes: axes.collect() },
            cycles: self.cycles(),
            lower_bound: self.lower_bound().cycles,
            scratch_bytes,
            dma_in,
            dma_out,
            nests,
        };
        serde_json::to_string(&fields).expect("every key is a string")
    }

    /// Reads and checks a kernel. Unknown fields are ignored.
    pub fn from_json(text: &str) -> Result<Kernel, Error> {
        let OnlyFormat { format } = serde_json::from_str(text)?;
        if format != FORMAT {
            return Err(Error::Format(format));
        }
        let KernelFields { target, job, cycles, scratch_bytes, dma_in, dma_out, nests, .. } =
            serde_json::from_str(text)?;
        let axes = job.axes.iter().map(|&[size, from, to]| Axis { size, from, to });
        let job = Job::new(job.elem_bytes, axes.collect())?;
        let code = Code { target: parse_target(&target)?, scratch_bytes, dma_in, dma_out, nests };
        let kernel = Kernel::new(job, code)?;
        match kernel.cycles() {
            counted if counted == cycles => Ok(kernel),
            counted => Err(Error::Cycles { stated: cycles, counted }),
        }
    }
}
