//! Headers and commands to bytes, as bootgen writes them for mlir-aie's BIF.

use super::{Body, DATA_AT, Headers, IMAGE_AT, MAGIC, PARTITION_AT, Pdi, partition, table};
use crate::containers::cdo::{self, Cdo, checksum};
use crate::containers::error::{WriteError, at_most};
use crate::containers::limits::MAX_BYTES;
use crate::txn::{Builder, DeviceInfo};

const PADDING_WORDS: usize = 4;
/// Programs, initial values and enables.
const CDOS_OF_A_DEVICE: usize = 3;

impl Pdi<'_> {
    pub fn encode(&self) -> Vec<u8> {
        let body = match &self.body {
            Body::Plain(cdo) => cdo.encode(),
            Body::Transformed(zones) => zones.encode(),
        };
        [bytemuck::bytes_of(&self.headers), &body].concat()
    }
}

/// The PDI that runs these CDOs in order.
pub fn from_cdos(cdos: &[Cdo]) -> Result<Vec<u8>, WriteError> {
    let cdo = cdo::join(cdos)?;
    let words = cdo.size_bytes() / 4;
    let padded = words.next_multiple_of(PADDING_WORDS);
    let size = size_of::<Headers>() + 4 * padded;
    at_most("bytes", size as u64, MAX_BYTES)?;
    let pdi = Pdi { headers: headers(words as u32, padded as u32), body: Body::Plain(cdo) };
    let mut bytes = pdi.encode();
    bytes.resize(size, 0);
    Ok(bytes)
}

/// The PDI of a device with nothing in it. Loading it only resets the array.
pub fn empty() -> Vec<u8> {
    let build = || {
        let nop = cdo::from_writes(&Builder::new(DeviceInfo::default()).finish()?)?;
        from_cdos(&vec![nop; CDOS_OF_A_DEVICE])
    };
    build().expect("nothing is too large")
}

fn headers(cdo_words: u32, padded_words: u32) -> Headers {
    let text = |four: &[u8; 4]| u32::from_le_bytes(*four);
    let table = [
        (0, 0x0004_0000), // the version
        (table::IMAGES, 1),
        (table::IMAGE_AT, IMAGE_AT),
        (table::PARTITIONS, 1),
        (table::PARTITION_AT, PARTITION_AT),
        (6, 0x14CA_8093),    // the device's id code
        (10, text(b"IDPP")), // a partial PDI
        (11, 0x0020_1020),   // the words in each of the three headers
        (12, DATA_AT - IMAGE_AT),
        (17, 1), // the extended id code
    ];
    let image = [
        (0, PARTITION_AT),
        (1, 1), // partitions
        (4, text(b"aie_")),
        (5, text(b"imag")),
        (6, text(b"e\0\0\0")),
        (8, 0x1C00_0000), // the image's id
    ];
    let partition = [
        (partition::PADDED_WORDS, padded_words),
        (partition::CDO_WORDS, cdo_words),
        (partition::TOTAL_WORDS, padded_words),
        (6, u32::MAX), // no load address
        (7, u32::MAX),
        (partition::DATA_AT, DATA_AT),
        (9, 0x0200_0006), // attributes: a CDO
        (10, 1),          // sections
    ];
    Headers {
        preamble: MAGIC,
        table: seal(&table),
        image: seal(&image),
        partition: seal(&partition),
    }
}

/// A header with these words, zeros, and its checksum.
fn seal<const N: usize>(words: &[(usize, u32)]) -> [u32; N] {
    let mut header = [0; N];
    words.iter().for_each(|&(index, word)| header[index] = word);
    header[N - 1] = checksum(&header);
    header
}
