//! The words that a BD visits, as sizes and strides in one normal form, so that two patterns
//! are compared, and their extent is found, without listing addresses.

use crate::hw::device::TileKind;

use super::replay::Bd;

/// Counts and strides are in 32-bit words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Dim {
    pub size: u64,
    pub stride: u64,
}

/// One run of a BD: the first `length` words of the nest of `dims`.
///
/// No dimension but a lone one has size 1, and none could be merged with the one inside it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pattern {
    pub length: u64,
    /// Innermost first.
    dims: [Dim; 4],
    rank: usize,
}

impl Pattern {
    /// `None` if the stream has not set every field that matters.
    #[inline]
    pub fn of(bd: &Bd) -> Option<Self> {
        Self::on(TileKind::Shim, bd)
    }

    #[inline(always)]
    pub fn on(kind: TileKind, bd: &Bd) -> Option<Self> {
        let parts = &kind.layout().parts;
        let length = u64::from(bd.get(parts.length)?);
        let mut pattern = Self { length, ..Self::default() };
        let mut covered = 1;
        for (dim, &step) in parts.steps.iter().enumerate() {
            if covered >= length {
                break;
            }
            let needed = length.div_ceil(covered);
            let size = match parts.wraps.get(dim).map_or(Some(0), |&wrap| bd.get(wrap))? {
                0 => needed,
                wrap => needed.min(wrap.into()),
            };
            covered *= size;
            if size > 1 {
                pattern.wrap_in(Dim { size, stride: u64::from(bd.get(step)?) + 1 });
            }
        }
        if pattern.rank == 0 {
            pattern.wrap_in(Dim { size: length, stride: 1 });
        }
        // A merge can leave the outermost size larger than the length needs.
        let (outer, inner) = pattern.dims[..pattern.rank].split_last_mut()?;
        outer.size = length.div_ceil(inner.iter().map(|dim| dim.size).product());
        Some(pattern)
    }

    /// Innermost first.
    pub fn dims(&self) -> &[Dim] {
        &self.dims[..self.rank]
    }

    /// The words that it visits, from the BD's address.
    pub fn offsets(&self) -> impl Iterator<Item = u64> {
        (0..self.length).map(|index| {
            let step =
                |(left, sum), dim: &Dim| (left / dim.size, sum + left % dim.size * dim.stride);
            self.dims().iter().fold((index, 0), step).1
        })
    }

    /// Whether the length stops short of the last word of the nest.
    pub fn is_cut_short(&self) -> bool {
        self.dims().iter().map(|dim| dim.size).product::<u64>() != self.length
    }

    /// Words from the first that it visits to just past the highest.
    #[inline]
    pub fn span(&self) -> u64 {
        if self.length == 0 {
            0
        } else if self.is_cut_short() {
            highest(self.dims(), self.length) + 1
        } else {
            self.dims().iter().map(|dim| (dim.size - 1) * dim.stride).sum::<u64>() + 1
        }
    }

    #[inline]
    fn wrap_in(&mut self, outer: Dim) {
        match self.dims[..self.rank].last_mut() {
            Some(inner) if inner.size * inner.stride == outer.stride => inner.size *= outer.size,
            _ => {
                self.dims[self.rank] = outer;
                self.rank += 1;
            }
        }
    }
}

/// The highest offset among the first `count` of a nest.
fn highest(dims: &[Dim], count: u64) -> u64 {
    let Some((outer, inner)) = dims.split_last() else {
        return 0;
    };
    let row: u64 = inner.iter().map(|dim| dim.size).product();
    let last = (count - 1) / row;
    let in_last = last * outer.stride + highest(inner, count - last * row);
    let before = last.checked_sub(1).map(|index| index * outer.stride + highest(inner, row));
    in_last.max(before.unwrap_or(0))
}

/// Where each run of a BD starts: run `k` is `(first + k) % size * stride` words on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Iteration {
    pub size: u64,
    pub stride: u64,
    pub first: u64,
}

impl Iteration {
    #[inline]
    pub fn of(bd: &Bd) -> Option<Self> {
        Self::on(TileKind::Shim, bd)
    }

    #[inline(always)]
    pub fn on(kind: TileKind, bd: &Bd) -> Option<Self> {
        let parts = &kind.layout().parts;
        let size = u64::from(bd.get(parts.iteration_wrap)?) + 1;
        let stride = u64::from(bd.get(parts.iteration_step)?) + 1;
        Some(Self { size, stride, first: u64::from(bd.get(parts.iteration_current)?) % size })
    }

    pub fn start(&self, run: u64) -> u64 {
        (self.first + run) % self.size * self.stride
    }

    /// The highest start among `runs` runs.
    pub fn highest(&self, runs: u64) -> u64 {
        ((self.first + runs).min(self.size) - 1) * self.stride
    }
}

/// Bytes from a BD's address to just past the highest that `runs` runs of it touch.
pub fn span_bytes(bd: &Bd, runs: u16) -> Option<u64> {
    let (pattern, iteration) = Pattern::of(bd).zip(Iteration::of(bd))?;
    Some(if pattern.length == 0 {
        0
    } else {
        4 * (pattern.span() + iteration.highest(runs.into()))
    })
}
