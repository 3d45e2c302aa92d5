//! Keys in a Python object, and in an Arrow array.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayAccessor, downcast_integer_array};
use arrow_schema::DataType;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyInt, PyString};
use segfilter::scheme::SchemeId;

use crate::errors::{InvalidError, KeyTypeError};

#[derive(Clone, Copy)]
pub enum Key<'a> {
    Bytes(&'a [u8]),
    Integer(u64),
}

impl<'a> Key<'a> {
    #[inline(always)]
    pub fn of(object: &'a Bound<'_, PyAny>) -> PyResult<Self> {
        if let Ok(text) = object.cast_exact::<PyString>() {
            return Ok(Self::Bytes(text.to_str()?.as_bytes()));
        }
        if object.is_exact_instance_of::<PyInt>()
            && let Ok(number) = object.extract::<i64>()
        {
            return Ok(Self::Integer(number.cast_unsigned()));
        }
        Self::of_other(object)
    }

    #[inline(never)]
    fn of_other(object: &'a Bound<'_, PyAny>) -> PyResult<Self> {
        if let Ok(bytes) = object.cast::<PyBytes>() {
            return Ok(Self::Bytes(bytes.as_bytes()));
        }
        if let Ok(text) = object.cast::<PyString>() {
            return Ok(Self::Bytes(text.to_str()?.as_bytes()));
        }
        if object.is_instance_of::<PyBool>() || !object.hasattr(pyo3::intern!(object.py(), "__index__"))? {
            let name = object.get_type().name()?;
            return Err(KeyTypeError::new_err(format!("a key is str, bytes or int, and not {name}")));
        }
        let number = object.extract::<u64>().or_else(|_| object.extract().map(i64::cast_unsigned));
        number.map(Self::Integer).map_err(|_| InvalidError::new_err("an integer key must fit 64 bits"))
    }

    #[inline(always)]
    pub fn scheme(self) -> SchemeId {
        match self {
            Self::Bytes(_) => SchemeId::Bytes,
            Self::Integer(_) => SchemeId::Integers,
        }
    }
}

#[cold]
pub fn mismatch(own: SchemeId, given: SchemeId) -> PyErr {
    let in_words = |scheme| match scheme {
        SchemeId::Bytes => "str or bytes".into(),
        SchemeId::Integers => "int".into(),
        other => format!("of the scheme {other}"),
    };
    KeyTypeError::new_err(format!("the filter's keys are {}, and not {}", in_words(own), in_words(given)))
}

/// Takes a run of keys of either scheme.
pub trait Visitor {
    fn bytes<'a>(&mut self, keys: impl Iterator<Item = &'a [u8]>) -> PyResult<()>;
    fn integers(&mut self, keys: impl Iterator<Item = u64>) -> PyResult<()>;
}

/// Gives the visitor the array's keys in order, without its nulls.
pub fn visit(array: &dyn Array, visitor: &mut impl Visitor) -> PyResult<()> {
    let valid = array.logical_nulls().filter(|nulls| nulls.null_count() > 0);
    let valid = valid.map(|nulls| Vec::from_iter(nulls.valid_indices()));
    match array.as_any_dictionary_opt() {
        Some(dictionary) if dictionary.values().is_empty() => Ok(()),
        Some(dictionary) => {
            let all = dictionary.normalized_keys();
            let rows = valid.map(|rows| rows.iter().map(|&row| all[row]).collect());
            visit_rows(dictionary.values(), Some(&rows.unwrap_or(all)), visitor)
        }
        None => visit_rows(array, valid.as_deref(), visitor),
    }
}

/// `None` is all rows.
#[allow(clippy::unnecessary_cast, reason = "the macro casts integers of every width")]
fn visit_rows(array: &dyn Array, rows: Option<&[usize]>, visitor: &mut impl Visitor) -> PyResult<()> {
    downcast_integer_array!(
        array => match (array.values(), rows) {
            (values, None) => visitor.integers(values.iter().map(|&value| value as u64)),
            (values, Some(rows)) => visitor.integers(rows.iter().map(|&row| values[row] as u64)),
        },
        DataType::Utf8 => visit_bytes(array.as_string::<i32>(), rows, visitor),
        DataType::LargeUtf8 => visit_bytes(array.as_string::<i64>(), rows, visitor),
        DataType::Utf8View => visit_bytes(array.as_string_view(), rows, visitor),
        DataType::Binary => visit_bytes(array.as_binary::<i32>(), rows, visitor),
        DataType::LargeBinary => visit_bytes(array.as_binary::<i64>(), rows, visitor),
        DataType::BinaryView => visit_bytes(array.as_binary_view(), rows, visitor),
        DataType::FixedSizeBinary(_) => visit_bytes(array.as_fixed_size_binary(), rows, visitor),
        DataType::Null => Ok(()),
        other => Err(KeyTypeError::new_err(format!("a column of keys has strings, bytes or integers, and not {other}"))),
    )
}

fn visit_bytes<'a, T: AsRef<[u8]> + ?Sized + 'a>(
    array: impl ArrayAccessor<Item = &'a T>,
    rows: Option<&[usize]>,
    visitor: &mut impl Visitor,
) -> PyResult<()> {
    match rows {
        // SAFETY: the row is below the array's length.
        None => visitor.bytes((0..array.len()).map(|row| unsafe { array.value_unchecked(row) }.as_ref())),
        Some(rows) => visitor.bytes(rows.iter().map(|&row| array.value(row).as_ref())),
    }
}
