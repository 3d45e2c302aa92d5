//! Prunes by the names of Hive-style folders, such as `day=2024-03-06`.
//!
//! A name is only text. Engines unescape it in their own ways, and guess a type from it and from its
//! neighbours, so `007` may be text, an integer or a float. A folder is ruled out if no reading matches.

use std::collections::HashMap;
use std::ops::Bound;

use fixedbitset::FixedBitSet;
use percent_encoding::percent_decode_str;

use super::Index;
use super::evaluate::Survivors;
use super::survey::Survey;
use super::together::Together;
use super::wanted::{Reason, Test, Wanted};
use crate::error::Result;
use crate::parquet::index::bounds::Bounds;
use crate::parquet::source::names;
use crate::parquet::value::column_type::ColumnType;
use crate::parquet::value::intervals::Point;
use crate::parquet::value::literal::Literal;
use crate::parquet::value::notation::{self, NANOS_A_DAY};
use crate::parquet::value::stored_type::Layout;

const INTEGER: ColumnType = ColumnType::Number { whole: 20, scale: 0 };
const DOUBLE: ColumnType = ColumnType::Float { precision: 53 };
const TIMESTAMP: ColumnType = ColumnType::Timestamp { digits: 6, utc: false };
/// Words that some engine casts to a number, a date or a boolean, in lower case.
const TYPED_WORDS: [&str; 16] = [
    "nan",
    "inf",
    "infinity",
    "epoch",
    "now",
    "today",
    "tomorrow",
    "yesterday",
    "true",
    "false",
    "t",
    "f",
    "yes",
    "no",
    "y",
    "n",
];

/// The row groups that a comparison on a partition column leaves. `stored` makes the same comparison on a
/// column of that name in the files, and gives `None` if it cannot.
pub fn search(
    index: &Index,
    survey: &Survey,
    name: &str,
    test: Test,
    stored: impl FnOnce() -> Result<Option<Survivors>>,
) -> Result<Result<Survivors, Reason>> {
    let (table, folded, location) = (&index.table, names::fold(name), index.source.location());
    let own = |folders| {
        names::partitions(folders)
            .filter(|(key, _)| names::partition_names(key).contains(&folded))
            .collect::<Vec<_>>()
    };
    let folders: Vec<_> =
        survey.folders.iter().map(|run| (run, own(names::folders(table.path(run.start))))).collect();
    let above = own(&location);
    let is_in_all = folders.iter().all(|(_, own)| !own.is_empty());
    if above.is_empty() && folders.iter().all(|(_, own)| own.is_empty()) {
        return Ok(Err(format!("{name:?} is named in the path of a file that is not indexed")));
    }

    let mut matcher = Matcher { test, by_type: HashMap::new(), by_value: HashMap::new() };
    let mut row_groups = FixedBitSet::with_capacity(table.row_groups());
    // Those that the names rule out, but where some engine may read a stored column instead.
    let (mut by_stored, is_indexed) = (row_groups.clone(), index.positions.contains_key(&folded));
    for (run, own) in &folders {
        // A column is null to an engine that tells its spellings apart, or that finds the folders inconsistent.
        let may_be_null = !is_in_all || own.iter().any(|&(key, _)| key != name);
        let is_kept = own.is_empty() && above.is_empty()
            || own.iter().chain(&above).any(|(_, value)| matcher.folder(value))
            || may_be_null && !own.is_empty() && matches!(test, Test::IsNull);
        for entry in &table.entries()[(*run).clone()] {
            let contradicts = |shape: usize| table.head.shapes[shape].contradicts.contains(&folded);
            if is_kept {
                row_groups.insert_range(entry.positions());
            } else if is_indexed || own.is_empty() || entry.content.shape().is_some_and(contradicts) {
                by_stored.insert_range(entry.positions());
            }
        }
    }
    if !by_stored.is_clear() {
        if let Some(stored) = stored()? {
            by_stored &= stored.row_groups;
        } else if !above.is_empty() && folders.iter().all(|(_, own)| own.is_empty()) {
            return Ok(Err(format!("{name:?} is named above the folder, where only some engines look")));
        }
        row_groups |= by_stored;
    }
    Ok(Ok(Survivors { row_groups, by_chance: 0.0 }))
}

