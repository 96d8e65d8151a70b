//! Follows data through the shim's mux and the stream switches, from where it enters to where it
//! leaves. A packet takes the first rule of a port that matches its id.

use std::fmt;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::array::{Array, TileConfig};
use crate::hw::device::{Tile, TileKind};
use crate::hw::dma::{Channel, Direction};
use crate::hw::switches::{Bundle, Port, SELECT_DMA, SLOTS, master, shim_selectors, slave, slot};

/// A set of packet ids.
pub type Ids = u32;

/// Where data enters or leaves the switches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Endpoint {
    Dma(Channel),
    /// A core's stream, a trace unit, a tile's control port, or the way to the controller.
    Port(Tile, Port),
}

impl Endpoint {
    /// A core's stream ports, which also stand for the core.
    pub const fn core(tile: Tile) -> Self {
        Self::Port(tile, Port { bundle: Bundle::Core, channel: 0 })
    }

    pub const fn tile(self) -> Tile {
        match self {
            Self::Dma(Channel { tile, .. }) | Self::Port(tile, _) => tile,
        }
    }

    /// Such as `MM2S0` or `Trace1`.
    pub fn port_name(self) -> String {
        match self {
            Self::Dma(channel) => format!("{:?}{}", channel.direction, channel.index),
            Self::Port(_, port) => format!("{}{}", port.bundle.name(), port.channel),
        }
    }

    pub fn is(self, bundle: Bundle) -> bool {
        matches!(self, Self::Port(_, port) if port.bundle == bundle)
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.tile(), self.port_name())
    }
}

/// The way through one switch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hop {
    pub tile: Tile,
    pub slave: Port,
    pub master: Port,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Route {
    pub source: Endpoint,
    pub sink: Endpoint,
    /// The packets that take it. `None` is a circuit, which everything takes.
    pub ids: Option<Ids>,
    pub drops_header: bool,
    /// A switch drops the header before another routes by it, so the data decides the way.
    pub depends_on_data: bool,
    pub hops: Vec<Hop>,
}

impl Route {
    pub fn packet_ids(&self) -> Option<Vec<u8>> {
        self.ids.map(|ids| (0..Ids::BITS as u8).filter(|id| ids >> id & 1 == 1).collect())
    }

    /// Whether a BD's data may take it. Without an id, its first word is the header.
    pub fn carries(&self, packet_id: Option<u8>) -> bool {
        self.ids.zip(packet_id).is_none_or(|(ids, id)| ids >> id & 1 == 1)
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} -> {}", self.source, self.sink)?;
        match self.packet_ids() {
            None => Ok(()),
            Some(_) if self.ids == Some(Ids::MAX) => f.write_str(" (any packet)"),
            Some(ids) if ids.len() == 1 => write!(f, " (packet {})", ids[0]),
            Some(ids) => write!(f, " (packets {})", ids.iter().format(", ")),
        }
    }
}

/// Where a route that does not arrive breaks off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Gap {
    Mux(Tile),
    /// Nothing takes what comes in at this slave port, or this packet.
    After(Tile, Port, Option<u8>),
    /// Nothing feeds this master port.
    Before(Tile, Port),
}

impl Gap {
    pub const fn tile(self) -> Tile {
        match self {
            Self::Mux(tile) | Self::After(tile, ..) | Self::Before(tile, _) => tile,
        }
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Mux(tile) => write!(f, "the mux of {tile} does not join it to the switch"),
            Self::After(tile, port, None) => {
                write!(f, "the switch of {tile} passes nothing on from {port}")
            }
            Self::After(tile, port, Some(id)) => {
                write!(f, "the switch of {tile} does not pass packet {id} on from {port}")
            }
            Self::Before(tile, port) => write!(f, "the switch of {tile} sends nothing to {port}"),
        }
    }
}

/// What lies on the other side of a port.
enum Beyond {
    End(Endpoint),
    Switch(Tile, Port),
    Nothing,
}

