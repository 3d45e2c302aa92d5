//! What a reader of the candidates must know about the files that were pruned.

use std::collections::{BTreeMap, HashSet};

use super::Index;
use super::survey::Known;
use crate::error::Result;
use crate::parquet::source::names;

/// Files that store an indexed column in the same way.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StoredAs {
    /// The column's dotted path in them, or `None` if they lack it. The index then takes it for null.
    pub name: Option<String>,
    /// Whether their columns have field ids.
    pub has_field_ids: bool,
    /// Their paths.
    pub files: Vec<String>,
}

impl Index {
    /// An index that covers the files that are there now, and does not list them again.
    pub fn listed(&self) -> Result<Self> {
        Ok(self.covering(self.listing()?))
    }

    /// The paths of a few files that have between them every schema and every partition value, so that an
    /// engine finds in them the columns and types that it would find in all.
    ///
    /// That also holds among just the [visible](super::Candidate::is_hidden) ones, and among those named
    /// `*.parquet`. Files that the index cannot speak for are all included.
    pub fn samples(&self) -> Result<Vec<String>> {
        let listing = self.listing()?;
        let (mut schemas, mut values, mut last) = (HashSet::new(), HashSet::new(), None);
        let mut samples = Vec::new();
        for (file, known) in listing.files.iter().zip(&listing.survey.known) {
            let path = &file.path[self.part.1.len()..];
            let is_new = match *known {
                Known::NotParquet => false,
                Known::Doubt(..) => true,
                Known::Entry(entry) => {
                    let class = (names::is_hidden(path), path.ends_with(".parquet"));
                    let (shape, folders) =
                        (self.table.entries()[entry].content.shape(), names::folders(path));
                    last.replace((class, shape, folders)) != Some((class, shape, folders)) && {
                        let keys = Vec::from_iter(names::partitions(folders).map(|(key, _)| key));
                        let values_before = values.len();
                        values.extend(names::partitions(folders).map(|value| (class, value)));
                        schemas.insert((class, shape, keys)) || values.len() > values_before
                    }
                }
            };
            samples.extend(is_new.then(|| path.to_owned()));
        }
        Ok(samples)
    }

    /// How the indexed files store a column. A table format may read a file otherwise than the index did,
    /// for instance by giving a default value to a column that it lacks.
    pub fn stored_as(&self, column: &str) -> Result<Vec<StoredAs>> {
        let Some(&position) = self.positions.get(&names::fold(column)) else { return Ok(Vec::new()) };
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for entry in self.listing()?.survey.entries.ones() {
            if let Some(shape) = self.table.entries()[entry].content.shape() {
                let shape = &self.table.head.shapes[shape];
                let name = shape.columns[position].as_ref().map(|stored| &stored.name);
                let path = self.table.path(entry)[self.part.1.len()..].to_owned();
                groups.entry((name, !shape.ids.is_empty())).or_default().push(path);
            }
        }
        let group = |((name, has_field_ids), files): ((Option<&String>, _), _)| StoredAs {
            name: name.cloned(),
            has_field_ids,
            files,
        };
        Ok(groups.into_iter().map(group).collect())
    }
}
