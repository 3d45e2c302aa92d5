//! `segfilter prune`.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::{Result, bail};
use segfilter::parquet::{Index, Outcome, Predicate, Pruning};
use serde_json::json;

use crate::index::{FullName, Opened, Place, with_remedy};
use crate::report;
use crate::values::Values;

/// Without `--explain`, only so many files that the index cannot speak for are named.
const NAMED_DOUBTS: usize = 10;

/// Print the Parquet files, or row groups, that may hold rows matching a condition
#[derive(clap::Args)]
#[command(after_help = "\
=, IN, IS NULL, AND and OR prune. Any other SQL is accepted, and keeps what it cannot rule out.

Examples:
  segfilter prune data/ --where \"trace_id = '4bf92f35'\"
  segfilter prune data/ --where \"user.id IN (7, 8) AND status > 499\" --json --explain
  segfilter prune data/ --values-from ids.txt --column trace_id")]
pub struct Args {
    #[command(flatten)]
    place: Place,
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
    /// Print [{"path": ..., "row_groups": [...]}] instead of a path a line
    #[arg(long)]
    json: bool,
    /// Say on standard error what was pruned, and why the rest was not
    #[arg(long)]
    explain: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut conditions = Vec::from_iter(args.condition.as_deref().map(Predicate::parse).transpose()?);
    let Opened { source, storage, full_name, .. } = args.place.open()?;
    let index = Index::open(source, storage).map_err(with_remedy)?;
    conditions.extend(args.values.predicate(&index)?);
    let pruning = index.prune(&Predicate::And(conditions)).map_err(with_remedy)?;
    comment(&pruning, &full_name, args.explain);

    let files = pruning.candidates.iter().map(|file| (full_name(&file.path), &file.row_groups));
    let mut out = BufWriter::new(io::stdout().lock());
    if args.json {
        let files = files.map(|(path, row_groups)| json!({"path": path, "row_groups": row_groups}));
        writeln!(out, "{}", serde_json::Value::from_iter(files))?;
    } else {
        if let Some((path, _)) = files.clone().find(|(path, _)| path.contains(['\n', '\r'])) {
            bail!("{path}: this name does not fit on a line: use --json");
        }
        let is_terminal = io::stdout().is_terminal();
        for (path, _) in files {
            writeln!(out, "{}", if is_terminal { report::printable(path) } else { path })?;
        }
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

/// Whatever makes the answer wider than its user would expect is said even without `--explain`.
fn comment(pruning: &Pruning, full_name: &FullName, explain: bool) {
    for step in &pruning.steps {
        if explain || !pruning.used_index && matches!(step.outcome, Outcome::KeepsAll(_)) {
            report::note(step);
        }
    }
    let mut doubts = pruning.candidates.iter().filter_map(|file| Some((&file.path, file.doubt?)));
    for (path, doubt) in doubts.by_ref().take(if explain { usize::MAX } else { NAMED_DOUBTS }) {
        report::note(format_args!("{}: kept: {doubt}", full_name(path)));
    }
    if let more @ 1.. = doubts.count() {
        report::note(format_args!(
            "and {more} more stale files, which --explain names: run `segfilter index`"
        ));
    }
    if explain {
        let kept: usize = pruning.candidates.iter().flat_map(|file| &file.row_groups).map(Vec::len).sum();
        let (files, row_groups) = (pruning.files, pruning.row_groups);
        report::note(format_args!(
            "kept {} of {files} files and {kept} of {row_groups} row groups; pruned {} row groups",
            pruning.candidates.len(),
            row_groups - kept
        ));
    }
}
