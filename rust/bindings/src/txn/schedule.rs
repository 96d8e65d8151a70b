//! The queues and BDs behind `TransferBuilder`.

use aiekit_core::hw::dma::Direction;
use aiekit_core::txn::schedule::{self, Request, Ticket};
use pyo3::prelude::*;

use super::builder::Builder;
use super::convert::{self, byte, integer, refused, word};

#[pyclass(module = "aiekit._native.txn")]
pub struct Scheduler {
    core: schedule::Scheduler,
    tickets: Vec<Ticket>,
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Arguments<'py> {
    arg: Bound<'py, PyAny>,
    col: Bound<'py, PyAny>,
    channel: Bound<'py, PyAny>,
    to_host: bool,
    elem_bytes: u64,
    offset: Bound<'py, PyAny>,
    sizes: Vec<Bound<'py, PyAny>>,
    strides: Vec<Bound<'py, PyAny>>,
    bd: Option<Bound<'py, PyAny>>,
    token: Option<bool>,
}

#[pymethods]
impl Scheduler {
    #[new]
    fn new(
        device: &str,
        flow: &Bound<'_, PyAny>,
        controller_id: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let id = controller_id.map(|id| byte("controller_id", id)).transpose()?;
        let core = schedule::Scheduler::new(convert::device(device)?, convert::flow(flow)?, id);
        Ok(Self { core: core.map_err(refused)?, tickets: Vec::new() })
    }

    fn reserve(
        this: &Bound<'_, Self>,
        col: &Bound<'_, PyAny>,
        bd: &Bound<'_, PyAny>,
    ) -> PyResult<()> {
        let (col, bd) = (byte("col", col)?, byte("bd", bd)?);
        this.borrow_mut().core.reserve(col, bd).map_err(refused)
    }

    fn start(
        this: &Bound<'_, Self>,
        builder: &Bound<'_, Builder>,
        given: Arguments<'_>,
    ) -> PyResult<(usize, u8)> {
        let numbers = |name, values: &[Bound<'_, PyAny>]| -> PyResult<Vec<u64>> {
            values.iter().map(|value| integer(name, value, u64::MAX)).collect()
        };
        let request = Request {
            arg: word("arg", &given.arg)?,
            col: byte("col", &given.col)?,
            direction: if given.to_host { Direction::S2MM } else { Direction::MM2S },
            channel: byte("channel", &given.channel)?,
            elem_bytes: given.elem_bytes,
            offset: integer("offset", &given.offset, u64::MAX)?,
            sizes: &numbers("a size", &given.sizes)?,
            strides: &numbers("a stride", &given.strides)?,
            bd: given.bd.map(|bd| byte("bd", &bd)).transpose()?,
            token: given.token,
        };
        let mut this = this.borrow_mut();
        let ticket = this.core.start(builder.borrow_mut().resume(), request).map_err(refused)?;
        this.tickets.push(ticket);
        Ok((ticket.index, ticket.bd))
    }

    fn copy(&self) -> Self {
        Self { core: self.core.clone(), tickets: self.tickets.clone() }
    }

    fn wait(&mut self, builder: &mut Builder, index: usize) -> PyResult<()> {
        let ticket = self.tickets.get(index).ok_or_else(|| refused("no such transfer"))?;
        self.core.wait(builder.resume(), *ticket).map_err(refused)
    }
}
