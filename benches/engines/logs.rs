//! 500 Parquet files of logs, with a column for each kind of condition.

use std::path::PathBuf;
use std::sync::Arc;

use datafusion::arrow::array::{
    ArrayRef, Int64Array, ListBuilder, MapBuilder, RecordBatch, StringArray, StringBuilder,
};
use segfilter::parquet::Indexer;

use crate::common::random;
use crate::lake;

pub const FILES: u64 = 500;
pub const ROWS: usize = 10_000;
/// One file in this many has errors: a status of 500, and no `millis`.
const FILES_PER_OUTAGE: u64 = 50;

/// The id of each row, which its tags, attributes and message repeat.
pub fn ids(file: u64) -> impl Iterator<Item = String> {
    random(file).zip(random(!file)).take(ROWS).map(|(high, low)| format!("{high:016x}{low:016x}"))
}

/// Writes and indexes whatever is missing.
pub fn folder() -> PathBuf {
    let folder = lake::write_missing("engines-logs", FILES, batch);
    Indexer::folder(&folder)
        .unwrap()
        .columns(["trace_id", "tags", "attributes", "path"])
        .bounds(["status", "millis"])
        .substrings(["message"])
        .run()
        .unwrap();
    folder
}

fn batch(file: u64) -> RecordBatch {
    let ids: Vec<_> = ids(file).collect();
    let mut tags = ListBuilder::new(StringBuilder::new());
    let mut attributes = MapBuilder::new(None, StringBuilder::new(), StringBuilder::new());
    for id in &ids {
        tags.append_value([Some("web"), Some(&id[..16])]);
        for (key, value) in [("region", "north"), ("user", &id[16..])] {
            attributes.keys().append_value(key);
            attributes.values().append_value(value);
        }
        attributes.append(true).unwrap();
    }
    let has_failed = |row: usize| file.is_multiple_of(FILES_PER_OUTAGE) && row.is_multiple_of(1000);
    let status = (0..ROWS).map(|row| if has_failed(row) { 500 } else { 200 + row as i64 % 3 * 100 });
    let millis =
        (0..ROWS).zip(random(file)).map(|(row, draw)| (!has_failed(row)).then_some(draw as i64 & 1023));
    let text = |of: &dyn Fn(&String) -> String| Arc::new(StringArray::from_iter_values(ids.iter().map(of)));
    RecordBatch::try_from_iter([
        ("trace_id", text(&String::clone) as ArrayRef),
        ("status", Arc::new(Int64Array::from_iter_values(status))),
        ("millis", Arc::new(Int64Array::from_iter(millis))),
        ("path", text(&|id| format!("/tenants/{file:03}/{}", &id[..2]))),
        ("tags", Arc::new(tags.finish())),
        ("attributes", Arc::new(attributes.finish())),
        ("message", text(&|id| format!("request {id} was served from the cache"))),
    ])
    .unwrap()
}
