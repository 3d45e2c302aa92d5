//! What is known of one column in one row group, apart from its hashes.

use crate::catalog::Catalog;
use crate::catalog::wire::{Cursor, damaged, put, put_string};
use crate::error::Result;
use crate::parquet::value::batch::Values;
use crate::parquet::value::column_type::ColumnType;
use crate::parquet::value::intervals::{Intervals, Point};

/// The name of the catalog's attached file that holds them, a column after another.
pub const FILE_NAME: &str = "bounds";
/// Byte strings are cut to this length, which is more than most URLs and paths share.
const MAX_LEN: usize = 64;

const HAS_NULL: u8 = 1;
const HAS_NAN: u8 = 2;
const HAS_UNKNOWN: u8 = 4;
const HAS_ORDINALS: u8 = 8;
const HAS_BYTES: u8 = 16;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bounds<'a> {
    /// The least and the greatest value, apart from NaN.
    pub extremes: Option<(Point<'a>, Point<'a>)>,
    pub has_null: bool,
    pub has_nan: bool,
    /// Whether it has values that `extremes` does not cover, such as a map's.
    pub has_unknown: bool,
    /// About how many hashes of values, and of substrings, the catalog has for it.
    pub hash_counts: [u64; 2],
}

impl<'a> Bounds<'a> {
    /// For rows that may hold anything.
    pub const UNKNOWN: Self =
        Self { extremes: None, has_null: true, has_nan: true, has_unknown: true, hash_counts: [0; 2] };

    /// For rows that hold nothing outside these.
    pub fn between(least: Point<'a>, greatest: Point<'a>) -> Self {
        Self { extremes: Some((least, greatest)), ..Self::default() }
    }

    pub fn add(&mut self, values: &Values, column_type: ColumnType) {
        if column_type == ColumnType::Opaque {
            self.has_unknown |= values.len() > 0;
            return;
        }
        self.has_nan |= values.has_nan();
        let Some((least, greatest)) = values.extremes(column_type) else { return };
        let (least, greatest) = (least.cut(MAX_LEN).into_owned(), greatest.cut(MAX_LEN).into_owned());
        self.extremes = Some(match self.extremes.take() {
            Some((old_least, old_greatest)) => (old_least.min(least), old_greatest.max(greatest)),
            None => (least, greatest),
        });
    }

    /// Whether a value that is not null or NaN may lie in the set.
    pub fn overlaps(&self, set: &Intervals) -> bool {
        self.has_unknown && !set.is_empty()
            || self.extremes.as_ref().is_some_and(|(least, greatest)| set.overlaps(least, greatest, MAX_LEN))
    }

    /// Appends its record.
    pub fn write(&self, out: &mut Vec<u8>) {
        let mut record = vec![
            (u8::from(self.has_null) * HAS_NULL)
                | (u8::from(self.has_nan) * HAS_NAN)
                | (u8::from(self.has_unknown) * HAS_UNKNOWN),
        ];
        self.hash_counts.iter().for_each(|&count| put(&mut record, count));
        for point in self.extremes.iter().flat_map(|(least, greatest)| [least, greatest]) {
            match point {
                Point::Ordinal(ordinal) => {
                    record[0] |= HAS_ORDINALS;
                    let zigzag = (ordinal << 1 ^ ordinal >> 127) as u128;
                    put_string(
                        &mut record,
                        &zigzag.to_le_bytes()[..16 - zigzag.leading_zeros() as usize / 8],
                    );
                }
                Point::Bytes(bytes) => {
                    record[0] |= HAS_BYTES;
                    put_string(&mut record, bytes);
                }
            }
        }
        put_string(out, &record);
    }

    /// Reads the next record.
    pub fn read(records: &mut Cursor<'a>) -> Result<Self> {
        let mut record = Cursor(records.string()?);
        let flags = record.bytes(1)?[0];
        let hash_counts = [record.number()?, record.number()?];
        let mut point = || match record.string()? {
            bytes if flags & HAS_BYTES != 0 => Ok(Point::Bytes(bytes.into())),
            bytes if bytes.len() <= 16 => {
                let zigzag = bytes.iter().rev().fold(0, |number, &byte| number << 8 | u128::from(byte));
                Ok(Point::Ordinal((zigzag >> 1) as i128 ^ -((zigzag & 1) as i128)))
            }
            _ => Err(damaged("a bound is too long")),
        };
        let extremes =
            if flags & (HAS_ORDINALS | HAS_BYTES) == 0 { None } else { Some((point()?, point()?)) };
        record.finish()?;
        let has = |flag| flags & flag != 0;
        Ok(Self {
            extremes,
            has_null: has(HAS_NULL),
            has_nan: has(HAS_NAN),
            has_unknown: has(HAS_UNKNOWN),
            hash_counts,
        })
    }
}

/// Fetches the records of these columns, given where each column's records end.
pub fn fetch(catalog: &Catalog, ends: &[u64], columns: impl Iterator<Item = usize>) -> Result<Vec<Vec<u8>>> {
    let file = catalog.attached_file(FILE_NAME).filter(|file| ends.last() == Some(&file.len()));
    let range = |column: usize| column.checked_sub(1).map_or(0, |before| ends[before])..ends[column];
    file.ok_or_else(|| damaged("the index's bounds are missing"))?
        .read(&columns.map(range).collect::<Vec<_>>())
}
