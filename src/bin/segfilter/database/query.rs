//! `segfilter query DB`.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use anyhow::{Result, bail};
use segfilter::rocksdb::{Candidate, Family, Reason};
use serde::Serialize;

use super::output::{file_name, print_json, status};
use super::{Opened, Query};
use crate::keys::{self, Notation};
use crate::list::{Batch, Readings};
use crate::report::{note, printable};

#[derive(Serialize)]
struct Findings<'a> {
    /// Left out under `--count`.
    #[serde(skip_serializing_if = "Option::is_none")]
    keys: Option<Vec<Answer<'a>>>,
    count: usize,
    log_bytes: u64,
}

#[derive(Serialize)]
struct Answer<'a> {
    key: String,
    tables: Vec<Table<'a>>,
}

#[derive(Serialize)]
struct Table<'a> {
    column_family: &'a str,
    level: u8,
    table: String,
    reasons: Vec<String>,
}

/// The keys as they were given, and the bytes that each may stand for.
#[derive(Default)]
struct Asked {
    lines: Vec<String>,
    keys: Vec<Vec<u8>>,
    line_of_key: Vec<usize>,
}

pub fn run(opened: &Opened, query: Query<'_>) -> Result<ExitCode> {
    let Asked { lines, keys, line_of_key } = read_keys(&query)?;
    let mut answers: Vec<_> = lines.into_iter().map(|key| Answer { key, tables: Vec::new() }).collect();
    let mut errors = BTreeMap::new();
    for family in &opened.database.families {
        for (&line, candidates) in line_of_key.iter().zip(family.find(&keys)) {
            for candidate in candidates {
                if let [Reason::Unreadable(why)] = &candidate.reasons[..] {
                    errors.insert(&candidate.table.path, why.clone());
                }
                answers[line].tables.push(table(family, &candidate));
            }
        }
    }
    answers.retain(|answer| answer.tables.is_empty() == query.absent);

    let (count, families) = (answers.len(), &opened.database.families);
    let log_bytes = families.iter().map(|family| family.log_bytes).max().unwrap_or(0);
    if log_bytes > 0 {
        note(format_args!(
            "writes that are not flushed are in no table, and the logs hold {log_bytes} bytes"
        ));
    }
    errors.iter().for_each(|(path, why)| note(format_args!("{}: {why}", path.display())));
    match (opened.json, query.count) {
        (true, _) => print_json(&Findings { keys: (!query.count).then_some(answers), count, log_bytes })?,
        (false, true) => writeln!(io::stdout(), "{count}")?,
        (false, false) => print(&answers)?,
    }
    Ok(if errors.is_empty() { u8::from(count == 0).into() } else { status(true) })
}

fn read_keys(query: &Query<'_>) -> Result<Asked> {
    if query.notation == Notation::U64 {
        bail!("a database's keys are bytes, which an integer does not settle: use --keys hex");
    }
    let (mut asked, mut readings) = (Asked::default(), Readings::new(keys::HOW_TO_BE_EXACT));
    let mut add = |batch: &Batch| {
        let (first, mut keys) = (asked.lines.len(), Vec::new());
        keys::map(batch, &mut keys, |line| match query.notation {
            Notation::Hex => Ok(keys::from_hex(line, &mut Vec::new())?.to_vec()),
            _ => Ok(line.to_vec()),
        })?;
        asked.lines.extend(batch.iter().map(|line| String::from_utf8_lossy(line).into_owned()));
        asked.keys.extend(keys);
        asked.line_of_key.extend(first..asked.lines.len());
        for (index, other) in if query.is_lenient { readings.of(batch) } else { Vec::new() } {
            asked.keys.push(other.into_bytes());
            asked.line_of_key.push(first + index);
        }
        Ok(())
    };
    add(&Batch::of_values(None, query.given.iter().map(|key| key.as_encoded_bytes())))?;
    query.list.as_ref().map_or(Ok(()), |list| list.read(add))?;
    Ok(asked)
}

fn table<'a>(family: &'a Family, candidate: &Candidate<'_>) -> Table<'a> {
    Table {
        column_family: &family.name,
        level: candidate.table.level,
        table: file_name(&candidate.table.path),
        reasons: candidate.reasons.iter().map(Reason::to_string).collect(),
    }
}

/// A line for each key and table, with tabs between the fields. A key that has no table stands alone.
fn print(answers: &[Answer<'_>]) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    for Answer { key, tables } in answers {
        let key = printable(key);
        if tables.is_empty() {
            writeln!(out, "{key}")?;
        }
        for Table { column_family, level, table, reasons } in tables {
            writeln!(out, "{key}\t{}\tL{level}\t{table}\t{}", printable(column_family), reasons.join(", "))?;
        }
    }
    Ok(out.flush()?)
}
