//! The step in a plan that shows what the index skipped, and that skips more once a join's keys are known.

use std::fmt;
use std::sync::Arc;

use ::datafusion::arrow::datatypes::SchemaRef;
use ::datafusion::common::Statistics;
use ::datafusion::common::tree_node::TreeNodeRecursion;
use ::datafusion::config::ConfigOptions;
use ::datafusion::datasource::physical_plan::FileScanConfig;
use ::datafusion::datasource::source::DataSourceExec;
use ::datafusion::error::{DataFusionError, Result};
use ::datafusion::execution::{SendableRecordBatchStream, TaskContext};
use ::datafusion::physical_expr::DynamicFilterTracking;
use ::datafusion::physical_expr::{PhysicalExpr, PhysicalSortExpr};
use ::datafusion::physical_plan::execution_plan::CardinalityEffect;
use ::datafusion::physical_plan::filter_pushdown::{
    ChildPushdownResult, FilterDescription, FilterPushdownPhase, FilterPushdownPropagation,
};
use ::datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, MetricBuilder, MetricsSet};
use ::datafusion::physical_plan::projection::ProjectionExec;
use ::datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use ::datafusion::physical_plan::{
    ChildStats, DisplayAs, DisplayFormatType, ExecutionPlan, LimitBehavior, PlanProperties,
    SortOrderPushdownResult, StatisticsArgs,
};
use futures::TryStreamExt;
use tokio::sync::OnceCell;

use super::indexed_folder::IndexedFolder;
use super::join_keys;
use super::skipped::Skipped;

/// Stands above a scan. Rows pass up through it, and every pushdown passes down.
#[derive(Debug)]
pub(super) struct SegfilterExec {
    scan: Arc<dyn ExecutionPlan>,
    folder: Arc<IndexedFolder>,
    file_schema: SchemaRef,
    /// What the query's own condition skipped, if it could use the index.
    skipped: Option<Skipped>,
    /// The scan that a join's keys leave, which all partitions share.
    narrowed: Arc<OnceCell<Arc<dyn ExecutionPlan>>>,
    metrics: ExecutionPlanMetricsSet,
}

impl SegfilterExec {
    pub fn above(
        scan: Arc<dyn ExecutionPlan>,
        folder: &Arc<IndexedFolder>,
        file_schema: &SchemaRef,
        skipped: Option<Skipped>,
    ) -> Arc<dyn ExecutionPlan> {
        let (folder, file_schema) = (folder.clone(), file_schema.clone());
        Arc::new(Self {
            scan,
            folder,
            file_schema,
            skipped,
            narrowed: Arc::default(),
            metrics: Default::default(),
        })
    }

    fn with_scan(&self, scan: Arc<dyn ExecutionPlan>) -> Arc<dyn ExecutionPlan> {
        Self::above(scan, &self.folder, &self.file_schema, self.skipped)
    }

    /// Whether something above may yet tell the scan which rows it needs.
    fn has_dynamic_filter(&self) -> bool {
        let source = self.scan.downcast_ref::<DataSourceExec>().map(DataSourceExec::data_source);
        let filter =
            source.and_then(|source| source.downcast_ref::<FileScanConfig>()?.file_source().filter());
        filter.is_some_and(|filter| DynamicFilterTracking::classify(&filter).contains_dynamic_filter())
    }
}

impl DisplayAs for SegfilterExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (title, gap) = match format {
            DisplayFormatType::TreeRender => ("", "\n"),
            DisplayFormatType::Default | DisplayFormatType::Verbose => ("SegfilterExec: ", ", "),
        };
        let Some(Skipped { files, all_files, row_groups, indexed_row_groups, unindexed_files }) =
            self.skipped
        else {
            return write!(f, "{title}waits_for=join keys");
        };
        write!(f, "{title}files_skipped={files}/{all_files}{gap}")?;
        write!(
            f,
            "row_groups_skipped={row_groups}/{indexed_row_groups}{gap}files_unindexed={unindexed_files}"
        )
    }
}

impl ExecutionPlan for SegfilterExec {
    fn name(&self) -> &str {
        Self::static_name()
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.scan.properties()
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        vec![&self.scan]
    }

    fn with_new_children(
        self: Arc<Self>,
        children: Vec<Arc<dyn ExecutionPlan>>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let [scan] = ::datafusion::common::utils::take_function_args(self.name(), children)?;
        Ok(self.with_scan(scan))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        if !self.has_dynamic_filter() {
            return self.scan.execute(partition, context);
        }
        let (scan, folder, file_schema) = (self.scan.clone(), self.folder.clone(), self.file_schema.clone());
        let (narrowed, metrics) = (self.narrowed.clone(), self.metrics.clone());
        // A join asks for these rows only once it has its keys.
        let rows = futures::stream::once(async move {
            let narrow = async || {
                let found = join_keys::narrow(&scan, &folder, &file_schema, &context.runtime_env()).await?;
                let (scan, skipped) = found.unwrap_or((scan.clone(), Skipped::default()));
                MetricBuilder::new(&metrics)
                    .global_counter("row_groups_skipped_by_join")
                    .add(skipped.row_groups);
                Ok::<_, DataFusionError>(scan)
            };
            narrowed.get_or_try_init(narrow).await?.execute(partition, context.clone())
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), rows.try_flatten())))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn maintains_input_order(&self) -> Vec<bool> {
        vec![true]
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        vec![false]
    }

    fn cardinality_effect(&self) -> CardinalityEffect {
        CardinalityEffect::Equal
    }

    fn limit_behavior(&self) -> LimitBehavior {
        LimitBehavior::MoveToInput
    }

    fn child_stats_requests(&self, partition: Option<usize>) -> Vec<ChildStats> {
        vec![ChildStats::At(partition)]
    }

    fn statistics_from_inputs(
        &self,
        inputs: &[Arc<Statistics>],
        _: &StatisticsArgs,
    ) -> Result<Arc<Statistics>> {
        Ok(inputs[0].clone())
    }

    fn try_swapping_with_projection(
        &self,
        projection: &ProjectionExec,
    ) -> Result<Option<Arc<dyn ExecutionPlan>>> {
        Ok(self.scan.try_swapping_with_projection(projection)?.map(|scan| self.with_scan(scan)))
    }

    fn gather_filters_for_pushdown(
        &self,
        _: FilterPushdownPhase,
        filters: Vec<Arc<dyn PhysicalExpr>>,
        _: &ConfigOptions,
    ) -> Result<FilterDescription> {
        FilterDescription::from_children(filters, &self.children())
    }

    fn handle_child_pushdown_result(
        &self,
        phase: FilterPushdownPhase,
        result: ChildPushdownResult,
        _: &ConfigOptions,
    ) -> Result<FilterPushdownPropagation<Arc<dyn ExecutionPlan>>> {
        let propagation = FilterPushdownPropagation::if_all(result);
        // The last phase has brought no join, so the plan can be the stock one.
        let is_idle = matches!(phase, FilterPushdownPhase::Post)
            && self.skipped.is_none()
            && !self.has_dynamic_filter();
        Ok(if is_idle { propagation.with_updated_node(self.scan.clone()) } else { propagation })
    }

    fn try_pushdown_sort(
        &self,
        order: &[PhysicalSortExpr],
    ) -> Result<SortOrderPushdownResult<Arc<dyn ExecutionPlan>>> {
        Ok(self.scan.try_pushdown_sort(order)?.map(|scan| self.with_scan(scan)))
    }
}
