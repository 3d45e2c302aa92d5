//! Reads the file table of version 1.
//!
//! It records a column's type and nothing else that a footer says of it. So to prune rightly from it,
//! every footer has to be read again.

use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::column::Column;
use super::shape::{Shape, Shapes};
use super::table::{self, Content, Head, NO_VERSION, Settings, Table};
use crate::catalog::Catalog;
use crate::catalog::wire::damaged;
use crate::error::Result;
use crate::parquet::file::data_file::DataFile;
use crate::parquet::source::{Source, SourceFile};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    columns: Vec<String>,
    #[serde(rename = "shapes")]
    _shapes: IgnoredAny,
    files: Vec<File>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    path: String,
    size: u64,
    identity: String,
    content: Content,
}

impl File {
    fn version(&self) -> SourceFile {
        SourceFile::new(&self.path, self.size, &self.identity)
    }
}

/// The table without any footer read, so that it speaks for no indexed file.
pub fn parse(json: &[u8]) -> Result<Table> {
    load(json, |_, _| None)
}

/// The table with the shape of each file that is still as it was indexed.
pub fn with_shapes(catalog: &Catalog, source: &Arc<dyn Source>) -> Result<Table> {
    load(table::body(catalog)?.1, |file, columns| {
        let data = DataFile::open(source, &file.version()).ok()??;
        Some(Shape::of(&data.schema, columns, &file.path).ok()?.0)
    })
}

fn load(json: &[u8], shape_of: impl Fn(&File, &[Column]) -> Option<Shape> + Sync) -> Result<Table> {
    let Stored { columns, files, .. } =
        serde_json::from_slice(json).map_err(|why| damaged(why.to_string()))?;
    let columns: Vec<_> =
        columns.into_iter().map(|name| Column { name, values: true, ..Column::default() }).collect();
    let mut shapes = Shapes::default();
    let unknown = shapes.number(Shape { columns: vec![None; columns.len()], ..Shape::default() });
    let shapes = Mutex::new(shapes);
    let number = |shape| shapes.lock().unwrap_or_else(PoisonError::into_inner).number(shape);
    let found =
        files.par_iter().map(|file| file.content.shape().and_then(|_| shape_of(file, &columns)).map(number));
    let found: Vec<_> = found.collect();

    let shapes = shapes.into_inner().unwrap_or_else(PoisonError::into_inner).into_vec();
    let settings = Settings { columns, ..Settings::default() };
    let mut table = Table::new(Head { settings, shapes, bounds_ends: Vec::new() });
    table.is_v1 = true;
    for (file, found) in files.iter().zip(found) {
        let (mut version, mut content) = (table::version_of(&file.version()), file.content);
        if let Content::Indexed { shape, .. } = &mut content {
            (version, *shape) = found.map_or((NO_VERSION, unknown), |found| (version, found));
        }
        table.push(&file.path, version, content);
    }
    Ok(table)
}
