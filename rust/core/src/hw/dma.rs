//! The memory, locks, DMA channels and buffer descriptors (BDs) of each tile kind.
//!
//! From mlir-aie's `aie_registers_aie2.json` and aie-rt's register maps. Both families have the
//! same offsets and fields. Lengths, steps and on-chip addresses count 32-bit words. Steps,
//! iteration wraps and repeat counts are stored minus 1; a dimension's wrap of 0 means no wrap.

use std::fmt;
use std::ops::Range;

use super::device::{Tile, TileKind};

/// Tasks that a channel's queue holds. A push onto a full queue is dropped.
pub const QUEUE_DEPTH: usize = 4;
pub const BD_STRIDE: u32 = 0x20;
pub const LOCK_STRIDE: u32 = 0x10;
pub const LOCK_REQUEST_STRIDE: u32 = 0x400;
pub const LOCK_MAX: u32 = 63;
/// A shim BD holds a host address of this many bits.
pub const HOST_ADDRESS_BITS: u32 = 48;
pub const CONTROL_STRIDE: u32 = 8;
/// From a channel's control register to its queue.
pub const QUEUE_OFFSET: u32 = 4;
pub const STATUS_STRIDE: u32 = 4;

/// A run of bits in one word of a BD or in a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub name: &'static str,
    pub word: usize,
    pub lsb: u32,
    pub bits: u32,
}

impl Field {
    #[inline]
    pub const fn max(self) -> u32 {
        u32::MAX >> (u32::BITS - self.bits)
    }

    #[inline]
    pub const fn mask(self) -> u32 {
        self.max() << self.lsb
    }

    /// The field's value in the word that holds it.
    #[inline]
    pub const fn of(self, word: u32) -> u32 {
        word >> self.lsb & self.max()
    }

    #[inline]
    pub const fn get(self, words: &[u32]) -> u32 {
        self.of(words[self.word])
    }

    /// Sets the field to `value`, which must fit.
    #[inline]
    pub const fn set(self, words: &mut [u32], value: u32) {
        debug_assert!(value <= self.max());
        words[self.word] = words[self.word] & !self.mask() | value << self.lsb;
    }
}

/// `NAME = word[msb:lsb]` for each field, and `ALL` of them.
macro_rules! fields {
    ($($name:ident = $word:literal [$msb:literal : $lsb:literal]),* $(,)?) => {
        use $crate::hw::dma::Field;
        $(pub const $name: Field =
            Field { name: stringify!($name), word: $word, lsb: $lsb, bits: $msb - $lsb + 1 };)*
        pub const ALL: &[Field] = &[$($name),*];
    };
}

pub(super) use fields;

/// The fields that the BDs of every tile kind have. `wraps` and `steps` are innermost first.
#[derive(Debug)]
pub struct Parts {
    pub length: Field,
    pub address: Field,
    pub wraps: &'static [Field],
    pub steps: &'static [Field],
    pub iteration_wrap: Field,
    pub iteration_step: Field,
    pub iteration_current: Field,
    pub packet: Field,
    pub packet_type: Field,
    pub packet_id: Field,
    pub no_tlast: Field,
    pub acquire: Field,
    pub acquire_id: Field,
    pub acquire_value: Field,
    pub release_id: Field,
    pub release_value: Field,
}

macro_rules! parts {
    ($bd:ident, $address:ident, [$($wrap:ident),*], [$($step:ident),*]) => {
        Parts {
            length: $bd::LENGTH,
            address: $bd::$address,
            wraps: &[$($bd::$wrap),*],
            steps: &[$($bd::$step),*],
            iteration_wrap: $bd::ITERATION_WRAP,
            iteration_step: $bd::ITERATION_STEP,
            iteration_current: $bd::ITERATION_CURRENT,
            packet: $bd::PACKET,
            packet_type: $bd::PACKET_TYPE,
            packet_id: $bd::PACKET_ID,
            no_tlast: $bd::NO_TLAST,
            acquire: $bd::ACQUIRE,
            acquire_id: $bd::ACQUIRE_ID,
            acquire_value: $bd::ACQUIRE_VALUE,
            release_id: $bd::RELEASE_ID,
            release_value: $bd::RELEASE_VALUE,
        }
    };
}

