//! Every stream in a file of any kind. A configuration counts as the stream of its writes.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use thiserror::Error;

use super::Kind;
use super::cdo::Cdo;
use super::elf::{Companions, Elf, Role};
use super::error::{FormatError, WriteError, at_most};
use super::limits::MAX_BYTES;
use super::pdi::{self, Pdi};
use super::writes::{Step, to_stream};
use super::xclbin::Xclbin;
use crate::hw::device::{Device, Family};
use crate::txn::container::{self, Container, Content, Entry};
use crate::txn::format::companions::Pdis;
use crate::txn::{DeviceInfo, Stream};

#[derive(Debug, Error)]
#[non_exhaustive]
pub enum ReadError {
    #[error(transparent)]
    Bare(#[from] container::ReadError),
    #[error(transparent)]
    Format(#[from] FormatError),
    #[error(transparent)]
    Writes(#[from] WriteError),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

pub type Entries = (Container, Vec<Entry>);

/// No field of a configuration names its device. Without `device`, its stream's header says npu2.
pub fn read(file: &[u8], device: Option<Device>) -> Result<Entries, ReadError> {
    let whole = Device { family: Family::Npu2, cols: Family::Npu2.cols() };
    let info = device.unwrap_or(whole).into();
    let (container, mut entries) = match Kind::of(file) {
        None => container::read(file)?,
        Some(Kind::Elf) => {
            let elf = Elf::decode(file)?;
            let (container, mut entries) = of_elf(&elf);
            attach_pdis(&elf, &mut entries, info);
            (container, entries)
        }
        Some(Kind::Cdo) => (Container::Cdo, vec![writes(Cdo::decode(file)?.steps(), info)?]),
        Some(Kind::Pdi) => (Container::Pdi, vec![writes(Pdi::decode(file)?.steps(), info)?]),
        Some(Kind::Xclbin) => {
            let info = |cols| device.unwrap_or(Device { cols, ..whole }).into();
            (Container::Xclbin, of_xclbin(&Xclbin::decode(file)?, info)?)
        }
    };
    assume(&mut entries, device);
    Ok((container, entries))
}

/// Reads a regular file.
pub fn read_path(path: &Path, device: Option<Device>) -> Result<Entries, ReadError> {
    let (file, mut start) = (fs::File::open(path)?, Vec::new());
    (&file).take(pdi::MAGIC.len() as u64).read_to_end(&mut start)?;
    if Kind::of(&start).is_some() {
        at_most("bytes", file.metadata()?.len(), MAX_BYTES)?;
        return read(&fs::read(path)?, device);
    }
    let (container, mut entries) = container::read_path(path)?;
    assume(&mut entries, device);
    Ok((container, entries))
}

/// What a reader should know of the configurations in a file that [`read`] accepts.
pub fn warnings(file: &[u8]) -> Vec<String> {
    let cut = |bytes| Pdi::decode(bytes).ok()?.warning();
    if Kind::of(file) != Some(Kind::Xclbin) {
        return cut(file).into_iter().collect();
    }
    let partition = Xclbin::decode(file).and_then(|xclbin| xclbin.partition());
    let images = partition.iter().flatten().flat_map(|partition| &partition.images).enumerate();
    let mut alike = BTreeMap::<_, Vec<_>>::new();
    for (index, image) in images {
        if let Some(warning) = cut(image.pdi) {
            alike.entry(warning).or_default().push(format!("pdi.{index}"));
        }
    }
    alike.into_iter().map(|(warning, names)| format!("{}: {warning}", names.join(", "))).collect()
}

fn assume(entries: &mut [Entry], device: Option<Device>) {
    for entry in entries {
        if let (Ok(Content::Stream(stream)), Some(device)) = (&mut entry.content, device) {
            stream.assume(device);
        }
    }
}

fn writes<'a>(
    steps: impl Iterator<Item = Step<'a>> + Clone,
    info: DeviceInfo,
) -> Result<Entry, WriteError> {
    Ok(Entry::unnamed(Content::Stream(to_stream(steps, info)?)))
}

fn of_xclbin(xclbin: &Xclbin, info: impl Fn(u8) -> DeviceInfo) -> Result<Vec<Entry>, ReadError> {
    let partition = xclbin.partition()?.filter(|partition| !partition.images.is_empty());
    let (partition, ips) = (partition.ok_or(FormatError::NoPdi)?, xclbin.ips()?);
    let kernels = ips.iter().rev().filter_map(|ip| Some((u64::from(ip.id?), ip.kernel())));
    let kernels: HashMap<_, _> = kernels.collect();
    let info = info(partition.columns.try_into().unwrap_or(u8::MAX));
    let mut entries = Vec::new();
    for (index, image) in partition.images.iter().enumerate() {
        let name = format!("pdi.{index}");
        let pdi = Pdi::decode(image.pdi).map_err(|error| error.within(&name))?;
        let entry = writes(pdi.steps(), info).map_err(|error| error.within(&name))?;
        let sequence = image.kernel_ids().find_map(|id| kernels.get(&id)).map(|it| printable(it));
        entries.push(Entry { section: Some(name), sequence, ..entry });
    }
    Ok(entries)
}

fn of_elf(elf: &Elf) -> Entries {
    let mut instances = HashMap::new();
    for instance in &elf.instances {
        instances.extend(instance.sections.iter().map(|&index| (index, &instance.name)));
    }
    let mut companions = Companions::of(elf);
    let entries = elf.sections().iter().enumerate().filter_map(|(index, section)| {
        let content = match section.role() {
            Role::Stream => Stream::decode(&section.bytes)
                .map(|stream| Content::Stream(companions.attach(index, stream))),
            Role::Packets => container::decode_packets(&section.bytes),
            Role::Pdi(_) | Role::Other => return None,
        };
        Some(Entry {
            section: Some(printable(&section.name)),
            sequence: instances.get(&index).map(|name| printable(name)),
            holds_packets: section.role() == Role::Packets,
            content,
        })
    });
    (if elf.is_full() { Container::FullElf } else { Container::Elf }, entries.collect())
}

/// Lets the streams of a full ELF be checked against the PDIs that they load. One that is damaged,
/// or transformed and so perhaps cut, stays unknown.
fn attach_pdis(elf: &Elf, entries: &mut [Entry], info: DeviceInfo) {
    let writes = elf.pdis().filter_map(|(id, section)| {
        let pdi = Pdi::decode(&section.bytes).ok().filter(|pdi| !pdi.is_transformed())?;
        Some((id, to_stream(pdi.steps(), info).ok()?.into_words()))
    });
    let columns = elf.columns().ok().flatten().and_then(|columns| columns.try_into().ok());
    let pdis = Pdis { columns, writes: Arc::new(writes.collect()) };
    for entry in entries.iter_mut().filter(|_| !pdis.writes.is_empty()) {
        if let Ok(Content::Stream(stream)) = &mut entry.content {
            stream.companions_mut().pdis = Some(pdis.clone());
        }
    }
}

/// Names end up in terminals.
fn printable(name: &str) -> String {
    name.escape_debug().collect()
}
