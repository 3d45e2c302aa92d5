//! Every answer is compared with that of a stock listing table in a session of its own.

mod differential;
mod scans;

use std::path::PathBuf;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch};
use datafusion::arrow::util::display::array_value_to_string;
use datafusion::error::Result;
use datafusion::parquet::arrow::ArrowWriter;
use datafusion::parquet::file::properties::WriterProperties;
use datafusion::prelude::{ParquetReadOptions, SessionConfig, SessionContext};
use segfilter::parquet::Indexer;
use tempfile::TempDir;

const GROUP_ROWS: usize = 10;

fn parquet_file(columns: Vec<(&str, ArrayRef)>) -> Vec<u8> {
    let batch = RecordBatch::try_from_iter_with_nullable(
        columns.into_iter().map(|(name, array)| (name, array, true)),
    );
    let batch = batch.unwrap();
    let properties = WriterProperties::builder().set_max_row_group_row_count(Some(GROUP_ROWS));
    let properties = properties.set_dictionary_enabled(false).build();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

struct Lake(TempDir);

impl Lake {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self) -> PathBuf {
        self.0.path().join("the data")
    }

    fn write(&self, file: &str, columns: Vec<(&str, ArrayRef)>) {
        let path = self.path().join(file);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, parquet_file(columns)).unwrap();
    }

    fn index(&self, columns: &[&str]) {
        let report = Indexer::folder(self.path()).unwrap().columns(columns.iter().copied()).run().unwrap();
        assert_eq!(report.unreadable, []);
    }

    async fn tables(&self, config: SessionConfig, options: ParquetReadOptions<'_>) -> Tables {
        let [indexed, stock] = [(); 2].map(|()| SessionContext::new_with_config(config.clone()));
        let path = self.path().into_string().unwrap();
        segfilter::datafusion::register_with(&indexed, "t", &path, None, options.clone()).await.unwrap();
        stock.register_parquet("t", &path, options).await.unwrap();
        Tables { indexed, stock }
    }
}

/// Two sessions, each with the table `t`.
struct Tables {
    indexed: SessionContext,
    stock: SessionContext,
}

impl Tables {
    /// Returns the rows that both give.
    async fn agree(&self, sql: &str) -> Vec<String> {
        let mut both = [rows(&self.indexed, sql).await, rows(&self.stock, sql).await]
            .map(|rows| rows.unwrap_or_else(|error| panic!("{sql}: {error}")));
        if !sql.contains("ORDER BY") {
            both.iter_mut().for_each(|rows| rows.sort());
        }
        let [indexed, stock] = both;
        assert_eq!(indexed, stock, "{sql}");
        stock
    }
}

async fn rows(context: &SessionContext, sql: &str) -> Result<Vec<String>> {
    let batches = context.sql(sql).await?.collect().await?;
    let row = |batch: &RecordBatch, row| {
        let cells = batch.columns().iter().map(|column| array_value_to_string(column, row).unwrap());
        cells.collect::<Vec<_>>().join("|")
    };
    Ok(batches.iter().flat_map(|batch| (0..batch.num_rows()).map(move |at| row(batch, at))).collect())
}

async fn explain(context: &SessionContext, sql: &str) -> String {
    rows(context, &format!("EXPLAIN {sql}")).await.unwrap().join("\n")
}

/// The number that follows `name=` in a plan, or 0.
fn count(plan: &str, name: &str) -> usize {
    let Some((_, rest)) = plan.split_once(&format!("{name}=")) else { return 0 };
    rest.split(|letter: char| !letter.is_ascii_digit()).next().unwrap().parse().unwrap()
}

fn array(array: impl datafusion::arrow::array::Array + 'static) -> ArrayRef {
    Arc::new(array)
}
