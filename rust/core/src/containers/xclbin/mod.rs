//! xclbin files, as XRT's `xclbin.h` lays them out. A section of any other kind stays bytes.

mod partition;
mod read;
pub mod tables;
mod write;

use bytemuck::{Pod, Zeroable};

pub use partition::{Group, Image, Partition};
pub use write::uuid_of;

use super::region::Gap;

pub const MAGIC: [u8; 8] = *b"xclbin2\0";

/// The kinds of section that an NPU uses.
pub mod kind {
    pub const EMBEDDED_METADATA: u32 = 2;
    pub const MEM_TOPOLOGY: u32 = 6;
    pub const CONNECTIVITY: u32 = 7;
    pub const IP_LAYOUT: u32 = 8;
    pub const GROUP_TOPOLOGY: u32 = 26;
    pub const GROUP_CONNECTIVITY: u32 = 27;
    pub const AIE_PARTITION: u32 = 32;

    const NAMES: &str = "BITSTREAM CLEARING_BITSTREAM EMBEDDED_METADATA FIRMWARE DEBUG_DATA \
        SCHED_FIRMWARE MEM_TOPOLOGY CONNECTIVITY IP_LAYOUT DEBUG_IP_LAYOUT DESIGN_CHECK_POINT \
        CLOCK_FREQ_TOPOLOGY MCS BMC BUILD_METADATA KEYVALUE_METADATA USER_METADATA \
        DNA_CERTIFICATE PDI BITSTREAM_PARTIAL_PDI PARTITION_METADATA EMULATION_DATA \
        SYSTEM_METADATA SOFT_KERNEL ASK_FLASH AIE_METADATA GROUP_TOPOLOGY GROUP_CONNECTIVITY \
        SMARTNIC AIE_RESOURCES OVERLAY VENDER_METADATA AIE_PARTITION IP_METADATA \
        AIE_RESOURCES_BIN AIE_TRACE_METADATA";

    /// The name of each kind, from 0 on, as xclbinutil spells it.
    pub fn names() -> impl Iterator<Item = &'static str> {
        NAMES.split(' ')
    }
}

#[derive(Clone, Debug)]
pub struct Xclbin<'a> {
    pub header: Header,
    pub sections: Vec<Section<'a>>,
    /// Padding, a signature, and the JSON copy of the metadata that xclbinutil appends.
    gaps: Vec<Gap<'a>>,
    size: usize,
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Header {
    magic: [u8; 8],
    /// A signature's length, reserved bytes and a key block: all ones unless the file is signed.
    signing: [u8; 288],
    pub unique_id: u64,
    length: u64,
    pub time: u64,
    pub rom_time: u64,
    pub patch: u16,
    pub major: u8,
    pub minor: u8,
    pub mode: u16,
    pub action_mask: u16,
    pub interface_uuid: [u8; 16],
    pub platform: [u8; 64],
    pub uuid: [u8; 16],
    pub debug_name: [u8; 16],
    section_count: u32,
    padding: u32,
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct SectionHeader {
    pub kind: u32,
    name: [u8; 16],
    padding: u32,
    pub offset: u64,
    size: u64,
}

#[derive(Clone, Debug)]
pub struct Section<'a> {
    pub header: SectionHeader,
    pub bytes: &'a [u8],
}
