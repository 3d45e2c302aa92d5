//! Reads a list of keys as people have them: lines, a CSV or TSV table, or a Parquet column.

mod batch;
mod column;
mod layout;
mod lines;
mod readings;
mod table;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result};
pub use batch::Batch;
pub use column::Column;
use encoding_rs_io::DecodeReaderBytesBuilder;
pub use readings::{Readings, refuse_unclear_ranges};

use crate::files::{self, FileType};
use crate::keys::KeyType;
use crate::{parquet_file, progress};

/// The most bytes in a line, or in a row of a table.
const MAX_LINE_LEN: usize = 16 << 20;

/// A file of keys, or standard input for `-`.
pub struct List<'a> {
    pub path: &'a Path,
    pub column: Column<'a>,
    pub key_type: KeyType,
    pub show_progress: bool,
}

impl List<'_> {
    /// Calls `each` with the keys as they arrive.
    pub fn read(&self, mut each: impl FnMut(&Batch) -> Result<()>) -> Result<()> {
        match files::type_of(self.path) {
            FileType::Parquet => parquet_file::read_keys(self, &mut each),
            FileType::Table => table::read(self, &mut each),
            // Naming a column says that it is a table, whatever the file is called.
            _ if self.column.is_required() => table::read(self, &mut each),
            _ => lines::read(self, each),
        }
    }

    /// [`read`](Self::read) for whole lines, whatever the file is called.
    pub fn read_lines(&self, each: impl FnMut(&Batch) -> Result<()>) -> Result<()> {
        lines::read(self, each)
    }

    pub fn name(&self) -> String {
        if self.path == Path::new("-") { "standard input".into() } else { self.path.display().to_string() }
    }

    /// The file's bytes, as UTF-8 if it starts with a byte-order mark.
    fn open(&self) -> Result<impl Read + use<>> {
        let mut input: Box<dyn Read> = Box::new(io::stdin());
        if self.path != Path::new("-") {
            let file = File::open(self.path).with_context(|| self.name())?;
            let len = file.metadata().ok().filter(|found| found.is_file()).map(|found| found.len());
            // No bar for standard input, where somebody may be typing.
            input = match self.show_progress {
                true => Box::new(progress::bytes("reading keys", len).wrap_read(file)),
                false => Box::new(file),
            };
        }
        Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input))
    }
}

/// A filter of the "lines" of a compressed or binary file would answer "absent" for its real keys.
const NUL_BYTES: &str = "NUL bytes: is it compressed, binary, or UTF-16 without a byte-order mark?";
