//! Tells what a path is, and finds our files in a folder.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use same_file::Handle;
use segfilter::{Error, Filter};
use walkdir::WalkDir;

use crate::{catalog_files, report};

pub const NOT_A_TABLE: &str = "not a Parquet file, nor named .csv or .tsv. Parquet cannot be piped; for a table \
                               of text under another name, use --from-column";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileType {
    Filter,
    Catalog,
    Sst,
    Parquet,
    /// CSV or TSV.
    Table,
    Other,
}

/// By the contents where they tell, and else by the name, so that a damaged file is still recognised.
pub fn type_of(path: &Path) -> FileType {
    // A pipe can be read only once.
    let (head, tail) = if path.is_file() { ends_of(path).unwrap_or_default() } else { Default::default() };
    let named = |extension| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension));
    if &head == b"SEGF\x01\0" || named("segf") {
        FileType::Filter
    } else if head.starts_with(b"PAR1") && &tail == b"PAR1" || named("parquet") {
        FileType::Parquet
    } else if named("sst") {
        FileType::Sst
    } else if named("csv") || named("tsv") {
        FileType::Table
    } else if catalog_files::is_catalog(path) {
        FileType::Catalog
    } else {
        FileType::Other
    }
}

fn ends_of(path: &Path) -> io::Result<([u8; 6], [u8; 4])> {
    let (mut file, mut head, mut tail) = (File::open(path)?, [0; 6], [0; 4]);
    file.read_exact(&mut head)?;
    file.seek(SeekFrom::End(-4))?;
    file.read_exact(&mut tail)?;
    Ok((head, tail))
}

/// Each path, with every folder replaced by the files of the `wanted` types in and below it.
pub fn expand(paths: &[PathBuf], wanted: &[FileType]) -> Result<Vec<(PathBuf, FileType)>> {
    let mut found = Vec::new();
    for path in paths {
        if !path.is_dir() {
            found.push((path.clone(), type_of(path)));
            continue;
        }
        let (before, mut walk) = (found.len(), WalkDir::new(path).sort_by_file_name().into_iter());
        while let Some(entry) = walk.next().transpose()? {
            let (file_type, is_folder) = (type_of(entry.path()), entry.path().is_dir());
            if is_folder && file_type != FileType::Catalog {
                continue;
            }
            if entry.file_type().is_dir() {
                walk.skip_current_dir();
            }
            // A save that is under way, or was killed, is nobody's filter.
            let temporary = entry.file_name().as_encoded_bytes().starts_with(b".segfilter-");
            if wanted.contains(&file_type) && !temporary {
                found.push((entry.into_path(), file_type));
            }
        }
        ensure!(found.len() > before, "{}: no filters in this folder", path.display());
    }
    Ok(found)
}

/// A filter's bytes, even if it is damaged. A file of something else is refused unread.
pub fn read_block(path: &Path) -> Result<Vec<u8>> {
    let (mut file, mut block) = (File::open(path)?, Vec::new());
    (&mut file).take(4).read_to_end(&mut block)?;
    ensure!(b"SEGF".starts_with(&block), Error::NotAFilter);
    file.read_to_end(&mut block)?;
    Ok(block)
}

pub fn load(path: &Path, segment: Option<u64>) -> Result<Filter<'static>> {
    Filter::options().segment(segment).load(path).map_err(not_loaded(path))
}

/// For `map_err`: names the filter, and says what to do.
pub fn not_loaded(path: &Path) -> impl Fn(Error) -> anyhow::Error {
    move |error| match error {
        Error::Io { .. } => error.into(),
        Error::WrongSegment { expected: None, found: Some(id) } => {
            anyhow!("{}: the filter is bound to segment {id}: confirm it with --segment", path.display())
        }
        _ => anyhow!("{}: {error}", path.display()),
    }
}

/// Fails before any work is done if `output` is the input under any name, or cannot be a file.
pub fn check_output(output: &Path, input: &Path) -> Result<()> {
    let folder = output.parent().filter(|folder| !folder.is_empty()).unwrap_or(Path::new("."));
    fs::metadata(folder).with_context(|| folder.display().to_string())?;
    ensure!(output != Path::new("-"), "the output must be a file, since it is replaced atomically");
    let source = match input.to_str() {
        Some("-") => Handle::stdin().ok(),
        _ => input.is_file().then(|| Handle::from_path(input).ok()).flatten(),
    };
    if output.is_file() && source.is_some() && source == Handle::from_path(output).ok() {
        bail!("{}: the output is the input, which is never overwritten", output.display());
    }
    Ok(())
}

/// Saves a filter and says so on standard output, with `hedge` before its count of keys.
pub fn save(filter: &Filter<'_>, output: &Path, hedge: &str) -> Result<()> {
    filter.save(output)?;
    let (name, keys, bytes) =
        (report::printable(output.display()), filter.key_count(), filter.as_bytes().len());
    let rate = report::short(filter.expected_rate());
    Ok(writeln!(
        io::stdout(),
        "{name}: {}, {hedge}{keys} keys, {bytes} bytes, false-positive rate {rate}",
        filter.kind()
    )?)
}
