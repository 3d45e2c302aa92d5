//! How a line stands for a key, and how a filter is asked about lines.

use anyhow::{Context, Result, anyhow, bail};
use segfilter::scheme::{Scheme, SchemeId};
use segfilter::{Filter, KeyHash};

use crate::lines::Lines;
use crate::parquet_file;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Notation {
    /// The line's exact bytes
    Text,
    /// Bytes in hexadecimal
    Hex,
    /// A decimal integer of up to 64 bits, signed or not
    U64,
}

/// What a header records for byte keys that were given in hexadecimal.
pub const HEX_CODE: u16 = 1;

impl Notation {
    /// The notation that a filter records, or `wanted` if that gives keys of its scheme too.
    pub fn of(filter: &Filter<'_>, wanted: Option<Self>) -> Result<Self> {
        Ok(match (filter.scheme(), wanted) {
            (SchemeId::Bytes, Some(wanted @ (Self::Text | Self::Hex))) => wanted,
            (SchemeId::Bytes, None) => match filter.notation() {
                0 => Self::Text,
                HEX_CODE => Self::Hex,
                other => bail!("the filter's keys are in unknown notation {other}: name one with --keys"),
            },
            (SchemeId::Integers | SchemeId::Prehashed | SchemeId::ParquetHashes, None | Some(Self::U64)) => {
                Self::U64
            }
            (SchemeId::ColumnValues, None) => Self::Text,
            (scheme, _) => bail!("the filter's keys are {scheme}, which --keys does not give"),
        })
    }

    pub fn spaces_matter(self) -> bool {
        self == Self::Text
    }
}

#[inline]
pub fn integer(line: &[u8]) -> Result<u64> {
    let text = str::from_utf8(line).unwrap_or_default();
    let number = text.parse().or_else(|_| text.parse().map(i64::cast_unsigned));
    number.map_err(|_| anyhow!("not a decimal integer of up to 64 bits"))
}

#[inline]
pub fn from_hex<'a>(line: &[u8], bytes: &'a mut Vec<u8>) -> Result<&'a [u8]> {
    let digits = line.strip_prefix(b"0x").unwrap_or(line);
    bytes.resize(digits.len() / 2, 0);
    hex::decode_to_slice(digits, bytes).context("not hexadecimal")?;
    Ok(bytes)
}

/// Fills `out` with what `read` makes of each line. An error names the line.
#[inline]
pub fn map<T>(lines: &Lines, out: &mut Vec<T>, mut read: impl FnMut(&[u8]) -> Result<T>) -> Result<()> {
    out.clear();
    for line in lines.iter() {
        out.push(read(line).with_context(|| lines.place(out.len()))?);
    }
    Ok(())
}

/// Gives one answer for each line.
pub type Asker<'a> = Box<dyn FnMut(&Lines, &mut Vec<bool>) -> Result<()> + 'a>;

pub fn asker<'a>(filter: &'a Filter<'a>, notation: Notation) -> Asker<'a> {
    let mut bytes = Vec::new();
    match (filter.scheme(), notation, filter.is_keyed()) {
        (SchemeId::Prehashed, ..) => batched(filter, |line| integer(line).map(KeyHash::prehashed)),
        (SchemeId::ParquetHashes, ..) => batched(filter, |line| integer(line).map(KeyHash::from_xxh64)),
        (SchemeId::ColumnValues, ..) => {
            batched(filter, |line| parquet_file::hash_value(filter.notation(), line))
        }
        (_, Notation::Text, false) => batched(filter, |line| Ok(KeyHash::of(line))),
        (_, Notation::Hex, false) => batched(filter, move |line| from_hex(line, &mut bytes).map(KeyHash::of)),
        (_, Notation::U64, false) => batched(filter, |line| integer(line).map(KeyHash::of)),
        (_, _, true) => Box::new(move |lines, answers| {
            map(lines, answers, |line| match notation {
                Notation::Text => Ok(filter.may_contain(line)),
                Notation::Hex => Ok(filter.may_contain(from_hex(line, &mut bytes)?)),
                Notation::U64 => Ok(filter.may_contain(integer(line)?)),
            })
        }),
    }
}

fn batched<'a, S: Scheme>(
    filter: &'a Filter<'a>,
    mut hash: impl FnMut(&[u8]) -> Result<KeyHash<S>> + 'a,
) -> Asker<'a> {
    let mut hashes = Vec::new();
    Box::new(move |lines, answers| {
        map(lines, &mut hashes, &mut hash)?;
        answers.resize(hashes.len(), true);
        filter.may_contain_batch(&hashes, answers);
        Ok(())
    })
}
