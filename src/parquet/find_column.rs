//! Checks columns' names against a folder's files, before anything is indexed.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;

use super::data_file::DataFile;
use super::names;
use super::schema::{Schema, no_such_column};
use super::source::{Source, SourceFile};
use crate::error::{Error, Result};

/// What the files without the column showed.
#[derive(Default)]
struct Seen {
    /// `None` until a footer has been read.
    flat_names: Option<BTreeSet<String>>,
    is_nested: bool,
    failure: Option<String>,
}

/// Spells each name as a file that has it does. A name that none has is an error that lists all columns.
pub(super) fn find_columns(
    source: &Arc<dyn Source>,
    files: &[SourceFile],
    names: &[&String],
) -> Result<Vec<String>> {
    let mut last: Option<Schema> = None;
    let spell = |&name: &&String| {
        let known =
            last.as_ref().and_then(|schema| schema.find(name, "").ok()?.filter(|field| field.leaf.is_some()));
        if let Some(field) = known {
            return Ok(field.name);
        }
        let (spelled, schema) = find_column(source, files, name)?;
        last = Some(schema);
        Ok(spelled)
    };
    names.iter().map(spell).collect()
}

/// The first file's spelling of `name`, and that file's schema.
fn find_column(source: &Arc<dyn Source>, files: &[SourceFile], name: &str) -> Result<(String, Schema)> {
    let seen = Mutex::new(Seen::default());
    let found = files.par_iter().by_exponential_blocks().find_map_first(|file| {
        let opened = DataFile::open(source, file);
        let mut seen = seen.lock().unwrap_or_else(PoisonError::into_inner);
        let data =
            opened.map_err(|cause| seen.failure = Some(format!("{:?}: {cause}", file.path))).ok()??;
        seen.flat_names.get_or_insert_default().extend(data.schema.flat_names().cloned());
        let field = data.schema.find(name, &file.path).transpose()?;
        seen.is_nested |= field.as_ref().is_ok_and(|field| field.leaf.is_none());
        field.map(|field| field.leaf.map(|_| (field.name, data.schema))).transpose()
    });
    found.unwrap_or_else(|| {
        let Seen { flat_names, is_nested, failure } = seen.into_inner().unwrap_or_else(PoisonError::into_inner);
        let location = source.location();
        let mut partitions = files.iter().flat_map(|file| names::partition_columns(names::folders(&file.path)));
        Err(match (flat_names, failure) {
            (None, None) => Error::Invalid(format!("{location:?} holds no Parquet files")),
            (None, Some(failure)) => Error::Invalid(format!("no Parquet file in {location:?} can be read: {failure}")),
            (Some(flat), _) if partitions.any(|partition| partition == names::fold(name)) => Error::Invalid(format!(
                "{name:?} is a partition column, which engines prune by the path; the stored columns are {}",
                names::quoted(&flat)
            )),
            (Some(flat), _) => no_such_column(name, is_nested, &flat),
        })
    })
}
