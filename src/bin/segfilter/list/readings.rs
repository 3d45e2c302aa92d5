//! What else a line or a cell may stand for, if it is padded, quoted or not UTF-8.
//!
//! Nothing in a file says whether its spaces and quotes belong to the keys, nor which older encoding it is
//! in. A guess could lose keys, so every reading counts.

use anyhow::{Result, bail};
use encoding_rs::*;

use super::batch::{Batch, Origin};
use crate::report;

/// Those that spreadsheets and editors save in, around the world.
static OLDER_ENCODINGS: [&Encoding; 20] = [
    WINDOWS_1252,
    WINDOWS_1250,
    WINDOWS_1251,
    WINDOWS_1253,
    WINDOWS_1254,
    WINDOWS_1255,
    WINDOWS_1256,
    WINDOWS_1257,
    WINDOWS_1258,
    WINDOWS_874,
    ISO_8859_2,
    ISO_8859_15,
    KOI8_R,
    IBM866,
    MACINTOSH,
    SHIFT_JIS,
    EUC_JP,
    GB18030,
    BIG5,
    EUC_KR,
];

/// Finds the keys that have other readings, and tells the user of the first.
pub struct Readings {
    /// How to have only the exact keys, until that has been said.
    remedy: Option<&'static str>,
}

impl Readings {
    pub fn new(remedy: &'static str) -> Self {
        Self { remedy: Some(remedy) }
    }

    /// Each other reading with the index of its key. A key's barest reading comes last.
    pub fn of(&mut self, batch: &Batch) -> Vec<(usize, String)> {
        let mut found = Vec::new();
        if matches!(batch.origin, Origin::Values) {
            return found;
        }
        let is_ascii = batch.bytes[..batch.spans.last().map_or(0, |span| span.end)].is_ascii();
        for (index, key) in batch.iter().enumerate() {
            // Nearly every key is let through here.
            let is_plain = |byte: Option<&u8>| byte.is_some_and(|&byte| byte > b',');
            if is_ascii && is_plain(key.first()) && is_plain(key.last()) {
                continue;
            }
            let (fault, readings) = match str::from_utf8(key) {
                Ok(text) => (if trimmed(text) == text { "quoted" } else { "padded" }, barer(text)),
                Err(_) => ("not UTF-8", decoded(key)),
            };
            if let Some(remedy) = self.remedy.take_if(|_| !readings.is_empty() || fault == "not UTF-8") {
                let (other, cure) = match fault {
                    "quoted" => ("without their quotes", "remove the quotes, or name the file .csv"),
                    "padded" => ("without their padding", "trim them"),
                    _ => ("in the common older encodings", "save the file as UTF-8"),
                };
                let place = batch.place(index);
                report::note(format_args!(
                    "{place} is {fault}. Such keys count both as they are and {other}: {cure}{remedy}"
                ));
            }
            found.extend(readings.into_iter().map(|reading| (index, reading)));
        }
        found
    }
}

/// Fails on a range whose bounds could be read otherwise. Each reading of one bound would pair with each of
/// the other, and most such ranges would be nobody's.
pub fn refuse_unclear_ranges(batch: &Batch) -> Result<()> {
    if matches!(batch.origin, Origin::Values) {
        return Ok(());
    }
    for (index, line) in batch.iter().enumerate() {
        for bound in line.split(|&byte| byte == b'\t') {
            let fault = match str::from_utf8(bound) {
                Ok(text) if trimmed(text) != text => "padded: trim it",
                Ok(text) if unquoted(text).is_some() => "quoted: remove the quotes",
                Ok(_) => continue,
                Err(_) => "not UTF-8: save the file as UTF-8",
            };
            bail!(
                "{} has a bound that is {fault}, or give --keys text to take it as it is",
                batch.place(index)
            );
        }
    }
    Ok(())
}

/// Without spaces, also those that text from a web page hides.
fn trimmed(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{200b}' | '\u{feff}'))
}

/// Also from a list in SQL or JSON, with its comma, and from the `="007"` that keeps Excel off a number.
fn unquoted(text: &str) -> Option<String> {
    let text = text.trim_suffix(',').trim_prefix('=');
    [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')].into_iter().find_map(|(open, close)| {
        let inner = text.strip_circumfix(open, close)?;
        Some(inner.replace(&format!("{close}{close}"), &close.to_string()))
    })
}

/// The text after each step that changes it: trimming, unquoting and trimming again.
fn barer(text: &str) -> Vec<String> {
    let mut steps = Vec::from_iter((trimmed(text) != text).then(|| trimmed(text).to_owned()));
    if let Some(inner) = unquoted(trimmed(text)) {
        // JSON has escapes of its own.
        steps.extend(serde_json::from_str::<String>(trimmed(text).trim_end_matches(',')).ok());
        steps.extend([inner.clone(), trimmed(&inner).to_owned()]);
    }
    steps.dedup();
    steps.retain(|step| !step.is_empty());
    steps
}

fn decoded(key: &[u8]) -> Vec<String> {
    let mut texts: Vec<_> = OLDER_ENCODINGS
        .iter()
        .filter_map(|encoding| encoding.decode_without_bom_handling_and_without_replacement(key))
        .collect();
    texts.sort_unstable();
    texts.dedup();
    texts.iter().flat_map(|text| [text.to_string()].into_iter().chain(barer(text))).collect()
}
