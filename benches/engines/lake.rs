//! 1,000 Parquet files of traces, with embedded Bloom filters on `trace_id`.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use datafusion::parquet::arrow::ArrowWriter;
use datafusion::parquet::basic::Compression;
use datafusion::parquet::file::properties::WriterProperties;
use rayon::prelude::*;
use segfilter::parquet::Indexer;

use crate::common::random;

pub const FILES: u64 = 1000;
pub const ROWS: usize = 20_000;
pub const INDEXED: [&str; 2] = ["trace_id", "status"];
const GROUP_ROWS: usize = 5000;

pub fn trace_ids(file: u64) -> impl Iterator<Item = String> {
    random(file).take(ROWS).map(|id| format!("{id:016x}"))
}

pub fn file_name(file: u64) -> String {
    format!("{file:04}.parquet")
}

/// Writes and indexes whatever is missing.
pub fn folder() -> PathBuf {
    let folder = write_missing("engines-traces", FILES, batch);
    Indexer::folder(&folder).unwrap().columns(INDEXED).run().unwrap();
    folder
}

/// A folder of one file for each batch, which later runs find again under the target folder.
pub fn write_missing(name: &str, files: u64, batch: fn(u64) -> RecordBatch) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::create_dir_all(&folder).unwrap();
    (0..files).into_par_iter().for_each(|file| {
        let path = folder.join(file_name(file));
        if !path.exists() {
            let unfinished = path.with_extension("tmp");
            write_batch(&unfinished, &batch(file));
            fs::rename(unfinished, path).unwrap();
        }
    });
    folder
}

fn batch(file: u64) -> RecordBatch {
    let numbers = |values: &mut dyn Iterator<Item = u64>| {
        Arc::new(Int64Array::from_iter_values(values.take(ROWS).map(|value| value as i64))) as ArrayRef
    };
    RecordBatch::try_from_iter([
        ("trace_id", Arc::new(StringArray::from_iter_values(trace_ids(file))) as ArrayRef),
        ("at", numbers(&mut (file * ROWS as u64..))),
        ("status", numbers(&mut random(!file).map(|draw| 200 + draw % 4 * 100))),
        ("millis", numbers(&mut random(!file).map(|draw| draw >> 54))),
    ])
    .unwrap()
}

/// With Bloom filters on `trace_id`.
pub fn write_batch(path: &Path, batch: &RecordBatch) {
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_max_row_group_row_count(Some(GROUP_ROWS))
        .set_column_dictionary_enabled("trace_id".into(), false)
        .set_column_bloom_filter_fpp("trace_id".into(), 0.01)
        .set_column_bloom_filter_max_ndv("trace_id".into(), GROUP_ROWS as u64);
    let mut writer =
        ArrowWriter::try_new(File::create(path).unwrap(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(batch).unwrap();
    writer.close().unwrap();
}
