//! Bytes to headers and commands.

use itertools::Either;

use super::zones::Zones;
use super::{Body, DATA_AT, Headers, IMAGE_AT, MAGIC, PARTITION_AT, Pdi, partition, table};
use crate::containers::cdo::{Cdo, verify};
use crate::containers::error::{FormatError, require};
use crate::containers::region::Region;
use crate::containers::writes::Step;

const OTHER_SHAPE: &str = ": an NPU's PDI is one image of one partition, right after its headers";
const TRANSFORM_MARK: u32 = 0x8966;

impl<'a> Pdi<'a> {
    pub fn decode(bytes: &'a [u8]) -> Result<Self, FormatError> {
        if !bytes.starts_with(&MAGIC) {
            return Err(FormatError::Magic("PDI"));
        }
        let mut file = Region::new("PDI", bytes)?;
        let headers: Headers = file.record("its headers", 0)?;
        verify("the PDI's image header table", &headers.table)?;
        for (field, word, expected) in [
            ("the number of images", table::IMAGES, 1),
            ("the number of partitions", table::PARTITIONS, 1),
            ("the image header's offset", table::IMAGE_AT, IMAGE_AT),
            ("the partition header's offset", table::PARTITION_AT, PARTITION_AT),
        ] {
            require(field, headers.table[word], expected.into(), OTHER_SHAPE)?;
        }
        verify("the PDI's image header", &headers.image)?;
        let command_bytes = check_partition(headers.partition)?;
        let data = &bytes[size_of::<Headers>()..];
        if let Some(command_bytes) = command_bytes {
            return Ok(Self {
                headers,
                body: Body::Transformed(Zones::decode(data, command_bytes)?),
            });
        }
        for word in [partition::PADDED_WORDS, partition::CDO_WORDS, partition::TOTAL_WORDS] {
            let size = 4 * u64::from(headers.partition[word]);
            file.peek("its partition", size_of::<Headers>() as u64, size)?;
        }
        let cdo = Cdo::decode(data).map_err(|error| error.within("the PDI's partition"))?;
        let declared = &data[..4 * headers.partition[partition::CDO_WORDS] as usize];
        Region::new("PDI's partition", declared)?.peek("its CDO", 0, cdo.size_bytes() as u64)?;
        Ok(Self { headers, body: Body::Plain(cdo) })
    }

    pub fn is_transformed(&self) -> bool {
        matches!(self.body, Body::Transformed(_))
    }

    /// Where in the file a plain PDI's CDO lies.
    pub fn cdo_range(&self) -> Option<std::ops::Range<usize>> {
        let Body::Plain(cdo) = &self.body else { return None };
        Some(size_of::<Headers>()..size_of::<Headers>() + cdo.size_bytes())
    }

    /// How much of its last block an old transform cut off. [`Self::steps`] gives zeros there.
    pub fn missing_bytes(&self) -> usize {
        match &self.body {
            Body::Plain(_) => 0,
            Body::Transformed(zones) => zones.missing_bytes,
        }
    }

    pub fn warning(&self) -> Option<String> {
        let missing = Some(self.missing_bytes()).filter(|&missing| missing > 0)?;
        Some(format!(
            "this transformed PDI lacks its last {missing} bytes, which xclbinutil dropped until \
             July 2025; they are shown as zeros"
        ))
    }

    pub fn steps(&self) -> impl Iterator<Item = Step<'_>> + Clone {
        match &self.body {
            Body::Plain(cdo) => Either::Left(cdo.steps()),
            Body::Transformed(zones) => Either::Right(zones.steps()),
        }
    }
}

/// The size of the command zone, if the PDI is transformed.
fn check_partition(mut header: [u32; 32]) -> Result<Option<u32>, FormatError> {
    const PART: &str = "the PDI's partition header";
    let (first, checked) = (partition::TRANSFORM.start, verify(PART, &header));
    let [transformed, command_bytes, mark] = [header[first], header[first + 1], header[first + 2]];
    if transformed == 1 {
        let expected = TRANSFORM_MARK | command_bytes.rotate_left(16);
        require("the transformed PDI's check word", mark, expected.into(), "")?;
        // The transform leaves the checksum as it was before it set its three words.
        header[partition::TRANSFORM].fill(0);
    }
    checked.or_else(|_| verify(PART, &header))?;
    require("the partition's offset", header[partition::DATA_AT], DATA_AT.into(), OTHER_SHAPE)?;
    Ok((transformed == 1).then_some(command_bytes))
}
