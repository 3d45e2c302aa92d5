//! Predicates from columns of keys, in a table's names, and as Python tuples.

use std::collections::HashMap;
use std::ops::Bound::{Excluded, Included, Unbounded};

use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Decimal128Type, Int64Type, TimestampNanosecondType, UInt64Type};
use arrow_schema::{DataType, TimeUnit};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use segfilter::parquet::{Literal, Predicate};

use crate::arrow;
use crate::errors::{KeyTypeError, OrRaise, UnsupportedError};

/// For each column of a table, in lower case, the names under which the index may know of it.
pub type Names = HashMap<String, Vec<String>>;

/// The values of a column without nulls, in one of the types that `segfilter/_keys.py` widens keys to.
pub fn literals(column: &Bound<'_, PyAny>) -> PyResult<Vec<Literal>> {
    let mut all = Vec::new();
    for chunk in arrow::import(column)? {
        match chunk.data_type() {
            DataType::Int64 => {
                all.extend(chunk.as_primitive::<Int64Type>().iter().flatten().map(Literal::from))
            }
            DataType::UInt64 => {
                all.extend(chunk.as_primitive::<UInt64Type>().iter().flatten().map(Literal::from))
            }
            DataType::LargeUtf8 => all.extend(chunk.as_string::<i64>().iter().flatten().map(Literal::from)),
            DataType::LargeBinary => all.extend(chunk.as_binary::<i64>().iter().flatten().map(Literal::from)),
            DataType::Boolean => all.extend(chunk.as_boolean().iter().flatten().map(Literal::from)),
            DataType::Date32 => {
                all.extend(
                    chunk.as_primitive::<Date32Type>().iter().flatten().map(|days| Literal::Date { days }),
                );
            }
            &DataType::Decimal128(_, scale @ 0..) => {
                let values = chunk.as_primitive::<Decimal128Type>().iter().flatten();
                all.extend(values.map(|unscaled| Literal::Decimal { unscaled, scale: scale as u32 }));
            }
            DataType::Timestamp(TimeUnit::Nanosecond, zone) => {
                let values = chunk.as_primitive::<TimestampNanosecondType>().iter().flatten();
                all.extend(
                    values.map(|nanos| Literal::Timestamp { nanos: nanos.into(), utc: zone.is_some() }),
                );
            }
            other => return Err(KeyTypeError::new_err(format!("keys cannot be {other}"))),
        }
    }
    Ok(all)
}

/// A comparison on a column that `names` lacks rules nothing out.
pub fn renamed(mut predicate: Predicate, names: &Names) -> Predicate {
    let each = |parts: Vec<_>| parts.into_iter().map(|part| renamed(part, names)).collect();
    match predicate {
        Predicate::And(parts) => Predicate::And(each(parts)),
        Predicate::Or(parts) => Predicate::Or(each(parts)),
        _ => {
            let Some(column) = column_of(&mut predicate) else { return predicate };
            let Some(own) = names.get(&column.to_lowercase()) else {
                return Predicate::Other(format!("a comparison of {column}, which is not indexed"));
            };
            let under = |name: &String| {
                let mut copy = predicate.clone();
                column_of(&mut copy).into_iter().for_each(|column| column.clone_from(name));
                copy
            };
            let mut copies = Vec::from_iter(own.iter().map(under));
            if copies.len() == 1 { copies.remove(0) } else { Predicate::And(copies) }
        }
    }
}

fn column_of(predicate: &mut Predicate) -> Option<&mut String> {
    match predicate {
        Predicate::In { column, .. }
        | Predicate::IsNull { column }
        | Predicate::IsNotNull { column }
        | Predicate::Range { column, .. }
        | Predicate::Like { column, .. }
        | Predicate::Contains { column, .. }
        | Predicate::Entry { column, .. } => Some(column),
        Predicate::Other(_) => None,
        // It names a column that cannot be renamed here, so it must not reach the index.
        other => {
            *other = Predicate::Other(format!("{other:?}"));
            None
        }
    }
}

/// A plain condition as nested tuples, each of which starts with the name of an Arrow compute function.
/// A date is a tuple of its days since 1970.
#[pyfunction]
pub fn exact_predicate<'py>(py: Python<'py>, condition: &str) -> PyResult<Option<Bound<'py, PyAny>>> {
    Predicate::parse_exact(condition).or_raise()?.map(|predicate| to_tuple(py, &predicate)).transpose()
}

fn to_tuple<'py>(py: Python<'py>, predicate: &Predicate) -> PyResult<Bound<'py, PyAny>> {
    let not_plain = || UnsupportedError::new_err(format!("{predicate:?} is not a plain comparison"));
    let each = |parts: &[_]| parts.iter().map(|part| to_tuple(py, part)).collect::<PyResult<Vec<_>>>();
    let value = |literal: &Literal| match literal {
        Literal::Boolean(value) => value.into_bound_py_any(py),
        Literal::Integer(value) => value.into_bound_py_any(py),
        Literal::Text(value) => value.into_bound_py_any(py),
        Literal::Date { days } => (days,).into_bound_py_any(py),
        _ => Err(not_plain()),
    };
    match predicate {
        Predicate::And(parts) => ("and_kleene", each(parts)?).into_bound_py_any(py),
        Predicate::Or(parts) => ("or_kleene", each(parts)?).into_bound_py_any(py),
        Predicate::IsNull { column } => ("is_null", column, ()).into_bound_py_any(py),
        Predicate::IsNotNull { column } => ("is_valid", column, ()).into_bound_py_any(py),
        Predicate::In { column, values } => {
            ("is_in", column, values.iter().map(value).collect::<PyResult<Vec<_>>>()?).into_bound_py_any(py)
        }
        Predicate::Range { column, low, high } => {
            let mut ends = Vec::new();
            for (end, strict, loose) in [(low, "greater", "greater_equal"), (high, "less", "less_equal")] {
                match end {
                    Excluded(literal) => ends.push((strict, column, [value(literal)?])),
                    Included(literal) => ends.push((loose, column, [value(literal)?])),
                    Unbounded => {}
                }
            }
            ("and_kleene", ends).into_bound_py_any(py)
        }
        _ => Err(not_plain()),
    }
}
