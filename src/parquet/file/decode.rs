//! Turns pages into values.
//!
//! Every column is read as if it were flat. A list's pages are [flattened](without_repetition) first, so
//! that each element, and each empty or null list, counts as a row.

use std::collections::VecDeque;

use bytes::Bytes;
use half::f16;
use parquet::basic::{ConvertedType, Encoding, Type as Physical};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{
    AsBytes, BoolType, ByteArrayType, DataType, DoubleType, FixedLenByteArrayType, FloatType, Int32Type,
    Int64Type, Int96Type,
};
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor, Type};

use crate::parquet::value::batch::Values;
use crate::parquet::value::column_type::ColumnType;

/// A batch's values and hashes stay in the first-level cache.
pub const BATCH_ROWS: usize = 1024;

/// Gives the next rows, up to so many: their count, which is 0 at the end, and those that are not null.
/// It leaves their definition levels in the vector, unless the column has none.
pub type Decoder<T> = Box<dyn FnMut(usize, &mut Vec<i16>) -> Result<(usize, T)>>;

/// Decodes a page of `column`.
pub fn values(column: ColumnDescPtr, page: Page) -> Decoder<Values> {
    use ConvertedType::{INT_8, INT_16, UINT_8, UINT_16, UINT_32, UINT_64};
    let column_type = ColumnType::of(&column);
    if let Some(values) = plain_byte_arrays(&column, &page) {
        return byte_arrays_in_place(&column, page, values, column_type);
    }
    let pages = vec![page];
    match (column.physical_type(), column.converted_type()) {
        (Physical::BOOLEAN, _) => {
            decoder::<BoolType, _>(column, pages, |all| widened(&all, |&one| one.into()))
        }
        // Writers differ on the spare bits of a narrow integer, and readers drop them.
        (Physical::INT32, converted) => decoder::<Int32Type, _>(column, pages, move |all| match converted {
            INT_8 => widened(&all, |&one| (one as i8).into()),
            INT_16 => widened(&all, |&one| (one as i16).into()),
            UINT_8 => widened(&all, |&one| (one as u8).into()),
            UINT_16 => widened(&all, |&one| (one as u16).into()),
            UINT_32 => widened(&all, |&one| (one as u32).into()),
            _ => widened(&all, |&one| one.into()),
        }),
        (Physical::INT64, UINT_64) => decoder::<Int64Type, _>(column, pages, |all| {
            Values::WideIntegers(all.iter().map(|&one| (one as u64).into()).collect())
        }),
        (Physical::INT64, _) => decoder::<Int64Type, _>(column, pages, Values::Integers),
        (Physical::INT96, _) => {
            decoder::<Int96Type, _>(column, pages, |all| widened(&all, |one| one.to_micros()))
        }
        (Physical::FLOAT, _) => decoder::<FloatType, _>(column, pages, |all| {
            Values::Floats(all.into_iter().map(f64::from).collect())
        }),
        (Physical::DOUBLE, _) => decoder::<DoubleType, _>(column, pages, Values::Floats),
        (Physical::BYTE_ARRAY, _) => {
            decoder::<ByteArrayType, _>(column, pages, move |all| interpret(joined(&all), column_type))
        }
        (Physical::FIXED_LEN_BYTE_ARRAY, _) => {
            decoder::<FixedLenByteArrayType, _>(column, pages, move |all| {
                interpret(joined(&all), column_type)
            })
        }
    }
}

fn widened<T>(values: &[T], widen: impl Fn(&T) -> i64) -> Values {
    Values::Integers(values.iter().map(widen).collect())
}

fn joined(values: &[impl AsBytes]) -> Values {
    let mut buffer = Vec::with_capacity(values.iter().map(|value| value.as_bytes().len()).sum());
    let ranges = values.iter().map(|value| {
        let start = buffer.len();
        buffer.extend_from_slice(value.as_bytes());
        start..buffer.len()
    });
    let ranges = ranges.collect();
    Values::Bytes(buffer.into(), ranges)
}

/// Reads the numbers that are stored as byte strings.
fn interpret(values: Values, column_type: ColumnType) -> Values {
    let half = |bytes: &[u8]| bytes.try_into().map_or(f16::NAN, f16::from_le_bytes).into();
    match column_type {
        ColumnType::Number { .. } => Values::WideIntegers(values.strings().map(big_endian).collect()),
        ColumnType::Float { .. } => Values::Floats(values.strings().map(half).collect()),
        _ => values,
    }
}

/// Two's complement of any length. A decimal of 38 digits lies in the last 16 bytes.
fn big_endian(bytes: &[u8]) -> i128 {
    let sign = bytes.first().map_or(0, |&first| i128::from(first as i8 >> 7));
    bytes.iter().fold(sign, |value, &byte| value << 8 | i128::from(byte))
}

