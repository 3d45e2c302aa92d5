//! Lists a local tree as it was at one moment.
//!
//! Reading a folder takes time. If a compaction adds a file where the reading has already been, and deletes
//! one where it has yet to come, neither is seen. So the tree is gone through again, and each folder whose
//! times have moved is read again, until none has.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, DirEntry, File};
use std::io::{self, ErrorKind, Read};
use std::iter;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::exclusions::Exclusions;
use super::folder::{describe, identity, rest_of_tick};
use super::{MANY_FILES, SourceFile, names};
use crate::error::{Error, Result};

/// A folder that writers keep adding to never stands still. It is taken as it is once this many passes in
/// a row have seen nothing go.
const PASSES_WITHOUT_LOSS: usize = 8;
const MAX_PASSES: usize = 200;
/// The entries that a thread looks up at a time.
const CHUNK_LEN: usize = 256;
/// Fewer folders than this are not worth starting threads for.
const MANY_FOLDERS: usize = 64;

/// Every file below `root`, in no order.
pub fn list(root: &Path, exclusions: &Exclusions) -> Result<Vec<SourceFile>> {
    let (mut folders, mut passes_without_loss) = (Vec::new(), 0);
    for _ in 0..MAX_PASSES {
        let change;
        (folders, change) = pass(root, exclusions, folders)?;
        passes_without_loss = if change == Change::Loss { 0 } else { passes_without_loss + 1 };
        if change == Change::None || passes_without_loss > PASSES_WITHOUT_LOSS {
            let mut files = Vec::with_capacity(folders.iter().map(|folder| folder.entries.len()).sum());
            files.extend(
                folders
                    .into_iter()
                    .flat_map(|folder| folder.entries)
                    .filter_map(|entry| entry.found.into_file()),
            );
            return Ok(files);
        }
    }
    Err(Error::Conflict(format!("{root:?} lost files during each of {MAX_PASSES} listings: try again later")))
}

/// What a pass found, beside the one before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Change {
    None,
    /// A folder had to be read, and has kept all its entries.
    Possible,
    Loss,
}

struct Folder {
    /// The path below the root.
    path: PathBuf,
    /// What tells it, and each folder that it was reached through, from all others.
    lineage: Vec<FolderId>,
    /// Its identity before it was read, unless it could have changed again without that changing.
    identity: Option<String>,
    entries: Vec<Entry>,
}

struct Entry {
    key: EntryKey,
    found: Found,
}

/// What the next pass knows an entry by: its inode, and a hash of its name.
///
/// The inode must not be the hash's seed. XXH3 only adds a seed to a short input, so that `k=1` and `k=2` on
/// neighbouring inodes would be taken for each other.
type EntryKey = (u64, u64);

enum Found {
    File(SourceFile),
    Folder {
        name: OsString,
        is_link: bool,
    },
    /// Something that is not data.
    Other,
    /// It was deleted after its folder was read.
    Gone,
}

impl Found {
    fn into_file(self) -> Option<SourceFile> {
        if let Self::File(file) = self { Some(file) } else { None }
    }

    /// Whether it may have held rows that are now elsewhere. Writers' temporary files come and go.
    fn may_hold_rows(&self) -> bool {
        match self {
            Self::File(file) => !names::is_hidden(&file.path),
            Self::Folder { name, .. } => !names::is_hidden(&name.to_string_lossy()),
            Self::Other | Self::Gone => false,
        }
    }
}

