//! Changing a catalog, all at once or not at all.

mod commit;
mod distinct;
mod draft;
mod merge;
mod options;
mod origin;
mod pending;

use std::fmt;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use commit::Commit;
use commit::Committer;
use distinct::Distinct;
use draft::Draft;
pub use options::UpdateOptions;
use origin::Origin;
use pending::Pending;

use super::folder::Folder;
use super::run::Effort;
use super::sizing::Sizing;
use super::snapshot::Catalog;
use crate::error::{Error, Result};
use crate::key::scheme::{Bytes, Scheme};
use crate::key::{Key, KeyHash};
use crate::work::parallel::thread_count;

// The shares of the memory budget, as divisors.
const PENDING_SHARE: usize = 2;
const WRITING_SHARE: usize = 4;
/// For each thread that is adding a segment.
const ADDING_SHARE: usize = 32;

/// Changes to a catalog, which [`commit`](Self::commit) applies atomically. Dropping it changes nothing.
///
/// It holds the storage's writer lock while it lives. Many threads can add segments to it at once.
/// The type parameter is the key [`scheme`](crate::scheme), which the catalog records.
pub struct Update<S = Bytes> {
    options: UpdateOptions,
    origin: Origin,
    base: Option<Catalog>,
    spill_folder: PathBuf,
    /// The sizing of a catalog that is new or cleared.
    fresh: Sizing,
    draft: Mutex<Draft>,
    idle_scratch: Mutex<Vec<Distinct>>,
    attachment: Vec<u8>,
    compact: bool,
    scheme: PhantomData<S>,
}

impl<S: Scheme> Update<S> {
    /// Starts an update of the catalog in a folder, or of a new one, with the default [`UpdateOptions`].
    /// Waits until any other update of it has ended, also one that this thread holds.
    pub fn begin(path: impl AsRef<Path>) -> Result<Self> {
        UpdateOptions::default().begin(Folder::new(path))
    }

    fn new(options: UpdateOptions, origin: Origin, base: Option<Catalog>) -> Result<Self> {
        let spill_folder = options.spill_folder.clone().unwrap_or_else(|| origin.storage.scratch_folder());
        let fresh = options.sizing(base.as_ref())?;
        let mut draft = Draft::new(fresh, Pending::new(options.budget / PENDING_SHARE, spill_folder.clone()));
        if let Some(base) = &base {
            draft.sizing =
                Some(base.0.manifest.sizing).filter(|old| old.prefix_bits.is_some()).unwrap_or(fresh);
            draft.adopt(base, false);
        }
        Ok(Self {
            attachment: base.as_ref().map_or_else(Vec::new, |base| base.attachment().to_vec()),
            options,
            origin,
            base,
            spill_folder,
            fresh,
            draft: Mutex::new(draft),
            idle_scratch: Mutex::default(),
            compact: false,
            scheme: PhantomData,
        })
    }

    /// The catalog as it was when this update began, if there was one.
    pub fn base(&self) -> Option<&Catalog> {
        self.base.as_ref()
    }

    /// Adds a segment with all its keys, in any order and with any duplicates.
    ///
    /// An id that is in use is refused: [`remove`](Self::remove) it first. After any failure the update
    /// is as it was before the call.
    pub fn add(&self, id: u64, keys: impl IntoIterator<Item: Key<Scheme = S>>) -> Result<()> {
        self.add_hashes(id, keys.into_iter().map(KeyHash::of))
    }

    /// [`add`](Self::add) for hashes.
    pub fn add_hashes(&self, id: u64, hashes: impl IntoIterator<Item = KeyHash<S>>) -> Result<()> {
        let mut distinct = lock(&self.idle_scratch).pop().unwrap_or_default();
        let hashes = hashes.into_iter().map(KeyHash::to_bits);
        distinct.gather(hashes, self.options.budget / ADDING_SHARE, &self.spill_folder)?;
        lock(&self.draft).add(id, &mut distinct)?;
        lock(&self.idle_scratch).push(distinct);
        Ok(())
    }

    /// Removes a segment, and says whether it was there. Its id can then be added again, with new keys.
    pub fn remove(&self, id: u64) -> Result<bool> {
        lock(&self.draft).remove(id)
    }

    /// Makes a segment, new or old, a candidate for every key until it is removed: one that is still
    /// being written, say, or that could not be read. Any keys that it had are forgotten.
    pub fn mark_always(&self, id: u64) -> Result<()> {
        let mut draft = lock(&self.draft);
        draft.remove(id)?;
        draft.always.insert(id);
        Ok(())
    }

    /// Sets bytes of your own that are committed with the catalog, in place of the old ones. They are
    /// part of the manifest, which every opening reads and every update writes.
    pub fn set_attachment(&mut self, bytes: Vec<u8>) {
        self.attachment = bytes;
    }

    /// Removes every segment, and sizes the catalog anew: by the options, or else with headroom for what
    /// is added next. The attachment stays.
    pub fn clear(&mut self) {
        let pending = Pending::new(self.options.budget / PENDING_SHARE, self.spill_folder.clone());
        self.draft = Mutex::new(Draft::new(self.fresh, pending));
    }

    /// Whether the catalog would be [outgrown](Catalog::is_outgrown) if this were committed now.
    pub fn is_outgrown(&self) -> bool {
        lock(&self.draft).is_outgrown()
    }

    /// Adds every segment of another catalog, without its keys and without its attachment. Fails, and
    /// changes nothing, if the two share an id.
    ///
    /// Their false candidates add up, so give catalogs that you build apart the capacity of the whole.
    /// A catalog that is not sized yet takes the other's sizing.
    pub fn merge(&mut self, other: &Catalog) -> Result<()> {
        other.check_scheme(S::ID)?;
        let mut draft = lock(&self.draft);
        for id in other.segments()? {
            if draft.contains(id)? {
                return Err(Error::Invalid(format!("cannot merge catalogs that both have segment {id}")));
            }
        }
        if draft.sizing.prefix_bits.is_none() {
            let theirs = other.0.manifest.sizing;
            draft.sizing = Sizing { target: self.options.target.unwrap_or(theirs.target), ..theirs };
        }
        draft.adopt(other, true);
        Ok(())
    }

    /// Has the commit rewrite the catalog into as few runs as it can, without the removed segments.
    /// Commits keep both in bounds by themselves: this is for a catalog that will now only be read.
    pub fn compact(&mut self) {
        self.compact = true;
    }

    /// Applies the update, atomically and durably, and returns the catalog that it made.
    /// To [lose](Commit::Lost) to another writer is an error. After any error the catalog is whole,
    /// and is the old one unless the storage failed once it had replaced the manifest.
    pub fn commit(self) -> Result<Catalog> {
        match self.try_commit()? {
            Commit::Done(catalog) => Ok(catalog),
            Commit::Lost => {
                Err(Error::Mismatch("another writer changed the catalog first: begin again".into()))
            }
        }
    }

    /// [`commit`](Self::commit) for a storage without a lock, where another writer can come first.
    pub fn try_commit(self) -> Result<Commit> {
        drop(self.idle_scratch);
        let effort = Effort {
            memory: self.options.budget / WRITING_SHARE,
            threads: thread_count(self.options.threads),
        };
        let committer =
            Committer { origin: self.origin, base: self.base, scheme: S::ID, effort, compact: self.compact };
        committer.commit(&lock(&self.draft), self.attachment)
    }
}

/// No caller's code runs under these locks but a storage's, and a draft is whole whenever that does.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<S: Scheme> fmt::Debug for Update<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Update").field("scheme", &S::ID).field("base", &self.base).finish_non_exhaustive()
    }
}
