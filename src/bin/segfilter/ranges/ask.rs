//! Asks a range filter about keys, prefixes and ranges.

use std::ffi::OsString;
use std::ops::Bound;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use segfilter::range::RangeFilter;

use super::integer;
use crate::keys::{self, Asker, KeyType, Notation};
use crate::list::Batch;

/// The questions that only a range filter answers.
#[derive(clap::Args)]
#[group(id = "ranges", multiple = false, conflicts_with_all = ["key", "from", "from_column"])]
pub struct Args {
    /// Ask a range filter for any key from LOW up to, but not including, HIGH; an empty one is no limit
    #[arg(long, num_args = 2, value_names = ["LOW", "HIGH"], allow_negative_numbers = true)]
    range: Vec<OsString>,
    /// Ask a range filter for any key that starts with P
    #[arg(long, value_name = "P")]
    prefix: Vec<OsString>,
    /// Ask for the ranges of this file (`-` for standard input): LOW, a tab and HIGH on each line
    #[arg(long, value_name = "FILE")]
    pub ranges_from: Option<PathBuf>,
}

/// What each line stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Question {
    Key,
    Prefix,
    Range,
}

impl Args {
    pub fn question(&self) -> Question {
        match (&self.range[..], &self.prefix[..], &self.ranges_from) {
            ([], [], None) => Question::Key,
            (_, [], _) => Question::Range,
            _ => Question::Prefix,
        }
    }

    /// The ranges or prefixes among the command's arguments, as lines.
    pub fn lines(&self) -> Batch {
        let bytes = |text: &OsString| text.as_encoded_bytes().to_vec();
        let ranges = self.range.chunks(2).map(|ends| ends.iter().map(bytes).collect::<Vec<_>>().join(&b'\t'));
        Batch::of_values(None, ranges.chain(self.prefix.iter().map(bytes)))
    }
}

pub fn asker<'a>(filter: &'a RangeFilter<'a>, key_type: KeyType, question: Question) -> Asker<'a> {
    let (mut low_bytes, mut high_bytes) = (Vec::new(), Vec::new());
    let is_hex = key_type == KeyType::Plain(Notation::Hex);
    let mut ask = move |line: &[u8]| {
        if key_type == KeyType::Plain(Notation::U64) {
            return ask_integers(filter, question, line);
        }
        let (low, high) = if question == Question::Range { ends(line)? } else { (line, &[][..]) };
        let (low, high) = match is_hex {
            true => (keys::from_hex(low, &mut low_bytes)?, keys::from_hex(high, &mut high_bytes)?),
            false => (low, high),
        };
        Ok(match question {
            Question::Key => filter.may_contain(low),
            Question::Prefix => filter.may_contain_prefix(low),
            Question::Range if high.is_empty() => filter.may_contain_range(low..),
            Question::Range => {
                ensure!(low <= high, "LOW comes after HIGH in the order of their bytes");
                filter.may_contain_range(low..high)
            }
        })
    };
    Box::new(move |batch, answers| keys::map(batch, answers, &mut ask))
}

fn ask_integers(filter: &RangeFilter<'_>, question: Question, line: &[u8]) -> Result<bool> {
    let (low, high) = match question {
        Question::Key => integer(line).map(|key| (key, key + 1))?,
        Question::Prefix => bail!("the filter's keys are integers, which have no prefixes"),
        Question::Range => {
            let (low, high) = ends(line)?;
            let or = |text: &[u8], end: i128| if text.is_empty() { Ok(end) } else { integer(text) };
            (or(low.trim_ascii(), i64::MIN.into())?, or(high.trim_ascii(), 1 << 64)?)
        }
    };
    ensure!(low <= high, "LOW is greater than HIGH");
    // No one type holds every range, so the negative part is asked apart.
    let end = u64::try_from(high.max(0)).map_or(Bound::Unbounded, Bound::Excluded);
    Ok(filter.may_contain_range(low.min(0) as i64..high.min(0) as i64)
        || filter.may_contain_range((Bound::Included(low.max(0) as u64), end)))
}

fn ends(line: &[u8]) -> Result<(&[u8], &[u8])> {
    let mut parts = line.split(|&byte| byte == b'\t');
    match (parts.next(), parts.next(), parts.next()) {
        (Some(low), Some(high), None) => Ok((low, high)),
        _ => bail!("a range is LOW, one tab and HIGH; keys that hold tabs need --keys hex"),
    }
}
