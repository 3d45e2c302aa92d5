//! Collects keys and writes their filter.

use std::fmt;
use std::io::Write;
use std::marker::PhantomData;

use crate::error::{Error, Result};
use crate::filter::{Filter, OpenOptions};
use crate::format::header::Header;
use crate::format::writer::{AlignedBytes, BlockWriter, Destination};
use crate::kernel::Kernel;
use crate::key::scheme::{Bytes, Scheme};
use crate::key::{Key, KeyHash};
use crate::kind::{Job, Scratch};
use crate::memory;
use crate::policy::{MAX_KEYS, Policy};

/// Collects keys, in any order and with any duplicates, and builds their filter.
///
/// It keeps 8 bytes for each key. Finishing empties it but keeps its memory, so a builder that is used
/// again for sets no larger seldom allocates: `docs/library.md` says when. A failure keeps the keys.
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
    hashes: Vec<u64>,
    scratch: Scratch,
    staging: Vec<u8>,
    segment: Option<u64>,
    notation: u16,
    kernel: Kernel,
    threads: usize,
    verify: bool,
    scheme: PhantomData<S>,
}

impl<S: Scheme> Builder<S> {
    /// An empty builder that works on the caller's thread.
    pub fn new(policy: Policy) -> Self {
        Self {
            policy,
            hashes: Vec::new(),
            scratch: Scratch::default(),
            staging: Vec::new(),
            segment: None,
            notation: 0,
            kernel: Kernel::default(),
            threads: 1,
            verify: false,
            scheme: PhantomData,
        }
    }

    /// Binds the filters finished from now on to a segment: they open only with
    /// [`OpenOptions::segment`] and this id, so one that lies beside the wrong segment is refused.
    pub fn segment(&mut self, id: u64) -> &mut Self {
        self.segment = Some(id);
        self
    }

    /// Lets a large ribbon be built on up to this many threads. The bytes are the same.
    pub fn threads(&mut self, threads: usize) -> &mut Self {
        self.threads = threads.max(1);
        self
    }

    /// Probes each sealed block for all of its keys, to catch memory that was corrupted before the
    /// checksum was taken. Finishing then fails with [`Error::KeysLost`].
    pub fn verify(&mut self, verify: bool) -> &mut Self {
        self.verify = verify;
        self
    }

    /// Records how people write these keys, for tools: see `formats/filter-block.md`. Probes ignore it.
    pub fn notation(&mut self, notation: u16) -> &mut Self {
        self.notation = notation;
        self
    }

    /// Forces a kernel.
    pub fn kernel(&mut self, kernel: Kernel) -> &mut Self {
        self.kernel = kernel;
        self
    }

    /// Adds a key.
    #[inline]
    pub fn add(&mut self, key: impl Key<Scheme = S>) {
        self.add_hash(KeyHash::of(key));
    }

    /// Adds a key by its hash.
    #[inline]
    pub fn add_hash(&mut self, hash: KeyHash<S>) {
        // Engines add each version of a key in a row, and these repeats should cost nothing.
        if self.hashes.last() != Some(&hash.to_bits()) {
            push(&mut self.hashes, hash.to_bits());
        }
    }

    /// How many keys it holds. A key counts again unless it directly follows itself.
    pub fn len(&self) -> usize {
        self.hashes.len()
    }

    /// Whether it holds no keys.
    pub fn is_empty(&self) -> bool {
        self.hashes.is_empty()
    }

    /// Forgets the keys.
    pub fn clear(&mut self) {
        self.hashes.clear();
    }

