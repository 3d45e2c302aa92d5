//! How to size and run an update.

use std::path::{Path, PathBuf};

use super::Update;
use super::budget::Budget;
use super::origin::Origin;
use crate::catalog::file::FileId;
use crate::catalog::manifest::Manifest;
use crate::catalog::sizing::{DEFAULT_COARSE_RATE, DEFAULT_TARGET, Sizing, check_coarse_rate};
use crate::catalog::snapshot::Catalog;
use crate::catalog::storage::{MANIFEST_NAME, Storage};
use crate::error::{Error, Result};
use crate::key::scheme::Scheme;

/// How to size and run an [`Update`].
///
/// ```
/// use segfilter::catalog::{Folder, UpdateOptions};
///
/// # let folder = tempfile::tempdir()?;
/// let options = UpdateOptions::default().false_candidates(0.01).capacity(50_000_000);
/// let update = options.begin(Folder::new(&folder))?;
/// update.add(7, [1_u64, 2, 3])?;
/// assert!(update.commit()?.capacity() >= 50_000_000);
/// # Ok::<(), segfilter::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct UpdateOptions {
    pub(super) target: Option<f64>,
    capacity: Option<u64>,
    pub(super) coarse_rate: f64,
    pub(super) budget: Budget,
    pub(super) spill_folder: Option<PathBuf>,
    pub(super) threads: usize,
}

impl Default for UpdateOptions {
    fn default() -> Self {
        Self {
            target: None,
            capacity: None,
            coarse_rate: DEFAULT_COARSE_RATE,
            budget: Budget(256 << 20),
            spill_folder: None,
            threads: 0,
        }
    }
}

impl UpdateOptions {
    /// The false candidates that a lookup may expect, from 1e-9 to 1,000. The default is 0.05, and each
    /// halving costs a bit a pair. It counts when the catalog is made or [cleared](Update::clear).
    pub fn false_candidates(self, per_lookup: f64) -> Self {
        Self { target: Some(per_lookup), ..self }
    }

    /// The distinct (key, segment) pairs up to which that figure must hold. The default is 2 to 4 times
    /// the first commit's, and each doubling costs a bit a pair. It counts when the catalog is made or
    /// [cleared](Update::clear).
    pub fn capacity(self, pairs: u64) -> Self {
        Self { capacity: Some(pairs), ..self }
    }

    /// The share of the segments that one [coarse key](Update::try_add_coarse) names by chance, from 1e-4
    /// to 0.5. The default is 1/64, and each halving costs a bit a pair. It counts for the segments that
    /// this update adds, and is not stored.
    pub fn coarse_rate(self, share: f64) -> Self {
        Self { coarse_rate: share, ..self }
    }

    /// The update's memory, beyond which keys spill to disk. The default is 256 MiB, and the least 1 MiB.
    pub fn memory_budget(self, bytes: usize) -> Self {
        Self { budget: Budget(bytes), ..self }
    }

    /// Where to spill, at 8 bytes a pair. The default is the [storage's choice](Storage::scratch_folder).
    pub fn spill_folder(self, path: impl AsRef<Path>) -> Self {
        Self { spill_folder: Some(path.as_ref().to_owned()), ..self }
    }

    /// The most threads that a commit uses. The default, 0, is one for each core.
    pub fn threads(self, count: usize) -> Self {
        Self { threads: count, ..self }
    }

    /// Starts an update of the catalog in `storage`, or of a new one if there is none.
    pub fn begin<S: Scheme>(&self, storage: impl Storage + 'static) -> Result<Update<S>> {
        self.check()?;
        let mut origin = Origin::lock(storage)?;
        let (base, version) = Catalog::open_versioned(&*origin.storage)?.unzip();
        origin.version = version;
        if let Some(base) = &base {
            base.check_scheme(S::ID)?;
            origin.follow(&base.0.manifest);
        } else {
            origin.check_manifest_is_not_lost()?;
        }
        origin.sweep();
        Update::new(self.clone(), origin, base)
    }

    /// Starts a new catalog that will replace the one in `storage`, which may be damaged or of another
    /// key scheme.
    pub fn begin_afresh<S: Scheme>(&self, storage: impl Storage + 'static) -> Result<Update<S>> {
        self.check()?;
        let mut origin = Origin::lock(storage)?;
        if let Some((bytes, version)) = origin.storage.read_manifest()? {
            origin.version = Some(version);
            if let Ok(manifest) = Manifest::parse(&bytes) {
                origin.follow(&manifest);
            } else {
                let files = origin.storage.list()?;
                origin
                    .files
                    .extend(files.iter().filter_map(|file| Some((FileId::parse_any(&file.name)?, None))));
                if origin.files.is_empty() && !Manifest::has_magic(&bytes) {
                    return Err(Error::Invalid(format!("the file \"{MANIFEST_NAME}\" is not a catalog's")));
                }
                // The limit keeps a stray name from using up the generations.
                let newest = origin.files.iter().map(|(name, _)| name.generation).max();
                origin.generation = newest.unwrap_or(0).min(u64::MAX / 2) + 1;
            }
        }
        origin.sweep();
        Update::new(self.clone(), origin, None)
    }

    fn check(&self) -> Result<()> {
        self.budget.check()?;
        check_coarse_rate(self.coarse_rate)?;
        self.sizing(None).map(drop)
    }

    /// For a catalog that is made or cleared. One that is cleared keeps its target unless told another.
    pub(super) fn sizing(&self, base: Option<&Catalog>) -> Result<Sizing> {
        let target = self.target.or(base.map(Catalog::target_false_candidates));
        Sizing::new(target.unwrap_or(DEFAULT_TARGET), self.capacity)
    }
}
