//! The raw builder. Ops arrive as the name of their schema and their fields in its order.
//!
//! Converting an argument can run Python code, and with it another thread. So a builder is borrowed
//! only once all are converted, which makes each call atomic.

use std::sync::Arc;

use aiekit_core::txn::bulk::{Batch, Column};
use aiekit_core::txn::error::in_range;
use aiekit_core::txn::fields::{Field, Schema, Values};
use aiekit_core::txn::op::{Padding, opcode};
use aiekit_core::txn::{self, Flow, Version};
use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyInt, PyList, PyTuple};

use super::convert::{device_info, integer, refused, word, words};
use super::stream::Stream;

/// `finish` gives its words away without a copy. They are copied back only if building goes on
/// while the stream is still in use.
#[pyclass(module = "aiekit._native.txn")]
pub struct Builder {
    building: txn::Builder,
    finished: Option<Arc<txn::Stream>>,
}

#[derive(FromPyObject)]
enum Numbers<'py> {
    Words(PyReadonlyArray1<'py, u32>),
    Signed(PyReadonlyArray1<'py, i64>),
    Wide(PyReadonlyArray1<'py, u64>),
    One(Bound<'py, PyAny>),
}

/// Name, a column for each field, rows of data, and whether to fold.
type BatchRow<'py> = (String, Vec<Numbers<'py>>, PyReadonlyArray2<'py, u32>, bool);

#[pymethods]
impl Builder {
    #[new]
    fn new(info: &Bound<'_, PyAny>) -> PyResult<Self> {
        Ok(Self { building: txn::Builder::new(device_info(info)?), finished: None })
    }

    /// Goes on after the ops of `stream`.
    #[staticmethod]
    fn after(stream: &Stream) -> Self {
        Self {
            building: txn::Builder::new(stream.core.info()),
            finished: Some(stream.core.clone()),
        }
    }

    /// Appends one op, or returns false unless its fields and its list of data are plain `int`s.
    fn push(
        this: &Bound<'_, Self>,
        name: &str,
        fields: &Bound<'_, PyTuple>,
        data: &Bound<'_, PyAny>,
        fold: bool,
    ) -> PyResult<bool> {
        let data = match data.cast::<PyList>() {
            Ok(list) => list.to_tuple(),
            Err(_) => match data.cast::<PyTuple>() {
                Ok(tuple) => tuple.clone(),
                Err(_) => return Ok(false),
            },
        };
        let mut numbers = fields.iter_borrowed().chain(data.iter_borrowed());
        if !numbers.all(|number| number.is_instance_of::<PyInt>()) {
            return Ok(false);
        }
        let (schema, version) = (schema(name)?, this.borrow().building.info().version);
        let mut values = values(schema, fields, |field| argument_max(schema, field, version))?;
        if fold {
            values[2] = txn::folded(values[1], values[2], Flow::Xclbin).map_err(refused)?;
        }
        let mut words = Vec::with_capacity(data.len());
        for number in data.iter_borrowed() {
            words.push(word("data", &number)?);
        }
        let op = schema.op(&values, &words, version).map_err(refused)?;
        this.borrow_mut().resume().push(op).map_err(refused)?;
        Ok(true)
    }

    /// Appends a decoded op, whose fields may use all of their width on the wire.
    fn push_padded(
        this: &Bound<'_, Self>,
        name: &str,
        fields: &Bound<'_, PyTuple>,
        size: Option<&Bound<'_, PyAny>>,
        bits: Vec<(Bound<'_, PyAny>, Bound<'_, PyAny>)>,
    ) -> PyResult<()> {
        let (schema, version) = (schema(name)?, this.borrow().building.info().version);
        let values = values(schema, fields, |field| field.max(version))?;
        let data = match fields.get_item(schema.fields.len()) {
            Ok(data) => words("data", &data)?,
            Err(_) => Vec::new(),
        };
        let bits = bits.iter().map(|(at, bits)| Ok((word("padding", at)?, word("padding", bits)?)));
        let padding = Padding {
            size: size.map(|size| word("op_size", size)).transpose()?,
            bits: bits.collect::<PyResult<_>>()?,
        };
        let op = schema.op(&values, &data, version).map_err(refused)?;
        this.borrow_mut().resume().push_padded(op, &padding).map_err(refused)
    }

    /// Appends `rounds` rounds of one op from each batch. Arrays must have that length.
    fn extend(this: &Bound<'_, Self>, rows: Vec<BatchRow<'_>>, rounds: usize) -> PyResult<()> {
        let version = this.borrow().building.info().version;
        let mut batches = Vec::new();
        let mut folds = Vec::new();
        for (name, numbers, data, fold) in &rows {
            let schema = schema(name)?;
            let columns = schema.fields.iter().zip(numbers).map(|(field, numbers)| {
                column(field.name, numbers, argument_max(schema, field, version))
            });
            let columns = columns.collect::<PyResult<Vec<_>>>()?;
            let (data, data_words) = (data.as_slice()?, data.shape()[1]);
            if *fold && let Some(column) = folded(columns[1], columns[2], rounds)? {
                folds.push((batches.len(), column));
            }
            batches.push(Batch { schema, columns, data, data_words });
        }
        for (batch, column) in &folds {
            batches[*batch].columns[2] = Column::Wide(column);
        }
        this.borrow_mut().resume().extend(&batches, rounds).map_err(refused)
    }

    fn op_count(&self) -> usize {
        self.finished.as_ref().map_or(self.building.op_count(), |stream| stream.op_count())
    }

    fn size_bytes(&self) -> usize {
        self.finished.as_ref().map_or(self.building.size_bytes(), |stream| stream.bytes().len())
    }

    fn finish(&mut self) -> PyResult<Stream> {
        let stream = match self.finished.take() {
            Some(stream) => stream,
            None => {
                let empty = txn::Builder::new(self.building.info());
                Arc::new(std::mem::replace(&mut self.building, empty).finish().map_err(refused)?)
            }
        };
        Ok(self.finished.insert(stream).clone().into())
    }
}

impl Builder {
    pub fn resume(&mut self) -> &mut txn::Builder {
        if let Some(stream) = self.finished.take() {
            self.building = Arc::unwrap_or_clone(stream).into();
        }
        &mut self.building
    }
}

fn schema(name: &str) -> PyResult<&'static Schema> {
    Schema::named(name).ok_or_else(|| refused(format!("{name:?} is no op")))
}

/// Register addresses and argument indices are 32 bits, though version 0.1 has room for 64.
fn argument_max(schema: &Schema, field: &Field, version: Version) -> u64 {
    let narrow = matches!(field.name, "addr" | "arg_idx") && schema.opcode != opcode::LOADPDI;
    field.max(version).min(if narrow { u32::MAX.into() } else { u64::MAX })
}

fn values(
    schema: &Schema,
    given: &Bound<'_, PyTuple>,
    max: impl Fn(&Field) -> u64,
) -> PyResult<Values> {
    let mut values = Values::default();
    for ((field, given), value) in schema.fields.iter().zip(given.iter_borrowed()).zip(&mut values)
    {
        *value = integer(field.name, &given, max(field))?;
    }
    Ok(values)
}

fn column<'a>(name: &'static str, numbers: &'a Numbers, max: u64) -> PyResult<Column<'a>> {
    fn checked<'a, T: bytemuck::Pod + Into<i128>>(
        name: &'static str,
        values: &'a [T],
        allowed_bits: u64,
        max: u64,
    ) -> PyResult<Column<'a>> {
        let wide: &[u64] = bytemuck::cast_slice(values);
        if wide.iter().fold(0, |bits, value| bits | value) & !allowed_bits != 0 {
            let check = |&value: &T| in_range(name, value, 0, max).map(drop);
            values.iter().try_for_each(check).map_err(refused)?;
        }
        Ok(Column::Wide(wide))
    }
    match numbers {
        Numbers::One(value) => integer(name, value, max).map(Column::Same),
        Numbers::Words(values) => Ok(Column::Words(values.as_slice()?)),
        Numbers::Wide(values) => checked(name, values.as_slice()?, max, max),
        Numbers::Signed(values) => checked(name, values.as_slice()?, max & i64::MAX as u64, max),
    }
}

/// The offsets with the fold, or `None` if no argument needs it.
fn folded(args: Column, offsets: Column, rounds: usize) -> PyResult<Option<Vec<u64>>> {
    if (0..rounds).all(|round| Flow::Xclbin.fold(args.get(round)) == 0) {
        return Ok(None);
    }
    let sum = |round| txn::folded(args.get(round), offsets.get(round), Flow::Xclbin);
    (0..rounds).map(sum).collect::<Result<_, _>>().map(Some).map_err(refused)
}
