//! New ELFs, with aiebu's payloads, symbols and relocations. Streams must be unfolded.

use std::collections::{BTreeMap, HashMap};

use super::draft::{Draft, plain, push_name, strings};
use super::file::{SectionHeader, SymbolRecord, flag, kind};
use super::relocations::{RelocationType, Symbol};
use super::sites::{LAST_ARGUMENT, Site, Target, sites};
use super::{CONFIGURATION_NOTE, FULL_ABI, INSTRUCTION_ABI, XCLBIN_ARGUMENTS};
use crate::containers::error::{Refusal, WriteError};
use crate::hw::device::Family;
use crate::txn::error::in_range;
use crate::txn::{Op, Stream};

const CONFIGURATION_NOTE_TYPE: u32 = 6;
/// Where preemption code keeps the array's state. XRT allocates its symbol's size.
const SAVE_AREA: &str = "scratch-pad-mem";
const WEAK_FUNCTION: u8 = 0x22;
const WEAK_OBJECT: u8 = 0x21;
const COMDAT_GROUP: u32 = 1;
/// A packet's relocation points at its two headers, which come before the address.
const PACKET_HEADERS_BYTES: u32 = 8;

/// What one dispatch runs.
#[derive(Clone, Debug)]
pub struct Program<'a> {
    pub stream: &'a Stream,
    pub packets: Option<Packets<'a>>,
    /// The streams that save and restore the array at a preempt op.
    pub preemption: Option<[&'a Stream; 2]>,
}

#[derive(Clone, Debug)]
pub struct Packets<'a> {
    pub bytes: &'a [u8],
    /// The argument by which the stream knows the packets. XRT supplies it.
    pub argument: Option<u32>,
    pub patches: Vec<PacketPatch>,
}

/// A host address inside the control packets.
#[derive(Clone, Copy, Debug)]
pub struct PacketPatch {
    pub offset: u32,
    pub argument: u32,
    pub addend: u32,
}

/// A program of a full ELF, which the host asks for as `kernel:instance`.
#[derive(Clone, Debug)]
pub struct Sequence<'a> {
    pub kernel: &'a str,
    pub instance: &'a str,
    /// By default, as many as the program uses. A kernel has the most of its instances'.
    pub buffers: Option<u32>,
    pub program: Program<'a>,
}

impl<'a> From<&'a Stream> for Program<'a> {
    fn from(stream: &'a Stream) -> Self {
        Self { stream, packets: None, preemption: None }
    }
}

pub fn instruction_elf<'a>(program: &Program<'a>) -> Result<Draft<'a>, WriteError> {
    let mut draft = Draft::new(INSTRUCTION_ABI);
    add_program(&mut draft, program, "", None, LAST_ARGUMENT + 1)?;
    draft.set_relocations()?;
    draft.finish()
}

/// `pdis` must not be empty: without one, XRT sends the firmware a malformed command. Each is
/// written once, since XRT joins the sections that have one name.
pub fn full_elf<'a>(
    sequences: &[Sequence<'a>],
    pdis: &BTreeMap<u16, &'a [u8]>,
) -> Result<Draft<'a>, WriteError> {
    let columns = columns(sequences)?;
    let kernels = kernels(sequences)?;
    let mut draft = Draft::new(FULL_ABI);
    let link = draft.set(".strtab", strings(), Vec::new());
    let header = SectionHeader { link, info: 1, entry_size: 16, ..plain(kind::SYMTAB, 4) };
    let symtab = draft.set(".symtab", header, Vec::new());
    for (id, pdi) in pdis {
        draft.add_payload(&Target::Pdi(*id).symbol(0), flag::EXECUTE, pdi);
    }
    let (mut names, mut symbols, mut groups) = (vec![0], vec![SymbolRecord::default()], Vec::new());
    let mut add_symbol = |name: &str, info, section| {
        let name = push_name(&mut names, name);
        symbols.push(SymbolRecord { name, info, section, ..Default::default() });
        symbols.len() as u32 - 1
    };
    for (mangled, instances) in &kernels {
        let kernel = add_symbol(mangled, WEAK_FUNCTION, 0) as u16;
        for sequence in instances.values() {
            let suffix = format!(".{}", groups.len());
            let buffers = sequence.buffers.unwrap_or(LAST_ARGUMENT + 1);
            let members = add_program(&mut draft, &sequence.program, &suffix, Some(pdis), buffers);
            let part = format!("{}:{}", sequence.kernel, sequence.instance);
            let members = members.map_err(|error| error.within(part))?;
            groups.push((suffix, add_symbol(sequence.instance, WEAK_OBJECT, kernel), members));
        }
    }
    draft.set(".strtab", strings(), names);
    draft.set(".symtab", header, bytemuck::cast_slice(&symbols).to_vec());
    draft.set_relocations()?;
    for (suffix, info, members) in groups {
        let words: Vec<u32> = [COMDAT_GROUP].into_iter().chain(members).collect();
        let header = SectionHeader { link: symtab, info, entry_size: 4, ..plain(kind::GROUP, 4) };
        draft.add(&format!(".group{suffix}"), header, bytemuck::cast_slice(&words).to_vec());
    }
    draft.set_note(CONFIGURATION_NOTE, CONFIGURATION_NOTE_TYPE, &u32::from(columns).to_le_bytes());
    draft.finish()
}

