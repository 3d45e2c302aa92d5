//! A listing table that asks the index which files and row groups to scan.

use std::sync::Arc;

use ::datafusion::arrow::datatypes::SchemaRef;
use ::datafusion::catalog::{ScanArgs, ScanResult, Session, TableProvider};
use ::datafusion::common::{Statistics, project_schema};
use ::datafusion::datasource::listing::helpers::pruned_partition_list;
use ::datafusion::datasource::listing::{ListingTable, ListingTableUrl, PartitionedFile};

use ::datafusion::datasource::physical_plan::{FileGroup, FileScanConfigBuilder};
use ::datafusion::datasource::table_schema::TableSchemaBuilder;
use ::datafusion::error::Result;
use ::datafusion::logical_expr::dml::InsertOp;
use ::datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use ::datafusion::physical_plan::ExecutionPlan;
use ::datafusion::physical_plan::empty::EmptyExec;
use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt};

use super::exec::SegfilterExec;
use super::indexed_folder::IndexedFolder;
use super::skipped::{Skipped, candidate};
use crate::parquet::SourceFile;

#[derive(Debug)]
pub(super) struct IndexedTable {
    /// Plans whatever the index cannot help with.
    stock: ListingTable,
    /// The table's columns without the partition columns, which come last.
    file_schema: SchemaRef,
    folder: Arc<IndexedFolder>,
}

impl IndexedTable {
    pub fn new(stock: ListingTable, folder: IndexedFolder) -> Result<Self> {
        let stored = stock.schema().fields().len() - stock.options().table_partition_cols.len();
        let file_schema = Arc::new(stock.schema().project(&Vec::from_iter(0..stored))?);
        Ok(Self { stock, file_schema, folder: Arc::new(folder) })
    }

    fn url(&self) -> &ListingTableUrl {
        &self.stock.table_paths()[0]
    }

    /// By default a session keeps its first listing for ever. Every query of this table sees the folder as it
    /// is instead, so that a lookup cannot skip a file that has changed, and all queries agree. It returns
    /// the files that it has just found unchanged.
    async fn renew_listing(&self, state: &dyn Session) -> Result<Vec<SourceFile>> {
        let cache = state.runtime_env().cache_manager.get_list_files_cache();
        if cache.as_ref().is_some_and(|cache| cache.cache_ttl().is_some()) {
            return Ok(Vec::new());
        }
        let (Some(cache), Some(table)) = (cache, self.url().get_table_ref()) else { return Ok(Vec::new()) };
        let store = state.runtime_env().object_store(self.url())?;
        let (cache, store) = (&cache, &store);
        let list_again = || async move {
            cache.drop_table_entries(table)?;
            let files =
                self.url().list_all_files(state, &**store, &self.stock.options().file_extension).await?;
            files.try_collect::<Vec<_>>().await.map(drop)
        };
        self.folder.if_changed(list_again).await
    }

    /// Whether a join on one of these columns could use the index.
    fn may_get_join_keys(&self, state: &dyn Session, projection: Option<&[usize]>) -> bool {
        let fields = self.file_schema.fields().iter().enumerate();
        let mut fields = fields.filter(|(position, _)| projection.is_none_or(|some| some.contains(position)));
        state.config_options().optimizer.enable_join_dynamic_filter_pushdown
            && fields.any(|(_, field)| self.folder.is_indexed(field.name()))
    }

    /// The files that the filters on partition columns leave.
    async fn list(&self, state: &dyn Session, filters: &[Expr]) -> Result<Vec<PartitionedFile>> {
        let support = self.supports_filters_pushdown(&Vec::from_iter(filters))?;
        let on_partitions =
            filters.iter().zip(support).filter(|(_, support)| *support == TableProviderFilterPushDown::Exact);
        let filters: Vec<_> = on_partitions.map(|(filter, _)| filter.clone()).collect();
        let (store, options) = (state.runtime_env().object_store(self.url())?, self.stock.options());
        let (extension, columns) = (&options.file_extension, &options.table_partition_cols);
        pruned_partition_list(state, &*store, self.url(), &filters, extension, columns)
            .await?
            .try_collect()
            .await
    }