struct Matcher<'a> {
    test: Test<'a>,
    /// `None` where the comparison cannot be made in that type.
    by_type: HashMap<ColumnType, Option<Wanted>>,
    by_value: HashMap<&'a str, bool>,
}

impl<'a> Matcher<'a> {
    /// Whether a folder with this value in its name may match.
    fn folder(&mut self, raw: &'a str) -> bool {
        if let Some(&known) = self.by_value.get(raw) {
            return known;
        }
        let bytes: Vec<u8> = percent_decode_str(raw).collect();
        // ClickHouse leaves the escapes, and Spark takes each escaped byte for a Latin-1 character.
        let as_latin_1 =
            raw.split('%').enumerate().map(|(number, part)| match part.get(..2).and_then(notation::hex) {
                _ if number == 0 => part.into(),
                Some(byte) => format!("{}{}", char::from(byte[0]), &part[2..]),
                None => format!("%{part}"),
            });
        let may_match = match String::from_utf8(bytes) {
            // Some engines do not take such a folder for a partition.
            Ok(text) if !raw.contains(['=', '?', '\\']) => {
                self.value(&text)
                    || [raw, &String::from_iter(as_latin_1)]
                        .iter()
                        .any(|other| *other != text && self.text(other) == Some(true))
            }
            _ => true,
        };
        self.by_value.insert(raw, may_match);
        may_match
    }

    fn value(&mut self, text: &str) -> bool {
        let is_null = text == names::NULL_PARTITION || text.is_empty() || text.eq_ignore_ascii_case("null");
        let typed = match self.test {
            Test::IsNull => return is_null || types_of(text).is_none(),
            Test::IsNotNull => return true,
            Test::In(values) if is_null => return values.contains(&text.into()),
            _ if text == names::NULL_PARTITION => return self.text(text) == Some(true),
            // To Polars these are text, which differs from any number.
            _ if is_null => return self.text(text).unwrap_or(matches!(self.test, Test::Range(..))),
            _ => types_of(text),
        };
        let Some(typed) = typed else { return true };
        // Where text is compared with a number or a date, engines cast the text, which `typed` covers.
        if self.text(text).unwrap_or(typed.is_empty()) {
            return true;
        }
        if matches!(self.test, Test::Like { .. } | Test::Contains(_)) {
            // As text again, 007 may be 7 or 7.0. A date stays as it is, unless it gains a time of day.
            let as_timestamp = format!("{text} 00:00:00");
            return if typed == [ColumnType::Date] {
                self.text(&as_timestamp) != Some(false)
            } else {
                !typed.is_empty()
            };
        }
        typed.into_iter().any(|column_type| self.typed(column_type, text))
    }

    /// `None` if the comparison is not one with text.
    fn text(&mut self, text: &str) -> Option<bool> {
        let (wanted, point) = (self.wanted(ColumnType::Text)?, Point::Bytes(text.as_bytes().into()));
        let has = |part: &Vec<u8>| memchr::memmem::find(text.as_bytes(), part).is_some();
        let has_substrings =
            wanted.substrings.is_empty() || wanted.substrings.iter().any(|parts| parts.iter().all(has));
        Some(wanted.hashed.contains(&point) || wanted.unhashed.contains(&point) && has_substrings)
    }

    fn typed(&mut self, column_type: ColumnType, text: &str) -> bool {
        let is_a_day = |value: &&Literal| matches!(value, Literal::Date { .. });
        let compares_days = literals(self.test).iter().any(is_a_day);
        let is_integer = |value: &&Literal| matches!(value, Literal::Integer(_) | Literal::Text(_));
        let is_spelled_otherwise = column_type == DOUBLE
            && matches!(self.test, Test::Range(..))
            && !(literals(self.test).iter().all(is_integer)
                && text.parse::<i128>().is_ok_and(|own| own.to_string() == text));
        let (Some(wanted), Some(mut place)) = (self.wanted(column_type), column_type.place(&text.into()))
        else {
            return true;
        };
        // Text that is compared with a date is cut to its day.
        if column_type == TIMESTAMP && compares_days {
            place.below -= place.below.rem_euclid(NANOS_A_DAY / 1000);
        }
        // Polars finds that the text 007 differs from the number 7, and the text 7 from 7.0.
        if is_spelled_otherwise {
            (place.below, place.above) = (place.below - 1, place.above + 1);
        }
        let bounds = Bounds::between(Point::Ordinal(place.below), Point::Ordinal(place.above));
        wanted.may_match_unhashed(&bounds) || wanted.may_match_hashed(&bounds)
    }

