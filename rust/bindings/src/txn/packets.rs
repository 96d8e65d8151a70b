//! Control packets.

use std::collections::BTreeMap;
use std::sync::Arc;

use aiekit_core::txn::analysis::packets::{Buffer, deliver};
use aiekit_core::txn::packet::{self, FIELDS, Framing, Packet};
use aiekit_core::txn::text;
use pyo3::prelude::*;

use super::convert::{DecodeError, integer, refused, words, write_to};
use super::stream::Stream;

#[pyclass(frozen, module = "aiekit._native.txn")]
pub struct Packets(pub packet::Packets);

/// The fields in the order of `FIELDS`, and the data.
type PacketRow = ([u64; FIELDS.len()], Vec<u32>);

#[pymethods]
impl Packets {
    fn framing(&self) -> &'static str {
        self.0.framing().name()
    }

    fn count(&self) -> usize {
        self.0.iter().count()
    }

    fn to_bytes(&self) -> &[u8] {
        self.0.bytes()
    }

    /// Up to `count` packets from a byte offset, and the offset after them.
    fn rows(&self, mut offset: usize, count: usize) -> (Vec<PacketRow>, usize) {
        let packets = self.0.iter_from(offset).take(count).map(|(packet, next)| {
            offset = next;
            (packet.values, packet.data.to_vec())
        });
        (packets.collect(), offset)
    }

    fn write_text(&self, write: &Bound<'_, PyAny>) -> PyResult<()> {
        write_to(write, |out| text::format_packets(&self.0, out))
    }
}

/// Each packet is an object with the attributes that `FIELDS` names, and `data`.
#[pyfunction]
pub fn encode_packets(packets: &Bound<'_, PyAny>, framing: &str) -> PyResult<Packets> {
    let framing = Framing::named(framing)
        .ok_or_else(|| refused("framing must be packed, padded32 or no_stream_header"))?;
    let mut encoded = packet::Packets::new(framing);
    for packet in packets.try_iter()? {
        let packet = packet?;
        let mut values = [0; FIELDS.len()];
        for (field, value) in FIELDS.iter().zip(&mut values) {
            *value = integer(field.name, &packet.getattr(field.name)?, u64::MAX)?;
        }
        let data = words("data", &packet.getattr("data")?)?;
        encoded.push(Packet { values, data: &data }).map_err(refused)?;
    }
    Ok(Packets(encoded))
}

/// The same stream, whose replay applies the packets.
#[pyfunction]
pub fn with_packets(
    py: Python<'_>,
    stream: &Stream,
    packets: &Packets,
    arg: Option<u64>,
    patches: BTreeMap<u64, (u64, u64)>,
) -> PyResult<Stream> {
    let buffer =
        Buffer { words: bytemuck::cast_slice(packets.0.bytes()), arg, patches, flow: None };
    let delivered = py.detach(|| deliver(&stream.core, &buffer));
    let delivered = delivered.map_err(|error| DecodeError::new_err(error.to_string()))?;
    let mut core = stream.core.clone();
    Arc::make_mut(&mut core).companions_mut().delivered = Some(delivered);
    Ok(core.into())
}
