//! The registers that decide where data goes, as writes leave them in an array that was reset.

use crate::hw::cores;
use crate::hw::device::{MAX_COLS, ROWS, Tile, TileKind};
use crate::hw::dma::{Channel, MAX_BD_WORDS, MAX_CHANNELS, Role, shim_bd, signed_lock_value};
use crate::hw::switches::{self, SLOTS};
use crate::txn::analysis::replay::Write;

/// A lock, wherever the BD that names it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct Lock {
    pub tile: Tile,
    pub id: u8,
}

impl std::fmt::Display for Lock {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "lock {} of {}", self.id, self.tile)
    }
}

/// What a BD means for the flow of data. Its addresses and dimensions mean nothing for that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bd {
    pub id: u8,
    pub len_words: u32,
    /// A negative value waits for at least that much and takes it; any other waits for equality.
    pub acquire: Option<(Lock, i8)>,
    pub release: Option<(Lock, i8)>,
    pub packet_id: Option<u8>,
    pub next: Option<u8>,
    /// The stream then carries fewer words than `len_words`.
    pub compressed: bool,
}

/// How the BDs that a task runs end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Last,
    /// They go on from the one at this position, for ever.
    Ring(u8),
    /// The channel stops at this BD, which is not valid.
    Invalid(u8),
}

#[derive(Clone, Debug)]
pub struct TileConfig {
    pub masters: Vec<u32>,
    pub slaves: Vec<u32>,
    pub slots: Vec<u32>,
    /// A shim's selectors, by direction.
    pub muxes: [u32; 2],
    pub bds: Vec<[u32; MAX_BD_WORDS]>,
    pub locks: Vec<u8>,
    pub controls: [[u32; MAX_CHANNELS as usize]; 2],
    /// Whether the core was ever enabled, or may be by an event.
    pub runs: bool,
    /// Whether the core may write its own tile's registers.
    pub has_bus: bool,
    /// Up to the end of what was written.
    pub program_bytes: u32,
}

/// What a write did, where that matters beyond the register itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    None,
    Route {
        replaces: bool,
    },
    /// A core starts, or is given its tile's registers.
    Core,
}

impl TileConfig {
    #[cold]
    fn new(kind: TileKind) -> Box<Self> {
        let (layout, switch) = (kind.layout(), kind.switch());
        let slaves = switch.slaves.count() as usize;
        Box::new(Self {
            masters: vec![0; switch.masters.count() as usize],
            slaves: vec![0; slaves],
            slots: vec![0; slaves * SLOTS as usize],
            muxes: [0; 2],
            bds: vec![[0; MAX_BD_WORDS]; layout.bds as usize],
            locks: vec![0; layout.locks as usize],
            controls: Default::default(),
            runs: false,
            has_bus: false,
            program_bytes: 0,
        })
    }

    /// The register of the switch or the mux at `offset`.
    fn route_register(&mut self, kind: TileKind, offset: u32) -> Option<&mut u32> {
        let switch = kind.switch();
        let index = |first: u32| (offset.wrapping_sub(first) / 4) as usize;
        match offset {
            switches::DEMUX_OFFSET if kind == TileKind::Shim => Some(&mut self.muxes[0]),
            switches::MUX_OFFSET if kind == TileKind::Shim => Some(&mut self.muxes[1]),
            _ => (self.masters.get_mut(index(switch.master_offset(0))))
                .or(self.slaves.get_mut(index(switch.slave_offset(0))))
                .or(self.slots.get_mut(index(switch.slot_offset(0, 0)))),
        }
    }

    fn write_other(&mut self, kind: TileKind, offset: u32, value: u32, mask: u32) -> Change {
        if let Some(register) = self.route_register(kind, offset) {
            let old = std::mem::replace(register, *register & !mask | value);
            let replaces = old & mask != 0;
            return if old == *register { Change::None } else { Change::Route { replaces } };
        }
        let before = (self.runs, self.has_bus);
        match offset {
            _ if kind != TileKind::Core => return Change::None,
            cores::CONTROL_OFFSET if cores::control::ENABLE.of(value) == 1 => self.runs = true,
            cores::ENABLE_EVENTS_OFFSET if cores::enable_events::ENABLE.of(value) != 0 => {
                self.runs = true;
            }
            cores::PROCESSOR_BUS_OFFSET if value != 0 => self.has_bus = true,
            _ => _ = self.load_program(offset, 4),
        }
        if before == (self.runs, self.has_bus) { Change::None } else { Change::Core }
    }

    /// Whether the bytes at `offset` are all program memory.
    fn load_program(&mut self, offset: u32, bytes: usize) -> bool {
        let end = offset.checked_sub(cores::PROGRAM_OFFSET).map(|start| start as usize + bytes);
        let end = end.filter(|&end| end <= cores::PROGRAM_BYTES as usize);
        self.program_bytes = self.program_bytes.max(end.unwrap_or(0) as u32);
        end.is_some()
    }
}

/// A tile that is absent is as a reset leaves it. Writes to tiles that no device has are dropped.
#[derive(Clone, Debug, Default)]
pub struct Array([[Option<Box<TileConfig>>; ROWS as usize]; MAX_COLS as usize]);

impl Array {
    #[inline]
    pub fn tile(&self, tile: Tile) -> Option<&TileConfig> {
        self.0.get(usize::from(tile.col))?.get(usize::from(tile.row))?.as_deref()
    }

