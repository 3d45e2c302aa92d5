//! The `segfilter` command-line tool. It uses the library's public API only.

mod advise;
mod build;
mod import;
#[cfg(feature = "parquet")]
mod index;
mod inspect;
mod plan;
#[cfg(feature = "parquet")]
mod prune;
mod query;
mod verify;

mod catalog_files;
mod database;
#[cfg(target_os = "linux")]
mod exhaustion;
mod files;
mod keys;
#[cfg(feature = "parquet")]
mod lake;
mod list;
mod parquet_file;
mod progress;
mod ranges;
mod report;
mod sst;
#[cfg(feature = "parquet")]
mod values;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};

/// Build, query and inspect filters that let storage engines skip segments
#[derive(Parser)]
#[command(
    version,
    after_help = "\
Examples:
  segfilter build keys.txt -o keys.segf
  segfilter query keys.segf user:17
  segfilter inspect keys.segf

A filter answers \"absent\", which is certain, or \"maybe\". Every command exits with 2 on an error."
)]
enum Command {
    Build(build::Args),
    Query(query::Args),
    Inspect(inspect::Args),
    Verify(verify::Args),
    Advise(advise::Args),
    Plan(plan::Args),
    Import(import::Args),
    #[cfg(feature = "parquet")]
    Index(index::Args),
    #[cfg(feature = "parquet")]
    Prune(prune::Args),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(segfilter completions bash)")]
    Completions {
        shell: clap_complete::Shell,
    },
}

/// The exit status of any error.
const FAILED: u8 = 2;

fn main() -> ExitCode {
    #[cfg(target_os = "linux")]
    exhaustion::watch();
    match run(Command::parse()) {
        Ok(status) => status,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            let message = format!("{error:#}");
            #[cfg(target_os = "linux")]
            exhaustion::stop_if_exhausted(&message);
            report::note(message);
            ExitCode::from(FAILED)
        }
    }
}

fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Build(args) => build::run(args),
        Command::Query(args) => query::run(args),
        Command::Inspect(args) => inspect::run(args),
        Command::Verify(args) => verify::run(args),
        Command::Advise(args) => advise::run(args),
        Command::Plan(args) => plan::run(args),
        Command::Import(args) => import::run(args),
        #[cfg(feature = "parquet")]
        Command::Index(args) => index::run(args),
        #[cfg(feature = "parquet")]
        Command::Prune(args) => prune::run(args),
        Command::Completions { shell } => {
            // The generator panics if a write fails, so it writes to memory.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "segfilter", &mut script);
            io::stdout().write_all(&script)?;
            Ok(ExitCode::SUCCESS)
        }
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
