//! What writers add to a footer, and readers act on.
//!
//! Arrow, Spark, pandas and GeoParquet each keep a schema of their own among a file's key-value pairs, and
//! by it a reader may see other values than the stored ones. A column is trusted only if everything that
//! these say of it is known to leave its values as they are. Keys outside their namespaces are users' labels.

mod arrow;
mod pandas;
mod spark;

use parquet::file::metadata::FileMetaData;
use serde_json::Value;

use super::schema::{Schema, distrust};
use crate::parquet::value::column_type::ColumnType;
use crate::parquet::value::stored_type::{Layout, StoredType};

/// Records in `schema` what the footer says of each column.
pub fn review(metadata: &FileMetaData, schema: &mut Schema) {
    let pairs = metadata.key_value_metadata().into_iter().flatten();
    let pairs: Vec<_> = pairs.map(|pair| (&*pair.key, pair.value.as_deref().unwrap_or_default())).collect();
    for &(key, value) in &pairs {
        let json = || serde_json::from_str::<Value>(value).ok();
        let understood = match key {
            "ARROW:schema" => arrow::review(value, schema),
            "pandas" => json().and_then(|json| pandas::review(&json, schema)),
            spark::SCHEMA_KEY => json().and_then(|json| spark::review(&json, "", schema)),
            "geo" => json().and_then(|json| review_geometry(&json, schema)),
            // Hive's word for the Julian calendar.
            "writer.date.proleptic" if value != "true" => {
                schema.amend_all(mark_julian);
                continue;
            }
            _ => (!key.starts_with("ARROW:") && !spark::is_unknown_key(key)).then_some(()),
        };
        if understood.is_none() {
            schema.amend_all(distrust);
        }
    }
    spark::review_calendar(&pairs, schema);
}

/// Readers compare geometries with text such as `POINT (1 2)`, and the file stores bytes or coordinates.
fn review_geometry(geo: &Value, schema: &mut Schema) -> Option<()> {
    geo["columns"].as_object()?.keys().for_each(|name| schema.distrust(name));
    Some(())
}

fn mark_julian(stored: &mut StoredType) {
    stored.julian =
        matches!(stored.column_type, ColumnType::Date | ColumnType::Timestamp { .. } | ColumnType::Int96);
}

/// What another schema says that a column holds.
enum Claim<T> {
    Flat(T),
    List(T),
    Map(T, T),
}

impl<T> Claim<T> {
    /// Keeps the column trusted if it is laid out as claimed, and if `agrees` for each of its chunks.
    fn check(&self, name: &str, schema: &mut Schema, agrees: impl Fn(&T, &mut StoredType) -> bool) {
        let mut is_true = true;
        let agrees =
            |claim, stored: &mut StoredType| stored.column_type == ColumnType::Null || agrees(claim, stored);
        schema.amend(name, |layout| {
            is_true &= match (self, layout) {
                (Self::Flat(claim), Layout::Flat(stored)) | (Self::List(claim), Layout::List(stored)) => {
                    agrees(claim, stored)
                }
                (Self::Map(key, value), Layout::Map(own_key, own_value)) => {
                    agrees(key, own_key) && agrees(value, own_value)
                }
                _ => false,
            }
        });
        if !is_true {
            schema.distrust(name);
        }
    }
}

/// The first three numbers of a version such as `3.5.0-amzn`, with 0 for any that is missing.
pub fn version(text: &str) -> [u32; 3] {
    let mut numbers = text.split(|letter: char| !letter.is_ascii_digit());
    [0; 3].map(|_| numbers.next().and_then(|number| number.parse().ok()).unwrap_or(0))
}
