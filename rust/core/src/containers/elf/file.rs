//! An ELF32 file as its sections, with every other byte kept beside them.
//!
//! Program headers are among those bytes: XRT reads none, and aiebu's are malformed.

use std::borrow::Cow;

use bytemuck::{Pod, Zeroable};

use crate::containers::error::{FormatError, require};
use crate::containers::limits::{MAX_ELF_SECTIONS, MAX_NAME_BYTES};
use crate::containers::region::{Gap, Names, Region, put};

pub const MAGIC: [u8; 4] = *b"\x7fELF";
pub(super) const AIE2_OS_ABI: u8 = 0x45;
const OS_ABI_BYTE: usize = std::mem::offset_of!(Header, os_abi);

pub(super) mod kind {
    pub const NULL: u32 = 0;
    pub const PROGBITS: u32 = 1;
    pub const SYMTAB: u32 = 2;
    pub const STRTAB: u32 = 3;
    pub const RELA: u32 = 4;
    pub const DYNAMIC: u32 = 6;
    pub const NOTE: u32 = 7;
    pub const NOBITS: u32 = 8;
    pub const DYNSYM: u32 = 11;
    pub const GROUP: u32 = 17;
}

pub(super) mod flag {
    pub const WRITE: u32 = 1;
    pub const ALLOC: u32 = 2;
    pub const EXECUTE: u32 = 4;
    pub const COMPRESSED: u32 = 0x800;
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Header {
    pub magic: [u8; 4],
    pub class: u8,
    pub byte_order: u8,
    pub ident_version: u8,
    pub os_abi: u8,
    pub abi_version: u8,
    pub padding: [u8; 7],
    pub kind: u16,
    pub machine: u16,
    pub version: u32,
    pub entry: u32,
    pub segments_at: u32,
    pub sections_at: u32,
    pub flags: u32,
    pub size: u16,
    pub segment_size: u16,
    pub segment_count: u16,
    pub section_size: u16,
    pub section_count: u16,
    pub names_section: u16,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct SectionHeader {
    pub name: u32,
    pub kind: u32,
    pub flags: u32,
    pub address: u32,
    pub offset: u32,
    pub size: u32,
    pub link: u32,
    pub info: u32,
    pub alignment: u32,
    pub entry_size: u32,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct SymbolRecord {
    pub name: u32,
    pub value: u32,
    pub size: u32,
    pub info: u8,
    pub other: u8,
    pub section: u16,
}

#[derive(Clone, Debug)]
pub struct Section<'a> {
    pub name: String,
    pub bytes: Cow<'a, [u8]>,
    pub(super) header: SectionHeader,
}

#[derive(Clone, Debug)]
pub(super) struct File<'a> {
    pub header: Header,
    pub sections: Vec<Section<'a>>,
    pub gaps: Vec<Gap<'a>>,
    pub size: usize,
}

impl Section<'_> {
    /// Where its bytes start in the file, if it has any.
    pub fn offset(&self) -> usize {
        if self.bytes.is_empty() { 0 } else { self.header.offset as usize }
    }

    /// Whether it holds a stream, packets, a PDI or other content, and no table of the ELF's own.
    pub fn is_payload(&self) -> bool {
        self.header.kind == kind::PROGBITS
    }
}

impl<'a> File<'a> {
    pub fn decode(bytes: &'a [u8]) -> Result<Self, FormatError> {
        if !bytes.starts_with(&MAGIC) {
            return Err(FormatError::Magic("ELF"));
        }
        if let Some(&found) = bytes.get(OS_ABI_BYTE).filter(|&&abi| abi != AIE2_OS_ABI) {
            return Err(FormatError::OsAbi(found));
        }
        let mut file = Region::new("ELF", bytes)?;
        let header: Header = file.record("its header", 0)?;
        require("the ELF's class", header.class, 1, ": it is no 32-bit file")?;
        require("the ELF's byte order", header.byte_order, 1, ": it is not little-endian")?;
        let size = size_of::<SectionHeader>() as u64;
        require("the size of the ELF's section headers", header.section_size, size, "")?;
        let (at, count) = (header.sections_at.into(), header.section_count.into());
        let table =
            file.table::<SectionHeader>("its section headers", at, count, MAX_ELF_SECTIONS)?;
        let sections = table.into_iter().map(|header| {
            let stored =
                if matches!(header.kind, kind::NULL | kind::NOBITS) { 0 } else { header.size };
            let bytes = file.take("a section", header.offset.into(), stored.into())?.into();
            Ok(Section { name: String::new(), bytes, header })
        });
        let sections = sections.collect::<Result<_, FormatError>>()?;
        let mut file = Self { header, sections, gaps: file.gaps()?, size: bytes.len() };
        let table = file.section("the index of the section names", header.names_section.into())?;
        let mut table = Names::new(&table.bytes, MAX_NAME_BYTES);
        let names = file.sections.iter().map(|section| table.at(section.header.name));
        let names = names.collect::<Result<Vec<_>, _>>()?;
        file.sections.iter_mut().zip(names).for_each(|(section, name)| section.name = name);
        Ok(file)
    }

    /// Fills `out`, which is `self.size` zeros.
    pub fn write(&self, out: &mut [u8]) {
        put(out, 0, &[self.header]);
        for (index, section) in self.sections.iter().enumerate() {
            let at = self.header.sections_at as usize + index * size_of::<SectionHeader>();
            put(out, at, &[section.header]);
            put(out, section.offset(), &section.bytes);
        }
        self.gaps.iter().for_each(|&(offset, bytes)| put(out, offset, bytes));
    }

    /// The section whose index `field` holds.
    pub fn section(&self, field: &'static str, index: u32) -> Result<&Section<'a>, FormatError> {
        let (index, count) = (index as usize, self.sections.len());
        self.sections.get(index).ok_or(FormatError::Index { whole: "ELF", field, index, count })
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.sections.iter().position(|section| section.name == name)
    }
}
