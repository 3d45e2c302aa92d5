//! The sorted keys and values in a block of a table, as RocksDB's `BlockBuilder` writes them.

use crate::catalog::wire::Cursor;
use crate::error::{Error, Result};

/// Follows each block: a byte that names its compression, and a checksum.
pub(super) const BLOCK_TRAILER_LEN: u64 = 5;

/// Where a block is in its file, without its trailer.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Handle {
    pub offset: u64,
    pub len: u64,
}

impl Handle {
    pub fn parse(input: &mut Cursor<'_>) -> Result<Self> {
        Ok(Self { offset: input.number()?, len: input.number()? })
    }

    /// Where the block after it starts.
    pub fn end(self) -> u64 {
        self.offset.saturating_add(self.len).saturating_add(BLOCK_TRAILER_LEN)
    }
}

/// Calls `visit` with each key and value.
pub(super) fn for_each<'a>(
    block: &'a [u8],
    mut visit: impl FnMut(&[u8], &'a [u8]) -> Result<()>,
) -> Result<()> {
    let (mut input, mut key) = (without_restarts(block)?, Vec::new());
    while !input.0.is_empty() {
        let (shared, own, value_len) = (input.number()?, input.number()?, input.number()?);
        next_key(&mut key, shared, input.bytes(own)?)?;
        visit(&key, input.bytes(value_len)?)?;
    }
    Ok(())
}

/// The keys and handles of an index. From format version 4, its values have no length, and one whose key
/// shares bytes with the key before holds only the change in its block's length.
pub(super) fn index(block: &[u8], has_deltas: bool) -> Result<Vec<(Vec<u8>, Handle)>> {
    let (mut input, mut key, mut handle) = (without_restarts(block)?, Vec::new(), Handle::default());
    let mut entries = Vec::new();
    while !input.0.is_empty() {
        let (shared, own) = (input.number()?, input.number()?);
        if !has_deltas {
            input.number()?;
        }
        next_key(&mut key, shared, input.bytes(own)?)?;
        handle = if has_deltas && shared > 0 {
            let zigzag = input.number()?;
            Handle {
                offset: handle.end(),
                len: handle.len.wrapping_add(zigzag >> 1 ^ (zigzag & 1).wrapping_neg()),
            }
        } else {
            Handle::parse(&mut input)?
        };
        entries.push((key.clone(), handle));
    }
    Ok(entries)
}

fn next_key(key: &mut Vec<u8>, shared: u64, own: &[u8]) -> Result<()> {
    if shared > key.len() as u64 {
        return Err(Error::Damaged("a key in a block shares more bytes than there are".into()));
    }
    key.truncate(shared as usize);
    key.extend_from_slice(own);
    Ok(())
}

/// A block ends in the offsets of its restart points and their count, which only a search needs.
fn without_restarts(block: &[u8]) -> Result<Cursor<'_>> {
    /// A hint in the count. Its other flags are for data blocks, and make the count too large here.
    const UNIFORM_KEYS: u32 = 1 << 29;
    let entries = block.split_last_chunk().and_then(|(rest, &count)| {
        let restarts_len =
            ((u32::from_le_bytes(count) & !UNIFORM_KEYS) as usize).checked_mul(size_of::<u32>())?;
        rest.get(..rest.len().checked_sub(restarts_len)?)
    });
    entries.map(Cursor).ok_or_else(|| Error::Damaged("a block's restart points do not fit it".into()))
}
