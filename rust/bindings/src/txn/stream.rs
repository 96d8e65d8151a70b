//! A stream, shared with Python without a copy.

use std::ffi::c_int;
use std::sync::{Arc, OnceLock};

use aiekit_core::txn::{self, text};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyTuple};
use pythonize::{depythonize, pythonize};

use super::convert::{self, InfoRow, info_row, undecodable, write_to};

/// The offset of one op in this many is kept, to find an op by its index.
const LANDMARK_OPS: usize = 64;

#[pyclass(frozen, subclass, module = "aiekit._native.txn")]
pub struct Stream {
    pub core: Arc<txn::Stream>,
    landmarks: OnceLock<Vec<usize>>,
}

impl From<Arc<txn::Stream>> for Stream {
    fn from(core: Arc<txn::Stream>) -> Self {
        Self { core, landmarks: OnceLock::new() }
    }
}

/// Name, fields with the data last, index, byte offset, unusual size, and padding bits.
type OpRow<'py> = (&'static str, Vec<Bound<'py, PyAny>>, u32, usize, Option<u32>, Vec<(u32, u32)>);

#[pymethods]
impl Stream {
    #[new]
    #[pyo3(signature = (source, device=None, companions=None))]
    fn new(
        py: Python<'_>,
        source: &Bound<'_, PyAny>,
        device: Option<&str>,
        companions: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let mut core = match source.cast::<Self>() {
            Ok(other) => other.get().core.clone(),
            Err(_) => {
                let bytes = source.cast::<PyBytes>()?.as_bytes();
                Arc::new(py.detach(|| txn::Stream::decode(bytes)).map_err(undecodable)?)
            }
        };
        if let Some(device) = device {
            Arc::make_mut(&mut core).assume(convert::device(device)?);
        }
        if let Some(companions) = companions {
            *Arc::make_mut(&mut core).companions_mut() = depythonize(companions)?;
        }
        Ok(core.into())
    }

    fn _companions<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(py, &self.core.companions())?)
    }

    fn _has_packets(&self) -> bool {
        self.core.delivered().is_some()
    }

    fn _assumed(&self) -> Option<String> {
        self.core.assumed().map(|device| device.to_string())
    }

    fn _header(&self) -> InfoRow {
        info_row(self.core.info())
    }

    fn _device(&self) -> (Option<&'static str>, InfoRow) {
        let device = self.core.device();
        (device.family().map(|family| family.name()), info_row(device))
    }

    fn _op_count(&self) -> usize {
        self.core.op_count()
    }

    fn _ops<'py>(&self, py: Python<'py>, first: usize, count: usize) -> PyResult<Vec<OpRow<'py>>> {
        let landmarks = self.landmarks.get_or_init(|| {
            self.core.ops().step_by(LANDMARK_OPS).map(|decoded| decoded.offset).collect()
        });
        let Some(&offset) = landmarks.get(first / LANDMARK_OPS) else {
            return Ok(Vec::new());
        };
        let skipped = first % LANDMARK_OPS;
        let ops = self.core.ops_from((first - skipped) as u32, offset).skip(skipped).take(count);
        ops.map(|decoded| {
            let (schema, padding) = (decoded.schema(), decoded.padding());
            let (values, data) = decoded.op.values();
            let mut fields = Vec::new();
            for value in &values[..schema.fields.len()] {
                fields.push(value.into_pyobject(py)?.into_any());
            }
            if schema.has_data {
                fields.push(PyTuple::new(py, data)?.into_any());
            }
            Ok((schema.name, fields, decoded.index, decoded.offset, padding.size, padding.bits))
        })
        .collect()
    }

    fn _write_text(&self, write: &Bound<'_, PyAny>) -> PyResult<()> {
        write_to(write, |out| text::format_stream(&self.core, out))
    }

    #[allow(unsafe_code)]
    unsafe fn __getbuffer__(
        this: Bound<'_, Self>,
        view: *mut pyo3::ffi::Py_buffer,
        flags: c_int,
    ) -> PyResult<()> {
        let bytes = this.get().core.bytes();
        let (start, length) = (bytes.as_ptr().cast_mut().cast(), bytes.len() as isize);
        // SAFETY: the view is read-only and keeps `this` alive, whose `Arc` keeps the words from
        // being changed, moved or freed.
        match unsafe { pyo3::ffi::PyBuffer_FillInfo(view, this.as_ptr(), start, length, 1, flags) }
        {
            0 => Ok(()),
            _ => Err(PyErr::fetch(this.py())),
        }
    }
}
