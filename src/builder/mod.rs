//! Collects keys and writes their filter.

mod hashes;

use std::fmt;
use std::io::Write;
use std::marker::PhantomData;

use hashes::Hashes;

use crate::error::{Error, Result};
use crate::filter::{Filter, OpenOptions};
use crate::format::header::Header;
use crate::format::writer::{AlignedBytes, BlockWriter, Destination};
use crate::kernel::Kernel;
use crate::key::scheme::{Bytes, Dynamic, Scheme, SchemeId};
use crate::key::{Key, KeyHash};
use crate::kind::{Job, Scratch};
use crate::policy::Policy;
use crate::work::parallel::thread_count;

/// Collects keys, in any order and with any duplicates, and builds their filter.
///
/// It keeps 8 bytes for each key. Finishing empties it but keeps its memory, so a builder that is used
/// again for sets no larger seldom allocates: `docs/library.md` says when. A failure keeps the keys.
///
/// Finishing again with nothing added is an error, so that a retry cannot replace a filter with an
/// empty one. To build an empty filter with a used builder, [`clear`](Self::clear) it first.
///
/// ```
/// use segfilter::{Builder, Policy};
///
/// let mut builder = Builder::new(Policy::default());
/// builder.extend(["apple", "pear", "apple"]);
/// let filter = builder.finish()?;
/// assert!(filter.may_contain("pear"));
/// assert_eq!(filter.key_count(), 2);
/// # Ok::<(), segfilter::Error>(())
/// ```
///
/// Its keys are all of one [`scheme`](crate::scheme):
///
/// ```compile_fail
/// let mut builder = segfilter::Builder::new(segfilter::Policy::default());
/// builder.add("apple");
/// builder.add(17_u64);
/// ```
pub struct Builder<S = Bytes> {
    policy: Policy,
    hashes: Hashes,
    scratch: Scratch,
    staging: Vec<u8>,
    segment: Option<u64>,
    notation: u16,
    kernel: Kernel,
    threads: usize,
    verify: bool,
    /// Whether it has given its keys to a filter since it was last cleared.
    finished: bool,
    /// Why keys are missing, if they are.
    spoiled: Option<String>,
    scheme: SchemeId,
    keys: PhantomData<S>,
}

impl<S: Scheme> Builder<S> {
    /// An empty builder that works on the caller's thread.
    pub fn new(policy: Policy) -> Self {
        Self::empty(policy, S::ID)
    }

    /// Adds a key.
    #[inline]
    pub fn add(&mut self, key: impl Key<Scheme = S>) {
        self.add_hash(KeyHash::of(key));
    }

    /// Adds a key by its hash.
    #[inline]
    pub fn add_hash(&mut self, hash: KeyHash<S>) {
        self.hashes.push(hash.to_bits());
    }
}

impl Builder<Dynamic> {
    /// An empty builder whose scheme is known only at run time, and so is checked as each key is added.
    ///
    /// ```
    /// use segfilter::scheme::SchemeId;
    /// use segfilter::{Builder, Policy};
    ///
    /// let mut builder = Builder::with_scheme(Policy::default(), SchemeId::Integers);
    /// builder.try_add(17_u64)?;
    /// assert!(builder.finish()?.may_contain(17_u64));
    /// assert!(builder.try_add("17").is_err());
    /// # Ok::<(), segfilter::Error>(())
    /// ```
    pub fn with_scheme(policy: Policy, scheme: SchemeId) -> Self {
        Self::empty(policy, scheme)
    }

    /// Adds a key. One of another scheme is an error, and since the filter would lack it, so is every
    /// finish until the builder is [cleared](Self::clear).
    #[inline]
    pub fn try_add(&mut self, key: impl Key) -> Result<()> {
        self.try_add_hash(KeyHash::of(key))
    }

    /// [`try_add`](Self::try_add) by a key's hash.
    #[inline]
    pub fn try_add_hash<S: Scheme>(&mut self, hash: KeyHash<S>) -> Result<()> {
        if S::ID != self.scheme {
            let why = format!("the builder's keys are {}, and it was given one of {}", self.scheme, S::ID);
            self.spoil(why.clone());
            return Err(Error::Mismatch(why));
        }
        self.hashes.push(hash.to_bits());
        Ok(())
    }
}

impl<S> Builder<S> {
    fn empty(policy: Policy, scheme: SchemeId) -> Self {
        Self {
            policy,
            hashes: Hashes::default(),
            scratch: Scratch::default(),
            staging: Vec::new(),
            segment: None,
            notation: 0,
            kernel: Kernel::default(),
            threads: 1,
            verify: false,
            finished: false,
            spoiled: None,
            scheme,
            keys: PhantomData,
        }
    }

    /// Binds the filters finished from now on to a segment: they open only with
    /// [`OpenOptions::segment`] and this id, so one that lies beside the wrong segment is refused.
    pub fn segment(&mut self, id: u64) -> &mut Self {
        self.segment = Some(id);
        self
    }

    /// Lets a large ribbon be built on up to this many threads, or with 0 on one for each core. The bytes
    /// are the same.
    pub fn threads(&mut self, threads: usize) -> &mut Self {
        self.threads = thread_count(threads);
        self
    }

    /// Probes each sealed block for all of its keys, to catch memory that was corrupted before the
    /// checksum was taken. Finishing then fails with [`KeysLost`](crate::Error::KeysLost).
    pub fn verify(&mut self, verify: bool) -> &mut Self {
        self.verify = verify;
        self
    }

    /// Records how people write these keys, for tools: see `formats/filter-block.md`. Probes ignore it.
    pub fn notation(&mut self, notation: u16) -> &mut Self {
        self.notation = notation;
        self
    }