    /// Builds the filter.
    pub fn finish(&mut self) -> Result<Filter<'static>> {
        let mut block = AlignedBytes::default();
        self.write(Destination::Fresh(&mut block))?;
        self.verify_if_asked(block.as_ref())?;
        let filter = self.open_options().new_prechecked(block)?;
        self.clear();
        Ok(filter)
    }

    /// Appends the filter's block to `buffer`, and returns its length. A failure appends nothing.
    pub fn finish_into(&mut self, buffer: &mut Vec<u8>) -> Result<usize> {
        let len = self.append(buffer)?;
        self.clear();
        Ok(len)
    }

    /// Writes the filter's block to `writer`, and returns its length.
    pub fn finish_to(&mut self, mut writer: impl Write) -> Result<usize> {
        let mut block = std::mem::take(&mut self.staging);
        block.clear();
        let len = self.append(&mut block)?;
        writer.write_all(&block)?;
        self.staging = block;
        self.clear();
        Ok(len)
    }

    /// Like `finish_into`, but keeps the keys.
    pub(crate) fn append(&mut self, buffer: &mut Vec<u8>) -> Result<usize> {
        let start = buffer.len();
        let written =
            self.write(Destination::Append(buffer)).and_then(|()| self.verify_if_asked(&buffer[start..]));
        written.inspect_err(|_| buffer.truncate(start))?;
        Ok(buffer.len() - start)
    }

    /// Fails unless `block` is whole and holds every key that this builder has.
    pub(crate) fn verify_block(&self, block: &[u8]) -> Result<()> {
        let hashes = self.hashes.iter().map(|&hash| KeyHash::<S>::from_bits(hash));
        self.open_options().new_filter(block)?.verify_hashes(hashes)
    }

    fn verify_if_asked(&self, block: &[u8]) -> Result<()> {
        if self.verify { self.verify_block(block) } else { Ok(()) }
    }

    fn open_options(&self) -> OpenOptions {
        Filter::options().segment(self.segment).kernel(self.kernel)
    }

    fn write(&mut self, destination: Destination<'_>) -> Result<()> {
        if self.hashes.len() as u64 > MAX_KEYS {
            return Err(Error::Limit(format!("{} keys, and one filter takes {MAX_KEYS}", self.hashes.len())));
        }
        let (kind, mut out) = (self.policy.kind(), BlockWriter::new(destination, None));
        let job = Job {
            hashes: &mut self.hashes,
            scratch: &mut self.scratch,
            out: &mut out,
            kernel: self.kernel,
            threads: self.threads,
        };
        let mut header = Header::new(kind as u8, S::ID, self.segment, false);
        header.geometry = kind.family().build(self.policy.sizing(), job)?;
        header.keys = self.hashes.len() as u64;
        header.notation = self.notation;
        out.seal(header, self.policy.uses_zstd())
    }
}

impl<S: Scheme> Extend<KeyHash<S>> for Builder<S> {
    #[inline]
    fn extend<I: IntoIterator<Item = KeyHash<S>>>(&mut self, hashes: I) {
        let hashes = hashes.into_iter();
        // Only a hint: a long run of one key needs no room.
        let _ = memory::reserve(&mut self.hashes, hashes.size_hint().0 as u64);
        // A local lets the compiler keep the length in a register.
        let mut own = Unwinding { hashes: std::mem::take(&mut self.hashes), home: &mut self.hashes };
        let mut last = own.hashes.last().copied();
        for hash in hashes.map(KeyHash::to_bits) {
            if last.replace(hash) != Some(hash) {
                push(&mut own.hashes, hash);
            }
        }
    }
}

#[inline(always)]
fn push(hashes: &mut Vec<u64>, hash: u64) {
    #[cold]
    fn grown(mut hashes: Vec<u64>) -> Vec<u64> {
        // If there is no more memory, `push` will say so.
        let _ = memory::reserve(&mut hashes, 64);
        hashes
    }
    if hashes.len() == hashes.capacity() {
        *hashes = grown(std::mem::take(hashes));
    }
    hashes.push(hash);
}

/// Puts the hashes back, even if the caller's iterator panics.
struct Unwinding<'a> {
    hashes: Vec<u64>,
    home: &'a mut Vec<u64>,
}

impl Drop for Unwinding<'_> {
    #[inline]
    fn drop(&mut self) {
        std::mem::swap(self.home, &mut self.hashes);
    }
}

impl<K: Key> Extend<K> for Builder<K::Scheme> {
    #[inline]
    fn extend<I: IntoIterator<Item = K>>(&mut self, keys: I) {
        self.extend(keys.into_iter().map(KeyHash::of));
    }
}

impl<S: Scheme> fmt::Debug for Builder<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Builder");
        fields.field("policy", &self.policy).field("scheme", &S::ID).field("keys", &self.len());
        fields.finish_non_exhaustive()
    }
}
