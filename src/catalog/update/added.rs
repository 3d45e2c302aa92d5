//! The segments that an update adds, by id, in little more than their own bytes.

use std::collections::HashMap;

use crate::error::Result;
use crate::memory::reserve;

/// The hash table is emptied into the sorted list when it is this fraction of it.
const RECENT_SHARE: usize = 8;
const LEAST_RECENT: usize = 1024;

#[derive(Clone, Copy)]
pub(super) struct Added {
    pub id: u64,
    pub pairs: u64,
    /// Its number among the pending pairs.
    pub slot: u32,
    /// Coarse keys have theirs from the start. The others' is decided at the commit.
    pub prefix_bits: Option<u8>,
}

/// A hash table of them all would take up to three times the room while it grew.
#[derive(Default)]
pub(super) struct AddedSegments {
    /// In order of id. A removed segment has the slot `REMOVED` until the next sorting.
    sorted: Vec<Added>,
    recent: HashMap<u64, Added>,
}

const REMOVED: u32 = u32::MAX;

impl AddedSegments {
    pub fn iter(&self) -> impl Iterator<Item = &Added> + Clone {
        self.sorted.iter().filter(|added| added.slot != REMOVED).chain(self.recent.values())
    }

    pub fn contains(&self, id: u64) -> bool {
        self.recent.contains_key(&id) || self.position(id).is_some()
    }

    /// The id must be new.
    pub fn insert(&mut self, added: Added) -> Result<()> {
        if self.recent.len() >= LEAST_RECENT.max(self.sorted.len() / RECENT_SHARE) {
            reserve(&mut self.sorted, self.recent.len() as u64)?;
            self.sorted.retain(|added| added.slot != REMOVED);
            self.sorted.extend(self.recent.drain().map(|(_, added)| added));
            self.sorted.sort_unstable_by_key(|added| added.id);
        }
        self.recent.insert(added.id, added);
        Ok(())
    }

    pub fn remove(&mut self, id: u64) -> bool {
        self.recent.remove(&id).is_some()
            || self.position(id).map(|at| self.sorted[at].slot = REMOVED).is_some()
    }

    fn position(&self, id: u64) -> Option<usize> {
        let found = self.sorted.binary_search_by_key(&id, |added| added.id).ok();
        found.filter(|&at| self.sorted[at].slot != REMOVED)
    }
}
