//! The sections that list an xclbin's kernels, its memories, and which argument is in which.

use bytemuck::{Pod, Zeroable};

use crate::containers::error::{FormatError, WriteError};
use crate::containers::limits::MAX_ENTRIES;
use crate::containers::region::{Region, field_text, put};
use crate::txn::error::in_range;

const IP_PS_KERNEL: u32 = 7;
const SUBTYPE_DPU: u32 = 1;
const FUNCTIONAL_SHIFT: u32 = 4;
const ID_SHIFT: u32 = 16;
pub const MAX_KERNEL_ID: u32 = 0xFFF;
const MEM_DRAM: u8 = 2;
/// The tag and KiB of the two memories that every NPU xclbin declares, at one base address.
const MEMORIES: [(&[u8], u64); 2] = [(b"HOST", 0x10000), (b"SRAM", 0xC000)];
const MEMORY_BASE: u64 = 0x400_0000;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct IpRecord {
    kind: u32,
    properties: u32,
    base: u64,
    name: [u8; 64],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct MemoryRecord {
    kind: u8,
    used: u8,
    padding: [u8; 6],
    kib: u64,
    base: u64,
    tag: [u8; 16],
}

/// An argument, an index into IP_LAYOUT and one into MEM_TOPOLOGY.
type Connection = [u32; 3];

/// An entry of IP_LAYOUT.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ip {
    /// `kernel:instance`.
    pub name: String,
    /// What a partition's groups call it, if it runs on the NPU.
    pub id: Option<u32>,
}

impl Ip {
    pub fn kernel(&self) -> &str {
        self.name.split_once(':').map_or(&self.name, |(kernel, _)| kernel)
    }
}

/// An instance of a kernel, to be written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kernel {
    /// `kernel:instance`.
    pub name: String,
    pub id: u32,
    pub functional: u32,
    /// The index of each argument that is a buffer, and whether it is in SRAM and not the host's.
    pub buffers: Vec<(u32, bool)>,
}

pub(super) fn decode_ips(section: &[u8]) -> Result<Vec<Ip>, FormatError> {
    let ip = |record: IpRecord| Ip {
        name: field_text(&record.name),
        id: (record.kind == IP_PS_KERNEL).then_some(record.properties >> ID_SHIFT & MAX_KERNEL_ID),
    };
    Ok(decode("IP_LAYOUT section", section)?.into_iter().map(ip).collect())
}

pub(super) fn decode_connections(
    section: &[u8],
    ips: &[Ip],
    memories: &[u8],
) -> Result<Vec<(String, u32, String)>, FormatError> {
    const WHOLE: &str = "CONNECTIVITY section";
    fn entry<'a, T>(of: &'a [T], field: &'static str, at: u32) -> Result<&'a T, FormatError> {
        let index = at as usize;
        of.get(index).ok_or(FormatError::Index { whole: WHOLE, field, index, count: of.len() })
    }
    let memories: Vec<MemoryRecord> = decode("MEM_TOPOLOGY section", memories)?;
    let named = |[argument, ip, memory]: Connection| {
        let tag = field_text(&entry(&memories, "a memory's index", memory)?.tag);
        Ok((entry(ips, "a kernel's index", ip)?.name.clone(), argument, tag))
    };
    decode(WHOLE, section)?.into_iter().map(named).collect()
}

pub(super) fn encode_ips(kernels: &[Kernel]) -> Result<Vec<u8>, WriteError> {
    let record = |kernel: &Kernel| {
        let mut name = [0; 64];
        if kernel.name.len() >= name.len() {
            let reason = "an xclbin has room for 63 bytes";
            return Err(WriteError::Name { what: "the name", name: kernel.name.clone(), reason });
        }
        put(&mut name, 0, kernel.name.as_bytes());
        in_range("the kernel's id", kernel.id, 0, MAX_KERNEL_ID.into())?;
        in_range("the kernel's functional type", kernel.functional, 0, 3)?;
        let properties =
            SUBTYPE_DPU | kernel.functional << FUNCTIONAL_SHIFT | kernel.id << ID_SHIFT;
        Ok(IpRecord { kind: IP_PS_KERNEL, properties, base: u64::MAX, name })
    };
    Ok(encode(&kernels.iter().map(record).collect::<Result<Vec<_>, _>>()?))
}

pub(super) fn encode_memories() -> Vec<u8> {
    encode(&MEMORIES.map(|(name, kib)| {
        let mut tag = [0; 16];
        put(&mut tag, 0, name);
        MemoryRecord { kind: MEM_DRAM, used: 1, padding: [0; 6], kib, base: MEMORY_BASE, tag }
    }))
}

pub(super) fn encode_connections(kernels: &[Kernel], copies: usize) -> Vec<u8> {
    let connections = (0..).zip(kernels).flat_map(|(ip, kernel)| {
        kernel.buffers.iter().map(move |&(argument, in_sram)| [argument, ip, in_sram.into()])
    });
    encode(&connections.collect::<Vec<Connection>>().repeat(copies))
}

/// A count, then that many records at their own alignment.
fn decode<T: Pod>(whole: &'static str, section: &[u8]) -> Result<Vec<T>, FormatError> {
    let mut region = Region::new(whole, section)?;
    let count = region.record("its count", 0)?;
    region.table("its entries", align_of::<T>() as u64, count, MAX_ENTRIES)
}

fn encode<T: Pod>(records: &[T]) -> Vec<u8> {
    let mut out = vec![0; align_of::<T>() + size_of_val(records)];
    put(&mut out, 0, &[records.len() as u32]);
    put(&mut out, align_of::<T>(), records);
    out
}
