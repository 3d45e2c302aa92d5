//! The catalog as an update will leave it: old runs with new masks, and new segments.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::distinct::Distinct;
use super::pending::Pending;
use crate::catalog::manifest::Entry;
use crate::catalog::run::{MAX_SLOTS, Run};
use crate::catalog::sizing::{Sizing, false_candidates};
use crate::catalog::snapshot::Catalog;
use crate::catalog::wire::damaged;
use crate::error::{Error, Result};

pub(super) struct Member {
    pub entry: Entry,
    pub run: Arc<Run>,
    /// It belongs to a catalog that is being merged in, so it must be copied.
    pub foreign: bool,
}

/// A segment that this update adds.
#[derive(Clone, Copy)]
pub(super) struct Added {
    pub slot: u32,
    pub pairs: u64,
}

pub(super) struct Draft {
    pub sizing: Sizing,
    pub members: Vec<Member>,
    pub always: BTreeSet<u64>,
    pub added: HashMap<u64, Added>,
    /// Also holds the pairs of slots that are not in `added`, because they failed or were removed.
    pub pending: Pending,
    pub next_slot: u32,
}

impl Draft {
    pub fn new(sizing: Sizing, pending: Pending) -> Self {
        Self {
            sizing,
            members: Vec::new(),
            always: BTreeSet::new(),
            added: HashMap::new(),
            pending,
            next_slot: 0,
        }
    }

    pub fn adopt(&mut self, catalog: &Catalog, foreign: bool) {
        let member =
            |(entry, run): (&Entry, &Arc<Run>)| Member { entry: entry.clone(), run: run.clone(), foreign };
        self.members.extend(catalog.members().map(member));
        self.always.extend(catalog.always_candidates());
    }

    /// The member that holds a live segment, and its slot there.
    fn locate(&self, id: u64) -> Result<Option<(usize, u32)>> {
        for (index, member) in self.members.iter().enumerate() {
            if let Some(slot) = member.run.slot_of(id)?.filter(|&slot| member.entry.is_live(slot)) {
                return Ok(Some((index, slot)));
            }
        }
        Ok(None)
    }

    pub fn contains(&self, id: u64) -> Result<bool> {
        Ok(self.added.contains_key(&id) || self.always.contains(&id) || self.locate(id)?.is_some())
    }

    pub fn add(&mut self, id: u64, hashes: &mut Distinct) -> Result<()> {
        if self.contains(id)? {
            return Err(Error::Invalid(format!("the catalog already has segment {id}: remove it first")));
        }
        if self.next_slot == MAX_SLOTS {
            return Err(Error::Limit(format!("a catalog holds {MAX_SLOTS} segments")));
        }
        let mut added = Added { slot: self.next_slot, pairs: 0 };
        self.next_slot += 1;
        hashes.drain(|hashes| {
            added.pairs += hashes.len() as u64;
            self.pending.extend(added.slot, hashes)
        })?;
        self.added.insert(id, added);
        Ok(())
    }

    pub fn remove(&mut self, id: u64) -> Result<bool> {
        if self.added.remove(&id).is_some() || self.always.remove(&id) {
            return Ok(true);
        }
        let Some((index, slot)) = self.locate(id)? else { return Ok(false) };
        let Member { entry, run, .. } = &mut self.members[index];
        let pairs = run.table()?.pairs[slot as usize];
        if pairs > entry.live_pairs() {
            return Err(damaged(format!("{}: the manifest miscounts its removed pairs", entry.header.name)));
        }
        entry.removed_pairs += pairs;
        entry.removed.insert(entry.removed.partition_point(|&other| other < slot), slot);
        Ok(true)
    }

    pub fn added_pairs(&self) -> u64 {
        self.added.values().map(|added| added.pairs).sum()
    }

    /// The sizing to commit, and the length of prefix for the new segments.
    pub fn settle(&self) -> (Sizing, u32) {
        let pairs =
            self.added_pairs() + self.members.iter().map(|member| member.entry.live_pairs()).sum::<u64>();
        let sizing = self.sizing.decided_for(pairs);
        (sizing, sizing.bits_for_new_keys(pairs))
    }

    pub fn is_outgrown(&self) -> bool {
        let old: f64 = self.members.iter().map(|member| member.entry.false_candidates()).sum();
        old + false_candidates(self.added_pairs(), self.settle().1) > self.sizing.target
    }
}
