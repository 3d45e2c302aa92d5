//! One key against many segments: which of them may hold it, in one lookup.
//!
//! An [`Update`] adds and removes segments atomically, and a [`Catalog`] is a snapshot to ask.
//! Both work on a [`Folder`], or on any other [`Storage`].
//!
//! ```
//! use segfilter::catalog::{Catalog, Update};
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("catalog");
//! let update = Update::begin(&path)?;
//! update.add(1, ["apple", "pear"])?;
//! update.add(2, ["pear", "plum"])?;
//! update.commit()?;
//!
//! let catalog = Catalog::open(&path)?;
//! assert_eq!(catalog.candidates("pear")?, [1, 2]);
//! # Ok::<(), segfilter::Error>(())
//! ```

mod attached;
mod coarse;
mod file;
mod folder;
mod lookup;
mod manifest;
mod run;
mod sizing;
mod snapshot;
mod storage;
mod update;
mod verify;
pub(crate) mod wire;

pub use attached::AttachedFile;
pub use folder::Folder;
pub use lookup::Candidates;
pub use run::RunSummary;
pub use snapshot::Catalog;
pub use storage::{Contents, Listed, MANIFEST_NAME, ReadRanges, Storage, Version};
pub use update::{Commit, Update, UpdateOptions};

#[cfg(doctest)]
#[doc = include_str!("../../docs/catalog.md")]
struct Manual;
