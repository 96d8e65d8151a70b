//! Finds the words of a stream that hold a transfer's offset or length, or a register's value, so
//! that a host can change them between dispatches without building the stream again.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use thiserror::Error;

use crate::hw::device::{Tile, TileKind};
use crate::hw::dma::{Field, LOCK_MAX, Role, shim_bd};

use super::pieces::max_offset_bytes;
use crate::txn::analysis::pattern::span_bytes;
use crate::txn::analysis::replay::{
    BD_WORDS, Bd, Observer, Slot, State, Task, TileState, Write, replay_ops,
};
use crate::txn::format::fields::Schema;
use crate::txn::{Decoded, Flow, Op, Stream};

#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[non_exhaustive]
pub enum PatchError {
    #[error("the stream has no transfer {0}")]
    NoTransfer(u32),
    #[error("no single op of the stream gives transfer {transfer} its {what}")]
    Unknown { transfer: u32, what: &'static str },
    #[error(
        "transfer {other} takes its {what} from the same word as transfer {transfer}; select both"
    )]
    Shared { transfer: u32, other: u32, what: &'static str },
    #[error("transfer {0} does not fit the argument's buffer at any offset")]
    TooLong(u32),
    #[error("the patch of transfer {0} lacks the fold that an xclbin run needs")]
    Unfolded(u32),
    #[error("{value} is outside the range of {min} to {max}")]
    Range { value: i128, min: u64, max: u64 },
    #[error("{value} is not a multiple of {step}")]
    Step { value: u64, step: u64 },
    #[error("{value:#x} has bits outside the mask {mask:#x}")]
    Bits { value: u64, mask: u32 },
}

/// Bits of one word that follow a site's value:
/// `word = word & !mask | ((value * scale + bias) / divisor << shift) & mask`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub byte_offset: usize,
    pub mask: u32,
    pub shift: u32,
    pub scale: u64,
    pub bias: u64,
    pub divisor: u64,
}

impl Place {
    fn word(word: usize, scale: u64, bias: u64) -> Self {
        Self { byte_offset: 4 * word, mask: u32::MAX, shift: 0, scale, bias, divisor: 1 }
    }

    fn field(word: usize, field: Field, scale: u64, divisor: u64) -> Self {
        Self { mask: field.mask(), shift: field.lsb, divisor, ..Self::word(word, scale, 0) }
    }
}

/// One number that a host may set, and where it goes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Site {
    pub min: u64,
    pub max: u64,
    /// The value must be a multiple of this.
    pub step: u64,
    /// Bits that the value must not have, as they lie outside the mask of a mask write.
    pub forbidden_bits: u32,
    pub places: Vec<Place>,
    /// Another encoding, for values that the fields of `places` cannot hold.
    #[serde(default)]
    pub wide: Option<Wide>,
}

/// The places that are set from `min` on. They cover the same bits as the site's own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wide {
    pub min: u64,
    pub places: Vec<Place>,
}

impl Site {
    pub fn check(&self, value: i128) -> Result<u64, PatchError> {
        let &Self { min, max, step, .. } = self;
        match u64::try_from(value) {
            Ok(value) if value as u32 & self.forbidden_bits != 0 => {
                Err(PatchError::Bits { value, mask: !self.forbidden_bits })
            }
            Ok(value) if (min..=max).contains(&value) && value % step == 0 => Ok(value),
            Ok(value) if (min..=max).contains(&value) => Err(PatchError::Step { value, step }),
            _ => Err(PatchError::Range { value, min, max }),
        }
    }

    /// Sets the site in a copy of the words of the stream that it was found in.
    pub fn set(&self, words: &mut [u32], value: u64) -> Result<(), PatchError> {
        self.check(value.into())?;
        let wide = self.wide.as_ref().filter(|wide| value >= wide.min);
        let places = wide.map_or(&self.places, |wide| &wide.places);
        for &Place { byte_offset, mask, shift, scale, bias, divisor } in places {
            let bits = (((value * scale + bias) / divisor) as u32) << shift;
            words[byte_offset / 4] = words[byte_offset / 4] & !mask | bits & mask;
        }
        Ok(())
    }