    /// The tiles that were written, by column and then by row.
    pub fn tiles(&self) -> impl Iterator<Item = (Tile, &TileConfig)> {
        let places = (0..MAX_COLS).flat_map(|col| (0..ROWS).map(move |row| Tile { col, row }));
        places.filter_map(|tile| Some((tile, self.tile(tile)?)))
    }

    #[inline]
    pub(super) fn tile_mut(&mut self, tile: Tile) -> Option<&mut TileConfig> {
        let config = self.0.get_mut(usize::from(tile.col))?.get_mut(usize::from(tile.row))?;
        Some(config.get_or_insert_with(|| TileConfig::new(tile.kind())))
    }

    #[inline(always)]
    pub(super) fn write(&mut self, write: &Write) -> Change {
        let (tile, offset) = Tile::split(write.address);
        let (Some(config), mask) = (self.tile_mut(tile), write.mask) else {
            return Change::None;
        };
        let merged = |old: u32| old & !mask | write.values[0];
        match write.role {
            Role::Bd { bd, word } => {
                let words = &mut config.bds[usize::from(bd)][word.into()..];
                if let (Ok(whole), u32::MAX) =
                    (<&[u32; MAX_BD_WORDS]>::try_from(write.values), mask)
                {
                    words.copy_from_slice(whole);
                    return Change::None;
                }
                for (word, value) in words.iter_mut().zip(write.values) {
                    *word = *word & !mask | value;
                }
            }
            Role::Control(direction, index) => {
                let control = &mut config.controls[direction as usize][usize::from(index)];
                *control = merged(*control);
            }
            Role::Lock(id) => {
                let lock = &mut config.locks[usize::from(id)];
                *lock = (merged((*lock).into()) & crate::hw::dma::LOCK_MAX) as u8;
            }
            Role::Other => return config.write_other(tile.kind(), offset, write.values[0], mask),
            _ => {}
        }
        Change::None
    }

    /// Takes a block that is all program in one step, and says whether it was.
    #[inline]
    pub(super) fn load_program(&mut self, address: u32, words: &[u32]) -> bool {
        let (tile, offset) = Tile::split(address);
        tile.kind() == TileKind::Core
            && self.tile_mut(tile).is_some_and(|core| core.load_program(offset, 4 * words.len()))
    }

    /// `None` if it is not valid. A lock that no tile owns is left out.
    #[inline(always)]
    pub fn bd(&self, tile: Tile, id: u8) -> Option<Bd> {
        let words = self.tile(tile)?.bds.get(usize::from(id))?;
        // Each arm sees its fields as constants.
        match tile.kind() {
            TileKind::Shim => decode(TileKind::Shim, tile, id, words),
            TileKind::Mem => decode(TileKind::Mem, tile, id, words),
            TileKind::Core => decode(TileKind::Core, tile, id, words),
        }
    }

    /// The length of a valid shim BD that has no lock, no header and no successor.
    #[inline(always)]
    pub(super) fn plain_length(&self, tile: Tile, id: u8) -> Option<u32> {
        use shim_bd::{ACQUIRE, LENGTH, PACKET, RELEASE_VALUE, USE_NEXT, VALID};
        let shim = self.tile(tile).filter(|_| tile.kind() == TileKind::Shim)?;
        let words = shim.bds.get(usize::from(id))?;
        let more =
            ACQUIRE.get(words) | RELEASE_VALUE.get(words) | PACKET.get(words) | USE_NEXT.get(words);
        (VALID.get(words) == 1 && more == 0).then(|| LENGTH.get(words))
    }

    /// Shows `visit` each BD that a push of `first` runs, once.
    #[inline(always)]
    pub fn chain(&self, channel: Channel, first: u8, mut visit: impl FnMut(Bd)) -> Ending {
        let (mut id, mut positions) = (first, [u8::MAX; 64]);
        for position in 0.. {
            let Some(bd) = self.bd(channel.tile, id) else { break };
            positions[usize::from(id)] = position;
            visit(bd);
            let Some(next) = bd.next else { return Ending::Last };
            if positions[usize::from(next)] != u8::MAX {
                return Ending::Ring(positions[usize::from(next)]);
            }
            id = next;
        }
        Ending::Invalid(id)
    }
}

#[inline(always)]
fn decode(kind: TileKind, tile: Tile, id: u8, words: &[u32; MAX_BD_WORDS]) -> Option<Bd> {
    let (layout, parts) = (kind.layout(), &kind.layout().parts);
    if layout.valid.get(words) == 0 {
        return None;
    }
    let acquire = match parts.acquire.get(words) {
        0 => None,
        _ => lock_use(kind, tile, parts.acquire_id.get(words), parts.acquire_value.get(words)),
    };
    let release = match parts.release_value.get(words) {
        0 => None,
        value => lock_use(kind, tile, parts.release_id.get(words), value),
    };
    Some(Bd {
        id,
        len_words: parts.length.get(words),
        acquire,
        release,
        packet_id: (parts.packet.get(words) == 1).then(|| parts.packet_id.get(words) as u8),
        next: (layout.use_next.get(words) == 1).then(|| layout.next.get(words) as u8),
        compressed: layout.compress.is_some_and(|field| field.get(words) == 1),
    })
}

/// Not a closure: inlined, it divides by a constant.
#[inline(always)]
fn lock_use(kind: TileKind, tile: Tile, number: u32, stored: u32) -> Option<(Lock, i8)> {
    let locks = kind.layout().locks;
    let lock = Lock { tile: tile.owner_of(number / locks)?, id: (number % locks) as u8 };
    Some((lock, signed_lock_value(stored) as i8))
}
