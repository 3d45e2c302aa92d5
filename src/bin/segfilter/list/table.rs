//! One column of a CSV or TSV file.

use std::io::{self, Read};

use anyhow::{Context, Result, bail, ensure};
use csv::ByteRecord;

use super::batch::{Batch, Origin, bare, lines_in};
use super::layout::{self, Layout, is_blank};
use super::{List, MAX_LINE_LEN, NUL_BYTES};

/// The start of the file, from which its layout is worked out.
const HEAD_LEN: u64 = 1 << 20;
/// The first that splits the rows is taken, so those that are rarer in text come first.
const SEPARATORS: &[u8] = b"\t;,|";
/// A batch is handed on when it has this many bytes.
const BATCH_LEN: usize = 32 << 10;

/// Calls `each` with the cells of the list's column that are not empty.
pub fn read(list: &List, each: &mut dyn FnMut(&Batch) -> Result<()>) -> Result<()> {
    let (name, mut input, mut head) = (list.name(), list.open()?, Vec::new());
    input.by_ref().take(HEAD_LEN).read_to_end(&mut head).with_context(|| name.clone())?;
    ensure!(!head.contains(&0), "{name}: the file has {NUL_BYTES}");
    let is_tsv = list.path.extension().is_some_and(|own| own.eq_ignore_ascii_case("tsv"));
    let (separators, usual, head): (&[u8], _, _) = match &head[..] {
        // Excel's way to name the separator. The end of its line stays, so that line numbers are right.
        [b's', b'e', b'p', b'=', own, b'\r' | b'\n', ..] => (std::slice::from_ref(own), *own, &head[5..]),
        all => (SEPARATORS, if is_tsv { b'\t' } else { b',' }, all),
    };
    let layout = Layout::find(head, separators, usual, list).with_context(|| name.clone())?;

    let recorder = Recorder { input: head.chain(input), bytes: Vec::new(), start: 0, row_start: 0 };
    let mut reader = layout::reader(layout.separator).from_reader(recorder);
    let (mut row, mut rows, mut batch, mut lines) = (ByteRecord::new(), 0, Batch::default(), Vec::new());
    loop {
        let start = reader.position().clone();
        let is_row = reader.read_byte_record(&mut row).with_context(|| format!("{name}:{}", start.line()))?;
        if !is_row || batch.bytes.len() >= BATCH_LEN {
            (batch.source, batch.origin) = (Some(name.clone()), Origin::Cells(std::mem::take(&mut lines)));
            each(&std::mem::take(&mut batch))?;
        }
        if !is_row {
            return Ok(());
        }
        let end = reader.position().byte();
        let written = reader.get_mut().row_until(end);
        // The reader counts a row from the end of the one before.
        let (gap, written) =
            written.split_at(written.iter().take_while(|byte| b"\r\n".contains(byte)).count());
        let line = start.line() + lines_in(gap) as u64;
        if row.iter().all(is_blank) {
            // That is how a list of one column writes the empty string.
            batch.had_blank |= row.len() == 1 && written.starts_with(b"\"\"");
            continue;
        }
        rows += 1;
        let is_heading = rows <= layout.heading_rows;
        let place = || format!("{name}:{line}");
        check_quotes(&row, written, &layout, is_heading).with_context(place)?;
        if !is_heading {
            let cell = key_in(&row, &layout).with_context(place)?;
            match if list.key_type.is_text() { cell } else { &cell[bare(cell)] } {
                [] => batch.had_blank = true,
                key => {
                    batch.push(key);
                    lines.push(line);
                }
            }
        }
    }
}

fn key_in<'a>(row: &'a ByteRecord, layout: &Layout) -> Result<&'a [u8]> {
    let (cells, width, separator) = (row.len(), layout.width, char::from(layout.separator));
    ensure!(
        row.iter().skip(width).all(is_blank),
        "the row has {cells} cells, and the table {width}: put a value with {separator:?} in double quotes"
    );
    let cell =
        row.get(layout.column).with_context(|| format!("the row has only {cells} of {width} cells"))?;
    ensure!(!cell.contains(&0), "the file has {NUL_BYTES}");
    Ok(cell)
}

/// The `csv` crate reads anything. A stray quote would change a key, or swallow the cells and rows after it.
fn check_quotes(row: &ByteRecord, mut written: &[u8], layout: &Layout, is_heading: bool) -> Result<()> {
    for (place, cell) in row.iter().enumerate() {
        let mut len = cell.len();
        if written.starts_with(b"\"") {
            len += 2 + memchr::memchr_iter(b'"', cell).count();
            let last = written.get(..len).and_then(|quoted| quoted.iter().rfind(|&&byte| byte != b' '));
            if last != Some(&b'"') {
                let swallows_more = memchr::memchr3(b'\n', b'\r', layout.separator, cell).is_some();
                let changes_key = !is_heading && place == layout.column;
                if changes_key || swallows_more {
                    bail!("a quote is not closed where its cell ends: write a quote inside a value as two");
                }
                len = written.iter().position(|&byte| byte == layout.separator).unwrap_or(written.len());
            }
        }
        written = written.get(len + 1..).unwrap_or_default();
    }
    Ok(())
}

/// Keeps what the reader has taken, from the start of its current row.
struct Recorder<R> {
    input: R,
    bytes: Vec<u8>,
    /// Where `bytes` and the current row start in the input.
    start: u64,
    row_start: u64,
}

impl<R> Recorder<R> {
    /// Ends the current row, and returns it as it was written.
    fn row_until(&mut self, end: u64) -> &[u8] {
        let row_start = std::mem::replace(&mut self.row_start, end);
        &self.bytes[(row_start - self.start) as usize..(end - self.start) as usize]
    }
}

impl<R: Read> Read for Recorder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.drain(..(self.row_start - self.start) as usize);
        self.start = self.row_start;
        if self.bytes.len() > MAX_LINE_LEN {
            return Err(io::Error::other("the row is longer than 16 MiB: is a quote not closed?"));
        }
        let len = self.input.read(buffer)?;
        self.bytes.extend_from_slice(&buffer[..len]);
        Ok(len)
    }
}
