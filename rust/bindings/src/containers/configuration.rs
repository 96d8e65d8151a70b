//! CDOs and PDIs.

use std::collections::BTreeMap;
use std::sync::Arc;

use aiekit_core::containers::cdo::{self, Cdo};
use aiekit_core::containers::error::{FormatError, WriteError};
use aiekit_core::containers::pdi::{self, Pdi};
use aiekit_core::containers::writes::{Summary, code, to_stream};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::damaged;
use crate::txn::convert::{device_info, refused};
use crate::txn::stream::Stream;

#[derive(Default, IntoPyObject)]
pub struct Facts {
    commands: BTreeMap<String, usize>,
    word_writes: usize,
    columns: Vec<u32>,
    transformed: bool,
    missing_bytes: usize,
    warning: Option<String>,
    cdo: Option<(usize, usize)>,
}

impl From<Summary> for Facts {
    fn from(Summary { commands, word_writes, columns }: Summary) -> Self {
        let name = |code| code::name(code).map_or_else(|| format!("{code:#x}"), String::from);
        Self {
            commands: commands.into_iter().map(|(code, count)| (name(code), count)).collect(),
            word_writes,
            columns: columns.into_iter().map(u32::from).collect(),
            ..Self::default()
        }
    }
}

#[pyfunction]
pub fn read_configuration(py: Python<'_>, file: &[u8], is_pdi: bool) -> PyResult<Facts> {
    let read = || -> Result<Facts, FormatError> {
        if !is_pdi {
            return Ok(Summary::of(Cdo::decode(file)?.steps()).into());
        }
        let pdi = Pdi::decode(file)?;
        Ok(Facts {
            transformed: pdi.is_transformed(),
            missing_bytes: pdi.missing_bytes(),
            warning: pdi.warning(),
            cdo: pdi.cdo_range().map(|range| (range.start, range.end)),
            ..Summary::of(pdi.steps()).into()
        })
    };
    py.detach(read).map_err(damaged)
}

#[pyfunction]
pub fn writes(py: Python<'_>, file: &[u8], info: &Bound<'_, PyAny>) -> PyResult<Stream> {
    let info = device_info(info)?;
    let stream = py.detach(|| match file.starts_with(&pdi::MAGIC) {
        true => to_stream(Pdi::decode(file)?.steps(), info),
        false => to_stream(Cdo::decode(file)?.steps(), info),
    });
    Ok(Arc::new(stream.map_err(refused)?).into())
}

#[pyfunction]
pub fn cdo_from_writes(py: Python<'_>, stream: &Stream) -> PyResult<Vec<u8>> {
    let stream = &stream.core;
    py.detach(|| cdo::from_writes(stream).map(|cdo| cdo.encode())).map_err(refused)
}

#[pyfunction]
pub fn pdi_from_cdos(py: Python<'_>, files: Vec<Bound<'_, PyBytes>>) -> PyResult<Vec<u8>> {
    let files: Vec<_> = files.iter().map(|file| file.as_bytes()).collect();
    let join = || -> Result<_, WriteError> {
        pdi::from_cdos(&files.into_iter().map(Cdo::decode).collect::<Result<Vec<_>, _>>()?)
    };
    py.detach(join).map_err(refused)
}

#[pyfunction]
pub fn empty_pdi() -> Vec<u8> {
    pdi::empty()
}
