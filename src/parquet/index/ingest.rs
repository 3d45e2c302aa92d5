//! Reads one file into an update of the catalog.

use std::hash::Hash;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::{io, iter};

use percent_encoding::percent_decode_str;
use rayon::prelude::*;
use xxhash_rust::xxh3::Xxh3Default;

use super::bounds::Bounds;
use super::row_group::{Failure, RowGroup};
use super::shape::{Shape, Shapes};
use super::table::{Content, Settings};
use crate::catalog::Update;
use crate::error::{Error, Result};
use crate::key::scheme::IndexedColumns;
use crate::parquet::file::data_file::DataFile;
use crate::parquet::file::scan::Scan;
use crate::parquet::file::schema::Field;
use crate::parquet::source::{Source, SourceFile, names};
use crate::parquet::value::intervals::Point;
use crate::parquet::value::literal::Literal;
use crate::parquet::value::stored_type::Layout;

/// What became of one file.
pub enum Ingested {
    Indexed {
        content: Content,
        digest: u128,
        /// The bounds of each column in the first row group, then in the second, and so on.
        bounds: Box<[u8]>,
    },
    /// All that the index depends on is as it was, and so is the file's entry.
    Same,
    Unreadable(Box<Error>),
    NotParquet,
}

pub struct Ingest<'a> {
    pub source: &'a Arc<dyn Source>,
    pub update: &'a Update<IndexedColumns>,
    pub settings: &'a Settings,
    pub shapes: Mutex<Shapes>,
    pub next_segment: AtomicU64,
    pub stop: &'a AtomicBool,
    /// Told of each share of a file's bytes that has been dealt with.
    pub advance: &'a (dyn Fn(u64) + Sync),
}

/// A file whose footer has been read.
struct Opened {
    data: DataFile,
    shape: Shape,
    /// For each indexed column.
    fields: Vec<Option<Field>>,
    /// For each partition column that it also stores.
    partitions: Vec<Option<Field>>,
}

impl Ingest<'_> {
    /// `known` is the digest of the version that the index has, if it has one.
    ///
    /// An error ends the run. What is wrong with just this file is an [`Ingested::Unreadable`].
    pub fn file(&self, file: &SourceFile, known: Option<u128>) -> Result<Ingested> {
        check_not_stopped(self.stop)?;
        let left = AtomicU64::new(file.size);
        let advance = |bytes| {
            left.fetch_sub(bytes, Ordering::Relaxed);
            (self.advance)(bytes);
        };
        let ingested = match DataFile::open(self.source, file) {
            Ok(Some(data)) => self.parquet_file(data, file, known, &advance),
            Ok(None) => Ok(Ingested::NotParquet),
            Err(cause) => Err(Failure::OfTheFile(cause)),
        };
        advance(left.load(Ordering::Relaxed));
        match ingested {
            Err(Failure::OfTheFile(cause)) => Ok(Ingested::Unreadable(cause.into())),
            Err(Failure::OfTheRun(cause)) => Err(cause),
            Ok(ingested) => Ok(ingested),
        }
    }

    fn parquet_file(
        &self,
        data: DataFile,
        file: &SourceFile,
        known: Option<u128>,
        advance: &(dyn Fn(u64) + Sync),
    ) -> Result<Ingested, Failure> {
        let (shape, fields) = Shape::of(&data.schema, &self.settings.columns, &file.path)?;
        let partitions =
            shape.contradicts.iter().map(|key| data.schema.find(key, &file.path).ok()?).collect();
        let opened = Opened { data, shape, fields, partitions };
        if known.is_some() && opened.digest(&[]).ok() == known {
            return Ok(Ingested::Same);
        }

        // A footer of at most 4 GiB cannot list more.
        let row_groups = opened.data.metadata.num_row_groups() as u32;
        let first = self.next_segment.fetch_add(row_groups.into(), Ordering::Relaxed);
        let read = (0..row_groups).into_par_iter().map(|number| {
            check_not_stopped(self.stop).map_err(Failure::OfTheRun)?;
            let mut row_group = RowGroup::new(&opened.data, number as usize, self.settings, &opened.fields);
            row_group.add_to(self.update, first + u64::from(number))?;
            advance(file.size / u64::from(row_groups));
            Ok(row_group.finish())
        });
        let read = read.collect::<Result<(Vec<_>, Vec<_>), Failure>>().and_then(|(bounds, digests)| {
            Ok((bounds.concat(), opened.digest(&digests).map_err(Failure::OfTheFile)?))
        });
        let Ok((bounds, digest)) = read else {
            (first..first + u64::from(row_groups))
                .try_for_each(|segment| self.update.remove(segment).map(drop))?;
            return read.map(|_| Ingested::Same);
        };
        let Opened { data, mut shape, partitions, .. } = opened;
        let mut partitions = partitions.iter();
        shape.contradicts.retain(|key| {
            let field = partitions.next().and_then(Option::as_ref);
            field.and_then(|field| holds_only_its_folders_value(&data, field, key, &file.path)) != Some(true)
        });
        let shape = self.shapes.lock().unwrap_or_else(PoisonError::into_inner).number(shape);
        Ok(Ingested::Indexed {
            content: Content::Indexed { first, row_groups, shape },
            digest,
            bounds: bounds.into(),
        })
    }
}