    fn unbounded(min: u64, elem_bytes: u64) -> Self {
        let step = (4 / elem_bytes).max(1);
        Self { min, max: u64::MAX, step, forbidden_bits: 0, places: Vec::new(), wide: None }
    }
}

/// The transfers that one site changes together.
#[derive(Clone, Debug)]
pub struct Selection {
    /// Indices into the stream's transfers.
    pub transfers: BTreeSet<u32>,
    /// The unit of the value: 1, 2, 4 or 8.
    pub elem_bytes: u64,
    pub flow: Option<Flow>,
}

/// The offset of the lowest of the transfers; the others keep their distance from it. With
/// `arg_bytes`, the range keeps them within a buffer of that size.
pub fn offset_site(
    stream: &Stream,
    selection: &Selection,
    arg_bytes: Option<u64>,
) -> Result<Site, PatchError> {
    const WHAT: &str = "offset";
    let &Selection { elem_bytes, flow, .. } = selection;
    let traced = trace(stream, selection, WHAT, |origin| origin.patch)?;
    let mut addressed = Vec::new();
    for chosen in &traced.chosen {
        let address = chosen.bd.host_address();
        addressed.push((
            chosen,
            address.ok_or(PatchError::Unknown { transfer: chosen.index, what: WHAT })?,
        ));
    }
    let lowest = addressed.iter().map(|(_, address)| address.offset(flow)).min().unwrap_or(0);
    let mut site = Site::unbounded(0, elem_bytes);
    for (chosen, address) in addressed {
        let offset = address.offset(flow);
        if flow.is_some_and(|flow| address.plus < flow.fold(address.arg)) {
            return Err(PatchError::Unfolded(chosen.index));
        }
        let (distance, bias) = (offset - lowest, address.plus - lowest);
        let mut most = max_offset_bytes(flow, address.arg);
        site.places.push(Place::word(chosen.key, elem_bytes, bias));
        site.places
            .push(Place { divisor: 1 << 32, ..Place::word(chosen.key + 1, elem_bytes, bias) });
        // Some producers repeat the offset in the BD. Where it is 0, the rest of the stream tells.
        if let Some(word) = chosen.origin.copy
            && let copy = u64::from(stream.words()[word])
            && (copy == offset || copy == address.plus)
            && (copy != 0 || traced.repeats_offsets)
        {
            site.places.push(Place::word(word, elem_bytes, copy - lowest));
            most = most.min(u64::from(u32::MAX) - (copy - offset));
        }
        let too_long = PatchError::TooLong(chosen.index);
        if let Some(bytes) = arg_bytes {
            let span = span_bytes(&chosen.bd, chosen.runs);
            let span =
                span.ok_or(PatchError::Unknown { transfer: chosen.index, what: "length" })?;
            most = most.min(bytes.checked_sub(span).ok_or(too_long.clone())?);
        }
        site.max = site.max.min(most.checked_sub(distance).ok_or(too_long)? / elem_bytes);
    }
    site.max -= site.max % site.step;
    Ok(site)
}

