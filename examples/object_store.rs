//! Indexes Parquet files in an object store, and finds the one that has a value.
//!
//! `cargo run --features object-store --example object_store` uses a store in memory. With the arguments
//! `s3://BUCKET/FOLDER COLUMN CONDITION` it indexes that folder, with the settings in `AWS_*`.

use std::error::Error;
use std::sync::Arc;

use object_store::ObjectStoreExt;
use object_store::memory::InMemory;
use parquet::data_type::Int64Type;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use segfilter::object_store::RemoteFolder;
use segfilter::parquet::Predicate;

fn main() -> Result<(), Box<dyn Error>> {
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [] => look_up(&sample_folder()?, "id", "id = 4242"),
        [url, column, condition] => look_up(&RemoteFolder::from_url(url)?, column, condition),
        _ => Err("give a URL, a column and a condition, or nothing".into()),
    }
}

fn look_up(folder: &RemoteFolder, column: &str, condition: &str) -> Result<(), Box<dyn Error>> {
    let report = folder.indexer()?.columns([column]).run()?;
    println!("indexed {} files into {}", report.indexed, folder.index_folder()?.url());
    for file in folder.index()?.prune(&Predicate::parse(condition)?)?.candidates {
        println!("{condition}: read {}, row groups {:?}", folder.url_of(&file.path), file.row_groups);
    }
    Ok(())
}

#[tokio::main]
async fn sample_folder() -> Result<RemoteFolder, Box<dyn Error>> {
    let store = Arc::new(InMemory::new());
    let schema = Arc::new(parse_message_type("message order { required int64 id; }")?);
    for file in 0..10 {
        let mut writer = SerializedFileWriter::new(Vec::new(), schema.clone(), Arc::default())?;
        let mut row_group = writer.next_row_group()?;
        let mut column = row_group.next_column()?.ok_or("the schema has no column")?;
        column.typed::<Int64Type>().write_batch(&Vec::from_iter((file..10_000).step_by(10)), None, None)?;
        column.close()?;
        row_group.close()?;
        store.put(&format!("orders/{file}.parquet").into(), writer.into_inner()?.into()).await?;
    }
    Ok(RemoteFolder::new(store, "memory:///orders")?)
}
