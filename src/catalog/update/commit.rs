//! Making an update real: new files first, then the manifest, and last the garbage.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::draft::{Draft, SpaceDraft};
use super::merge::{self, Group};
use super::origin::Origin;
use crate::catalog::attached::AttachedFile;
use crate::catalog::file::{ATTACHED_EXTENSION, FileId, RUN_EXTENSION};
use crate::catalog::manifest::{Entry, MAX_ATTACHED_FILES, Manifest};
use crate::catalog::run::{Effort, Run, Writer};
use crate::catalog::snapshot::{Catalog, Snapshot};
use crate::error::{Error, Result};
use crate::kernel::Kernel;
use crate::key::scheme::SchemeId;

/// How a commit ended.
#[derive(Debug)]
#[must_use]
pub enum Commit {
    /// The update is durable, and this is the catalog that it made.
    Done(Catalog),
    /// Another writer has committed, in a storage without a lock, and its work stands. Begin again, and
    /// work out from the new [base](super::Update::base) what is left to do: all of this update, unless a
    /// client sent the put twice and the other writer built on the first.
    Lost,
}

/// The caller's own bytes.
#[derive(Default)]
pub(super) struct Attachments {
    /// Those that go in the manifest.
    pub inline: Vec<u8>,
    pub kept_files: BTreeMap<String, AttachedFile>,
    /// They replace kept files of the same names.
    pub new_files: BTreeMap<String, Vec<u8>>,
}

pub(super) struct Committer {
    pub origin: Origin,
    pub base: Option<Catalog>,
    pub scheme: SchemeId,
    pub effort: Effort,
    pub compact: bool,
}

impl Committer {
    pub fn commit(&self, draft: Draft, attachments: Attachments) -> Result<Commit> {
        let storage = &*self.origin.storage;
        let mut created = Vec::new();
        let mut snapshot = match self.prepare(draft, attachments, &mut created) {
            Ok(prepared) => prepared,
            Err(error) => {
                // What cannot be deleted now is garbage for a later commit.
                created.iter().for_each(|name| _ = storage.delete(name));
                // The winner of a race may have deleted the runs that were being read.
                let current = storage.read_manifest().map(|found| found.map(|(_, version)| version));
                let lost = current.is_ok_and(|version| version != self.origin.version);
                return if lost { Ok(Commit::Lost) } else { Err(error) };
            }
        };
        let manifest = &mut snapshot.manifest;
        if let Some(base) = self.base.as_ref().filter(|base| base.0.manifest == *manifest) {
            self.collect_garbage(manifest);
            return Ok(Commit::Done(base.clone()));
        }
        (manifest.generation, manifest.nonce) = (self.origin.generation, random()?);
        let bytes = manifest.encode();
        // From here on the new files stay, whatever happens: a put that seems to fail may have landed.
        // One that a client sent twice even fails its condition, against itself.
        if !storage.replace_manifest(&bytes, self.origin.version.as_ref())?
            && storage.read_manifest()?.is_none_or(|(stored, _)| stored != bytes)
        {
            return Ok(Commit::Lost);
        }
        self.collect_garbage(manifest);
        snapshot.manifest_len = bytes.len() as u64;
        Ok(Commit::Done(Catalog(Arc::new(snapshot))))
    }

