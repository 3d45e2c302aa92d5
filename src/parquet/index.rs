//! Answers predicates from an index.

use std::collections::HashSet;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use super::column_type::ColumnType;
use super::data_file::DataFile;
use super::evaluate::{Evaluation, Step, Survivors};
use super::folder::Folder;
use super::names;
use super::predicate::Predicate;
use super::source::{Source, SourceFile, list_data};
use super::table::{self, Content, Shape, Table};
use crate::catalog::{self, Catalog, Storage};
use crate::error::{Error, Result};

/// A snapshot of a folder's index. It stays right as files change, because it checks each file's identity.
pub struct Index {
    source: Arc<dyn Source>,
    catalog: Catalog,
    table: Table,
}

/// Why the index cannot speak for a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Doubt {
    /// It was not there when the folder was indexed.
    New,
    /// It has changed since.
    Changed,
    /// It could not be read then.
    Unreadable,
}

/// What to read of one file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Selection {
    /// All of it, because the index cannot speak for it.
    All(Doubt),
    /// These row groups.
    RowGroups {
        /// In ascending order. With none, the file need not be opened.
        keep: Vec<usize>,
        /// How many row groups the file has.
        total: usize,
    },
}

/// A file that may hold matching rows.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Candidate {
    /// The path below the folder.
    pub path: String,
    /// The row groups to read, in ascending order. `None` means all of them: the footer is unreadable.
    pub row_groups: Option<Vec<usize>>,
    /// Why it is kept whatever the predicate, if it is.
    pub doubt: Option<Doubt>,
}

/// What [`Index::prune`] found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pruning {
    /// The files to read, in order of path.
    pub candidates: Vec<Candidate>,
    /// How many Parquet files the folder has.
    pub files: usize,
    /// How many row groups they have, as far as their footers can be read.
    pub row_groups: usize,
    /// Whether the predicate as a whole could use the index.
    pub used_index: bool,
    /// What each comparison achieved.
    pub steps: Vec<Step>,
}

/// What is known of a listed file.
enum Known {
    /// The file table has it.
    Recorded(Content),
    /// Its footer has just been read.
    Footer(Doubt, usize, Shape),
    Nothing(Doubt),
}

impl Index {
    /// Opens the index of a local folder, in `DIR.segfilter`.
    pub fn folder(path: impl AsRef<Path>) -> Result<Self> {
        let folder = Folder::new(path)?;
        let storage = catalog::Folder::new(folder.index_path()?);
        Self::open(Arc::new(folder), Arc::new(storage))
    }

    /// Opens the index of `source` that is in `storage`. It reads only the manifest.
    pub fn open(source: Arc<dyn Source>, storage: Arc<dyn Storage>) -> Result<Self> {
        let Some(catalog) = Catalog::open_in(&*storage)? else {
            let location = source.location();
            return Err(Error::Invalid(format!(
                "found no index of {location:?}: run `segfilter index` first"
            )));
        };
        Ok(Self { source, table: Table::of(&catalog)?, catalog })
    }

    /// The indexed columns.
    pub fn columns(&self) -> &[String] {
        &self.table.columns
    }

    /// The types that the indexed files give a column, some perhaps twice. An engine that casts files to
    /// a narrower type than these makes unequal values equal, and must not prune by that column.
    pub fn stored_types(&self, column: &str) -> impl Iterator<Item = ColumnType> {
        let position = self.table.columns.iter().position(|own| names::fold(own) == names::fold(column));
        self.table.shapes.iter().filter_map(move |shape| Some(shape[position?].as_ref()?.column_type()))
    }

    /// Lists the folder, and returns the files and row groups that `predicate` may match.
    ///
    /// Of the data it reads only the footers of new and changed files, whose types may change what a
    /// literal means.
    pub fn prune(&self, predicate: &Predicate) -> Result<Pruning> {
        let files = list_data(&*self.source)?;
        let mut known: Vec<_> = files.iter().map(|file| self.recall(file)).collect();
        let doubtful = files.iter().zip(&mut known).filter(|(_, known)| matches!(known, Known::Nothing(_)));
        let doubtful: Vec<_> = doubtful.collect();
        // Starting threads would be a tenth of a lookup that reads no footer.
        if !doubtful.is_empty() {
            doubtful.into_par_iter().try_for_each(|(file, known)| self.read_footer(file, known))?;
        }
        let (survivors, steps) = self.evaluate(predicate, &files, &known)?;
        let mut pruning = Pruning { used_index: survivors.is_some(), steps, ..Pruning::default() };
        for (file, known) in files.into_iter().zip(known) {
            let (row_groups, total, doubt) = match (&known, selection(&known, &survivors)) {
                (Known::Recorded(Content::NotParquet), _) => continue,
                (&Known::Footer(doubt, total, _), _) => (Some((0..total).collect()), total, Some(doubt)),
                (_, Selection::All(doubt)) => (None, 0, Some(doubt)),
                (_, Selection::RowGroups { keep, total }) => (Some(keep), total, None),
            };
            pruning.files += 1;
            pruning.row_groups += total;
            if doubt.is_some() || row_groups.as_ref().is_some_and(|keep| !keep.is_empty()) {
                pruning.candidates.push(Candidate { path: file.path, row_groups, doubt });
            }
        }
        Ok(pruning)
    }

