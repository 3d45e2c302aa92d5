//! Facts about a file, printed as text or JSON. Text from outside never reaches a terminal raw.

use std::fmt::Display;
use std::io::{self, Write};

use serde::{Serialize, Serializer};
use serde_json::Value;

/// Named values, in the order added. Names are `snake_case`.
#[derive(Default)]
pub struct Report(Vec<(&'static str, Value)>);

impl Report {
    pub fn add(&mut self, name: &'static str, value: impl Into<Value>) {
        self.0.push((name, value.into()));
    }

    pub fn count(&self, name: &str) -> Option<u64> {
        self.0.iter().find(|field| field.0 == name)?.1.as_u64()
    }

    /// The first value is the heading. Nulls are left out, and a list gets a line for each item.
    pub fn write_text(&self, out: &mut impl Write) -> io::Result<()> {
        let Some(((_, heading), fields)) = self.0.split_first() else { return Ok(()) };
        writeln!(out, "{}", text(heading))?;
        for (name, value) in fields.iter().filter(|field| !field.1.is_null()) {
            let mut label = name.replace('_', " ");
            for item in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
                writeln!(out, "  {:<20} {}", std::mem::take(&mut label), text(item))?;
            }
        }
        Ok(())
    }
}

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

fn text(value: &Value) -> String {
    match value {
        Value::String(text) => printable(text),
        Value::Number(number) if number.is_f64() => short(number.as_f64().unwrap_or(f64::NAN)),
        Value::Object(fields) => {
            let pairs = fields
                .iter()
                .filter(|(_, value)| {
                    !value.is_null() && value.as_array().is_none_or(|items| !items.is_empty())
                })
                .map(|(name, value)| format!("{} {}", printable(name.replace('_', " ")), text(value)));
            pairs.collect::<Vec<_>>().join(", ")
        }
        Value::Array(items) => items.iter().map(text).collect::<Vec<_>>().join(" or "),
        other => printable(other),
    }
}

/// A number to about three significant digits.
pub fn short(number: f64) -> String {
    match number.abs() {
        1e-3..0.1 => format!("{number:.5}"),
        0.0 | 0.1.. => format!("{number:.2}"),
        _ => format!("{number:.2e}"),
    }
}

/// Escapes control characters, and those that reverse the direction of text.
pub fn printable(text: impl Display) -> String {
    let mut safe = String::new();
    for character in text.to_string().chars() {
        if character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            safe.extend(character.escape_default());
        } else {
            safe.push(character);
        }
    }
    safe
}

/// One line on standard error.
pub fn note(message: impl Display) {
    // With standard error gone there is nobody left to tell.
    let _ = writeln!(io::stderr(), "segfilter: {}", printable(message));
}
