//! Many ops from columns of numbers: one round of ops is encoded once, copied, and the columns are
//! scattered over the copies.

use super::encode::Builder;
use super::fields::{Schema, Values};
use crate::txn::error::{EncodeError, in_range};

/// Words filled between two passes of the columns, so that they stay in the first-level cache.
const BLOCK_WORDS: usize = 4096;

/// One field of an op over all rounds.
#[derive(Clone, Copy, Debug)]
pub enum Column<'a> {
    Same(u64),
    Words(&'a [u32]),
    Wide(&'a [u64]),
}

impl Column<'_> {
    #[inline]
    pub fn get(&self, round: usize) -> u64 {
        match self {
            Self::Same(value) => *value,
            Self::Words(values) => values[round].into(),
            Self::Wide(values) => values[round],
        }
    }
}

/// One op of each round.
#[derive(Clone, Debug)]
pub struct Batch<'a> {
    pub schema: &'static Schema,
    /// In the order of the schema's fields.
    pub columns: Vec<Column<'a>>,
    /// `data_words` for each round, or the same for all.
    pub data: &'a [u32],
    pub data_words: usize,
}

/// Where the values of a column go in each round.
enum Scatter<'a> {
    Words { word: usize, shift: u32, values: &'a [u32] },
    Wide { word: usize, shift: u32, values: &'a [u64], two_words: bool },
    Data { word: usize, length: usize, values: &'a [u32] },
}

impl Builder {
    /// Appends `rounds` rounds, each with one op of every batch in turn.
    ///
    /// # Panics
    /// If a column, or data that differs between rounds, is shorter than `rounds`.
    pub fn extend(&mut self, batches: &[Batch], rounds: usize) -> Result<(), EncodeError> {
        if rounds == 0 || batches.is_empty() {
            return Ok(());
        }
        let (round, scatters) = self.first_round(batches)?;
        self.check_room(round.len().saturating_mul(rounds))?;
        crate::txn::buffers::reserve(&mut self.words, round.len() * rounds);
        let block_rounds = BLOCK_WORDS.div_ceil(round.len()).min(rounds);
        let block = round.repeat(block_rounds);
        for first in (0..rounds).step_by(block_rounds) {
            let start = self.words.len();
            self.words.extend_from_slice(&block[..round.len() * block_rounds.min(rounds - first)]);
            for scatter in &scatters {
                scatter.fill(self.words[start..].chunks_exact_mut(round.len()), first);
            }
        }
        self.op_count += rounds * batches.len();
        Ok(())
    }

    /// Checks every value, and encodes a round with zeros where the columns go.
    fn first_round<'a>(
        &self,
        batches: &[Batch<'a>],
    ) -> Result<(Vec<u32>, Vec<Scatter<'a>>), EncodeError> {
        let version = self.info.version;
        let mut round = Self { words: Vec::new(), op_count: 0, info: self.info };
        let mut scatters = Vec::new();
        for &Batch { schema, ref columns, data, data_words } in batches {
            let mut same = Values::default();
            for ((field, &column), same) in schema.fields.iter().zip(columns).zip(&mut same) {
                let max = field.max(version);
                let largest = match column {
                    Column::Same(value) => {
                        *same = value;
                        continue;
                    }
                    Column::Words(_) if max >= u32::MAX.into() => None,
                    Column::Words(values) => values.iter().copied().max().map(u64::from),
                    Column::Wide(values) => values.iter().copied().max(),
                };
                in_range(field.name, largest.unwrap_or(0), 0, max)?;
                let Some((word, shift)) = schema.locate(field.name, version) else {
                    continue;
                };
                let (word, two_words) = (round.words.len() + word, max > u32::MAX.into());
                scatters.extend(match column {
                    Column::Same(_) => None,
                    Column::Words(values) => Some(Scatter::Words { word, shift, values }),
                    Column::Wide(values) => Some(Scatter::Wide { word, shift, values, two_words }),
                });
            }
            round.push(schema.op(&same, &data[..data_words], version)?)?;
            if data.len() > data_words {
                let word = round.words.len() - data_words;
                scatters.push(Scatter::Data { word, length: data_words, values: data });
            }
        }
        Ok((round.words, scatters))
    }
}

impl Scatter<'_> {
    fn fill<'a>(&self, rounds: impl Iterator<Item = &'a mut [u32]>, first: usize) {
        match *self {
            Self::Words { word, shift, values } => {
                for (index, round) in (first..).zip(rounds) {
                    round[word] |= values[index] << shift;
                }
            }
            Self::Wide { word, shift, values, two_words } => {
                for (index, round) in (first..).zip(rounds) {
                    round[word] |= (values[index] as u32) << shift;
                    if two_words {
                        round[word + 1] = (values[index] >> 32) as u32;
                    }
                }
            }
            Self::Data { word, length, values } => {
                for (index, round) in (first..).zip(rounds) {
                    round[word..][..length].copy_from_slice(&values[index * length..][..length]);
                }
            }
        }
    }
}