    /// Says what to read of each of `files`, in their order, without touching the source.
    ///
    /// This is for an engine that has its own listing, and has given each literal its column's type.
    pub fn select(&self, predicate: &Predicate, files: &[SourceFile]) -> Result<Vec<Selection>> {
        let known: Vec<_> = files.iter().map(|file| self.recall(file)).collect();
        let (survivors, _) = self.evaluate(predicate, files, &known)?;
        Ok(known.iter().map(|known| selection(known, &survivors)).collect())
    }

    fn recall(&self, file: &SourceFile) -> Known {
        match self.table.entry(&file.path) {
            None => Known::Nothing(Doubt::New),
            Some(entry) if entry.content == Content::Unreadable => Known::Nothing(Doubt::Unreadable),
            Some(entry) if entry.describes(file) => Known::Recorded(entry.content),
            Some(_) => Known::Nothing(Doubt::Changed),
        }
    }

    fn read_footer(&self, file: &SourceFile, known: &mut Known) -> Result<()> {
        match (DataFile::open(&self.source, file), &*known) {
            (Ok(Some(data)), &Known::Nothing(doubt)) => {
                let fields = table::fields(&data.schema, &self.table.columns, &file.path)?;
                *known = Known::Footer(doubt, data.metadata.num_row_groups(), table::shape(&fields));
            }
            (Ok(None), _) => *known = Known::Recorded(Content::NotParquet),
            // It stays a candidate, and the engine will say what is wrong with it.
            _ => {}
        }
        Ok(())
    }

    fn evaluate(
        &self,
        predicate: &Predicate,
        files: &[SourceFile],
        known: &[Known],
    ) -> Result<(Survivors, Vec<Step>)> {
        let mut is_used = vec![false; self.table.shapes.len()];
        let mut shapes = Vec::new();
        let mut partitions: HashSet<_> = names::partition_columns(&self.source.location()).collect();
        let mut last_folders = "";
        for (file, known) in files.iter().zip(known) {
            match known {
                Known::Recorded(Content::NotParquet) => continue,
                &Known::Recorded(Content::Indexed { shape, .. }) if !is_used[shape] => {
                    is_used[shape] = true;
                    shapes.push(&self.table.shapes[shape]);
                }
                Known::Footer(_, _, shape) if !shapes.contains(&shape) => shapes.push(shape),
                _ => {}
            }
            let folders = names::folders(&file.path);
            if std::mem::replace(&mut last_folders, folders) != folders {
                partitions.extend(names::partition_columns(folders));
            }
        }
        let (catalog, columns) = (&self.catalog, &self.table.columns);
        let mut evaluation = Evaluation { catalog, columns, shapes, partitions, steps: Vec::new() };
        Ok((evaluation.run(predicate, 0)?, evaluation.steps))
    }
}

fn selection(known: &Known, survivors: &Survivors) -> Selection {
    match *known {
        Known::Recorded(content @ Content::Indexed { first, row_groups, .. }) => {
            let total = row_groups as usize;
            let keep = survivors.as_ref().map_or_else(
                || (0..total).collect(),
                |all| {
                    let own = all[all.partition_point(|&id| id < first)..].iter();
                    own.take_while(|id| content.segments().contains(id))
                        .map(|id| (id - first) as usize)
                        .collect()
                },
            );
            Selection::RowGroups { keep, total }
        }
        Known::Recorded(_) => Selection::All(Doubt::Unreadable),
        Known::Footer(doubt, ..) | Known::Nothing(doubt) => Selection::All(doubt),
    }
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::New => "new since indexing",
            Self::Changed => "changed since indexing",
            Self::Unreadable => "unreadable when indexing",
        })
    }
}

impl fmt::Debug for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Index");
        fields.field("location", &self.source.location()).field("columns", &self.table.columns);
        fields.field("files", &self.table.files.len()).finish_non_exhaustive()
    }
}
