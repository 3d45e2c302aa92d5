//! The JSON that ipfs/bbloom's `JSONMarshal` writes.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Map, Value};

use crate::error::{Error, Result};
use crate::filter::Filter;
use crate::key::Secret;
use crate::key::scheme::Bytes;
use crate::kind::bloom::{Shape, Stepping, Word};
use crate::mutable::Bloom;

/// The SipHash keys of a filter that names none.
const DEFAULT_KEYS: (u64, u64) = (0xDEAD_BEAF, 0xFAEB_DAED);
/// bbloom makes no smaller filter.
const FEWEST_BYTES: usize = 64;

/// Converts a bbloom filter into one that answers as it does for every key.
///
/// The result is a keyed Bloom filter of byte keys, and [`Bloom::from_filter`] lets it take more. bbloom
/// stores no count, so the count is an estimate.
pub fn import(json: &[u8]) -> Result<Filter<'static>> {
    let json = json.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(json);
    // Untyped, because serde's errors about types quote the value, which may be a secret.
    let Value::Object(mut fields) = serde_json::from_slice(json).map_err(invalid)? else {
        return Err(invalid("it must be a JSON object"));
    };
    let stepping = match take_number(&mut fields, "Version")? {
        None | Some(0) => Stepping::BbloomAnyStep,
        Some(1) => Stepping::BbloomOddStep,
        Some(version) => {
            return Err(Error::Unsupported(format!("bbloom version {version}: 0 and 1 are known")));
        }
    };
    let words = take_words(&mut fields)?;
    let hashes = take_number(&mut fields, "SetLocs")?.ok_or_else(|| invalid("SetLocs is missing"))?;
    let hashes = u32::try_from(hashes).ok().filter(|hashes| (1..=Shape::MAX_HASHES).contains(hashes));
    let hashes = hashes.ok_or_else(|| invalid(format_args!("SetLocs must be 1 to {}", Shape::MAX_HASHES)))?;
    let (k0, k1) = match (take_number(&mut fields, "K0")?, take_number(&mut fields, "K1")?) {
        (Some(k0), Some(k1)) => (k0, k1),
        (None, None) => DEFAULT_KEYS,
        _ => return Err(invalid("K0 and K1 must come together")),
    };
    // Such a field could change where a key's bits lie.
    if let Some(name) = fields.keys().next() {
        return Err(invalid(format_args!("unknown field {:?}", name.chars().take(40).collect::<String>())));
    }
    let shape = Shape::with_size(words.len() as u64 * 64, hashes)?.with_stepping(stepping);
    let secret = Secret::new((u128::from(k1) << 64 | u128::from(k0)).to_le_bytes());
    Bloom::<Bytes>::imported(shape, words, secret).to_filter()
}

fn invalid(fault: impl std::fmt::Display) -> Error {
    Error::Invalid(format!("not a bbloom filter: {fault}"))
}

fn take_number(fields: &mut Map<String, Value>, name: &str) -> Result<Option<u64>> {
    let not_whole = || invalid(format_args!("{name} must be a whole number of up to 64 bits"));
    fields
        .remove(name)
        .filter(|value| !value.is_null())
        .map(|value| value.as_u64().ok_or_else(not_whole))
        .transpose()
}

fn take_words(fields: &mut Map<String, Value>) -> Result<Vec<Word>> {
    let Some(Value::String(text)) = fields.remove("FilterSet") else {
        return Err(invalid("FilterSet must be there, as a string"));
    };
    let bytes =
        STANDARD.decode(text).map_err(|cause| invalid(format_args!("FilterSet is not base64: {cause}")))?;
    if bytes.len() < FEWEST_BYTES || !bytes.len().is_power_of_two() {
        let len = bytes.len();
        return Err(invalid(format_args!(
            "FilterSet has {len} bytes, not a power of two of {FEWEST_BYTES} or more"
        )));
    }
    Ok(bytes.as_chunks().0.iter().map(|&word| u64::from_be_bytes(word).to_le_bytes()).collect())
}
