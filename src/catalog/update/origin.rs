//! Where an update starts from, and which of the storage's runs are garbage.

use std::collections::HashSet;

use crate::catalog::manifest::Manifest;
use crate::catalog::run::RunName;
use crate::catalog::storage::{Storage, Version};
use crate::error::Result;

/// What an update holds of its storage.
pub(super) struct Origin {
    pub storage: Box<dyn Storage>,
    pub lock: Option<Box<dyn Send + Sync>>,
    /// Of the manifest to replace.
    pub version: Option<Version>,
    /// The one that this update will commit.
    pub generation: u64,
    /// Runs that readers may have open: the live ones, and the retired ones with their times.
    pub runs: Vec<(RunName, Option<u64>)>,
}

impl Origin {
    pub fn lock(storage: impl Storage + 'static) -> Result<Self> {
        Ok(Self {
            lock: storage.lock()?,
            storage: Box::new(storage),
            version: None,
            generation: 1,
            runs: Vec::new(),
        })
    }

    pub fn follow(&mut self, manifest: &Manifest) {
        self.generation = manifest.generation + 1;
        self.runs.extend(manifest.runs.iter().map(|entry| (entry.header.name, None)));
        self.runs.extend(manifest.retired.iter().map(|&(name, time)| (name, Some(time))));
    }

    /// Removes what killed writers left, so that it neither piles up nor keeps a disk full. Without a
    /// lock, a run of the coming generation may be another writer's work.
    pub fn sweep(&self) {
        if self.lock.is_some() {
            self.delete_other_runs(self.runs.iter().map(|&(name, _)| name), self.generation);
        }
    }

    /// Deletes the runs up to `generation` that are not wanted. Failures are passed over, since the next
    /// update tries again.
    pub fn delete_other_runs(&self, wanted: impl Iterator<Item = RunName>, generation: u64) {
        let wanted: HashSet<_> = wanted.collect();
        // A run can enter only the manifest of its own generation. So once that is written, or its writer
        // is gone, one that is not wanted never will be.
        let is_dead = |name: RunName| !wanted.contains(&name) && name.generation <= generation;
        for file in self.storage.list().unwrap_or_default() {
            if RunName::parse(&file.name).is_some_and(is_dead)
                && file.modified.elapsed().unwrap_or_default() >= self.storage.retention()
            {
                let _ = self.storage.delete(&file.name);
            }
        }
    }
}
