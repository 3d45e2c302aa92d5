//! `segfilter prune`.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::{Result, bail};
use segfilter::parquet::{Index, Location, Outcome, Predicate, Pruning};

use crate::lake::{Lake, with_remedy};
use crate::report;
use crate::values::Values;

/// Without `--explain`, only so many files that the index cannot speak for are named.
const NAMED_DOUBTS: usize = 10;
/// Row groups that are kept by chance are mentioned if they are this many, and one in this many of all kept.
const NOTABLE_CHANCE: usize = 3;
const NOTABLE_SHARE: usize = 10;

/// Print the Parquet files, or row groups, that may hold rows matching a condition
#[derive(clap::Args)]
#[command(after_help = "\
Comparisons, IN, BETWEEN, IS NULL, LIKE, lookups in lists and maps, NOT, AND and OR prune, by the indexed
columns and by partition folders. Any other SQL is accepted, and keeps what it cannot rule out.

Examples:
  segfilter prune data/ --where \"trace_id = '4bf92f35'\"
  segfilter prune data/ --where \"user.id IN (7, 8) AND status > 499\" --json --explain
  segfilter prune data/ --values-from ids.csv --column trace_id --exact")]
pub struct Args {
    #[command(flatten)]
    lake: Lake,
    /// The condition, as in a WHERE clause
    #[arg(
        long = "where",
        value_name = "SQL",
        required_unless_present = "values_from",
        allow_hyphen_values = true
    )]
    condition: Option<String>,
    #[command(flatten)]
    values: Values,
    /// Read the indexed columns in the candidates, and drop those that have no match
    #[arg(long)]
    exact: bool,
    /// Print [{"path": ..., "row_groups": [...]}] instead of a path a line, with "hidden": true where
    /// Spark and PyArrow would pass over the file
    #[arg(long)]
    json: bool,
    /// Say on standard error what was pruned, and why the rest was not
    #[arg(long)]
    explain: bool,
}

#[derive(serde::Serialize)]
struct Printed<'a> {
    path: String,
    row_groups: Option<&'a [usize]>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    hidden: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut conditions = Vec::from_iter(args.condition.as_deref().map(Predicate::parse).transpose()?);
    let (data, place) = args.lake.locations()?;
    let mut index = Index::at(&data, place.as_ref()).map_err(with_remedy)?.exclude(&args.lake.exclude);
    if let Some(files) = args.lake.files(&data)? {
        index = index.files(files)?;
    }
    conditions.extend(args.values.predicate(&index)?);
    let prune = if args.exact { Index::prune_exactly } else { Index::prune };
    let pruning = prune(&index, &Predicate::And(conditions)).map_err(with_remedy)?;
    comment(&pruning, &index, &data, args.explain);

    let mut out = BufWriter::new(io::stdout().lock());
    if args.json {
        let files = pruning.candidates.iter().map(|file| Printed {
            path: data.full_name(&file.path),
            row_groups: file.row_groups.as_deref(),
            hidden: file.is_hidden(),
        });
        writeln!(out, "{}", serde_json::to_string(&Vec::from_iter(files))?)?;
    } else {
        let paths = pruning.candidates.iter().map(|file| data.full_name(&file.path));
        if let Some(path) = paths.clone().find(|path| path.contains(['\n', '\r'])) {
            bail!("{path}: this name does not fit on a line: use --json");
        }
        let is_terminal = io::stdout().is_terminal();
        for path in paths {
            writeln!(out, "{}", if is_terminal { report::printable(path) } else { path })?;
        }
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

/// Whatever makes the answer wider than its user would expect is said even without `--explain`.
fn comment(pruning: &Pruning, index: &Index, data: &Location, explain: bool) {
    if index.is_outdated() {
        report::note("the index is in an old format, which is slower and prunes less: run `segfilter index`");
    }
    for step in &pruning.steps {
        if explain || !pruning.used_index && matches!(step.outcome, Outcome::KeepsAll(_)) {
            report::note(step);
        }
    }
    let mut doubts = pruning.candidates.iter().filter_map(|file| Some((&file.path, file.doubt?)));
    for (path, doubt) in doubts.by_ref().take(if explain { usize::MAX } else { NAMED_DOUBTS }) {
        report::note(format_args!("{}: kept: {doubt}", data.full_name(path)));
    }
    if let more @ 1.. = doubts.count() {
        report::note(format_args!(
            "and {more} more stale files, which --explain names: run `segfilter index`"
        ));
    }
    let kept: usize = pruning.candidates.iter().flat_map(|file| &file.row_groups).map(Vec::len).sum();
    let by_chance = pruning.expected_by_chance;
    if by_chance >= NOTABLE_CHANCE.max(kept / NOTABLE_SHARE) {
        // A power of ten that would leave less than one.
        let setting = (index.false_candidates() / by_chance as f64).log10().floor().max(-9.0);
        report::note(format_args!(
            "about {by_chance} of the {kept} row groups are kept by chance: drop them with --exact, \
             or run `segfilter index --false-candidates 1e{setting}`"
        ));
    }
    if explain {
        let (files, row_groups) = (pruning.files, pruning.row_groups);
        report::note(format_args!(
            "kept {} of {files} files and {kept} of {row_groups} row groups; pruned {} row groups",
            pruning.candidates.len(),
            row_groups - kept
        ));
    }
}
