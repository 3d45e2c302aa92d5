//! What the types that a column has in all files mean for each of them.

use super::wanted::Reason;
use crate::parquet::value::column_type::ColumnType;
use crate::parquet::value::integer_type::IntegerType;
use crate::parquet::value::reading::Context;
use crate::parquet::value::stored_type::{Layout, StoredType};

/// How all the files together have a column, which decides what engines make of each of them.
pub struct Together {
    /// Of its values, elements or entries.
    pub values: Result<Context, Reason>,
    /// Of a map's keys.
    pub keys: Result<Context, Reason>,
    /// Whether some file allows no nulls, so that ClickHouse may read a null or a missing entry as zero.
    pub nulls_may_be_zero: bool,
    pub has_own_order: bool,
    /// Whether files disagree on the type. ClickHouse then reads a value that it cannot convert as null.
    pub values_may_be_null: bool,
    /// The types among its values that are integers.
    pub integers: Vec<IntegerType>,
}

impl Together {
    pub fn of(name: &str, layouts: &[Layout]) -> Result<Self, Reason> {
        let kind = |layout: &Layout| match layout {
            Layout::Flat(_) | Layout::Generated => Ok("flat"),
            Layout::List(_) => Ok("a list"),
            Layout::Map(..) => Ok("a map"),
            Layout::Other => {
                Err(format!("in some files {name:?} is a struct, is deeply nested, or has two fields"))
            }
        };
        let kinds = layouts.iter().map(kind).collect::<Result<Vec<_>, _>>()?;
        if let Some([one, other]) = kinds.array_windows().find(|[one, other]| one != other) {
            return Err(format!("{name:?} is {one} in some files and {other} in others"));
        }
        let keys = layouts
            .iter()
            .filter_map(|&layout| if let Layout::Map(key, _) = layout { Some(key) } else { None });
        let values = layouts.iter().map(|&layout| match layout {
            Layout::Flat(stored) | Layout::List(stored) | Layout::Map(_, stored) => stored,
            _ => layout.column_type().into(),
        });
        let (integers, mut types) =
            (integer_types(values.clone()), values.clone().map(|own| own.column_type));
        // A map has no bounds, by which to tell the row groups whose integers may wrap round.
        if kinds.first() == Some(&"a map") && (may_wrap(values.clone()) || may_wrap(keys.clone())) {
            return Err(format!("files have different types of number in the map {name:?}"));
        }
        Ok(Self {
            integers,
            values_may_be_null: types.try_fold(ColumnType::Null, ColumnType::widen).is_none(),
            keys: context(name, keys),
            nulls_may_be_zero: values.clone().any(|stored| stored.required),
            has_own_order: values.clone().any(|stored| stored.own_order),
            values: context(name, values),
        })
    }
}

fn integer_types(types: impl Iterator<Item = StoredType>) -> Vec<IntegerType> {
    let mut all = Vec::from_iter(types.filter_map(IntegerType::of));
    all.sort_unstable();
    all.dedup();
    all
}

fn may_wrap(mut types: impl Iterator<Item = StoredType> + Clone) -> bool {
    let integers = integer_types(types.clone());
    integers.len() > 1 || !integers.is_empty() && types.any(|stored| stored.decimal)
}

/// What these types mean for each other, if engines can widen them all to one without changing a value.
fn context(name: &str, types: impl Iterator<Item = StoredType> + Clone) -> Result<Context, Reason> {
    let has_integers = types.clone().any(|stored| IntegerType::of(stored).is_some());
    let (mut widest, mut narrowest, mut is_mixed) = (ColumnType::Null, ColumnType::Null, false);
    for own in types.map(|stored| stored.column_type) {
        if own == ColumnType::Opaque {
            return Err(format!("in some files {name:?} has {own}"));
        }
        is_mixed |= own != widest && own != ColumnType::Null && widest != ColumnType::Null;
        let common = widest.widen(own);
        widest = common.ok_or_else(|| format!("{name:?} is {widest} in some files and {own} in others"))?;
        narrowest = narrowest.narrower(own);
    }
    Ok(Context { narrowest, is_mixed, has_integers, as_doubles: false, is_equality: true })
}
