//! Answers predicates from an index.

mod column;
mod evaluate;
mod exact;
mod open;
pub(super) mod outline;
mod partitions;
pub(super) mod report;
mod survey;
mod together;
mod wanted;

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, OnceLock};

use evaluate::{Evaluation, Survivors};
use exact::Exact;
use report::Step;
use survey::{Known, Survey};

use super::condition::predicate::Predicate;
use super::index::bounds;
use super::index::summary::{self, ColumnSummary};
use super::index::table::Table;
use super::source::exclusions::Exclusions;
use super::source::{Source, SourceFile, given_data, list_data, names};
use super::value::column_type::ColumnType;
use super::value::literal::Literal;
use super::value::stored_type::Layout;
use crate::catalog::Catalog;
use crate::error::Result;

/// A snapshot of a folder's index. It stays right as files change, because it checks each file's identity.
pub struct Index {
    /// The folder that was indexed.
    source: Arc<dyn Source>,
    /// The part of it that is asked about, and the path to that, which is empty or ends with a slash.
    part: (Arc<dyn Source>, String),
    catalog: Catalog,
    table: Arc<Table>,
    names: Vec<String>,
    /// The position of each column, by its folded name.
    positions: HashMap<String, usize>,
    /// Each column's records, once they have been fetched.
    bounds: Arc<[OnceLock<Vec<u8>>]>,
    excluded: Vec<String>,
    /// The files, if they were given and need not be listed.
    given: Option<Arc<Listing>>,
}

/// The files that a query covers, in order of path, and what the index knows of them.
struct Listing {
    files: Vec<SourceFile>,
    survey: Survey,
    /// What every lookup keeps, and the counts of all files and row groups.
    base: Pruning,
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

impl Candidate {
    /// Whether a part of its path starts with `.`, or with `_` without naming a partition. Spark, Hive and
    /// PyArrow pass over such files, and DuckDB, Polars and ClickHouse read them.
    pub fn is_hidden(&self) -> bool {
        names::is_hidden(&self.path)
    }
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
    /// How many of the candidates' row groups are expected to be there only because hashes collide. It grows
    /// with the number of values that are looked up, and [`Index::prune_exactly`] leaves none.
    pub expected_by_chance: usize,
    /// What each comparison achieved.
    pub steps: Vec<Step>,
}

impl Index {
    /// The indexed columns.
    pub fn columns(&self) -> &[String] {
        &self.names
    }

    /// What is indexed of each column, and how much space that takes.
    pub fn describe(&self) -> Result<Vec<ColumnSummary>> {
        summary::summarize(&self.catalog, &self.table)
    }

    /// The row groups that a lookup of one value may keep in vain, as [set](super::Indexer::false_candidates).
    pub fn false_candidates(&self) -> f64 {
        self.catalog.target_false_candidates()
    }

    /// Whether it is in an old format, which prunes less and takes every footer to open. Indexing upgrades it.
    pub fn is_outdated(&self) -> bool {
        self.table.is_v1
    }

    /// The types that the indexed files give a column, some perhaps twice.
    pub fn stored_types(&self, column: &str) -> impl Iterator<Item = ColumnType> {
        self.layouts(column).map(Layout::column_type)
    }

    /// As [`stored_types`](Self::stored_types), but for a list its elements' types, and for a map its keys'.
    pub fn member_types(&self, column: &str) -> impl Iterator<Item = ColumnType> + use<'_> {
        self.layouts(column)
            .map(|mut layout| layout.leaves().next().map_or(ColumnType::Nested, |own| own.column_type))
    }

    /// The predicate that a column is one of these values or, if it is a list or a map, holds one of them.
    pub fn any_of(&self, column: impl Into<String>, mut values: Vec<Literal>) -> Predicate {
        let column = column.into();
        // These are not SQL strings, which Spark would compare with a decimal as doubles.
        if self.member_types(&column).all(|own| matches!(own, ColumnType::Number { .. })) {
            for value in &mut values {
                if let Literal::Text(text) = value
                    && let Ok(number) = text.parse()
                {
                    *value = Literal::Integer(number);
                }
            }
        }
        match self.layouts(&column).any(|layout| matches!(layout, Layout::List(_) | Layout::Map(..))) {
            true => Predicate::Contains { column, values },
            false => Predicate::In { column, values },
        }
    }

