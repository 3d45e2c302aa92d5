//! Any collection of keys, as a series of Arrow arrays that are short enough to look for Ctrl-C between.

use std::panic::AssertUnwindSafe;
use std::ptr::NonNull;
use std::sync::Arc;

use arrow_array::builder::{LargeBinaryBuilder, UInt64Builder};
use arrow_array::{Array, ArrayRef, LargeBinaryArray, UInt64Array};
use arrow_buffer::Buffer;
use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;

use super::keys::Key;
use crate::arrow;
use crate::errors::InvalidError;
use crate::long_call::Progress;

/// A few milliseconds of work.
const CHUNK_LEN: usize = 1 << 18;

pub fn for_each_chunk(
    keys: &Bound<'_, PyAny>,
    mut take: impl FnMut(&dyn Array) -> PyResult<()>,
) -> PyResult<()> {
    let py = keys.py();
    let (form, data, width): (String, Bound<'_, PyAny>, usize) =
        py.import("segfilter._columns")?.call_method1("unwrap", (keys,))?.extract()?;
    let (progress, total, mut done) = (Progress::new("keys".into()), keys.len().unwrap_or(0) as u64, 0);
    let mut take = |array: &dyn Array| {
        // An empty array is passed on too, since its type may tell the scheme.
        for start in (0..array.len().max(1)).step_by(CHUNK_LEN) {
            let chunk = array.slice(start, CHUNK_LEN.min(array.len() - start));
            take(&chunk)?;
            done += chunk.len() as u64;
            progress.show(done, total);
            py.check_signals()?;
        }
        Ok(())
    };
    match &*form {
        "arrow" => arrow::import(&data)?.iter().try_for_each(|array| take(array)),
        "integers" => take(&UInt64Array::new(borrow(&data)?.into(), None)),
        "padded bytes" => borrow(&data)?.chunks(width * CHUNK_LEN).try_for_each(|rows| {
            take(&LargeBinaryArray::from_iter_values(rows.chunks(width).map(without_padding)))
        }),
        "padded text" => borrow(&data)?
            .typed_data()
            .chunks(width * CHUNK_LEN)
            .try_for_each(|rows| take(&from_utf32(rows, width)?)),
        _ => for_each_chunk_of_objects(&data, take),
    }
}

/// The memory of a contiguous NumPy array of bytes.
fn borrow(data: &Bound<'_, PyAny>) -> PyResult<Buffer> {
    let buffer = PyBuffer::<u8>::get(data)?;
    let (start, len) = (NonNull::new(buffer.buf_ptr().cast()), buffer.len_bytes());
    let Some(start) = start.filter(|_| len > 0 && buffer.is_c_contiguous()) else {
        return Ok(Buffer::from_vec(Vec::<u64>::new()));
    };
    // SAFETY: the exporter keeps these bytes where they are until `buffer` is dropped, and the result owns it.
    Ok(unsafe { Buffer::from_custom_allocation(start, len, Arc::new(AssertUnwindSafe(buffer))) })
}

/// NumPy pads a string with zeros, and drops them all when it reads it.
fn without_padding<T: Default + PartialEq>(row: &[T]) -> &[T] {
    &row[..row.iter().rposition(|unit| *unit != T::default()).map_or(0, |last| last + 1)]
}

fn from_utf32(rows: &[u32], width: usize) -> PyResult<LargeBinaryArray> {
    let (mut array, mut text) = (LargeBinaryBuilder::new(), String::new());
    for row in rows.chunks(width) {
        text.clear();
        for &unit in without_padding(row) {
            text.push(
                char::from_u32(unit).ok_or_else(|| InvalidError::new_err("a key is not valid Unicode"))?,
            );
        }
        array.append_value(&text);
    }
    Ok(array.finish())
}

fn for_each_chunk_of_objects(
    keys: &Bound<'_, PyAny>,
    mut take: impl FnMut(&dyn Array) -> PyResult<()>,
) -> PyResult<()> {
    let mut objects = keys.try_iter()?;
    loop {
        let (mut bytes, mut integers) = (LargeBinaryBuilder::new(), UInt64Builder::new());
        for object in objects.by_ref().take(CHUNK_LEN) {
            match Key::of(&object?)? {
                Key::Bytes(key) => bytes.append_value(key),
                Key::Integer(key) => integers.append_value(key),
            }
        }
        // A mixture loses its order here, but no filter takes one.
        let arrays: [ArrayRef; 2] = [Arc::new(bytes.finish()), Arc::new(integers.finish())];
        arrays.iter().filter(|array| !array.is_empty()).try_for_each(|array| take(array))?;
        if arrays[0].len() + arrays[1].len() < CHUNK_LEN {
            return Ok(());
        }
    }
}