fn columns(sequences: &[Sequence]) -> Result<u8, WriteError> {
    let devices = || sequences.iter().map(|sequence| sequence.program.stream.device());
    if devices().any(|device| device.family() == Some(Family::Npu1)) {
        return Err(WriteError::Npu1);
    }
    let columns = devices().next().ok_or(WriteError::NoStream)?.cols;
    match devices().find(|device| device.cols != columns) {
        Some(other) => Err(WriteError::Columns(columns, other.cols)),
        None => Ok(columns),
    }
}

type Instances<'a, 'b> = BTreeMap<&'a str, &'b Sequence<'a>>;

/// The instances under each kernel's symbol, in aiebu's order.
fn kernels<'a, 'b>(
    sequences: &'b [Sequence<'a>],
) -> Result<BTreeMap<String, Instances<'a, 'b>>, WriteError> {
    let (mut joined, mut kernels) = (HashMap::new(), HashMap::<_, (u32, Instances)>::new());
    for sequence in sequences {
        let Sequence { kernel, instance, .. } = *sequence;
        check_name("the kernel's name", kernel, true)?;
        check_name("the instance's name", instance, false)?;
        let both = format!("{kernel}:{instance}");
        if let Some(other) = joined.insert([kernel, instance].concat(), both.clone()) {
            return Err(WriteError::SameName(other, both));
        }
        let buffers = sequence.buffers.unwrap_or_else(|| buffers_used(&sequence.program));
        in_range("the number of buffers", buffers, 0, u64::from(LAST_ARGUMENT) + 1)?;
        let (most, instances) = kernels.entry(kernel).or_default();
        *most = buffers.max(*most);
        instances.insert(instance, sequence);
    }
    let mangled = kernels.into_iter().map(|(name, (buffers, instances))| {
        (format!("_Z{}{name}{}", name.len(), "Pc".repeat(buffers as usize)), instances)
    });
    Ok(mangled.collect())
}

fn check_name(what: &'static str, name: &str, mangled: bool) -> Result<(), WriteError> {
    let reason = match name {
        "" => "it is empty",
        _ if name.len() > 255 => "it is over 255 bytes",
        _ if name.contains(|c: char| c == ':' || c.is_control()) => {
            "it holds a colon or a control character"
        }
        _ if mangled && name.starts_with(|c: char| c.is_ascii_digit()) => {
            "in its symbol, a first digit would join the name's length"
        }
        _ => return Ok(()),
    };
    Err(WriteError::Name { what, name: name.chars().take(80).collect(), reason })
}

fn buffers_used(program: &Program) -> u32 {
    let supplied = program.packets.as_ref().and_then(|packets| packets.argument);
    let in_stream = program.stream.ops().filter_map(|at| match at.op {
        Op::Patch { arg_idx, .. } => u32::try_from(arg_idx).ok(),
        _ => None,
    });
    let in_packets = program.packets.iter().flat_map(|packets| &packets.patches);
    let used = in_stream.chain(in_packets.map(|patch| patch.argument));
    let last = used.filter(|&index| Some(index) != supplied).max();
    last.map_or(0, |last| last.min(LAST_ARGUMENT) + 1)
}

