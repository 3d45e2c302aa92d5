//! Decoded values, a batch at a time.

use std::ops::Range;

use bytes::Bytes;

use super::canonical;
use super::column_type::ColumnType;
use super::intervals::Point;
use super::literal::Literal;
use super::ordinal::float_ordinal;

/// Values of one column, without its nulls.
pub enum Values {
    /// Ordinals that fit 64 bits.
    Integers(Vec<i64>),
    /// Ordinals that may not.
    WideIntegers(Vec<i128>),
    Floats(Vec<f64>),
    /// Byte strings, as ranges of one buffer.
    Bytes(Bytes, Vec<Range<usize>>),
}

impl Values {
    pub fn len(&self) -> usize {
        match self {
            Self::Integers(values) => values.len(),
            Self::WideIntegers(values) => values.len(),
            Self::Floats(values) => values.len(),
            Self::Bytes(_, values) => values.len(),
        }
    }

    /// Drops each value for which `keep` is false.
    pub fn retain(&mut self, keep: &[bool]) {
        let mut keep = keep.iter();
        let mut next = || keep.next() == Some(&true);
        match self {
            Self::Integers(values) => values.retain(|_| next()),
            Self::WideIntegers(values) => values.retain(|_| next()),
            Self::Floats(values) => values.retain(|_| next()),
            Self::Bytes(_, values) => values.retain(|_| next()),
        }
    }

    /// The byte strings, or nothing if the values are numbers.
    pub fn strings(&self) -> impl Iterator<Item = &[u8]> + Clone {
        let (buffer, ranges): (&[u8], &[_]) = match self {
            Self::Bytes(buffer, ranges) => (buffer, ranges),
            _ => (&[], &[]),
        };
        ranges.iter().map(move |range| &buffer[range.clone()])
    }

    /// Each value's canonical hash.
    pub fn hashes(&self, column_type: ColumnType) -> Vec<u64> {
        match self {
            Self::Integers(values) => match column_type {
                // The commonest case gets a loop without branches.
                ColumnType::Number { scale: 0, .. } | ColumnType::Date => {
                    values.iter().map(|&value| canonical::integer(value.into())).collect()
                }
                _ => values.iter().map(|&value| column_type.hash_ordinal(value.into())).collect(),
            },
            Self::WideIntegers(values) => {
                values.iter().map(|&value| column_type.hash_ordinal(value)).collect()
            }
            Self::Floats(values) => values.iter().map(|&value| canonical::float(value)).collect(),
            Self::Bytes(..) => self.strings().map(canonical::bytes).collect(),
        }
    }

    /// Each value's hash [in an index](ColumnType::as_indexed).
    pub fn index_hashes(&self, column_type: ColumnType) -> Vec<u64> {
        match (self, column_type.as_indexed()) {
            (Self::Integers(values), (coarser, step @ 2..)) => {
                Self::Integers(values.iter().map(|value| value.div_euclid(step)).collect()).hashes(coarser)
            }
            _ => self.hashes(column_type),
        }
    }

    /// The value at `index`, as it sorts.
    pub fn point(&self, index: usize, column_type: ColumnType) -> Point<'_> {
        match self {
            Self::Integers(values) => Point::Ordinal(values[index].into()),
            Self::WideIntegers(values) => Point::Ordinal(values[index]),
            Self::Floats(values) => Point::Ordinal(float_ordinal(values[index], column_type.precision())),
            Self::Bytes(buffer, ranges) => Point::Bytes(buffer[ranges[index].clone()].into()),
        }
    }

    /// The value at `index`, as a constant that equals it.
    pub fn literal(&self, index: usize, column_type: ColumnType) -> Literal {
        match (self.point(index, column_type), column_type) {
            (Point::Ordinal(ordinal), _) => column_type.literal_at(ordinal),
            (Point::Bytes(bytes), ColumnType::Text) => String::from_utf8(bytes.into())
                .map_or_else(|not_text| not_text.into_bytes().into(), Literal::Text),
            (Point::Bytes(bytes), ColumnType::Uuid) => {
                (*bytes).try_into().map_or_else(|_| (*bytes).into(), Literal::Uuid)
            }
            (Point::Bytes(bytes), _) => Literal::Bytes(bytes.into()),
        }
    }

    /// The least and the greatest value that is not NaN.
    pub fn extremes(&self, column_type: ColumnType) -> Option<(Point<'_>, Point<'_>)> {
        let ordinals = |least, greatest| (Point::Ordinal(least), Point::Ordinal(greatest));
        Some(match self {
            Self::Integers(values) => {
                let (least, greatest) = extremes(values.iter().copied())?;
                ordinals(least.into(), greatest.into())
            }
            Self::WideIntegers(values) => {
                let (least, greatest) = extremes(values.iter().copied())?;
                ordinals(least, greatest)
            }
            Self::Floats(values) => {
                let (least, greatest) = extremes(values.iter().copied().filter(|value| !value.is_nan()))?;
                let precision = column_type.precision();
                ordinals(float_ordinal(least, precision), float_ordinal(greatest, precision))
            }
            Self::Bytes(..) => {
                // Comparing the first eight bytes as a number settles most pairs without a call to memcmp.
                let ((_, least), (_, greatest)) = extremes(self.strings().map(|value| (head(value), value)))?;
                (Point::Bytes(least.into()), Point::Bytes(greatest.into()))
            }
        })
    }

    pub fn has_nan(&self) -> bool {
        matches!(self, Self::Floats(values) if values.iter().any(|value| value.is_nan()))
    }
}

#[inline]
fn extremes<T: Copy + PartialOrd>(mut values: impl Iterator<Item = T>) -> Option<(T, T)> {
    let first = values.next()?;
    Some(values.fold((first, first), |(least, greatest), value| {
        (if value < least { value } else { least }, if value > greatest { value } else { greatest })
    }))
}

#[inline]
fn head(value: &[u8]) -> u64 {
    match value.first_chunk() {
        Some(&head) => u64::from_be_bytes(head),
        None => value.iter().zip(1..).map(|(&byte, place)| u64::from(byte) << (64 - 8 * place)).sum(),
    }
}
