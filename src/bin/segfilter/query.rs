//! `segfilter query`.

use std::ffi::OsString;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use segfilter::range::RangeFilter;

use crate::database::{self, Task};
use crate::keys::{self, Asker, KeyType, Notation};
use crate::list::{Batch, Column, List, Readings, refuse_unclear_ranges};
use crate::ranges::{self, Question};
use crate::{files, report};

/// Print the keys or ranges that may be in a filter; like grep, exit with 0 if there are some and 1 if none
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  segfilter query keys.segf user:17 user:18
  segfilter query keys.segf --from wanted.txt --absent
  segfilter query keys.segf --from users.csv --from-column email
  segfilter query ranges.segf --range user:17 user:20
  cut -f1 log.tsv | segfilter query keys.segf --count
  segfilter query db/ user:17")]
pub struct Args {
    /// The filter, or a RocksDB database, whose tables that may hold each key are named, newest first
    file: PathBuf,
    /// Keys to ask for; with none and no --from, standard input is read
    #[arg(allow_negative_numbers = true)]
    key: Vec<OsString>,
    /// Ask for the keys of this file: one a line (`-` for standard input), or a CSV, TSV or Parquet file
    #[arg(long, value_name = "KEYS")]
    from: Option<PathBuf>,
    /// The column of a CSV, TSV or Parquet file that has the keys, by name or number [default: the only one]
    #[arg(long, value_name = "NAME", alias = "column")]
    from_column: Option<String>,
    #[command(flatten)]
    ranges: ranges::Args,
    /// Select the keys that are certainly absent instead
    #[arg(long)]
    absent: bool,
    /// Print only how many keys were selected
    #[arg(long)]
    count: bool,
    /// What each key is [default: as the filter records]
    #[arg(long)]
    keys: Option<Notation>,
    /// The segment that the filter must be bound to
    #[arg(long, value_name = "ID")]
    segment: Option<u64>,
    #[command(flatten)]
    database: database::Options,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let question = args.ranges.question();
    if database::is_database(&args.file) {
        ensure!(question == Question::Key, "a database can be asked only for keys");
        return ask_database(&args);
    }
    args.database.refuse()?;
    if question != Question::Key || ranges::is_range_file(&args.file) {
        let filter = RangeFilter::options().segment(args.segment).load(&args.file);
        let filter = filter.map_err(files::not_loaded(&args.file))?;
        let key_type = KeyType::of(filter.scheme(), filter.notation(), args.keys)?;
        return select(&args, key_type, ranges::asker(&filter, key_type, question));
    }
    let filter = files::load(&args.file, args.segment)?;
    let key_type = KeyType::of(filter.scheme(), filter.notation(), args.keys)?;
    select(&args, key_type, keys::asker(&filter, key_type))
}

fn select(args: &Args, key_type: KeyType, mut ask: Asker) -> Result<ExitCode> {
    let (of_keys, mut answers, mut selected) = (args.ranges.question() == Question::Key, Vec::new(), 0);
    let mut out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    let is_terminal = io::stdout().is_terminal();
    let (mut readings, mut other_answers) = (Readings::new(keys::HOW_TO_BE_EXACT), Vec::new());
    let is_untyped_text = key_type.is_text() && args.keys.is_none();
    let mut answer = |batch: &Batch| {
        if is_untyped_text && !of_keys {
            refuse_unclear_ranges(batch)?;
        }
        ask(batch, &mut answers)?;
        if is_untyped_text && of_keys {
            let others = readings.of(batch);
            ask(&Batch::of_values(None, others.iter().map(|(_, other)| other)), &mut other_answers)?;
            others.iter().zip(&other_answers).for_each(|((index, _), maybe)| answers[*index] |= maybe);
        }
        selected += answers.iter().filter(|&&maybe| maybe != args.absent).count();
        if !args.count {
            for (line, _) in batch.iter().zip(&answers).filter(|&(_, &maybe)| maybe != args.absent) {
                if is_terminal {
                    out.write_all(report::printable(String::from_utf8_lossy(line)).as_bytes())?;
                } else {
                    out.write_all(line)?;
                }
                out.write_all(b"\n")?;
            }
        }
        Ok(out.flush()?)
    };
    answer(&Batch::of_values(None, args.key.iter().map(|key| key.as_encoded_bytes())))?;
    answer(&args.ranges.lines())?;
    // A bar would be drawn over the keys.
    let show_progress = args.count || !is_terminal;
    if let Some(path) = &args.ranges.ranges_from {
        let key_type = KeyType::Plain(Notation::Text);
        List { path, column: Column::Only, key_type, show_progress }.read_lines(answer)?;
    } else if let Some(path) =
        args.from.clone().or_else(|| (of_keys && args.key.is_empty()).then(|| "-".into()))
    {
        let column = Column::of(args.from_column.as_deref(), None);
        List { path: &path, column, key_type, show_progress }.read(answer)?;
    }
    if args.count {
        writeln!(out, "{selected}")?;
    }
    out.flush()?;
    Ok(ExitCode::from(u8::from(selected == 0)))
}

fn ask_database(args: &Args) -> Result<ExitCode> {
    ensure!(args.segment.is_none(), "a database takes no --segment");
    let (notation, column) =
        (args.keys.unwrap_or(Notation::Text), Column::of(args.from_column.as_deref(), None));
    let path = args.from.as_deref().or(args.key.is_empty().then_some("-".as_ref()));
    let list =
        path.map(|path| List { path, column, key_type: KeyType::Plain(notation), show_progress: true });
    let (given, is_lenient) = (&args.key, args.keys.is_none());
    let query = database::Query { given, list, is_lenient, notation, absent: args.absent, count: args.count };
    database::run(&args.file, &args.database, Task::Query(query))
}