/// Goes through the tree a level at a time, so that the shortest path to a link is the one that follows it.
fn pass(root: &Path, exclusions: &Exclusions, before: Vec<Folder>) -> Result<(Vec<Folder>, Change)> {
    let mut before: HashMap<_, _> = before.into_iter().map(|folder| (folder.path.clone(), folder)).collect();
    let (mut folders, mut change, mut followed) = (Vec::new(), Change::None, HashSet::new());
    let mut level = vec![(PathBuf::new(), Vec::new())];
    while !level.is_empty() {
        let jobs: Vec<_> = level.drain(..).map(|(path, above)| (before.remove(&path), path, above)).collect();
        let visit = |(old, path, above)| visit(root, exclusions, path, above, old);
        let visited: Result<Vec<_>> = match jobs.len() {
            ..MANY_FOLDERS => jobs.into_iter().map(visit).collect(),
            _ => jobs.into_par_iter().map(visit).collect(),
        };
        for (folder, own_change) in visited? {
            change = change.max(own_change);
            let Some(folder) = folder else { continue };
            let start = level.len();
            for entry in &folder.entries {
                // Following each link once bounds the work where folders link to each other.
                if let Found::Folder { name, is_link } = &entry.found
                    && (!is_link || followed.insert((folder.lineage.last().cloned(), name.clone())))
                {
                    level.push((folder.path.join(name), folder.lineage.clone()));
                }
            }
            level[start..].sort();
            folders.push(folder);
        }
    }
    Ok((folders, change))
}

/// Reads one folder, unless it is still as `old` has it. It gives none if the folder is gone, or lies in itself.
fn visit(
    root: &Path,
    exclusions: &Exclusions,
    path: PathBuf,
    mut lineage: Vec<FolderId>,
    old: Option<Folder>,
) -> Result<(Option<Folder>, Change)> {
    let (full, is_root) = (root.join(&path), lineage.is_empty());
    let failed = |cause: io::Error| match cause.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory if !is_root => Ok((None, Change::Loss)),
        ErrorKind::PermissionDenied if !is_root => {
            let remedy = format!("{cause}; if it holds no data, leave it out with --exclude");
            Err(Error::at(&full)(io::Error::new(cause.kind(), remedy)))
        }
        _ => Err(Error::at(&full)(cause)),
    };
    let (id, metadata) =
        match fs::metadata(&full).and_then(|metadata| Ok((folder_id(&full, &metadata)?, metadata))) {
            Ok(found) => found,
            Err(cause) => return failed(cause),
        };
    if lineage.contains(&id) {
        return Ok((None, Change::None));
    }
    lineage.push(id);
    let identity = rest_of_tick(&metadata).is_zero().then(|| identity(&metadata));
    let old = match old {
        Some(old) if identity.is_some() && old.identity == identity => return Ok((Some(old), Change::None)),
        old => old.map_or_else(Vec::new, |old| old.entries),
    };
    let listing = match fs::read_dir(&full) {
        Ok(listing) => listing,
        Err(cause) => return failed(cause),
    };
    let reader = Reader { path: &path, exclusions };
    let (entries, change) =
        if old.is_empty() { reader.read(listing)? } else { reader.read_again(listing, old)? };
    Ok((Some(Folder { path, lineage, identity, entries }), change))
}

struct Reader<'a> {
    path: &'a Path,
    exclusions: &'a Exclusions,
}

