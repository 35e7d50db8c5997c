//! The values of the columns for platforms, segments and shared bins.

use prost::bytes::Bytes;

use super::column::Value;
use crate::profile::{BinPart, LinkAddr, Platform, Segment};

const PLATFORMS: [Platform; 4] =
    [Platform::Recordable, Platform::OtherProcessor, Platform::Windows, Platform::Firmware];

impl Value for Platform {
    fn put(&self, column: &mut Vec<u8>) {
        (PLATFORMS.iter().take_while(|&known| known != self).count() as u64).put(column);
    }

    /// One that a later version has added is no reason to refuse the file.
    fn take(column: &mut Bytes) -> Option<Self> {
        Some(*PLATFORMS.get(u32::take(column)? as usize).unwrap_or(&Self::OtherProcessor))
    }
}

impl Value for Segment {
    fn put(&self, column: &mut Vec<u8>) {
        [self.start.0, self.bytes, self.offset].iter().for_each(|number| number.put(column));
    }

    fn take(column: &mut Bytes) -> Option<Self> {
        Some(Self {
            start: LinkAddr(u64::take(column)?),
            bytes: u64::take(column)?,
            offset: u64::take(column)?,
        })
    }
}

/// A part takes under three times its bytes in memory, so their number needs no limit of its own.
impl Value for Vec<BinPart> {
    fn put(&self, column: &mut Vec<u8>) {
        (self.len() as u64).put(column);
        for part in self {
            ((part.address.0, part.bin.0), (part.bin_bytes, part.fraction)).put(column);
        }
    }

    fn take(column: &mut Bytes) -> Option<Self> {
        let count = u64::take(column)?;
        let part = |_| {
            let ((address, bin), (bin_bytes, fraction)) = Value::take(column)?;
            let part = BinPart { address: LinkAddr(address), bin: LinkAddr(bin), bin_bytes, fraction };
            (1e-30..=1.0).contains(&fraction).then_some(part)
        };
        (0..count).map(part).collect()
    }
}