    /// Gives each file the statistics and the order that DataFusion plans with.
    async fn describe(
        &self,
        state: &dyn Session,
        files: Vec<PartitionedFile>,
    ) -> Result<Vec<PartitionedFile>> {
        let (store, format) = (&state.runtime_env().object_store(self.url())?, &self.stock.options().format);
        let described = futures::stream::iter(files).map(|file| async move {
            if !state.config().collect_statistics() {
                return Ok(file.with_statistics(Arc::new(Statistics::new_unknown(&self.file_schema))));
            }
            let schema = self.file_schema.clone();
            let footer = format.infer_stats_and_ordering(state, store, schema, &file.object_meta).await?;
            Ok(file.with_statistics(Arc::new(footer.statistics)).with_ordering(footer.ordering))
        });
        described
            .boxed()
            .buffered(state.config_options().execution.meta_fetch_concurrency.get())
            .try_collect()
            .await
    }

    async fn scan_files(
        &self,
        state: &dyn Session,
        projection: Option<&[usize]>,
        files: Vec<PartitionedFile>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let (schema, format) = (self.schema(), &self.stock.options().format);
        if files.is_empty() {
            return Ok(Arc::new(EmptyExec::new(project_schema(&schema, projection.as_ref())?)));
        }
        let files = self.describe(state, files).await?;
        let statistics =
            Statistics::try_merge_iter(files.iter().filter_map(|file| file.statistics.as_deref()), &schema)?;
        let groups = FileGroup::new(files).split_files(state.config().target_partitions());
        let partition_columns = schema.fields()[self.file_schema.fields().len()..].to_vec();
        let columns =
            TableSchemaBuilder::from(&self.file_schema).with_table_partition_cols(partition_columns);
        let config =
            FileScanConfigBuilder::new(self.url().object_store(), format.file_source(columns.build()))
                .with_output_ordering(
                    self.stock.try_create_output_ordering(state.execution_props(), &groups)?,
                )
                .with_file_groups(groups)
                // They count the row groups that are skipped too.
                .with_statistics(statistics.to_inexact())
                .with_projection_indices(projection.map(<[usize]>::to_vec))?;
        format.create_physical_plan(state, config.build()).await
    }
}

#[async_trait]
impl TableProvider for IndexedTable {
    fn schema(&self) -> SchemaRef {
        self.stock.schema()
    }

    fn table_type(&self) -> TableType {
        self.stock.table_type()
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> Result<Vec<TableProviderFilterPushDown>> {
        self.stock.supports_filters_pushdown(filters)
    }

    fn supports_skip_pushdown(&self) -> bool {
        self.stock.supports_skip_pushdown()
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&[usize]>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let just_seen = self.renew_listing(state).await?;
        let above = |scan, skipped| SegfilterExec::above(scan, &self.folder, &self.file_schema, skipped);
        if self.folder.predicate(&self.file_schema, filters).is_none() {
            let scan = self.stock.scan(state, projection, filters, limit).await?;
            return Ok(if self.may_get_join_keys(state, projection) { above(scan, None) } else { scan });
        }
        let files = self.list(state, filters).await?;
        let (files, selections) =
            self.folder.select(state.runtime_env(), &self.file_schema, filters, files, just_seen).await?;
        let skipped = Skipped::of(&selections);
        if skipped.is_nothing() {
            return Ok(above(self.stock.scan(state, projection, filters, limit).await?, Some(skipped)));
        }
        let candidates = files.into_iter().zip(selections).filter_map(candidate).collect();
        Ok(above(self.scan_files(state, projection, candidates).await?, Some(skipped)))
    }

    async fn scan_with_args<'a>(&self, state: &dyn Session, args: ScanArgs<'a>) -> Result<ScanResult> {
        // The planner pushes an offset down only where no filter on a stored column is left.
        if args.skip().is_some() {
            self.renew_listing(state).await?;
            return self.stock.scan_with_args(state, args).await;
        }
        Ok(self
            .scan(state, args.projection(), args.filters().unwrap_or_default(), args.limit())
            .await?
            .into())
    }

    async fn insert_into(
        &self,
        state: &dyn Session,
        input: Arc<dyn ExecutionPlan>,
        operation: InsertOp,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        self.stock.insert_into(state, input, operation).await
    }
}
