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
///
/// JSON that another tool has rewritten may have lost its hash keys, and with them every key of the filter.
/// So a null field is refused, and so are a `K0` and a `K1` that look rounded to doubles. If they really are
/// such numbers, write them as hexadecimal strings: `"K0": "0x8000000000000000"`.
pub fn import(json: &[u8]) -> Result<Filter<'static>> {
    let json = json.trim_prefix("\u{FEFF}".as_bytes());
    // Untyped, because serde's errors about types quote the value, which may be a secret.
    let Value::Object(mut fields) = serde_json::from_slice(json).map_err(invalid)? else {
        return Err(invalid("it must be a JSON object"));
    };
    if let Some((name, _)) = fields.iter().find(|(_, value)| value.is_null()) {
        return Err(invalid(format_args!("{} is null, which bbloom never writes", shown(name))));
    }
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
    let (k0, k1) = take_keys(&mut fields)?;
    // Such a field could change where a key's bits lie.
    if let Some(name) = fields.keys().next() {
        return Err(invalid(format_args!("unknown field {}", shown(name))));
    }
    let shape = Shape::with_size(words.len() as u64 * 64, hashes)?.with_stepping(stepping);
    let secret = Secret::new((u128::from(k1) << 64 | u128::from(k0)).to_le_bytes());
    Bloom::<Bytes>::imported(shape, words, secret).to_filter()
}

fn invalid(fault: impl std::fmt::Display) -> Error {
    Error::Invalid(format!("not a bbloom filter: {fault}"))
}

fn shown(name: &str) -> String {
    format!("{:?}", name.chars().take(40).collect::<String>())
}

fn take_number(fields: &mut Map<String, Value>, name: &str) -> Result<Option<u64>> {
    let not_whole = || invalid(format_args!("{name} must be a whole number of up to 64 bits"));
    fields.remove(name).map(|value| value.as_u64().ok_or_else(not_whole)).transpose()
}

/// The two halves of the SipHash key.
fn take_keys(fields: &mut Map<String, Value>) -> Result<(u64, u64)> {
    // For each number that a double could have changed, whether it looks as if one had.
    let mut rounded = Vec::new();
    let mut take = |name: &str| -> Result<_> {
        let hexadecimal = |value: &Value| u64::from_str_radix(value.as_str()?.strip_prefix("0x")?, 16).ok();
        if let Some(key) = fields.get(name).and_then(hexadecimal) {
            return Ok(fields.remove(name).and(Some(key)));
        }
        let key = take_number(fields, name)?;
        rounded.extend(key.filter(|&key| key >= 1 << f64::MANTISSA_DIGITS).map(looks_rounded));
        Ok(key)
    };
    match (take("K0")?, take("K1")?) {
        // A tool rounds both. One true key in a hundred looks rounded by chance, but hardly ever both.
        (Some(_), Some(_)) if !rounded.is_empty() && !rounded.contains(&false) => Err(Error::Invalid(
            "K0 and K1 look rounded to doubles, as by jq 1.6 or JavaScript, and would find none of the filter's \
             keys: import the file as bbloom wrote it, or if they are exact write them as strings, \"0x…\""
                .into(),
        )),
        (Some(k0), Some(k1)) => Ok((k0, k1)),
        (None, None) => Ok(DEFAULT_KEYS),
        _ => Err(invalid("K0 and K1 must come together")),
    }
}

/// Whether it is a double as tools print one: in full, in the fewest digits that identify it, or in 17 digits.
fn looks_rounded(number: u64) -> bool {
    let (double, digits) = (number as f64, number.to_string());
    let significant = |text: &str| {
        text.split('e').next().map(|text| text.replace('.', "").trim_end_matches('0').to_owned())
    };
    let printed = [format!("{double:.0}"), format!("{double:e}"), format!("{double:.16e}")];
    printed.iter().any(|text| significant(text) == significant(&digits))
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
