//! Some keys of a list, and where each came from.

use std::ops::Range;

/// Where the keys of a batch are, for messages.
#[derive(Default)]
pub(super) enum Origin {
    /// A command's arguments or a Parquet column, whose values have neither padding nor quotes.
    #[default]
    Values,
    /// `bytes` is a stretch of the file, after so many lines.
    Lines { before: usize },
    /// The line of each cell.
    Cells(Vec<u64>),
}

#[derive(Default)]
pub struct Batch {
    /// The file's name, unless these are a command's arguments.
    pub(super) source: Option<String>,
    pub(super) origin: Origin,
    pub(super) bytes: Vec<u8>,
    pub(super) spans: Vec<Range<usize>>,
    /// Whether a blank line or an empty cell was left out of these.
    pub had_blank: bool,
}

impl Batch {
    /// Values to take exactly as they are.
    pub fn of_values(source: Option<String>, values: impl IntoIterator<Item: AsRef<[u8]>>) -> Self {
        let mut batch = Self { source, ..Self::default() };
        values.into_iter().for_each(|value| batch.push(value.as_ref()));
        batch
    }

    pub(super) fn push(&mut self, key: &[u8]) {
        self.spans.push(self.bytes.len()..self.bytes.len() + key.len());
        self.bytes.extend_from_slice(key);
    }

    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.spans.iter().map(|span| &self.bytes[span.clone()])
    }

    /// Where a key is, and how it starts, for a message.
    #[cold]
    pub fn place(&self, index: usize) -> String {
        let span = self.spans[index].clone();
        let shown = String::from_utf8_lossy(&self.bytes[span.start..span.end.min(span.start + 60)]);
        let line = match &self.origin {
            Origin::Values => String::new(),
            Origin::Lines { before } => format!(":{}", before + lines_in(&self.bytes[..span.start]) + 1),
            Origin::Cells(lines) => format!(":{}", lines[index]),
        };
        self.source
            .as_ref()
            .map_or_else(|| format!("{shown:?}"), |source| format!("{source}{line}: {shown:?}"))
    }
}

/// How many lines end in these bytes.
pub(super) fn lines_in(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}

/// The part of a number, or of another key that is not text, within any spaces and quotes.
#[inline]
pub(super) fn bare(key: &[u8]) -> Range<usize> {
    let start = key.len() - key.trim_ascii_start().len();
    match key.trim_ascii() {
        [b'"', inner @ .., b'"'] | [b'\'', inner @ .., b'\''] => start + 1..start + 1 + inner.len(),
        trimmed => start..start + trimmed.len(),
    }
}
