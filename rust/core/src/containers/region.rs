//! Bounds-checked access to a file's parts, which may not overlap.

use std::borrow::Cow;

use bytemuck::Pod;

use super::error::{FormatError, at_most};
use super::limits::{MAX_BYTES, MAX_NAMES_BYTES};

/// Bytes that belong to no part, and their offset.
pub(super) type Gap<'a> = (usize, &'a [u8]);

pub(super) struct Region<'a> {
    whole: &'static str,
    bytes: &'a [u8],
    claims: Vec<(usize, usize, &'static str)>,
    claimed: usize,
}

impl<'a> Region<'a> {
    pub fn new(whole: &'static str, bytes: &'a [u8]) -> Result<Self, FormatError> {
        at_most("bytes", bytes.len() as u64, MAX_BYTES)?;
        Ok(Self { whole, bytes, claims: Vec::new(), claimed: 0 })
    }

    pub fn peek(
        &self,
        part: &'static str,
        offset: u64,
        size: u64,
    ) -> Result<&'a [u8], FormatError> {
        let (whole, len) = (self.whole, self.bytes.len());
        match offset.checked_add(size) {
            _ if size == 0 => Ok(&self.bytes[..0]),
            Some(end) if end <= len as u64 => Ok(&self.bytes[offset as usize..end as usize]),
            _ => Err(FormatError::Outside { whole, len, part, offset, size }),
        }
    }

    /// As `peek`, for bytes that no other part may have.
    pub fn take(
        &mut self,
        part: &'static str,
        offset: u64,
        size: u64,
    ) -> Result<&'a [u8], FormatError> {
        let bytes = self.peek(part, offset, size)?;
        if !bytes.is_empty() {
            self.claims.push((offset as usize, bytes.len(), part));
            self.claimed += bytes.len();
        }
        // Stopping here bounds the work on a file whose many parts are all the same bytes.
        if self.claimed > self.bytes.len() {
            return Err(FormatError::Overlap { whole: self.whole, part, offset: offset as usize });
        }
        Ok(bytes)
    }

    pub fn record<T: Pod>(&mut self, part: &'static str, offset: u64) -> Result<T, FormatError> {
        self.take(part, offset, size_of::<T>() as u64).map(bytemuck::pod_read_unaligned)
    }

    pub fn table<T: Pod>(
        &mut self,
        part: &'static str,
        offset: u64,
        count: u32,
        limit: usize,
    ) -> Result<Vec<T>, FormatError> {
        let bytes = self.take(part, offset, u64::from(count) * size_of::<T>() as u64)?;
        at_most("entries", count.into(), limit).map_err(|error| error.within(part))?;
        Ok(records(bytes).collect())
    }

    /// What no part has taken, or the first overlap.
    pub fn gaps(mut self) -> Result<Vec<Gap<'a>>, FormatError> {
        self.claims.sort_unstable();
        self.claims.push((self.bytes.len(), 0, "the end"));
        let (mut gaps, mut end) = (Vec::new(), 0);
        for (offset, size, part) in self.claims {
            if offset < end {
                return Err(FormatError::Overlap { whole: self.whole, part, offset });
            }
            if offset > end {
                gaps.push((end, &self.bytes[end..offset]));
            }
            end = offset + size;
        }
        Ok(gaps)
    }
}

/// A table of NUL-terminated names.
pub(super) struct Names<'a> {
    table: &'a [u8],
    longest: usize,
    read_bytes: usize,
}

impl<'a> Names<'a> {
    pub fn new(table: &'a [u8], longest: usize) -> Self {
        Self { table, longest, read_bytes: 0 }
    }

    pub fn at(&mut self, offset: u32) -> Result<String, FormatError> {
        let rest = self.table.get(offset as usize..).unwrap_or_default();
        let length = rest.iter().take(self.longest + 1).position(|&byte| byte == 0);
        let name = &rest[..length.ok_or(FormatError::Name(self.longest))?];
        self.read_bytes += name.len();
        at_most("bytes of names", self.read_bytes as u64, MAX_NAMES_BYTES)?;
        Ok(String::from_utf8_lossy(name).into_owned())
    }
}

/// The name in a field of fixed size.
pub(super) fn field_text(field: &[u8]) -> String {
    String::from_utf8_lossy(field.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}

/// The whole records of `bytes`.
pub(super) fn records<T: Pod>(bytes: &[u8]) -> impl ExactSizeIterator<Item = T> {
    bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned)
}

/// The whole words of `bytes`, copied only if they are not aligned.
pub(super) fn words(bytes: &[u8]) -> Cow<'_, [u32]> {
    let whole = &bytes[..bytes.len() / 4 * 4];
    bytemuck::try_cast_slice(whole).map_or_else(|_| records(whole).collect(), Cow::Borrowed)
}

pub(super) fn put<T: Pod>(out: &mut [u8], offset: usize, items: &[T]) {
    if !items.is_empty() {
        out[offset..][..size_of_val(items)].copy_from_slice(bytemuck::cast_slice(items));
    }
}
