//! Turns pages into the canonical hashes of their values.

use std::collections::VecDeque;

use bytes::Bytes;
use half::f16;
use parquet::basic::{ConvertedType, Encoding, Type as Physical};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{
    BoolType, ByteArrayType, DataType, DoubleType, FixedLenByteArrayType, FloatType, Int32Type, Int64Type,
    Int96Type,
};
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor, Type};

use super::canonical;
use super::column_type::ColumnType;

/// A batch's values and hashes stay in the first-level cache.
const BATCH_ROWS: usize = 1024;

/// Appends a number for each value in the next batch that is not null, and returns how many rows the
/// batch had: none at the end.
pub(super) type Decoder = Box<dyn FnMut(&mut Vec<u64>) -> Result<usize>>;

/// Decodes a page of `column` to hashes.
pub(super) fn hashes(column: ColumnDescPtr, page: Page) -> Decoder {
    use ConvertedType::{INT_8, INT_16, UINT_8, UINT_16, UINT_32, UINT_64};
    let column_type = ColumnType::of(&column);
    let (scale, nanos_a_unit) = match column_type {
        ColumnType::Number { scale, .. } => (u32::from(scale), 1),
        ColumnType::Time { digits, .. } | ColumnType::Timestamp { digits, .. } => {
            (0, 10_i64.pow(9 - u32::from(digits)))
        }
        _ => (0, 1),
    };
    let number = move |value: i64| match scale {
        0 => canonical::integer(i128::from(value) * i128::from(nanos_a_unit)),
        _ => canonical::decimal(value.into(), scale),
    };
    let bytes = move |value: &[u8]| match (column_type, value) {
        (ColumnType::Number { .. }, _) => canonical::decimal(big_endian(value), scale),
        (ColumnType::Float { .. }, &[low, high]) => canonical::float(f16::from_le_bytes([low, high]).into()),
        _ => canonical::bytes(value),
    };
    if let Some(values) = plain_byte_arrays(&column, &page) {
        return byte_arrays_in_place(&column, page, values, bytes);
    }
    let pages = vec![page];
    match (column.physical_type(), column.converted_type()) {
        (Physical::BOOLEAN, _) => decoder::<BoolType>(column, pages, move |&value| number(value.into())),
        // Writers differ on the spare bits of a narrow integer, and readers drop them.
        (Physical::INT32, narrow @ (INT_8 | INT_16 | UINT_8 | UINT_16 | UINT_32)) => {
            decoder::<Int32Type>(column, pages, move |&value| {
                number(match narrow {
                    INT_8 => (value as i8).into(),
                    INT_16 => (value as i16).into(),
                    UINT_8 => (value as u8).into(),
                    UINT_16 => (value as u16).into(),
                    _ => (value as u32).into(),
                })
            })
        }
        (Physical::INT32, _) => decoder::<Int32Type>(column, pages, move |&value| number(value.into())),
        (Physical::INT64, UINT_64) => {
            decoder::<Int64Type>(column, pages, |&value| canonical::integer((value as u64).into()))
        }
        (Physical::INT64, _) if (scale, nanos_a_unit) == (0, 1) => {
            decoder::<Int64Type>(column, pages, |&value| canonical::integer(value.into()))
        }
        (Physical::INT64, _) => decoder::<Int64Type>(column, pages, move |&value| number(value)),
        (Physical::INT96, _) => decoder::<Int96Type>(column, pages, |value| {
            canonical::integer(i128::from(value.to_micros()) * 1000)
        }),
        (Physical::FLOAT, _) => decoder::<FloatType>(column, pages, |&value| canonical::float(value.into())),
        (Physical::DOUBLE, _) => decoder::<DoubleType>(column, pages, |&value| canonical::float(value)),
        (Physical::BYTE_ARRAY, _) => {
            decoder::<ByteArrayType>(column, pages, move |value| bytes(value.data()))
        }
        (Physical::FIXED_LEN_BYTE_ARRAY, _) => {
            decoder::<FixedLenByteArrayType>(column, pages, move |value| bytes(value.data()))
        }
    }
}

