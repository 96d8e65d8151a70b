//! What an ELF's sections mean.

use std::collections::HashSet;

use super::file::{File, Section, SymbolRecord, flag, kind};
use super::{CONFIGURATION_NOTE, FULL_ABI, UID_NOTE};
use crate::containers::error::{FormatError, at_most};
use crate::containers::limits::{MAX_NAMES_BYTES, MAX_SYMBOL_BYTES, MAX_SYMBOLS};
use crate::containers::region::{Names, Region, records};

#[derive(Clone, Debug)]
pub struct Elf<'a> {
    pub(super) file: File<'a>,
    pub instances: Vec<Instance>,
}

/// What the host asks for as `kernel:name`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instance {
    pub kernel: String,
    /// None if the kernel's symbol declares anything but buffers, which XRT refuses.
    pub buffers: Option<usize>,
    pub name: String,
    pub sections: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The stream that the host runs, or one that saves or restores the array for preemption.
    Stream,
    Packets,
    Pdi(u16),
    Other,
}

impl Section<'_> {
    pub fn role(&self) -> Role {
        let is = |prefixes: [&str; 2]| prefixes.iter().any(|prefix| self.name.starts_with(prefix));
        match self.name.strip_prefix(".pdi.").and_then(|id| id.parse().ok()) {
            Some(id) => Role::Pdi(id),
            None if is([".ctrltext", ".preempt_"]) => Role::Stream,
            None if is([".ctrldata", ".ctrlpkt"]) => Role::Packets,
            None => Role::Other,
        }
    }
}

impl<'a> Elf<'a> {
    /// Reads the sections and the groups. Streams, PDIs and relocations are read when asked for,
    /// so that a damaged one leaves the others readable.
    pub fn decode(bytes: &'a [u8]) -> Result<Self, FormatError> {
        let file = File::decode(bytes)?;
        let instances = instances(&file)?;
        if !file.sections.iter().any(|section| section.role() == Role::Stream) {
            return Err(FormatError::NoStream);
        }
        let compressed = |section: &Section| section.header.flags & flag::COMPRESSED != 0;
        if file.sections.iter().any(|each| each.role() != Role::Other && compressed(each)) {
            return Err(FormatError::Compressed);
        }
        Ok(Self { file, instances })
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut out = vec![0; self.file.size];
        self.file.write(&mut out);
        out
    }

    pub fn sections(&self) -> &[Section<'a>] {
        &self.file.sections
    }

    pub fn abi_version(&self) -> u8 {
        self.file.header.abi_version
    }

    /// XRT goes by the note alone. Instances without it are a full ELF that has lost its note.
    pub fn is_full(&self) -> bool {
        self.file.find(CONFIGURATION_NOTE).is_some()
            || self.abi_version() >= FULL_ABI && !self.instances.is_empty()
    }

    /// The width of the context that XRT opens for a full ELF.
    pub fn columns(&self) -> Result<Option<u32>, FormatError> {
        let number = |note| Region::new("configuration note", note)?.record("its columns", 0);
        self.note(CONFIGURATION_NOTE)?.map(number).transpose()
    }

    pub fn uid(&self) -> Result<Option<&[u8]>, FormatError> {
        self.note(UID_NOTE)
    }

    /// Whether the UID, if there is one, is the MD5 hash of the payloads. XRT does not check it.
    pub fn uid_matches(&self) -> bool {
        let Ok(Some(uid)) = self.uid() else { return true };
        let payloads = self.sections().iter().filter(|section| section.is_payload());
        let digest = hash(payloads.map(|section| &section.bytes[..]));
        // Early releases of aiebu wrote it as text.
        uid == digest || uid == format!("{:x}", md5::Digest(digest)).as_bytes()
    }

    /// Each id with its first section: aiebu repeats them all for every kernel.
    pub fn pdis(&self) -> impl Iterator<Item = (u16, &Section<'a>)> {
        let mut seen = HashSet::new();
        self.sections().iter().filter_map(move |section| match section.role() {
            Role::Pdi(id) if seen.insert(id) => Some((id, section)),
            _ => None,
        })
    }

    /// The description in a section's one note.
    fn note(&self, name: &str) -> Result<Option<&[u8]>, FormatError> {
        let Some(index) = self.file.find(name) else { return Ok(None) };
        let mut note = Region::new("ELF's note", &self.sections()[index].bytes)?;
        let [owner_size, size, _kind]: [u32; 3] = note.record("its header", 0)?;
        let start = 12 + u64::from(owner_size).next_multiple_of(4);
        note.peek("its description", start, size.into()).map(Some)
    }
}

pub(super) fn hash<'a>(payloads: impl Iterator<Item = &'a [u8]>) -> [u8; 16] {
    let mut context = md5::Context::new();
    payloads.for_each(|bytes| context.consume(bytes));
    context.finalize().0
}

/// The symbols of the section that `user` links to, each with its name.
pub(super) fn symbols(
    file: &File,
    user: &Section,
) -> Result<Vec<(String, SymbolRecord)>, FormatError> {
    let table = file.section("the index of a symbol table", user.header.link)?;
    let names = file.section("the index of a string table", table.header.link)?;
    let mut names = Names::new(&names.bytes, MAX_SYMBOL_BYTES);
    let symbols = records::<SymbolRecord>(&table.bytes);
    at_most("symbols", symbols.len() as u64, MAX_SYMBOLS)?;
    symbols.map(|symbol| Ok((names.at(symbol.name)?, symbol))).collect()
}

fn instances(file: &File) -> Result<Vec<Instance>, FormatError> {
    let groups = || file.sections.iter().filter(|section| section.header.kind == kind::GROUP);
    let Some(first) = groups().next() else { return Ok(Vec::new()) };
    let members = groups().map(|group| group.bytes.len() as u64 / 4).sum();
    at_most("members of groups", members, MAX_SYMBOLS)?;
    let symbols = symbols(file, first)?;
    let symbol = |field, index: u32| {
        let (index, count) = (index as usize, symbols.len());
        symbols.get(index).ok_or(FormatError::Index { whole: "ELF", field, index, count })
    };
    let mut name_bytes = 0;
    let instance = |group: &Section| {
        let (name, record) = symbol("a group's symbol", group.header.info)?;
        // An instance has its kernel's symbol where other symbols have a section.
        let (kernel, buffers) = demangle(&symbol("an instance's kernel", record.section.into())?.0);
        let mut sections = Vec::new();
        for index in records(&group.bytes).skip(1) {
            // Whoever lists the members repeats these names for each.
            name_bytes += file.section("a group's member", index)?.name.len() + name.len();
            sections.push(index as usize);
        }
        name_bytes += kernel.len() + name.len();
        at_most("bytes of names in groups", name_bytes as u64, MAX_NAMES_BYTES)?;
        Ok(Instance { kernel: kernel.into(), buffers, name: name.clone(), sections })
    };
    groups().map(instance).collect()
}

/// The name and the number of pointers in a symbol such as `_Z4mainPcPc`.
fn demangle(symbol: &str) -> (&str, Option<usize>) {
    let parts = symbol.strip_prefix("_Z").and_then(|rest| {
        let (digits, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
        rest.split_at_checked(digits.parse().ok()?)
    });
    let Some((name, arguments)) = parts else { return (symbol, None) };
    let pointers = arguments.as_bytes().chunks(2).all(|pair| matches!(pair, b"Pc" | b"Pv" | b"Pi"));
    (name, pointers.then_some(arguments.len() / 2))
}
