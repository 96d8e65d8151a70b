//! The places in an ELF's sections where XRT puts addresses.

use std::collections::BTreeMap;

use super::read::{Elf, symbols};
use crate::containers::error::{FormatError, at_most};
use crate::containers::limits::{MAX_ENTRIES, MAX_NAMES_BYTES, MAX_RELOCATIONS};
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

/// How many relocations there are of each section, symbol's name and type.
pub type Counts<'a> = BTreeMap<(usize, &'a str, RelocationType), usize>;

impl Relocations {
    pub fn iter(&self) -> impl Iterator<Item = (Relocation, &Symbol)> {
        self.entries.iter().map(|&entry| (entry, &self.symbols[entry.symbol as usize]))
    }

    fn counts(&self) -> Counts<'_> {
        // A symbol nearly always has one type, so count its runs before looking up its name.
        let mut runs = vec![(RelocationType(0), 0); self.symbols.len()];
        let mut counts = BTreeMap::new();
        let mut add = |symbol: usize, (kind, count)| {
            let Symbol { section, name, .. } = &self.symbols[symbol];
            if count > 0 {
                *counts.entry((*section, &name[..], kind)).or_default() += count;
            }
        };
        for &Relocation { symbol, kind, .. } in &self.entries {
            let run = &mut runs[symbol as usize];
            if run.0 != kind {
                add(symbol as usize, std::mem::replace(run, (kind, 0)));
            }
            run.1 += 1;
        }
        runs.into_iter().enumerate().for_each(|(symbol, run)| add(symbol, run));
        counts
    }
}

impl Elf<'_> {
    pub fn relocation_counts<'a>(&self, of: &'a Relocations) -> Result<Counts<'a>, FormatError> {
        let counts = of.counts();
        at_most("kinds of relocation", counts.len() as u64, MAX_ENTRIES)?;
        let names = counts.keys().map(|(at, name, _)| self.sections()[*at].name.len() + name.len());
        at_most("bytes of names in relocations", names.sum::<usize>() as u64, MAX_NAMES_BYTES)?;
        Ok(counts)
    }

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
