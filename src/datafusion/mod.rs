//! Indexed Parquet folders as [DataFusion](::datafusion) tables.
//!
//! ```no_run
//! # async fn lookup() -> datafusion::error::Result<()> {
//! let context = datafusion::prelude::SessionContext::new();
//! segfilter::datafusion::register(&context, "traces", "s3://lake/traces").await?;
//! context.sql("SELECT * FROM traces WHERE trace_id = '4bf92f35'").await?.show().await
//! # }
//! ```

mod exec;
mod indexed_folder;
mod join_keys;
mod predicate;
mod skipped;
mod table;
mod types;

use std::sync::Arc;

use ::datafusion::arrow::datatypes::DataType;
use ::datafusion::common::TableReference;
use ::datafusion::datasource::file_format::options::ReadOptions;
use ::datafusion::datasource::listing::{ListingTable, ListingTableConfig};
use ::datafusion::datasource::physical_plan::wrap_partition_type_in_dict;
use ::datafusion::error::{DataFusionError, Result};
use ::datafusion::prelude::{ParquetReadOptions, SessionContext};

use indexed_folder::IndexedFolder;
use table::IndexedTable;

/// Registers a Parquet folder, by path or URL, as a table that uses the index beside it.
///
/// The schema and the Hive partition columns are inferred. A URL uses the store that the session has for
/// it, or else registers one with the settings in the environment. A missing or damaged index is an error.
pub async fn register(context: &SessionContext, name: impl Into<TableReference>, folder: &str) -> Result<()> {
    register_with(context, name, folder, None, ParquetReadOptions::default()).await
}

/// [`register`], with the path or URL of an index that is kept elsewhere, and with DataFusion's options:
/// a schema, typed partition columns, a sort order or another file extension.
pub async fn register_with(
    context: &SessionContext,
    name: impl Into<TableReference>,
    folder: &str,
    index: Option<&str>,
    options: ParquetReadOptions<'_>,
) -> Result<()> {
    let (name, state) = (name.into(), context.state());
    let folder = IndexedFolder::open(state.runtime_env(), folder, index).await?;
    let url = folder.url().clone().with_table_ref(name.clone());

    let mut listing = options.to_listing_options(state.config(), state.default_table_options());
    if listing.table_partition_cols.is_empty()
        && state.config_options().execution.listing_table_factory_infer_partitions
    {
        let names = listing.infer_partitions(&state, &url).await?;
        let typed = names.into_iter().map(|name| (name, wrap_partition_type_in_dict(DataType::Utf8)));
        listing = listing.with_table_partition_cols(typed.collect());
    }
    let schema = match options.schema {
        Some(schema) => Arc::new(schema.clone()),
        None => listing.infer_schema(&state, &url).await?,
    };
    let stock = ListingTable::try_new(
        ListingTableConfig::new(url).with_listing_options(listing).with_schema(schema),
    )?
    .with_cache(state.runtime_env().cache_manager.get_file_statistic_cache());
    context.register_table(name, Arc::new(IndexedTable::new(stock, folder)?))?;
    Ok(())
}

impl From<crate::Error> for DataFusionError {
    fn from(error: crate::Error) -> Self {
        Self::External(Box::new(error))
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/datafusion.md")]
struct Manual;