    /// Writes the new files, and notes their names in `created`. The manifest still has the base's
    /// generation, so that the two can be compared.
    fn prepare(&self, draft: Draft, attachments: Attachments, created: &mut Vec<String>) -> Result<Snapshot> {
        let Attachments { inline, kept_files: mut files, new_files } = attachments;
        if files.len() + new_files.keys().filter(|name| !files.contains_key(*name)).count()
            > MAX_ATTACHED_FILES
        {
            return Err(Error::Limit(format!("a catalog holds {MAX_ATTACHED_FILES} attached files")));
        }
        for (name, bytes) in new_files {
            if !files.get(&name).is_some_and(|old| old.holds(&bytes)) {
                let file = self.new_file(ATTACHED_EXTENSION, created)?;
                files.insert(name, AttachedFile::create(&*self.origin.storage, file, &bytes)?);
            }
        }
        let (sizing, new_bits) = draft.settle();
        let (mut entries, mut runs) = <([Vec<_>; 2], [Vec<_>; 2])>::default();
        // Each space gives its memory back before the next is written.
        for (index, space) in draft.spaces.into_iter().enumerate() {
            (entries[index], runs[index]) = self.write_space(&space, new_bits, created)?.into_iter().unzip();
        }
        let (generation, nonce) =
            self.base.as_ref().map_or((0, 0), |base| (base.generation(), base.0.manifest.nonce));
        let mut manifest = Manifest {
            scheme: self.scheme,
            sizing,
            generation,
            nonce,
            retired: Vec::new(),
            runs: entries,
            always: draft.always.iter().copied().collect(),
            attachment: inline,
            files: files.iter().map(|(name, file)| (name.clone(), file.descriptor)).collect(),
        };
        manifest.retired = self.retired(&manifest);
        Ok(Snapshot { manifest, runs, files, manifest_len: 0, kernel: Kernel::default() })
    }

    fn new_file(&self, extension: &str, created: &mut Vec<String>) -> Result<FileId> {
        let file = FileId { generation: self.origin.generation, id: random()? };
        created.push(file.name(extension));
        Ok(file)
    }

    /// Returns the runs that a key space will have, oldest first.
    fn write_space(
        &self,
        draft: &SpaceDraft,
        new_bits: u32,
        created: &mut Vec<String>,
    ) -> Result<Vec<(Entry, Arc<Run>)>> {
        let (kept, groups) = merge::plan(draft, new_bits, self.compact);
        let mut members: Vec<_> =
            kept.iter().map(|member| (member.entry.clone(), member.run.clone())).collect();
        for group in &groups {
            let entry = self.write_run(self.new_file(RUN_EXTENSION, created)?, group, draft)?;
            let run = Run::open(&*self.origin.storage, entry.header, entry.file_len)?;
            members.push((entry, Arc::new(run)));
        }
        members.sort_by_key(|(entry, _)| (entry.header.file.generation, entry.header.geometry.prefix_bits));
        Ok(members)
    }

    fn write_run(&self, file: FileId, group: &Group, draft: &SpaceDraft) -> Result<Entry> {
        let (table, inputs) = group.renumber(draft)?;
        let writer = Writer::new(file, draft.space, group.prefix_bits, table)?;
        let mut file_len = 0;
        self.origin.storage.create(&writer.header.name(), &mut |out| {
            file_len = writer.write(&inputs, self.effort, out)?;
            Ok(())
        })?;
        Ok(Entry { header: writer.header, file_len, removed: Vec::new(), removed_pairs: 0 })
    }

    /// The files that are no longer live, but that readers of older manifests may still ask for.
    fn retired(&self, manifest: &Manifest) -> Vec<(FileId, u64)> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let retention = self.origin.storage.retention();
        let replaced =
            self.origin.files.iter().filter(|(old, _)| manifest.live_files().all(|live| live != *old));
        replaced
            .map(|&(file, time)| (file, time.unwrap_or(now)))
            .filter(|&(_, time)| Duration::from_secs(now.saturating_sub(time)) < retention)
            .collect()
    }

    fn collect_garbage(&self, manifest: &Manifest) {
        let wanted = manifest.live_files().chain(manifest.retired.iter().map(|&(file, _)| file));
        // Under a lock, later generations can only be those of a catalog whose manifest was deleted.
        let newest = if self.origin.lock.is_some() { u64::MAX } else { manifest.generation };
        self.origin.delete_other_files(wanted, newest);
    }
}

fn random() -> Result<u64> {
    getrandom::u64().map_err(|cause| Error::external("random source", cause.to_string()))
}
