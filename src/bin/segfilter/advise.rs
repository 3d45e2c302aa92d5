//! `segfilter advise`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use crate::database::{self, Task};

/// Share a RocksDB database's filter memory among its levels, and show what that would save
#[derive(clap::Args)]
#[command(after_help = "\
Nothing is changed, and the database may be running. Needless reads are the blocks that a lookup of an
absent key reads, on average.

Examples:
  segfilter advise db/
  segfilter advise db/ --memory 512M --family users --json")]
pub struct Args {
    /// The database's folder
    #[arg(value_name = "DB")]
    folder: PathBuf,
    /// The size of all filters together, in bytes or with K, M, G or T for powers of 1024 [default: today's]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    memory: Option<u64>,
    #[command(flatten)]
    database: database::Options,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let name = args.folder.display();
    ensure!(
        database::is_database(&args.folder),
        "{name}: not a RocksDB database's folder, which has a CURRENT file"
    );
    database::run(&args.folder, &args.database, Task::Advise { memory: args.memory })
}

fn size(text: &str) -> Result<u64> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let power = ["", "K", "M", "G", "T"].iter().position(|letter| {
        ["", "B", "iB"].iter().any(|ending| unit.eq_ignore_ascii_case(&format!("{letter}{ending}")))
    });
    let number = number.trim().parse::<f64>().ok().filter(|number| *number >= 0.0);
    let (number, power) = number.zip(power).context("give a size such as 5000000, 64M or 1.5G")?;
    Ok((number * 1024_f64.powi(power as i32)) as u64)
}
