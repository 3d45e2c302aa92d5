//! What a reader of the candidates must know about the files that were pruned.

use std::collections::{BTreeMap, HashSet};

use super::Index;
use super::survey::Known;
use crate::error::Result;
use crate::parquet::source::names;

/// The paths of files that have between them every schema and every partition value in a folder.
///
/// That also holds among just the [visible](super::Candidate::is_hidden) ones, and among those named `*.parquet`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Samples {
    /// One for each schema, and all that the index cannot speak for.
    pub schemas: Vec<String>,
    /// Others, whose paths have the remaining partition values.
    pub partitions: Vec<String>,
}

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

    /// A few files in which an engine finds the columns and types that it would find in all.
    pub fn samples(&self) -> Result<Samples> {
        let listing = self.listing()?;
        let (mut schemas, mut values, mut last) = (HashSet::new(), HashSet::new(), None);
        let mut samples = Samples::default();
        for (file, known) in listing.files.iter().zip(&listing.survey.known) {
            let path = &file.path[self.part.1.len()..];
            let shape = match *known {
                Known::NotParquet => continue,
                Known::Doubt(..) => {
                    samples.schemas.push(path.into());
                    continue;
                }
                Known::Entry(entry) => self.table.entries()[entry].content.shape(),
            };
            let (class, folders) =
                ((names::is_hidden(path), path.ends_with(".parquet")), names::folders(path));
            if last.replace((class, shape, folders)) == Some((class, shape, folders)) {
                continue;
            }
            let values_before = values.len();
            values.extend(names::partitions(folders).map(|value| (class, value)));
            if schemas.insert((class, shape, Vec::from_iter(names::partitions(folders).map(|(key, _)| key))))
            {
                samples.schemas.push(path.into());
            } else if values.len() > values_before {
                samples.partitions.push(path.into());
            }
        }
        Ok(samples)
    }

    /// The [field id](crate::parquet::Indexer::field_id) and the [other names](crate::parquet::Indexer::alias)
    /// by which an indexed column is found.
    pub fn found_by(&self, column: &str) -> Option<(Option<i32>, &[String])> {
        let column = &self.table.columns()[*self.positions.get(&names::fold(column))?];
        Some((column.field_id, &column.aliases))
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
