//! Changing a catalog, all at once or not at all.

mod added;
mod budget;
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
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use commit::Commit;
use commit::{Attachments, Committer};
use distinct::{BATCH_LEN, Distinct};
use draft::Draft;
pub use options::UpdateOptions;
use origin::Origin;

use super::coarse::stored_hash;
use super::folder::Folder;
use super::run::{Effort, Space};
use super::sizing::{Sizing, coarse_prefix_bits};
use super::snapshot::Catalog;
use crate::error::{Error, Result};
use crate::key::scheme::{Bytes, Scheme};
use crate::key::{Key, KeyHash};
use crate::work::parallel::thread_count;

/// Changes to a catalog, which [`commit`](Self::commit) applies atomically. Dropping it changes nothing.
///
/// It holds the storage's writer lock while it lives. Many threads can add segments to it at once.
/// The type parameter is the key [`scheme`](crate::scheme), which the catalog records.
#[must_use = "an update changes nothing until it is committed"]
pub struct Update<S = Bytes> {
    options: UpdateOptions,
    origin: Origin,
    base: Option<Catalog>,
    spill_folder: PathBuf,
    /// The sizing of a catalog that is new or cleared.
    fresh: Sizing,
    draft: Mutex<Draft>,
    idle_scratch: Mutex<Vec<Distinct>>,
    /// The most threads that were adding segments at once.
    adders: AtomicUsize,
    attachments: Attachments,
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
        let mut draft = Draft::new(fresh, options.budget, &spill_folder);
        let mut attachments = Attachments::default();
        if let Some(base) = &base {
            draft.sizing =
                Some(base.0.manifest.sizing).filter(|old| old.prefix_bits.is_some()).unwrap_or(fresh);
            draft.adopt(base, false);
            (attachments.inline, attachments.kept_files) = (base.attachment().to_vec(), base.0.files.clone());
        }
        Ok(Self {
            attachments,
            adders: AtomicUsize::new(0),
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
    /// is as it was before the call. For keys that come from reading, use [`try_add`](Self::try_add).
    pub fn add(&self, id: u64, keys: impl IntoIterator<Item: Key<Scheme = S>>) -> Result<()> {
        self.add_hashes(id, keys.into_iter().map(KeyHash::of))
    }

    /// [`add`](Self::add) for hashes.
    pub fn add_hashes(&self, id: u64, hashes: impl IntoIterator<Item = KeyHash<S>>) -> Result<()> {
        self.try_add_hashes(id, hashes.into_iter().map(Ok))
    }

    /// [`add`](Self::add) for keys whose reading can fail. It stops at the first error and returns it, and
    /// then the update is as it was before the call.
    ///
    /// ```
    /// use std::io::BufRead;
    /// # let folder = tempfile::tempdir()?;
    ///
    /// let update = segfilter::catalog::Update::begin(&folder)?;
    /// let lines = b"apple\npear\n".lines();
    /// update.try_add(1, lines.map(|line| line.map_err(segfilter::Error::from)))?;
    /// assert_eq!(update.commit()?.candidates("pear")?, [1]);
    /// # Ok::<(), segfilter::Error>(())
    /// ```
    pub fn try_add<K: Key<Scheme = S>, E: From<Error>>(
        &self,
        id: u64,
        keys: impl IntoIterator<Item = Result<K, E>>,
    ) -> Result<(), E> {
        self.try_add_hashes(id, keys.into_iter().map(|key| key.map(KeyHash::of)))
    }

    /// [`try_add`](Self::try_add) for hashes.
    pub fn try_add_hashes<E: From<Error>>(
        &self,
        id: u64,
        hashes: impl IntoIterator<Item = Result<KeyHash<S>, E>>,
    ) -> Result<(), E> {
        self.add_to(Space::Main, id, hashes.into_iter().map(|hash| hash.map(KeyHash::to_bits)))
    }

    /// Gives a segment its coarse keys, such as the hashes of its substrings, for
    /// [`Catalog::coarse_candidates_of_all`]. It fails as [`try_add`](Self::try_add) does.
    ///
    /// Coarse keys are a key space of their own, with its own set of segments: an id may be in either or in
    /// both. They take few bits, since each may be wrong for a [share](UpdateOptions::coarse_rate) of the
    /// segments. Repeats are cheap, so there is no need to drop them first.
    pub fn try_add_coarse<E: From<Error>>(
        &self,
        id: u64,
        hashes: impl IntoIterator<Item = Result<KeyHash<S>, E>>,
    ) -> Result<(), E> {
        self.add_to(Space::Coarse, id, hashes.into_iter().map(|hash| hash.map(stored_hash)))
    }

    /// [`try_add_hashes`](Self::try_add_hashes), or with `coarse` [`try_add_coarse`](Self::try_add_coarse), for a
    /// caller that has its hashes in batches, with few repeats. It spares each hash a trip through an iterator.
    #[cfg(feature = "parquet")]
    pub(crate) fn try_add_batches<E: From<Error>>(
        &self,
        id: u64,
        coarse: bool,
        mut next_batch: impl FnMut() -> Result<Option<Vec<KeyHash<S>>>, E>,
    ) -> Result<(), E> {
        let (mut batch, mut taken) = (Vec::new(), 0);
        self.fill(if coarse { Space::Coarse } else { Space::Main }, id, false, |out| {
            if taken == batch.len() {
                let Some(next) = next_batch()? else { return Ok(false) };
                (batch, taken) = (next, 0);
            }
            let hashes = &batch[taken..batch.len().min(taken + BATCH_LEN)];
            taken += hashes.len();
            match coarse {
                true => out.extend(hashes.iter().copied().map(stored_hash)),
                false => out.extend_from_slice(KeyHash::as_bits(hashes)),
            }
            Ok(true)
        })
    }

    fn add_to<E: From<Error>>(
        &self,
        space: Space,
        id: u64,
        mut hashes: impl Iterator<Item = Result<u64, E>>,
    ) -> Result<(), E> {
        self.fill(space, id, space == Space::Coarse, |out| {
            let end = out.len() + BATCH_LEN;
            hashes.by_ref().take(BATCH_LEN).try_for_each(|hash| hash.map(|hash| out.push(hash)))?;
            Ok(out.len() == end)
        })
    }

    /// Adds a segment with the hashes that `fill` gives to [`Distinct::gather`].
    fn fill<E: From<Error>>(
        &self,
        space: Space,
        id: u64,
        repetitive: bool,
        fill: impl FnMut(&mut Vec<u64>) -> Result<bool, E>,
    ) -> Result<(), E> {
        let mut distinct = lock(&self.idle_scratch).pop().unwrap_or_else(|| {
            self.adders.fetch_add(1, Relaxed);
            Distinct::default()
        });
        let memory = self.options.budget.adding(self.adders.load(Relaxed).max(self.options.threads));
        let outcome = distinct.gather(fill, repetitive, memory, &self.spill_folder).and_then(|()| {
            if space == Space::Coarse {
                distinct.keep_prefixes(|keys| coarse_prefix_bits(keys, self.options.coarse_rate))?;
            }
            Ok(lock(&self.draft).add(space, id, &mut distinct)?)
        });
        distinct.drop_overflow();
        lock(&self.idle_scratch).push(distinct);
        outcome
    }

    /// Removes a segment with its coarse keys, and says whether it was there. Its id can then be added
    /// again, with new keys.
    pub fn remove(&self, id: u64) -> Result<bool> {
        lock(&self.draft).remove(id)
    }

    /// Makes a segment, new or old, a candidate for every key until it is removed: one that is still
    /// being written, say, or that could not be read. Any keys that it had, coarse ones too, are forgotten.
    pub fn mark_always(&self, id: u64) -> Result<()> {
        let mut draft = lock(&self.draft);
        draft.remove(id)?;
        draft.always.insert(id);
        Ok(())
    }

    /// Sets bytes of your own that are committed with the catalog, in place of the old ones. They are
    /// part of the manifest, which every opening reads and every update writes.
    pub fn set_attachment(&mut self, bytes: Vec<u8>) {
        self.attachments.inline = bytes;
    }

    /// Attaches bytes of your own as a file, in place of any of that name. Unlike the attachment, it is
    /// [read in parts](Catalog::attached_file), and later updates keep it without writing it again.
    ///
    /// If the catalog has these very bytes under the name, undamaged, nothing is written.
    pub fn attach_file(&mut self, name: &str, bytes: Vec<u8>) {
        self.attachments.new_files.insert(name.into(), bytes);
    }

    /// Removes the attached file of this name, if there is one.
    pub fn detach_file(&mut self, name: &str) {
        self.attachments.new_files.remove(name);
        self.attachments.kept_files.remove(name);
    }

    /// Removes every segment, and sizes the catalog anew: by the options, or else with headroom for what
    /// is added next. The attachment and the attached files stay.
    pub fn clear(&mut self) {
        self.draft = Mutex::new(Draft::new(self.fresh, self.options.budget, &self.spill_folder));
    }

    /// Whether the catalog would be [outgrown](Catalog::is_outgrown) if this were committed now.
    pub fn is_outgrown(&self) -> bool {
        lock(&self.draft).is_outgrown()
    }

    /// Adds every segment of another catalog, without its keys and without what is attached to it.
    /// Fails, and changes nothing, if the two share an id.
    ///
    /// Their false candidates add up, so give catalogs that you build apart the capacity of the whole.
    /// A catalog that is not sized yet takes the other's sizing.
    pub fn merge(&mut self, other: &Catalog) -> Result<()> {
        other.check_scheme(S::ID)?;
        let mut draft = lock(&self.draft);
        for space in Space::ALL {
            for id in other.segments_of(space)? {
                if draft.contains(space, id)? {
                    return Err(Error::Invalid(format!("cannot merge catalogs that both have segment {id}")));
                }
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
    /// To [lose](Commit::Lost) to another writer is [`Error::Conflict`]. After any error the catalog is
    /// whole, and is the old one unless the storage failed once it had replaced the manifest.
    pub fn commit(self) -> Result<Catalog> {
        match self.try_commit()? {
            Commit::Done(catalog) => Ok(catalog),
            Commit::Lost => {
                Err(Error::Conflict("another writer changed the catalog first: begin again".into()))
            }
        }
    }

    /// [`commit`](Self::commit) for a storage without a lock, where another writer can come first.
    pub fn try_commit(self) -> Result<Commit> {
        drop(self.idle_scratch);
        let effort =
            Effort { memory: self.options.budget.writing(), threads: thread_count(self.options.threads) };
        let committer =
            Committer { origin: self.origin, base: self.base, scheme: S::ID, effort, compact: self.compact };
        committer.commit(self.draft.into_inner().unwrap_or_else(PoisonError::into_inner), self.attachments)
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