    fn wanted(&mut self, column_type: ColumnType) -> Option<&Wanted> {
        let test = self.test;
        let wanted = self.by_type.entry(column_type).or_insert_with(|| {
            let layout = Layout::Flat(column_type.into());
            let wanted = |test| Wanted::new(test, layout, &Together::of("", &[layout]).ok()?).ok();
            // No engine casts a plain word to anything, so only text can match it.
            let (words, others): (Vec<_>, Vec<_>) =
                literals(test).into_iter().partition(|value| is_plain_word(value));
            match test {
                _ if column_type == ColumnType::Text || words.is_empty() => wanted(test),
                Test::In(_) => wanted(Test::In(&Vec::from_iter(others.into_iter().cloned()))),
                _ => Some(Wanted::default()),
            }
        });
        wanted.as_ref()
    }
}

fn literals(test: Test<'_>) -> Vec<&Literal> {
    let end = |end| match end {
        Bound::Included(value) | Bound::Excluded(value) => Some(value),
        Bound::Unbounded => None,
    };
    match test {
        Test::In(values) => values.iter().collect(),
        Test::Range(low, high) => end(low).into_iter().chain(end(high)).collect(),
        _ => Vec::new(),
    }
}

fn is_typed_word(text: &str) -> bool {
    TYPED_WORDS.iter().any(|word| text.trim().trim_start_matches(['+', '-']).eq_ignore_ascii_case(word))
}

fn is_plain_word(value: &Literal) -> bool {
    matches!(value, Literal::Text(text) if text.starts_with(char::is_alphabetic) && !is_typed_word(text))
}

/// The types besides text that engines may give a folder's value, or `None` if they cannot be told.
fn types_of(text: &str) -> Option<Vec<ColumnType>> {
    match notation::decimal(text) {
        Some((_, 0)) if !text.contains('.') => return Some(vec![INTEGER, DOUBLE]),
        Some(_) => return Some(vec![DOUBLE]),
        None if notation::date(text).is_some() => return Some(vec![ColumnType::Date]),
        None if matches!(notation::timestamp(text), Some((_, false))) => return Some(vec![TIMESTAMP]),
        None if ColumnType::Boolean.place(&text.into()).is_some() => return Some(vec![ColumnType::Boolean]),
        None => {}
    }
    // Other spellings that some engine reads: ` 7`, `1e3`, `1d`, `1_000`, `0x10`, `2024-1-2`, `10:00`, `inf`.
    let bare = text.trim().trim_start_matches(['+', '-']).to_ascii_lowercase().replace('_', "");
    let is_number = bare.trim_end_matches(['b', 'd', 'f', 'l']).parse::<f64>().is_ok()
        || ["0x", "0b", "0o"].iter().any(|prefix| bare.starts_with(prefix));
    let numbers: Vec<_> = bare.splitn(3, ['-', '/', '.', ' ', '\\', ':']).collect();
    let is_digits = |part: &&str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let is_time = match numbers[..] {
        [first, second] => {
            bare.contains(':') && is_digits(&first) && second.starts_with(|own: char| own.is_ascii_digit())
        }
        [_, _, third] => {
            numbers[..2].iter().all(is_digits) && third.starts_with(|own: char| own.is_ascii_digit())
        }
        _ => false,
    };
    let is_word = ["nan", "inf", "infinity", "epoch", "true", "false"].contains(&&*bare);
    (!is_number && !is_time && !is_word).then(Vec::new)
}
