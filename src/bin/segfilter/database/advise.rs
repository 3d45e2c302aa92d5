//! `segfilter advise DB`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use segfilter::Policy;
use segfilter::rocksdb::{Advice, Family};
use serde::Serialize;

use super::Opened;
use super::output::{print_columns, print_json};
use crate::report::{printable, short};

#[derive(Serialize)]
struct Findings<'a> {
    families: Vec<FamilyAdvice<'a>>,
}

#[derive(Serialize)]
struct FamilyAdvice<'a> {
    name: &'a str,
    today: Choice,
    /// For the memory allowed.
    advised: Choice,
    /// For today's needless reads.
    smallest: Choice,
    /// The comparator's name, if the policy would refuse it.
    untrusted_comparator: Option<&'a str>,
}

#[derive(Serialize)]
struct Choice {
    policy: String,
    bytes: u64,
    needless_reads: f64,
}

impl From<Advice> for Choice {
    fn from(advice: Advice) -> Self {
        Self {
            policy: advice.policy.to_string(),
            bytes: advice.filter_bytes,
            needless_reads: advice.needless_reads,
        }
    }
}

pub fn run(opened: &Opened, memory: Option<u64>) -> Result<ExitCode> {
    let needs_filters = |family: &&Family| family.keys() > 0 || family.totals().unreadable > 0;
    let families: Vec<_> = opened.database.families.iter().filter(needs_filters).collect();
    ensure!(!families.is_empty(), "there are no keys in tables yet: flush the database first");
    // Nothing on disk tells which family is read most, so each key gets as much as any other.
    let keys: f64 = families.iter().map(|family| family.keys() as f64).sum();
    let share = |family: &Family| memory.map(|bytes| (bytes as f64 * (family.keys() as f64 / keys)) as u64);
    let families =
        families.into_iter().map(|family| advise(family, share(family))).collect::<Result<Vec<_>>>()?;
    if opened.json { print_json(&Findings { families }) } else { families.iter().try_for_each(print) }?;
    Ok(ExitCode::SUCCESS)
}

fn advise(family: &Family, memory: Option<u64>) -> Result<FamilyAdvice<'_>> {
    let today = family.totals();
    let usual = || family.tables.iter().map(|table| Policy::default().bytes_for(table.keys())).sum();
    let memory = memory.or(Some(today.filter_bytes).filter(|&bytes| bytes > 0)).unwrap_or_else(usual);
    let advised = family.advise(memory)?;
    let is_accepted = family.has_known_order() || advised.policy.trusts_comparator();
    Ok(FamilyAdvice {
        name: &family.name,
        today: Choice {
            policy: family.policy.clone().unwrap_or("none".into()),
            bytes: today.filter_bytes,
            needless_reads: today.needless_reads,
        },
        advised: advised.into(),
        smallest: family.advise_for_reads(today.needless_reads)?.into(),
        untrusted_comparator: (!is_accepted).then_some(&family.comparator),
    })
}

fn print(family: &FamilyAdvice<'_>) -> Result<()> {
    writeln!(io::stdout(), "column family {}", printable(family.name))?;
    let choices = [("today", &family.today), ("advised", &family.advised), ("smallest", &family.smallest)];
    let rows = choices.map(|(label, choice)| {
        [label.into(), choice.bytes.to_string(), short(choice.needless_reads), choice.policy.clone()]
    });
    print_columns(["", "filter bytes", "needless reads", "policy"], &rows, 3)?;
    if family.advised.needless_reads > 0.0 {
        let ratio = short(family.today.needless_reads / family.advised.needless_reads);
        writeln!(
            io::stdout(),
            "  today an absent key reads {ratio} times as many blocks as under the advised policy"
        )?;
    }
    if let Some(name) = family.untrusted_comparator {
        let remedy = "add /comparator:trusted to the policy if it never takes different bytes as equal";
        writeln!(io::stdout(), "  the comparator {} is not RocksDB's own: {remedy}", printable(name))?;
    }
    Ok(())
}
