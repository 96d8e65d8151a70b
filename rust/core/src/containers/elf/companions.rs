//! Gives each stream of an ELF what the file says about it: relocations, PDIs and control packets.

use std::collections::{HashMap, HashSet};

use super::XCLBIN_ARGUMENTS;
use super::read::{Elf, Instance};
use super::relocations::RelocationType;
use super::sites::{Target, sites};
use crate::txn::analysis::packets::{Buffer, deliver};
use crate::txn::format::companions::{Delivered, Packaging, Relocation};
use crate::txn::format::decode::to_words;
use crate::txn::{Op, Stream};

/// From a packet's relocation to the address that it patches.
const PACKET_ADDRESS_AT: u32 = 8;

/// Each section's relocations and packets are handed out once, which keeps the work linear.
pub struct Companions<'a> {
    elf: &'a Elf<'a>,
    /// By section. `None` if the table is damaged.
    relocations: Option<HashMap<usize, Vec<Relocation>>>,
    /// The section of each stream that sends packets, and where it is patched to send them.
    packet_sites: HashMap<usize, u32>,
    owners: HashMap<usize, &'a Instance>,
    pdis: HashSet<u16>,
    unsent: HashSet<usize>,
    full: bool,
}

impl<'a> Companions<'a> {
    pub fn of(elf: &'a Elf<'a>) -> Self {
        let full = elf.is_full();
        let first = u64::from(if full { 0 } else { XCLBIN_ARGUMENTS });
        let mut packet_sites = HashMap::new();
        let relocations = elf.relocations().ok().map(|table| {
            let mut by_section: HashMap<_, Vec<_>> = HashMap::new();
            for (entry, symbol) in table.iter() {
                let name = &symbol.name[..];
                if name == "control-packet" {
                    packet_sites.insert(symbol.section, entry.offset);
                }
                let number = name.strip_prefix("argv").unwrap_or(name).parse::<u64>().ok();
                by_section.entry(symbol.section).or_default().push(Relocation {
                    offset: entry.offset,
                    kind: entry.kind.0,
                    // An argument before the first buffer matches no op.
                    arg: number.map(|number| number.wrapping_sub(first)),
                    pdi: name.strip_prefix(".pdi.").and_then(|id| id.parse().ok()),
                    addend: entry.addend,
                });
            }
            by_section
        });
        let owned = |owner: &'a Instance| owner.sections.iter().map(move |&index| (index, owner));
        let owners = elf.instances.iter().flat_map(owned).collect();
        let sections = elf.sections().iter().enumerate();
        let unsent = sections.filter(|(_, it)| it.name.starts_with(".ctrldata")).map(|(at, _)| at);
        let pdis = elf.pdis().map(|(id, _)| id).collect();
        Self { elf, relocations, packet_sites, owners, pdis, unsent: unsent.collect(), full }
    }

    /// `stream` is the content of the section with this index.
    pub fn attach(&mut self, section: usize, mut stream: Stream) -> Stream {
        let loaded = stream.ops().filter_map(|at| match at.op {
            Op::LoadPdi { id, .. } if !self.pdis.contains(&id) => Some(id),
            _ => None,
        });
        let packaging = Packaging {
            full: self.full,
            missing_pdis: loaded.collect(),
            relocations: self.take_relocations(section),
            buffers: self.owners.get(&section).and_then(|owner| Some(owner.buffers? as u64)),
        };
        let delivered = self.delivered(section, &stream);
        let companions = stream.companions_mut();
        (companions.packaging, companions.delivered) = (Some(packaging), delivered);
        stream
    }

    fn take_relocations(&mut self, section: usize) -> Option<Vec<Relocation>> {
        Some(self.relocations.as_mut()?.remove(&section).unwrap_or_default())
    }

    fn delivered(&mut self, section: usize, stream: &Stream) -> Option<Delivered> {
        self.elf.sections()[section].name.starts_with(".ctrltext").then_some(())?;
        let data = match self.owners.get(&section) {
            Some(owner) => owner.sections.iter().copied().find(|at| self.unsent.contains(at))?,
            None => self.unsent.iter().copied().min()?,
        };
        self.unsent.remove(&data);
        let words = to_words(&self.elf.sections()[data].bytes);
        let patches = self.take_relocations(data).into_iter().flatten().filter_map(|entry| {
            (RelocationType(entry.kind) == RelocationType::PACKET).then_some(())?;
            let byte = u64::from(entry.offset + PACKET_ADDRESS_AT);
            let held = u64::from(*words.get(byte as usize / 4)?);
            Some((byte, (entry.arg?, held + u64::from(entry.addend))))
        });
        let patches = patches.collect();
        let arg = self.packet_sites.get(&section).and_then(|&offset| {
            let mut all = sites(stream).filter_map(|(_, site)| site.ok());
            match all.find(|site| site.offset == offset)?.target {
                Target::Argument(index) => Some(index.into()),
                _ => None,
            }
        });
        deliver(stream, &Buffer { words: &words, arg, patches, flow: None }).ok()
    }
}
