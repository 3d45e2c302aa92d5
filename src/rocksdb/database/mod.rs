//! A database's folder, read without opening the database.

mod advice;
mod entries;
mod filter;
mod live_table;
mod lookup;
mod manifest;
mod options_file;
mod order;
mod properties;
mod shares;
mod shim;
mod table_file;
#[cfg(test)]
mod tests;
mod totals;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

pub use advice::Advice;
use live_table::Setting;
pub use live_table::{FilterStatus, LiveTable};
pub use lookup::{Candidate, Reason};
use manifest::{ListedFamily, Manifest};
use order::KeyOrder;
pub use totals::Totals;

use super::levels::LevelPolicy;
use super::options::check_version;
use crate::error::{Error, Result};

/// How often to start again when a running database deletes files that were about to be read.
const ATTEMPTS: usize = 20;

/// The live tables of a RocksDB database at one moment. Reading them changes nothing, takes no lock and
/// touches no data block, so the database may be running.
///
/// ```no_run
/// let database = segfilter::rocksdb::Database::read("db")?;
/// for family in &database.families {
///     let today = family.totals();
///     let advice = family.advise(today.filter_bytes)?;
///     println!("{} has {} needless reads, not {}", advice.policy, advice.needless_reads, today.needless_reads);
/// }
/// # Ok::<(), segfilter::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Database {
    /// Its column families, in the order of their creation.
    pub families: Vec<Family>,
}

/// A column family of a [`Database`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Family {
    /// Its name.
    pub name: String,
    /// The name of its comparator.
    pub comparator: String,
    /// The filter policy that new tables get, as the OPTIONS file records it.
    pub policy: Option<String>,
    /// Its tables as a lookup meets them: level 0 from the newest, and then each other level in key order.
    pub tables: Vec<LiveTable>,
    /// The size of the write-ahead logs in the folder that may hold writes to it that are in no table yet.
    pub log_bytes: u64,
}

impl Database {
    /// Reads the manifest, the options and the end of each live table.
    ///
    /// A table that is missing or damaged is no error here: it is listed as [`FilterStatus::Unreadable`].
    pub fn read(folder: impl AsRef<Path>) -> Result<Self> {
        check_version()?;
        let (folder, mut read_before) = (folder.as_ref(), BTreeMap::new());
        for _ in 0..ATTEMPTS {
            let version = ManifestVersion::of(folder)?;
            let outcome = Self::read_version(folder, &version.path, &mut read_before);
            let is_whole = outcome.as_ref().is_ok_and(|found| found.totals().unreadable == 0);
            // RocksDB deletes a file only after a change to the manifest has made it obsolete.
            if is_whole || ManifestVersion::of(folder)? == version {
                return outcome;
            }
            // Keeping what was read makes the next attempt short, however many tables there are.
            let tables =
                outcome.into_iter().flat_map(|found| found.families).flat_map(|family| family.tables);
            read_before.extend(tables.map(|table| (table.path.clone(), table)));
        }
        Err(Error::Conflict(format!(
            "{} changed each of the {ATTEMPTS} times that it was read",
            folder.display()
        )))
    }

    /// The column family of this name.
    pub fn family(&self, name: &str) -> Result<&Family> {
        self.families.iter().find(|family| family.name == name).ok_or_else(|| {
            let names: Vec<_> = self.families.iter().map(|family| &family.name).collect();
            Error::Invalid(format!("there is no column family {name:?}, only {names:?}"))
        })
    }

    /// The tables of all column families.
    pub fn tables(&self) -> impl Iterator<Item = &LiveTable> {
        self.families.iter().flat_map(|family| &family.tables)
    }

    /// The sums over all column families.
    pub fn totals(&self) -> Totals {
        self.tables().collect()
    }

    fn read_version(folder: &Path, manifest: &Path, read_before: &mut TablesByPath) -> Result<Self> {
        // Logs come first. One that is flushed meanwhile then shows in the manifest as a table.
        let names: Vec<_> = fs::read_dir(folder)
            .and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect())
            .map_err(Error::at(folder))?;
        let numbered = |prefix: &'static str, suffix: &'static str| {
            names.iter().filter_map(move |name| {
                let number: u64 = name.to_str()?.strip_circumfix(prefix, suffix)?.parse().ok()?;
                Some((number, folder.join(name)))
            })
        };
        let logs: Vec<_> = numbered("", ".log")
            .filter_map(|(number, path)| Some((number, path.metadata().ok()?.len())))
            .collect();
        let options = numbered("OPTIONS-", "").max().map(|(_, path)| read_file(&path)).transpose()?;
        let policies = options.map(|bytes| options_file::policies(&String::from_utf8_lossy(&bytes)));

