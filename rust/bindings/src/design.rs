//! The configured array.

use std::collections::BTreeMap;
use std::sync::Arc;

use aiekit_core::hw::device::Tile;
use aiekit_core::hw::dma::Channel;
use aiekit_core::hw::switches::Port;
use aiekit_core::txn::analysis::design::{self, Ending, Endpoint, Lock, Verdict};
use pyo3::prelude::*;

use crate::txn::Stream;

type TileRow = (u8, u8);
type EndRow = (TileRow, String);
type PortRow = (&'static str, u8);
type RouteRow = (EndRow, EndRow, Option<Vec<u8>>, Vec<(TileRow, PortRow, PortRow)>, String);
type LockRow = (TileRow, u8, i8);
type BdRow = (u8, u64, Option<LockRow>, Option<LockRow>, Option<u8>);

fn tile_row(tile: Tile) -> TileRow {
    (tile.col, tile.row)
}

fn end_row(end: Endpoint) -> EndRow {
    (tile_row(end.tile()), end.port_name())
}

fn route_row(route: &design::Route) -> RouteRow {
    let port = |port: Port| (port.bundle.name(), port.channel);
    let hops = route.hops.iter().map(|hop| (tile_row(hop.tile), port(hop.slave), port(hop.master)));
    (
        end_row(route.source),
        end_row(route.sink),
        route.packet_ids(),
        hops.collect(),
        route.to_string(),
    )
}

#[pyclass(frozen, module = "aiekit._native.design")]
pub struct Design(pub Arc<design::Design>);

#[pymethods]
impl Design {
    #[new]
    fn new(py: Python<'_>, writes: &Stream, columns: Option<u8>) -> Self {
        Self(Arc::new(py.detach(|| design::Design::new(&writes.core, columns))))
    }

    fn columns(&self) -> Option<u8> {
        self.0.columns
    }

    fn tiles(&self) -> Vec<(TileRow, u32, bool)> {
        let tiles = self.0.array.tiles();
        tiles.map(|(tile, config)| (tile_row(tile), config.program_bytes, config.runs)).collect()
    }

    fn locks(&self) -> Vec<(TileRow, u8, u8)> {
        let locks = self.0.array.tiles().flat_map(|(tile, config)| {
            (0..).zip(&config.locks).map(move |(id, &value)| (tile_row(tile), id, value))
        });
        locks.filter(|lock| lock.2 != 0).collect()
    }

    fn tasks(&self) -> Vec<(EndRow, Vec<BdRow>, bool, u16)> {
        let lock =
            |used: Option<(Lock, i8)>| used.map(|(lock, by)| (tile_row(lock.tile), lock.id, by));
        let rows = self.0.tasks.iter().map(|task| {
            let mut bds = Vec::new();
            let ending = self.0.array.chain(task.channel, task.bd, |bd| {
                let bytes = 4 * u64::from(bd.len_words);
                bds.push((bd.id, bytes, lock(bd.acquire), lock(bd.release), bd.packet_id));
            });
            let ring = matches!(ending, Ending::Ring(_));
            (end_row(Endpoint::Dma(task.channel)), bds, ring, task.runs)
        });
        rows.collect()
    }

    fn routes(&self) -> Vec<RouteRow> {
        self.0.routes.iter().map(route_row).collect()
    }

    fn route_texts(&self) -> Vec<String> {
        self.0.routes.iter().map(ToString::to_string).collect()
    }

    fn is_routed(&self, place: TileRow, direction: u8, index: u8) -> bool {
        let channel = Channel::new(Tile { col: place.0, row: place.1 }, direction, index);
        channel.is_some_and(|channel| self.0.is_routed(channel))
    }
}

#[pyclass(frozen, module = "aiekit._native.design")]
pub struct Setting(pub design::Setting);

/// Text, tile, and the channel or port if there is one.
type LinkRow = (String, TileRow, Option<EndRow>);

#[derive(IntoPyObject)]
struct Diagnosis {
    op: u32,
    on: String,
    verdict: &'static str,
    presumed: bool,
    links: Vec<LinkRow>,
    design: Design,
}

#[pymethods]
impl Setting {
    #[new]
    fn new(
        initial: Option<&Design>,
        pdis: BTreeMap<u16, PyRef<'_, Design>>,
        partial: bool,
    ) -> Self {
        let pdis = pdis.into_iter().map(|(id, design)| (id, design.0.clone())).collect();
        Self(design::Setting { initial: initial.map(|design| design.0.clone()), pdis, partial })
    }

    fn any_design(&self, stream: &Stream) -> Option<Design> {
        let design::Setting { initial, pdis, .. } = self.0.completed(&stream.core);
        initial.or(pdis.into_values().max_by_key(|design| design.routes.len())).map(Design)
    }

    fn count_problems(&self, py: Python<'_>, stream: &Stream) -> usize {
        py.detach(|| self.0.check(&stream.core).problems.len())
    }

    fn diagnose(&self, py: Python<'_>, stream: &Stream, op: Option<u32>) -> Option<Diagnosis> {
        let found = py.detach(|| design::diagnose(&stream.core, &self.0, op))?;
        let mut links = Vec::new();
        if let Some(chain) = found.chain {
            let needs = chain.needs.iter();
            links.extend(
                needs.map(|n| (n.to_string(), tile_row(n.who.tile()), Some(end_row(n.who)))),
            );
            let (end, tile) = chain.cause.place();
            links.push((chain.cause.to_string(), tile_row(tile), end.map(end_row)));
        }
        let verdict = match found.verdict {
            Verdict::Stalls => "stalls",
            Verdict::Suspect => "suspect",
            Verdict::UpToCores => "up to cores",
            Verdict::Ends => "ends",
        };
        let (op, on, design) = (found.op, found.on.to_string(), Design(Arc::new(found.design)));
        Some(Diagnosis { op, on, verdict, presumed: found.presumed, links, design })
    }
}

pub fn fill(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Design>()?;
    module.add_class::<Setting>()
}