/// The elements in one run of each transfer's BD. A strided transfer grows and shrinks along the
/// outermost dimension of the BD, so the length is a multiple of the dimensions inside that. A BD
/// that counts one row can only shrink, as more might be meant as further rows.
pub fn length_site(stream: &Stream, selection: &Selection) -> Result<Site, PatchError> {
    use shim_bd::{D0_STEP, D0_WRAP, D1_STEP, D1_WRAP, LENGTH};
    const WHAT: &str = "length";
    let elem_bytes = selection.elem_bytes;
    let mut site = Site::unbounded(1, elem_bytes);
    for chosen in trace(stream, selection, WHAT, |origin| origin.words[LENGTH.word])?.chosen {
        let unknown = PatchError::Unknown { transfer: chosen.index, what: WHAT };
        let get = |field| chosen.bd.get(field).map(u64::from).ok_or(unknown.clone());
        let (length, d0, d1) = (get(LENGTH)?, get(D0_WRAP)?, get(D1_WRAP)?);
        // The words in one step of the outermost dimension, and the wrap that counts the steps.
        let (row, counter) = match (d0, d1) {
            (0, _) => (1, None),
            (_, 0) => (d0, None),
            (_, 1) if d0 == length => (1, Some(D0_WRAP)),
            _ if d0 * d1 == length => (d0, Some(D1_WRAP)),
            _ => (d0 * d1, None),
        };
        site.places.push(Place::field(chosen.key, LENGTH, elem_bytes, 4));
        let mut most = u64::from(LENGTH.max());
        if let Some(counter) = counter {
            let word = chosen.origin.words[counter.word].ok_or(unknown.clone())?;
            site.places.push(Place::field(word, counter, elem_bytes, 4 * row));
            most = row * u64::from(counter.max());
        }
        if counter == Some(D0_WRAP) && (get(D0_STEP)? == 0 || get(D1_STEP)? != 0) {
            most = length;
        }
        site.max = site.max.min(4 * most / elem_bytes);
        let step = 4 * row / gcd(4 * row, elem_bytes);
        site.step = (site.step / gcd(site.step, step)).saturating_mul(step);
    }
    site.min = site.step;
    site.max -= site.max % site.step;
    Ok(site)
}

/// The op and the site of each write to a register, be it alone or in a block.
pub fn value_sites(stream: &Stream, address: u32) -> Vec<(u32, Site)> {
    struct Finder(u32, Vec<(u32, Site)>);
    impl Observer for Finder {
        fn write(&mut self, at: &Decoded, write: Write, _: &State) {
            let distance = self.0.wrapping_sub(write.address) as usize;
            if distance.is_multiple_of(4) && distance / 4 < write.values.len() {
                let mask = if let Op::MaskWrite { mask, .. } = at.op { mask } else { u32::MAX };
                let most = if let Role::Lock(_) = write.role { LOCK_MAX } else { u32::MAX };
                let places = vec![Place::word(first_word(at, &write) + distance / 4, 1, 0)];
                let max = (mask & most).into();
                let site = Site { max, forbidden_bits: !mask, places, ..Site::unbounded(0, 4) };
                self.1.push((at.index, site));
            }
        }
    }
    let mut finder = Finder(address, Vec::new());
    replay_ops(stream, &mut finder);
    finder.1
}

/// Where in the stream the first value of a write is.
fn first_word(at: &Decoded, write: &Write) -> usize {
    at.offset / 4
        + match at.op {
            Op::BlockWrite { addr, data, .. } => {
                at.words.len() - data.len() + (write.address - addr) as usize / 4
            }
            op => Schema::word_of(op.opcode(), "val", at.version),
        }
}

/// The origin of each of the stream's transfers.
pub fn origins(stream: &Stream) -> Vec<Origin> {
    let wanted = BTreeSet::new();
    let mut tracer = Tracer::new(&wanted, |_| None);
    replay_ops(stream, &mut tracer);
    tracer.transfers
}

/// The words of the stream that a shim BD's content came from, where one write gave all of a word.
#[derive(Clone, Copy, Debug, Default)]
pub struct Origin {
    pub words: [Option<usize>; BD_WORDS],
    /// The word that pushes it.
    pub push: Option<usize>,
    /// The low word of the patch's `arg_plus`.
    patch: Option<usize>,
    /// The address word that the patch replaced.
    copy: Option<usize>,
}

struct Chosen {
    index: u32,
    runs: u16,
    bd: Bd,
    origin: Origin,
    /// The word that the site is about.
    key: usize,
}

