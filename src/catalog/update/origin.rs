//! Where an update starts from, and which of the storage's files are garbage.

use std::collections::HashSet;

use crate::catalog::file::FileId;
use crate::catalog::manifest::Manifest;
use crate::catalog::storage::{Storage, Version};
use crate::catalog::wire::damaged;
use crate::error::Result;

/// What an update holds of its storage.
pub(super) struct Origin {
    pub storage: Box<dyn Storage>,
    pub lock: Option<Box<dyn Send + Sync>>,
    /// Of the manifest to replace.
    pub version: Option<Version>,
    /// The one that this update will commit.
    pub generation: u64,
    /// Files that readers may have open: the live ones, and the retired ones with their times.
    pub files: Vec<(FileId, Option<u64>)>,
}

impl Origin {
    pub fn lock(storage: impl Storage + 'static) -> Result<Self> {
        Ok(Self {
            lock: storage.lock()?,
            storage: Box::new(storage),
            version: None,
            generation: 1,
            files: Vec::new(),
        })
    }

    pub fn follow(&mut self, manifest: &Manifest) {
        self.generation = manifest.generation + 1;
        self.files.extend(manifest.live_files().map(|file| (file, None)));
        self.files.extend(manifest.retired.iter().map(|&(name, time)| (name, Some(time))));
    }

    /// For a storage without a manifest. A file of a later generation than the first shows that there was
    /// one, and a catalog that started empty in its place would name none of the old segments.
    pub fn check_manifest_is_not_lost(&self) -> Result<()> {
        let files = self.storage.list()?;
        let later =
            files.iter().find(|file| FileId::parse_any(&file.name).is_some_and(|id| id.generation > 1));
        match later {
            // Without a lock, other writers may have made the catalog meanwhile.
            Some(file) if self.storage.read_manifest()?.is_none() => {
                Err(damaged(format!("the catalog's manifest is missing, though {} is there", file.name)))
            }
            _ => Ok(()),
        }
    }

    /// Removes what killed writers left, so that it neither piles up nor keeps a disk full. Without a
    /// lock, a file of the coming generation may be another writer's work.
    pub fn sweep(&self) {
        if self.lock.is_some() {
            self.delete_other_files(self.files.iter().map(|&(name, _)| name), self.generation);
        }
    }

    /// Deletes the files up to `generation` that are not wanted. Failures are passed over, since the next
    /// update tries again.
    pub fn delete_other_files(&self, wanted: impl Iterator<Item = FileId>, generation: u64) {
        let wanted: HashSet<_> = wanted.collect();
        // A file can enter only the manifest of its own generation. So once that is written, or its writer
        // is gone, one that is not wanted never will be.
        let is_dead = |name: FileId| !wanted.contains(&name) && name.generation <= generation;
        for file in self.storage.list().unwrap_or_default() {
            if FileId::parse_any(&file.name).is_some_and(is_dead)
                && file.modified.elapsed().unwrap_or_default() >= self.storage.retention()
            {
                let _ = self.storage.delete(&file.name);
            }
        }
    }
}
