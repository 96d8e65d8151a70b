//! The facts of `hw`, apart from the shuffle modes.

use std::collections::BTreeMap;

use aiekit_core::hw::device::{self, Device, Family, Tile, TileKind};
use aiekit_core::hw::dma::{self, Direction};
use aiekit_core::hw::switches::{self, Bundle, Port};
use aiekit_core::hw::{cores, packets, registers};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};

pub fn kind_named(name: &str) -> PyResult<TileKind> {
    TileKind::named(name).ok_or_else(|| PyValueError::new_err(format!("no tile is a {name:?}")))
}

pub fn family_named(name: &str) -> PyResult<Family> {
    let family = Family::ALL.into_iter().find(|family| family.name() == name);
    family.ok_or_else(|| PyValueError::new_err(format!("{name:?} is no family")))
}

#[derive(IntoPyObject)]
struct DeviceFacts {
    name: String,
    family: &'static str,
    generation: u8,
    cols: u8,
    rows: u8,
    memtile_rows: u8,
    burst_bytes: &'static [u32],
}

#[pyfunction]
fn devices() -> Vec<DeviceFacts> {
    let facts = |device: Device| DeviceFacts {
        name: device.to_string(),
        family: device.family.name(),
        generation: device.family.generation(),
        cols: device.cols,
        rows: device::ROWS,
        memtile_rows: device::MEM_TILE_ROWS,
        burst_bytes: device.family.burst_bytes(),
    };
    Device::all().map(facts).collect()
}

#[pyclass(frozen, module = "aiekit._native.device")]
struct Field(dma::Field);

#[pymethods]
impl Field {
    #[getter]
    fn word(&self) -> usize {
        self.0.word
    }

    #[getter]
    fn lsb(&self) -> u32 {
        self.0.lsb
    }

    #[getter]
    fn bits(&self) -> u32 {
        self.0.bits
    }

    #[getter]
    fn max(&self) -> u32 {
        self.0.max()
    }

    #[getter]
    fn mask(&self) -> u32 {
        self.0.mask()
    }

    fn of(&self, word: i128) -> u32 {
        self.0.of(word as u32)
    }

    fn __repr__(&self) -> String {
        let dma::Field { word, lsb, bits, .. } = self.0;
        format!("Field(word={word}, lsb={lsb}, bits={bits})")
    }
}

/// Becomes a dict of fields by name, in this order.
struct Fields(&'static [dma::Field]);

impl<'py> IntoPyObject<'py> for Fields {
    type Target = PyDict;
    type Output = Bound<'py, PyDict>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        self.0.iter().map(|&field| (field.name.to_lowercase(), Field(field))).into_py_dict(py)
    }
}

