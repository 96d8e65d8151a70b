//! Lint's rules of relocations: what packaging would refuse or get wrong in a stream, and where an
//! ELF's own relocations and PDIs do not match its ops.

use std::collections::HashSet;

use rustc_hash::FxHashMap;

use super::relocations::RelocationType;
use super::sites::{Site, Target, sites};
use crate::containers::error::Refusal;
use crate::hw::device::{Tile, TileKind};
use crate::hw::dma::{Role, shim_bd};
use crate::txn::format::companions::{Packaging, Relocation};
use crate::txn::lint::{self, Finding, Findings, Options, Rule};
use crate::txn::replay::{patched_bd, resolve};
use crate::txn::{Decoded, Flow, Op, Stream};

/// All of [`lint::lint`], and the rules of relocations if the stream runs from an ELF.
pub fn lint(stream: &Stream, options: &Options) -> Vec<Finding> {
    let mut found = lint::lint(stream, options);
    if stream.packaging().is_some() || options.flow.is_some_and(Flow::relocates) {
        let said = found.iter().filter(|it| matches!(it.rule, Rule::PatchWithoutBlockwrite { .. }));
        let unwritten = said.flat_map(|finding| finding.ops.iter().copied()).collect();
        found.extend(check(stream, &unwritten).sorted());
        found.sort_by_key(|finding| (finding.severity, finding.op));
    }
    found
}

/// `unwritten` are the patches already known to follow no block write.
fn check(stream: &Stream, unwritten: &HashSet<u32>) -> Findings {
    let mut findings = Findings::new(stream.device());
    let mut table = stream.packaging().map(Table::new);
    let mut writes = AddressWrites::default();
    let mut ops = stream.ops();
    if let Some(at) = stream.ops().next()
        && stream.packaging().is_some_and(|elf| elf.relocations.is_none())
    {
        findings.add(at.index, at.offset, Rule::DamagedRelocations);
    }
    for (op, site) in sites(stream) {
        let Some(at) = ops.by_ref().inspect(|at| writes.note(at)).find(|at| at.index == op) else {
            break;
        };
        let mut report = |rule| findings.add(at.index, at.offset, rule);
        let refusal = match site {
            Ok(site) => {
                if !writes.0.is_empty()
                    && let Some((tile, bd)) = at.op.address().and_then(patched_bd)
                    && let Some(&(write_op, offset)) = writes.0.get(&(tile, bd))
                    && offset > site.offset as usize
                {
                    report(Rule::RelocationOverwritten { tile, bd, write_op });
                }
                table.iter_mut().for_each(|table| table.check(stream, site, &mut report));
                continue;
            }
            Err(refusal) => refusal,
        };
        table.iter_mut().for_each(|table| table.has_refusals = true);
        match refusal {
            Refusal::PatchedTwice { addr: address, earlier } => {
                report(Rule::PatchedTwice { address, earlier_op: earlier });
            }
            Refusal::Addend(arg_plus) => report(Rule::PatchTooFar { arg_plus }),
            Refusal::NoBlockwrite(address) if !unwritten.contains(&op) => {
                if let Some((tile, Role::Bd { bd, .. })) = resolve(address) {
                    report(Rule::PatchWithoutBlockwrite { tile, bd, for_elf: true });
                }
            }
            // The other refusals have rules that hold in every flow.
            _ => {}
        }
    }
    table.iter().for_each(|table| table.check_unused(stream, &mut findings));
    findings
}

/// For each shim BD whose address an op has written without the words before it, the index and the
/// byte offset of the latest such op.
#[derive(Default)]
struct AddressWrites(FxHashMap<(Tile, u8), (u32, usize)>);

