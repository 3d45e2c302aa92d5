//! Making an update real: new runs first, then the manifest, and last the garbage.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::draft::Draft;
use super::merge::{self, Group};
use super::origin::Origin;
use crate::catalog::manifest::{Entry, Manifest};
use crate::catalog::run::{Effort, Run, RunName, Writer};
use crate::catalog::snapshot::{Catalog, open_run};
use crate::error::{Error, Result};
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

pub(super) struct Committer {
    pub origin: Origin,
    pub base: Option<Catalog>,
    pub scheme: SchemeId,
    pub effort: Effort,
    pub compact: bool,
}

impl Committer {
    pub fn commit(&self, draft: &Draft, attachment: Vec<u8>) -> Result<Commit> {
        let storage = &*self.origin.storage;
        let mut created = Vec::new();
        let (mut manifest, runs) = match self.prepare(draft, attachment, &mut created) {
            Ok(prepared) => prepared,
            Err(error) => {
                // What cannot be deleted now is garbage for a later commit.
                created.iter().for_each(|name| _ = storage.delete(&name.to_string()));
                // The winner of a race may have deleted the runs that were being read.
                let current = storage.read_manifest().map(|found| found.map(|(_, version)| version));
                let lost = current.is_ok_and(|version| version != self.origin.version);
                return if lost { Ok(Commit::Lost) } else { Err(error) };
            }
        };
        if let Some(base) = self.base.as_ref().filter(|base| base.0.manifest == manifest) {
            self.collect_garbage(&manifest);
            return Ok(Commit::Done(base.clone()));
        }
        (manifest.generation, manifest.nonce) = (self.origin.generation, random()?);
        let bytes = manifest.encode();
        // From here on the new runs stay, whatever happens: a put that seems to fail may have landed.
        // One that a client sent twice even fails its condition, against itself.
        if !storage.replace_manifest(&bytes, self.origin.version.as_ref())?
            && storage.read_manifest()?.is_none_or(|(stored, _)| stored != bytes)
        {
            return Ok(Commit::Lost);
        }
        self.collect_garbage(&manifest);
        Ok(Commit::Done(Catalog::new(manifest, runs, bytes.len())))
    }

    /// Writes the new runs. The manifest still has the base's generation, so that the two can be compared.
    fn prepare(
        &self,
        draft: &Draft,
        attachment: Vec<u8>,
        created: &mut Vec<RunName>,
    ) -> Result<(Manifest, Vec<Arc<Run>>)> {
        let (sizing, new_bits) = draft.settle();
        let (kept, groups) = merge::plan(draft, new_bits, self.compact);
        let mut members: Vec<_> =
            kept.iter().map(|member| (member.entry.clone(), member.run.clone())).collect();
        for group in &groups {
            let name = RunName { generation: self.origin.generation, id: random()? };
            created.push(name);
            let entry = self.write_run(name, group, draft)?;
            let run = open_run(&*self.origin.storage, &entry)?;
            members.push((entry, run));
        }
        members.sort_by_key(|(entry, _)| (entry.header.name.generation, entry.header.shape.prefix_bits));
        let (entries, runs): (Vec<_>, _) = members.into_iter().unzip();
        let (generation, nonce) =
            self.base.as_ref().map_or((0, 0), |base| (base.generation(), base.0.manifest.nonce));
        let manifest = Manifest {
            scheme: self.scheme,
            sizing,
            generation,
            nonce,
            retired: self.retired(&entries),
            runs: entries,
            always: draft.always.iter().copied().collect(),
            attachment,
        };
        Ok((manifest, runs))
    }

    fn write_run(&self, name: RunName, group: &Group, draft: &Draft) -> Result<Entry> {
        let (table, inputs) = group.renumber(draft)?;
        let writer = Writer::new(name, group.prefix_bits, &table)?;
        let mut file_len = 0;
        self.origin.storage.create(&name.to_string(), &mut |out| {
            file_len = writer.write(&inputs, self.effort, out)?;
            Ok(())
        })?;
        Ok(Entry { header: writer.header, file_len, removed: Vec::new(), removed_pairs: 0 })
    }

    /// The runs that are no longer live, but that readers of older manifests may still ask for.
    fn retired(&self, live: &[Entry]) -> Vec<(RunName, u64)> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let retention = self.origin.storage.retention();
        let replaced =
            self.origin.runs.iter().filter(|(name, _)| live.iter().all(|run| run.header.name != *name));
        replaced
            .map(|&(name, time)| (name, time.unwrap_or(now)))
            .filter(|&(_, time)| Duration::from_secs(now.saturating_sub(time)) < retention)
            .collect()
    }

    fn collect_garbage(&self, manifest: &Manifest) {
        let live = manifest.runs.iter().map(|entry| entry.header.name);
        let wanted = live.chain(manifest.retired.iter().map(|&(name, _)| name));
        // Under a lock, later generations can only be those of a catalog whose manifest was deleted.
        let newest = if self.origin.lock.is_some() { u64::MAX } else { manifest.generation };
        self.origin.delete_other_runs(wanted, newest);
    }
}

fn random() -> Result<u64> {
    getrandom::u64().map_err(|cause| Error::external("random source", cause.to_string()))
}