pub mod shim_bd {
    fields! {
        LENGTH = 0[31:0],
        ADDRESS_LOW = 1[31:2],
        ADDRESS_HIGH = 2[15:0], PACKET = 2[30:30], OUT_OF_ORDER_ID = 2[29:24],
        PACKET_ID = 2[23:19], PACKET_TYPE = 2[18:16],
        D0_WRAP = 3[29:20], D0_STEP = 3[19:0], SECURE = 3[30:30],
        D1_WRAP = 4[29:20], D1_STEP = 4[19:0], BURST = 4[31:30],
        D2_STEP = 5[19:0], SMID = 5[31:28], AXCACHE = 5[27:24], AXQOS = 5[23:20],
        ITERATION_CURRENT = 6[31:26], ITERATION_WRAP = 6[25:20], ITERATION_STEP = 6[19:0],
        NO_TLAST = 7[31:31], NEXT = 7[30:27], USE_NEXT = 7[26:26], VALID = 7[25:25],
        RELEASE_VALUE = 7[24:18], RELEASE_ID = 7[16:13],
        ACQUIRE = 7[12:12], ACQUIRE_VALUE = 7[11:5], ACQUIRE_ID = 7[3:0],
    }
}

pub mod mem_bd {
    fields! {
        LENGTH = 0[16:0], PACKET = 0[31:31], PACKET_TYPE = 0[30:28], PACKET_ID = 0[27:23],
        OUT_OF_ORDER_ID = 0[22:17],
        ADDRESS = 1[18:0], D0_PAD_BEFORE = 1[31:26], NEXT = 1[25:20], USE_NEXT = 1[19:19],
        D0_WRAP = 2[26:17], D0_STEP = 2[16:0], NO_TLAST = 2[31:31],
        D1_WRAP = 3[26:17], D1_STEP = 3[16:0], D1_PAD_BEFORE = 3[31:27],
        D2_WRAP = 4[26:17], D2_STEP = 4[16:0], D2_PAD_BEFORE = 4[30:27], COMPRESS = 4[31:31],
        D3_STEP = 5[16:0], D0_PAD_AFTER = 5[22:17], D1_PAD_AFTER = 5[27:23],
        D2_PAD_AFTER = 5[31:28],
        ITERATION_CURRENT = 6[28:23], ITERATION_WRAP = 6[22:17], ITERATION_STEP = 6[16:0],
        VALID = 7[31:31], RELEASE_VALUE = 7[30:24], RELEASE_ID = 7[23:16],
        ACQUIRE = 7[15:15], ACQUIRE_VALUE = 7[14:8], ACQUIRE_ID = 7[7:0],
    }
}

pub mod core_bd {
    fields! {
        LENGTH = 0[13:0], ADDRESS = 0[27:14],
        COMPRESS = 1[31:31], PACKET = 1[30:30], OUT_OF_ORDER_ID = 1[29:24],
        PACKET_ID = 1[23:19], PACKET_TYPE = 1[18:16],
        D0_STEP = 2[12:0], D1_STEP = 2[25:13],
        D0_WRAP = 3[20:13], D1_WRAP = 3[28:21], D2_STEP = 3[12:0],
        ITERATION_CURRENT = 4[24:19], ITERATION_WRAP = 4[18:13], ITERATION_STEP = 4[12:0],
        NO_TLAST = 5[31:31], NEXT = 5[30:27], USE_NEXT = 5[26:26], VALID = 5[25:25],
        RELEASE_VALUE = 5[24:18], RELEASE_ID = 5[16:13],
        ACQUIRE = 5[12:12], ACQUIRE_VALUE = 5[11:5], ACQUIRE_ID = 5[3:0],
    }
}

/// The word that pushes a task, on shim and core tiles.
pub mod queue {
    fields! { BD = 0[3:0], REPEAT = 0[23:16], TOKEN = 0[31:31] }
}

pub mod mem_queue {
    use super::{Field, queue};
    pub const BD: Field = Field { bits: 6, ..queue::BD };
    pub const ALL: &[Field] = &[BD, queue::REPEAT, queue::TOKEN];
}

pub mod status {
    fields! {
        QUEUE_SIZE = 0[22:20], RUNNING = 0[19:19], OVERFLOW = 0[18:18], BD_INVALID = 0[11:11],
        BD_UNAVAILABLE = 0[10:10], STALLS = 0[5:2],
    }
}

/// Shim channels have no reset bit. Tokens are sent to the controller with this id.
pub mod control {
    fields! {
        RESET = 0[1:1], OUT_OF_ORDER = 0[3:3], COMPRESS = 0[4:4], CONTROLLER_ID = 0[15:8],
        FINISH_ON_TLAST = 0[17:16],
    }

    /// With any of these, a channel's BDs do not say how many words it moves, or in what order.
    pub const MODES: u32 = OUT_OF_ORDER.mask() | COMPRESS.mask() | FINISH_ON_TLAST.mask();

    /// What aie-rt writes to enable a channel.
    pub const ENABLE: u32 = 1;

