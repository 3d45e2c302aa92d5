//! `segfilter inspect DB`.

use std::collections::HashSet;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use segfilter::rocksdb::{Family, FilterStatus, LiveTable, Totals};
use serde::Serialize;

use super::output::{file_name, key_text, print_columns, print_json, status};
use super::{Opened, table_of};
use crate::report::{Report, note, printable, short};
use crate::sst;

#[derive(Serialize)]
struct Findings {
    families: Vec<FamilyFindings>,
    sidecars: Sidecars,
    files: Vec<Report>,
    total: Report,
}

#[derive(Serialize)]
struct FamilyFindings {
    #[serde(flatten)]
    whole: Report,
    levels: Vec<Report>,
}

#[derive(Default, Serialize)]
struct Sidecars {
    files: u64,
    bytes: u64,
    without_table: u64,
}

pub fn run(opened: &Opened, list_tables: bool) -> Result<ExitCode> {
    let (database, sidecars) = (&opened.database, sidecars(opened));
    if opened.json {
        let families = database.families.iter().map(family_findings).collect();
        let mut tables = Vec::from_iter(database.tables());
        tables.sort_by_key(|table| &table.path);
        let files = tables.into_iter().map(table_report).collect();
        print_json(&Findings { families, sidecars, files, total: total_report(&database.totals()) })?;
    } else {
        database.families.iter().try_for_each(|family| print_family(family, list_tables))?;
        let Sidecars { files, bytes, without_table } = sidecars;
        if files > 0 {
            writeln!(
                io::stdout(),
                "sidecars: {files}, of {bytes} bytes; {without_table} without a live table"
            )?;
        }
        for table in database.tables() {
            if let FilterStatus::Unreadable(why) = &table.filter {
                note(format_args!("{}: {why}", table.path.display()));
            }
        }
    }
    Ok(status(database.totals().unreadable > 0))
}

fn sidecars(opened: &Opened) -> Sidecars {
    let live: HashSet<_> = opened.database.tables().map(|table| &table.path).collect();
    let mut sum = Sidecars::default();
    for filter in &opened.filters {
        let (Some(table), Ok(found)) = (table_of(filter), filter.metadata()) else { continue };
        sum.files += 1;
        sum.bytes += found.len();
        sum.without_table += u64::from(!live.contains(&table));
    }
    sum
}

fn print_family(family: &Family, list_tables: bool) -> Result<()> {
    let policy = family.policy.as_deref().unwrap_or("none");
    writeln!(
        io::stdout(),
        "{}",
        printable(format_args!("column family {}, filter policy {policy}", family.name))
    )?;
    if family.tables.is_empty() {
        return Ok(writeln!(io::stdout(), "  no tables")?);
    }
    let row = |label: String, sum: Totals| {
        [
            label,
            sum.tables.to_string(),
            sum.entries.to_string(),
            sum.filter_bytes.to_string(),
            or_dash(sum.bits_per_key()),
            or_dash(sum.expected_rate()),
            sum.without_filter.to_string(),
            (sum.unusable + sum.unreadable).to_string(),
            Vec::from_iter(sum.policies).join(", "),
        ]
    };
    let levels = family.levels().map(|tables| row(format!("L{}", tables[0].level), tables.iter().collect()));
    let rows: Vec<_> = levels.chain([row("all".into(), family.totals())]).collect();
    let headings = [
        "level",
        "tables",
        "entries",
        "filter bytes",
        "bits/key",
        "fpr",
        "no filter",
        "unusable",
        "written with",
    ];
    print_columns(headings, &rows, 8)?;
    let reads = short(family.totals().needless_reads);
    writeln!(io::stdout(), "  a lookup of an absent key reads {reads} blocks, on average")?;

    let mut reasons: Vec<_> = family.tables.iter().filter_map(why_unusable).collect();
    reasons.sort_unstable();
    for same in reasons.chunk_by(PartialEq::eq) {
        writeln!(io::stdout(), "  {} unusable: {}", same.len(), printable(same[0]))?;
    }
    if list_tables { print_tables(&family.tables) } else { Ok(()) }
}

fn print_tables(tables: &[LiveTable]) -> Result<()> {
    let row = |table: &LiveTable| {
        let sum = Totals::from_iter([table]);
        [
            format!("L{}", table.level),
            file_name(&table.path),
            sum.entries.to_string(),
            sum.filter_bytes.to_string(),
            or_dash(sum.bits_per_key()),
            short(table.expected_rate()),
            status_name(&table.filter).into(),
            key_text(&table.first_key),
            key_text(&table.last_key),
        ]
    };
    writeln!(io::stdout())?;
    let headings =
        ["level", "table", "entries", "filter bytes", "bits/key", "fpr", "filter", "first key", "last key"];
    print_columns(headings, &tables.iter().map(row).collect::<Vec<_>>(), 6)
}

fn or_dash(number: Option<f64>) -> String {
    number.map_or("-".into(), short)
}

fn status_name(status: &FilterStatus) -> &'static str {
    match status {
        FilterStatus::InUse(_) => "in use",
        FilterStatus::Missing => "none",
        FilterStatus::NotNeeded => "not needed",
        FilterStatus::Unreadable(_) => "unreadable",
        _ => "unusable",
    }
}

fn why_unusable(table: &LiveTable) -> Option<&str> {
    if let FilterStatus::Unusable(why) = &table.filter { Some(why) } else { None }
}

fn family_findings(family: &Family) -> FamilyFindings {
    let mut whole = Report::default();
    whole.add("name", &*family.name);
    whole.add("comparator", &*family.comparator);
    whole.add("filter_policy", family.policy.as_deref().unwrap_or("none"));
    whole.add("log_bytes", family.log_bytes);
    add_totals(&mut whole, family.totals());
    let level = |tables: &[LiveTable]| {
        let mut report = Report::default();
        report.add("level", tables[0].level);
        add_totals(&mut report, tables.iter().collect());
        report
    };
    FamilyFindings { whole, levels: family.levels().map(level).collect() }
}

fn add_totals(report: &mut Report, sum: Totals) {
    report.add("tables", sum.tables);
    report.add("entries", sum.entries);
    report.add("keys", sum.filter_keys);
    report.add("bytes", sum.filter_bytes);
    report.add("bits_per_key", sum.bits_per_key());
    report.add("expected_fpr", sum.expected_rate());
    report.add("needless_reads", sum.needless_reads);
    report.add("without_filter", sum.without_filter);
    report.add("unusable", sum.unusable);
    report.add("unreadable", sum.unreadable);
    report.add("written_with", Vec::from_iter(sum.policies));
}

fn table_report(table: &LiveTable) -> Report {
    let mut report = Report::default();
    report.add("path", table.path.to_string_lossy());
    report.add("level", table.level);
    report.add("first_key_hex", hex::encode(&table.first_key));
    report.add("last_key_hex", hex::encode(&table.last_key));
    table.info.iter().for_each(|info| sst::add_fields(info, &mut report));
    report.add("filter", status_name(&table.filter));
    report.add("expected_fpr", table.expected_rate());
    report.add("why_unusable", why_unusable(table));
    report.add("error", if let FilterStatus::Unreadable(why) = &table.filter { Some(&**why) } else { None });
    report
}

/// With the names that the total of any folder has.
fn total_report(sum: &Totals) -> Report {
    let mut total = Report::default();
    total.add("name", "total");
    total.add("files", sum.tables);
    total.add("errors", sum.unreadable);
    total.add("keys", sum.filter_keys);
    total.add("bytes", sum.filter_bytes);
    total.add("bits_per_key", sum.bits_per_key());
    total
}
