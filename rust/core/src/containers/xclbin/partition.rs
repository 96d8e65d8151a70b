//! The AIE_PARTITION section: how wide the design is, its PDIs, and which kernel uses which.

use bytemuck::{Pod, Zeroable};

use super::write::ALIGNMENT;
use crate::containers::error::{FormatError, at_most};
use crate::containers::limits::{MAX_ENTRIES, MAX_NAME_BYTES};
use crate::containers::region::{Names, Region, put};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Partition<'a> {
    pub name: String,
    pub operations_per_cycle: u32,
    pub fingerprints: [u64; 2],
    pub columns: u16,
    pub start_columns: Vec<u16>,
    /// Older files have none.
    pub commit: Option<String>,
    pub images: Vec<Image<'a>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image<'a> {
    pub uuid: [u8; 16],
    pub pdi: &'a [u8],
    pub groups: Vec<Group>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    pub name: String,
    /// 1 primary, 2 lite, 3 pre/post.
    pub kind: u8,
    pub pdi_id: u64,
    pub kernel_ids: Vec<u64>,
    pub pre_groups: Vec<u64>,
}

/// Offsets, here and of names, count from the section's start.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Array {
    count: u32,
    offset: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    schema: [u8; 4],
    name: u32,
    operations_per_cycle: u32,
    padding: u32,
    fingerprints: [u64; 2],
    columns: u16,
    more_padding: [u16; 3],
    start_columns: Array,
    reserved: [u8; 72],
    images: Array,
    commit: u32,
    more_reserved: [u8; 52],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct ImageRecord {
    uuid: [u8; 16],
    pdi: Array,
    groups: Array,
    reserved: [u8; 64],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct GroupRecord {
    name: u32,
    kind: u8,
    padding: [u8; 3],
    pdi_id: u64,
    kernel_ids: Array,
    pre_groups: Array,
    reserved: [u8; 64],
}

impl Image<'_> {
    pub fn kernel_ids(&self) -> impl Iterator<Item = u64> {
        self.groups.iter().flat_map(|group| group.kernel_ids.iter().copied())
    }
}

impl<'a> Partition<'a> {
    pub fn decode(section: &'a [u8]) -> Result<Self, FormatError> {
        let region = Region::new("AIE_PARTITION section", section)?;
        let mut reader = Reader { region, names: Names::new(section, MAX_NAME_BYTES), entries: 0 };
        let header: Header = reader.region.record("its header", 0)?;
        let images = reader.array("its PDIs", header.images)?;
        let partition = Self {
            name: reader.names.at(header.name)?,
            operations_per_cycle: header.operations_per_cycle,
            fingerprints: header.fingerprints,
            columns: header.columns,
            start_columns: reader.array("its start columns", header.start_columns)?,
            commit: (header.commit != 0).then(|| reader.names.at(header.commit)).transpose()?,
            images: images.into_iter().map(|each| reader.image(each)).collect::<Result<_, _>>()?,
        };
        reader.region.gaps()?;
        Ok(partition)
    }

    /// In xclbinutil's order, which gives back the sections that it wrote for mlir-aie.
    pub fn encode(&self) -> Vec<u8> {
        let mut heap = Heap(vec![0; size_of::<Header>()]);
        let header = Header {
            name: heap.name(&self.name),
            operations_per_cycle: self.operations_per_cycle,
            fingerprints: self.fingerprints,
            columns: self.columns,
            commit: self.commit.as_ref().map_or(0, |commit| heap.name(commit)),
            start_columns: heap.array(&self.start_columns),
            images: {
                let records: Vec<_> = self.images.iter().map(|image| heap.image(image)).collect();
                heap.array(&records)
            },
            ..Zeroable::zeroed()
        };
        put(&mut heap.0, 0, &[header]);
        heap.0
    }
}

struct Reader<'a> {
    region: Region<'a>,
    names: Names<'a>,
    entries: u64,
}

impl<'a> Reader<'a> {
    fn array<T: Pod>(&mut self, part: &'static str, array: Array) -> Result<Vec<T>, FormatError> {
        let items = self.region.table(part, array.offset.into(), array.count, MAX_ENTRIES)?;
        self.entries += u64::from(array.count);
        at_most("entries in the AIE_PARTITION section", self.entries, MAX_ENTRIES)?;
        Ok(items)
    }

    fn image(&mut self, record: ImageRecord) -> Result<Image<'a>, FormatError> {
        let pdi = self.region.take("a PDI", record.pdi.offset.into(), record.pdi.count.into())?;
        let groups = self.array("a PDI's groups", record.groups)?;
        let groups = groups.into_iter().map(|each| self.group(each)).collect::<Result<_, _>>()?;
        Ok(Image { uuid: record.uuid, pdi, groups })
    }

    fn group(&mut self, record: GroupRecord) -> Result<Group, FormatError> {
        Ok(Group {
            name: self.names.at(record.name)?,
            kind: record.kind,
            pdi_id: record.pdi_id,
            kernel_ids: self.array("a group's kernels", record.kernel_ids)?,
            pre_groups: self.array("a group's earlier groups", record.pre_groups)?,
        })
    }
}

struct Heap(Vec<u8>);

impl Heap {
    fn array<T: Pod>(&mut self, items: &[T]) -> Array {
        let offset = if items.is_empty() { 0 } else { self.0.len() as u32 };
        self.0.extend_from_slice(bytemuck::cast_slice(items));
        self.0.resize(self.0.len().next_multiple_of(ALIGNMENT), 0);
        Array { count: items.len() as u32, offset }
    }

    fn name(&mut self, name: &str) -> u32 {
        self.array(&[name.as_bytes(), &[0]].concat()).offset
    }

    fn image(&mut self, image: &Image) -> ImageRecord {
        let pdi = self.array(image.pdi);
        let record = |group: &Group| GroupRecord {
            name: self.name(&group.name),
            kind: group.kind,
            pdi_id: group.pdi_id,
            kernel_ids: self.array(&group.kernel_ids),
            pre_groups: self.array(&group.pre_groups),
            ..Zeroable::zeroed()
        };
        let groups: Vec<_> = image.groups.iter().map(record).collect();
        ImageRecord { uuid: image.uuid, pdi, groups: self.array(&groups), reserved: [0; 64] }
    }
}