    /// The bits to write for a controller. mlir-aie's ids are packet ids, and it writes no more.
    pub const fn controller_mask(id: u8) -> u32 {
        let packet_ids = crate::hw::packets::PACKET_ID.max();
        if id as u32 <= packet_ids { packet_ids << CONTROLLER_ID.lsb } else { CONTROLLER_ID.mask() }
    }
}

/// The value of a lock operation, which is stored in 7 bits.
#[inline]
pub const fn signed_lock_value(stored: u32) -> i32 {
    let unused = u32::BITS - shim_bd::ACQUIRE_VALUE.bits;
    (stored << unused) as i32 >> unused
}

/// What a read this far into `LOCK_REQUEST` asks: the lock, whether to acquire, and a value.
pub const fn lock_request(offset: u32) -> (u32, bool, i32) {
    (offset / LOCK_REQUEST_STRIDE, offset >> 9 & 1 == 1, signed_lock_value(offset >> 2))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
pub enum Direction {
    /// From the stream into memory; on a shim, into the host's.
    S2MM = 0,
    MM2S = 1,
}

impl Direction {
    pub const ALL: [Self; 2] = [Self::S2MM, Self::MM2S];
}

/// One DMA channel of the array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
pub struct Channel {
    #[serde(flatten)]
    pub tile: Tile,
    pub direction: Direction,
    #[serde(rename = "channel")]
    pub index: u8,
}

impl Channel {
    /// The channel that a sync names, if the tile has it.
    #[inline]
    pub fn new(tile: Tile, direction: u8, index: u8) -> Option<Self> {
        let direction = *Direction::ALL.get(usize::from(direction))?;
        let exists = Tile::split(tile.address(0)).0 == tile
            && u32::from(index) < tile.kind().layout().channels;
        exists.then_some(Self { tile, direction, index })
    }

    /// Whether it takes data from the host into the array.
    #[inline]
    pub fn is_input(self) -> bool {
        self.tile.kind() == TileKind::Shim && self.direction == Direction::MM2S
    }

    #[inline]
    pub const fn control_address(self) -> u32 {
        let first = self.tile.kind().layout().control[self.direction as usize];
        self.tile.address(first + self.index as u32 * CONTROL_STRIDE)
    }

    #[inline]
    pub const fn queue_address(self) -> u32 {
        self.control_address() + QUEUE_OFFSET
    }
}

impl fmt::Display for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?}{}", self.tile, self.direction, self.index)
    }
}

/// Where a tile kind keeps things. Pairs are indexed by [`Direction`].
#[derive(Debug)]
pub struct Layout {
    /// Data memory starts at offset 0.
    pub memory_bytes: u32,
    pub locks: u32,
    pub first_lock: u32,
    /// A window in which a read acquires or releases a lock; see [`lock_request`].
    pub lock_requests: u32,
    pub bds: u32,
    pub first_bd: u32,
    pub bd_words: u32,
    /// Even channels use the lower half of the BDs, and odd ones the upper.
    pub split_bds: bool,
    /// For each direction.
    pub channels: u32,
    pub control: [u32; 2],
    pub status: [u32; 2],
    /// How many tiles to each side have memory and locks that the DMA sees too.
    pub reach: u8,
    pub parts: Parts,
    pub bd_fields: &'static [Field],
    pub queue_fields: &'static [Field],
    pub queue_bd: Field,
    pub valid: Field,
    pub use_next: Field,
    pub next: Field,
    pub compress: Option<Field>,
}

const SHIM: Layout = Layout {
    memory_bytes: 0,
    locks: 16,
    first_lock: 0x14000,
    lock_requests: 0x40000,
    bds: 16,
    first_bd: 0x1D000,
    bd_words: 8,
    split_bds: false,
    channels: 2,
    control: [0x1D200, 0x1D210],
    status: [0x1D220, 0x1D228],
    reach: 0,
    parts: parts!(shim_bd, ADDRESS_LOW, [D0_WRAP, D1_WRAP], [D0_STEP, D1_STEP, D2_STEP]),
    bd_fields: shim_bd::ALL,
    queue_fields: queue::ALL,
    queue_bd: queue::BD,
    valid: shim_bd::VALID,
    use_next: shim_bd::USE_NEXT,
    next: shim_bd::NEXT,
    compress: None,
};

const MEM: Layout = Layout {
    memory_bytes: 512 << 10,
    locks: 64,
    first_lock: 0xC0000,
    lock_requests: 0xD0000,
    bds: 48,
    first_bd: 0xA0000,
    bd_words: 8,
    split_bds: true,
    channels: 6,
    control: [0xA0600, 0xA0630],
    status: [0xA0660, 0xA0680],
    reach: 1,
    parts: parts!(
        mem_bd,
        ADDRESS,
        [D0_WRAP, D1_WRAP, D2_WRAP],
        [D0_STEP, D1_STEP, D2_STEP, D3_STEP]
    ),
    bd_fields: mem_bd::ALL,
    queue_fields: mem_queue::ALL,
    queue_bd: mem_queue::BD,
    valid: mem_bd::VALID,
    use_next: mem_bd::USE_NEXT,
    next: mem_bd::NEXT,
    compress: Some(mem_bd::COMPRESS),
};