/// A bundle and a channel.
type PortRow = (&'static str, u8);

#[derive(IntoPyObject)]
struct TileFacts {
    name: &'static str,
    memory_bytes: u32,
    lock_offsets: Vec<u32>,
    bd_offsets: Vec<u32>,
    bd_words: u32,
    channel_bds: Vec<(u32, u32)>,
    control_offsets: [Vec<u32>; 2],
    queue_offsets: [Vec<u32>; 2],
    status_offsets: [Vec<u32>; 2],
    bd_fields: Fields,
    queue_fields: Fields,
    windows: u8,
    masters: Vec<(PortRow, u32)>,
    slaves: Vec<(PortRow, u32, Vec<u32>)>,
}

#[pyfunction]
fn tile_kinds() -> [TileFacts; 3] {
    let offsets = |first, count, stride| (0..count).map(|index| first + index * stride).collect();
    TileKind::ALL.map(|kind| {
        let (layout, switch) = (kind.layout(), kind.switch());
        let ports = |ports: switches::Ports| {
            (0..).zip(ports.iter().map(|port| (port.bundle.name(), port.channel)))
        };
        let slots = |index| (0..switches::SLOTS).map(move |slot| switch.slot_offset(index, slot));
        let bds = (0..layout.channels as u8).map(|channel| layout.bds_of(channel));
        TileFacts {
            name: kind.name(),
            memory_bytes: layout.memory_bytes,
            lock_offsets: offsets(layout.first_lock, layout.locks, dma::LOCK_STRIDE),
            bd_offsets: offsets(layout.first_bd, layout.bds, dma::BD_STRIDE),
            bd_words: layout.bd_words,
            channel_bds: bds.map(|ids| (ids.start, ids.end)).collect(),
            control_offsets: layout
                .control
                .map(|first| offsets(first, layout.channels, dma::CONTROL_STRIDE)),
            queue_offsets: layout.control.map(|first| {
                offsets(first + dma::QUEUE_OFFSET, layout.channels, dma::CONTROL_STRIDE)
            }),
            status_offsets: layout
                .status
                .map(|first| offsets(first, layout.channels, dma::STATUS_STRIDE)),
            bd_fields: Fields(layout.bd_fields),
            queue_fields: Fields(layout.queue_fields),
            windows: 2 * layout.reach + 1,
            masters: ports(switch.masters)
                .map(|(at, port)| (port, switch.master_offset(at)))
                .collect(),
            slaves: ports(switch.slaves)
                .map(|(at, port)| (port, switch.slave_offset(at), slots(at).collect()))
                .collect(),
        }
    })
}

/// Bits above the 32 of an address, which version 0.1 has room for, count as columns.
#[pyfunction]
fn split_address(address: i128) -> (i128, u8, u32) {
    let (tile, offset) = Tile::split(address as u32);
    (address >> device::COL_SHIFT, tile.row, offset)
}

fn tile(given: &Bound<'_, PyAny>) -> Option<Tile> {
    given.extract().ok().map(|(col, row)| Tile { col, row })
}

#[pyfunction]
fn join_address(place: &Bound<'_, PyAny>, offset: &Bound<'_, PyAny>) -> Option<u32> {
    tile(place)?.checked_address(offset.extract().ok()?)
}

#[pyfunction]
fn kind_of_row(row: &Bound<'_, PyAny>) -> usize {
    Tile { col: 0, row: row.extract().unwrap_or(u8::MAX) }.kind() as usize
}

#[pyfunction]
fn window(viewer: &Bound<'_, PyAny>, owner: &Bound<'_, PyAny>) -> Option<u8> {
    tile(viewer)?.window(tile(owner)?)
}

#[pyfunction]
fn can_connect(kind: &str, slave: (String, u8), master: (String, u8)) -> PyResult<bool> {
    let port =
        |(name, channel): (String, u8)| Some(Port { bundle: Bundle::named(&name)?, channel });
    let kind = kind_named(kind)?;
    Ok(port(slave).zip(port(master)).is_some_and(|(slave, master)| kind.can_connect(slave, master)))
}

#[pyfunction]
fn controller_mask(id: u8) -> u32 {
    dma::control::controller_mask(id)
}

#[pyfunction]
fn signed_lock_value(stored: u32) -> i32 {
    dma::signed_lock_value(stored)
}

#[pyfunction]
fn lock_request(offset: u32) -> (u32, bool, i32) {
    dma::lock_request(offset)
}

#[pyfunction]
fn register_map(family: &str, kind: &str) -> Vec<(&'static str, &'static str, u32, u32)> {
    let (Ok(family), Ok(kind)) = (family_named(family), kind_named(kind)) else {
        return Vec::new();
    };
    let all = registers::all(family, kind).iter();
    all.map(|r| (r.name.as_str(), r.module(kind), r.offset, r.bytes)).collect()
}

fn add_core_facts(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("PROGRAM_OFFSET", cores::PROGRAM_OFFSET)?;
    module.add("PROGRAM_BYTES", cores::PROGRAM_BYTES)?;
    module.add("DATA_BANKS", cores::DATA_BANKS)?;
    module.add("DEFAULT_STACK_BYTES", cores::DEFAULT_STACK_BYTES)?;
    module.add("DATA_WINDOWS", BTreeMap::from(cores::DATA_WINDOWS))?;
    module.add("CORE_CONTROL_OFFSET", cores::CONTROL_OFFSET)?;
    module.add("CORE_CONTROL_FIELDS", Fields(cores::control::ALL))?;
    module.add("CASCADE_OFFSET", cores::CASCADE_OFFSET)?;
    module.add("CASCADE_FIELDS", Fields(cores::cascade::ALL))?;
    module.add("CASCADE_INPUTS", cores::CASCADE_INPUTS)?;
    module.add("CASCADE_OUTPUTS", cores::CASCADE_OUTPUTS)
}

fn add_switch_facts(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("SLOTS", switches::SLOTS)?;
    module.add("ARBITERS", switches::ARBITERS)?;
    module.add("MSELS", switches::MSELS)?;
    module.add("MASTER_FIELDS", Fields(switches::master::ALL))?;
    module.add("SLAVE_FIELDS", Fields(switches::slave::ALL))?;
    module.add("SLOT_FIELDS", Fields(switches::slot::ALL))?;
    module.add("SELECT_DMA", switches::SELECT_DMA)?;
    let selectors = |direction| {
        BTreeMap::from(
            switches::shim_selectors(direction).map(|s| (s.south, (s.offset, Field(s.field)))),
        )
    };
    module.add("SHIM_SELECTORS", Direction::ALL.map(selectors))?;
    let sides = Bundle::ALL.into_iter().filter_map(|side| Some((side.name(), side.across()?.0)));
    module.add("SIDES", sides.collect::<BTreeMap<_, _>>())
}

pub fn fill(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("LOCK_MAX", dma::LOCK_MAX)?;
    module.add("QUEUE_DEPTH", dma::QUEUE_DEPTH)?;
    module.add("DIRECTIONS", Direction::ALL.map(|direction| format!("{direction:?}")))?;
    module.add("CHANNEL_ENABLE", dma::control::ENABLE)?;
    module.add("CHANNEL_FIELDS", Fields(dma::control::ALL))?;
    module.add("STATUS_FIELDS", Fields(dma::status::ALL))?;
    module.add("MAX_PACKET_WORDS", packets::MAX_DATA_WORDS)?;
    module.add("PACKET_HEADER_WORDS", packets::HEADER_WORDS)?;
    module.add("PACKET_OPERATIONS", packets::OPERATIONS)?;
    add_core_facts(module)?;
    add_switch_facts(module)?;
    module.add_class::<Field>()?;
    module.add_function(wrap_pyfunction!(devices, module)?)?;
    module.add_function(wrap_pyfunction!(tile_kinds, module)?)?;
    module.add_function(wrap_pyfunction!(split_address, module)?)?;
    module.add_function(wrap_pyfunction!(join_address, module)?)?;
    module.add_function(wrap_pyfunction!(kind_of_row, module)?)?;
    module.add_function(wrap_pyfunction!(window, module)?)?;
    module.add_function(wrap_pyfunction!(can_connect, module)?)?;
    module.add_function(wrap_pyfunction!(controller_mask, module)?)?;
    module.add_function(wrap_pyfunction!(signed_lock_value, module)?)?;
    module.add_function(wrap_pyfunction!(lock_request, module)?)?;
    module.add_function(wrap_pyfunction!(register_map, module)?)
}
