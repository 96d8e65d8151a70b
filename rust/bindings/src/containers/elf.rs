//! Instruction ELFs and full ELFs.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use aiekit_core::containers::elf::{
    self, Draft, PacketPatch, Packets, Program, Role, Sequence, Site, Target,
};
use aiekit_core::containers::error::WriteError;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use super::damaged;
use crate::txn::convert::{self, refused};
use crate::txn::stream::Stream;

/// The packets, their own argument, and each patch's offset, argument and addend.
type PacketsRow<'py> = (Bound<'py, PyBytes>, Option<u32>, Vec<(u32, u32, u32)>);
/// The stream, its packets, and the streams that save and restore.
type ProgramRow<'py> =
    (Bound<'py, Stream>, Option<PacketsRow<'py>>, Option<(Bound<'py, Stream>, Bound<'py, Stream>)>);
/// Section, offset, symbol, type, addend and the symbol's size.
type RelocationRow<'py> = (Bound<'py, PyString>, u32, Bound<'py, PyString>, u8, u32, u32);
/// Kernel, buffers, instance and sections.
type InstanceRow = (String, Option<usize>, String, Vec<String>);

/// Keeps the file, and walks its few section headers again for each question.
#[pyclass(frozen, module = "aiekit._native.containers")]
pub struct Elf {
    file: Py<PyBytes>,
    #[pyo3(get)]
    full: bool,
    #[pyo3(get)]
    abi_version: u8,
    #[pyo3(get)]
    columns: Option<u32>,
    #[pyo3(get)]
    uid: Option<Vec<u8>>,
}

impl Elf {
    fn core<'a>(&'a self, py: Python<'_>) -> elf::Elf<'a> {
        elf::Elf::decode(self.file.as_bytes(py)).expect("it was decoded before")
    }
}

#[pymethods]
impl Elf {
    #[new]
    fn new(file: Bound<'_, PyBytes>) -> PyResult<Self> {
        let elf = elf::Elf::decode(file.as_bytes()).map_err(damaged)?;
        Ok(Self {
            full: elf.is_full(),
            abi_version: elf.abi_version(),
            columns: elf.columns().map_err(damaged)?,
            uid: elf.uid().map_err(damaged)?.map(Vec::from),
            file: file.clone().unbind(),
        })
    }

    fn sections(&self, py: Python<'_>) -> Vec<(String, &'static str, usize, usize)> {
        let row = |section: &elf::Section| {
            let role = match section.role() {
                Role::Stream => "stream",
                Role::Packets => "packets",
                Role::Pdi(_) => "pdi",
                Role::Other if section.is_payload() => "other",
                Role::Other => "table",
            };
            (section.name.clone(), role, section.offset(), section.bytes.len())
        };
        self.core(py).sections().iter().map(row).collect()
    }

    fn streams(&self, py: Python<'_>) -> PyResult<Vec<(usize, Py<PyAny>)>> {
        let elf = self.core(py);
        let found = elf.sections().iter().enumerate().filter(|(_, it)| it.role() == Role::Stream);
        let row = |(index, section): (_, &elf::Section)| {
            let content = match py.detach(|| aiekit_core::txn::Stream::decode(&section.bytes)) {
                Ok(stream) => Stream::from(Arc::new(stream)).into_py_any(py)?,
                Err(error) => convert::undecodable(error).into_py_any(py)?,
            };
            Ok((index, content))
        };
        found.map(row).collect()
    }

    fn pdis(&self, py: Python<'_>) -> Vec<(u16, usize, usize)> {
        let elf = self.core(py);
        elf.pdis().map(|(id, it)| (id, it.offset(), it.offset() + it.bytes.len())).collect()
    }

    fn instances(&self, py: Python<'_>) -> Vec<InstanceRow> {
        let elf = self.core(py);
        let row = |it: &elf::Instance| {
            let sections = it.sections.iter().map(|&index| elf.sections()[index].name.clone());
            (it.kernel.clone(), it.buffers, it.name.clone(), sections.collect())
        };
        elf.instances.iter().map(row).collect()
    }