/// `direction` is that of a DMA channel there: MM2S behind a slave port, S2MM behind a master.
fn beyond(tile: Tile, config: &TileConfig, port: Port, direction: Direction) -> Beyond {
    let dma = |index| Beyond::End(Endpoint::Dma(Channel { tile, direction, index }));
    match port.bundle {
        Bundle::Dma => dma(port.channel),
        Bundle::Fifo => Beyond::Switch(tile, port),
        Bundle::South if tile.kind() == TileKind::Shim => {
            let mut selectors = (0..).zip(shim_selectors(direction));
            match selectors.find(|(_, selector)| selector.south == port.channel) {
                None => Beyond::End(Endpoint::Port(tile, port)),
                Some((index, selector)) => {
                    match selector.field.of(config.muxes[direction as usize]) {
                        SELECT_DMA => dma(index),
                        _ => Beyond::Nothing,
                    }
                }
            }
        }
        side => match side.across() {
            None => Beyond::End(Endpoint::Port(tile, port)),
            Some((by, bundle)) => tile
                .moved(by)
                .map_or(Beyond::Nothing, |next| Beyond::Switch(next, Port { bundle, ..port })),
        },
    }
}

/// Which of `ids` go from a slave port to a master port, by their numbers.
fn passed(config: &TileConfig, from: u32, to: u32, mut ids: Ids) -> Ids {
    let (slave, master) = (config.slaves[from as usize], config.masters[to as usize]);
    let packets = slave::PACKET.of(slave);
    if slave::ENABLE.of(slave) & master::ENABLE.of(master) == 0
        || packets != master::PACKET.of(master)
    {
        return 0;
    }
    if packets == 0 {
        return if master::SLAVE.of(master) == from { ids } else { 0 };
    }
    let mut taken = 0;
    for &rule in &config.slots[(from * SLOTS) as usize..][..SLOTS as usize] {
        if slot::ENABLE.of(rule) == 1 {
            let matches = |id: &u32| (id ^ slot::VALUE.of(rule)) & slot::MASK.of(rule) == 0;
            let matched = ids & (0..Ids::BITS).filter(matches).fold(0, |set, id| set | 1 << id);
            ids &= !matched;
            let selected = master::MSELS.of(master) >> slot::MSEL.of(rule) & 1 == 1;
            if selected && slot::ARBITER.of(rule) == master::ARBITER.of(master) {
                taken |= matched;
            }
        }
    }
    taken
}

struct Tracer<'a> {
    array: &'a Array,
    routes: Vec<Route>,
    /// The route so far. Its sink is not yet set.
    partial: Route,
    /// The ids that have entered each slave port, so that a loop ends.
    seen: FxHashMap<(Tile, Port), Ids>,
    /// The first dead end.
    gap: Option<(Tile, Option<Port>)>,
}

impl Tracer<'_> {
    fn enter(&mut self, tile: Tile, port: Port, ids: Ids) {
        let seen = self.seen.entry((tile, port)).or_default();
        let fresh = ids & !*seen;
        *seen |= ids;
        let switch = tile.kind().switch();
        let mut goes_on = false;
        if let Some((config, from)) = self.array.tile(tile).zip(switch.slaves.index_of(port)) {
            for (to, &setting) in (0..).zip(&config.masters).filter(|(_, word)| **word != 0) {
                let ids = passed(config, from, to, fresh);
                if let Some(master) = switch.masters.at(to).filter(|_| ids != 0) {
                    goes_on = true;
                    self.leave(Hop { tile, slave: port, master }, config, setting, ids);
                }
            }
        }
        if !goes_on {
            self.gap.get_or_insert((tile, Some(port)));
        }
    }

    fn leave(&mut self, hop: Hop, config: &TileConfig, setting: u32, ids: Ids) {
        let route = &mut self.partial;
        let before = (route.ids, route.drops_header, route.depends_on_data);
        if master::PACKET.of(setting) == 1 {
            route.ids = Some(ids);
            route.depends_on_data |= route.drops_header;
            route.drops_header |= master::DROP_HEADER.of(setting) == 1;
        }
        route.hops.push(hop);
        match beyond(hop.tile, config, hop.master, Direction::S2MM) {
            Beyond::End(sink) => self.routes.push(Route { sink, ..self.partial.clone() }),
            Beyond::Switch(tile, port) => self.enter(tile, port, ids),
            Beyond::Nothing => {
                let port = (hop.master.bundle != Bundle::South).then_some(hop.slave);
                self.gap.get_or_insert((hop.tile, port));
            }
        }
        let route = &mut self.partial;
        route.hops.pop();
        (route.ids, route.drops_header, route.depends_on_data) = before;
    }
}

