//! `segfilter verify`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use segfilter::range::RangeFilter;
use segfilter::scheme::SchemeId;
use segfilter::{Error, Inspection};

use crate::database::{self, Task};
use crate::files::{self, FileType};
use crate::keys::{self, Asker, KeyType, Notation};
use crate::list::{Column, List};
use crate::ranges::{self, Question};
use crate::{FAILED, catalog_files, parquet_file, progress, report, sst};

/// Check filters' and catalogs' checksums, and that a filter holds all of its keys
#[derive(clap::Args)]
#[command(after_help = "\
A filter beside an SST file of the same name is checked against that table. In a RocksDB database, the
tables' own filters are checked too, and a sidecar whose table is gone is an error.

Examples:
  segfilter verify segments/
  segfilter verify keys.segf --against keys.txt
  segfilter verify traces.segf --against events.parquet --column trace_id")]
pub struct Args {
    /// Filters, catalogs, folders of them, or a RocksDB database
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Keys that each filter must hold: one a line, or a CSV, TSV, Parquet or SST file
    #[arg(long, value_name = "KEYS")]
    against: Option<PathBuf>,
    /// What each key is [default: as the filter records]
    #[arg(long, requires = "against")]
    keys: Option<Notation>,
    /// The column whose values are the keys
    #[arg(long, value_name = "NAME", requires = "against")]
    column: Option<String>,
    /// The column of a CSV, TSV or Parquet file that has the keys, by name or number [default: --column, or the only one]
    #[arg(long, value_name = "NAME", requires = "against")]
    from_column: Option<String>,
    #[command(flatten)]
    database: database::Options,
}

pub fn run(args: Args) -> Result<ExitCode> {
    if let Some(folder) = database::among(&args.paths).filter(|_| args.against.is_none()) {
        return database::run(folder, &args.database, Task::Verify);
    }
    args.database.refuse()?;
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
    let column = Column::of(args.from_column.as_deref(), args.column.as_deref().map(Column::Preferred));
    if !is_table && RangeFilter::is_range_block(&block) {
        let (filter, Some(path)) = (ranges::open(&block)?, &args.against) else { return Ok(()) };
        ensure!(files::type_of(path) != FileType::Sst, ranges::NOT_OF_SST);
        let key_type = KeyType::of(filter.scheme(), filter.notation(), args.keys)?;
        let ask = ranges::asker(&filter, key_type, Question::Key);
        return against_list(ask, filter.key_count(), &List { path, column, key_type, show_progress });
    }
    let filter = Inspection::of(&block)?.filter?;
    let table = Some(path.with_extension("sst")).filter(|table| is_table || table.is_file());
    let is_orphan = table.is_none() && database::table_of(path).is_some();
    ensure!(!is_orphan || args.against.is_some(), database::TABLE_IS_GONE);
    let Some(keys) = args.against.as_ref().or(table.as_ref()) else { return Ok(()) };
    match (files::type_of(keys), column) {
        (FileType::Sst, Column::Only) => sst::verify(&filter, keys),
        (FileType::Other | FileType::Sst, Column::Preferred(_)) => {
            bail!("{}: {}", keys.display(), files::NOT_A_TABLE)
        }
        (FileType::Parquet, _) if filter.scheme() == SchemeId::ColumnValues => {
            parquet_file::verify(&filter, keys, column)
        }
        _ => {
            let key_type = KeyType::of(filter.scheme(), filter.notation(), args.keys)?;
            against_list(
                keys::asker(&filter, key_type),
                filter.key_count(),
                &List { path: keys, column, key_type, show_progress },
            )
        }
    }
}

fn against_list(mut ask: Asker, key_count: u64, list: &List) -> Result<()> {
    let (mut answers, mut count, mut first) = (Vec::new(), 0, None);
    let mut checked = 0;
    list.read(|batch| {
        ask(batch, &mut answers)?;
        checked += answers.len();
        count += answers.iter().filter(|&&maybe| !maybe).count() as u64;
        first =
            first.take().or_else(|| answers.iter().position(|&maybe| !maybe).map(|index| batch.place(index)));
        Ok(())
    })?;
    ensure!(checked > 0 || key_count == 0, "{} has no keys to check", list.name());
    match first {
        None => Ok(()),
        Some(first) => bail!("{}, first for {first}", Error::KeysLost { count }),
    }
}
