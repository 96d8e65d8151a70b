//! Finds the streams and control packets in an aiebu ELF or a full ELF.
//!
//! Only section headers are read, since real files have malformed program headers. Relocations
//! are left alone: a stream still holds its patch ops.

use std::collections::HashMap;

use object::elf::{FileHeader32, SHT_SYMTAB};
use object::read::elf::{FileHeader, SectionHeader, Sym};
use object::{LittleEndian as LE, SymbolIndex};
use thiserror::Error;

pub const MAGIC: [u8; 4] = object::elf::ELFMAG;
const OS_ABI_BYTE: usize = 7;
const AIE2_OS_ABI: u8 = 0x45;
const FULL_ABI_VERSION: u8 = 0x10;
/// Bounds the work on a file whose many sections all point at one long name.
const MAX_NAME_BYTES: usize = 1024;

#[derive(Debug, Error)]
#[non_exhaustive]
pub enum ElfError {
    #[error(
        "byte {OS_ABI_BYTE}: the ELF's OS/ABI is {0:#04x}, not {AIE2_OS_ABI:#04x}, \
         so it holds no TXN streams for npu1 or npu2"
    )]
    OsAbi(u8),
    #[error("the ELF is truncated or damaged: {0}")]
    Damaged(#[from] object::Error),
    #[error("the ELF is damaged: a name lies outside its table or is over {MAX_NAME_BYTES} bytes")]
    Name,
    #[error("the ELF is damaged: its sections overlap")]
    Overlap,
    #[error("the ELF has no .ctrltext section, so it holds no stream")]
    NoStream,
}

#[derive(Debug)]
pub struct Section<'a> {
    pub name: String,
    /// The runtime sequence that a full ELF says the section belongs to.
    pub sequence: Option<String>,
    pub holds_packets: bool,
    pub bytes: &'a [u8],
}

#[derive(Debug)]
pub struct Elf<'a> {
    pub full: bool,
    pub sections: Vec<Section<'a>>,
}

pub fn read(file: &[u8]) -> Result<Elf<'_>, ElfError> {
    if let Some(&abi) = file.get(OS_ABI_BYTE).filter(|&&abi| abi != AIE2_OS_ABI) {
        return Err(ElfError::OsAbi(abi));
    }
    let header = FileHeader32::<LE>::parse(file)?;
    let table = header.sections(header.endian()?, file)?;
    let strings = |index| table.section(index)?.data(LE, file);
    let mut unclaimed = file.len();
    let mut claim = |section: &object::elf::SectionHeader32<LE>| {
        let left = unclaimed.checked_sub(section.sh_size(LE) as usize);
        left.map(|left| unclaimed = left).ok_or(ElfError::Overlap)
    };

    let symbols = table.symbols(LE, file, SHT_SYMTAB)?;
    let mut sequences = HashMap::new();
    for section in table.iter() {
        if let Some((_, members)) = section.group(LE, file)? {
            claim(section)?;
            let symbol = symbols.symbol(SymbolIndex(section.sh_info(LE) as usize))?;
            let name = name_at(strings(symbols.string_section())?, symbol.st_name(LE))?;
            sequences.extend(members.iter().map(|member| (member.get(LE) as usize, name)));
        }
    }

    let mut sections = Vec::new();
    for (index, section) in table.enumerate() {
        let names = strings(header.section_strings_index(LE, file)?)?;
        let name = name_at(names, section.sh_name(LE))?;
        let is = |prefixes: [&str; 2]| prefixes.iter().any(|p| name.starts_with(p.as_bytes()));
        let holds_packets = is([".ctrldata", ".ctrlpkt"]);
        if holds_packets || is([".ctrltext", ".preempt_"]) {
            let bytes = section.data(LE, file)?;
            claim(section)?;
            let sequence = sequences.get(&index.0).copied().map(printable);
            sections.push(Section { name: printable(name), sequence, holds_packets, bytes });
        }
    }
    if sections.iter().all(|section| section.holds_packets) {
        return Err(ElfError::NoStream);
    }
    Ok(Elf { full: header.e_ident().abi_version >= FULL_ABI_VERSION, sections })
}

fn name_at(table: &[u8], offset: u32) -> Result<&[u8], ElfError> {
    let rest = table.get(offset as usize..).unwrap_or_default();
    let end = rest.iter().take(MAX_NAME_BYTES + 1).position(|&byte| byte == 0);
    Ok(&rest[..end.ok_or(ElfError::Name)?])
}

/// Names end up in terminals.
fn printable(name: &[u8]) -> String {
    String::from_utf8_lossy(name).escape_debug().collect()
}
