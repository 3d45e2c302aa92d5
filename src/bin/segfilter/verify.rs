//! `segfilter verify`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use segfilter::{Error, Filter, Inspection};

use crate::files::{self, FileType};
use crate::keys::{self, Notation};
use crate::{FAILED, catalog_files, lines, parquet_file, progress, report, sst};

/// Check filters' and catalogs' checksums, and that a filter holds all of its keys
#[derive(clap::Args)]
#[command(after_help = "\
A filter beside an SST file of the same name is checked against that table.

Examples:
  segfilter verify segments/
  segfilter verify keys.segf --against keys.txt
  segfilter verify traces.segf --against events.parquet --column trace_id")]
pub struct Args {
    /// Filters, catalogs, or folders of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Keys that each filter must hold: one a line, a Parquet file or an SST file
    #[arg(long, value_name = "KEYS")]
    against: Option<PathBuf>,
    /// What each line is [default: as the filter records]
    #[arg(long, requires = "against")]
    keys: Option<Notation>,
    /// The Parquet column whose values are the keys
    #[arg(long, value_name = "NAME", requires = "against", conflicts_with = "keys")]
    column: Option<String>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let found = files::expand(&args.paths, &[FileType::Filter, FileType::Catalog])?;
    let rereadable = args.against.as_ref().is_none_or(|keys| keys.is_file());
    ensure!(rereadable || found.len() == 1, "to check several filters, --against must be a regular file");
    let bar = if found.len() > 1 {
        progress::items("verifying", found.len() as u64)
    } else {
        indicatif::ProgressBar::hidden()
    };
    let mut failed = false;
    for (path, file_type) in bar.wrap_iter(found.iter()) {
        match verify(path, *file_type, &args, found.len() == 1) {
            // The exit status must tell of the other files even if nobody reads this.
            Ok(()) => {
                drop(bar.suspend(|| writeln!(io::stdout(), "{}: ok", report::printable(path.display()))))
            }
            Err(error) => {
                failed = true;
                bar.suspend(|| report::note(format_args!("{}: {error:#}", path.display())));
            }
        }
    }
    Ok(if failed { FAILED.into() } else { ExitCode::SUCCESS })
}

fn verify(path: &Path, file_type: FileType, args: &Args, show_progress: bool) -> Result<()> {
    if file_type == FileType::Catalog {
        ensure!(args.against.is_none(), "a catalog cannot be checked against keys");
        return catalog_files::verify(path);
    }
    let is_table = file_type == FileType::Sst;
    let block = files::read_block(&if is_table { path.with_extension("segf") } else { path.to_owned() });
    let block = if is_table { block.map_err(|error| error.context("its sidecar")) } else { block }?;
    let filter = Inspection::of(&block)?.filter?;
    let table = Some(path.with_extension("sst")).filter(|table| is_table || table.is_file());
    let Some(keys) = args.against.as_ref().or(table.as_ref()) else { return Ok(()) };
    match (files::type_of(keys), &args.column) {
        (FileType::Sst, None) => sst::verify(&filter, keys),
        (FileType::Parquet, None) => bail!("name the Parquet column with --column"),
        (_, Some(column)) => parquet_file::verify(&filter, keys, column),
        _ => against_lines(&filter, keys, Notation::of(&filter, args.keys)?, show_progress),
    }
}

fn against_lines(filter: &Filter<'_>, path: &Path, notation: Notation, show_progress: bool) -> Result<()> {
    let (mut ask, mut answers, mut count, mut first) = (keys::asker(filter, notation), Vec::new(), 0, None);
    let mut checked = 0;
    lines::read(path, notation.spaces_matter(), show_progress, |lines| {
        ask(lines, &mut answers)?;
        checked += answers.len();
        count += answers.iter().filter(|&&maybe| !maybe).count() as u64;
        first =
            first.take().or_else(|| answers.iter().position(|&maybe| !maybe).map(|index| lines.place(index)));
        Ok(())
    })?;
    ensure!(checked > 0 || filter.key_count() == 0, "{} has no keys to check", path.display());
    match first {
        None => Ok(()),
        Some(first) => bail!("{}, first for {first}", Error::KeysLost { count }),
    }
}
