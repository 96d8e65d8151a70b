//! Files and text to streams and packets.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;

use aiekit_core::containers::streams::{self, ReadError::Bare};
use aiekit_core::txn::container::{Content, ReadError};
use aiekit_core::txn::{hex, text};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::convert::{self, DecodeError, undecodable, unreadable};
use super::packets::Packets;
use super::stream::Stream;

/// Section, sequence, whether it holds packets, and the content or why there is none.
type EntryRow = (Option<String>, Option<String>, bool, Py<PyAny>);

#[derive(FromPyObject)]
pub enum Source<'py> {
    Bytes(Bound<'py, PyBytes>),
    Path(PathBuf),
}

#[pyfunction]
pub fn read(
    py: Python<'_>,
    source: Source<'_>,
    device: Option<&str>,
) -> PyResult<(&'static str, Vec<EntryRow>)> {
    let device = device.map(convert::device).transpose()?;
    let result = match source {
        Source::Bytes(bytes) => {
            let bytes = bytes.as_bytes();
            py.detach(|| streams::read(bytes, device))
        }
        Source::Path(path) => py.detach(|| streams::read_path(&path, device)),
    };
    let (container, entries) = result.map_err(|error| match error {
        Bare(ReadError::Decode(error)) => undecodable(error),
        Bare(ReadError::Text(error)) => unreadable(error),
        other => DecodeError::new_err(other.to_string()),
    })?;
    let rows = entries.into_iter().map(|entry| {
        let content = match entry.content {
            Ok(content) => to_python(py, content)?,
            Err(error) => undecodable(error).into_py_any(py)?,
        };
        Ok((entry.section, entry.sequence, entry.holds_packets, content))
    });
    Ok((container.name(), rows.collect::<PyResult<_>>()?))
}

#[pyfunction]
pub fn assemble(py: Python<'_>, file: &[u8]) -> PyResult<Py<PyAny>> {
    to_python(py, py.detach(|| text::parse(file)).map_err(unreadable)?)
}

#[pyfunction]
pub fn to_text(file: &[u8]) -> Cow<'_, str> {
    hex::to_text(file)
}

fn to_python(py: Python<'_>, content: Content) -> PyResult<Py<PyAny>> {
    match content {
        Content::Stream(stream) => Stream::from(Arc::new(stream)).into_py_any(py),
        Content::Packets(packets) => Packets(packets).into_py_any(py),
    }
}
