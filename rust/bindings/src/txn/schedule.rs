//! The queues and BDs behind `TransferBuilder`.

use aiekit_core::hw::device::{Family, Tile};
use aiekit_core::hw::dma::Direction;
use aiekit_core::txn::schedule::{self, Job, Memory, Piece, Ticket};
use pyo3::prelude::*;

use super::builder::Builder;
use super::convert::{self, byte, integer, refused, word};

#[pyclass(module = "aiekit._native.txn")]
pub struct Scheduler {
    core: schedule::Scheduler,
    family: Family,
    tickets: Vec<Ticket>,
}

type Lock<'py> = Option<(Bound<'py, PyAny>, Bound<'py, PyAny>)>;

#[derive(FromPyObject)]
enum Place<'py> {
    #[pyo3(from_item_all)]
    Host { arg: Bound<'py, PyAny> },
    #[pyo3(from_item_all)]
    Tile { row: u8, address: Bound<'py, PyAny>, acquire: Lock<'py>, release: Lock<'py> },
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Arguments<'py> {
    col: Bound<'py, PyAny>,
    channel: Bound<'py, PyAny>,
    to_memory: bool,
    elem_bytes: u64,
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
        let device = convert::device(device)?;
        let core = schedule::Scheduler::new(device, convert::flow(flow)?, id).map_err(refused)?;
        Ok(Self { core, family: device.family, tickets: Vec::new() })
    }

    fn reserve(
        this: &Bound<'_, Self>,
        col: &Bound<'_, PyAny>,
        row: &Bound<'_, PyAny>,
        bd: &Bound<'_, PyAny>,
    ) -> PyResult<()> {
        let (tile, bd) = (Tile { col: byte("col", col)?, row: byte("row", row)? }, byte("bd", bd)?);
        this.borrow_mut().core.reserve_on(tile, bd).map_err(refused)
    }

    fn fits(&self, row: u8, elem_bytes: u64, sizes: Vec<u64>, strides: Vec<u64>) -> bool {
        let piece = Piece { offset: 0, sizes: &sizes, strides: &strides };
        schedule::fits(&piece, elem_bytes, Tile { col: 0, row }.kind(), self.family)
    }

    fn start(
        this: &Bound<'_, Self>,
        builder: &Bound<'_, Builder>,
        given: &Bound<'_, PyAny>,
        pieces: Vec<(Bound<'_, PyAny>, Vec<u64>, Vec<u64>)>,
    ) -> PyResult<(usize, u8)> {
        let (memory, given) = (memory(given.extract()?)?, given.extract::<Arguments>()?);
        let job = Job {
            memory,
            col: byte("col", &given.col)?,
            direction: if given.to_memory { Direction::S2MM } else { Direction::MM2S },
            channel: byte("channel", &given.channel)?,
            elem_bytes: given.elem_bytes,
            bd: given.bd.map(|bd| byte("bd", &bd)).transpose()?,
            token: given.token,
        };
        let pieces = pieces.iter().map(|(offset, sizes, strides)| {
            Ok(Piece { offset: integer("offset", offset, u64::MAX)?, sizes, strides })
        });
        let pieces = pieces.collect::<PyResult<Vec<_>>>()?;
        let mut this = this.borrow_mut();
        let ticket = this.core.start_pieces(builder.borrow_mut().resume(), job, &pieces);
        let ticket = ticket.map_err(refused)?;
        this.tickets.push(ticket);
        Ok((ticket.index, ticket.bd))
    }

    fn copy(&self) -> Self {
        Self { core: self.core.clone(), family: self.family, tickets: self.tickets.clone() }
    }

    fn wait(&mut self, builder: &mut Builder, index: usize) -> PyResult<()> {
        let ticket = self.ticket(index)?;
        self.core.wait(builder.resume(), ticket).map_err(refused)
    }

    fn free(&mut self, index: usize) -> PyResult<()> {
        let ticket = self.ticket(index)?;
        self.core.free(ticket).map_err(refused)
    }

    fn held_back(&self) -> usize {
        self.core.held_back()
    }

    fn flush(&mut self, builder: &mut Builder) -> PyResult<()> {
        self.core.flush(builder.resume()).map_err(refused)
    }

    fn pushes(&self, first: usize) -> Vec<(usize, usize)> {
        self.core.pushes().get(first..).unwrap_or_default().to_vec()
    }
}

impl Scheduler {
    fn ticket(&self, index: usize) -> PyResult<Ticket> {
        self.tickets.get(index).copied().ok_or_else(|| refused("no such transfer"))
    }
}

fn lock(given: Lock<'_>) -> PyResult<Option<(u8, u8)>> {
    let Some((id, amount)) = given else { return Ok(None) };
    Ok(Some((byte("a lock", &id)?, byte("a lock's amount", &amount)?)))
}

fn memory(place: Place<'_>) -> PyResult<Memory> {
    Ok(match place {
        Place::Host { arg } => Memory::Host { arg: word("arg", &arg)? },
        Place::Tile { row, address, acquire, release } => Memory::Tile {
            row,
            address_bytes: word("address", &address)?,
            acquire: lock(acquire)?,
            release: lock(release)?,
        },
    })
}