pub fn check_not_stopped(stop: &AtomicBool) -> Result<()> {
    match stop.load(Ordering::Relaxed) {
        true => Err(io::Error::new(io::ErrorKind::Interrupted, "indexing was stopped").into()),
        false => Ok(()),
    }
}

impl Opened {
    /// A digest of all that the file's entry depends on, which takes no decoding. `read` has, for each row
    /// group, the digests of the first chunks, if they have been read already.
    fn digest(&self, read: &[Vec<u128>]) -> Result<u128> {
        let mut digest = Xxh3Default::new();
        self.shape.hash(&mut digest);
        let leaves = || self.fields.iter().chain(&self.partitions).flatten().flat_map(Field::leaves);
        for leaf in leaves() {
            let column = self.data.metadata.file_metadata().schema_descr().column(leaf);
            (column.physical_type() as i32, column.converted_type() as i32, column.type_length())
                .hash(&mut digest);
            (column.max_def_level(), column.max_rep_level()).hash(&mut digest);
        }
        for (number, row_group) in self.data.metadata.row_groups().iter().enumerate() {
            row_group.num_rows().hash(&mut digest);
            let read = read.get(number).into_iter().flatten().map(Some).chain(iter::repeat(None));
            for (leaf, read) in leaves().zip(read).filter(|_| row_group.num_rows() != 0) {
                let chunk = self.data.chunk(number, leaf)?;
                let bytes = read.map_or_else(|| chunk.window.digest(), |&read| Ok(read))?;
                (std::mem::discriminant(&chunk.metadata.compression()), chunk.metadata.num_values(), bytes)
                    .hash(&mut digest);
            }
        }
        Ok(digest.digest128())
    }
}

/// Some engines take a partition column from the folder's name and some from the file, if it is there too.
/// Where the two agree, the name alone can prune.
fn holds_only_its_folders_value(data: &DataFile, field: &Field, key: &str, path: &str) -> Option<bool> {
    let Layout::Flat(stored) = field.layout else { return None };
    let mut found = Bounds::default();
    for row_group in data.row_groups_with_rows() {
        let mut scan = Scan::new(data, row_group, field.leaf).ok()?;
        while let Some(values) = scan.next_values().ok()? {
            found.add(&values, stored.column_type);
        }
        found.has_null |= scan.has_null();
    }
    let (_, value) = names::partitions(names::folders(path))
        .find(|(own, _)| names::partition_names(own).iter().any(|name| name == key))?;
    if value == names::NULL_PARTITION {
        return Some(found == Bounds { has_null: true, ..Bounds::default() });
    }
    let value = Literal::Text(percent_decode_str(value).decode_utf8().ok()?.into());
    let point = match stored.column_type.bytes_of(&value) {
        Some(bytes) => Point::Bytes(bytes),
        None => Point::Ordinal(stored.column_type.place(&value)?.exact()?),
    };
    Some(
        stored.end_of_julian_values().is_none_or(|end| point >= Point::Ordinal(end))
            && found == Bounds::between(point.clone(), point),
    )
}
