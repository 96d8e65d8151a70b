//! Patch sites, which write into a NumPy copy of a stream's words.

use aiekit_core::txn::patch::{self, PatchError, Selection};
use numpy::{PyArray1, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use pythonize::{depythonize, pythonize};

use super::convert::{refused, word};
use super::stream::Stream;
use super::views::optional_flow;

#[pyclass(frozen, module = "aiekit._native.txn")]
pub struct Site(patch::Site);

#[pymethods]
impl Site {
    #[new]
    fn new(fields: &Bound<'_, PyAny>) -> PyResult<Self> {
        depythonize(fields).map(Self).map_err(refused)
    }

    #[staticmethod]
    fn offset(
        stream: &Stream,
        transfers: Vec<u32>,
        elem_bytes: u64,
        flow: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let selection = selection(transfers, elem_bytes, flow)?;
        patch::offset_site(&stream.core, &selection, None).map(Self).map_err(refused)
    }

    #[staticmethod]
    fn length(stream: &Stream, transfers: Vec<u32>, elem_bytes: u64) -> PyResult<Self> {
        let selection = selection(transfers, elem_bytes, None)?;
        patch::length_site(&stream.core, &selection).map(Self).map_err(refused)
    }

    #[staticmethod]
    fn values(stream: &Stream, address: &Bound<'_, PyAny>) -> PyResult<Vec<(u32, Self)>> {
        let sites = patch::value_sites(&stream.core, word("addr", address)?);
        Ok(sites.into_iter().map(|(op, site)| (op, Self(site))).collect())
    }

    fn fields<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(py, &self.0)?)
    }
}

fn selection(
    transfers: Vec<u32>,
    elem_bytes: u64,
    flow: Option<&Bound<'_, PyAny>>,
) -> PyResult<Selection> {
    Ok(Selection {
        transfers: transfers.into_iter().collect(),
        elem_bytes,
        flow: optional_flow(flow)?,
    })
}

/// For each transfer, the words of the stream that give those of its BD, and then its push.
#[pyfunction]
pub fn origins(stream: &Stream) -> Vec<Vec<Option<usize>>> {
    let row = |origin: patch::Origin| origin.words.into_iter().chain([origin.push]).collect();
    patch::origins(&stream.core).into_iter().map(row).collect()
}

/// Sets every site that `values` names, or none of them. Without `words` it only checks.
#[pyfunction]
pub fn bind(
    words: Option<&Bound<'_, PyArray1<u32>>>,
    sites: &Bound<'_, PyDict>,
    values: &Bound<'_, PyDict>,
) -> PyResult<()> {
    let mut checked = Vec::with_capacity(values.len());
    for (name, value) in values {
        let Some(site) = sites.get_item(&name)? else {
            return Err(refused(format!("no site is named {name:?}; there are {}", sites.keys())));
        };
        let site = site.cast_into::<Site>()?;
        let wrong = |error: PatchError| refused(format!("{name}: {error}"));
        let number = value.extract::<i128>().map_err(|_| {
            let patch::Site { min, max, .. } = site.get().0;
            refused(format!("{name}: the value must be an integer from {min} to {max}"))
        })?;
        let number = site.get().0.check(number).map_err(wrong)?;
        checked.push((site, number));
    }
    let Some(words) = words else { return Ok(()) };
    // Borrowed only now, since converting a value can let another thread run.
    let mut words = words.try_readwrite().map_err(refused)?;
    let words = words.as_slice_mut()?;
    checked.iter().try_for_each(|(site, value)| site.get().0.set(words, *value)).map_err(refused)
}
