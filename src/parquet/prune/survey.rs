//! Sets the files that a query covers against those that the index has.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use rayon::prelude::*;

use super::Doubt;
use crate::error::Result;
use crate::parquet::file::data_file::DataFile;
use crate::parquet::index::refresh::is_current;
use crate::parquet::index::shape::{Shape, Shapes};
use crate::parquet::index::table::{Content, Table};
use crate::parquet::source::{Source, SourceFile, names};

/// What is known of one file.
#[derive(Clone, Copy)]
pub enum Known {
    /// The index speaks for it, in this entry.
    Entry(usize),
    NotParquet,
    /// It does not, for this reason. The count of row groups is there if the footer has been read.
    Doubt(Doubt, Option<usize>),
}

pub struct Survey {
    /// For each file, in their order.
    pub known: Vec<Known>,
    /// The entries that speak for a file.
    pub entries: FixedBitSet,
    /// The table's shapes that those have.
    pub shapes: FixedBitSet,
    /// The shapes of the other files, whose types may change what a literal means for all.
    pub other_shapes: Vec<Shape>,
    /// Runs of entries that share a folder.
    pub folders: Vec<Range<usize>>,
    /// The folded names of the columns that paths give values to.
    pub partitions: HashSet<String>,
}

impl Survey {
    /// Without touching the source. `is_given` says that the files are immutable, and known by their paths.
    pub fn new(table: &Table, location: &str, files: &[SourceFile], is_given: bool) -> Self {
        let mut survey = Self {
            known: Vec::with_capacity(files.len()),
            entries: FixedBitSet::with_capacity(table.entries().len()),
            shapes: FixedBitSet::with_capacity(table.head.shapes.len()),
            other_shapes: Vec::new(),
            folders: Vec::new(),
            partitions: HashSet::new(),
        };
        survey.add_partitions(location);
        let mut last_folders = None;
        for (file, found) in files.iter().zip(table.find_all(files)) {
            let known = match found.map(|number| (number, table.entries()[number])) {
                None => Known::Doubt(Doubt::New, None),
                Some((_, entry)) if entry.content == Content::Unreadable => {
                    Known::Doubt(Doubt::Unreadable, None)
                }
                Some((_, entry)) if !is_current(&entry, file, is_given) => Known::Doubt(Doubt::Changed, None),
                Some((number, entry)) => entry.content.shape().map_or(Known::NotParquet, |shape| {
                    survey.entries.insert(number);
                    survey.shapes.insert(shape);
                    Known::Entry(number)
                }),
            };
            survey.known.push(known);
            let folders = names::folders(&file.path);
            if !matches!(known, Known::NotParquet) && last_folders.replace(folders) != Some(folders) {
                survey.add_partitions(folders);
            }
        }
        if !survey.partitions.is_empty() {
            survey.find_folders(table);
        }
        survey
    }

    fn add_partitions(&mut self, folders: &str) {
        self.partitions.extend(names::partitions(folders).flat_map(|(key, _)| names::partition_names(key)));
    }

    fn find_folders(&mut self, table: &Table) {
        let mut last = None;
        for entry in self.entries.ones() {
            let folders = names::folders(table.path(entry));
            match self.folders.last_mut() {
                Some(run) if last == Some(folders) => run.end = entry + 1,
                _ => self.folders.push(entry..entry + 1),
            }
            last = Some(folders);
        }
    }

    /// Reads the footer of each file that the index cannot speak for.
    pub fn read_footers(
        &mut self,
        table: &Table,
        source: &Arc<dyn Source>,
        files: &[SourceFile],
        is_given: bool,
    ) -> Result<()> {
        let doubted =
            files.iter().zip(&mut self.known).filter(|(_, known)| matches!(known, Known::Doubt(..)));
        let doubted: Vec<_> = doubted.collect();
        // Starting threads would be a tenth of a lookup that reads no footer.
        if doubted.is_empty() {
            return Ok(());
        }
        let shapes = std::sync::Mutex::new(Shapes::default());
        doubted.into_par_iter().try_for_each(|(file, known)| {
            match (DataFile::open(source, file), *known) {
                (Ok(Some(data)), Known::Doubt(doubt, _)) => {
                    let (shape, _) = Shape::of(&data.schema, table.columns(), &file.path)?;
                    shapes.lock().unwrap_or_else(std::sync::PoisonError::into_inner).number(shape);
                    *known = Known::Doubt(doubt, Some(data.metadata.num_row_groups()));
                }
                (Ok(None), _) if !is_given => *known = Known::NotParquet,
                // It stays a candidate, and the engine will say what is wrong with it.
                _ => {}
            }
            Ok::<_, crate::Error>(())
        })?;
        self.other_shapes = shapes.into_inner().unwrap_or_else(std::sync::PoisonError::into_inner).into_vec();
        Ok(())
    }

    /// The shape of every file whose footer is known.
    pub fn all_shapes<'a>(&'a self, table: &'a Table) -> impl Iterator<Item = &'a Shape> + Clone {
        let own = table.head.shapes.iter().enumerate().filter(|&(number, _)| self.shapes[number]);
        own.map(|(_, shape)| shape).chain(&self.other_shapes)
    }
}
