//! Reading and mapping files.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use memmap2::Mmap;

use super::header::{HEADER_LEN, Header};
use super::writer::AlignedBytes;
use crate::error::{Error, Result};

/// Reads a block. The header comes first, so a huge file of something else is refused at once.
pub(crate) fn load(path: &Path) -> Result<AlignedBytes> {
    let failed = Error::at(path);
    let mut file = File::open(path).map_err(&failed)?;
    let mut start = Vec::with_capacity(HEADER_LEN);
    file.by_ref().take(HEADER_LEN as u64).read_to_end(&mut start).map_err(&failed)?;
    let header = Header::parse(&start)?;
    let metadata = file.metadata().map_err(&failed)?;
    if metadata.is_file() {
        header.check_block_len(metadata.len())?;
    }
    // One byte too many shows whether a pipe holds more than the block.
    let mut block = AlignedBytes::with_capacity(HEADER_LEN as u64 + header.stored_len + 1)?;
    block.buffer().extend_from_slice(&start);
    file.take(header.stored_len + 1).read_to_end(block.buffer()).map_err(&failed)?;
    Ok(block)
}

/// Maps a whole file for reading.
///
/// # Safety
/// Nobody may change or truncate the file while the mapping lives.
#[allow(unsafe_code, reason = "mapping")]
pub(crate) unsafe fn map(path: &Path) -> Result<Mmap> {
    let file = File::open(path).map_err(Error::at(path))?;
    // SAFETY: the caller promises that the file does not change.
    unsafe { Mmap::map(&file) }.map_err(Error::at(path))
}
