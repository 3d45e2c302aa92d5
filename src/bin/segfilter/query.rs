//! `segfilter query`.

use std::ffi::OsString;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use crate::keys::{self, Notation};
use crate::lines::{self, Lines};
use crate::{files, report};

/// Print the keys that may be in a filter; like grep, exit with 0 if there are some and 1 if none
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  segfilter query keys.segf user:17 user:18
  segfilter query keys.segf --from wanted.txt --absent
  cut -f1 log.tsv | segfilter query keys.segf --count")]
pub struct Args {
    /// The filter
    file: PathBuf,
    /// Keys to ask for; with none and no --from, standard input is read
    #[arg(allow_negative_numbers = true)]
    key: Vec<OsString>,
    /// Ask for the keys of this file, one a line (`-` for standard input)
    #[arg(long, value_name = "KEYS")]
    from: Option<PathBuf>,
    /// Select the keys that are certainly absent instead
    #[arg(long)]
    absent: bool,
    /// Print only how many keys were selected
    #[arg(long)]
    count: bool,
    /// What each key is [default: as the filter records]
    #[arg(long)]
    keys: Option<Notation>,
    /// The segment that the filter must be bound to
    #[arg(long, value_name = "ID")]
    segment: Option<u64>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let filter = files::load(&args.file, args.segment)?;
    let notation = Notation::of(&filter, args.keys)?;
    let (mut ask, mut answers, mut selected) = (keys::asker(&filter, notation), Vec::new(), 0);
    let mut out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    let is_terminal = io::stdout().is_terminal();
    let mut answer = |lines: &Lines| {
        ask(lines, &mut answers)?;
        selected += answers.iter().filter(|&&maybe| maybe != args.absent).count();
        if !args.count {
            for (line, _) in lines.iter().zip(&answers).filter(|&(_, &maybe)| maybe != args.absent) {
                if is_terminal {
                    out.write_all(report::printable(String::from_utf8_lossy(line)).as_bytes())?;
                } else {
                    out.write_all(line)?;
                }
                out.write_all(b"\n")?;
            }
        }
        Ok(out.flush()?)
    };
    answer(&Lines::of_arguments(args.key.iter().map(|key| key.as_encoded_bytes())))?;
    if let Some(path) = args.from.or_else(|| args.key.is_empty().then(|| "-".into())) {
        // A bar would be drawn over the keys.
        let show_progress = args.count || !is_terminal;
        lines::read(&path, notation.spaces_matter(), show_progress, answer)?;
    }
    if args.count {
        writeln!(out, "{selected}")?;
    }
    out.flush()?;
    Ok(ExitCode::from(u8::from(selected == 0)))
}
