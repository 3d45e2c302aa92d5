//! DataFusion's filters as the index's predicates. `None` stands for one that rules nothing out.

use std::ops::Bound::{Excluded, Included, Unbounded};

use ::datafusion::arrow::datatypes::{DataType, Schema};
use ::datafusion::common::ScalarValue;
use ::datafusion::functions::core::getfield::GetFieldFunc;
use ::datafusion::logical_expr::expr::{Cast, InList, Like, ScalarFunction, TryCast};
use ::datafusion::logical_expr::utils::split_binary;
use ::datafusion::logical_expr::{BinaryExpr, Expr, Operator};

use super::types::{cast_keeps_values, element_type, entry_types, holds_all, literal, reads_exactly};
use crate::parquet::{Index, Layout, Literal, Predicate};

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
            Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
                self.comparison(left, *op, right).or_else(|| self.comparison(right, op.swap()?, left))
            }
            Expr::InList(InList { expr, list, negated: false }) => self.is_in(expr, list),
            Expr::IsNull(operand) => {
                // A cast, or the table's own type, may turn a value that does not fit into a null.
                let column = self
                    .indexed(operand)
                    .filter(|_| !matches!(**operand, Expr::Cast(_) | Expr::TryCast(_)))?;
                let fits =
                    self.index.stored_types(&column.path).all(|stored| holds_all(stored, column.table_type));
                (fits && self.index.is_spelled(&column.path)).then(|| Predicate::is_null(column.path))
            }
            Expr::IsNotNull(operand) => Some(Predicate::is_not_null(self.indexed(operand)?.path)),
            Expr::Like(Like { negated: false, case_insensitive: false, expr, pattern, escape_char }) => {
                let (column, pattern) = (self.indexed(expr)?.path, pattern.as_literal()?.try_as_str()??);
                Some(Predicate::like_with_escape(column, pattern, escape_char.unwrap_or('\\')))
            }
            Expr::ScalarFunction(call) => self.function(call),
            _ => None,
        }
    }

    fn comparison(&self, column: &'a Expr, operator: Operator, value: &'a Expr) -> Option<Predicate> {
        if operator == Operator::Eq {
            return self.is_in(column, [value]);
        }
        let value = literal(value.as_literal()?)?;
        // DataFusion may sort -0.0 below 0.0, which to the index are one value.
        let strictly = if value == Literal::Float(0.0) { Included } else { Excluded };
        let (low, high) = match operator {
            Operator::Lt => (Unbounded, strictly(value)),
            Operator::LtEq => (Unbounded, Included(value)),
            Operator::Gt => (strictly(value), Unbounded),
            Operator::GtEq => (Included(value), Unbounded),
            _ => return None,
        };
        Some(Predicate::Range { column: self.indexed(column)?.path, low, high })
    }

    fn is_in(&self, operand: &'a Expr, values: impl IntoIterator<Item = &'a Expr>) -> Option<Predicate> {
        let values = values.into_iter().map(|value| literal(value.as_literal()?)).collect::<Option<_>>()?;
        if let Expr::ScalarFunction(call) = operand
            && let (true, [map, key]) = (call.func.inner().is::<GetFieldFunc>(), &call.args[..])
            && let Some(map) = self.indexed(map).filter(|map| entry_types(map.table_type).is_some())
        {
            return Some(Predicate::Entry { column: map.path, key: literal(key.as_literal()?)?, values });
        }
        Some(Predicate::In { column: self.indexed(operand)?.path, values })
    }

    /// DataFusion keeps the types of some of these private, so they are known by name.
    fn function(&self, call: &'a ScalarFunction) -> Option<Predicate> {
        let [column, argument] = &call.args[..] else { return None };
        let (column, argument) = (self.indexed(column)?.path, argument.as_literal()?);
        let text = || argument.try_as_str().flatten().map(String::from);
        let values = match (call.name(), argument) {
            ("starts_with", _) => return Some(Predicate::starts_with(column, text()?)),
            ("contains" | "ends_with", _) => {
                return Some(Predicate::Like { column, prefix: String::new(), parts: vec![text()?] });
            }
            ("array_has", _) => vec![literal(argument)?],
            ("array_has_any", ScalarValue::List(list)) => {
                let elements = list.iter().next()??;
                let element = |index| literal(&ScalarValue::try_from_array(&elements, index).ok()?);
                (0..elements.len()).map(element).collect::<Option<_>>()?
            }
            _ => return None,
        };
        (!values.contains(&Literal::Null)).then_some(Predicate::Contains { column, values })
    }

    /// A column that the index has, and whose values DataFusion reads as they are stored.
    fn indexed(&self, expr: &'a Expr) -> Option<Column<'a>> {
        let column = self.column(expr).filter(|column| self.index.is_by_name(&column.path))?;
        let is_exact =
            |layout| match (layout, element_type(column.table_type), entry_types(column.table_type)) {
                (Layout::Flat(stored), ..) => reads_exactly(stored.column_type, column.table_type),
                (Layout::List(stored), Some(element), _) => reads_exactly(stored.column_type, element),
                (Layout::Map(key, value), _, Some(types)) => {
                    reads_exactly(key.column_type, types[0]) && reads_exactly(value.column_type, types[1])
                }
                _ => false,
            };
        let mut layouts = self.index.layouts(&column.path).peekable();
        (layouts.peek().is_some() && layouts.all(is_exact)).then_some(column)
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
