//! Bytes to sections.

use super::tables::{self, Ip};
use super::{Header, MAGIC, Partition, Section, SectionHeader, Xclbin, kind};
use crate::containers::error::FormatError;
use crate::containers::limits::MAX_ENTRIES;
use crate::containers::region::{Region, field_text};

impl<'a> Xclbin<'a> {
    pub fn decode(bytes: &'a [u8]) -> Result<Self, FormatError> {
        if !bytes.starts_with(&MAGIC) {
            return Err(FormatError::Magic("xclbin"));
        }
        let mut file = Region::new("xclbin", bytes)?;
        let header: Header = file.record("its header", 0)?;
        let declared = file.peek("the length that its header gives", 0, header.length)?;
        let declared = Region::new("xclbin's declared length", declared)?;
        let (at, count) = (size_of::<Header>() as u64, header.section_count);
        let table = file.table::<SectionHeader>("its table of sections", at, count, MAX_ENTRIES)?;
        let sections = table.into_iter().map(|header| {
            let bytes = file.take("a section", header.offset, header.size)?;
            declared.peek("a section", header.offset, header.size)?;
            Ok(Section { header, bytes })
        });
        let sections = sections.collect::<Result<_, FormatError>>()?;
        Ok(Self { header, sections, gaps: file.gaps()?, size: bytes.len() })
    }

    /// The first section of a kind, which is the one that XRT reads.
    pub fn section(&self, kind: u32) -> Option<&'a [u8]> {
        self.sections.iter().find(|section| section.header.kind == kind).map(|found| found.bytes)
    }

    /// None for an xclbin that is not for an NPU.
    pub fn partition(&self) -> Result<Option<Partition<'a>>, FormatError> {
        self.section(kind::AIE_PARTITION).map(Partition::decode).transpose()
    }

    pub fn ips(&self) -> Result<Vec<Ip>, FormatError> {
        self.section(kind::IP_LAYOUT).map_or(Ok(Vec::new()), tables::decode_ips)
    }

    /// Each `kernel:instance` and argument that is connected to a memory, with the memory's tag.
    pub fn connections(&self) -> Result<Vec<(String, u32, String)>, FormatError> {
        let (Some(links), Some(memories)) =
            (self.section(kind::CONNECTIVITY), self.section(kind::MEM_TOPOLOGY))
        else {
            return Ok(Vec::new());
        };
        tables::decode_connections(links, &self.ips()?, memories)
    }
}

impl Section<'_> {
    pub fn name(&self) -> String {
        field_text(&self.header.name)
    }
}
