//! An ELF being put together. Its payloads stay borrowed until they are written, once.

use std::borrow::Cow;
use std::collections::HashMap;

use bytemuck::Zeroable;

use super::UID_NOTE;
use super::file::{
    AIE2_OS_ABI, File, Header, MAGIC, Section, SectionHeader, SymbolRecord, flag, kind,
};
use super::read::hash;
use super::relocations::{Relocation, RelocationType, Relocations, Symbol};
use super::sites::Site;
use crate::containers::error::{WriteError, at_most};
use crate::containers::limits::{MAX_BYTES, MAX_ELF_SECTIONS, MAX_RELOCATIONS, MAX_SYMBOLS};
use crate::containers::region::put;
use crate::hw::dma::shim_bd;

const UID_NOTE_TYPE: u32 = 4;
const UID_BYTES: usize = 16;
const PAYLOAD_ALIGNMENT: u32 = 16;
const GLOBAL_OBJECT: u8 = 0x11;
const DT_RELA: u32 = 7;
const DT_RELASZ: u32 = 8;
const EXECUTABLE_FILE: u16 = 2;
const LOAD_SEGMENT: u32 = 1;
const SEGMENT_READ_EXECUTE: u32 = 5;
const SEGMENT_READ_WRITE: u32 = 6;

/// Type, offset, two addresses, two sizes, flags and alignment.
type Segment = [u32; 8];

pub struct Draft<'a> {
    pub(super) file: File<'a>,
    relocations: Relocations,
    symbol_indices: HashMap<Symbol, u32>,
    /// The section and offset of each BD whose address XRT adds to, and which must so be zero.
    addresses: Vec<(usize, u32)>,
}

impl<'a> Draft<'a> {
    pub fn size_bytes(&self) -> usize {
        self.file.size
    }

    /// Fills `out`, which is `size_bytes()` zeros.
    pub fn write(&self, out: &mut [u8]) {
        self.file.write(out);
        put(out, self.file.header.segments_at as usize, &self.segments());
        for &(section, offset) in &self.addresses {
            let at = self.file.sections[section].offset() + offset as usize;
            let mut bd: [u32; 3] = bytemuck::pod_read_unaligned(&out[at..at + 12]);
            shim_bd::ADDRESS_LOW.set(&mut bd, 0);
            shim_bd::ADDRESS_HIGH.set(&mut bd, 0);
            put(out, at, &bd);
        }
        let uid = hash(self.payloads().map(|each| &out[each.offset()..][..each.bytes.len()]));
        if let Some(note) = self.file.find(UID_NOTE).map(|index| &self.file.sections[index]) {
            put(out, note.offset() + note.bytes.len() - UID_BYTES, &uid);
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = vec![0; self.size_bytes()];
        self.write(&mut out);
        out
    }

    pub(super) fn new(abi_version: u8) -> Self {
        let header = Header {
            magic: MAGIC,
            class: 1,
            byte_order: 1,
            ident_version: 1,
            os_abi: AIE2_OS_ABI,
            abi_version,
            kind: EXECUTABLE_FILE,
            machine: 1,
            version: 1,
            size: size_of::<Header>() as u16,
            section_size: size_of::<SectionHeader>() as u16,
            names_section: 1,
            ..Zeroable::zeroed()
        };
        let section = |name: &str, bytes: &'a [u8], header| Section {
            name: name.into(),
            bytes: bytes.into(),
            header,
        };
        let sections = vec![
            section("", &[], SectionHeader::default()),
            section(".shstrtab", b"\0.shstrtab\0", SectionHeader { name: 1, ..strings() }),
        ];
        Self::of(File { header, sections, gaps: Vec::new(), size: 0 })
    }

    /// Starts from a file's sections, with none of its relocations.
    pub(super) fn of(file: File<'a>) -> Self {
        let null = Symbol { name: String::new(), section: 0, size: 0 };
        Self {
            file: File { gaps: Vec::new(), ..file },
            relocations: Relocations { symbols: vec![null], entries: Vec::new() },
            symbol_indices: HashMap::new(),
            addresses: Vec::new(),
        }
    }

    /// Appends a section, and gives its index.
    pub(super) fn add(
        &mut self,
        name: &str,
        header: SectionHeader,
        bytes: impl Into<Cow<'a, [u8]>>,
    ) -> usize {
        let names = &mut self.file.sections[usize::from(self.file.header.names_section)];
        let header = SectionHeader { name: push_name(names.bytes.to_mut(), name), ..header };
        self.file.sections.push(Section { name: name.into(), bytes: bytes.into(), header });
        self.file.sections.len() - 1
    }

    /// `flags` says whether it is code or data.
    pub(super) fn add_payload(&mut self, name: &str, flags: u32, bytes: &'a [u8]) -> usize {
        let flags = flags | flag::ALLOC;
        self.add(name, SectionHeader { flags, ..plain(kind::PROGBITS, PAYLOAD_ALIGNMENT) }, bytes)
    }

    /// Replaces the section of this name, or adds it.
    pub(super) fn set(&mut self, name: &str, header: SectionHeader, bytes: Vec<u8>) -> u32 {
        let Some(index) = self.file.find(name) else { return self.add(name, header, bytes) as u32 };
        let section = &mut self.file.sections[index];
        section.header = SectionHeader { name: section.header.name, ..header };
        section.bytes = bytes.into();
        index as u32
    }

    pub(super) fn set_note(&mut self, name: &str, note_type: u32, description: &[u8]) {
        let head = [4, description.len() as u32, note_type, u32::from_le_bytes(*b"XRT\0")];
        self.set(name, plain(kind::NOTE, 4), [bytemuck::cast_slice(&head), description].concat());
    }

