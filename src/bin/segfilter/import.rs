//! `segfilter import`.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use segfilter::interop::{bbloom, xorfilter};

use crate::files;

/// Convert another library's filter into one that gives exactly the same answers
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  segfilter import xorfilter ids.bin -o ids.segf
  segfilter import bbloom blocks.json -o blocks.segf")]
pub struct Args {
    /// The library that wrote it
    library: Library,
    /// Its file
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The filter to write, atomically
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Library {
    /// `BinaryFuse.Save` of FastFilter/xorfilter, for integer keys
    Xorfilter,
    /// `JSONMarshal` of ipfs/bbloom, for byte keys
    Bbloom,
}

pub fn run(args: Args) -> Result<ExitCode> {
    files::check_output(&args.output, &args.input)?;
    let name = || args.input.display().to_string();
    let bytes = fs::read(&args.input).with_context(name)?;
    let filter = match args.library {
        Library::Xorfilter => xorfilter::import(&bytes),
        Library::Bbloom => bbloom::import(&bytes),
    };
    files::save(&filter.with_context(name)?, &args.output, "about ")?;
    Ok(ExitCode::SUCCESS)
}
