//! `aiekit._native.shuffle`.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use aiekit_core::hw::modes::Target;
use aiekit_core::shuffle::{self as core, Constant, Effort, Node, Op, Ops, parse_target};
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyDict};

pyo3::import_exception!(aiekit.errors, ShuffleError);

fn raise(error: core::Error) -> PyErr {
    ShuffleError::new_err(error.to_string())
}

#[pyclass(frozen, eq, hash, module = "aiekit._native.shuffle")]
#[derive(PartialEq, Hash)]
struct Gather(core::Gather);

#[pymethods]
impl Gather {
    #[new]
    fn new(
        elem_bits: i64,
        can_splat: bool,
        sources: Vec<Option<i64>>,
        target: Vec<i64>,
    ) -> PyResult<Self> {
        let sources = sources
            .into_iter()
            .map(|lanes| lanes.map_or(core::Source::SCALAR, core::Source::vector));
        core::Gather::new(elem_bits, can_splat, sources.collect(), target)
            .map(Gather)
            .map_err(raise)
    }

    #[staticmethod]
    fn from_json(text: &str) -> PyResult<Self> {
        core::Gather::from_json(text).map(Gather).map_err(raise)
    }

    fn to_json(&self) -> String {
        self.0.to_json()
    }

    #[getter]
    fn elem_bits(&self) -> usize {
        self.0.elem_bytes() * 8
    }

    #[getter]
    fn can_splat(&self) -> bool {
        self.0.can_splat()
    }

    #[getter]
    fn sources(&self) -> Vec<Option<i64>> {
        self.0.sources().iter().map(|source| (!source.splat).then_some(source.lanes)).collect()
    }

    #[getter]
    fn target(&self) -> Vec<i32> {
        self.0.target().to_vec()
    }

    fn estimate_llvm_cost(&self) -> usize {
        core::estimate_llvm_cost(&self.0)
    }
}

#[pyclass(frozen, eq, hash, module = "aiekit._native.shuffle")]
#[derive(PartialEq, Hash)]
struct Options(core::Options);

#[pymethods]
impl Options {
    #[new]
    fn new(target: &str, ops: Option<Vec<String>>, effort: &str) -> PyResult<Self> {
        Ok(Options(core::Options {
            target: parse_target(target).map_err(raise)?,
            ops: ops.map_or(Ok(Ops::default()), |names| Ops::parse(&names)).map_err(raise)?,
            effort: Effort::parse(effort).map_err(raise)?,
        }))
    }

    #[getter]
    fn target(&self) -> &'static str {
        self.0.target.name()
    }

    #[getter]
    fn ops(&self) -> Vec<&'static str> {
        self.0.ops.names()
    }

    #[getter]
    fn effort(&self) -> &'static str {
        self.0.effort.name()
    }
}

#[pyclass(frozen, eq, hash, module = "aiekit._native.shuffle")]
#[derive(PartialEq, Hash)]
struct Plan(core::Plan);

#[pymethods]
impl Plan {
    #[staticmethod]
    fn from_json(text: &str) -> PyResult<Self> {
        core::Plan::from_json(text).map(Plan).map_err(raise)
    }

    #[getter]
    fn nodes<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyDict>>> {
        self.0.nodes.iter().map(|&node| node_fields(py, node)).collect()
    }

    #[getter]
    fn results(&self) -> Vec<Option<usize>> {
        self.0.results.clone()
    }

    #[getter]
    fn cost(&self) -> usize {
        self.0.cost()
    }

    #[getter]
    fn constants(&self) -> Vec<(&'static str, u64)> {
        let tagged = |constant| match constant {
            Constant::Mode(mode) => ("mode", u64::from(mode.number())),
            Constant::Shift(bytes) => ("shift", bytes as u64),
            Constant::Mask(mask) => ("mask", mask),
        };
        self.0.constants().into_iter().map(tagged).collect()
    }

    #[getter]
    fn live_registers(&self) -> usize {
        self.0.pressure().vectors
    }

    #[getter]
    fn masks(&self) -> (usize, usize) {
        let pressure = self.0.pressure();
        (pressure.word_masks, pressure.byte_masks)
    }

