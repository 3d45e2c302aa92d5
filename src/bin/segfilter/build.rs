//! `segfilter build`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use segfilter::scheme::Scheme;
use segfilter::{Builder, Filter, KeyHash, Kind, Policy};

use crate::files::{self, FileType};
use crate::keys::{self, Notation};
use crate::{lines, parquet_file, progress, sst};

/// Build a filter from a file of keys, a Parquet column or a RocksDB table
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  segfilter build keys.txt -o keys.segf
  seq 1000000 | segfilter build - --keys u64 --kind fuse --fpr 0.0001 -o ids.segf
  segfilter build events.parquet --column trace_id -o traces.segf
  segfilter build 000042.sst")]
pub struct Args {
    /// One key a line (`-` for standard input), a Parquet file or an SST file
    #[arg(value_name = "KEYS")]
    input: PathBuf,
    /// The filter to write, atomically [default for an SST file: beside it]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The algorithm: `segfilter plan` helps to choose
    #[arg(long, default_value = "ribbon",
          value_parser = PossibleValuesParser::new(Kind::ALL.iter().map(|kind| kind.name())).try_map(|name| name.parse::<Kind>()))]
    kind: Kind,
    /// The share of absent keys that may pass
    #[arg(long, value_name = "P", default_value_t = 0.01)]
    fpr: f64,
    /// Size the filter by space instead of by rate
    #[arg(long, value_name = "B", conflicts_with = "fpr")]
    bits_per_key: Option<f64>,
    /// What each line is [default: text]
    #[arg(long)]
    keys: Option<Notation>,
    /// The Parquet column whose values are the keys
    #[arg(long, value_name = "NAME", conflicts_with = "keys")]
    column: Option<String>,
    /// Bind the filter to a segment, so that it opens only for that id
    #[arg(long, value_name = "ID")]
    segment: Option<u64>,
    /// Compress the filter, if that makes it smaller
    #[arg(long)]
    zstd: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut policy = match args.bits_per_key {
        Some(bits) => Policy::with_bits_per_key(args.kind, bits)?,
        None => Policy::with_rate(args.kind, args.fpr)?,
    };
    if args.zstd {
        policy = policy.with_zstd()?;
    }
    let input_type = files::type_of(&args.input);
    let beside = (input_type == FileType::Sst).then(|| args.input.with_extension("segf"));
    let output = args.output.clone().or(beside).context("name the filter to write with -o FILE")?;
    files::check_output(&output, &args.input)?;
    let name = args.input.display();
    let filter = match (input_type, &args.column) {
        (FileType::Filter | FileType::Catalog, _) => {
            bail!("{name}: this is a filter or a catalog, not a file of keys")
        }
        (FileType::Sst, None) => {
            ensure!(
                args.keys.is_none() && args.segment.is_none(),
                "an SST file sets --keys and --segment itself"
            );
            let _spinner = progress::spinner("reading the table");
            sst::build(&args.input, policy)?
        }
        (FileType::Parquet, None) => bail!("{name}: name the Parquet column with --column"),
        (_, Some(column)) => {
            ensure!(args.input.as_os_str() != "-", "Parquet is read from its end, so it cannot be piped");
            let (mut builder, spinner) = (Builder::new(policy), progress::spinner("reading the column"));
            parquet_file::add_column(&args.input, column, &mut builder)?;
            drop(spinner);
            finish(&args, builder)?
        }
        (FileType::Other, None) => {
            let mut bytes = Vec::new();
            match args.keys.unwrap_or(Notation::Text) {
                Notation::Text => from_lines(&args, policy, |line| Ok(KeyHash::of(line))),
                Notation::Hex => {
                    from_lines(&args, policy, |line| keys::from_hex(line, &mut bytes).map(KeyHash::of))
                }
                Notation::U64 => from_lines(&args, policy, |line| keys::integer(line).map(KeyHash::of)),
            }?
        }
    };
    files::save(&filter, &output, "")?;
    Ok(ExitCode::SUCCESS)
}

fn from_lines<S: Scheme>(
    args: &Args,
    policy: Policy,
    mut hash: impl FnMut(&[u8]) -> Result<KeyHash<S>>,
) -> Result<Filter<'static>> {
    let (mut builder, mut hashes) = (Builder::new(policy), Vec::new());
    if args.keys == Some(Notation::Hex) {
        builder.notation(keys::HEX_CODE);
    }
    lines::read(&args.input, args.keys.is_none_or(Notation::spaces_matter), true, |lines| {
        keys::map(lines, &mut hashes, &mut hash)?;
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
