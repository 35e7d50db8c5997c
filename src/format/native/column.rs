//! Columns: the values of one field for all the rows of a table, packed end to end.
//!
//! They are `bytes` to prost and are unpacked a row at a time. As `repeated` fields they would be
//! expanded, to many times the file's size, before any limit could be checked.

use prost::bytes::{Buf, BufMut, Bytes};
use prost::encoding::{decode_varint, encode_varint};

use super::{DecodeError, damaged};
use crate::profile::Coverage;

/// Something that a column can hold.
pub trait Value: Sized {
    fn put(&self, column: &mut Vec<u8>);

    /// `None` if the column is exhausted or malformed.
    fn take(column: &mut Bytes) -> Option<Self>;
}

/// The column of `field` over `rows`.
pub fn column<R, V: Value>(rows: impl IntoIterator<Item = R>, field: impl Fn(R) -> V) -> Bytes {
    let mut column = Vec::new();
    for row in rows {
        field(row).put(&mut column);
    }
    column.into()
}

pub trait Column {
    /// Removes and returns the first value.
    fn pop<V: Value>(&mut self) -> Result<V, DecodeError>;

    /// The same, for a column that a file may lack.
    fn pop_or_default<V: Value + Default>(&mut self) -> Result<V, DecodeError>;
}

impl Column for Bytes {
    fn pop<V: Value>(&mut self) -> Result<V, DecodeError> {
        V::take(self).ok_or_else(|| damaged("a column is malformed or shorter than its table"))
    }

    fn pop_or_default<V: Value + Default>(&mut self) -> Result<V, DecodeError> {
        if self.is_empty() { Ok(V::default()) } else { self.pop() }
    }
}

impl Value for u64 {
    fn put(&self, column: &mut Vec<u8>) {
        encode_varint(*self, column);
    }

    fn take(column: &mut Bytes) -> Option<Self> {
        decode_varint(column).ok()
    }
}

impl Value for u32 {
    fn put(&self, column: &mut Vec<u8>) {
        u64::from(*self).put(column);
    }

    fn take(column: &mut Bytes) -> Option<Self> {
        u64::take(column)?.try_into().ok()
    }
}

/// As protobuf's `sint64`, so that a small negative number is short.
impl Value for i64 {
    fn put(&self, column: &mut Vec<u8>) {
        (self << 1 ^ self >> 63).cast_unsigned().put(column);
    }

    fn take(column: &mut Bytes) -> Option<Self> {
        u64::take(column).map(|value| (value >> 1).cast_signed() ^ -(value & 1).cast_signed())
    }
}

impl Value for bool {
    fn put(&self, column: &mut Vec<u8>) {
        u64::from(*self).put(column);
    }

    fn take(column: &mut Bytes) -> Option<Self> {
        u64::take(column).filter(|&value| value <= 1).map(|value| value == 1)
    }
}

impl Value for f64 {
    fn put(&self, column: &mut Vec<u8>) {
        column.put_f64_le(*self);
    }

    fn take(column: &mut Bytes) -> Option<Self> {
        column.try_get_f64_le().ok()
    }
}

impl Value for Vec<u8> {
    fn put(&self, column: &mut Vec<u8>) {
        (self.len() as u64).put(column);
        column.extend_from_slice(self);
    }

    fn take(column: &mut Bytes) -> Option<Self> {
        let length = u64::take(column)?.try_into().ok()?;
        let bytes = column.get(..length)?.to_vec();
        column.advance(length);
        Some(bytes)
    }
}

impl Value for String {
    fn put(&self, column: &mut Vec<u8>) {
        (self.len() as u64).put(column);
        column.extend_from_slice(self.as_bytes());
    }

    fn take(column: &mut Bytes) -> Option<Self> {
        Self::from_utf8(Vec::take(column)?).ok()
    }
}

/// A stretch takes as many bytes in memory as in the column, so their number needs no limit.
impl Value for Coverage {
    fn put(&self, column: &mut Vec<u8>) {
        match self {
            Self::Whole => 0u64.put(column),
            Self::ChosenByProgram => 1u64.put(column),
            Self::Stretches(stretches) => {
                (2u64, stretches.len() as u64).put(column);
                stretches.iter().for_each(|stretch| (stretch.start, stretch.end).put(column));
            }
        }
    }

    fn take(column: &mut Bytes) -> Option<Self> {
        match u64::take(column)? {
            0 => Some(Self::Whole),
            1 => Some(Self::ChosenByProgram),
            2 => {
                let count = u64::take(column)?;
                let stretches = (0..count).map(|_| Some(f64::take(column)?..f64::take(column)?));
                stretches.collect::<Option<_>>().map(Self::Stretches)
            }
            _ => None,
        }
    }
}

impl<V: Value> Value for Option<V> {
    fn put(&self, column: &mut Vec<u8>) {
        self.is_some().put(column);
        if let Some(value) = self {
            value.put(column);
        }
    }

    fn take(column: &mut Bytes) -> Option<Self> {
        if bool::take(column)? { V::take(column).map(Some) } else { Some(None) }
    }
}

impl<A: Value, B: Value> Value for (A, B) {
    fn put(&self, column: &mut Vec<u8>) {
        self.0.put(column);
        self.1.put(column);
    }

    fn take(column: &mut Bytes) -> Option<Self> {
        Some((A::take(column)?, B::take(column)?))
    }
}