struct Tracer<'a> {
    wanted: &'a BTreeSet<u32>,
    key_of: fn(&Origin) -> Option<usize>,
    origins: HashMap<(Tile, u8), Origin>,
    transfers: Vec<Origin>,
    chosen: Vec<Chosen>,
    repeats_offsets: bool,
}

impl<'a> Tracer<'a> {
    fn new(wanted: &'a BTreeSet<u32>, key_of: fn(&Origin) -> Option<usize>) -> Self {
        let (origins, transfers, chosen) = Default::default();
        Self { wanted, key_of, origins, transfers, chosen, repeats_offsets: false }
    }
}

/// Follows the selected transfers back to the words that `key_of` picks, and makes sure that no
/// other transfer depends on those.
fn trace<'a>(
    stream: &Stream,
    selection: &'a Selection,
    what: &'static str,
    key_of: fn(&Origin) -> Option<usize>,
) -> Result<Tracer<'a>, PatchError> {
    let wanted = &selection.transfers;
    let mut tracer = Tracer::new(wanted, key_of);
    replay_ops(stream, &mut tracer);
    let keys: Vec<_> = tracer.transfers.iter().map(key_of).collect();
    let mut owners = HashMap::new();
    for &transfer in wanted {
        let key = keys.get(transfer as usize).ok_or(PatchError::NoTransfer(transfer))?;
        owners.insert(key.ok_or(PatchError::Unknown { transfer, what })?, transfer);
    }
    for (other, key) in (0..).zip(&keys).filter(|(other, _)| !wanted.contains(other)) {
        if let Some(&transfer) = key.and_then(|key| owners.get(&key)) {
            return Err(PatchError::Shared { transfer, other, what });
        }
    }
    Ok(tracer)
}

impl Observer for Tracer<'_> {
    fn op(&mut self, at: &Decoded, _: &State) {
        if let Op::LoadPdi { .. } = at.op {
            self.origins = HashMap::new();
        }
    }

    fn write(&mut self, at: &Decoded, write: Write, _: &State) {
        let tile = Tile::split(write.address).0;
        if let (TileKind::Shim, Role::Bd { bd, word }) = (tile.kind(), write.role) {
            let origin = self.origins.entry((tile, bd)).or_default();
            let whole = !matches!(at.op, Op::MaskWrite { mask, .. } if mask != u32::MAX);
            let sources = &mut origin.words[word.into()..][..write.values.len()];
            for (index, source) in (first_word(at, &write)..).zip(sources) {
                *source = whole.then_some(index);
            }
        }
    }

    fn patch(&mut self, at: &Decoded, tile: Tile, bd: u8, slot: &Slot) {
        let origin = self.origins.entry((tile, bd)).or_default();
        origin.patch =
            Some(at.offset / 4 + Schema::word_of(at.op.opcode(), "arg_plus", at.version));
        origin.copy = origin.words[shim_bd::ADDRESS_LOW.word].take();
        if let Op::Patch { arg_plus: plus @ 1.., .. } = at.op {
            self.repeats_offsets |= plus == u64::from(slot.bd.words[shim_bd::ADDRESS_LOW.word]);
        }
    }

    fn push(&mut self, at: &Decoded, task: Task, tile: &TileState, _: &State) {
        let push = matches!(at.op, Op::Write { .. })
            .then(|| at.offset / 4 + Schema::word_of(at.op.opcode(), "val", at.version));
        for (id, &bd) in tile.chain(&task) {
            let origin = self.origins.get(&(task.channel.tile, id)).copied().unwrap_or_default();
            let (index, key) = (self.transfers.len() as u32, (self.key_of)(&origin));
            self.transfers.push(Origin { push, ..origin });
            if let Some(key) = key.filter(|_| self.wanted.contains(&index)) {
                self.chosen.push(Chosen { index, runs: task.runs, bd, origin, key });
            }
        }
    }
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}
