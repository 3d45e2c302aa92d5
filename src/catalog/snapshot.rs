//! Opening a catalog, and what it says of itself.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;

use super::attached::AttachedFile;
use super::folder::Folder;
use super::manifest::{Entry, Manifest};
use super::run::{Run, RunSummary, Space};
use super::storage::{Storage, Version};
use crate::error::{Error, Result};
use crate::kernel::Kernel;
use crate::key::scheme::SchemeId;

/// A snapshot of a catalog. Later updates do not change it: open the catalog again to see them.
///
/// Opening reads only the manifest. Every other part is checked when it is first read, so a lookup can
/// fail, and then every segment is a candidate. Clones share everything.
#[derive(Clone)]
pub struct Catalog(pub(super) Arc<Snapshot>);

pub(super) struct Snapshot {
    pub manifest: Manifest,
    /// One for each of the manifest's entries.
    pub runs: [Vec<Arc<Run>>; 2],
    pub files: BTreeMap<String, AttachedFile>,
    pub manifest_len: u64,
    pub kernel: Kernel,
}

impl Catalog {
    /// Opens the catalog in a folder. Lookups read it with system calls.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_folder(&Folder::new(&path), path.as_ref())
    }

    /// Maps the catalog in a folder. Lookups probe it in place, which is several times faster.
    ///
    /// # Safety
    /// As for [`Folder::mapped`].
    #[allow(unsafe_code, reason = "mapping")]
    pub unsafe fn map(path: impl AsRef<Path>) -> Result<Self> {
        // SAFETY: the caller makes the same promise.
        Self::open_folder(&unsafe { Folder::mapped(&path) }, path.as_ref())
    }

    fn open_folder(folder: &Folder, path: &Path) -> Result<Self> {
        let missing = || io::Error::new(ErrorKind::NotFound, "not a catalog: there is no manifest");
        Self::open_in(folder)?.ok_or_else(|| Error::at(path)(missing()))
    }

    /// Opens the catalog in any storage, or returns `None` if there is no manifest.
    pub fn open_in(storage: &dyn Storage) -> Result<Option<Self>> {
        Ok(Self::open_versioned(storage)?.map(|(catalog, _)| catalog))
    }

    pub(super) fn open_versioned(storage: &dyn Storage) -> Result<Option<(Self, Version)>> {
        let mut failed = None;
        while let Some((bytes, version)) = storage.read_manifest()? {
            // A file can vanish because a writer has just replaced it, but then the manifest is new.
            if let Some((_, error)) = failed.filter(|(tried, _)| *tried == version) {
                return Err(error);
            }
            let manifest = Manifest::parse(&bytes)?;
            match Self::open_files(storage, manifest, bytes.len()) {
                Ok(catalog) => return Ok(Some((catalog, version))),
                Err(error) => failed = Some((version, error)),
            }
        }
        Ok(None)
    }

    fn open_files(storage: &dyn Storage, manifest: Manifest, manifest_len: usize) -> Result<Self> {
        let open_runs = |space: Space| -> Result<_> {
            let entries = manifest.runs[space as usize].iter();
            entries.map(|entry| Run::open(storage, entry.header, entry.file_len).map(Arc::new)).collect()
        };
        let runs = [open_runs(Space::Main)?, open_runs(Space::Coarse)?];
        let mut files = BTreeMap::new();
        for (name, &descriptor) in &manifest.files {
            files.insert(name.clone(), AttachedFile::open(storage, descriptor)?);
        }
        let (manifest_len, kernel) = (manifest_len as u64, Kernel::default());
        Ok(Self(Arc::new(Snapshot { manifest, runs, files, manifest_len, kernel })))
    }

    #[inline(always)]
    pub(super) fn members(&self, space: Space) -> impl DoubleEndedIterator<Item = (&Entry, &Arc<Run>)> {
        self.0.manifest.runs[space as usize].iter().zip(&self.0.runs[space as usize])
    }

    /// The file that was [attached](super::Update::attach_file) under this name.
    pub fn attached_file(&self, name: &str) -> Option<AttachedFile> {
        self.0.files.get(name).cloned()
    }

    /// Every attached file, in order of name.
    pub fn attached_files(&self) -> impl Iterator<Item = (&str, &AttachedFile)> {
        self.0.files.iter().map(|(name, file)| (name.as_str(), file))
    }

    /// The bytes that were [committed with it](super::Update::set_attachment).
    pub fn attachment(&self) -> &[u8] {
        &self.0.manifest.attachment
    }

    /// What its keys are.
    #[inline]
    pub fn scheme(&self) -> SchemeId {
        self.0.manifest.scheme
    }

    /// A number that rises with every update that changes something.
    pub fn generation(&self) -> u64 {
        self.0.manifest.generation
    }

    /// How many segments it has, with those that are always candidates.
    pub fn segment_count(&self) -> u64 {
        self.members(Space::Main).map(|(entry, _)| entry.live_segments()).sum::<u64>()
            + self.always_candidates().len() as u64
    }

    /// How many distinct (key, segment) pairs it holds.
    pub fn pair_count(&self) -> u64 {
        self.members(Space::Main).map(|(entry, _)| entry.live_pairs()).sum()
    }

    /// The bytes of its manifest, its runs and its attached files.
    pub fn size(&self) -> u64 {
        let runs = self.0.manifest.runs.iter().flatten().map(|entry| entry.file_len);
        runs.chain(self.0.files.values().map(AttachedFile::size)).sum::<u64>() + self.0.manifest_len
    }

    /// Its runs, with those of coarse keys last. A lookup probes each run of its kind.
    pub fn runs(&self) -> Vec<RunSummary> {
        self.0.runs.iter().flatten().map(|run| run.summary()).collect()
    }

    /// Every segment's id, ascending.
    pub fn segments(&self) -> Result<Vec<u64>> {
        self.segments_of(Space::Main)
    }

    pub(super) fn segments_of(&self, space: Space) -> Result<Vec<u64>> {
        self.candidates_by_run(space, |run| Ok((0..run.header.geometry.slots.into()).collect()))
    }

    /// Whether it has this segment. One that it does not have is never a candidate.
    pub fn contains_segment(&self, id: u64) -> Result<bool> {
        for (entry, run) in self.members(Space::Main) {
            if run.slot_of(id)?.is_some_and(|slot| entry.is_live(slot)) {
                return Ok(true);
            }
        }
        Ok(self.always_candidates().binary_search(&id).is_ok())
    }

    /// The segments that are [candidates for every key](super::Update::mark_always), ascending.
    #[inline]
    pub fn always_candidates(&self) -> &[u64] {
        &self.0.manifest.always
    }

    /// The pairs that it was sized for, rounded up. It is 0 while nothing has been declared or added.
    pub fn capacity(&self) -> u64 {
        self.0.manifest.sizing.capacity()
    }

    /// The false candidates per lookup that it was sized for.
    pub fn target_false_candidates(&self) -> f64 {
        self.0.manifest.sizing.target
    }

    /// The false candidates that a lookup can expect now, besides those that are always candidates.
    pub fn expected_false_candidates(&self) -> f64 {
        self.members(Space::Main).fold(0.0, |sum, (entry, _)| sum + entry.false_candidates())
    }

    /// Whether lookups expect more false candidates than the target. It is still correct, and
    /// [clearing](super::Update::clear) it and adding its segments again restores the target.
    pub fn is_outgrown(&self) -> bool {
        self.expected_false_candidates() > self.target_false_candidates()
    }
}

impl fmt::Debug for Catalog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Catalog");
        fields.field("scheme", &self.scheme()).field("generation", &self.generation());
        fields
            .field("segments", &self.segment_count())
            .field("pairs", &self.pair_count())
            .finish_non_exhaustive()
    }
}
