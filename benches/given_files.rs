//! Lookups through the library among 100,000 Parquet files that are given as a list.
//!
//! The files are made on demand, since such a lookup never touches them. The index is on disk.

mod common;

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use parquet::data_type::Int64Type;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use segfilter::parquet::{Bytes, Index, Indexer, Predicate, Source, SourceFile};
use segfilter::{Result, catalog};

const FILES: u64 = 100_000;
const ROWS: usize = 20;
const LOOKUPS: u64 = 1000;

fn path(file: u64) -> String {
    format!("day={}/part-{file}.parquet", file / 1000)
}

fn ids(file: u64) -> Vec<i64> {
    common::random(file).take(ROWS).map(u64::cast_signed).collect()
}

fn content(file: u64) -> Bytes {
    let schema = parse_message_type("message m { required int64 id; }").unwrap();
    let mut writer = SerializedFileWriter::new(Vec::new(), schema.into(), Default::default()).unwrap();
    let mut row_group = writer.next_row_group().unwrap();
    let mut column = row_group.next_column().unwrap().unwrap();
    column.typed::<Int64Type>().write_batch(&ids(file), None, None).unwrap();
    column.close().unwrap();
    row_group.close().unwrap();
    writer.into_inner().unwrap().into()
}

/// A file's identity is its number.
struct Generated;

impl Source for Generated {
    fn location(&self) -> String {
        "generated".into()
    }

    fn list(&self) -> Result<Vec<SourceFile>> {
        Ok((0..FILES)
            .map(|file| SourceFile::new(path(file), content(file).len() as u64, file.to_string()))
            .collect())
    }

    fn read(&self, file: &SourceFile, range: Range<u64>) -> Result<Bytes> {
        Ok(content(file.identity.parse().unwrap()).slice(range.start as usize..range.end as usize))
    }
}

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let storage = Arc::new(catalog::Folder::new(&folder));
    Indexer::new(Arc::new(Generated), storage.clone()).columns(["id"]).run()?;
    let paths: Vec<_> = (0..FILES).map(path).collect();

    let clock = Instant::now();
    let index = Index::open(Arc::new(Generated), storage)?.files(&paths)?;
    println!("opening the index and giving it the list: {:.1?}", clock.elapsed());
    let files = (0..LOOKUPS).map(|lookup| lookup * (FILES / LOOKUPS));
    let lookups: Vec<_> = files.map(|file| (path(file), format!("id = {}", ids(file)[7]))).collect();
    let clock = Instant::now();
    for (path, sql) in &lookups {
        assert!(index.prune(&Predicate::parse(sql)?)?.candidates.iter().any(|file| file.path == *path));
    }
    let millis = clock.elapsed().as_secs_f64() * 1e3 / LOOKUPS as f64;
    common::at_most("100,000 given files, milliseconds to parse a condition and look it up", millis, 1.0);
    Ok(())
}
