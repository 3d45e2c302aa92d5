//! What the manifest and the runs are written in: varints, ascending lists and trailing checksums.

use crate::error::{Error, Result};
use crate::format::fields::Fields;

pub(super) const CHECKSUM_LEN: usize = 4;
pub(super) const FORMAT_VERSION: u64 = 2;

pub(crate) fn damaged(what: impl Into<String>) -> Error {
    Error::Damaged(what.into())
}

pub(super) fn checksum(bytes: &[u8], seed: u32) -> [u8; CHECKSUM_LEN] {
    let mut hasher = crc32fast::Hasher::new_with_initial(seed);
    hasher.update(bytes);
    hasher.finalize().to_le_bytes()
}

/// Appends the checksum of `out[start..]`.
pub(super) fn seal(out: &mut Vec<u8>, start: usize, seed: u32) {
    out.extend(checksum(&out[start..], seed));
}

/// What precedes the checksum, if that matches.
pub(super) fn unseal(bytes: &[u8], seed: u32) -> Option<&[u8]> {
    let (body, stored) = bytes.split_last_chunk()?;
    (checksum(body, seed) == *stored).then_some(body)
}

pub(crate) fn put(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

pub(crate) fn put_string(out: &mut Vec<u8>, bytes: &[u8]) {
    put(out, bytes.len() as u64);
    out.extend(bytes);
}

/// A count, and then each number's distance from the one before.
pub(super) fn put_ascending(out: &mut Vec<u8>, numbers: impl ExactSizeIterator<Item = u64>) {
    put(out, numbers.len() as u64);
    let mut last = 0;
    for number in numbers {
        put(out, number - last);
        last = number;
    }
}

/// Reads bytes whose checksum holds, so whatever is wrong here was written wrong.
pub(crate) struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    pub fn bytes(&mut self, len: u64) -> Result<&'a [u8]> {
        let taken = usize::try_from(len).ok().and_then(|len| self.0.split_off(..len));
        taken.ok_or_else(|| damaged("a field runs past the end"))
    }

    /// Fails for a format version that is newer than this code.
    pub fn version(&mut self) -> Result<u64> {
        match Fields(self.bytes(2)?).take(2) {
            known @ 1..=FORMAT_VERSION => Ok(known),
            other => Err(Error::NewerVersion(format!("catalog format version {other}"))),
        }
    }

    /// A length, and that many bytes.
    pub fn string(&mut self) -> Result<&'a [u8]> {
        self.number().and_then(|len| self.bytes(len))
    }

    pub fn word(&mut self) -> Result<u64> {
        Ok(Fields(self.bytes(8)?).take(8))
    }

    pub fn number(&mut self) -> Result<u64> {
        let mut number = 0;
        for (index, &byte) in self.0.iter().take(10).enumerate() {
            number |= u64::from(byte & 0x7F) << (7 * index);
            if byte < 0x80 && (index < 9 || byte < 2) {
                self.0 = &self.0[index + 1..];
                return Ok(number);
            }
        }
        Err(damaged("a number does not end"))
    }

    /// A count, and that many items. Each takes a byte at least, which bounds the memory.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..self.number()?).map(|_| item(self)).collect()
    }

    pub fn ascending(&mut self) -> Result<Vec<u64>> {
        let mut last = None;
        self.list(|cursor| {
            let step = cursor.number()?;
            last = last.map_or(Some(step), |last: u64| last.checked_add(step).filter(|_| step > 0));
            last.ok_or_else(|| damaged("a list is out of order"))
        })
    }

    pub fn finish(self) -> Result<()> {
        if self.0.is_empty() { Ok(()) } else { Err(damaged("bytes follow the last field")) }
    }
}
