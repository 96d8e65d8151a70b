//! Lint's rules of relocations: what packaging would refuse or get wrong in a stream, and where an
//! ELF's own relocations and PDIs do not match its ops.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::relocations::RelocationType;
use super::sites::{Site, Target, sites};
use crate::containers::error::Refusal;
use crate::hw::device::{Tile, TileKind};
use crate::hw::dma::{Role, shim_bd};
use crate::txn::format::companions::{Packaging, Relocation};
use crate::txn::lint::{self, Finding, Findings, Options, Rule};
use crate::txn::replay::{Observer, Replay, State, Write, patched_bd};
use crate::txn::{Decoded, Flow, Stream};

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
    let (mut replay, mut writes) = (Replay::default(), AddressWrites::default());
    let mut sites = sites(stream).peekable();
    for at in stream.ops() {
        let mut report = |rule| findings.add(at.index, at.offset, rule);
        replay.step(&at, &mut writes);
        if at.index == 0 && stream.packaging().is_some_and(|elf| elf.relocations.is_none()) {
            report(Rule::DamagedRelocations);
        }
        let bd = at.op.address().and_then(patched_bd);
        match sites.next_if(|(op, _)| *op == at.index).map(|(_, site)| site) {
            Some(Ok(site)) => {
                if let Some(((tile, bd), &(write_op, offset))) =
                    bd.zip(bd.and_then(|bd| writes.0.get(&bd)))
                    && offset > site.offset as usize
                {
                    report(Rule::RelocationOverwritten { tile, bd, write_op });
                }
                table.iter_mut().for_each(|table| table.check(stream, site, &mut report));
            }
            Some(Err(refusal)) => {
                table.iter_mut().for_each(|table| table.has_refusals = true);
                match (refusal, bd) {
                    (Refusal::PatchedTwice { addr: address, earlier }, _) => {
                        report(Rule::PatchedTwice { address, earlier_op: earlier });
                    }
                    (Refusal::Addend(arg_plus), _) => report(Rule::PatchTooFar { arg_plus }),
                    (Refusal::NoBlockwrite(address), _) if !unwritten.contains(&at.index) => {
                        let (tile, offset) = Tile::split(address as u32);
                        if let Role::Bd { bd, .. } = tile.kind().layout().role(offset) {
                            report(Rule::PatchWithoutBlockwrite { tile, bd, for_elf: true });
                        }
                    }
                    // The other refusals have rules that hold in every flow.
                    _ => {}
                }
            }
            None => {}
        }
    }
    table.iter().for_each(|table| table.check_unused(stream, &mut findings));
    findings
}

/// For each shim BD, the index and the byte offset of the latest op to write its address.
#[derive(Default)]
struct AddressWrites(HashMap<(Tile, u8), (u32, usize)>);

impl Observer for AddressWrites {
    fn write(&mut self, at: &Decoded, write: Write, _: &State) {
        let tile = Tile::split(write.address).0;
        if let (Role::Bd { bd, word }, TileKind::Shim) = (write.role, tile.kind()) {
            let words = usize::from(word)..usize::from(word) + write.values.len();
            let mut fields = [shim_bd::ADDRESS_LOW, shim_bd::ADDRESS_HIGH].into_iter();
            if fields.any(|field| words.contains(&field.word) && field.mask() & write.mask != 0) {
                self.0.insert((tile, bd), (at.index, at.offset));
            }
        }
    }
}

/// An ELF's relocations that no op has yet accounted for, by offset and type.
struct Table<'a> {
    elf: &'a Packaging,
    unused: BTreeMap<(u32, u8), Vec<&'a Relocation>>,
    has_refusals: bool,
}

impl<'a> Table<'a> {
    fn new(elf: &'a Packaging) -> Self {
        let mut unused: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for entry in elf.relocations.iter().flatten().rev() {
            unused.entry((entry.offset, entry.kind)).or_default().push(entry);
        }
        Self { elf, unused, has_refusals: false }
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
        let Some(entry) = self.unused.get_mut(&(byte, site.kind.0)).and_then(Vec::pop) else {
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
        let entries = self.unused.values().flatten().filter(|_| !self.has_refusals);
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
