//! `segfilter build`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use clap::builder::PossibleValuesParser;
use segfilter::scheme::Scheme;
use segfilter::{Builder, Filter, KeyHash, Kind, Policy};

use crate::database::{self, Task};
use crate::files::{self, FileType};
use crate::keys::{self, KeyType, Notation};
use crate::list::{Column, List, Readings};
use crate::{parquet_file, progress, ranges, sst};

/// Build a filter from a file of keys, a column of a table or a RocksDB table
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  segfilter build keys.txt -o keys.segf
  seq 1000000 | segfilter build - --keys u64 --kind fuse --fpr 0.0001 -o ids.segf
  segfilter build users.csv --from-column email -o emails.segf
  segfilter build events.parquet --column trace_id -o traces.segf
  segfilter build keys.txt --kind range --bits-per-key 12 -o ranges.segf
  segfilter build 000042.sst
  segfilter build db/")]
pub struct Args {
    /// One key a line (`-` for standard input), a CSV, TSV, Parquet or SST file, or a RocksDB database, whose missing sidecars are written
    #[arg(value_name = "KEYS")]
    pub input: PathBuf,
    /// The filter to write, atomically [default for an SST file: beside it]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The algorithm: `segfilter plan` helps to choose, and `range` answers for ranges and prefixes
    #[arg(long, default_value = "ribbon",
          value_parser = PossibleValuesParser::new(Kind::ALL.iter().map(|kind| kind.name()).chain([ranges::KIND])))]
    kind: String,
    /// The share of absent keys that may pass [default: 0.01]
    #[arg(long, value_name = "P")]
    fpr: Option<f64>,
    /// Size the filter by space instead of by rate [default for a range filter: 12]
    #[arg(long, value_name = "B", conflicts_with = "fpr")]
    pub bits_per_key: Option<f64>,
    /// What each key is [default: text, or for a Parquet column its own type]
    #[arg(long)]
    pub keys: Option<Notation>,
    /// The column whose values are the keys
    #[arg(long, value_name = "NAME")]
    column: Option<String>,
    /// The column of a CSV, TSV or Parquet file that has the keys, by name or number [default: --column, or the only one]
    #[arg(long, value_name = "NAME")]
    from_column: Option<String>,
    /// Bind the filter to a segment, so that it opens only for that id
    #[arg(long, value_name = "ID")]
    pub segment: Option<u64>,
    /// Compress the filter, if that makes it smaller
    #[arg(long)]
    zstd: bool,
    /// The keys of a range filter are in ascending order, so they need not be held in memory
    #[arg(long)]
    pub sorted: bool,
    #[command(flatten)]
    database: database::Options,
}

impl Args {
    /// `None` for a range filter.
    fn policy(&self) -> Result<Option<Policy>> {
        if self.kind == ranges::KIND {
            ensure!(
                self.fpr.is_none(),
                "a range filter's rate depends on its keys: size it with --bits-per-key"
            );
            ensure!(!self.zstd, "a range filter is never compressed");
            return Ok(None);
        }
        ensure!(!self.sorted, "--sorted is for --kind range");
        let policy = match self.bits_per_key {
            Some(bits) => Policy::with_bits_per_key(self.kind.parse()?, bits)?,
            None => Policy::with_rate(self.kind.parse()?, self.fpr.unwrap_or(0.01))?,
        };
        Ok(Some(if self.zstd { policy.with_zstd()? } else { policy }))
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    let policy = args.policy()?;
    if database::is_database(&args.input) {
        let has_source = args.keys.is_some() || args.column.is_some() || args.from_column.is_some();
        ensure!(
            !has_source && args.output.is_none() && args.segment.is_none(),
            "a database has no columns, and sets --output, --keys and --segment itself"
        );
        return database::run(&args.input, &args.database, Task::Build(policy.context(ranges::NOT_OF_SST)?));
    }
    args.database.refuse()?;
    let input_type = files::type_of(&args.input);
    let beside = (input_type == FileType::Sst).then(|| args.input.with_extension("segf"));
    let output = args.output.clone().or(beside).context("name the filter to write with -o FILE")?;
    files::check_output(&output, &args.input)?;
    let name = args.input.display();
    let column = Column::of(args.from_column.as_deref(), args.column.as_deref().map(Column::Preferred));
    match (input_type, column) {
        (FileType::Filter | FileType::Catalog, _) => {
            bail!("{name}: this is a filter or a catalog, not a file of keys")
        }
        (FileType::Other, Column::Preferred(_)) => bail!("{name}: {}", files::NOT_A_TABLE),
        _ => {}
    }
    let Some(policy) = policy else {
        ensure!(input_type != FileType::Sst, ranges::NOT_OF_SST);
        ensure!(
            input_type != FileType::Parquet || args.keys.is_some(),
            "{name}: a range filter needs the order of the column's values: give --keys u64, text or hex"
        );
        return ranges::build(&args, column, &output).map(|()| ExitCode::SUCCESS);
    };
    let filter = match input_type {
        FileType::Sst => {
            ensure!(
                args.keys.is_none() && args.segment.is_none() && column.name().is_none(),
                "an SST file has no columns, and sets --keys and --segment itself"
            );
            let _spinner = progress::spinner("reading the table");
            sst::build(&args.input, policy)?
        }
        FileType::Parquet if args.keys.is_none() => {
            let (mut builder, spinner) = (Builder::new(policy), progress::spinner("reading the column"));
            parquet_file::add_column(&args.input, column, &mut builder)?;
            drop(spinner);
            finish(&args, builder)?
        }
        _ => {
            let mut bytes = Vec::new();
            let notation = args.keys.unwrap_or(Notation::Text);
            let list =
                List { path: &args.input, column, key_type: KeyType::Plain(notation), show_progress: true };
            match notation {
                Notation::Text => from_list(&args, &list, policy, |line| Ok(KeyHash::of(line))),
                Notation::Hex => {
                    from_list(&args, &list, policy, |line| keys::from_hex(line, &mut bytes).map(KeyHash::of))
                }
                Notation::U64 => from_list(&args, &list, policy, |line| keys::integer(line).map(KeyHash::of)),
            }?
        }
    };
    files::save(&filter, &output, "")?;
    Ok(ExitCode::SUCCESS)
}

fn from_list<S: Scheme>(
    args: &Args,
    list: &List,
    policy: Policy,
    mut hash: impl FnMut(&[u8]) -> Result<KeyHash<S>>,
) -> Result<Filter<'static>> {
    let (mut builder, mut hashes) = (Builder::new(policy), Vec::new());
    if args.keys == Some(Notation::Hex) {
        builder.notation(keys::HEX_CODE);
    }
    let mut readings = Readings::new(keys::HOW_TO_BE_EXACT);
    list.read(|batch| {
        keys::map(batch, &mut hashes, &mut hash)?;
        if args.keys.is_none() {
            for (_, other) in readings.of(batch) {
                hashes.push(hash(other.as_bytes())?);
            }
        }
        builder.reserve(hashes.len())?;
        builder.extend(hashes.iter().copied());
        Ok(())
    })?;
    finish(args, builder)
}

fn finish<S: Scheme>(args: &Args, mut builder: Builder<S>) -> Result<Filter<'static>> {
    let _spinner = progress::spinner("building");
    if let Some(id) = args.segment {
        builder.segment(id);
    }
    Ok(builder.threads(0).finish()?)
}
