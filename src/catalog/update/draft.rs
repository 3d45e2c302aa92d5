//! The catalog as an update will leave it: old runs with new masks, and new segments.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use super::added::{Added, AddedSegments};
use super::budget::Budget;
use super::distinct::Distinct;
use super::pending::Pending;
use crate::catalog::manifest::Entry;
use crate::catalog::run::{MAX_SLOTS, Run, Space};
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

pub(super) struct Draft {
    pub sizing: Sizing,
    pub always: BTreeSet<u64>,
    /// Indexed by `Space`.
    pub spaces: [SpaceDraft; 2],
    budget: Budget,
}

/// The segments of one key space.
pub(super) struct SpaceDraft {
    pub space: Space,
    pub members: Vec<Member>,
    pub added: AddedSegments,
    /// Also holds the pairs of slots that are not in `added`, because they failed or were removed.
    pub pending: Pending,
    pub next_slot: u32,
}

/// A live segment of an old run.
struct Located {
    member: usize,
    slot: u32,
    pairs: u64,
}

impl Draft {
    pub fn new(sizing: Sizing, budget: Budget, spill_folder: &Path) -> Self {
        let spaces = Space::ALL.map(|space| SpaceDraft {
            space,
            members: Vec::new(),
            added: AddedSegments::default(),
            pending: Pending::new(budget.least_pending(), spill_folder.into()),
            next_slot: 0,
        });
        Self { sizing, always: BTreeSet::new(), spaces, budget }
    }

    pub fn adopt(&mut self, catalog: &Catalog, foreign: bool) {
        let member =
            |(entry, run): (&Entry, &Arc<Run>)| Member { entry: entry.clone(), run: run.clone(), foreign };
        for draft in &mut self.spaces {
            draft.members.extend(catalog.members(draft.space).map(member));
        }
        self.always.extend(catalog.always_candidates());
    }

    pub fn contains(&self, space: Space, id: u64) -> Result<bool> {
        let draft = &self.spaces[space as usize];
        Ok(draft.added.contains(id) || self.always.contains(&id) || draft.slot_of(id)?.is_some())
    }

    pub fn add(&mut self, space: Space, id: u64, hashes: &mut Distinct) -> Result<()> {
        if self.contains(space, id)? {
            return Err(Error::Invalid(format!("the catalog already has segment {id}: remove it first")));
        }
        let slot = self.spaces[space as usize].next_slot;
        if slot == MAX_SLOTS {
            return Err(Error::Limit(format!("a catalog holds {MAX_SLOTS} segments")));
        }
        self.spaces[space as usize].next_slot += 1;
        self.share_memory()?;
        let draft = &mut self.spaces[space as usize];
        let mut added =
            Added { id, pairs: 0, slot, prefix_bits: hashes.prefix_bits().map(|bits| bits as u8) };
        hashes.drain(|hashes| {
            added.pairs += hashes.len() as u64;
            draft.pending.extend(slot, hashes)
        })?;
        draft.added.insert(added)
    }

    /// Divides what the segments leave of the budget between the spaces that have new pairs.
    fn share_memory(&mut self) -> Result<()> {
        let old =
            self.spaces.iter().flat_map(|draft| &draft.members).map(|old| old.entry.header.geometry.slots);
        let new = self.spaces.iter().map(|draft| draft.next_slot);
        let in_use = new.clone().filter(|&count| count > 0).count();
        let memory = self.budget.pending(old.chain(new).map(u64::from).sum(), in_use);
        self.spaces.iter_mut().try_for_each(|draft| draft.pending.set_memory(memory))
    }

    pub fn remove(&mut self, id: u64) -> Result<bool> {
        // All that can fail comes first, so that a segment leaves both spaces or neither.
        let located = [self.spaces[0].locate(id)?, self.spaces[1].locate(id)?];
        let mut found = self.always.remove(&id);
        for (draft, located) in self.spaces.iter_mut().zip(located) {
            found |= draft.added.remove(id) || located.is_some();
            if let Some(Located { member, slot, pairs }) = located {
                let entry = &mut draft.members[member].entry;
                entry.removed_pairs += pairs;
                entry.removed.insert(entry.removed.partition_point(|&other| other < slot), slot);
            }
        }
        Ok(found)
    }

    /// The sizing to commit, and the length of prefix for the new segments' keys.
    pub fn settle(&self) -> (Sizing, u32) {
        let keys = &self.spaces[Space::Main as usize];
        let pairs =
            keys.added_pairs() + keys.members.iter().map(|member| member.entry.live_pairs()).sum::<u64>();
        let sizing = self.sizing.decided_for(pairs);
        (sizing, sizing.bits_for_new_keys(pairs))
    }

    pub fn is_outgrown(&self) -> bool {
        let keys = &self.spaces[Space::Main as usize];
        let old: f64 = keys.members.iter().map(|member| member.entry.false_candidates()).sum();
        old + false_candidates(keys.added_pairs(), self.settle().1) > self.sizing.target
    }
}

impl SpaceDraft {
    fn added_pairs(&self) -> u64 {
        self.added.iter().map(|added| added.pairs).sum()
    }

    /// The member that holds a live segment, and its slot there.
    fn slot_of(&self, id: u64) -> Result<Option<(usize, u32)>> {
        for (index, member) in self.members.iter().enumerate() {
            if let Some(slot) = member.run.slot_of(id)?.filter(|&slot| member.entry.is_live(slot)) {
                return Ok(Some((index, slot)));
            }
        }
        Ok(None)
    }

    fn locate(&self, id: u64) -> Result<Option<Located>> {
        let Some((member, slot)) = self.slot_of(id)? else { return Ok(None) };
        let Member { entry, run, .. } = &self.members[member];
        let pairs = run.table()?.pairs[slot as usize];
        if pairs > entry.live_pairs() {
            return Err(damaged(format!(
                "{}: the manifest miscounts its removed pairs",
                entry.header.name()
            )));
        }
        Ok(Some(Located { member, slot, pairs }))
    }
}
