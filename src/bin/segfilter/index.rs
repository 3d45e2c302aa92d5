//! `segfilter index`.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;
use std::str::FromStr;

use anyhow::Result;
use indicatif::HumanBytes;
use segfilter::parquet::Indexer;

use crate::lake::{Lake, with_remedy};
use crate::{progress, report};

/// Index columns of a folder of Parquet files, or bring its index up to date
#[derive(clap::Args)]
#[command(after_help = "\
Nothing is written into DIR. A second run reads only new and changed files.

Examples:
  segfilter index data/ --column trace_id --column user.id
  segfilter index data/ --bounds time --substring message
  segfilter index data/")]
pub struct Args {
    #[command(flatten)]
    lake: Lake,
    /// A column, list or map to index besides those that the index has; a dotted path names a struct's field
    #[arg(long, value_name = "NAME")]
    column: Vec<String>,
    // Allows `--column a b`. If the option itself took several values, it would swallow a DIR after it.
    #[arg(hide = true, requires = "column", value_name = "NAME")]
    more_columns: Vec<String>,
    /// A column of which to keep only each row group's least and greatest value, for ranges and prefixes
    #[arg(long, value_name = "NAME")]
    bounds: Vec<String>,
    /// A text column whose substrings to index, for LIKE '%...%' and contains
    #[arg(long, value_name = "NAME")]
    substring: Vec<String>,
    /// The bytes of the shortest substring that prunes, from 3 to 64 [default: 16, or as last set]
    #[arg(long, value_name = "N")]
    substring_length: Option<usize>,
    /// Find an indexed column by its field id, whatever its name in each file
    #[arg(long, value_name = "NAME=ID", value_parser = assignment::<i32>)]
    field_id: Vec<(String, i32)>,
    /// Find an indexed column under another name too
    #[arg(long, value_name = "NAME=OTHER", value_parser = assignment::<String>)]
    alias: Vec<(String, String)>,
    /// Row groups that a lookup of one value may keep in vain [default: 0.001, or as last set]
    #[arg(long, value_name = "E")]
    false_candidates: Option<f64>,
    /// The memory budget in MiB, beyond which keys are spilled to disk
    #[arg(long, value_name = "MIB", default_value_t = (Indexer::DEFAULT_MEMORY >> 20) as u32,
          value_parser = clap::value_parser!(u32).range(64..))]
    memory: u32,
    /// Threads to read with [default: one for each core; more for a URL]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Replace the index, even a damaged one; with any column named, forget its other columns
    #[arg(long)]
    rebuild: bool,
}

/// Reads `NAME=VALUE`.
fn assignment<T: FromStr<Err: Display>>(text: &str) -> Result<(String, T), String> {
    let (name, value) = text.rsplit_once('=').ok_or("it has no `=`")?;
    Ok((name.into(), value.parse().map_err(|cause: T::Err| cause.to_string())?))
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (data, place) = args.lake.locations()?;
    let place = place.map_or_else(|| data.index_location(), Ok)?;
    let storage = place.storage(|| report::note("waiting for another indexer to finish"))?;
    let bar = progress::bytes("indexing", Some(0));
    let mut indexer = Indexer::new(data.source()?, storage)
        .columns(args.column)
        .columns(args.more_columns)
        .bounds(args.bounds)
        .substrings(args.substring)
        .exclude(&args.lake.exclude)
        .memory_budget(usize::try_from(u64::from(args.memory) << 20)?)
        .threads(args.threads.map_or(data.threads(), usize::from))
        .rebuild(args.rebuild)
        .on_progress(move |now| {
            bar.update(|state| {
                state.set_len(now.total);
                state.set_pos(now.done);
            });
        });
    if let Some(expected) = args.false_candidates {
        indexer = indexer.false_candidates(expected);
    }
    if let Some(bytes) = args.substring_length {
        indexer = indexer.substring_length(bytes);
    }
    if let Some(files) = args.lake.files(&data)? {
        indexer = indexer.files(files);
    }
    indexer = args.field_id.into_iter().fold(indexer, |indexer, (name, id)| indexer.field_id(name, id));
    indexer = args.alias.into_iter().fold(indexer, |indexer, (name, other)| indexer.alias(name, other));
    let done = indexer.run().map_err(with_remedy)?;
    drop(indexer);

    for (path, cause) in &done.unreadable {
        report::note(format_args!(
            "{}: cannot be read, and stays a candidate: {cause}",
            data.full_name(path)
        ));
    }
    for path in &done.hidden {
        report::note(format_args!(
            "{}: indexed, though it is hidden and some engines pass over it",
            data.full_name(path)
        ));
    }
    let mut out = io::stdout().lock();
    writeln!(
        out,
        "files: {} read, {} unchanged, {} removed, {} unreadable{}",
        done.indexed,
        done.unchanged,
        done.removed,
        done.unreadable.len(),
        if done.rebuilt { "; the index was rebuilt" } else { "" }
    )?;
    writeln!(
        out,
        "index: {} in {} row groups, {}, {} false candidates a lookup",
        report::printable(done.columns.join(", ")),
        done.row_groups,
        HumanBytes(done.size),
        report::short(done.false_candidates)
    )?;
    Ok(ExitCode::SUCCESS)
}
