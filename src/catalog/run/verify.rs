//! Checking every byte of a run, in a catalog or by itself.

use std::path::Path;

use super::geometry::Space;
use super::header::{HEADER_LEN, Header, OFFSET_LEN};
use super::read::Run;
use super::table::SegmentTable;
use crate::catalog::file::{FileId, RUN_EXTENSION, StoredFile};
use crate::catalog::folder::LocalFile;
use crate::catalog::storage::{Contents, ReadRanges};
use crate::catalog::wire::damaged;
use crate::error::Result;
use crate::format::fields::Fields;

/// What a run holds, for tools. Segments that were removed from the catalog count until it is rewritten.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RunSummary {
    /// The file's name in its catalog.
    pub name: String,
    /// How many segments.
    pub segments: u64,
    /// How many (key, segment) pairs.
    pub pairs: u64,
    /// How many bits of each key's hash it keeps.
    pub prefix_bits: u32,
    /// The file's size in bytes.
    pub size: u64,
    /// Whether its keys are [coarse](crate::catalog::Update::try_add_coarse).
    pub coarse: bool,
}

impl RunSummary {
    /// Whether a catalog would give a run this name.
    pub fn is_file_name(name: &str) -> bool {
        FileId::parse(name, RUN_EXTENSION).is_some()
    }

    /// Checks every byte of one `.run` file, without its catalog.
    pub fn verify_file(path: impl AsRef<Path>) -> Result<Self> {
        let file = LocalFile::open(path.as_ref().to_owned())?;
        let header = Header::parse(&file.read(std::slice::from_ref(&(0..HEADER_LEN as u64)))?.concat())?;
        header.check_file_len(file.len)?;
        let run =
            Run::new(header, StoredFile::new(header.name(), file.len, Contents::Ranged(Box::new(file)))?);
        run.verify()?;
        Ok(run.summary())
    }
}

impl Run {
    pub fn summary(&self) -> RunSummary {
        RunSummary {
            name: self.header.name(),
            segments: self.header.geometry.slots.into(),
            pairs: self.header.pairs,
            prefix_bits: self.header.geometry.prefix_bits,
            size: self.file.len,
            coarse: self.header.geometry.space == Space::Coarse,
        }
    }

    pub fn verify_checksums(&self) -> Result<()> {
        self.verify_all_but_blocks().map_err(|error| self.file.named(error))?;
        self.visit_blocks(0..self.header.geometry.blocks(), |_, _| Some(()))
    }

    /// Also decodes every block. Returns the segment table, as the file has it now.
    pub fn verify(&self) -> Result<SegmentTable> {
        let table = self.verify_all_but_blocks().map_err(|error| self.file.named(error))?;
        let mut pairs = vec![0; table.pairs.len()];
        self.scan(0, u64::MAX, |block| block.iter().for_each(|&(_, slot)| pairs[slot as usize] += 1))?;
        if pairs != table.pairs {
            return Err(self.file.named(damaged("its blocks contradict its segment table")));
        }
        Ok(table)
    }

    fn verify_all_but_blocks(&self) -> Result<SegmentTable> {
        let parts = [
            0..HEADER_LEN as u64,
            self.directory_start..self.directory_start + OFFSET_LEN,
            self.file.len - OFFSET_LEN..self.file.len,
        ];
        let pieces = self.file.fetch(parts.clone())?;
        let [header, first, last] = parts.map(|part| pieces.get(part));
        if Header::parse(header?)? != self.header {
            return Err(damaged("it is not the run that the manifest names"));
        }
        let offset = |bytes| Fields(bytes).take(OFFSET_LEN as usize);
        if (offset(first?), offset(last?)) != (self.header.blocks_start(), self.directory_start) {
            return Err(damaged("its blocks do not fill the file"));
        }
        SegmentTable::read(&self.file, &self.header)
    }
}
