//! Finds and opens an index.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::Index;
use crate::catalog::{Catalog, Storage};
use crate::error::{Error, Result};
use crate::parquet::index::table::Table;
use crate::parquet::index::table_v1;
use crate::parquet::source::exclusions::Exclusions;
use crate::parquet::source::location::Location;
use crate::parquet::source::{Source, names};

impl Index {
    /// Opens the index of a local folder: `DIR.segfilter`, or else that of the nearest folder above it.
    pub fn folder(path: impl AsRef<Path>) -> Result<Self> {
        Self::at(&Location::Local(path.as_ref().into()), None)
    }

    /// Opens the index of a folder anywhere. It is at `index`, or else beside the folder, or else beside the
    /// nearest folder above it. Either way it answers for just this folder, with paths relative to it.
    pub fn at(data: &Location, index: Option<&Location>) -> Result<Self> {
        let part = data.source()?;
        let own = index.map_or_else(|| data.index_location(), |index| Ok(index.clone()))?;
        if let Some(catalog) = Catalog::open_in(&*own.storage(|| {})?)? {
            return Self::new(part, catalog);
        }
        let (mut folder, mut prefix) = (data.clone(), String::new());
        while let Some((parent, name)) = folder.parent().filter(|_| index.is_none()) {
            (folder, prefix) = (parent, format!("{name}/{prefix}"));
            let catalog =
                match folder.index_location().and_then(|index| Catalog::open_in(&*index.storage(|| {})?)) {
                    Ok(Some(catalog)) => catalog,
                    Err(error @ (Error::Damaged(_) | Error::NewerVersion(_))) => return Err(error),
                    // The folders above may be none of the user's business.
                    _ => continue,
                };
            let whole = Self::new(folder.source()?, catalog)?;
            if !Exclusions::new(&whole.excluded, "")?.covers(prefix.trim_end_matches('/')) {
                return Ok(Self { part: (part, prefix), ..whole });
            }
        }
        Err(no_index(&*part))
    }

    /// Opens the index of `source` that is in `storage`. It reads only the manifest.
    pub fn open(source: Arc<dyn Source>, storage: Arc<dyn Storage>) -> Result<Self> {
        let catalog = Catalog::open_in(&*storage)?.ok_or_else(|| no_index(&*source))?;
        Self::new(source, catalog)
    }

    fn new(source: Arc<dyn Source>, catalog: Catalog) -> Result<Self> {
        let mut table = Table::of(&catalog)?;
        if table.is_v1 {
            table = table_v1::with_shapes(&catalog, &source)?;
        }
        let names: Vec<_> = table.columns().iter().map(|column| column.name.clone()).collect();
        Ok(Self {
            part: (source.clone(), String::new()),
            source,
            catalog,
            positions: names.iter().map(|name| names::fold(name)).zip(0..).collect(),
            bounds: names.iter().map(|_| OnceLock::new()).collect(),
            names,
            excluded: table.head.settings.excluded.clone(),
            table: table.into(),
            given: None,
        })
    }
}

fn no_index(source: &dyn Source) -> Error {
    Error::Invalid(format!("found no index of {:?}: run `segfilter index` first", source.location()))
}
