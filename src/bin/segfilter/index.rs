//! `segfilter index`.

use std::process::ExitCode;

use anyhow::{Result, bail};

/// Not available yet
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> Result<ExitCode> {
    bail!("not available yet")
}
