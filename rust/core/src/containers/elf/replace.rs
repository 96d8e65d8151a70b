//! Replacing one stream of an ELF, with the relocations that repeat its offsets.

use std::collections::HashMap;

use super::draft::Draft;
use super::file::{Section, kind};
use super::read::{Elf, Role};
use super::relocations::{PACKED_TYPE_ABI, Relocations};
use super::sites::{Target, sites};
use super::write::first_preempt;
use super::{UID_NOTE, XCLBIN_ARGUMENTS};
use crate::containers::error::{Refusal, WriteError};
use crate::txn::Stream;

impl<'a> Elf<'a> {
    /// The ELF with `new`, which is unfolded, in the section at `index`. The others are kept.
    pub fn with_stream(&self, index: usize, new: &'a Stream) -> Result<Draft<'a>, WriteError> {
        let refuse = |reason| Err(WriteError::Irreplaceable(reason));
        let section = self.sections().get(index).filter(|section| section.role() == Role::Stream);
        let Some(Ok(old)) = section.map(|section| Stream::decode(&section.bytes)) else {
            return refuse("the section holds no valid stream");
        };
        if self.abi_version() == PACKED_TYPE_ABI {
            return refuse("the ELF has version 1 of the ABI, which is only read");
        }
        let relocations = self.relocations()?;
        if self.is_tangled(index, &relocations) {
            return refuse("sections that must be written anew also serve as other tables");
        }
        if let (Some(op), None) = (first_preempt(new), first_preempt(&old)) {
            return Err(Refusal::Preempt.at(op));
        }
        if self.is_full() && new.device().cols != old.device().cols {
            return Err(WriteError::Columns(old.device().cols, new.device().cols));
        }
        let targets = sites(&old).filter_map(|(_, site)| site.ok());
        let targets: HashMap<_, _> = targets.map(|at| ((at.offset, at.kind), at.target)).collect();
        let mut draft = Draft::of(self.file.clone());
        draft.file.sections[index].bytes = new.bytes().into();
        // Only the relocations tell which arguments XRT supplies under names of their own.
        let mut names = HashMap::new();
        for (entry, symbol) in relocations.iter() {
            match targets.get(&(entry.offset, entry.kind)) {
                _ if symbol.section != index => {
                    draft.relocate(symbol.clone(), entry.offset, entry.kind, entry.addend);
                }
                Some(&target) => _ = names.insert(target, &symbol.name),
                None => return refuse("it has a relocation that none of its ops asks for"),
            }
        }
        let instance = self.instances.iter().find(|each| each.sections.contains(&index));
        let count = instance.and_then(|each| each.buffers).map_or(u32::MAX, |count| count as u32);
        let first = if self.is_full() { 0 } else { XCLBIN_ARGUMENTS };
        draft.relocate_stream(index, new, |target| match (names.get(&target), target) {
            (Some(&name), _) => Ok(name.clone()),
            (_, Target::Argument(index)) if index >= count => {
                Err(Refusal::Undeclared { index, count })
            }
            (_, Target::Pdi(_)) if !self.is_full() => Err(Refusal::LoadInInstructionElf),
            (_, Target::Pdi(id)) if self.pdis().all(|(held, _)| held != id) => {
                Err(Refusal::MissingPdi(id))
            }
            _ => Ok(target.symbol(first)),
        })?;
        draft.set_relocations()?;
        draft.finish()
    }

    /// Whether anything that is kept depends on the stream's section or on those made from it.
    fn is_tangled(&self, stream: usize, relocations: &Relocations) -> bool {
        let made = [".dynstr", ".dynsym", ".rela.dyn", ".dynamic", UID_NOTE];
        let made = made.map(|name| self.file.find(name));
        let is_made = |index: usize| made.contains(&Some(index));
        let changes = |index: usize| index == stream || is_made(index);
        let breaks = |(index, section): (usize, &Section)| {
            let symbols = section.header.link as usize;
            let names = self.sections().get(symbols).map_or(0, |it| it.header.link as usize);
            section.header.kind == kind::GROUP && [index, symbols, names].into_iter().any(changes)
        };
        changes(self.file.header.names_section.into())
            || self.sections().iter().enumerate().any(breaks)
            || relocations.iter().any(|(_, symbol)| is_made(symbol.section))
    }
}
