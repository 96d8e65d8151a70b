//! xclbins. The partition crosses in one shape both ways.

use aiekit_core::containers::error::FormatError;
use aiekit_core::containers::xclbin::{self, Group, Image, Partition, Xclbin, tables};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::damaged;
use crate::txn::convert::refused;

/// Name, type, PDI id, kernel ids and earlier groups.
type GroupRow = (String, u8, u64, Vec<u64>, Vec<u64>);
/// UUID, PDI and groups.
type ImageRow<'py> = ([u8; 16], Bound<'py, PyBytes>, Vec<GroupRow>);
/// `kernel:instance`, id, functional type, and each buffer with whether it is in SRAM.
type KernelRow = (String, u32, u32, Vec<(u32, bool)>);

#[derive(FromPyObject, IntoPyObject)]
#[pyo3(from_item_all)]
pub struct PartitionFacts<'py> {
    name: String,
    operations_per_cycle: u32,
    fingerprints: (u64, u64),
    columns: u16,
    start_columns: Vec<u16>,
    commit: Option<String>,
    images: Vec<ImageRow<'py>>,
}

#[derive(IntoPyObject)]
pub struct Facts<'py> {
    uuid: [u8; 16],
    version: (u8, u8, u16),
    mode: u16,
    /// Kind, name, offset and size.
    sections: Vec<(u32, String, u64, usize)>,
    partition: Option<PartitionFacts<'py>>,
    ips: Vec<String>,
    connections: Vec<(String, u32, String)>,
}

#[pyfunction]
pub fn read_xclbin<'py>(py: Python<'py>, file: &[u8]) -> PyResult<Facts<'py>> {
    let read = || -> Result<_, FormatError> {
        let xclbin = Xclbin::decode(file)?;
        Ok((xclbin.partition()?, xclbin.ips()?, xclbin.connections()?, xclbin))
    };
    let (partition, ips, connections, xclbin) = py.detach(read).map_err(damaged)?;
    let group = |it: Group| (it.name, it.kind, it.pdi_id, it.kernel_ids, it.pre_groups);
    let image =
        |it: Image| (it.uuid, PyBytes::new(py, it.pdi), it.groups.into_iter().map(group).collect());
    let sections = xclbin.sections.iter();
    let sections = sections.map(|it| (it.header.kind, it.name(), it.header.offset, it.bytes.len()));
    Ok(Facts {
        uuid: xclbin.header.uuid,
        version: (xclbin.header.major, xclbin.header.minor, xclbin.header.patch),
        mode: xclbin.header.mode,
        sections: sections.collect(),
        partition: partition.map(|partition| PartitionFacts {
            name: partition.name,
            operations_per_cycle: partition.operations_per_cycle,
            fingerprints: partition.fingerprints.into(),
            columns: partition.columns,
            start_columns: partition.start_columns,
            commit: partition.commit,
            images: partition.images.into_iter().map(image).collect(),
        }),
        ips: ips.into_iter().map(|ip| ip.name).collect(),
        connections,
    })
}

#[pyfunction]
pub fn build_xclbin(
    py: Python<'_>,
    partition: PartitionFacts<'_>,
    kernels: Vec<KernelRow>,
    xml: &[u8],
) -> PyResult<Vec<u8>> {
    let group = |(name, kind, pdi_id, kernel_ids, pre_groups)| Group {
        name,
        kind,
        pdi_id,
        kernel_ids,
        pre_groups,
    };
    let images = partition.images.iter().map(|(uuid, pdi, groups)| Image {
        uuid: *uuid,
        pdi: pdi.as_bytes(),
        groups: groups.iter().cloned().map(group).collect(),
    });
    let partition = Partition {
        name: partition.name,
        operations_per_cycle: partition.operations_per_cycle,
        fingerprints: partition.fingerprints.into(),
        columns: partition.columns,
        start_columns: partition.start_columns,
        commit: partition.commit,
        images: images.collect(),
    };
    let kernel = |(name, id, functional, buffers)| tables::Kernel { name, id, functional, buffers };
    let kernels: Vec<_> = kernels.into_iter().map(kernel).collect();
    py.detach(|| Xclbin::build(&partition, &kernels, xml)).map_err(refused)
}

#[pyfunction]
pub fn uuid_of(content: &[u8]) -> [u8; 16] {
    xclbin::uuid_of(content)
}
