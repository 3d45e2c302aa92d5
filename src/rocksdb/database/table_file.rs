//! Reads what follows the data in a block-based table, as RocksDB's `table/format.cc` lays it out.
//!
//! RocksDB's own reader loads a table's whole index, and shows neither its filter nor its range deletions.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use super::entries::{self, BLOCK_TRAILER_LEN, Handle};
use super::properties::Properties;
use super::shim;
use crate::catalog::wire::Cursor;
use crate::error::{Error, Result};

const FOOTER_LEN: usize = 53;
const BLOCK_BASED_MAGIC: u64 = 0x88E2_41B7_85F4_CFF7;
const FORMAT_VERSIONS: std::ops::RangeInclusive<u32> = 2..=7;
/// From this version the footer has a checksum, and every checksum depends on its block's place.
const CONTEXT_CHECKSUMS_SINCE: u32 = 6;
const NO_CHECKSUM: u8 = 0;
const LAST_CHECKSUM: u8 = 4;
/// RocksDB's own filters, and ours, are listed under this name.
const BUILTIN_FILTER: &[u8] = b"rocksdb.BuiltinBloomFilter";

/// What the table lists as its filter.
#[derive(Clone, Debug)]
pub(super) enum ListedFilter {
    Whole(Handle),
    /// The handle is that of the partitions' index.
    Partitioned(Handle),
    /// Of a third party's policy, or in the format that RocksDB 7 dropped: the name that it is listed under.
    Foreign(String),
}

pub(super) struct TableFile {
    file: File,
    len: u64,
    checksum_algorithm: u8,
    checksum_context: u32,
    pub properties: Properties,
    pub filter: Option<ListedFilter>,
    pub range_deletions: Option<Handle>,
}

impl TableFile {
    /// Reads the footer, the list of blocks and the properties. `len` is what the manifest records.
    pub fn open(path: &Path, len: u64) -> Result<Self> {
        // Before opening, which would wait forever on a pipe. A pipe's length is 0.
        let found = path.metadata()?.len();
        if found != len || len < FOOTER_LEN as u64 {
            return Err(Error::Damaged(format!("the table has {found} bytes, and the manifest says {len}")));
        }
        let mut table = Self {
            file: File::open(path)?,
            len,
            checksum_algorithm: NO_CHECKSUM,
            checksum_context: 0,
            properties: Properties::default(),
            filter: None,
            range_deletions: None,
        };
        let (metaindex, mut properties) = (table.read_footer()?, None);
        entries::for_each(&table.block(metaindex)?, |name, value| {
            let handle = Handle::parse(&mut Cursor(value))?;
            let (prefix, rest) =
                name.split_at(name.iter().position(|&byte| byte == b'.').map_or(0, |at| at + 1));
            match (prefix, rest) {
                (b"rocksdb.", b"properties") => properties = Some(handle),
                (b"rocksdb.", b"range_del") => table.range_deletions = Some(handle),
                (b"fullfilter.", BUILTIN_FILTER) => table.filter = Some(ListedFilter::Whole(handle)),
                (b"partitionedfilter.", BUILTIN_FILTER) => {
                    table.filter = Some(ListedFilter::Partitioned(handle))
                }
                (b"filter." | b"fullfilter." | b"partitionedfilter.", _) => {
                    table.filter = Some(ListedFilter::Foreign(String::from_utf8_lossy(name).into_owned()));
                }
                _ => {}
            }
            Ok(())
        })?;
        table.read_properties(
            properties.ok_or_else(|| Error::Damaged("the table has no properties".into()))?,
        )?;
        Ok(table)
    }

