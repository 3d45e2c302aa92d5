//! `segfilter build DB`.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use segfilter::rocksdb::{LiveTable, Sst};
use segfilter::{Filter, Policy};
use serde::Serialize;

use super::output::{Failure, print_json, status};
use super::{Opened, was_compacted};
use crate::progress;

#[derive(Default, Serialize)]
struct Findings {
    written: Vec<String>,
    kept: u64,
    failed: Vec<Failure>,
}

pub fn run(opened: &Opened, policy: Policy) -> Result<ExitCode> {
    let (mut findings, tables) = (Findings::default(), Vec::from_iter(opened.database.tables()));
    let bar = progress::items("building", tables.len() as u64);
    for table in bar.wrap_iter(tables.into_iter()) {
        let sidecar = table.path.with_extension("segf");
        if is_sidecar_of(&sidecar, table) {
            findings.kept += 1;
            continue;
        }
        match Sst::open(&table.path).and_then(|sst| sst.write_sidecar(policy)) {
            Ok(_) => findings.written.push(sidecar.to_string_lossy().into_owned()),
            Err(_) if was_compacted(table) => {}
            Err(error) => findings.failed.push(Failure::new(&table.path, error)),
        }
    }
    drop(bar);
    if opened.json {
        print_json(&findings)?;
    } else {
        findings.failed.iter().for_each(Failure::note);
        let (written, kept, failed) = (findings.written.len(), findings.kept, findings.failed.len());
        writeln!(io::stdout(), "sidecars: {written} written, {kept} kept, {failed} failed")?;
    }
    Ok(status(!findings.failed.is_empty()))
}

/// Whether it is whole, and bound to this table.
fn is_sidecar_of(path: &Path, table: &LiveTable) -> bool {
    let segment = table.info.as_ref().and_then(|info| info.segment);
    segment.is_some() && Filter::options().segment(segment).load(path).is_ok()
}
