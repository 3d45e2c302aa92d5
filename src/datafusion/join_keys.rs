//! Narrows a scan by the keys of a join, which are known only once its other side has been read.
//!
//! A hash join hands its keys to the scan as a dynamic filter. While they are few, that holds an `IN` list.

use std::sync::Arc;

use ::datafusion::arrow::datatypes::SchemaRef;
use ::datafusion::common::ScalarValue;
use ::datafusion::datasource::physical_plan::{FileGroup, FileScanConfig};
use ::datafusion::datasource::source::DataSourceExec;
use ::datafusion::error::Result;
use ::datafusion::execution::runtime_env::RuntimeEnv;
use ::datafusion::logical_expr::utils::{conjunction, disjunction};
use ::datafusion::logical_expr::{Expr, Operator, ident, lit};
use ::datafusion::physical_expr::expressions::{
    BinaryExpr, CaseExpr, Column, InListExpr, IsNullExpr, Literal,
};
use ::datafusion::physical_expr::{PhysicalExpr, ScalarFunctionExpr};
use ::datafusion::physical_expr_common::physical_expr::snapshot_physical_expr;
use ::datafusion::physical_plan::ExecutionPlan;

use super::indexed_folder::IndexedFolder;
use super::skipped::{Skipped, candidate};

/// The scan without what the keys that it has been given rule out, and how much that is.
/// `None` if it has no keys that the index can use.
pub(super) async fn narrow(
    scan: &Arc<dyn ExecutionPlan>,
    folder: &Arc<IndexedFolder>,
    file_schema: &SchemaRef,
    runtime: &RuntimeEnv,
) -> Result<Option<(Arc<dyn ExecutionPlan>, Skipped)>> {
    let source = scan.downcast_ref::<DataSourceExec>().map(DataSourceExec::data_source);
    let Some(config) = source.and_then(|source| source.downcast_ref::<FileScanConfig>()) else {
        return Ok(None);
    };
    let filter = config.file_source().filter().map(snapshot_physical_expr).transpose()?;
    let filters = Vec::from_iter(filter.and_then(|filter| lookups(&filter)));
    if folder.predicate(file_schema, &filters).is_none() {
        return Ok(None);
    }
    let files = config.file_groups.iter().flat_map(FileGroup::iter).cloned().collect();
    // A plan may run long after it was made, so each file is looked up afresh.
    let (files, selections) = folder.select(runtime, file_schema, &filters, files, Vec::new()).await?;
    let skipped = Skipped::of(&selections);
    // The groups stay, even empty ones, since the plan above counts on their number.
    let (mut selected, mut config) = (files.into_iter().zip(selections), config.clone());
    for group in &mut config.file_groups {
        *group = selected.by_ref().take(group.len()).filter_map(candidate).collect();
    }
    Ok(Some((DataSourceExec::from_data_source(config), skipped)))
}

/// The `IN` lists that every row which passes `filter` must be in. `None` stands for no such knowledge.
fn lookups(filter: &Arc<dyn PhysicalExpr>) -> Option<Expr> {
    if let Some(binary) = filter.downcast_ref::<BinaryExpr>() {
        let sides = || [binary.left(), binary.right()].map(lookups);
        return match binary.op() {
            Operator::And => conjunction(sides().into_iter().flatten()),
            Operator::Or => disjunction(sides().into_iter().collect::<Option<Vec<_>>>()?),
            _ => None,
        };
    }
    // A join in several partitions has a branch for each, and `false` where one has no keys.
    if let Some(case) = filter.downcast_ref::<CaseExpr>() {
        let is_false = |branch: &&Arc<dyn PhysicalExpr>| constant(branch) == Some(&false.into());
        let branches = case.when_then_expr().iter().map(|(_, then)| then).chain(case.else_expr());
        return disjunction(
            branches.filter(|branch| !is_false(branch)).map(lookups).collect::<Option<Vec<_>>>()?,
        );
    }
    if let Some(test) = filter.downcast_ref::<IsNullExpr>() {
        return Some(column(test.arg())?.is_null());
    }
    let list = filter.downcast_ref::<InListExpr>().filter(|list| !list.negated())?;
    let values = list.list().iter().map(constant).collect::<Option<Vec<_>>>()?;
    let Some(tuple) = list.expr().downcast_ref::<ScalarFunctionExpr>().filter(|call| call.name() == "struct")
    else {
        return Some(column(list.expr())?.in_list(values.into_iter().cloned().map(lit).collect(), false));
    };
    // A join on several columns has tuples, in which a null may equal a null.
    conjunction(tuple.args().iter().enumerate().filter_map(|(position, own)| {
        let field = |value: &&ScalarValue| match value {
            ScalarValue::Struct(row) => ScalarValue::try_from_array(row.columns().get(position)?, 0).ok(),
            _ => None,
        };
        let fields = values.iter().map(field).collect::<Option<Vec<_>>>()?;
        let has_null = fields.iter().any(ScalarValue::is_null);
        let is_in = column(own)?.in_list(fields.into_iter().map(lit).collect(), false);
        Some(if has_null { is_in.or(column(own)?.is_null()) } else { is_in })
    }))
}

fn column(expr: &Arc<dyn PhysicalExpr>) -> Option<Expr> {
    expr.downcast_ref::<Column>().map(|column| ident(column.name()))
}

fn constant(expr: &Arc<dyn PhysicalExpr>) -> Option<&ScalarValue> {
    expr.downcast_ref::<Literal>().map(Literal::value)
}
