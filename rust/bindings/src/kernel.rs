//! `aiekit._native.kernel`.

use aiekit_core::hw::modes::Target;
use aiekit_core::hw::slots::{STREAM_CYCLES_PER_REGISTER, VECTOR_REGISTERS};
use aiekit_core::kernel::{self as core, Dims, Slot, Step, Usage};
use aiekit_core::shuffle::{Effort, Node, parse_target};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyByteArray, PyDict};

use crate::shuffle::interruptible;

pyo3::import_exception!(aiekit.errors, KernelError);

fn raise(error: impl Into<core::Error>) -> PyErr {
    KernelError::new_err(error.into().to_string())
}

#[pyclass(frozen, eq, hash, module = "aiekit._native.kernel")]
#[derive(PartialEq, Hash)]
struct Job(core::Job);

#[pymethods]
impl Job {
    #[new]
    fn new(elem_bytes: usize, axes: Vec<(usize, usize, usize)>) -> PyResult<Self> {
        let axes = axes.into_iter().map(|(size, from, to)| core::Axis { size, from, to });
        core::Job::new(elem_bytes, axes.collect()).map(Job).map_err(raise)
    }

    #[getter]
    fn elem_bytes(&self) -> usize {
        self.0.elem_bytes()
    }

    #[getter]
    fn axes(&self) -> Vec<(usize, usize, usize)> {
        self.0.axes().iter().map(|axis| (axis.size, axis.from, axis.to)).collect()
    }

    #[getter]
    fn in_bytes(&self) -> usize {
        self.0.in_bytes()
    }

    #[getter]
    fn out_bytes(&self) -> usize {
        self.0.out_bytes()
    }

    fn sources(&self) -> Vec<i64> {
        self.0.sources().into_iter().map(|source| source.map_or(-1, i64::from)).collect()
    }
}

#[pyclass(frozen, eq, hash, module = "aiekit._native.kernel")]
#[derive(PartialEq, Hash)]
struct Options(core::Options);

#[pymethods]
impl Options {
    #[new]
    fn new(target: &str, dma: bool, effort: &str) -> PyResult<Self> {
        let target = parse_target(target).map_err(raise)?;
        Ok(Options(core::Options { target, dma, effort: Effort::parse(effort).map_err(raise)? }))
    }

    #[getter]
    fn target(&self) -> &'static str {
        self.0.target.name()
    }

    #[getter]
    fn dma(&self) -> bool {
        self.0.dma
    }

    #[getter]
    fn effort(&self) -> &'static str {
        self.0.effort.name()
    }
}

macro_rules! records {
    ($($name:ident { $($field:ident: $kind:ty),* })*) => {$(
        #[pyclass(frozen, get_all, module = "aiekit._native.kernel")]
        #[derive(Clone)]
        struct $name { $($field: $kind),* }
    )*};
}

records! {
    Address { buffer: &'static str, offset: i32, strides: Vec<i32> }
    Load { reg: usize, bytes: usize, at: usize, address: Address }
    Store { reg: usize, bytes: usize, at: usize, address: Address }
    Copy { bytes: usize, source: Address, destination: Address }
    Shuffle { reg: usize, mode: &'static str, lhs: usize, rhs: usize }
    Shift { reg: usize, lhs: usize, rhs: usize, bytes: usize }
    Select { reg: usize, lhs: usize, rhs: usize, bits: usize, mask: u64 }
    Broadcast { reg: usize, lhs: usize, bits: usize, index: usize }
}

fn convert(py: Python<'_>, step: &Step) -> PyResult<Py<PyAny>> {
    let place = |core::Address { buffer, offset, strides }: core::Address| Address {
        buffer: buffer.name(),
        offset,
        strides,
    };
    match step.clone() {
        Step::Load(core::Access { reg, bytes, at, address }) => {
            Load { reg, bytes, at, address: place(address) }.into_py_any(py)
        }
        Step::Store(core::Access { reg, bytes, at, address }) => {
            Store { reg, bytes, at, address: place(address) }.into_py_any(py)
        }
        Step::Copy { bytes, from, to } => {
            Copy { bytes, source: place(from), destination: place(to) }.into_py_any(py)
        }
        Step::Move { reg, node } => match node {
            Node::Shuffle { mode, lhs, rhs } => {
                Shuffle { reg, mode: mode.name(), lhs, rhs }.into_py_any(py)
            }
            Node::Shift { lhs, rhs, bytes } => Shift { reg, lhs, rhs, bytes }.into_py_any(py),
            Node::Select { lhs, rhs, bits, mask } => {
                Select { reg, lhs, rhs, bits, mask }.into_py_any(py)
            }
            Node::Broadcast { lhs, bits, index } => {
                Broadcast { reg, lhs, bits, index }.into_py_any(py)
            }
            Node::Source { .. } | Node::Splat { .. } => unreachable!("the checker refuses them"),
        },
    }
}

#[pyclass(frozen, module = "aiekit._native.kernel")]
struct Nest {
    nest: core::Nest,
    target: Target,
    usage: Usage,
}

#[pymethods]
impl Nest {
    #[getter]
    fn trips(&self) -> Vec<usize> {
        self.nest.trips.clone()
    }

    #[getter]
    fn body(&self, py: Python<'_>) -> PyResult<Vec<Py<PyAny>>> {
        self.nest.body.iter().map(|step| convert(py, step)).collect()
    }

    #[getter]
    fn usage<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        Slot::ALL.map(|slot| (slot.name(), self.usage.cycles(slot))).into_py_dict(py)
    }

    #[getter]
    fn interval(&self) -> usize {
        self.usage.interval()
    }

    #[getter]
    fn limit(&self) -> &'static str {
        self.usage.limit().name()
    }

    #[getter]
    fn cycles(&self) -> usize {
        self.nest.cycles(self.target)
    }
}

