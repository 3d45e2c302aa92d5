//! DataFusion's filters as the index's predicates. `None` stands for one that rules nothing out.

use ::datafusion::arrow::datatypes::{DataType, Schema};
use ::datafusion::common::ScalarValue;
use ::datafusion::functions::core::getfield::GetFieldFunc;
use ::datafusion::logical_expr::expr::{Cast, InList, TryCast};
use ::datafusion::logical_expr::utils::split_binary;
use ::datafusion::logical_expr::{BinaryExpr, Expr, Operator};

use super::types::{cast_keeps_values, literal, reads_exactly};
use crate::parquet::{Index, Predicate};

/// How often `AND` and `OR` may alternate. Whatever lies deeper rules nothing out.
const MAX_DEPTH: usize = 100;

pub(super) fn translate(index: &Index, file_schema: &Schema, filters: &[Expr]) -> Option<Predicate> {
    Translator { index, file_schema }.all(filters, 0)
}

struct Translator<'a> {
    index: &'a Index,
    file_schema: &'a Schema,
}

/// A stored column, perhaps under casts that change no value.
struct Column<'a> {
    path: String,
    table_type: &'a DataType,
    compared_as: &'a DataType,
}

impl<'a> Translator<'a> {
    fn all(&self, filters: impl IntoIterator<Item = &'a Expr>, depth: usize) -> Option<Predicate> {
        let parts: Vec<_> = filters.into_iter().filter_map(|filter| self.filter(filter, depth + 1)).collect();
        (!parts.is_empty()).then_some(Predicate::And(parts))
    }

    fn filter(&self, filter: &'a Expr, depth: usize) -> Option<Predicate> {
        match filter {
            _ if depth > MAX_DEPTH => None,
            Expr::BinaryExpr(BinaryExpr { op: Operator::And, .. }) => {
                self.all(split_binary(filter, Operator::And), depth)
            }
            Expr::BinaryExpr(BinaryExpr { op: Operator::Or, .. }) => {
                let parts =
                    split_binary(filter, Operator::Or).into_iter().map(|part| self.filter(part, depth + 1));
                parts.collect::<Option<_>>().map(Predicate::Or)
            }
            Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) => {
                self.is_in(left, [&**right]).or_else(|| self.is_in(right, [&**left]))
            }
            Expr::InList(InList { expr, list, negated: false }) => self.is_in(expr, list),
            _ => None,
        }
    }

    fn is_in(&self, column: &'a Expr, values: impl IntoIterator<Item = &'a Expr>) -> Option<Predicate> {
        let Column { path, table_type, .. } = self.column(column)?;
        let mut stored_types = self.index.stored_types(&path).peekable();
        if stored_types.peek().is_none() || !stored_types.all(|stored| reads_exactly(stored, table_type)) {
            return None;
        }
        let values = values.into_iter().map(|value| literal(value.as_literal()?, table_type));
        Some(Predicate::In { column: path.clone(), values: values.collect::<Option<_>>()? })
    }

    fn column(&self, expr: &'a Expr) -> Option<Column<'a>> {
        match expr {
            Expr::Column(column) => {
                let table_type = self.file_schema.field_with_name(&column.name).ok()?.data_type();
                Some(Column { path: column.name.clone(), table_type, compared_as: table_type })
            }
            Expr::Cast(Cast { expr, field }) | Expr::TryCast(TryCast { expr, field }) => {
                let (column, to) = (self.column(expr)?, field.data_type());
                let exact =
                    [column.table_type, column.compared_as].iter().all(|from| cast_keeps_values(from, to));
                exact.then_some(Column { compared_as: to, ..column })
            }
            Expr::ScalarFunction(call) if call.func.inner().is::<GetFieldFunc>() => {
                let (parent, names) = call.args.split_first()?;
                names.iter().try_fold(self.column(parent)?, |parent, name| parent.field(name.as_literal()?))
            }
            _ => None,
        }
    }
}

impl Column<'_> {
    fn field(self, name: &ScalarValue) -> Option<Self> {
        let (DataType::Struct(fields), name) = (self.table_type, name.try_as_str()??) else { return None };
        let table_type = fields.find(name)?.1.data_type();
        Some(Self { path: format!("{}.{name}", self.path), table_type, compared_as: table_type })
    }
}
