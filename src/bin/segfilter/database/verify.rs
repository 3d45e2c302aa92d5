//! `segfilter verify DB`.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use segfilter::Inspection;
use segfilter::range::RangeFilter;
use serde::Serialize;

use super::output::{Failure, print_json, status};
use super::{Opened, TABLE_IS_GONE, table_of, was_compacted};
use crate::report::printable;
use crate::{files, progress, ranges, sst};

#[derive(Default, Serialize)]
struct Findings {
    /// How many tables' own filters are whole.
    tables_ok: u64,
    sidecars_ok: Vec<String>,
    failed: Vec<Failure>,
}

pub fn run(opened: &Opened) -> Result<ExitCode> {
    let live: HashMap<_, _> = opened.database.tables().map(|table| (table.path.as_path(), table)).collect();
    let (mut findings, bar) =
        (Findings::default(), progress::items("verifying", (live.len() + opened.filters.len()) as u64));
    for table in opened.database.tables().inspect(|_| bar.inc(1)) {
        match table.verify_filter() {
            Ok(()) => findings.tables_ok += 1,
            Err(_) if was_compacted(table) => {}
            Err(error) => findings.failed.push(Failure::new(&table.path, error)),
        }
    }
    for filter in opened.filters.iter().inspect(|_| bar.inc(1)) {
        match verify_sidecar(filter, |table| live.contains_key(table) && table.exists()) {
            Ok(()) => findings.sidecars_ok.push(filter.to_string_lossy().into_owned()),
            Err(error) => findings.failed.push(Failure::new(filter, error)),
        }
    }
    drop(bar);
    findings.failed.iter().filter(|_| !opened.json).for_each(Failure::note);
    // The exit status must tell of failures even if nobody reads this.
    let printed = if opened.json { print_json(&findings) } else { print(&findings) };
    if findings.failed.is_empty() { printed.map(|()| status(false)) } else { Ok(status(true)) }
}

/// A range filter, or one that is not named after a table, has only its checksums to be checked by.
fn verify_sidecar(path: &Path, is_live: impl Fn(&Path) -> bool) -> Result<()> {
    let block = files::read_block(path)?;
    if RangeFilter::is_range_block(&block) {
        return ranges::open(&block).map(drop);
    }
    let filter = Inspection::of(&block)?.filter?;
    let Some(table) = table_of(path) else { return Ok(()) };
    ensure!(is_live(&table), TABLE_IS_GONE);
    sst::verify(&filter, &table)
}

fn print(findings: &Findings) -> Result<()> {
    findings.sidecars_ok.iter().try_for_each(|path| writeln!(io::stdout(), "{}: ok", printable(path)))?;
    Ok(writeln!(io::stdout(), "the filters within {} tables: ok", findings.tables_ok)?)
}
