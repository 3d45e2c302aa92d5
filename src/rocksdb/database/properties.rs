//! A table's properties block.

use std::ops::Range;

use super::entries;
use crate::catalog::wire::Cursor;
use crate::error::Result;

/// The properties that concern filters. Each default is what RocksDB assumes of a table that lacks it.
#[derive(Default)]
pub(super) struct Properties {
    pub column_family: String,
    pub comparator: String,
    pub policy: String,
    pub prefix_extractor: String,
    /// With the two below, makes the table's unique id.
    pub database_id: Vec<u8>,
    pub session_id: Vec<u8>,
    pub original_number: u64,
    pub entries: u64,
    pub range_deletions: u64,
    pub filter_keys: u64,
    pub filter_bytes: u64,
    pub has_no_data: bool,
    pub strips_timestamps: bool,
    pub lacks_whole_keys: bool,
    pub lacks_prefixes: bool,
    pub index_has_user_keys: bool,
    pub index_has_deltas: bool,
}

impl Properties {
    /// Also gives where in the block an ingested table keeps its sequence number.
    pub fn parse(block: &[u8]) -> Result<(Self, Option<Range<usize>>)> {
        let (mut found, mut ingested_sequence) = (Self::default(), None);
        entries::for_each(block, |name, value| {
            let (text, number) = (|| String::from_utf8_lossy(value).into_owned(), || Cursor(value).number());
            match name.strip_prefix(b"rocksdb.").unwrap_or_default() {
                b"column.family.name" => found.column_family = text(),
                b"comparator" => found.comparator = text(),
                b"filter.policy" => found.policy = text(),
                b"prefix.extractor.name" => found.prefix_extractor = text(),
                b"creating.db.identity" => found.database_id = value.to_vec(),
                b"creating.session.identity" => found.session_id = value.to_vec(),
                b"original.file.number" => found.original_number = number()?,
                b"num.entries" => found.entries = number()?,
                b"num.range-deletions" => found.range_deletions = number()?,
                b"num.filter_entries" => found.filter_keys = number()?,
                b"filter.size" => found.filter_bytes = number()?,
                b"data.size" => found.has_no_data = number()? == 0,
                b"user.defined.timestamps.persisted" => found.strips_timestamps = number()? == 0,
                b"block.based.table.whole.key.filtering" => found.lacks_whole_keys = value != b"1",
                b"block.based.table.prefix.filtering" => found.lacks_prefixes = value != b"1",
                b"index.key.is.user.key" => found.index_has_user_keys = number()? != 0,
                b"index.value.is.delta.encoded" => found.index_has_deltas = number()? != 0,
                b"external_sst_file.global_seqno" => {
                    let start = value.as_ptr().addr() - block.as_ptr().addr();
                    ingested_sequence = Some(start..start + value.len());
                }
                _ => {}
            }
            Ok(())
        })?;
        Ok((found, ingested_sequence))
    }

    /// What the filter holds for this key: itself, or its prefix. `None` if that cannot be told, as under
    /// a prefix extractor of the application's own.
    pub fn filter_key<'a>(&self, key: &'a [u8]) -> Option<&'a [u8]> {
        if !self.lacks_whole_keys {
            return Some(key);
        }
        match self.prefix_extractor.rsplit_once('.').filter(|_| !self.lacks_prefixes)? {
            ("rocksdb.FixedPrefix", len) => key.get(..len.parse().ok()?),
            ("rocksdb.CappedPrefix", len) => key.get(..key.len().min(len.parse().ok()?)),
            ("rocksdb", "Noop") => Some(key),
            _ => None,
        }
    }
}