        let families = read_manifest(manifest)?.into_values().map(|listed| {
            let policy = policies.as_ref().and_then(|policies| policies.get(&listed.name)).cloned();
            let setting = Setting::new(&listed.comparator, policy.as_deref(), policies.is_some());
            let tables = read_tables(folder, &listed, &setting, read_before)?;
            let log_bytes = logs.iter().filter(|log| log.0 >= listed.log_number).map(|log| log.1).sum();
            Ok(Family { name: listed.name, comparator: listed.comparator, policy, tables, log_bytes })
        });
        Ok(Self { families: families.collect::<Result<_>>()? })
    }
}

impl Family {
    /// The tables of each level that has some, from level 0 down.
    pub fn levels(&self) -> impl Iterator<Item = &[LiveTable]> {
        self.tables.chunk_by(|one, other| one.level == other.level)
    }

    /// The sums over all its tables.
    pub fn totals(&self) -> Totals {
        self.tables.iter().collect()
    }

    /// How many keys and prefixes its tables' filters hold, or would hold.
    pub fn keys(&self) -> u64 {
        self.tables.iter().map(LiveTable::keys).fold(0, u64::saturating_add)
    }

    /// The policy that new tables get, if it is ours.
    pub fn level_policy(&self) -> Option<LevelPolicy> {
        self.policy.as_ref()?.parse().ok()
    }

    /// Whether its comparator is one of RocksDB's own. Under any other, key ranges rule out no table.
    pub fn has_known_order(&self) -> bool {
        KeyOrder::of(&self.comparator).is_some()
    }
}

type TablesByPath = BTreeMap<PathBuf, LiveTable>;

fn read_tables(
    folder: &Path,
    family: &ListedFamily,
    setting: &Setting<'_>,
    read_before: &mut TablesByPath,
) -> Result<Vec<LiveTable>> {
    let mut listed: Vec<_> = family.tables.iter().collect();
    listed.sort_by_key(|&(number, table)| {
        (
            table.level,
            Reverse((if table.level == 0 { table.epoch } else { 0 }, table.largest_sequence, number)),
        )
    });
    let read = listed.into_iter().map(|(number, listed)| {
        let path = folder.join(format!("{number:06}.sst"));
        match read_before.remove(&path) {
            Some(table) => Ok(LiveTable { level: listed.level, ..table }),
            None => LiveTable::read(path, listed, setting),
        }
    });
    let mut tables: Vec<_> = read.collect::<Result<_>>()?;
    match KeyOrder::of(&family.comparator) {
        Some(order) => {
            for level in tables.chunk_by_mut(|one, other| one.level == other.level && one.level > 0) {
                level.sort_by(|one, other| order.compare(&one.first_key, &other.first_key));
            }
            shares::from_ranges(&mut tables);
        }
        None => shares::from_levels(&mut tables),
    }
    Ok(tables)
}

/// The manifest in use and its length, one of which changes with every flush and compaction.
#[derive(PartialEq)]
struct ManifestVersion {
    path: PathBuf,
    len: Option<u64>,
}

impl ManifestVersion {
    fn of(folder: &Path) -> Result<Self> {
        let current = folder.join("CURRENT");
        let text = String::from_utf8_lossy(&read_file(&current)?).into_owned();
        let is_manifest =
            |name: &&str| name.strip_prefix("MANIFEST-").is_some_and(|n| n.parse::<u64>().is_ok());
        let damaged = || Error::Damaged(format!("{} does not name a manifest", current.display()));
        let path = folder.join(text.strip_suffix('\n').filter(is_manifest).ok_or_else(damaged)?);
        Ok(Self { len: path.metadata().ok().map(|found| found.len()), path })
    }
}

fn read_manifest(path: &Path) -> Result<Manifest> {
    let checksum = |bytes: &[u8]| shim::checksum(shim::CRC32C, bytes);
    manifest::replay(&read_file(path)?, checksum).map_err(|error| match error {
        Error::Damaged(why) => Error::Damaged(format!("{}: {why}", path.display())),
        Error::Unsupported(why) => Error::Unsupported(format!("{}: {why}", path.display())),
        other => other,
    })
}

fn read_file(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(Error::at(path))
}
