//! Mends footers that other readers take and the `parquet` crate refuses.
//!
//! The crate does not expose its Thrift reader, so this walks the compact protocol itself. It changes bytes
//! in place, and leaves all else to the crate.

// Thrift's types, as the compact protocol numbers them.
const TRUE: u8 = 1;
const FALSE: u8 = 2;
const BYTE: u8 = 3;
const I16: u8 = 4;
const I32: u8 = 5;
const I64: u8 = 6;
const DOUBLE: u8 = 7;
const BINARY: u8 = 8;
const LIST: u8 = 9;
const STRUCT: u8 = 12;

// The ids of fields, in `parquet.thrift`.
const SCHEMA: i64 = 2;
const ROW_GROUPS: i64 = 4;
const ENCRYPTION_ALGORITHM: i64 = 8;
const PHYSICAL_TYPE: i64 = 1;
const CONVERTED_TYPE: i64 = 6;
/// A row group's `columns`, and each one's `meta_data`.
const TO_CHUNK_METADATA: [i64; 2] = [1, 3];
const BLOOM_FILTER_LENGTH: i64 = 15;

const FIXED_LEN_BYTE_ARRAY: i64 = 7;
const UTF8: i64 = 0;
/// Old versions of parquet-cpp gave a column of nulls this converted type, which the format never had.
const ONLY_NULLS: i64 = 24;
/// -1, which the crate reads as no converted type.
const NO_CONVERTED_TYPE: u8 = 1;

/// Parquet's own structures nest less than ten deep.
const MAX_DEPTH: usize = 32;

pub struct Repaired {
    pub footer: Vec<u8>,
    /// The positions of the columns that were marked as holding only nulls.
    pub null_leaves: Vec<usize>,
    pub is_encrypted: bool,
}

/// `None` if the footer is not even Thrift.
pub fn repair(footer: &[u8]) -> Option<Repaired> {
    let mut repaired = Repaired { footer: footer.into(), null_leaves: Vec::new(), is_encrypted: false };
    Thrift(footer).fields(|thrift, id, kind| {
        repaired.is_encrypted |= id == ENCRYPTION_ALGORITHM;
        match (id, kind) {
            (SCHEMA, LIST) => repair_schema(thrift, &mut repaired),
            (ROW_GROUPS, LIST) => repair_chunks(thrift, kind, &TO_CHUNK_METADATA, &mut repaired.footer),
            _ => thrift.skip(kind, 0),
        }
    })?;
    Some(repaired)
}

fn repair_schema(thrift: &mut Thrift, repaired: &mut Repaired) -> Option<()> {
    let mut leaves = 0;
    for _ in 0..thrift.list_header()?.0 {
        let (mut physical, mut converted) = (None, None);
        thrift.fields(|thrift, id, kind| {
            let offset = repaired.footer.len() - thrift.0.len();
            match (id, kind) {
                (PHYSICAL_TYPE, I32) => physical = Some(thrift.signed()?),
                (CONVERTED_TYPE, I32) => converted = Some((thrift.signed()?, offset)),
                _ => thrift.skip(kind, 0)?,
            }
            Some(())
        })?;
        match (physical, converted) {
            (Some(_), Some((ONLY_NULLS, offset))) => {
                repaired.footer[offset] = NO_CONVERTED_TYPE;
                repaired.null_leaves.push(leaves);
            }
            // fastparquet's `fixed_text`, which is then read as bytes of a fixed length.
            (Some(FIXED_LEN_BYTE_ARRAY), Some((UTF8, offset))) => repaired.footer[offset] = NO_CONVERTED_TYPE,
            _ => {}
        }
        leaves += usize::from(physical.is_some());
    }
    Some(())
}

/// Follows `path` down to each chunk's metadata. Dremio kept a list there under an id that the format has
/// since given to a number.
fn repair_chunks(thrift: &mut Thrift, kind: u8, path: &[i64], footer: &mut [u8]) -> Option<()> {
    let count = if kind == LIST { thrift.list_header()?.0 } else { 1 };
    (0..count).try_for_each(|_| {
        thrift.fields(|thrift, id, kind| match path {
            [next, rest @ ..] if id == *next && matches!(kind, LIST | STRUCT) => {
                repair_chunks(thrift, kind, rest, footer)
            }
            [] if id == BLOOM_FILTER_LENGTH && kind == LIST => {
                // The header's upper half is the step from the last id. The largest leads to ids that mean nothing.
                footer[footer.len() - thrift.0.len() - 1] |= 0xF0;
                thrift.skip(kind, 0)
            }
            _ => thrift.skip(kind, 0),
        })
    })
}

/// The bytes that are still to be read.
struct Thrift<'a>(&'a [u8]);

impl Thrift<'_> {
    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    fn unsigned(&mut self) -> Option<u64> {
        let mut cursor = crate::catalog::wire::Cursor(self.0);
        let number = cursor.number().ok()?;
        self.0 = cursor.0;
        Some(number)
    }

    fn signed(&mut self) -> Option<i64> {
        self.unsigned().map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
    }

    /// The count of a list's items, and their type.
    fn list_header(&mut self) -> Option<(u64, u8)> {
        let header = self.byte()?;
        Some((if header >> 4 == 15 { self.unsigned()? } else { (header >> 4).into() }, header & 15))
    }

    /// Gives `read` the id and type of each field of a struct. It must consume the value.
    fn fields(&mut self, mut read: impl FnMut(&mut Self, i64, u8) -> Option<()>) -> Option<()> {
        let mut id = 0_i64;
        while let header @ 1.. = self.byte()? {
            id = if header >> 4 == 0 { self.signed()? } else { id.checked_add((header >> 4).into())? };
            read(self, id, header & 15)?;
        }
        Some(())
    }

    fn skip(&mut self, kind: u8, depth: usize) -> Option<()> {
        match kind {
            _ if depth > MAX_DEPTH => None,
            // A field's header holds the value.
            TRUE | FALSE => Some(()),
            BYTE => self.byte().map(drop),
            I16 | I32 | I64 => self.unsigned().map(drop),
            DOUBLE => self.0.split_off(..8).map(drop),
            BINARY => {
                let len = self.unsigned()?.try_into().ok()?;
                self.0.split_off(..len).map(drop)
            }
            LIST => {
                let (count, kind) = self.list_header()?;
                let kind = if matches!(kind, TRUE | FALSE) { BYTE } else { kind };
                (0..count).try_for_each(|_| self.skip(kind, depth + 1))
            }
            STRUCT => self.fields(|thrift, _, kind| thrift.skip(kind, depth + 1)),
            _ => None,
        }
    }
}