    fn masks_fit(&self, options: &Options) -> bool {
        self.0.pressure().masks_fit(options.0.target)
    }

    fn check_form(&self, gather: &Gather, options: &Options) -> PyResult<()> {
        self.0.check_form(&gather.0, options.0.target).map_err(raise)
    }

    fn simulate(&self, gather: &Gather, options: &Options) -> bool {
        core::simulate(&gather.0, &self.0, options.0.target)
    }

    fn verify(&self, gather: &Gather, options: &Options) -> PyResult<()> {
        core::verify(&gather.0, &self.0, options.0.target).map_err(raise)
    }

    fn contents(&self, gather: &Gather, options: &Options) -> PyResult<Vec<[i16; 64]>> {
        core::contents(&gather.0, &self.0, options.0.target).map_err(raise)
    }

    fn apply<'py>(
        &self,
        py: Python<'py>,
        gather: &Gather,
        options: &Options,
        rows: &[u8],
    ) -> PyResult<Bound<'py, PyByteArray>> {
        let output = py.detach(|| core::apply(&gather.0, &self.0, options.0.target, rows));
        Ok(PyByteArray::new(py, &output.map_err(raise)?))
    }
}

/// A node with the keys of the stored format, in its order.
fn node_fields(py: Python<'_>, node: Node) -> PyResult<Bound<'_, PyDict>> {
    let fields = PyDict::new(py);
    let (op, numbers): (_, &[_]) = match node {
        Node::Source { source, chunk } => ("source", &[("source", source), ("chunk", chunk)]),
        Node::Splat { label } => ("splat", &[("label", label)]),
        Node::Shuffle { lhs, rhs, .. } => ("shuffle", &[("lhs", lhs), ("rhs", rhs)]),
        Node::Shift { lhs, rhs, bytes } => {
            ("shift", &[("lhs", lhs), ("rhs", rhs), ("bytes", bytes)])
        }
        Node::Select { lhs, rhs, bits, .. } => {
            ("select", &[("lhs", lhs), ("rhs", rhs), ("bits", bits)])
        }
        Node::Broadcast { lhs, bits, index } => {
            ("broadcast", &[("lhs", lhs), ("bits", bits), ("index", index)])
        }
    };
    fields.set_item("op", op)?;
    if let Node::Shuffle { mode, .. } = node {
        fields.set_item("mode", mode.name())?;
    }
    numbers.iter().try_for_each(|&(key, value)| fields.set_item(key, value))?;
    if let Node::Select { mask, .. } = node {
        fields.set_item("mask", format!("{mask:#x}"))?;
    }
    Ok(fields)
}

type Answer = (Vec<Plan>, usize);

fn convert(answer: &core::Answer) -> Answer {
    (answer.plans.iter().cloned().map(Plan).collect(), answer.lower_bound)
}

/// A search on so few registers ends within milliseconds at default effort, and a thread to watch
/// for signals would take longer than most of them.
const FEW_REGISTERS: usize = 4;

fn search(py: Python<'_>, gather: &Gather, options: &Options) -> PyResult<core::Answer> {
    let (gather, options) = (&gather.0, options.0);
    let registers = gather.result_registers().max(gather.labels() / gather.lanes_per_register());
    if options.effort == Effort::Default && registers <= FEW_REGISTERS {
        return Ok(py.detach(|| core::candidates(gather, options)));
    }
    interruptible(py, |stop| core::candidates_until(gather, options, stop))
}

#[pyfunction]
fn candidates(py: Python<'_>, gather: &Gather, options: &Options) -> PyResult<Answer> {
    Ok(convert(&search(py, gather, options)?))
}

#[pyclass(frozen, get_all, module = "aiekit._native.shuffle")]
struct Report {
    winner: &'static str,
    polished: bool,
    stop: (&'static str, &'static str),
    argument: (&'static str, &'static str),
    attempts: Vec<(&'static str, Option<usize>, u64)>,
    wrong_plans: usize,
}

#[pyfunction]
fn explain(py: Python<'_>, gather: &Gather, options: &Options) -> PyResult<Report> {
    let report = search(py, gather, options)?.report;
    Ok(Report {
        winner: report.winner,
        polished: report.polished,
        stop: (report.stop.name(), report.stop.describe()),
        argument: (report.argument.name(), report.argument.describe()),
        attempts: report.attempts.iter().map(|run| (run.strategy, run.cost, run.steps)).collect(),
        wrong_plans: report.wrong_plans,
    })
}

/// Runs `work` without the GIL. Python handles signals only on its own thread, so that one waits
/// and tells `work` to stop when a handler raises.
pub(crate) fn interruptible<T: Send>(
    py: Python<'_>,
    work: impl FnOnce(&AtomicBool) -> Option<T> + Send,
) -> PyResult<T> {
    let stop = AtomicBool::new(false);
    py.detach(|| {
        std::thread::scope(|scope| {
            let (sender, receiver) = channel();
            let stop = &stop;
            scope.spawn(move || work(stop).map(|done| sender.send(done).is_ok()));
            loop {
                match receiver.recv_timeout(Duration::from_millis(50)) {
                    Ok(done) => return Ok(done),
                    Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())
                        .inspect_err(|_| stop.store(true, Ordering::Relaxed))?,
                    Err(RecvTimeoutError::Disconnected) => {
                        return Err(ShuffleError::new_err("the search failed"));
                    }
                }
            }
        })
    })
}

#[pyclass(module = "aiekit._native.shuffle")]
struct Batch(core::Batch);

#[pymethods]
impl Batch {
    #[new]
    fn new(options: &Options, jobs: Option<usize>) -> PyResult<Self> {
        core::Batch::new(options.0, jobs).map(Batch).map_err(raise)
    }

    fn plan(&mut self, py: Python<'_>, gathers: Vec<Py<Gather>>) -> PyResult<Vec<Answer>> {
        let gathers: Vec<_> = gathers.iter().map(|gather| &gather.get().0).collect();
        let answers = interruptible(py, |stop| self.0.plan(&gathers, stop))?;
        Ok(answers.iter().map(|answer| convert(answer)).collect())
    }

    fn plan_lines<'py>(&mut self, py: Python<'py>, text: &[u8]) -> PyResult<Bound<'py, PyBytes>> {
        let lines = interruptible(py, |stop| self.0.plan_lines(text, stop))?;
        PyBytes::new_with(py, lines.iter().map(String::len).sum(), |mut room| {
            Ok(lines.iter().try_for_each(|line| room.write_all(line.as_bytes()))?)
        })
    }

    #[getter]
    fn failures(&self) -> usize {
        self.0.failures()
    }

    #[getter]
    fn first_low_label(&self) -> Option<(usize, i64)> {
        self.0.first_low_label()
    }
}

