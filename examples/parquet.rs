//! Indexes a folder of Parquet files, and reads only the row groups that can hold a value.
//!
//! `cargo run --example parquet` makes a small folder of its own.
//! `cargo run --example parquet -- DIR COLUMN TEXT` looks for a string in a top-level column of yours.

use std::error::Error;
use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;

use parquet::data_type::{ByteArray, ByteArrayType};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::file::writer::SerializedFileWriter;
use parquet::record::Field;
use parquet::schema::parser::parse_message_type;
use segfilter::parquet::{Index, Indexer, Predicate};

fn main() -> Result<(), Box<dyn Error>> {
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [folder, column, text] => find(Path::new(folder), column, text),
        [] => {
            let scratch = tempfile::tempdir()?;
            let folder = scratch.path().join("traces");
            write_traces(&folder)?;
            find(&folder, "trace_id", &trace_id(12_345))
        }
        _ => Err("usage: parquet [DIR COLUMN TEXT]".into()),
    }
}

fn find(folder: &Path, column: &str, text: &str) -> Result<(), Box<dyn Error>> {
    Indexer::folder(folder)?.columns([column]).run()?;
    let pruning = Index::folder(folder)?.prune(&Predicate::equals(column, text))?;

    let (wanted, mut read) = (Field::Str(text.into()), 0);
    for candidate in pruning.candidates {
        let reader = SerializedFileReader::new(File::open(folder.join(&candidate.path))?)?;
        for row_group in candidate.row_groups.unwrap_or_else(|| (0..reader.num_row_groups()).collect()) {
            read += 1;
            // A candidate only may hold the value, so the rows are still compared.
            for row in reader.get_row_group(row_group)?.get_row_iter(None)? {
                let row = row?;
                if row
                    .get_column_iter()
                    .any(|(name, value)| name.eq_ignore_ascii_case(column) && *value == wanted)
                {
                    println!("{}, row group {row_group}: {row}", candidate.path);
                }
            }
        }
    }
    println!("read {read} of {} row groups", pruning.row_groups);
    Ok(())
}

/// Scattered, so that each row group's minimum and maximum say nothing.
fn trace_id(row: u64) -> String {
    format!("{:016x}", row.wrapping_mul(0x9E37_79B9_7F4A_7C15))
}

fn write_traces(folder: &Path) -> Result<(), Box<dyn Error>> {
    fs::create_dir(folder)?;
    let schema = Arc::new(parse_message_type("message trace { required binary trace_id (STRING); }")?);
    let mut ids = (0..).map(|row| ByteArray::from(trace_id(row).into_bytes()));
    for number in 0..20 {
        let file = File::create(folder.join(format!("part-{number:02}.parquet")))?;
        let mut writer = SerializedFileWriter::new(file, schema.clone(), Arc::default())?;
        for _ in 0..4 {
            let mut row_group = writer.next_row_group()?;
            while let Some(mut column) = row_group.next_column()? {
                let values: Vec<_> = ids.by_ref().take(500).collect();
                column.typed::<ByteArrayType>().write_batch(&values, None, None)?;
                column.close()?;
            }
            row_group.close()?;
        }
        writer.close()?;
    }
    Ok(())
}
