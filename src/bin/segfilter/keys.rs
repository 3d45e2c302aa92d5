//! How a line stands for a key, and how a filter is asked about lines.

use anyhow::{Context, Result, anyhow, bail};
use segfilter::scheme::{Scheme, SchemeId};
use segfilter::{Filter, KeyHash};

use crate::list::Batch;
use crate::parquet_file::{self, ValueType};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Notation {
    /// The exact bytes, with any spaces and quotes
    Text,
    /// Bytes in hexadecimal
    Hex,
    /// A decimal integer of up to 64 bits, signed or not
    U64,
}

/// What a header records for byte keys that were given in hexadecimal.
pub const HEX_CODE: u16 = 1;

/// Ends the note on a key that has other readings.
pub const HOW_TO_BE_EXACT: &str = "; or pass --keys text to take them only as they are";

/// What the keys of a list must be.
#[derive(Clone, Copy, PartialEq)]
pub enum KeyType {
    Plain(Notation),
    /// The values of a Parquet column.
    Column(ValueType),
}

impl KeyType {
    /// What a filter records, or `wanted` if that gives keys of its scheme too.
    pub fn of(scheme: SchemeId, notation: u16, wanted: Option<Notation>) -> Result<Self> {
        Ok(Self::Plain(match (scheme, wanted) {
            (SchemeId::Bytes, Some(wanted @ (Notation::Text | Notation::Hex))) => wanted,
            (SchemeId::Bytes, None) => match notation {
                0 => Notation::Text,
                HEX_CODE => Notation::Hex,
                other => bail!("the filter's keys are in unknown notation {other}: name one with --keys"),
            },
            (
                SchemeId::Integers | SchemeId::Prehashed | SchemeId::ParquetHashes,
                None | Some(Notation::U64),
            ) => Notation::U64,
            (SchemeId::ColumnValues, _) => match (ValueType::from_notation(notation)?, wanted) {
                (own, None | Some(Notation::Text)) => return Ok(Self::Column(own)),
                (own, Some(Notation::Hex)) if own.is_binary() => return Ok(Self::Column(own)),
                _ => bail!("the filter's keys are a column's values, which this --keys does not give"),
            },
            (scheme, _) => bail!("the filter's keys are {scheme}, which --keys does not give"),
        }))
    }

    /// Whether spaces and quotes can be part of a key.
    pub fn is_text(self) -> bool {
        match self {
            Self::Plain(notation) => notation == Notation::Text,
            Self::Column(own) => own.is_text(),
        }
    }

    /// Whether this can be a key, as the title of a column of numbers cannot.
    pub fn accepts(self, line: &[u8]) -> bool {
        match self {
            Self::Plain(Notation::Text) => true,
            Self::Plain(Notation::Hex) => from_hex(line, &mut Vec::new()).is_ok(),
            Self::Plain(Notation::U64) => integer(line).is_ok(),
            Self::Column(own) => own.accepts(line),
        }
    }
}

#[inline]
pub fn integer(line: &[u8]) -> Result<u64> {
    let text = str::from_utf8(line).unwrap_or_default();
    let number = text.parse().or_else(|_| text.parse().map(i64::cast_unsigned));
    number.map_err(|_| anyhow!("not a decimal integer of up to 64 bits"))
}

/// With or without `0x`, or the `\x` of PostgreSQL.
#[inline]
pub fn from_hex<'a>(line: &[u8], bytes: &'a mut Vec<u8>) -> Result<&'a [u8]> {
    let ([b'0', b'x' | b'X', digits @ ..] | [b'\\', b'x', digits @ ..] | digits) = line;
    bytes.resize(digits.len() / 2, 0);
    hex::decode_to_slice(digits, bytes).context("not hexadecimal")?;
    Ok(bytes)
}

/// Fills `out` with what `read` makes of each key. An error names the line.
#[inline]
pub fn map<T>(batch: &Batch, out: &mut Vec<T>, mut read: impl FnMut(&[u8]) -> Result<T>) -> Result<()> {
    out.clear();
    for line in batch.iter() {
        out.push(read(line).with_context(|| batch.place(out.len()))?);
    }
    Ok(())
}

/// Gives one answer for each key.
pub type Asker<'a> = Box<dyn FnMut(&Batch, &mut Vec<bool>) -> Result<()> + 'a>;

pub fn asker<'a>(filter: &'a Filter<'a>, key_type: KeyType) -> Asker<'a> {
    let notation = match key_type {
        KeyType::Plain(notation) => notation,
        KeyType::Column(own) => {
            return Box::new(move |batch, answers| {
                map(batch, answers, |line| parquet_file::may_contain(filter, own, line))
            });
        }
    };
    let mut bytes = Vec::new();
    match (filter.scheme(), notation, filter.is_keyed()) {
        (SchemeId::Prehashed, ..) => batched(filter, |line| integer(line).map(KeyHash::prehashed)),
        (SchemeId::ParquetHashes, ..) => batched(filter, |line| integer(line).map(KeyHash::from_xxh64)),
        (_, Notation::Text, false) => batched(filter, |line| Ok(KeyHash::of(line))),
        (_, Notation::Hex, false) => batched(filter, move |line| from_hex(line, &mut bytes).map(KeyHash::of)),
        (_, Notation::U64, false) => batched(filter, |line| integer(line).map(KeyHash::of)),
        (_, _, true) => Box::new(move |batch, answers| {
            map(batch, answers, |line| match notation {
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
    Box::new(move |batch, answers| {
        map(batch, &mut hashes, &mut hash)?;
        answers.resize(hashes.len(), true);
        filter.may_contain_batch(&hashes, answers);
        Ok(())
    })
}