    /// What [`notation`](Self::notation) recorded, or 0.
    #[cfg(feature = "parquet")]
    pub(crate) fn recorded_notation(&self) -> u16 {
        self.notation
    }

    /// Makes every finish fail with `reason` until the builder is cleared, because keys are missing.
    pub(crate) fn spoil(&mut self, reason: String) {
        self.spoiled = Some(reason);
    }

    /// Forces a kernel.
    pub fn kernel(&mut self, kernel: Kernel) -> &mut Self {
        self.kernel = kernel;
        self
    }

    /// Makes room for more keys. It fails past [`MAX_KEYS`](crate::MAX_KEYS) or without the memory, which
    /// adding them would leave to finishing to report.
    pub fn reserve(&mut self, keys: usize) -> Result<()> {
        self.hashes.reserve(keys)
    }

    /// How many keys it holds. A key counts again unless it directly follows itself.
    pub fn len(&self) -> usize {
        self.hashes.len()
    }

    /// Whether it holds no keys.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// About how many bytes of memory it holds: 8 for each key that it has room for, and what it keeps from
    /// its last build for the next.
    pub fn memory_usage(&self) -> usize {
        size_of::<Self>() + self.hashes.memory_usage() + self.scratch.memory_usage() + self.staging.capacity()
    }

    /// Forgets the keys, and starts a new set, which may stay empty.
    pub fn clear(&mut self) {
        self.hashes.clear();
        (self.finished, self.spoiled) = (false, None);
    }

    /// Builds the filter.
    pub fn finish(&mut self) -> Result<Filter<'static>> {
        let mut block = AlignedBytes::default();
        self.write(Destination::Fresh(&mut block))?;
        self.verify_if_asked(block.as_ref())?;
        let filter = self.open_options().new_prechecked(block)?;
        self.mark_finished();
        Ok(filter)
    }

    /// Appends the filter's block to `buffer`, and returns its length. A failure appends nothing.
    pub fn finish_into(&mut self, buffer: &mut Vec<u8>) -> Result<usize> {
        let len = self.append(buffer)?;
        self.mark_finished();
        Ok(len)
    }

    /// Writes the filter's block to `writer`, flushes it, and returns its length.
    pub fn finish_to(&mut self, mut writer: impl Write) -> Result<usize> {
        let mut block = std::mem::take(&mut self.staging);
        block.clear();
        let len = self.append(&mut block)?;
        writer.write_all(&block)?;
        // A buffered writer that is dropped here would keep its failure to itself.
        writer.flush()?;
        self.staging = block;
        self.mark_finished();
        Ok(len)
    }

    /// Builds to another policy from now on.
    #[cfg(feature = "rocksdb")]
    pub(crate) fn set_policy(&mut self, policy: Policy) {
        self.policy = policy;
    }

    /// Like `finish_into`, but keeps the keys.
    pub(crate) fn append(&mut self, buffer: &mut Vec<u8>) -> Result<usize> {
        let start = buffer.len();
        let written =
            self.write(Destination::Append(buffer)).and_then(|()| self.verify_if_asked(&buffer[start..]));
        written.inspect_err(|_| buffer.truncate(start))?;
        Ok(buffer.len() - start)
    }

    /// Forgets the keys, and refuses to finish until more are added.
    pub(crate) fn mark_finished(&mut self) {
        self.clear();
        self.finished = true;
    }

    /// Fails if a filter of the keys held would not be the filter that the caller means.
    fn check_complete(&self) -> Result<()> {
        if let Some(reason) = &self.spoiled {
            return Err(Error::Invalid(reason.clone()));
        }
        if self.finished && self.is_empty() {
            return Err(Error::Invalid(
                "this builder has already given its keys to a filter: keep that filter to save it again, \
                 or call `clear` first to build an empty one"
                    .into(),
            ));
        }
        Ok(())
    }

    /// If verification is on, fails unless `block` is whole and holds every key that this builder has.
    fn verify_if_asked(&self, block: &[u8]) -> Result<()> {
        if !self.verify {
            return Ok(());
        }
        self.open_options().new_filter(block)?.verify_bits(self.scheme, self.hashes.kept().iter().copied())
    }

    fn open_options(&self) -> OpenOptions {
        Filter::options().segment(self.segment).kernel(self.kernel)
    }

    fn write(&mut self, destination: Destination<'_>) -> Result<()> {
        self.check_complete()?;
        let (kind, mut out) = (self.policy.kind(), BlockWriter::new(destination, None));
        let job = Job {
            hashes: self.hashes.all()?,
            scratch: &mut self.scratch,
            out: &mut out,
            kernel: self.kernel,
            threads: self.threads,
        };
        let mut header = Header::new(kind.family() as u8, self.scheme, self.segment, false);
        header.geometry = kind.algorithm().build(self.policy.sizing(), job)?;
        header.keys = self.hashes.len() as u64;
        header.notation = self.notation;
        out.seal(header, self.policy.uses_zstd())
    }
}

impl<S: Scheme> Extend<KeyHash<S>> for Builder<S> {
    #[inline]
    fn extend<I: IntoIterator<Item = KeyHash<S>>>(&mut self, hashes: I) {
        self.hashes.extend(hashes.into_iter().map(KeyHash::to_bits));
    }
}

impl<K: Key> Extend<K> for Builder<K::Scheme> {
    #[inline]
    fn extend<I: IntoIterator<Item = K>>(&mut self, keys: I) {
        self.extend(keys.into_iter().map(KeyHash::of));
    }
}

impl<S> fmt::Debug for Builder<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Builder");
        fields.field("policy", &self.policy).field("scheme", &self.scheme).field("keys", &self.len());
        fields.finish_non_exhaustive()
    }
}
