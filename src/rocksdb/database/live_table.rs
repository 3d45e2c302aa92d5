//! One table of a database, and how well its filter serves.

use std::path::PathBuf;

use super::filter::Partitions;
use super::manifest::ListedTable;
use super::order::KeyOrder;
use super::shim;
use super::table_file::{ListedFilter, TableFile};
use crate::error::{Error, Result};
use crate::rocksdb::{LevelPolicy, TableInfo, comparator};

/// A table that the manifest lists.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LiveTable {
    /// The file.
    pub path: PathBuf,
    /// The level that it is at now.
    pub level: u8,
    /// The size of the file.
    pub bytes: u64,
    /// Its first key in the comparator's order, without a timestamp.
    pub first_key: Vec<u8>,
    /// Its last key, or the end of a range deletion.
    pub last_key: Vec<u8>,
    /// Its properties, unless it is [`Unreadable`](FilterStatus::Unreadable).
    pub info: Option<TableInfo>,
    /// Whether its filter serves under its column family's policy.
    pub filter: FilterStatus,
    /// The share of its column family's lookups whose key lies in its range, if absent keys are spread as
    /// the stored ones are.
    pub lookup_share: f64,
    pub(super) size: FilterSize,
}

/// Whether a table's filter serves.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum FilterStatus {
    /// It lets this share of absent keys through, or of absent prefixes if it holds only those.
    InUse(f64),
    /// The table has no filter.
    Missing,
    /// The table has only range deletions, and needs no filter.
    NotNeeded,
    /// The policy in force cannot use it, for this reason.
    Unusable(String),
    /// The table is missing, damaged or not block-based: the error.
    Unreadable(String),
}

/// What a new filter for the table would have to cover.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct FilterSize {
    pub keys: u64,
    pub partitions: u64,
    pub index_bytes: u64,
}

/// What a table's filter depends on in its column family.
pub(super) struct Setting<'a> {
    pub comparator: &'a str,
    pub policy: Option<&'a str>,
    /// `None` if the database has no OPTIONS file, so that nothing is known to be unusable.
    pub reads_ours: Option<bool>,
}

impl<'a> Setting<'a> {
    pub fn new(comparator: &'a str, policy: Option<&'a str>, is_known: bool) -> Self {
        let is_ours = policy.is_some_and(|name| name.parse::<LevelPolicy>().is_ok());
        Self { comparator, policy, reads_ours: is_known.then_some(is_ours) }
    }

    fn why_unusable(&self, is_ours: bool) -> Option<String> {
        match (self.policy, self.reads_ours?) {
            (None, _) => Some("the column family has no filter policy".into()),
            (Some(name), false) if is_ours => Some(format!("{name} does not read segfilter's filters")),
            (Some(name), true) => {
                comparator::check(name, self.comparator).err().map(|error| error.to_string())
            }
            (Some(_), false) => None,
        }
    }
}

impl LiveTable {
    /// The share of absent keys in its range for which it is read.
    pub fn expected_rate(&self) -> f64 {
        match self.filter {
            FilterStatus::InUse(rate) => rate,
            FilterStatus::NotNeeded => 0.0,
            _ => 1.0,
        }
    }

    /// How many keys and prefixes its filter holds, or would hold.
    pub fn keys(&self) -> u64 {
        self.size.keys
    }

    /// Reads all of its filter, and fails unless that matches its checksums and opens.
    pub fn verify_filter(&self) -> Result<()> {
        Partitions::of(&self.open()?)?.map_or(Ok(()), |partitions| partitions.verify())
    }

    pub(super) fn open(&self) -> Result<TableFile> {
        TableFile::open(&self.path, self.bytes)
    }

    /// A table that cannot be read is still listed, with the error as its status.
    pub(super) fn read(path: PathBuf, listed: &ListedTable, setting: &Setting<'_>) -> Result<Self> {
        let order = KeyOrder::of(setting.comparator);
        let bare = |key: &[u8]| {
            order
                .map_or(Ok(key), |order| order.bare(key, false, !listed.strips_timestamps))
                .map(<[u8]>::to_vec)
        };
        let mut table = Self {
            path,
            level: listed.level,
            bytes: listed.bytes,
            first_key: bare(&listed.bounds[0])?,
            last_key: bare(&listed.bounds[1])?,
            info: None,
            filter: FilterStatus::Missing,
            lookup_share: 0.0,
            size: FilterSize::default(),
        };
        table.filter =
            table.read_file(setting).unwrap_or_else(|error| FilterStatus::Unreadable(error.to_string()));
        Ok(table)
    }

    fn read_file(&mut self, setting: &Setting<'_>) -> Result<FilterStatus> {
        let file = self.open()?;
        let found = &file.properties;
        let named = |name: &String| Some(name.clone()).filter(|name| !name.is_empty());
        let info = TableInfo {
            path: self.path.clone(),
            column_family: named(&found.column_family),
            policy: named(&found.policy),
            comparator: found.comparator.clone(),
            segment: shim::unique_id(&found.database_id, &found.session_id, found.original_number)?,
            entries: found.entries,
            range_deletions: found.range_deletions,
            filter_keys: found.filter_keys,
            filter_bytes: found.filter_bytes,
            keeps_timestamps: !found.strips_timestamps,
        };
        // Without a filter, or from before RocksDB 6.21, a table does not count its distinct keys.
        let point_entries = found.entries.saturating_sub(found.range_deletions);
        let keys = if found.filter_keys > 0 { found.filter_keys } else { point_entries };
        self.size = FilterSize { keys, partitions: 1, index_bytes: 0 };

        let status = match (Partitions::of(&file)?, &file.filter) {
            _ if found.has_no_data => FilterStatus::NotNeeded,
            (None, Some(ListedFilter::Foreign(name))) => {
                FilterStatus::Unusable(format!("neither RocksDB's policies nor segfilter's read {name}"))
            }
            (None, _) => FilterStatus::Missing,
            (Some(partitions), _) => match partitions.describe(keys) {
                Err(error @ Error::NewerVersion(_)) => FilterStatus::Unusable(error.to_string()),
                described => {
                    let described = described?;
                    self.size.partitions = partitions.count();
                    self.size.index_bytes = found.filter_bytes.saturating_sub(described.bytes);
                    match (setting.why_unusable(described.is_ours), described.expected_rate) {
                        (None, Some(rate)) => FilterStatus::InUse(rate),
                        (why, _) => FilterStatus::Unusable(why.unwrap_or("it matches every key".into())),
                    }
                }
            },
        };
        self.info = Some(info);
        Ok(status)
    }
}
