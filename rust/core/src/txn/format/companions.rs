//! What comes with a stream without being part of its bytes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::op::Flow;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Companions {
    pub delivered: Option<Delivered>,
    pub packaging: Option<Packaging>,
    pub pdis: Option<Pdis>,
}

/// The PDIs of a stream's full ELF.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pdis {
    pub columns: Option<u8>,
    /// The words of a stream of each one's writes, by id.
    pub writes: Arc<BTreeMap<u16, Vec<u32>>>,
}

/// What the control packets that a stream sends do to the array.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Delivered {
    /// The argument that holds the packets.
    pub arg: u64,
    /// In the order of their ops.
    pub writes: Vec<PacketWrite>,
    /// Packets whose tile is not known, and those of them that may push a task on a shim.
    pub unplaced: u64,
    pub unplaced_on_shims: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PacketWrite {
    /// The push that sends it.
    pub op: u32,
    pub address: u32,
    pub values: Vec<u32>,
    /// The argument and the offset, if the host patches an address into it.
    pub patch: Option<(u64, u64)>,
}

/// What an ELF says about one of its streams.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Packaging {
    pub full: bool,
    /// Those of the stream's section. `None` if the table is damaged.
    pub relocations: Option<Vec<Relocation>>,
    /// The PDIs that the stream loads and the file lacks.
    pub missing_pdis: BTreeSet<u16>,
    /// How many buffers its kernel declares.
    pub buffers: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Relocation {
    pub offset: u32,
    pub kind: u8,
    /// The index among the stream's arguments, unless the symbol is a name.
    pub arg: Option<u64>,
    /// The PDI that the symbol names.
    pub pdi: Option<u16>,
    pub addend: u32,
}

impl Packaging {
    pub const fn flow(&self) -> Flow {
        if self.full { Flow::Elf } else { Flow::InstructionElf }
    }
}
