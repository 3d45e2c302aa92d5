//! Works out from the start of a table its separator, its header and the column of keys.
//!
//! To take a heading for a key costs a false positive, and to take a key for a heading loses it. So a row is
//! passed over only if it is the header that was named, lies above that, or cannot be a key.

use anyhow::{Result, bail};

use super::batch::bare;
use super::{Column, List};

/// The rows that are looked at.
const SAMPLED_ROWS: usize = 200;
/// A header, with any title above it, lies within so many rows that are not empty.
const HEADING_ROWS: usize = 20;

pub struct Layout {
    pub separator: u8,
    /// How many rows that are not empty come before the keys.
    pub heading_rows: usize,
    /// The place of the keys in a row.
    pub column: usize,
    /// A row with more cells than this has been split wrongly.
    pub width: usize,
}

/// The first rows that are not empty, as one separator splits them.
struct Sample {
    separator: u8,
    rows: Vec<Vec<String>>,
}

pub fn reader(separator: u8) -> csv::ReaderBuilder {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true);
    builder
}

pub fn is_blank(cell: &[u8]) -> bool {
    cell.trim_ascii().is_empty()
}

impl Layout {
    /// A table that none of the `separators` splits has one column, and the `usual` separator.
    pub fn find(head: &[u8], separators: &[u8], usual: u8, list: &List) -> Result<Self> {
        let samples: Vec<_> = separators.iter().map(|&separator| Sample::of(head, separator)).collect();
        let mut by_header = Vec::new();
        for sample in samples.iter().filter(|sample| sample.most_rows(|row| row.len() > 1)) {
            by_header.extend(sample.by_header(list.column, 2..=usize::MAX)?);
        }
        if let Some(layout) = by_header.into_iter().min_by_key(|layout| layout.heading_rows) {
            return Ok(layout);
        }
        let plain = Sample::of(head, usual);
        let has_lone_header =
            plain.by_header(list.column.name().map_or(Column::Only, Column::Preferred), 1..=1)?.is_some();
        let is_table = |other: &Sample| other.is_split() && !other.is_part_of_keys(has_lone_header);
        let sample = samples.into_iter().find(is_table).unwrap_or(plain);
        let width = if sample.is_split() { sample.body().iter().map(Vec::len).max().unwrap_or(1) } else { 1 };
        let is_used = |&place: &usize| sample.rows.iter().any(|row| row.get(place).is_some_and(is_filled));
        let used: Vec<_> = (0..width).filter(is_used).collect();
        if used.len() < 2
            && let Some(layout) = sample.by_header(list.column, 1..=1)?
        {
            return Ok(layout);
        }
        let column = match list.column.numbered(width) {
            Some(place) => place,
            None if used.len() < 2 && !list.column.is_required() => used.first().copied().unwrap_or(0),
            None if sample.separator == usual => return Err(list.column.missing(sample.likely_header())),
            None => bail!(
                "{}. If {:?} is part of the keys, put them in double quotes",
                list.column.missing(sample.likely_header()),
                char::from(sample.separator)
            ),
        };
        Ok(Self {
            separator: sample.separator,
            heading_rows: sample.rows_above_keys(column, list),
            column,
            width,
        })
    }
}

impl Sample {
    fn of(head: &[u8], separator: u8) -> Self {
        let rows = reader(separator).from_reader(head).into_byte_records().map_while(Result::ok);
        let rows = rows.filter(|row| !row.iter().all(is_blank)).take(SAMPLED_ROWS);
        let cells =
            |row: csv::ByteRecord| row.iter().map(|cell| String::from_utf8_lossy(cell).into()).collect();
        Self { separator, rows: rows.map(cells).collect() }
    }

    /// Whether a separator that most rows have is only text: the bar in ids such as `auth0|17` below a row of
    /// one cell, or any that rows have in varying numbers below a header that names the column alone.
    fn is_part_of_keys(&self, has_lone_header: bool) -> bool {
        self.separator == b'|' && self.rows[0].len() == 1
            || has_lone_header && self.body().array_windows().any(|[row, next]| row.len() != next.len())
    }

    /// The later half, which is below any title.
    fn body(&self) -> &[Vec<String>] {
        &self.rows[self.rows.len() / 2..]
    }

    fn most_rows(&self, test: impl Fn(&[String]) -> bool) -> bool {
        2 * self.body().iter().filter(|row| test(row)).count() > self.body().len()
    }

    /// Whether the separator splits most rows. One that cuts through quotes is a part of the text.
    fn is_split(&self) -> bool {
        self.most_rows(|row| row.len() > 1 && row[0].matches('"').count().is_multiple_of(2))
    }

    /// By a header that names the column, and that has so many cells.
    fn by_header(&self, wanted: Column, widths: std::ops::RangeInclusive<usize>) -> Result<Option<Layout>> {
        let mut found: Option<(Layout, bool)> = None;
        for (index, row) in self.rows.iter().enumerate().take(HEADING_ROWS) {
            let is_lone = filled_in(row) == 1;
            // Only a title that happens to be the name gives way to a later row.
            if found.as_ref().is_some_and(|(first, was_lone)| !was_lone && row.len() <= first.width) {
                continue;
            }
            let Some(column) = wanted.find(row)?.filter(|_| widths.contains(&row.len())) else { continue };
            let may_be_a_value =
                matches!(wanted, Column::Likely(_)) && self.rows.iter().all(|row| filled_in(row) == 1);
            if !may_be_a_value && found.as_ref().is_none_or(|(first, _)| first.column != column) {
                let layout =
                    Layout { separator: self.separator, heading_rows: index + 1, column, width: row.len() };
                found = Some((layout, is_lone));
            }
        }
        Ok(found.map(|(layout, _)| layout))
    }

    /// The first of the fullest rows at the top.
    fn likely_header(&self) -> &[String] {
        self.rows.iter().take(HEADING_ROWS).rev().max_by_key(|row| filled_in(row)).map_or(&[], Vec::as_slice)
    }

    /// With no header to go by: the rows of words above the first key, if keys are not words.
    fn rows_above_keys(&self, column: usize, list: &List) -> usize {
        let is_key = |row: &Vec<String>| {
            row.get(column).is_some_and(|cell| list.key_type.accepts(&cell.as_bytes()[bare(cell.as_bytes())]))
        };
        let is_words =
            |row: &Vec<String>| row.iter().any(|cell| cell.trim().starts_with(char::is_alphabetic));
        let first = self.rows.iter().take(HEADING_ROWS + 1).position(is_key).unwrap_or(0);
        self.rows[..first].iter().rposition(is_words).map_or(0, |last| last + 1)
    }
}

fn is_filled(cell: &String) -> bool {
    !is_blank(cell.as_bytes())
}

fn filled_in(row: &[String]) -> usize {
    row.iter().filter(|cell| is_filled(cell)).count()
}
