//! Sections to bytes.

use bytemuck::Zeroable;

use super::tables::{self, Kernel};
use super::{Header, MAGIC, Partition, Section, SectionHeader, Xclbin, kind};
use crate::containers::error::{WriteError, at_most};
use crate::containers::limits::MAX_BYTES;
use crate::containers::region::put;

pub(super) const ALIGNMENT: usize = 8;
/// The release of xclbinutil whose files these follow.
const VERSION: (u8, u8) = (2, 21);

impl Xclbin<'_> {
    pub fn encode(&self) -> Vec<u8> {
        let mut out = vec![0; self.size];
        put(&mut out, 0, &[self.header]);
        for (index, Section { header, bytes }) in self.sections.iter().enumerate() {
            put(&mut out, size_of::<Header>() + index * size_of::<SectionHeader>(), &[*header]);
            put(&mut out, header.offset as usize, bytes);
        }
        self.gaps.iter().for_each(|&(offset, bytes)| put(&mut out, offset, bytes));
        out
    }

    /// An xclbin with mlir-aie's seven sections. `xml` describes `kernels`.
    ///
    /// XRT takes two xclbins with one UUID for the same, so it is a hash of all the rest. The file
    /// holds no time, and the same input gives the same bytes.
    pub fn build(
        partition: &Partition,
        kernels: &[Kernel],
        xml: &[u8],
    ) -> Result<Vec<u8>, WriteError> {
        let memories = tables::encode_memories();
        let contents = [
            (kind::MEM_TOPOLOGY, &memories[..]),
            (kind::AIE_PARTITION, &partition.encode()),
            (kind::EMBEDDED_METADATA, xml),
            (kind::IP_LAYOUT, &tables::encode_ips(kernels)?),
            (kind::CONNECTIVITY, &tables::encode_connections(kernels, 1)),
            // xclbinutil lists each connection for its memory, and again for that memory's group.
            (kind::GROUP_CONNECTIVITY, &tables::encode_connections(kernels, 2)),
            (kind::GROUP_TOPOLOGY, &memories),
        ];
        let mut size = size_of::<Header>() + contents.len() * size_of::<SectionHeader>();
        let sections = contents.map(|(kind, bytes)| {
            let offset = size.next_multiple_of(ALIGNMENT);
            size = offset + bytes.len();
            let (offset, size) = (offset as u64, bytes.len() as u64);
            Section { header: SectionHeader { kind, offset, size, ..Zeroable::zeroed() }, bytes }
        });
        at_most("bytes", size as u64, MAX_BYTES)?;
        let header = Header {
            magic: MAGIC,
            signing: [0xFF; _],
            length: size as u64,
            major: VERSION.0,
            minor: VERSION.1,
            section_count: sections.len() as u32,
            ..Zeroable::zeroed()
        };
        let mut out = Xclbin { header, sections: sections.into(), gaps: Vec::new(), size }.encode();
        let uuid = uuid_of(&out);
        put(&mut out, std::mem::offset_of!(Header, uuid), &uuid);
        Ok(out)
    }
}

/// A UUID of version 3, which is made from an MD5 hash.
pub fn uuid_of(content: &[u8]) -> [u8; 16] {
    let mut uuid = md5::compute(content).0;
    uuid[6] = uuid[6] & 0x0F | 0x30;
    uuid[8] = uuid[8] & 0x3F | 0x80;
    uuid
}