/// Adds a program's sections and relocations, and gives the sections. Only a full ELF has `pdis`.
fn add_program<'a>(
    draft: &mut Draft<'a>,
    program: &Program<'a>,
    suffix: &str,
    pdis: Option<&BTreeMap<u16, &[u8]>>,
    count: u32,
) -> Result<Vec<u32>, WriteError> {
    let first = if pdis.is_some() { 0 } else { XCLBIN_ARGUMENTS };
    let mut members = Vec::new();
    let mut add = |draft: &mut Draft<'a>, name: &str, flags, bytes| {
        let section = draft.add_payload(&format!("{name}{suffix}"), flags, bytes);
        members.push(section as u32);
        section
    };
    let supplied = program.packets.as_ref().and_then(|packets| packets.argument);
    if let Some(Packets { bytes, patches, .. }) = &program.packets {
        let section = add(draft, ".ctrldata", flag::WRITE, bytes);
        for &PacketPatch { offset, argument, addend } in patches {
            let (kind, len) = (RelocationType::PACKET, bytes.len());
            let fits = |&at: &u32| at % 4 == 0 && at as usize + kind.reach_bytes() as usize <= len;
            let at = offset.checked_sub(PACKET_HEADERS_BYTES).filter(fits);
            let at = at.ok_or(WriteError::PacketPatch { offset, len })?;
            if argument >= count {
                return Err(WriteError::PacketArgument { index: argument, count });
            }
            let name = Target::Argument(argument).symbol(first);
            draft.relocate(Symbol { name, section, size: 0 }, at, kind, addend);
        }
    }
    let section = add(draft, ".ctrltext", flag::EXECUTE, program.stream.bytes());
    draft.relocate_stream(section, program.stream, |target| match target {
        Target::Argument(index) if Some(index) == supplied => Ok("control-packet".into()),
        Target::Argument(index) if index >= count => Err(Refusal::Undeclared { index, count }),
        Target::Pdi(_) if pdis.is_none() => Err(Refusal::LoadInInstructionElf),
        Target::Pdi(id) if pdis.is_some_and(|pdis| !pdis.contains_key(&id)) => {
            Err(Refusal::MissingPdi(id))
        }
        _ => Ok(target.symbol(first)),
    })?;
    if let Some(op) = first_preempt(program.stream) {
        let [save, restore] = program.preemption.ok_or(Refusal::Preempt.at(op))?;
        let restore_at = add(draft, ".preempt_restore", flag::WRITE, restore.bytes());
        let save_at = add(draft, ".preempt_save", flag::WRITE, save.bytes());
        for (section, stream) in [(save_at, save), (restore_at, restore)] {
            draft.relocate_stream(section, stream, |_| Ok(SAVE_AREA.into()))?;
        }
    }
    Ok(members)
}

pub(super) fn first_preempt(stream: &Stream) -> Option<u32> {
    stream.ops().find(|at| matches!(at.op, Op::Preempt { .. })).map(|at| at.index)
}

impl Draft<'_> {
    pub(super) fn relocate_stream(
        &mut self,
        section: usize,
        stream: &Stream,
        name: impl Fn(Target) -> Result<String, Refusal>,
    ) -> Result<(), WriteError> {
        let whole = std::cell::LazyCell::new(|| {
            let ends = sites(stream).filter_map(|(_, site)| site.ok());
            ends.map(|site| site.addend.saturating_add(site.size)).max().unwrap_or(0)
        });
        sites(stream).try_for_each(|(op, site)| {
            let named = site.and_then(|site| Ok((name(site.target)?, site)));
            let (name, site) = named.map_err(|refusal| refusal.at(op))?;
            let size = if name == SAVE_AREA { *whole } else { site.size };
            self.relocate_site(section, name, Site { size, ..site });
            Ok(())
        })
    }
}
