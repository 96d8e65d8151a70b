//! The one encoder of buffer descriptors (BDs), for shim, mem and core tiles.
//!
//! Callers count elements and the hardware counts 32-bit words. What does not convert exactly, or
//! does not fit its field, is an error; aie-rt and mlir-aie would cut it silently.

use std::fmt;

use thiserror::Error;

use crate::hw::device::{Family, TileKind};
use crate::hw::dma::{Field, MAX_BD_WORDS, Parts, shim_bd};

/// Which of a descriptor's counts a fault is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    /// Counted from the outermost.
    Dimension(usize),
    Iteration,
    Whole,
}

impl fmt::Display for Axis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dimension(dim) => write!(f, "dimension {dim}"),
            Self::Iteration => f.write_str("the iteration"),
            Self::Whole => f.write_str("the BD"),
        }
    }
}

#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[non_exhaustive]
pub enum DescriptorError {
    #[error("the {what} of {axis} is {value}, outside its range of {min} to {max} elements")]
    Range { what: &'static str, axis: Axis, value: i128, min: u64, max: u64 },
    #[error(
        "the {what} of {axis} is {value}, not a multiple of {unit} elements: \
         the DMA moves 32-bit words"
    )]
    Granule { what: &'static str, axis: Axis, value: i128, unit: u64 },
    #[error(
        "the innermost stride is {stride}, but must be 1 for elements of {elem_bytes} bytes: \
         the DMA moves 32-bit words"
    )]
    InnerStride { stride: i128, elem_bytes: u64 },
    #[error("an element cannot have 0 bytes")]
    EmptyElement,
    #[error("there are {given} dimensions, but BDs of {} tiles have {most}", kind.name())]
    Rank { given: usize, most: usize, kind: TileKind },
    #[error("there are {paddings} paddings, but each of the {dims} dimensions needs one")]
    Paddings { paddings: usize, dims: usize },
    #[error("the address {0:#x} is not a word boundary")]
    Unaligned(i128),
    #[error("the burst length is {bytes}, but {} has {:?}", family.name(), family.burst_bytes())]
    Burst { bytes: i128, family: Family },
    #[error("a packet of length 0 cannot be sent")]
    EmptyPacket,
    #[error("the field `{}` holds {min} to {max}, not {value}", name.to_lowercase())]
    Width { name: &'static str, value: i128, min: i64, max: i64 },
    #[error("BDs of {} tiles lack the field `{name}`", kind.name())]
    NoField { name: String, kind: TileKind },
}

type Result<T> = std::result::Result<T, DescriptorError>;

/// The words of a BD, set field by field to the values that are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Words {
    kind: TileKind,
    words: [u32; MAX_BD_WORDS],
}

impl Words {
    pub const fn new(kind: TileKind) -> Self {
        Self { kind, words: [0; MAX_BD_WORDS] }
    }

    pub fn as_slice(&self) -> &[u32] {
        &self.words[..self.kind.layout().bd_words as usize]
    }

    /// Lock values are signed; every other field is not.
    pub fn set(&mut self, field: Field, value: impl Into<i128>) -> Result<()> {
        let (value, parts) = (value.into(), &self.kind.layout().parts);
        let signed = field == parts.acquire_value || field == parts.release_value;
        let min = if signed { -(1 << (field.bits - 1)) } else { 0 };
        let max = min + i64::from(field.max());
        if !(min.into()..=max.into()).contains(&value) {
            return Err(DescriptorError::Width { name: field.name, value, min, max });
        }
        field.set(&mut self.words, value as u32 & field.max());
        Ok(())
    }

    /// A field that this kind of tile lacks can only be 0.
    pub fn set_named(&mut self, name: &str, value: i128) -> Result<()> {
        let named = |kind: TileKind| {
            kind.layout().bd_fields.iter().find(|field| field.name.eq_ignore_ascii_case(name))
        };
        match named(self.kind) {
            Some(&field) => self.set(field, value),
            None if value == 0 && TileKind::ALL.into_iter().any(|k| named(k).is_some()) => Ok(()),
            None => Err(DescriptorError::NoField { name: name.into(), kind: self.kind }),
        }
    }
}