impl AddressWrites {
    #[inline(always)]
    fn note(&mut self, at: &Decoded) {
        let (address, words, mask) = match at.op {
            Op::Write { addr, .. } => (addr, 1, u32::MAX),
            Op::MaskWrite { addr, val, mask } => (addr, 1, mask | val),
            Op::BlockWrite { addr, data, .. } => (addr.into(), data.len(), u32::MAX),
            _ => return,
        };
        if Tile::split(address as u32).0.kind() == TileKind::Shim
            && let Some((tile, Role::Bd { bd, word: word @ 1.. })) = resolve(address)
        {
            let words = usize::from(word)..usize::from(word) + words;
            let mut fields = [shim_bd::ADDRESS_LOW, shim_bd::ADDRESS_HIGH].into_iter();
            if fields.any(|field| words.contains(&field.word) && field.mask() & mask != 0) {
                self.0.insert((tile, bd), (at.index, at.offset));
            }
        }
    }
}

/// An ELF's relocations by offset and type, and whether an op has accounted for each.
struct Table<'a> {
    elf: &'a Packaging,
    entries: Vec<(&'a Relocation, bool)>,
    has_refusals: bool,
}

impl<'a> Table<'a> {
    fn new(elf: &'a Packaging) -> Self {
        let mut entries: Vec<_> = elf.relocations.iter().flatten().map(|it| (it, false)).collect();
        entries.sort_by_key(|(entry, _)| (entry.offset, entry.kind));
        Self { elf, entries, has_refusals: false }
    }

    /// No two ops have one site, so the first relocation there is unused.
    fn take(&mut self, site: Site) -> Option<&'a Relocation> {
        let key = (site.offset, site.kind.0);
        let index = self.entries.partition_point(|(entry, _)| (entry.offset, entry.kind) < key);
        let (entry, used) = self.entries.get_mut(index)?;
        *used |= (entry.offset, entry.kind) == key;
        Some(*entry).filter(|entry| (entry.offset, entry.kind) == key)
    }

    fn check(&mut self, stream: &Stream, site: Site, report: &mut impl FnMut(Rule)) {
        let (arg, pdi) = match site.target {
            Target::Argument(index) => (Some(index.into()), None),
            Target::Pdi(id) => (None, Some(id)),
            Target::Scratchpad => (None, None),
        };
        if let Some(id) = pdi.filter(|id| self.elf.full && self.elf.missing_pdis.contains(id)) {
            report(Rule::MissingPdi { id });
        }
        let byte = site.offset;
        let Some(entry) = self.take(site) else {
            if self.elf.relocations.is_some() {
                report(Rule::MissingRelocation { byte });
            }
            return;
        };
        // XRT itself supplies the buffers that have names.
        let is_named = entry.arg.is_none() && entry.pdi.is_none() && pdi.is_none();
        if entry.addend != site.addend || !is_named && (entry.arg, entry.pdi) != (arg, pdi) {
            let &Relocation { arg, pdi, addend, .. } = entry;
            report(Rule::StaleRelocation { arg, pdi, addend });
        } else if let Some((arg, count)) = entry.arg.zip(self.elf.buffers)
            && arg >= count
        {
            report(Rule::MissingArgument { arg, count, is_trace: false });
        }
        if site.kind == RelocationType::SHIM_BD {
            let bd = &stream.words()[byte as usize / 4..];
            let low = shim_bd::ADDRESS_LOW.get(bd) << shim_bd::ADDRESS_LOW.lsb;
            let held = u64::from(shim_bd::ADDRESS_HIGH.get(bd)) << 32 | u64::from(low);
            if held != 0 {
                report(Rule::AddressNotCleared { held });
            }
        }
    }

    fn check_unused(&self, stream: &Stream, findings: &mut Findings) {
        // aiebu also makes relocations for the ops that it should refuse, and for named buffers.
        let unused = self.entries.iter().filter(|(_, used)| !used && !self.has_refusals);
        let entries = unused.map(|(entry, _)| entry);
        let mut ops = stream.ops().peekable();
        let mut holder = ops.next();
        for entry in entries.filter(|entry| entry.arg.is_some() || entry.pdi.is_some()) {
            while let Some(at) = ops.next_if(|at| at.offset <= entry.offset as usize) {
                holder = Some(at);
            }
            if let Some(at) = holder {
                findings.add(at.index, at.offset, Rule::StrayRelocation { byte: entry.offset });
            }
        }
    }
}
