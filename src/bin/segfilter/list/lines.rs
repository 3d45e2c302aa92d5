//! A file with one key a line.

use std::io::{ErrorKind, Read};
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};

use super::batch::{Batch, Origin, bare, lines_in};
use super::{List, MAX_LINE_LEN, NUL_BYTES};

const READ_LEN: usize = 64 << 10;

/// Calls `each` with the lines that are not blank, without their endings.
pub fn read(list: &List, mut each: impl FnMut(&Batch) -> Result<()>) -> Result<()> {
    let (name, mut input, is_text) = (list.name(), list.open()?, list.key_type.is_text());
    let mut batch = Batch { source: Some(name.clone()), bytes: vec![0; READ_LEN], ..Batch::default() };
    let (mut unfinished, mut before) = (0, 0);
    loop {
        if batch.bytes.len() < unfinished + READ_LEN / 2 {
            batch.bytes.resize(unfinished + READ_LEN, 0);
        }
        let read = match input.read(&mut batch.bytes[unfinished..unfinished + READ_LEN / 2]) {
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            read => read.with_context(|| name.clone())?,
        };
        if read == 0 {
            batch.bytes[unfinished] = b'\n';
        }
        let (filled, mut start, mut count) = (unfinished + read.max(1), 0, 0);
        batch.spans.clear();
        for end in memchr::memchr_iter(b'\n', &batch.bytes[unfinished..filled]).map(|at| unfinished + at) {
            let mut span = start..end - usize::from(end > start && batch.bytes[end - 1] == b'\r');
            // Files that were joined keep their byte-order marks.
            if batch.bytes[span.clone()].starts_with("\u{feff}".as_bytes()) {
                span.start += 3;
            }
            if !is_text {
                let part = bare(&batch.bytes[span.clone()]);
                span = span.start + part.start..span.start + part.end;
            }
            if !span.is_empty() {
                batch.spans.push(span);
            }
            (start, count) = (end + 1, count + 1);
        }
        // The line feed that is added at the end of the input ends no line if one has just ended.
        batch.had_blank = batch.spans.len() < count && read + unfinished > 0;
        batch.origin = Origin::Lines { before };
        let longest = batch.spans.first().map_or(0, Range::len).max(filled - start);
        ensure!(longest <= MAX_LINE_LEN, "{name}:{}: the line is longer than 16 MiB", before + 1);
        check_is_text(&batch.bytes[..start], &name, before)?;
        each(&batch)?;
        if read == 0 {
            return Ok(());
        }
        if start > 0 {
            batch.bytes.copy_within(start..filled, 0);
        }
        (unfinished, before) = (filled - start, before + count);
    }
}

fn check_is_text(bytes: &[u8], name: &str, lines_before: usize) -> Result<()> {
    let Some(at) = memchr::memchr2_iter(0, b'\r', bytes).find(|&at| !bytes[at..].starts_with(b"\r\n")) else {
        return Ok(());
    };
    let cause = match bytes.contains(&0) {
        true => NUL_BYTES,
        false => "a carriage return inside a line: lines must end in LF or CRLF.",
    };
    let line = lines_before + lines_in(&bytes[..at]) + 1;
    bail!("{name}:{line}: the file has {cause} Binary keys need --keys hex")
}
