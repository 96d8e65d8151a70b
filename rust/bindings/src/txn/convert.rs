//! Python's values to the core's, and the core's errors to `aiekit.txn`'s.

use std::fmt::{self, Display};

use aiekit_core::hw::device::Device;
use aiekit_core::txn::{DeviceInfo, Flow, Version, error};
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes};

pyo3::import_exception!(aiekit.txn.errors, DecodeError);
pyo3::import_exception!(aiekit.txn.errors, EncodeError);

pub fn refused(reason: impl Display) -> PyErr {
    EncodeError::new_err(reason.to_string())
}

pub fn undecodable(error: error::DecodeError) -> PyErr {
    DecodeError::new_err((error.to_string(), error.offset, error.op))
}

pub fn unreadable(error: error::TextError) -> PyErr {
    DecodeError::new_err((error.to_string(), None::<usize>, None::<u32>, error.line))
}

/// `value` if it is an integer in `0..=max`, and otherwise an error that names the field.
pub fn integer(field: &'static str, value: &Bound<'_, PyAny>, max: u64) -> PyResult<u64> {
    match value.extract::<u64>() {
        Ok(number) => error::in_range(field, number, 0, max).map_err(refused),
        Err(_) => Err(refused(format!(
            "{field} is {:.60}, outside its range of 0 to {max}",
            shown(value)
        ))),
    }
}

/// Python refuses to print an integer of thousands of digits.
fn shown(value: &Bound<'_, PyAny>) -> String {
    value.repr().map_or("huge".into(), |text| text.to_string())
}

pub fn byte(field: &'static str, value: &Bound<'_, PyAny>) -> PyResult<u8> {
    integer(field, value, u8::MAX.into()).map(|value| value as u8)
}

pub fn word(field: &'static str, value: &Bound<'_, PyAny>) -> PyResult<u32> {
    integer(field, value, u32::MAX.into()).map(|value| value as u32)
}

pub fn words(field: &'static str, values: &Bound<'_, PyAny>) -> PyResult<Vec<u32>> {
    if values.is_instance_of::<PyBytes>() || values.is_instance_of::<PyByteArray>() {
        return Err(refused(format!("{field} must be a list of words, not bytes")));
    }
    let items = values.try_iter().map_err(|_| refused(format!("{field} must be a list of words")));
    items?.map(|item| word(field, &item?)).collect()
}

/// The fields of Python's `DeviceInfo`, in order.
pub type InfoRow = (u8, u8, u8, u8, u8, u8, u16);

pub fn info_row(info: DeviceInfo) -> InfoRow {
    let (major, minor) = info.version.numbers();
    (major, minor, info.dev_gen, info.rows, info.cols, info.memtile_rows, info.padding)
}

pub fn device_info(info: &Bound<'_, PyAny>) -> PyResult<DeviceInfo> {
    let field = |name| byte(name, &info.getattr(name)?);
    Ok(DeviceInfo {
        version: Version::new(field("major")?, field("minor")?).map_err(refused)?,
        dev_gen: field("dev_gen")?,
        rows: field("num_rows")?,
        cols: field("num_cols")?,
        memtile_rows: field("num_memtile_rows")?,
        padding: integer("padding", &info.getattr("padding")?, u16::MAX.into())? as u16,
    })
}

pub fn device(name: &str) -> PyResult<Device> {
    Device::named(name).ok_or_else(|| refused(format!("{name:?} is no device")))
}

pub fn flow(name: &Bound<'_, PyAny>) -> PyResult<Flow> {
    match name.extract() {
        Ok("xclbin") => Ok(Flow::Xclbin),
        Ok("elf") => Ok(Flow::Elf),
        Ok("instruction-elf") => Ok(Flow::InstructionElf),
        _ => Err(refused(format!(
            "flow is {:.60}, but must be 'xclbin' or 'elf' or 'instruction-elf'",
            shown(name)
        ))),
    }
}

/// Hands text to a Python function in pieces, so that a long listing is never whole in memory.
pub fn write_to(
    write: &Bound<'_, PyAny>,
    produce: impl FnOnce(&mut Pieces) -> fmt::Result,
) -> PyResult<()> {
    let mut pieces = Pieces { write, pending: String::new(), failure: None };
    let _ = produce(&mut pieces).and_then(|()| pieces.flush());
    pieces.failure.map_or(Ok(()), Err)
}

pub struct Pieces<'a, 'py> {
    write: &'a Bound<'py, PyAny>,
    pending: String,
    failure: Option<PyErr>,
}

impl Pieces<'_, '_> {
    fn flush(&mut self) -> fmt::Result {
        let written = self.write.call1((&self.pending,));
        self.pending.clear();
        self.failure = written.and_then(|_| self.write.py().check_signals()).err();
        if self.failure.is_some() { Err(fmt::Error) } else { Ok(()) }
    }
}

impl fmt::Write for Pieces<'_, '_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.pending.push_str(text);
        if self.pending.len() < 1 << 16 { Ok(()) } else { self.flush() }
    }
}