/// The page without its repetition levels, which come first and say only where rows start.
pub fn without_repetition(mut page: Page, max_level: i16) -> Result<Page> {
    let (buffer, len) = match &mut page {
        _ if max_level == 0 => return Ok(page),
        Page::DictionaryPage { .. } => return Ok(page),
        Page::DataPage { buf, rep_level_encoding: Encoding::RLE, .. } => {
            let len = counted_len(buf).ok_or_else(cut_short)?;
            (buf, len)
        }
        // The old bit-packed encoding, which has no length before it.
        Page::DataPage { buf, num_values, .. } => {
            (buf, (*num_values as usize * (max_level.ilog2() as usize + 1)).div_ceil(8))
        }
        Page::DataPageV2 { buf, rep_levels_byte_len, num_rows, num_values, .. } => {
            *num_rows = *num_values;
            (buf, std::mem::take(rep_levels_byte_len) as usize)
        }
    };
    if len > buffer.len() {
        return Err(cut_short());
    }
    *buffer = buffer.slice(len..);
    Ok(page)
}

/// The part of a page that follows its levels, if that is byte arrays as they are.
fn plain_byte_arrays(column: &ColumnDescriptor, page: &Page) -> Option<Bytes> {
    let is_bytes = column.physical_type() == Physical::BYTE_ARRAY || fixed_len(column).is_some();
    let start = match *page {
        _ if !is_bytes || page.encoding() != Encoding::PLAIN => return None,
        Page::DataPage { .. } if column.max_def_level() == 0 => 0,
        Page::DataPage { def_level_encoding: Encoding::RLE, ref buf, .. } => counted_len(buf)?,
        Page::DataPageV2 { def_levels_byte_len, rep_levels_byte_len, .. } => {
            def_levels_byte_len.checked_add(rep_levels_byte_len)? as usize
        }
        _ => return None,
    };
    (start <= page.buffer().len()).then(|| page.buffer().slice(start..))
}

fn fixed_len(column: &ColumnDescriptor) -> Option<usize> {
    let is_fixed = column.physical_type() == Physical::FIXED_LEN_BYTE_ARRAY && column.type_length() > 0;
    is_fixed.then(|| column.type_length() as usize)
}

/// The length of a four-byte count and of that many bytes after it, if they are all there.
#[inline]
fn counted_len(bytes: &[u8]) -> Option<usize> {
    let (count, rest) = bytes.split_first_chunk()?;
    let count = u32::from_le_bytes(*count) as usize;
    (count <= rest.len()).then(|| 4 + count)
}

fn cut_short() -> ParquetError {
    ParquetError::EOF("a page is cut short".into())
}

/// A column reader counts a reference to the page for each byte array, which takes longer than hashing it, and
/// refuses the spare bytes with which fastparquet ends a page. So it is asked only how many values there are,
/// by reading the page as bits.
fn byte_arrays_in_place(
    column: &ColumnDescriptor,
    page: Page,
    values: Bytes,
    column_type: ColumnType,
) -> Decoder<Values> {
    let mut counter = decoder::<BoolType, _>(retyped(column, Physical::BOOLEAN), vec![page], |all| all.len());
    let (fixed_len, mut used) = (fixed_len(column), 0);
    Box::new(move |most, levels| {
        let (rows, count) = counter(most, levels)?;
        let mut ranges = Vec::with_capacity(count);
        for _ in 0..count {
            let (start, len) = match fixed_len {
                Some(len) => (used, Some(len).filter(|&len| len <= values.len() - used)),
                None => (used + 4, counted_len(&values[used..])),
            };
            used += len.ok_or_else(cut_short)?;
            ranges.push(start..used);
        }
        Ok((rows, interpret(Values::Bytes(values.clone(), ranges), column_type)))
    })
}

/// Decodes `pages` as if `column` held 32-bit integers, and gives those.
pub fn integers(column: &ColumnDescriptor, pages: Vec<Page>) -> Decoder<Vec<u32>> {
    let unsigned = |all: Vec<i32>| all.into_iter().map(i32::cast_unsigned).collect();
    decoder::<Int32Type, _>(retyped(column, Physical::INT32), pages, unsigned)
}

fn retyped(column: &ColumnDescriptor, physical: Physical) -> ColumnDescPtr {
    let stored = Type::primitive_type_builder("", physical).build().expect("it needs no annotation");
    ColumnDescriptor::new(stored.into(), column.max_def_level(), 0, column.path().clone()).into()
}

fn decoder<T: DataType, U>(
    column: ColumnDescPtr,
    pages: Vec<Page>,
    convert: impl Fn(Vec<T::T>) -> U + 'static,
) -> Decoder<U> {
    let mut reader = ColumnReaderImpl::<T>::new(column, Box::new(Pages(pages.into())));
    Box::new(move |most, levels| {
        let mut values = Vec::with_capacity(most.min(BATCH_ROWS));
        levels.clear();
        let (rows, _, _) = reader.read_records(most, Some(levels), None, &mut values)?;
        Ok((rows, convert(values)))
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