    /// Gives the handle of the metaindex, which lists the other blocks.
    fn read_footer(&mut self) -> Result<Handle> {
        let (mut footer, offset) = ([0; FOOTER_LEN], self.len - FOOTER_LEN as u64);
        self.read_at(offset, &mut footer)?;
        let word = |at: usize| u32::from_le_bytes(std::array::from_fn(|index| footer[at + index]));
        let (stored_checksum, context, metaindex_len, version) = (word(5), word(9), word(13), word(41));
        if !footer.ends_with(&BLOCK_BASED_MAGIC.to_le_bytes()) {
            return Err(Error::Unsupported("the file does not end as a block-based table does".into()));
        }
        self.checksum_algorithm = footer[0];
        if !FORMAT_VERSIONS.contains(&version) || self.checksum_algorithm > LAST_CHECKSUM {
            return Err(Error::Unsupported(format!(
                "format version {version} with checksum type {}",
                footer[0]
            )));
        }
        if version < CONTEXT_CHECKSUMS_SINCE {
            return Handle::parse(&mut Cursor(&footer[1..]));
        }
        self.checksum_context = context;
        footer[5..9].fill(0);
        self.check(offset, &footer, stored_checksum)?;
        let len = u64::from(metaindex_len);
        Ok(Handle { offset: offset.saturating_sub(len + BLOCK_TRAILER_LEN), len })
    }

    fn read_properties(&mut self, handle: Handle) -> Result<()> {
        let mut block = self.unchecked(handle)?;
        let (properties, ingested_sequence) = Properties::parse(&block[..handle.len as usize])?;
        // Ingestion may write a sequence number over these zeros, and leave the checksum as it was.
        if let (Err(_), Some(place)) = (self.check_block(handle, &block), ingested_sequence) {
            block[place].fill(0);
        }
        self.properties = properties;
        self.check_block(handle, &block)
    }

    /// A block's contents, once they match their checksum.
    pub fn block(&self, handle: Handle) -> Result<Vec<u8>> {
        let mut block = self.unchecked(handle)?;
        self.check_block(handle, &block)?;
        block.truncate(handle.len as usize);
        Ok(block)
    }

    /// A block's last `len` bytes, unchecked, after as many zeros as make up its length.
    pub fn end_of_block(&self, handle: Handle, len: u64) -> Result<Vec<u8>> {
        let (mut block, start) = (vec![0; self.len_of(handle)?], handle.len.saturating_sub(len));
        block.truncate(handle.len as usize);
        self.read_at(handle.offset + start, &mut block[start as usize..])?;
        Ok(block)
    }

    /// With its trailer.
    fn unchecked(&self, handle: Handle) -> Result<Vec<u8>> {
        let mut block = vec![0; self.len_of(handle)?];
        self.read_at(handle.offset, &mut block)?;
        Ok(block)
    }

    fn len_of(&self, handle: Handle) -> Result<usize> {
        let len = u32::try_from(handle.end() - handle.offset).ok().filter(|_| handle.end() <= self.len);
        len.map(|len| len as usize).ok_or_else(|| Error::Damaged("a block lies outside its table".into()))
    }

    fn check_block(&self, handle: Handle, block: &[u8]) -> Result<()> {
        let (covered, &stored) = block.split_last_chunk().expect("a block is read with its trailer");
        self.check(handle.offset, covered, u32::from_le_bytes(stored))?;
        // RocksDB compresses only data and their index.
        match covered.last() {
            Some(0) => Ok(()),
            _ => Err(Error::Unsupported(format!("the block at byte {} is compressed", handle.offset))),
        }
    }

    fn check(&self, offset: u64, covered: &[u8], stored: u32) -> Result<()> {
        let place = (offset as u32).wrapping_add((offset >> 32) as u32);
        let modifier = if self.checksum_context == 0 { 0 } else { self.checksum_context ^ place };
        if shim::checksum(self.checksum_algorithm, covered).wrapping_add(modifier) == stored {
            return Ok(());
        }
        Err(Error::Damaged(format!("the checksum of the block at byte {offset} does not match")))
    }

    fn read_at(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        let mut file = &self.file;
        file.seek(SeekFrom::Start(offset))?;
        Ok(file.read_exact(bytes)?)
    }
}
