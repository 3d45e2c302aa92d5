//! `segfilter inspect`.

use std::collections::HashSet;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use segfilter::Inspection;
use segfilter::range::RangeFilter;

use crate::database::{self, Task};
use crate::files::{self, FileType};
use crate::report::Report;
use crate::{FAILED, catalog_files, parquet_file, progress, ranges, sst};

/// Show what filters, catalogs, RocksDB databases, SST files and Parquet files hold, even damaged ones
#[derive(clap::Args)]
#[command(after_help = "\
Nothing is changed. The exit status is 2 if any file is damaged.

Examples:
  segfilter inspect keys.segf
  segfilter inspect segments/ --json
  segfilter inspect db/ --tables")]
pub struct Args {
    /// Files, or folders to search and total
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// List a RocksDB database's tables, with their key ranges
    #[arg(long)]
    tables: bool,
    /// Draw each Bloom filter's bits
    #[arg(long)]
    bits: bool,
    #[command(flatten)]
    database: database::Options,
}

#[derive(serde::Serialize)]
struct Findings {
    files: Vec<Report>,
    total: Report,
}

pub fn run(args: Args) -> Result<ExitCode> {
    if let Some(folder) = database::among(&args.paths) {
        return database::run(folder, &args.database, Task::Inspect { list_tables: args.tables });
    }
    args.database.refuse_family()?;
    let found = files::expand(&args.paths, &[FileType::Filter, FileType::Catalog, FileType::Sst])?;
    let (mut reports, mut failures) = (Vec::new(), 0);
    let bar = progress::items("inspecting", found.len() as u64);
    for (path, file_type) in bar.wrap_iter(found.iter()) {
        let mut report = Report::default();
        report.add("path", path.to_string_lossy());
        let outcome = match file_type {
            FileType::Catalog => catalog_files::inspect(path, &mut report),
            FileType::Sst => sst::inspect(path, &mut report),
            FileType::Parquet => parquet_file::inspect(path, &mut report),
            FileType::Filter | FileType::Table | FileType::Other => {
                inspect_filter(path, found.len(), args.bits, &mut report)
            }
        };
        failures += usize::from(outcome.is_err());
        report.add("error", outcome.err().map(|error| format!("{error:#}")));
        reports.push(report);
    }
    drop(bar);

    let findings = Findings { total: total(&found, &reports, failures), files: reports };
    let mut out = BufWriter::new(io::stdout().lock());
    if args.database.json {
        writeln!(out, "{}", serde_json::to_string_pretty(&findings)?)?;
    } else {
        let totalled = found.len() > 1 || found[0].0 != args.paths[0];
        for report in findings.files.iter().chain(totalled.then_some(&findings.total)) {
            report.write_text(&mut out)?;
        }
    }
    out.flush()?;
    Ok(if failures > 0 { FAILED.into() } else { ExitCode::SUCCESS })
}

fn inspect_filter(path: &Path, among: usize, draw_bits: bool, report: &mut Report) -> Result<()> {
    let block = files::read_block(path)?;
    let found = Inspection::of(&block).inspect_err(|_| report.add("bytes", block.len()))?;
    let bits_per_key = bits_per_key(block.len() as u64, found.keys);
    report.add("format_version", found.version);
    let is_range = RangeFilter::is_range_block(&block);
    report.add("kind", found.kind.map(|kind| kind.name()).or(is_range.then_some(ranges::KIND)));
    report.add("key_scheme", found.scheme.map(|scheme| scheme.to_string()));
    // As text, since JavaScript rounds integers past 2^53.
    report.add("segment", found.segment.map(|id| id.to_string()));
    report.add("keys", found.keys);
    report.add("bytes", block.len());
    report.add("inflated_bytes", found.inflated_len);
    report.add("bits_per_key", bits_per_key);
    report.add("header_checksum", found.header_checksum.to_string());
    report.add("payload_checksum", found.payload_checksum.to_string());

    if is_range {
        return ranges::inspect(&block, report);
    }
    let filter = found.filter?;
    let rate = filter.expected_rate();
    // Enough probes for about 10,000 false positives, within a budget that a folder shares.
    let probes = ((1e4 / rate) as u64).min((20_000_000 / among as u64).max(20_000)).min(10_000_000);
    report.add("keyed", filter.is_keyed().then_some(true));
    report.add("geometry", filter.describe());
    report.add("expected_fpr", rate);
    report.add("sampled_fpr", filter.sample_rate(probes));
    report.add("sampled_probes", probes);
    let bound = Some(-rate.log2()).filter(|bound| bound.is_normal());
    report
        .add("percent_over_bound", bits_per_key.zip(bound).map(|(bits, bound)| 100.0 * (bits / bound - 1.0)));
    if draw_bits {
        report.add("bits", segfilter::mutable::picture_of(&filter)?.lines().collect::<Vec<_>>());
    }
    Ok(())
}

fn total(found: &[(PathBuf, FileType)], reports: &[Report], failures: usize) -> Report {
    // A sidecar holds the keys of its table again, so the two are totalled apart.
    let tables: HashSet<_> =
        found.iter().filter(|file| file.1 == FileType::Sst).map(|file| &file.0).collect();
    let (sidecars, others): (Vec<_>, Vec<_>) =
        found.iter().zip(reports).partition(|((path, file_type), _)| {
            *file_type == FileType::Filter && tables.contains(&path.with_extension("sst"))
        });
    let sum_of = |files: &[(_, &Report)], name| {
        files.iter().filter_map(|(_, report)| report.count(name)).fold(0, u64::saturating_add)
    };
    let sum = |name| sum_of(&others, name);
    let mut total = Report::default();
    total.add("name", "total");
    total.add("files", reports.len());
    total.add("errors", failures);
    total.add("keys", sum("keys"));
    total.add("bytes", sum("bytes"));
    total.add("bits_per_key", bits_per_key(sum("bytes"), sum("keys")));
    if !sidecars.is_empty() {
        total.add("sidecars", sidecars.len());
        total.add("sidecar_bytes", sum_of(&sidecars, "bytes"));
    }
    total
}

pub fn bits_per_key(bytes: u64, keys: u64) -> Option<f64> {
    (keys > 0).then(|| 8.0 * bytes as f64 / keys as f64)
}