#[pyclass(frozen, eq, module = "aiekit._native.kernel")]
#[derive(PartialEq)]
struct Kernel(core::Kernel);

#[pymethods]
impl Kernel {
    #[staticmethod]
    fn from_json(py: Python<'_>, text: &str) -> PyResult<Self> {
        py.detach(|| core::Kernel::from_json(text)).map(Kernel).map_err(raise)
    }

    fn to_json(&self) -> String {
        self.0.to_json()
    }

    #[getter]
    fn job(&self) -> Job {
        Job(self.0.job().clone())
    }

    #[getter]
    fn target(&self) -> &'static str {
        self.0.code().target.name()
    }

    #[getter]
    fn nests(&self) -> Vec<Nest> {
        let core::Code { nests, target, .. } = self.0.code().clone();
        let convert =
            |nest: core::Nest| Nest { usage: Usage::of(&nest.body, target), nest, target };
        nests.into_iter().map(convert).collect()
    }

    #[getter]
    fn cycles(&self) -> usize {
        self.0.cycles()
    }

    #[getter]
    fn lower_bound(&self) -> usize {
        self.0.lower_bound().cycles
    }

    #[getter]
    fn bound_slot(&self) -> Option<&'static str> {
        self.0.lower_bound().slot.map(Slot::name)
    }

    #[getter]
    fn limit(&self) -> Option<&'static str> {
        self.0.code().limit().map(Slot::name)
    }

    #[getter]
    fn copy_cycles(&self) -> usize {
        self.0.copy_cycles()
    }

    #[getter]
    fn instructions(&self) -> usize {
        self.0.code().instructions()
    }

    #[getter]
    fn scratch_bytes(&self) -> usize {
        self.0.code().scratch_bytes
    }

    #[getter]
    fn dma_in(&self) -> Option<Dims> {
        self.0.code().dma_in.clone()
    }

    #[getter]
    fn dma_out(&self) -> Option<Dims> {
        self.0.code().dma_out.clone()
    }

    #[getter]
    fn core_in_bytes(&self) -> usize {
        self.0.core_in_bytes()
    }

    #[getter]
    fn core_out_bytes(&self) -> usize {
        self.0.core_out_bytes()
    }

    #[pyo3(signature = (data, out=None))]
    fn apply<'py>(
        &self,
        py: Python<'py>,
        data: &[u8],
        out: Option<&[u8]>,
    ) -> PyResult<Bound<'py, PyByteArray>> {
        Ok(PyByteArray::new(py, &py.detach(|| self.0.apply(data, out)).map_err(raise)?))
    }
}

#[pyfunction]
fn plan(py: Python<'_>, job: &Job, options: &Options) -> PyResult<Kernel> {
    interruptible(py, |stop| core::plan_until(&job.0, options.0, stop)).map(Kernel)
}

#[pyfunction]
fn plan_many(
    py: Python<'_>,
    jobs: Vec<Py<Job>>,
    options: &Options,
    threads: Option<usize>,
) -> PyResult<Vec<Kernel>> {
    let jobs: Vec<_> = jobs.iter().map(|job| &job.get().0).collect();
    let kernels =
        interruptible(py, |stop| core::plan_many(&jobs, options.0, threads, stop).transpose())?;
    Ok(kernels.map_err(raise)?.into_iter().map(Kernel).collect())
}

pub fn fill(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("MEMORY_BYTES", core::MEMORY_BYTES)?;
    module.add("MAX_INSTRUCTIONS", core::MAX_INSTRUCTIONS)?;
    module.add("REGISTERS", VECTOR_REGISTERS)?;
    module.add("LOOP_ENTRY_CYCLES", core::LOOP_ENTRY_CYCLES)?;
    module.add("STREAM_CYCLES", STREAM_CYCLES_PER_REGISTER)?;
    module.add_class::<Job>()?;
    module.add_class::<Options>()?;
    module.add_class::<Address>()?;
    module.add_class::<Load>()?;
    module.add_class::<Store>()?;
    module.add_class::<Copy>()?;
    module.add_class::<Shuffle>()?;
    module.add_class::<Shift>()?;
    module.add_class::<Select>()?;
    module.add_class::<Broadcast>()?;
    module.add_class::<Nest>()?;
    module.add_class::<Kernel>()?;
    module.add_function(wrap_pyfunction!(plan, module)?)?;
    module.add_function(wrap_pyfunction!(plan_many, module)?)
}
