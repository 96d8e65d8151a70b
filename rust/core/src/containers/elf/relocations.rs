//! The places in an ELF's sections where XRT puts addresses.

use std::collections::BTreeMap;

use super::read::{Elf, symbols};
use crate::containers::error::{FormatError, at_most};
use crate::containers::limits::MAX_RELOCATIONS;
use crate::containers::region::{Region, records};

/// In this version of the ABI, the addend's low bits hold the type.
pub(super) const PACKED_TYPE_ABI: u8 = 1;
const PACKED_TYPE_BITS: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RelocationType(pub u8);

impl RelocationType {
    /// Replaces the bits of one word that the symbol's size masks.
    pub const MASKED: Self = Self(3);
    /// Adds to the address in a control packet's words 2 and 3.
    pub const PACKET: Self = Self(4);
    /// Adds to the address in a shim BD's words 1 and 2.
    pub const SHIM_BD: Self = Self(5);
    /// Stores a 64-bit address.
    pub const ADDRESS: Self = Self(8);

    /// How far past the relocation's offset XRT reads and writes.
    pub const fn reach_bytes(self) -> u32 {
        match self {
            Self::PACKET => 16,
            Self::SHIM_BD => 12,
            Self::ADDRESS => 8,
            _ => 4,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Symbol {
    /// An argument's number, or a buffer that XRT supplies.
    pub name: String,
    /// The index of the section to patch.
    pub section: usize,
    pub size: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    pub offset: u32,
    pub symbol: u32,
    pub kind: RelocationType,
    pub addend: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Relocations {
    pub symbols: Vec<Symbol>,
    pub entries: Vec<Relocation>,
}

impl Relocations {
    pub fn iter(&self) -> impl Iterator<Item = (Relocation, &Symbol)> {
        self.entries.iter().map(|&entry| (entry, &self.symbols[entry.symbol as usize]))
    }

    /// How many there are of each section, symbol's name and type.
    pub fn counts(&self) -> BTreeMap<(usize, &str, RelocationType), usize> {
        let mut counts = BTreeMap::new();
        for (entry, symbol) in self.iter() {
            *counts.entry((symbol.section, &symbol.name[..], entry.kind)).or_default() += 1;
        }
        counts
    }
}

impl Elf<'_> {
    /// Each lies within its section.
    pub fn relocations(&self) -> Result<Relocations, FormatError> {
        let Some(index) = self.file.find(".rela.dyn") else { return Ok(Relocations::default()) };
        let table = &self.sections()[index];
        let symbols = symbols(&self.file, table)?.into_iter().map(|(name, record)| Symbol {
            name,
            section: record.section.into(),
            size: record.size,
        });
        let symbols: Vec<Symbol> = symbols.collect();
        let entries = records::<[u32; 3]>(&table.bytes);
        at_most("relocations", entries.len() as u64, MAX_RELOCATIONS)?;
        let entry = |[offset, info, addend]: [u32; 3]| {
            let (kind, addend) = match self.abi_version() {
                PACKED_TYPE_ABI => (addend % (1 << PACKED_TYPE_BITS), addend >> PACKED_TYPE_BITS),
                _ => (info, addend),
            };
            let (kind, index, count) =
                (RelocationType(kind as u8), info as usize >> 8, symbols.len());
            let field = "a relocation's symbol";
            let symbol = symbols.get(index);
            let symbol = symbol.ok_or(FormatError::Index { whole: "ELF", field, index, count })?;
            let section = self.file.section("a symbol's section", symbol.section as u32)?;
            Region::new("section", &section.bytes)?
                .peek("a relocation", offset.into(), kind.reach_bytes().into())
                .map_err(|error| error.within(section.name.escape_debug().to_string()))?;
            Ok(Relocation { offset, symbol: index as u32, kind, addend })
        };
        let entries = entries.map(entry).collect::<Result<_, FormatError>>()?;
        Ok(Relocations { symbols, entries })
    }
}