impl Reader<'_> {
    fn read(
        &self,
        mut listing: impl Iterator<Item = io::Result<DirEntry>> + Send,
    ) -> Result<(Vec<Entry>, Change)> {
        let look_up = |entry: io::Result<DirEntry>| self.look_up(&entry.map_err(Error::at(self.path))?);
        let mut entries = listing.by_ref().take(MANY_FILES).map(look_up).collect::<Result<Vec<_>>>()?;
        if entries.len() == MANY_FILES {
            let chunks = iter::repeat_with(|| Vec::from_iter(listing.by_ref().take(CHUNK_LEN)));
            let chunks = chunks.take_while(|chunk| !chunk.is_empty()).par_bridge();
            let chunks = chunks.map(|chunk| chunk.into_iter().map(look_up).collect::<Result<Vec<_>>>());
            entries.extend(chunks.collect::<Result<Vec<_>>>()?.into_iter().flatten());
        }
        let has_lost = entries.iter().any(|entry| matches!(entry.found, Found::Gone));
        Ok((entries, if has_lost { Change::Loss } else { Change::Possible }))
    }

    /// Looks up only the entries that are new, since reading names alone is several times faster.
    fn read_again(&self, listing: fs::ReadDir, old: Vec<Entry>) -> Result<(Vec<Entry>, Change)> {
        let mut kept = Vec::with_capacity(old.len());
        let mut old: HashMap<_, _> = old.into_iter().map(|entry| (entry.key, entry)).collect();
        let (new, change) = self.read(listing.filter(|entry| {
            let known = entry.as_ref().ok().and_then(|entry| old.remove(&key(entry)));
            known.filter(|known| !matches!(known.found, Found::Gone)).map(|known| kept.push(known)).is_none()
        }))?;
        kept.extend(new);
        Ok((kept, if old.values().any(|entry| entry.found.may_hold_rows()) { Change::Loss } else { change }))
    }

    fn look_up(&self, entry: &DirEntry) -> Result<Entry> {
        let found = match self.identify(entry) {
            Err(cause) if cause.kind() != ErrorKind::NotFound => return Err(Error::at(&entry.path())(cause)),
            Err(_) if names::is_hidden(&entry.file_name().to_string_lossy()) => Found::Other,
            found => found.unwrap_or(Found::Gone),
        };
        Ok(Entry { key: key(entry), found })
    }

    fn identify(&self, entry: &DirEntry) -> io::Result<Found> {
        let (name, kind) = (entry.file_name(), entry.file_type()?);
        // With the exact capacity, since a listing may hold millions of these.
        let mut path = PathBuf::with_capacity(self.path.as_os_str().len() + 1 + name.len());
        path.extend([self.path.as_os_str(), &name]);
        let path = path.into_os_string();
        if self.exclusions.covers(&path.to_string_lossy()) {
            return Ok(Found::Other);
        }
        if kind.is_dir() {
            return Ok(Found::Folder { name, is_link: false });
        }
        let metadata = match if kind.is_symlink() { fs::metadata(entry.path()) } else { entry.metadata() } {
            Ok(target) if target.is_dir() => return Ok(Found::Folder { name, is_link: true }),
            Ok(metadata) if metadata.is_file() => Some(metadata),
            Err(cause) if !kind.is_symlink() || cause.kind() == ErrorKind::PermissionDenied => {
                return Err(cause);
            }
            // No engine can read through a link that dangles or loops, but its name may make one try.
            Err(_) if names::claims_parquet(&name.to_string_lossy()) => None,
            _ => return Ok(Found::Other),
        };
        let path = match path.into_string() {
            Ok(path) if cfg!(windows) => path.replace('\\', "/"),
            Ok(path) => path,
            Err(_) if is_parquet(&entry.path()) => {
                return Err(io::Error::other("the path is not UTF-8: rename the file, or --exclude it"));
            }
            Err(_) => return Ok(Found::Other),
        };
        Ok(Found::File(match metadata {
            Some(metadata) => describe(path, &metadata),
            None => SourceFile::new(path, 0, ""),
        }))
    }
}

fn is_parquet(path: &Path) -> bool {
    let (name, mut magic) = (path.to_string_lossy(), [0; 4]);
    let starts_as_one = File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
        && matches!(&magic, b"PAR1" | b"PARE");
    !names::is_bookkeeping(&name) && (starts_as_one || names::claims_parquet(&name))
}

fn key(entry: &DirEntry) -> EntryKey {
    #[cfg(unix)]
    let version = std::os::unix::fs::DirEntryExt::ino(entry);
    #[cfg(not(unix))]
    let version = entry.metadata().map_or(0, |own| xxh3_64(identity(&own).as_bytes()));
    (version, xxh3_64(entry.file_name().as_encoded_bytes()))
}

#[cfg(unix)]
type FolderId = (u64, u64);

#[cfg(unix)]
fn folder_id(_: &Path, metadata: &fs::Metadata) -> io::Result<FolderId> {
    use std::os::unix::fs::MetadataExt;
    Ok((metadata.dev(), metadata.ino()))
}

#[cfg(not(unix))]
type FolderId = PathBuf;

#[cfg(not(unix))]
fn folder_id(path: &Path, _: &fs::Metadata) -> io::Result<FolderId> {
    path.canonicalize()
}
