//! `aiekit._native.txn`.

mod builder;
pub mod convert;
mod packets;
mod patch;
mod pool;
mod read;
mod schedule;
mod splice;
pub mod stream;
mod views;

use std::collections::HashMap;

use aiekit_core::txn::fields::{SCHEMAS, Schema};
use aiekit_core::txn::{MAX_BYTES, lint, op};
use pyo3::prelude::*;

pub use stream::Stream;

pub fn fill(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("MAX_BYTES", MAX_BYTES)?;
    module.add("OPCODES", op::opcode::ALL.to_vec())?;
    module.add("FIELDS", field_names())?;
    module.add("DEFAULT_INFO", convert::info_row(op::DeviceInfo::default()))?;
    let rules = lint::RULES.iter().map(|rule| (rule.code, (rule.cause, rule.fix)));
    module.add("RULES", rules.collect::<HashMap<_, _>>())?;
    module.add_class::<builder::Builder>()?;
    module.add_class::<packets::Packets>()?;
    module.add_class::<pool::BdPool>()?;
    module.add_class::<stream::Stream>()?;
    module.add_class::<patch::Site>()?;
    module.add_class::<schedule::Scheduler>()?;
    module.add_class::<views::Transfers>()?;
    module.add_function(wrap_pyfunction!(patch::bind, module)?)?;
    module.add_function(wrap_pyfunction!(patch::origins, module)?)?;
    module.add_function(wrap_pyfunction!(splice::splice, module)?)?;
    module.add_function(wrap_pyfunction!(views::summarize, module)?)?;
    module.add_function(wrap_pyfunction!(views::findings, module)?)?;
    module.add_function(wrap_pyfunction!(views::differences, module)?)?;
    module.add_function(wrap_pyfunction!(views::moment, module)?)?;
    module.add_function(wrap_pyfunction!(views::late_pushes, module)?)?;
    module.add_function(wrap_pyfunction!(packets::with_packets, module)?)?;
    module.add_function(wrap_pyfunction!(views::register_name, module)?)?;
    module.add_function(wrap_pyfunction!(views::sync_channel, module)?)?;
    module.add_function(wrap_pyfunction!(packets::encode_packets, module)?)?;
    module.add_function(wrap_pyfunction!(read::to_text, module)?)?;
    module.add_function(wrap_pyfunction!(read::read, module)?)?;
    module.add_function(wrap_pyfunction!(read::assemble, module)?)
}

/// The order in which each op's fields cross to and from Python.
fn field_names() -> HashMap<&'static str, Vec<&'static str>> {
    let names = |schema: &Schema| {
        let fields = schema.fields.iter().map(|field| field.name);
        (schema.name, fields.chain(schema.has_data.then_some("data")).collect())
    };
    SCHEMAS.iter().map(names).collect()
}
