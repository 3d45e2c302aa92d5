//! A share of an indexer's files, which another process reads into a catalog of its own.
//!
//! Whatever a shard leaves out, the indexer that merges it reads itself. So a lost result costs only time.

use std::collections::HashMap;
use std::io::Write;
use std::sync::{Arc, Mutex, PoisonError};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::ingest::Ingested;
use super::refresh::is_current;
use super::shape::{Shape, Shapes};
use super::table::{Content, Settings, Table};
use crate::catalog::{Catalog, Contents, Listed, Storage, Update, Version};
use crate::error::{Error, Result};
use crate::key::scheme::IndexedColumns;
use crate::parquet::source::SourceFile;

/// Starts the names of the files that shards write beside the index's own.
pub const NAME_PREFIX: &str = "shard-";

/// What a process is asked to read.
#[derive(Serialize, Deserialize)]
pub struct Task {
    /// Starts the names of the files that it writes.
    pub prefix: String,
    pub settings: Settings,
    pub false_candidates: f64,
    pub capacity: Option<u64>,
    pub first_segment: u64,
    /// The path, size and identity of each.
    pub files: Vec<(String, u64, String)>,
}

/// What it answers.
#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub prefix: String,
    pub manifest: Vec<u8>,
}

/// What it attaches to its catalog.
#[derive(Serialize, Deserialize)]
pub struct Findings {
    pub settings: Settings,
    pub shapes: Vec<Shape>,
    pub files: Vec<ReadFile>,
}

#[derive(Serialize, Deserialize)]
pub struct ReadFile {
    pub file: (String, u64, String),
    pub first: u64,
    pub row_groups: u32,
    pub shape: usize,
    pub digest: u128,
    pub bounds: Box<[u8]>,
}

pub const FINDINGS: &str = "findings";

/// Messages carry the crate's version, since their form is no stored format and may change with it.
pub fn encode(message: &impl Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec(&(env!("CARGO_PKG_VERSION"), message)).map_err(|cause| Error::external("JSON", cause))
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    match serde_json::from_slice::<(&str, T)>(bytes) {
        Ok((env!("CARGO_PKG_VERSION"), message)) => Ok(message),
        _ => Err(Error::Mismatch(
            "this is no shard of this version of segfilter: use one on all machines".into(),
        )),
    }
}

/// The files of shards that have been merged into an update.
#[derive(Default)]
pub struct Merged {
    files: HashMap<String, (ReadFile, Arc<[Shape]>)>,
    /// No segment of theirs is this high.
    pub next_segment: u64,
}

impl Merged {
    /// Merges what the shards have of those `files` that `old` lacks.
    pub fn new(
        shards: &[Catalog],
        update: &mut Update<IndexedColumns>,
        (settings, files, is_given): (&Settings, &[SourceFile], bool),
        old: Option<&Table>,
    ) -> Result<Self> {
        let is_wanted = |(path, size, identity): &(String, u64, String)| {
            let file = SourceFile::new(path, *size, identity);
            let entry = old.and_then(|old| old.find(path, 0).map(|entry| &old.entries()[entry]));
            files.binary_search_by(|other| other.path.cmp(path)).is_ok_and(|at| files[at] == file)
                && !entry.is_some_and(|entry| is_current(entry, &file, is_given))
        };
        let first_free = old.map_or(0, Table::next_segment);
        let mut merged = Self::default();
        for shard in shards {
            let file = shard.attached_file(FINDINGS).ok_or_else(|| Error::Mismatch("not a shard".into()))?;
            let findings: Findings = decode(&file.read(std::slice::from_ref(&(0..file.len())))?.concat())?;
            // Another indexer may have committed since the plan was made.
            if findings.settings != *settings || findings.files.iter().any(|file| file.first < first_free) {
                continue;
            }
            update.merge(shard)?;
            let shapes = Arc::<[Shape]>::from(findings.shapes);
            for file in findings.files {
                let mut segments = file.first..file.first + u64::from(file.row_groups);
                merged.next_segment = merged.next_segment.max(segments.end);
                if is_wanted(&file.file) {
                    merged.files.insert(file.file.0.clone(), (file, shapes.clone()));
                } else {
                    segments.try_for_each(|segment| update.remove(segment).map(drop))?;
                }
            }
        }
        Ok(merged)
    }

    /// What reading the file gave, with its shape numbered among `shapes`.
    pub fn outcome(&self, file: &SourceFile, shapes: &Mutex<Shapes>) -> Option<Ingested> {
        let (own, own_shapes) = self.files.get(&file.path)?;
        let shape =
            shapes.lock().unwrap_or_else(PoisonError::into_inner).number(own_shapes[own.shape].clone());
        let content = Content::Indexed { first: own.first, row_groups: own.row_groups, shape };
        Some(Ingested::Indexed { content, digest: own.digest, bounds: own.bounds.clone() })
    }
}

/// Keeps a shard's files in the index's storage under a prefix, and its manifest in memory. So every
/// attempt at a task has a catalog of its own, and only the one that answers is seen.
pub struct ShardStorage {
    pub shared: Arc<dyn Storage>,
    pub prefix: String,
    pub manifest: Mutex<Option<Vec<u8>>>,
}

impl Storage for ShardStorage {
    fn read_manifest(&self) -> Result<Option<(Vec<u8>, Version)>> {
        let manifest = self.manifest.lock().unwrap_or_else(PoisonError::into_inner).clone();
        Ok(manifest.map(|bytes| (bytes, Version(Vec::new()))))
    }

    fn replace_manifest(&self, bytes: &[u8], _: Option<&Version>) -> Result<bool> {
        *self.manifest.lock().unwrap_or_else(PoisonError::into_inner) = Some(bytes.into());
        Ok(true)
    }

    fn create(&self, name: &str, write: &mut dyn FnMut(&mut dyn Write) -> Result<()>) -> Result<()> {
        self.shared.create(&format!("{}{name}", self.prefix), write)
    }

    fn open(&self, name: &str) -> Result<Contents> {
        self.shared.open(&format!("{}{name}", self.prefix))
    }

    /// It is written once, so it has no garbage to find.
    fn list(&self) -> Result<Vec<Listed>> {
        Ok(Vec::new())
    }

    fn delete(&self, name: &str) -> Result<()> {
        self.shared.delete(&format!("{}{name}", self.prefix))
    }
}