const CORE: Layout = Layout {
    memory_bytes: 64 << 10,
    locks: 16,
    first_lock: 0x1F000,
    lock_requests: 0x40000,
    bds: 16,
    first_bd: 0x1D000,
    bd_words: 6,
    split_bds: false,
    channels: 2,
    control: [0x1DE00, 0x1DE10],
    status: [0x1DF00, 0x1DF10],
    reach: 0,
    parts: parts!(core_bd, ADDRESS, [D0_WRAP, D1_WRAP], [D0_STEP, D1_STEP, D2_STEP]),
    bd_fields: core_bd::ALL,
    queue_fields: queue::ALL,
    queue_bd: queue::BD,
    valid: core_bd::VALID,
    use_next: core_bd::USE_NEXT,
    next: core_bd::NEXT,
    compress: Some(core_bd::COMPRESS),
};

/// The most BDs that any tile has.
pub const MAX_BDS: u32 = MEM.bds;
pub const MAX_BD_WORDS: usize = MEM.bd_words as usize;
/// The most channels that any tile has in one direction.
pub const MAX_CHANNELS: u32 = MEM.channels;

impl TileKind {
    #[inline]
    pub const fn layout(self) -> &'static Layout {
        match self {
            Self::Shim => &SHIM,
            Self::Mem => &MEM,
            Self::Core => &CORE,
        }
    }
}

impl Tile {
    /// Which of the tiles that this one's DMA sees `owner` is, counted from the west. Addresses
    /// and lock ids in a BD run through those tiles in turn.
    pub const fn window(self, owner: Self) -> Option<u8> {
        let reach = self.kind().layout().reach;
        if owner.row != self.row || owner.col.abs_diff(self.col) > reach {
            return None;
        }
        Some(owner.col.wrapping_add(reach).wrapping_sub(self.col))
    }

    /// The opposite of [`Self::window`].
    pub fn owner_of(self, window: u32) -> Option<Self> {
        let reach = self.kind().layout().reach;
        (window <= 2 * u32::from(reach)).then(|| self.moved((window as i8 - reach as i8, 0)))?
    }
}

/// What an offset within a tile is to the DMA.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Bd { bd: u8, word: u8 },
    Control(Direction, u8),
    Queue(Direction, u8),
    Status(Direction, u8),
    Lock(u8),
    Memory,
    Other,
}

impl Layout {
    #[inline]
    pub const fn bd_offset(&self, bd: u8) -> u32 {
        self.first_bd + bd as u32 * BD_STRIDE
    }

    pub const fn is_lock_request(&self, offset: u32) -> bool {
        offset.wrapping_sub(self.lock_requests) < self.locks * LOCK_REQUEST_STRIDE
    }

    /// The BDs that a channel can run.
    #[inline]
    pub const fn bds_of(&self, channel: u8) -> Range<u32> {
        if !self.split_bds {
            return 0..self.bds;
        }
        let first = (channel as u32 % 2) * (self.bds / 2);
        first..first + self.bds / 2
    }

    #[inline(always)]
    pub fn role(&self, offset: u32) -> Role {
        let within = |first: u32, count: u32, stride: u32| {
            let distance = offset.wrapping_sub(first);
            (distance < count * stride).then_some(((distance / stride) as u8, distance % stride))
        };
        if let Some((bd, byte)) = within(self.first_bd, self.bds, BD_STRIDE)
            && byte / 4 < self.bd_words
        {
            let word = (byte / 4) as u8;
            return Role::Bd { bd, word };
        }
        for direction in Direction::ALL {
            let side = direction as usize;
            match within(self.control[side], self.channels, CONTROL_STRIDE) {
                Some((channel, QUEUE_OFFSET)) => return Role::Queue(direction, channel),
                Some((channel, 0)) => return Role::Control(direction, channel),
                _ => {}
            }
            if let Some((channel, 0)) = within(self.status[side], self.channels, STATUS_STRIDE) {
                return Role::Status(direction, channel);
            }
        }
        match within(self.first_lock, self.locks, LOCK_STRIDE) {
            Some((lock, 0)) => Role::Lock(lock),
            _ if offset < self.memory_bytes => Role::Memory,
            _ => Role::Other,
        }
    }
}
