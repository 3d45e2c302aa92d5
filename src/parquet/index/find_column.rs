//! Checks columns' names against a folder's files, before anything is indexed.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;

use super::column::Column;
use crate::error::{Error, Result};
use crate::parquet::file::data_file::DataFile;
use crate::parquet::file::schema::{Field, Schema, no_such_column};
use crate::parquet::source::{Source, SourceFile, names};
use crate::parquet::value::column_type::ColumnType;
use crate::parquet::value::stored_type::Layout;

/// What the files without the column showed.
#[derive(Default)]
struct Seen {
    /// `None` until a footer has been read.
    flat_names: Option<BTreeSet<String>>,
    is_nested: bool,
    failure: Option<String>,
}

/// Checks that some file has each column, in a type that suits what is asked, and spells it as that file does.
/// A name that none has is an error that lists all columns.
pub fn find_columns<'a>(
    source: &Arc<dyn Source>,
    files: &[SourceFile],
    columns: impl Iterator<Item = &'a mut Column>,
) -> Result<()> {
    let mut last: Option<Schema> = None;
    for column in columns {
        let known = last.as_ref().and_then(|schema| column.find(schema, "").ok()?.filter(is_stored));
        let field = match known {
            Some(field) => field,
            None => {
                let (field, schema) = find_column(source, files, column)?;
                last = Some(schema);
                field
            }
        };
        check_layout(column, field.layout)?;
        if column.is_named(&names::fold(&field.name)) {
            column.name = field.name;
        }
    }
    Ok(())
}

fn is_stored(field: &Field) -> bool {
    !field.leaves().is_empty()
}

fn check_layout(column: &Column, layout: Layout) -> Result<()> {
    use ColumnType::{Binary, Null, Opaque, Text};
    let fault = match layout.column_type() {
        own if column.substrings && !matches!(own, Text | Binary | Null | Opaque) => {
            format!("is {own}, and only text has substrings")
        }
        _ if !column.values && matches!(layout, Layout::Map(..)) => "is a map, which has no bounds".into(),
        _ => return Ok(()),
    };
    Err(Error::Invalid(format!("{:?} {fault}", column.name)))
}

/// The first file's field for the column, and that file's schema.
fn find_column(source: &Arc<dyn Source>, files: &[SourceFile], column: &Column) -> Result<(Field, Schema)> {
    let name = &column.name;
    let seen = Mutex::new(Seen::default());
    let found = files.par_iter().by_exponential_blocks().find_map_first(|file| {
        let opened = DataFile::open(source, file);
        let mut seen = seen.lock().unwrap_or_else(PoisonError::into_inner);
        let data =
            opened.map_err(|cause| seen.failure = Some(format!("{:?}: {cause}", file.path))).ok()??;
        seen.flat_names.get_or_insert_default().extend(data.schema.indexable_names().cloned());
        let field = column.find(&data.schema, &file.path).transpose()?;
        seen.is_nested |= field.as_ref().is_ok_and(|field| field.layout == Layout::Other);
        field.map(|field| is_stored(&field).then_some((field, data.schema))).transpose()
    });
    found.unwrap_or_else(|| {
        let Seen { flat_names, is_nested, failure } = seen.into_inner().unwrap_or_else(PoisonError::into_inner);
        let location = source.location();
        let mut partitions = files.iter().flat_map(|file| names::partitions(names::folders(&file.path)));
        Err(match (flat_names, failure) {
            (None, None) => Error::Invalid(format!("{location:?} holds no Parquet files")),
            (None, Some(failure)) => Error::Invalid(format!("no Parquet file in {location:?} can be read: {failure}")),
            (Some(flat), _) if partitions.any(|(key, _)| names::partition_names(key).contains(&names::fold(name))) => Error::Invalid(format!(
                "{name:?} is a partition column, which prunes without being indexed; the stored columns are {}",
                names::quoted(&flat)
            )),
            (Some(flat), _) => no_such_column(name, is_nested, &flat),
        })
    })
}