    pub(super) fn relocate(
        &mut self,
        symbol: Symbol,
        offset: u32,
        kind: RelocationType,
        addend: u32,
    ) {
        let symbols = &mut self.relocations.symbols;
        let symbol = *self.symbol_indices.entry(symbol).or_insert_with_key(|symbol| {
            symbols.push(symbol.clone());
            symbols.len() as u32 - 1
        });
        self.relocations.entries.push(Relocation { offset, symbol, kind, addend });
    }

    pub(super) fn relocate_site(&mut self, section: usize, name: String, site: Site) {
        if site.kind == RelocationType::SHIM_BD {
            self.addresses.push((section, site.offset));
        }
        self.relocate(
            Symbol { name, section, size: site.size },
            site.offset,
            site.kind,
            site.addend,
        );
    }

    /// Writes the four dynamic sections, which a new ELF lacks if it has no relocations.
    pub(super) fn set_relocations(&mut self) -> Result<(), WriteError> {
        let Relocations { symbols, entries } = std::mem::take(&mut self.relocations);
        at_most("symbols", symbols.len() as u64, MAX_SYMBOLS)?;
        at_most("relocations", entries.len() as u64, MAX_RELOCATIONS)?;
        if entries.is_empty() && self.file.find(".rela.dyn").is_none() {
            return Ok(());
        }
        let (mut names, mut name_offsets) = (vec![0], HashMap::new());
        let mut records = vec![SymbolRecord::default()];
        records.extend(symbols[1..].iter().map(|Symbol { name, section, size }| SymbolRecord {
            name: *name_offsets.entry(name).or_insert_with(|| push_name(&mut names, name)),
            size: *size,
            info: GLOBAL_OBJECT,
            section: *section as u16,
            ..Default::default()
        }));
        let mut rows = Vec::with_capacity(12 * entries.len());
        for Relocation { offset, symbol, kind, addend } in entries {
            rows.extend(bytemuck::cast_slice(&[offset, symbol << 8 | u32::from(kind.0), addend]));
        }
        let size = rows.len() as u32;
        let table = |kind, link, entry_size| SectionHeader { link, entry_size, ..plain(kind, 8) };
        let dynstr = self.set(".dynstr", strings(), names);
        let header = SectionHeader { info: 1, ..table(kind::DYNSYM, dynstr, 16) };
        let dynsym = self.set(".dynsym", header, bytemuck::cast_slice(&records).to_vec());
        let rela = self.set(".rela.dyn", table(kind::RELA, dynsym, 12), rows);
        // aiebu gives the section's index, where other ELFs have an address.
        let dynamic = bytemuck::cast_slice(&[DT_RELA, rela, DT_RELASZ, size]).to_vec();
        self.set(".dynamic", table(kind::DYNAMIC, dynstr, 8), dynamic);
        Ok(())
    }

    /// Adds the UID and gives every section its place.
    pub(super) fn finish(mut self) -> Result<Self, WriteError> {
        self.set_note(UID_NOTE, UID_NOTE_TYPE, &[0; UID_BYTES]);
        at_most("sections", self.file.sections.len() as u64, MAX_ELF_SECTIONS)?;
        let segment_count = self.payloads().count();
        let mut end = size_of::<Header>() + segment_count * size_of::<Segment>();
        let start = end.next_multiple_of(PAYLOAD_ALIGNMENT as usize);
        let stored = |each: &&mut Section| !matches!(each.header.kind, kind::NULL | kind::NOBITS);
        for section in self.file.sections.iter_mut().filter(stored) {
            let offset = end.next_multiple_of(section.header.alignment.clamp(1, 16) as usize);
            end = offset + section.bytes.len();
            (section.header.offset, section.header.size) =
                (offset as u32, section.bytes.len() as u32);
            if section.is_payload() {
                section.header.address = offset.saturating_sub(start) as u32;
            }
        }
        let sections_at = end.next_multiple_of(4);
        self.file.size = sections_at + self.file.sections.len() * size_of::<SectionHeader>();
        at_most("bytes", self.file.size as u64, MAX_BYTES)?;
        self.file.header = Header {
            segments_at: size_of::<Header>() as u32,
            segment_size: size_of::<Segment>() as u16,
            segment_count: segment_count as u16,
            sections_at: sections_at as u32,
            section_count: self.file.sections.len() as u16,
            ..self.file.header
        };
        Ok(self)
    }

    fn payloads(&self) -> impl Iterator<Item = &Section<'a>> {
        self.file.sections.iter().filter(|section| section.is_payload())
    }

    fn segments(&self) -> Vec<Segment> {
        let segment = |section: &Section| {
            let SectionHeader { offset, address, size, flags, alignment, .. } = section.header;
            let access =
                if flags & flag::WRITE == 0 { SEGMENT_READ_EXECUTE } else { SEGMENT_READ_WRITE };
            [LOAD_SEGMENT, offset, address, 0, size, size, access, alignment]
        };
        self.payloads().map(segment).collect()
    }
}

pub(super) fn plain(kind: u32, alignment: u32) -> SectionHeader {
    SectionHeader { kind, alignment, ..Default::default() }
}

pub(super) fn strings() -> SectionHeader {
    plain(kind::STRTAB, 1)
}

/// Appends to a string table, and gives the name's offset.
pub(super) fn push_name(table: &mut Vec<u8>, name: &str) -> u32 {
    let offset = table.len() as u32;
    table.extend(name.bytes().chain([0]));
    offset
}
