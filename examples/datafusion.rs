//! Writes a folder of Parquet files, indexes it, and looks a row up in SQL.
//!
//! `cargo run --features datafusion --example datafusion`

use datafusion::prelude::SessionContext;
use segfilter::parquet::Indexer;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let scratch = tempfile::tempdir()?;
    let folder = format!("{}/orders/", scratch.path().display());
    let context = SessionContext::new();
    // Every day's ids span the whole range, so minima and maxima rule out no file.
    let orders = "SELECT value * 7919 % 100003 AS id, value / 10000 AS day FROM range(100000)";
    let copy = format!("COPY ({orders}) TO '{folder}' STORED AS PARQUET PARTITIONED BY (day)");
    context.sql(&copy).await?.collect().await?;

    Indexer::folder(&folder)?.columns(["id"]).run()?;
    segfilter::datafusion::register(&context, "orders", &folder).await?;

    let lookup = "SELECT id, day FROM orders WHERE id = 4242";
    context.sql(lookup).await?.show().await?;
    context.sql(&format!("EXPLAIN FORMAT TREE {lookup}")).await?.show().await?;
    Ok(())
}
