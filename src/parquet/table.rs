//! The file table: which files the catalog's segments stand for. `formats/parquet-index.md` specifies it.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::column_type::ColumnType;
use super::schema::{Field, Schema};
use super::source::SourceFile;
use crate::catalog::Catalog;
use crate::error::{Error, Result};
use crate::key::scheme::SchemeId;

const MAGIC: &[u8] = b"SEGFPQ";
const VERSION: u16 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Table {
    /// The indexed columns. A column's position is part of its keys.
    pub columns: Vec<String>,
    pub shapes: Vec<Shape>,
    /// In order of path.
    pub files: Vec<Entry>,
}

/// How a file has each indexed column, if it does.
pub(super) type Shape = Vec<Option<Stored>>;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Stored {
    pub name: String,
    #[serde(rename = "type")]
    notation: u16,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Entry {
    pub path: String,
    size: u64,
    identity: String,
    pub content: Content,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Content {
    /// Row group `n` is the segment `first + n`.
    Indexed {
        first: u64,
        row_groups: u32,
        shape: usize,
    },
    Unreadable,
    NotParquet,
}

impl Content {
    pub fn segments(self) -> Range<u64> {
        match self {
            Self::Indexed { first, row_groups, .. } => first..first + u64::from(row_groups),
            _ => 0..0,
        }
    }
}

impl Stored {
    /// A type from a newer version is one of which nothing is known.
    pub fn column_type(&self) -> ColumnType {
        ColumnType::from_notation(self.notation).unwrap_or(ColumnType::Nested)
    }
}

/// Finds each of `columns` in a file.
pub(super) fn fields(schema: &Schema, columns: &[String], path: &str) -> Result<Vec<Option<Field>>> {
    columns.iter().map(|column| schema.find(column, path)).collect()
}

pub(super) fn shape(fields: &[Option<Field>]) -> Shape {
    let stored =
        |field: &Field| Stored { name: field.spelling.clone(), notation: field.column_type.to_notation() };
    fields.iter().map(|field| field.as_ref().map(stored)).collect()
}

impl Entry {
    pub fn new(file: &SourceFile, content: Content) -> Self {
        Self { path: file.path.clone(), size: file.size, identity: file.identity.clone(), content }
    }

    /// Whether it is about this very version of the file.
    pub fn describes(&self, file: &SourceFile) -> bool {
        self.size == file.size && self.identity == file.identity && !file.identity.is_empty()
    }
}

impl Table {
    pub fn entry(&self, path: &str) -> Option<&Entry> {
        self.files.binary_search_by(|entry| entry.path.as_str().cmp(path)).ok().map(|at| &self.files[at])
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = [MAGIC, &VERSION.to_le_bytes()].concat();
        serde_json::to_writer(&mut bytes, self).map_err(|cause| Error::external("JSON", cause))?;
        Ok(bytes)
    }

    /// Reads the table that is attached to a catalog.
    pub fn of(catalog: &Catalog) -> Result<Self> {
        let body = catalog.attachment().strip_prefix(MAGIC).and_then(<[u8]>::split_first_chunk);
        let Some((&version, json)) = body.filter(|_| catalog.scheme() == SchemeId::IndexedColumns) else {
            return Err(Error::Mismatch("this catalog is not an index of Parquet files".into()));
        };
        match u16::from_le_bytes(version) {
            VERSION => {}
            other => return Err(Error::NewerVersion(format!("file table version {other}"))),
        }
        let damaged =
            |cause: &str| Error::Damaged(format!("the index's file table: {}", cause.escape_debug()));
        let table: Self = serde_json::from_slice(json).map_err(|cause| damaged(&cause.to_string()))?;
        table.check(catalog.segment_count()).map_err(damaged)?;
        Ok(table)
    }

    fn check(&self, segment_count: u64) -> Result<(), &'static str> {
        if !self.files.is_sorted_by(|one, next| one.path < next.path) {
            return Err("its files are out of order");
        }
        if self.shapes.iter().any(|shape| shape.len() != self.columns.len()) {
            return Err("a shape does not match the columns");
        }
        let mut total = 0_u64;
        for entry in &self.files {
            if let Content::Indexed { first, row_groups, shape } = entry.content {
                if shape >= self.shapes.len() || first > i64::MAX as u64 {
                    return Err("a file has a shape or a segment that cannot exist");
                }
                total = total.saturating_add(row_groups.into());
            }
        }
        if total == segment_count { Ok(()) } else { Err("its row groups are not the catalog's segments") }
    }
}