    pub(crate) fn layouts(&self, column: &str) -> impl Iterator<Item = Layout> + use<'_> {
        let position = self.positions.get(&names::fold(column)).copied();
        self.table.head.shapes.iter().filter_map(move |shape| Some(shape.columns[position?].as_ref()?.layout))
    }

    /// Whether the index holds what an engine reads that finds the column by exactly this name, letter case
    /// included, or else reads nulls.
    #[cfg(feature = "datafusion")]
    pub(crate) fn is_spelled(&self, column: &str) -> bool {
        self.positions.get(&names::fold(column)).is_some_and(|&position| {
            let mut stored =
                self.table.head.shapes.iter().filter_map(|shape| shape.columns[position].as_ref());
            stored.all(|stored| stored.name == column)
        })
    }

    /// Whether the column was found by its name, as opposed to a field id.
    #[cfg(feature = "datafusion")]
    pub(crate) fn is_by_name(&self, column: &str) -> bool {
        self.positions
            .get(&names::fold(column))
            .is_some_and(|&position| self.table.columns()[position].field_id.is_none())
    }

    /// Also leaves out the files and folders that match these [patterns](Exclusions).
    pub fn exclude(mut self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.excluded.extend(patterns.into_iter().map(Into::into));
        self
    }

    /// An index that covers exactly the files at these relative paths, such as a table's snapshot, and lists
    /// nothing. They must be immutable: one whose path was indexed is taken to be unchanged.
    ///
    /// The footers of the others are read now, so that each lookup then touches only the index.
    pub fn files(&self, paths: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let paths: Vec<_> =
            paths.into_iter().map(|path| format!("{}{}", self.part.1, path.as_ref())).collect();
        let files = given_data(&*self.source, &paths, |path| self.table.has_indexed(path))?;
        Ok(self.covering(self.survey(files, true)?.into()))
    }

    fn covering(&self, listing: Arc<Listing>) -> Self {
        Self {
            given: Some(listing),
            source: self.source.clone(),
            part: self.part.clone(),
            catalog: self.catalog.clone(),
            table: self.table.clone(),
            names: self.names.clone(),
            positions: self.positions.clone(),
            bounds: self.bounds.clone(),
            excluded: Vec::new(),
        }
    }

    /// Lists the folder, and returns the files and row groups that `predicate` may match.
    ///
    /// Of the data it reads only the footers of new and changed files, whose types may change what a
    /// literal means.
    pub fn prune(&self, predicate: &Predicate) -> Result<Pruning> {
        let listing = self.listing()?;
        let (survivors, steps) = self.evaluate(predicate, &listing.survey, true, None)?;
        Ok(self.pruning(&listing, survivors, steps))
    }

    /// As [`prune`](Self::prune), but then reads the indexed columns in the candidates, and keeps only the
    /// row groups in which each comparison that the predicate needs holds for some row.
    pub fn prune_exactly(&self, predicate: &Predicate) -> Result<Pruning> {
        let listing = self.listing()?;
        let (survivors, _) = self.evaluate(predicate, &listing.survey, true, None)?;
        let candidates =
            survivors.map_or_else(|| (0..self.table.row_groups()).collect(), |some| some.row_groups);
        let is_candidate =
            |entry: usize| candidates.contains_any_in_range(self.table.entries()[entry].positions());
        let mut files: Vec<_> = (listing.survey.known.iter().zip(&listing.files))
            .filter_map(|(known, file)| match *known {
                Known::Entry(entry) if is_candidate(entry) => Some((entry, file.clone())),
                _ => None,
            })
            .collect();
        if self.given.is_some() {
            let found = self.source.find(&files.iter().map(|(_, file)| &*file.path).collect::<Vec<_>>())?;
            files =
                files.into_iter().zip(found).filter_map(|((entry, _), file)| Some((entry, file?))).collect();
        }
        let exact = Exact { source: &self.source, table: &self.table, candidates: candidates.clone(), files };
        let (mut survivors, steps) = self.evaluate(predicate, &listing.survey, true, Some(exact))?;
        survivors.iter_mut().for_each(|survivors| survivors.row_groups &= &candidates);
        Ok(self.pruning(&listing, survivors, steps))
    }

    /// Says what to read of each of `files`, in their order, without touching the source.
    ///
    /// This is for an engine that has its own listing, and has given each literal its column's type.
    pub fn select(&self, predicate: &Predicate, files: &[SourceFile]) -> Result<Vec<Selection>> {
        let in_whole: Vec<_>;
        let files = if self.part.1.is_empty() {
            files
        } else {
            in_whole = files.iter().cloned().map(|file| self.in_whole(file)).collect();
            &in_whole
        };
        let survey = Survey::new(&self.table, &self.source.location(), files, false);
        let (survivors, _) = self.evaluate(predicate, &survey, false, None)?;
        let selection = |known: &Known| match *known {
            Known::Entry(entry) => {
                let total = self.table.entries()[entry].positions().len();
                Selection::RowGroups { keep: self.kept(entry, survivors.as_ref()), total }
            }
            Known::NotParquet => Selection::All(Doubt::Unreadable),
            Known::Doubt(doubt, _) => Selection::All(doubt),
        };
        Ok(survey.known.iter().map(selection).collect())
    }

    fn listing(&self) -> Result<Arc<Listing>> {
        if let Some(given) = &self.given {
            return Ok(given.clone());
        }
        self.survey(self.list()?.into_iter().map(|file| self.in_whole(file)).collect(), false).map(Arc::new)
    }

    /// The files in the part that is asked about, in order of path.
    pub(crate) fn list(&self) -> Result<Vec<SourceFile>> {
        list_data(&*self.part.0, &Exclusions::new(&self.excluded, &self.part.1)?)
    }

    /// Gives a file of the part that is asked about its path in the indexed folder.
    fn in_whole(&self, mut file: SourceFile) -> SourceFile {
        file.path.insert_str(0, &self.part.1);
        file
    }

    fn survey(&self, files: Vec<SourceFile>, is_given: bool) -> Result<Listing> {
        let mut survey = Survey::new(&self.table, &self.source.location(), &files, is_given);
        survey.read_footers(&self.table, &self.source, &files, is_given)?;
        let mut base = Pruning::default();
        for (file, known) in files.iter().zip(&survey.known) {
            base.row_groups += match *known {
                Known::NotParquet => continue,
                Known::Entry(entry) => self.table.entries()[entry].positions().len(),
                Known::Doubt(doubt, count) => {
                    let row_groups = count.map(|count| (0..count).collect());
                    base.candidates.push(self.candidate(&file.path, row_groups, Some(doubt)));
                    count.unwrap_or(0)
                }
            };
            base.files += 1;
        }
        Ok(Listing { files, survey, base })
    }

    fn evaluate(
        &self,
        predicate: &Predicate,
        survey: &Survey,
        has_table_names: bool,
        exact: Option<Exact>,
    ) -> Result<(Option<Survivors>, Vec<Step>)> {
        let mut evaluation = Evaluation { index: self, survey, has_table_names, exact, steps: Vec::new() };
        Ok((evaluation.run(predicate, 0)?, evaluation.steps))
    }

    fn pruning(&self, listing: &Listing, survivors: Option<Survivors>, steps: Vec<Step>) -> Pruning {
        let mut entries: Vec<_> = match &survivors {
            Some(some) => some.row_groups.ones().map(|position| self.table.entry_at(position)).collect(),
            None => listing.survey.entries.ones().collect(),
        };
        entries.dedup();
        let mut pruning = Pruning { used_index: survivors.is_some(), steps, ..listing.base.clone() };
        let mut count = 0;
        for entry in entries.into_iter().filter(|&entry| listing.survey.entries[entry]) {
            let keep = self.kept(entry, survivors.as_ref());
            count += keep.len();
            pruning
                .candidates
                .extend((!keep.is_empty()).then(|| self.candidate(self.table.path(entry), Some(keep), None)));
        }
        pruning.candidates.sort_by(|one, other| one.path.cmp(&other.path));
        if let Some(Survivors { row_groups, by_chance }) = survivors {
            // The index may have more files than the query covers.
            let covered = count as f64 / row_groups.count_ones(..).max(1) as f64;
            pruning.expected_by_chance = ((by_chance * covered).round() as usize).min(count);
        }
        pruning
    }

    fn kept(&self, entry: usize, survivors: Option<&Survivors>) -> Vec<usize> {
        let positions = self.table.entries()[entry].positions();
        let is_kept =
            |&(_, position): &(usize, usize)| survivors.is_none_or(|some| some.row_groups[position]);
        positions.enumerate().filter(is_kept).map(|(number, _)| number).collect()
    }

    fn candidate(&self, path: &str, row_groups: Option<Vec<usize>>, doubt: Option<Doubt>) -> Candidate {
        Candidate { path: path[self.part.1.len()..].into(), row_groups, doubt }
    }

    /// The records of one column's bounds.
    fn bounds(&self, position: usize) -> Result<&[u8]> {
        if let Some(records) = self.bounds[position].get() {
            return Ok(records);
        }
        let mut records = bounds::fetch(&self.catalog, &self.table.head.bounds_ends, position..position + 1)?;
        Ok(self.bounds[position].get_or_init(|| records.pop().unwrap_or_default()))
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
        fields.field("location", &self.source.location()).field("columns", &self.names);
        fields.field("files", &self.table.entries().len()).finish_non_exhaustive()
    }
}