impl Array {
    fn trace(&self, source: Endpoint, port: Port, ids: Ids) -> Tracer<'_> {
        let (drops_header, depends_on_data, hops) = (false, false, Vec::new());
        let partial =
            Route { source, sink: source, ids: None, drops_header, depends_on_data, hops };
        let (routes, seen) = Default::default();
        let mut tracer = Tracer { array: self, routes, partial, seen, gap: None };
        tracer.enter(source.tile(), port, ids);
        tracer
    }

    /// Every route that arrives, by the tile and the port of its source.
    pub fn routes(&self) -> Vec<Route> {
        let mut routes = Vec::new();
        for (tile, config) in self.tiles() {
            for (port, &setting) in tile.kind().switch().slaves.iter().zip(&config.slaves) {
                if slave::ENABLE.of(setting) == 1
                    && let Beyond::End(source) = beyond(tile, config, port, Direction::MM2S)
                {
                    routes.append(&mut self.trace(source, port, Ids::MAX).routes);
                }
            }
        }
        routes
    }

    /// Why nothing that `source` sends, or no packet of this id, arrives.
    pub fn gap_after(&self, source: Endpoint, packet_id: Option<u8>) -> Gap {
        let port = match self.port_of(source) {
            Ok(port) => port,
            Err(gap) => return gap,
        };
        match self.trace(source, port, packet_id.map_or(Ids::MAX, |id| 1 << id)).gap {
            Some((tile, None)) => Gap::Mux(tile),
            Some((tile, Some(port))) => Gap::After(tile, port, packet_id),
            None => Gap::After(source.tile(), port, packet_id),
        }
    }

    /// Why no route arrives at `sink`.
    pub fn gap_before(&self, sink: Endpoint) -> Gap {
        let (mut tile, mut port) = match self.port_of(sink) {
            Ok(port) => (sink.tile(), port),
            Err(gap) => return gap,
        };
        let mut seen = Vec::new();
        while !seen.contains(&(tile, port)) {
            seen.push((tile, port));
            let switch = tile.kind().switch();
            let Some((config, to)) = self.tile(tile).zip(switch.masters.index_of(port)) else {
                break;
            };
            let mut slaves = (0..).zip(switch.slaves.iter());
            let Some((_, from)) = slaves.find(|&(from, _)| passed(config, from, to, Ids::MAX) != 0)
            else {
                break;
            };
            match beyond(tile, config, from, Direction::MM2S) {
                Beyond::Switch(before, master) => (tile, port) = (before, master),
                Beyond::Nothing if from.bundle == Bundle::South => return Gap::Mux(tile),
                _ => break,
            }
        }
        Gap::Before(tile, port)
    }

    /// The port of its tile's switch that an endpoint lies behind.
    fn port_of(&self, endpoint: Endpoint) -> Result<Port, Gap> {
        let Channel { tile, direction, index } = match endpoint {
            Endpoint::Port(_, port) => return Ok(port),
            Endpoint::Dma(channel) => channel,
        };
        if tile.kind() != TileKind::Shim {
            return Ok(Port { bundle: Bundle::Dma, channel: index });
        }
        let selector = shim_selectors(direction)[usize::from(index)];
        match self.tile(tile).map(|config| selector.field.of(config.muxes[direction as usize])) {
            Some(SELECT_DMA) => Ok(Port { bundle: Bundle::South, channel: selector.south }),
            _ => Err(Gap::Mux(tile)),
        }
    }
}