type ModeFacts = (u8, &'static str, usize, usize, &'static [u8]);

#[pyfunction]
fn modes(target: &str) -> PyResult<Vec<ModeFacts>> {
    let facts = parse_target(target).map_err(raise)?.modes().map(|mode| {
        let inputs = 1 + usize::from(mode.has_two_inputs());
        (mode.number(), mode.name(), mode.elem_bytes() * 8, inputs, &mode.bytes()[..])
    });
    Ok(facts.collect())
}

#[pyfunction]
fn widest_broadcast_bits(target: &str) -> PyResult<usize> {
    Ok(parse_target(target).map_err(raise)?.widest_broadcast_bytes() * 8)
}

pub fn fill(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("REGISTER_BYTES", aiekit_core::hw::modes::REGISTER_BYTES)?;
    module.add("MAX_REGISTERS", core::MAX_REGISTERS)?;
    module.add("MAX_LINE_BYTES", core::MAX_LINE_BYTES)?;
    module.add("TARGETS", Target::ALL.map(Target::name))?;
    module.add("OPS", Op::ALL.map(Op::name))?;
    module.add_class::<Gather>()?;
    module.add_class::<Options>()?;
    module.add_class::<Plan>()?;
    module.add_class::<Batch>()?;
    module.add_class::<Report>()?;
    module.add_function(wrap_pyfunction!(explain, module)?)?;
    module.add_function(wrap_pyfunction!(candidates, module)?)?;
    module.add_function(wrap_pyfunction!(modes, module)?)?;
    module.add_function(wrap_pyfunction!(widest_broadcast_bits, module)?)
}
