//! The BD pool.

use aiekit_core::hw::dma::MAX_BDS;
use aiekit_core::txn;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pythonize::{depythonize, pythonize};

use super::convert::{byte, integer, refused, word};

/// The free buffer-descriptor ids of a tile: `BdPool(n)` for 0 up to `n`, or `BdPool(lo, hi)`.
///
/// A fresh pool hands out the lowest id first; the id pushed last comes next.
#[pyclass(module = "aiekit.txn")]
pub struct BdPool(txn::BdPool);

#[pymethods]
impl BdPool {
    #[new]
    #[pyo3(signature = (lo, hi=None))]
    fn new(lo: &Bound<'_, PyAny>, hi: Option<&Bound<'_, PyAny>>) -> PyResult<Self> {
        let id = |name, value| integer(name, value, MAX_BDS.into()).map(|id| id as u8);
        let (lo, hi) = match hi {
            Some(hi) => (id("lo", lo)?, id("hi", hi)?),
            None => (0, id("n", lo)?),
        };
        txn::BdPool::new(lo, hi).map(Self).map_err(refused)
    }

    /// Hand out a free id. An empty pool raises `EncodeError`.
    fn pop(&mut self) -> PyResult<u8> {
        self.0.pop().map_err(refused)
    }

    /// Take back an id. One that the pool has not handed out raises `EncodeError`.
    fn push(this: &Bound<'_, Self>, id: &Bound<'_, PyAny>) -> PyResult<()> {
        let id = byte("id", id)?;
        this.borrow_mut().0.push(id).map_err(refused)
    }

    /// Withhold an id for good, if it is free: a static BD owns it.
    fn reserve(this: &Bound<'_, Self>, id: &Bound<'_, PyAny>) -> PyResult<()> {
        if let Ok(id) = u8::try_from(word("id", id)?) {
            this.borrow_mut().0.reserve(id);
        }
        Ok(())
    }

    /// The free ids; `pop` takes the last.
    #[getter]
    fn free(&self) -> Vec<u32> {
        self.0.free().iter().map(|&id| id.into()).collect()
    }

    fn __reduce__(this: &Bound<'_, Self>) -> PyResult<Py<PyAny>> {
        let pool = this.borrow().0.clone();
        (this.get_type(), (0,), pythonize(this.py(), &pool)?).into_py_any(this.py())
    }

    fn __setstate__(&mut self, state: &Bound<'_, PyAny>) -> PyResult<()> {
        self.0 = depythonize(state).map_err(refused)?;
        Ok(())
    }

    fn __repr__(&self) -> String {
        format!("<BdPool free={:?}>", self.0.free())
    }
}
