//! The line in `EXPLAIN` that says what the index skipped.

use std::fmt;
use std::sync::Arc;

use ::datafusion::common::Statistics;
use ::datafusion::common::tree_node::TreeNodeRecursion;
use ::datafusion::config::ConfigOptions;
use ::datafusion::error::Result;
use ::datafusion::execution::{SendableRecordBatchStream, TaskContext};
use ::datafusion::physical_expr::{PhysicalExpr, PhysicalSortExpr};
use ::datafusion::physical_plan::execution_plan::CardinalityEffect;
use ::datafusion::physical_plan::filter_pushdown::{FilterDescription, FilterPushdownPhase};
use ::datafusion::physical_plan::projection::ProjectionExec;
use ::datafusion::physical_plan::{
    ChildStats, DisplayAs, DisplayFormatType, ExecutionPlan, LimitBehavior, PlanProperties,
    SortOrderPushdownResult, StatisticsArgs,
};

use crate::parquet::Selection;

/// What the index said of the files that partition pruning left.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Skipped {
    files: usize,
    all_files: usize,
    row_groups: usize,
    indexed_row_groups: usize,
    unindexed_files: usize,
}

impl Skipped {
    pub fn of(selections: &[Selection]) -> Self {
        let mut skipped = Self { all_files: selections.len(), ..Self::default() };
        for selection in selections {
            match selection {
                Selection::All(_) => skipped.unindexed_files += 1,
                Selection::RowGroups { keep, total } => {
                    skipped.files += usize::from(keep.is_empty());
                    skipped.row_groups += total - keep.len();
                    skipped.indexed_row_groups += total;
                }
            }
        }
        skipped
    }

    /// Whether the index knows every file and rules out none of it.
    pub fn is_nothing(&self) -> bool {
        self.row_groups == 0 && self.unindexed_files == 0
    }

    pub fn above(self, scan: Arc<dyn ExecutionPlan>) -> Arc<dyn ExecutionPlan> {
        Arc::new(SegfilterExec { scan, skipped: self })
    }
}

/// Does nothing but show its counts: rows pass up through it, and every pushdown passes down.
#[derive(Debug)]
struct SegfilterExec {
    scan: Arc<dyn ExecutionPlan>,
    skipped: Skipped,
}

impl DisplayAs for SegfilterExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Skipped { files, all_files, row_groups, indexed_row_groups, unindexed_files } = self.skipped;
        let (title, gap) = match format {
            DisplayFormatType::TreeRender => ("", "\n"),
            DisplayFormatType::Default | DisplayFormatType::Verbose => ("SegfilterExec: ", ", "),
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
        Ok(self.skipped.above(scan))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        self.scan.execute(partition, context)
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
        Ok(self.scan.try_swapping_with_projection(projection)?.map(|scan| self.skipped.above(scan)))
    }

    fn gather_filters_for_pushdown(
        &self,
        _: FilterPushdownPhase,
        filters: Vec<Arc<dyn PhysicalExpr>>,
        _: &ConfigOptions,
    ) -> Result<FilterDescription> {
        FilterDescription::from_children(filters, &self.children())
    }

    fn try_pushdown_sort(
        &self,
        order: &[PhysicalSortExpr],
    ) -> Result<SortOrderPushdownResult<Arc<dyn ExecutionPlan>>> {
        Ok(self.scan.try_pushdown_sort(order)?.map(|scan| self.skipped.above(scan)))
    }
}