/// What a BD does. Lengths, sizes, strides and paddings count elements.
#[derive(Clone, Copy, Debug, Default)]
pub struct Descriptor<'a> {
    pub elem_bytes: u64,
    pub length: i128,
    /// As the tile's DMA sees it; on a shim, in the host's memory.
    pub address_bytes: i128,
    /// Size and stride, outermost first. A size of 0 never wraps, and a stride of 0 is stored as
    /// the smallest step. The hardware's highest dimension does not store its size.
    pub dims: &'a [(i128, i128)],
    /// Zeros before and after each dimension, or nothing.
    pub padding: &'a [(i128, i128)],
    /// Size, stride and the current count. It applies if the size is over 1 and the stride over 0.
    pub iteration: Option<(i128, i128, i128)>,
    /// Type and id.
    pub packet: Option<(i128, i128)>,
    /// A lock, as the tile's DMA numbers them, and a value. A negative one means "at least".
    pub acquire: Option<(i128, i128)>,
    pub release: Option<(i128, i128)>,
    pub next_bd: Option<i128>,
    /// 0 chooses the family's largest, on shims.
    pub burst_bytes: i128,
    /// Lets a size be one more than its field holds, where that dimension need not wrap.
    pub long_wraps: bool,
}

impl Descriptor<'_> {
    pub fn encode(&self, kind: TileKind, family: Family) -> Result<Words> {
        if self.elem_bytes == 0 {
            return Err(DescriptorError::EmptyElement);
        }
        let (parts, mut bd) = (&kind.layout().parts, Words::new(kind));
        let longest = parts.length.max().into();
        bd.set(parts.length, self.in_words("length", Axis::Whole, self.length, 0, longest)?)?;
        bd.set(kind.layout().valid, 1)?;
        self.address(parts, &mut bd)?;
        self.burst(family, &mut bd)?;
        self.dimensions(parts, &mut bd)?;
        self.pad(&mut bd)?;
        self.iterate(parts, &mut bd)?;
        if let Some((packet_type, id)) = self.packet {
            if self.length == 0 {
                return Err(DescriptorError::EmptyPacket);
            }
            bd.set(parts.packet, 1)?;
            bd.set(parts.packet_type, packet_type)?;
            bd.set(parts.packet_id, id)?;
        }
        if let Some((lock, value)) = self.acquire {
            bd.set(parts.acquire, 1)?;
            bd.set(parts.acquire_id, lock)?;
            bd.set(parts.acquire_value, value)?;
        }
        if let Some((lock, value)) = self.release {
            bd.set(parts.release_id, lock)?;
            bd.set(parts.release_value, value)?;
        }
        if let Some(next) = self.next_bd {
            bd.set(kind.layout().use_next, 1)?;
            bd.set(kind.layout().next, next)?;
        }
        Ok(bd)
    }

    /// `value` elements as words, of which there may be `max_words`.
    pub(super) fn in_words(
        &self,
        what: &'static str,
        axis: Axis,
        value: i128,
        min: u64,
        max_words: u64,
    ) -> Result<u64> {
        let bytes =
            within(what, axis, value, min, 4 * max_words / self.elem_bytes)? * self.elem_bytes;
        if !bytes.is_multiple_of(4) {
            let unit = 4 >> self.elem_bytes.trailing_zeros();
            return Err(DescriptorError::Granule { what, axis, value, unit });
        }
        Ok(bytes / 4)
    }

    fn address(&self, parts: &Parts, bd: &mut Words) -> Result<()> {
        if self.address_bytes % 4 != 0 {
            return Err(DescriptorError::Unaligned(self.address_bytes));
        }
        let mut address = self.address_bytes / 4;
        if bd.kind == TileKind::Shim {
            bd.set(shim_bd::ADDRESS_HIGH, address >> parts.address.bits)?;
            address &= i128::from(parts.address.max());
        }
        bd.set(parts.address, address)
    }

    fn burst(&self, family: Family, bd: &mut Words) -> Result<()> {
        let (bytes, choices) = (self.burst_bytes, family.burst_bytes());
        if bd.kind != TileKind::Shim {
            return bd.set_named("burst", bytes);
        }
        let code = choices.iter().rposition(|&choice| bytes == 0 || bytes == choice.into());
        bd.set(shim_bd::BURST, code.ok_or(DescriptorError::Burst { bytes, family })? as u32)
    }

    fn dimensions(&self, parts: &Parts, bd: &mut Words) -> Result<()> {
        let (given, most) = (self.dims.len(), parts.steps.len());
        if given > most {
            return Err(DescriptorError::Rank { given, most, kind: bd.kind });
        }
        for (level, (dim, &(size, stride))) in self.dims.iter().enumerate().rev().enumerate() {
            let axis = Axis::Dimension(dim);
            let most = parts.wraps.get(level).map_or(u32::MAX, |field| field.max()).into();
            let count = |most| match level {
                0 => self.in_words("size", axis, size, 0, most),
                _ => within("size", axis, size, 0, most),
            };
            let wrap = match count(most) {
                Err(_) if count(most + 1).is_ok() && self.need_not_wrap(dim) => 0,
                wrap => wrap?,
            };
            if let Some(&field) = parts.wraps.get(level) {
                bd.set(field, wrap)?;
            }

            let (field, elem_bytes) = (parts.steps[level], self.elem_bytes);
            let most = u64::from(field.max()) + 1;
            let step = if level == 0 {
                if stride > 1 && size > 1 && elem_bytes != 4 {
                    return Err(DescriptorError::InnerStride { stride, elem_bytes });
                }
                within("stride", axis, stride, 0, most)?
            } else if size > 1 {
                self.in_words("stride", axis, stride, 0, most)?
            } else {
                // The step is never taken, so it need not be whole words.
                within("stride", axis, stride, 0, (4 * most + 3) / elem_bytes)? * elem_bytes / 4
            };
            bd.set(field, step.saturating_sub(1))?;
        }
        Ok(())
    }

    /// Whether the outer dimensions only carry on where this one would.
    fn need_not_wrap(&self, dim: usize) -> bool {
        let mut end = self.dims[dim].0.saturating_mul(self.dims[dim].1);
        let carries_on = |&(size, stride): &(i128, i128)| {
            let follows = size <= 1 || stride == end;
            end = end.saturating_mul(size);
            follows
        };
        self.long_wraps && self.padding.is_empty() && self.dims[..dim].iter().rev().all(carries_on)
    }

    fn pad(&self, bd: &mut Words) -> Result<()> {
        let (paddings, dims) = (self.padding.len(), self.dims.len());
        if paddings != 0 && paddings != dims {
            return Err(DescriptorError::Paddings { paddings, dims });
        }
        for (level, (dim, &(before, after))) in self.padding.iter().enumerate().rev().enumerate() {
            for (side, mut count) in [("before", before), ("after", after)] {
                if level == 0 {
                    let axis = Axis::Dimension(dim);
                    count = self.in_words("padding", axis, count, 0, u32::MAX.into())?.into();
                }
                if count != 0 {
                    bd.set_named(&format!("d{level}_pad_{side}"), count)?;
                }
            }
        }
        Ok(())
    }

    fn iterate(&self, parts: &Parts, bd: &mut Words) -> Result<()> {
        let Some((size @ 2.., stride @ 1.., current)) = self.iteration else {
            return Ok(());
        };
        let most = |field: Field| u64::from(field.max()) + 1;
        let (wrap, step) = (parts.iteration_wrap, parts.iteration_step);
        bd.set(wrap, within("size", Axis::Iteration, size, 1, most(wrap))? - 1)?;
        bd.set(step, self.in_words("stride", Axis::Iteration, stride, 1, most(step))? - 1)?;
        bd.set(parts.iteration_current, current)
    }
}

pub(super) fn within(
    what: &'static str,
    axis: Axis,
    value: i128,
    min: u64,
    max: u64,
) -> Result<u64> {
    let fitting = u64::try_from(value).ok().filter(|value| (min..=max).contains(value));
    fitting.ok_or(DescriptorError::Range { what, axis, value, min, max })
}