    fn relocations<'py>(&self, py: Python<'py>) -> PyResult<Vec<RelocationRow<'py>>> {
        let elf = self.core(py);
        let found = py.detach(|| elf.relocations()).map_err(damaged)?;
        let sections: Vec<_> =
            elf.sections().iter().map(|it| PyString::new(py, &it.name)).collect();
        let names: Vec<_> = found.symbols.iter().map(|it| PyString::new(py, &it.name)).collect();
        let rows = found.iter().map(|(entry, symbol)| {
            let (section, name) = (&sections[symbol.section], &names[entry.symbol as usize]);
            (section.clone(), entry.offset, name.clone(), entry.kind.0, entry.addend, symbol.size)
        });
        Ok(rows.collect())
    }

    fn relocation_counts(&self, py: Python<'_>) -> PyResult<Vec<(usize, String, u8, usize)>> {
        let elf = self.core(py);
        let found = py.detach(|| elf.relocations()).map_err(damaged)?;
        let row = |((section, name, kind), count): ((_, &str, elf::RelocationType), _)| {
            (section, name.to_owned(), kind.0, count)
        };
        Ok(elf.relocation_counts(&found).map_err(damaged)?.into_iter().map(row).collect())
    }

    fn uid_matches(&self, py: Python<'_>) -> bool {
        let elf = self.core(py);
        py.detach(|| elf.uid_matches())
    }

    fn with_stream<'py>(
        &self,
        py: Python<'py>,
        index: usize,
        stream: &Stream,
    ) -> PyResult<Bound<'py, PyBytes>> {
        let (elf, stream) = (self.core(py), &stream.core);
        written(py, || elf.with_stream(index, stream))
    }
}

#[pyfunction]
pub fn relocation_sites(py: Python<'_>, stream: &Stream) -> PyResult<Vec<Py<PyAny>>> {
    let row = |(op, site): (u32, Result<Site, _>)| match site {
        Ok(Site { offset, kind, target, addend, size }) => {
            let target = match target {
                Target::Argument(index) => index.into_py_any(py)?,
                _ => target.symbol(0).into_py_any(py)?,
            };
            (op, offset, kind.0, target, addend, size).into_py_any(py)
        }
        Err(refusal) => (op, format!("{refusal}")).into_py_any(py),
    };
    elf::sites(&stream.core).map(row).collect()
}

#[pyfunction]
pub fn unfold(py: Python<'_>, stream: &Stream, flow: Option<Bound<'_, PyAny>>) -> PyResult<Stream> {
    let (stream, flow) = (&stream.core, flow.as_ref().map(convert::flow).transpose()?);
    Ok(match py.detach(|| elf::unfold(stream, flow)).map_err(refused)? {
        Cow::Borrowed(_) => stream.clone().into(),
        Cow::Owned(unfolded) => Arc::new(unfolded).into(),
    })
}

#[pyfunction]
pub fn instruction_elf<'py>(
    py: Python<'py>,
    program: ProgramRow<'py>,
) -> PyResult<Bound<'py, PyBytes>> {
    let program = to_program(&program);
    written(py, || elf::instruction_elf(&program))
}

#[pyfunction]
pub fn full_elf<'py>(
    py: Python<'py>,
    sequences: Vec<(String, String, Option<u32>, ProgramRow<'py>)>,
    pdis: BTreeMap<u16, Bound<'py, PyBytes>>,
) -> PyResult<Bound<'py, PyBytes>> {
    let sequences = sequences.iter().map(|(kernel, instance, buffers, program)| Sequence {
        kernel,
        instance,
        buffers: *buffers,
        program: to_program(program),
    });
    let sequences: Vec<_> = sequences.collect();
    let pdis = pdis.iter().map(|(&id, pdi)| (id, pdi.as_bytes())).collect();
    written(py, || elf::full_elf(&sequences, &pdis))
}

fn to_program<'a>((stream, packets, preemption): &'a ProgramRow<'_>) -> Program<'a> {
    let patch = |&(offset, argument, addend)| PacketPatch { offset, argument, addend };
    Program {
        stream: &stream.get().core,
        packets: packets.as_ref().map(|(bytes, argument, patches)| Packets {
            bytes: bytes.as_bytes(),
            argument: *argument,
            patches: patches.iter().map(patch).collect(),
        }),
        preemption: preemption
            .as_ref()
            .map(|(save, restore)| [&*save.get().core, &restore.get().core]),
    }
}

/// Writes straight into the result, so that a large ELF is in memory once.
fn written<'a, 'py>(
    py: Python<'py>,
    draft: impl Send + FnOnce() -> Result<Draft<'a>, WriteError>,
) -> PyResult<Bound<'py, PyBytes>> {
    let draft = py.detach(draft).map_err(refused)?;
    PyBytes::new_with(py, draft.size_bytes(), |out| {
        py.detach(|| draft.write(out));
        Ok(())
    })
}
