//! Arrays in and out through Arrow's PyCapsule interface, which PyArrow, Polars and pandas all speak.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::Arc;

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi, to_ffi};
use arrow_array::{Array, ArrayRef, NullArray, make_array};
use arrow_schema::ArrowError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::errors::{InvalidError, KeyTypeError};

const SCHEMA: &CStr = c"arrow_schema";
const ARRAY: &CStr = c"arrow_array";
const STREAM: &CStr = c"arrow_array_stream";

pub type Capsules<'py> = (Bound<'py, PyCapsule>, Bound<'py, PyCapsule>);

/// `ArrowArrayStream`. The `arrow` crate reads only streams of tables, and a column is none.
#[repr(C)]
struct Stream {
    get_schema: Option<unsafe extern "C" fn(*mut Stream, *mut FFI_ArrowSchema) -> c_int>,
    get_next: Option<unsafe extern "C" fn(*mut Stream, *mut FFI_ArrowArray) -> c_int>,
    get_last_error: Option<unsafe extern "C" fn(*mut Stream) -> *const c_char>,
    release: Option<unsafe extern "C" fn(*mut Stream)>,
    private_data: *mut c_void,
}

/// The chunks of a column, without copying them.
pub fn import(column: &Bound<'_, PyAny>) -> PyResult<Vec<ArrayRef>> {
    if column.hasattr("__arrow_c_array__")? {
        let (schema, array): Capsules = column.call_method0("__arrow_c_array__")?.extract()?;
        let (schema, array) = (schema.pointer_checked(Some(SCHEMA))?, array.pointer_checked(Some(ARRAY))?);
        // SAFETY: capsules of these names hold these structures, and both capsules are still alive.
        return Ok(vec![unsafe {
            chunk(FFI_ArrowArray::from_raw(array.as_ptr().cast()), schema.cast().as_ref())
        }?]);
    }
    let capsule = column.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
    let stream = capsule.pointer_checked(Some(STREAM))?.as_ptr().cast::<Stream>();
    let failed = || InvalidError::new_err("the column's Arrow stream failed");
    // SAFETY: a capsule of this name holds a stream, and releases it when it is dropped, after this block.
    // Each call is given an empty structure to fill, as the interface asks.
    unsafe {
        let Stream { get_schema: Some(get_schema), get_next: Some(get_next), release: Some(_), .. } = *stream
        else {
            return Err(failed());
        };
        let (mut schema, mut chunks) = (FFI_ArrowSchema::empty(), Vec::new());
        if get_schema(stream, &raw mut schema) != 0 {
            return Err(failed());
        }
        loop {
            let mut array = FFI_ArrowArray::empty();
            match get_next(stream, &raw mut array) {
                0 if array.is_released() => return Ok(chunks),
                0 => chunks.push(chunk(array, &schema)?),
                _ => return Err(failed()),
            }
        }
    }
}

/// # Safety
/// The array must be what the schema says.
unsafe fn chunk(array: FFI_ArrowArray, schema: &FFI_ArrowSchema) -> PyResult<ArrayRef> {
    // Polars gives an array of nulls a buffer, which the `arrow` crate refuses.
    if schema.format() == "n" {
        return Ok(Arc::new(NullArray::new(array.len())));
    }
    // SAFETY: the caller's promise.
    let mut data = unsafe { from_ffi(array, schema) }.map_err(refusal)?;
    data.align_buffers();
    Ok(make_array(data))
}

pub fn export<'py>(py: Python<'py>, array: &dyn Array) -> PyResult<Capsules<'py>> {
    let (array, schema) = to_ffi(&array.to_data()).map_err(refusal)?;
    Ok((PyCapsule::new_with_value(py, schema, SCHEMA)?, PyCapsule::new_with_value(py, array, ARRAY)?))
}

fn refusal(cause: ArrowError) -> PyErr {
    KeyTypeError::new_err(format!("the column cannot hold keys: {cause}"))
}
