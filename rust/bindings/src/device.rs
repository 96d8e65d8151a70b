//! The facts of `hw::{device, dma, registers}` as plain tuples and dicts.

use aiekit_core::hw::device::{self, Device, Family, TileKind};
use aiekit_core::hw::dma::{self, Field};
use aiekit_core::hw::registers;
use pyo3::prelude::*;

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

type FieldFacts = (String, usize, u32, u32);

fn fields(fields: &[Field]) -> Vec<FieldFacts> {
    let facts = |field: &Field| (field.name.to_lowercase(), field.word, field.lsb, field.bits);
    fields.iter().map(facts).collect()
}

#[derive(IntoPyObject)]
struct TileFacts {
    name: &'static str,
    memory_bytes: u32,
    lock_offsets: Vec<u32>,
    bd_offsets: Vec<u32>,
    bd_words: u32,
    channel_bds: Vec<(u32, u32)>,
    control_offsets: [Vec<u32>; 2],
    status_offsets: [Vec<u32>; 2],
    bd_fields: Vec<FieldFacts>,
    queue_fields: Vec<FieldFacts>,
}

#[pyfunction]
fn tile_kinds() -> [TileFacts; 3] {
    let offsets = |first, count, stride| (0..count).map(|index| first + index * stride).collect();
    TileKind::ALL.map(|kind| {
        let layout = kind.layout();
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
            status_offsets: layout
                .status
                .map(|first| offsets(first, layout.channels, dma::STATUS_STRIDE)),
            bd_fields: fields(layout.bd_fields),
            queue_fields: fields(layout.queue_fields),
        }
    })
}

#[pyfunction]
fn register_map(family: &str, kind: &str) -> Vec<(&'static str, &'static str, u32, u32)> {
    let family = Family::ALL.into_iter().find(|known| known.name() == family);
    let Some((family, kind)) = family.zip(TileKind::named(kind)) else {
        return Vec::new();
    };
    let all = registers::all(family, kind).iter();
    all.map(|r| (r.name.as_str(), r.module(kind), r.offset, r.bytes)).collect()
}

pub fn fill(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("COL_SHIFT", device::COL_SHIFT)?;
    module.add("ROW_SHIFT", device::ROW_SHIFT)?;
    module.add("MEM_TILE_ROWS", device::MEM_TILE_ROWS)?;
    module.add("LOCK_MAX", dma::LOCK_MAX)?;
    module.add("QUEUE_DEPTH", dma::QUEUE_DEPTH)?;
    module.add("QUEUE_OFFSET", dma::QUEUE_OFFSET)?;
    module.add("CHANNEL_RESET", dma::control::RESET.mask())?;
    module.add("STATUS_FIELDS", fields(dma::status::ALL))?;
    module.add_function(wrap_pyfunction!(devices, module)?)?;
    module.add_function(wrap_pyfunction!(tile_kinds, module)?)?;
    module.add_function(wrap_pyfunction!(register_map, module)?)
}
