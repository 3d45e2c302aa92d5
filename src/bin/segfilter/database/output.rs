//! How the database commands print.

use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;

use crate::FAILED;
use crate::report::{note, printable};

pub fn print_json(value: &impl Serialize) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string_pretty(value)?)?)
}

/// Prints rows under their headings. The first `numbers` columns are aligned to the right.
pub fn print_columns<const N: usize>(
    headings: [&str; N],
    rows: &[[String; N]],
    numbers: usize,
) -> Result<()> {
    let headings = headings.map(String::from);
    let rows: Vec<_> = [&headings].into_iter().chain(rows).map(|row| row.each_ref().map(printable)).collect();
    let widths: [_; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let mut out = BufWriter::new(io::stdout().lock());
    for row in &rows {
        let cells = row.iter().zip(widths).enumerate().map(|(column, (cell, width))| {
            let padding = " ".repeat(width - cell.chars().count());
            if column < numbers { format!("  {padding}{cell}") } else { format!("  {cell}{padding}") }
        });
        writeln!(out, "{}", cells.collect::<String>().trim_end())?;
    }
    Ok(out.flush()?)
}

/// A key as text if it is plain ASCII, and otherwise in hexadecimal.
pub fn key_text(key: &[u8]) -> String {
    let is_plain = !key.is_empty() && !key.starts_with(b"0x") && key.iter().all(u8::is_ascii_graphic);
    if is_plain { String::from_utf8_lossy(key).into_owned() } else { format!("0x{}", hex::encode(key)) }
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

pub fn status(failed: bool) -> ExitCode {
    if failed { FAILED.into() } else { ExitCode::SUCCESS }
}

/// A file that a command could not deal with.
#[derive(Serialize)]
pub struct Failure {
    path: String,
    error: String,
}

impl Failure {
    pub fn new(path: &Path, error: impl Into<anyhow::Error>) -> Self {
        Self { path: path.to_string_lossy().into_owned(), error: format!("{:#}", error.into()) }
    }

    pub fn note(&self) {
        note(format_args!("{}: {}", self.path, self.error));
    }
}
