//! `segfilter plan`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use segfilter::{Kind, MAX_KEYS, Policy};

use crate::inspect::bits_per_key;
use crate::report::short;

/// Show each kind's size and rate for a number of keys, and which to choose
#[derive(clap::Args)]
#[command(after_help = "Example:\n  segfilter plan 10000000 --fpr 0.001")]
pub struct Args {
    /// How many distinct keys
    #[arg(value_parser = clap::value_parser!(u64).range(1..=MAX_KEYS))]
    count: u64,
    /// The share of absent keys that may pass
    #[arg(long, value_name = "P", default_value_t = 0.01)]
    fpr: f64,
}

pub fn run(Args { count, fpr }: Args) -> Result<ExitCode> {
    let policies: Vec<_> = Kind::ALL.iter().map(|&kind| (kind, Policy::with_rate(kind, fpr))).collect();
    let possible = policies.iter().filter_map(|(_, policy)| policy.as_ref().ok());
    let smallest = match possible.min_by_key(|policy| policy.bytes_for(count)) {
        Some(&policy) => policy,
        None => Policy::with_rate(Kind::Fuse, fpr)?,
    };
    let mut out = io::stdout().lock();
    writeln!(out, "{:<12} {:>12} {:>9} {:>9}  best for", "kind", "bytes", "bits/key", "rate")?;
    for (kind, policy) in &policies {
        match policy {
            Ok(policy) => {
                let (bytes, rate) = (policy.bytes_for(count), short(policy.rate_for(count)));
                let bits = bits_per_key(bytes, count).unwrap_or_default();
                writeln!(out, "{kind:<12} {bytes:>12} {bits:>9.2} {rate:>9}  {}", best_for(*kind))?;
            }
            Err(error) => writeln!(out, "{kind:<12} {error}")?,
        }
    }
    let kind = smallest.kind();
    writeln!(out, "\nChoose {kind}, the smallest, unless another kind's strength is what you need:")?;
    writeln!(out, "`--kind {kind} --fpr {fpr}` in this tool, or the policy \"{smallest}\" in the library.")?;
    Ok(ExitCode::SUCCESS)
}

fn best_for(kind: Kind) -> &'static str {
    match kind {
        Kind::Ribbon => "the least space, with a quick build that cannot fail",
        Kind::Fuse => "quick probes in little space, and the lowest rates",
        Kind::Xor => "small sets, where it is smaller than fuse",
        Kind::SplitBlock => "short-lived segments: the quickest build and probe",
        Kind::Bloom => "filters that must take more keys later",
        _ => "",
    }
}
