//! Reads a file of keys, one a line, a batch at a time.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::progress;

const MAX_LINE_LEN: usize = 16 << 20;
const READ_LEN: usize = 64 << 10;

/// Some lines that are not blank, without their endings.
#[derive(Default)]
pub struct Lines {
    /// The file, or nothing if these are a command's arguments.
    source: Option<String>,
    bytes: Vec<u8>,
    spans: Vec<Range<usize>>,
    lines_before: usize,
    /// Whether a blank line was left out of these.
    pub had_blank: bool,
}

impl Lines {
    pub fn of_arguments<'a>(arguments: impl Iterator<Item = &'a [u8]>) -> Self {
        let mut lines = Self::default();
        for argument in arguments {
            lines.spans.push(lines.bytes.len()..lines.bytes.len() + argument.len());
            lines.bytes.extend_from_slice(argument);
        }
        lines
    }

    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.spans.iter().map(|span| &self.bytes[span.clone()])
    }

    /// Where a line is, and how it starts, for a message.
    #[cold]
    pub fn place(&self, index: usize) -> String {
        let span = self.spans[index].clone();
        let shown = String::from_utf8_lossy(&self.bytes[span.start..span.end.min(span.start + 60)]);
        let number = self.number_at(span.start);
        self.source
            .as_ref()
            .map_or_else(|| format!("{shown:?}"), |source| format!("{source}:{number}: {shown:?}"))
    }

    fn number_at(&self, offset: usize) -> usize {
        self.lines_before + memchr::memchr_iter(b'\n', &self.bytes[..offset]).count() + 1
    }

    /// A filter of the "lines" of a compressed or binary file would answer "absent" for its real keys.
    fn check_is_text(&self, len: usize) -> Result<()> {
        let bytes = &self.bytes[..len];
        let Some(at) = memchr::memchr2_iter(0, b'\r', bytes).find(|&at| !bytes[at..].starts_with(b"\r\n"))
        else {
            return Ok(());
        };
        let cause = if bytes.contains(&0) {
            "NUL bytes: is it compressed, binary, or UTF-16 without a byte-order mark?"
        } else {
            "a carriage return inside a line: lines must end in LF or CRLF."
        };
        let source = self.source.as_deref().unwrap_or_default();
        bail!("{source}:{}: the file has {cause} Binary keys need --keys hex", self.number_at(at))
    }
}

/// Calls `each` with the lines of a file, or of standard input for `-`, as they arrive.
/// Unless `spaces_matter`, each line is trimmed.
pub fn read(
    path: &Path,
    spaces_matter: bool,
    show_progress: bool,
    mut each: impl FnMut(&Lines) -> Result<()>,
) -> Result<()> {
    let name = if path == Path::new("-") { "standard input".into() } else { path.display().to_string() };
    let mut input = open(path, show_progress).with_context(|| name.clone())?;
    let mut lines = Lines { source: Some(name.clone()), bytes: vec![0; READ_LEN], ..Lines::default() };
    let mut unfinished = 0;
    loop {
        if lines.bytes.len() < unfinished + READ_LEN / 2 {
            lines.bytes.resize(unfinished + READ_LEN, 0);
        }
        let read = match input.read(&mut lines.bytes[unfinished..unfinished + READ_LEN / 2]) {
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            read => read.with_context(|| name.clone())?,
        };
        if read == 0 {
            lines.bytes[unfinished] = b'\n';
        }
        let (filled, mut start, mut count) = (unfinished + read.max(1), 0, 0);
        lines.spans.clear();
        for end in memchr::memchr_iter(b'\n', &lines.bytes[unfinished..filled]).map(|at| unfinished + at) {
            let mut span = start..end - usize::from(end > start && lines.bytes[end - 1] == b'\r');
            // Files that were joined keep their byte-order marks.
            if lines.bytes[span.clone()].starts_with("\u{feff}".as_bytes()) {
                span.start += 3;
            }
            if !spaces_matter {
                span.start = span.end - lines.bytes[span.clone()].trim_ascii_start().len();
                span.end = span.start + lines.bytes[span.clone()].trim_ascii_end().len();
            }
            if !span.is_empty() {
                lines.spans.push(span);
            }
            (start, count) = (end + 1, count + 1);
        }
        // The line feed that is added at the end of the input ends no line if one has just ended.
        lines.had_blank = lines.spans.len() < count && read + unfinished > 0;
        let longest = lines.spans.first().map_or(0, Range::len).max(filled - start);
        ensure!(longest <= MAX_LINE_LEN, "{name}:{}: the line is longer than 16 MiB", lines.lines_before + 1);
        lines.check_is_text(start)?;
        each(&lines)?;
        if read == 0 {
            return Ok(());
        }
        if start > 0 {
            lines.bytes.copy_within(start..filled, 0);
        }
        (unfinished, lines.lines_before) = (filled - start, lines.lines_before + count);
    }
}

fn open(path: &Path, show_progress: bool) -> io::Result<impl Read + use<>> {
    let (mut input, len): (Box<dyn Read>, _) = if path == Path::new("-") {
        (Box::new(io::stdin()), None)
    } else {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        (Box::new(file), metadata.is_file().then_some(metadata.len()))
    };
    // Not for standard input, where somebody may be typing.
    if show_progress && path != Path::new("-") {
        input = Box::new(progress::bytes("reading keys", len).wrap_read(input));
    }
    Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input))
}