/// The part of a page that follows its levels, if that is byte arrays with a length before each.
fn plain_byte_arrays(column: &ColumnDescriptor, page: &Page) -> Option<Bytes> {
    let start = match *page {
        _ if column.physical_type() != Physical::BYTE_ARRAY || page.encoding() != Encoding::PLAIN => {
            return None;
        }
        Page::DataPage { .. } if column.max_def_level() == 0 => 0,
        Page::DataPage { def_level_encoding: Encoding::RLE, ref buf, .. } => 4 + split_counted(buf)?.0.len(),
        Page::DataPageV2 { def_levels_byte_len, rep_levels_byte_len, .. } => {
            def_levels_byte_len.checked_add(rep_levels_byte_len)? as usize
        }
        _ => return None,
    };
    (start <= page.buffer().len()).then(|| page.buffer().slice(start..))
}

/// Splits off as many bytes as the first four say.
#[inline]
fn split_counted(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (len, rest) = bytes.split_first_chunk()?;
    rest.split_at_checked(u32::from_le_bytes(*len) as usize)
}

/// A column reader counts a reference to the page for each byte array, which takes longer than hashing it.
/// So it is asked only how many values there are, by reading the page as integers: each has at least four bytes.
fn byte_arrays_in_place(
    column: &ColumnDescriptor,
    page: Page,
    values: Bytes,
    hash: impl Fn(&[u8]) -> u64 + 'static,
) -> Decoder {
    let (mut placeholders, mut used) = (integers(column, vec![page]), 0);
    Box::new(move |out| {
        let (start, mut rest) = (out.len(), &values[used..]);
        let rows = placeholders(out)?;
        for slot in &mut out[start..] {
            let (value, after) =
                split_counted(rest).ok_or_else(|| ParquetError::EOF("a page is cut short".into()))?;
            (*slot, rest) = (hash(value), after);
        }
        used = values.len() - rest.len();
        Ok(rows)
    })
}

/// Decodes `pages` as if `column` held 32-bit integers, and gives those.
pub(super) fn integers(column: &ColumnDescriptor, pages: Vec<Page>) -> Decoder {
    let stored =
        Type::primitive_type_builder("", Physical::INT32).build().expect("INT32 needs no annotation");
    let column = ColumnDescriptor::new(stored.into(), column.max_def_level(), 0, column.path().clone());
    decoder::<Int32Type>(column.into(), pages, |&value| value as u64)
}

/// Two's complement of any length. A decimal of 38 digits lies in the last 16 bytes.
fn big_endian(bytes: &[u8]) -> i128 {
    let sign = bytes.first().map_or(0, |&first| i128::from(first as i8 >> 7));
    bytes.iter().fold(sign, |value, &byte| value << 8 | i128::from(byte))
}

fn decoder<T: DataType>(
    column: ColumnDescPtr,
    pages: Vec<Page>,
    convert: impl Fn(&T::T) -> u64 + 'static,
) -> Decoder {
    let mut reader = ColumnReaderImpl::<T>::new(column, Box::new(Pages(pages.into())));
    let (mut levels, mut values) = (Vec::new(), Vec::with_capacity(BATCH_ROWS));
    Box::new(move |out| {
        levels.clear();
        values.clear();
        let (rows, _, _) = reader.read_records(BATCH_ROWS, Some(&mut levels), None, &mut values)?;
        out.extend(values.iter().map(&convert));
        Ok(rows)
    })
}

/// Pages that are already in memory.
struct Pages(VecDeque<Page>);

impl Iterator for Pages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Result<Page>> {
        self.0.pop_front().map(Ok)
    }
}

impl PageReader for Pages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        Ok(self.0.pop_front())
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        Ok(self.0.front().map(|page| PageMetadata {
            num_rows: None,
            num_levels: Some(page.num_values() as usize),
            is_dict: page.is_dictionary_page(),
        }))
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.0.pop_front();
        Ok(())
    }
}
