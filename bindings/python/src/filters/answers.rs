//! A column of answers, on its way to the library that the keys came from.

use arrow_array::{Array, BooleanArray};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer, NullBufferBuilder};
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use super::chunks::for_each_chunk;
use crate::arrow::{self, Capsules};

/// Multiplying eight bytes that are each 0 or 1 by this gathers them in the top byte, the first one lowest.
const GATHER_BITS: u64 = 0x0102_0408_1020_4080;

#[pyclass(frozen, module = "segfilter._native")]
pub struct Answers {
    /// 0 or 1 for each key.
    answers: Vec<u8>,
    nulls: Option<NullBuffer>,
}

/// Room for a chunk's answers, all of which start as "maybe".
pub struct Slots<'a>(&'a mut [u8]);

impl Slots<'_> {
    /// `fold` takes a filter's answers a batch at a time, and keeps the position in a register.
    #[inline]
    pub fn fill(&mut self, answers: impl Iterator<Item = bool>) {
        let slots = &mut *self.0;
        answers.fold(0, |at, maybe| {
            slots[at] = maybe.into();
            at + 1
        });
    }
}

/// Asks about each chunk of `keys`, and returns a column of their kind. `ask` gives an answer for each key
/// that is not null.
pub fn answer<'py>(
    keys: &Bound<'py, PyAny>,
    mut ask: impl FnMut(&dyn Array, Slots<'_>) -> PyResult<()>,
) -> PyResult<Bound<'py, PyAny>> {
    let (mut answers, mut nulls) = (Vec::new(), NullBufferBuilder::new(0));
    for_each_chunk(keys, |chunk| {
        let start = answers.len();
        answers.resize(start + chunk.len(), 1);
        ask(chunk, Slots(&mut answers[start..]))?;
        match chunk.logical_nulls().filter(|own| own.null_count() > 0) {
            None => nulls.append_n_non_nulls(chunk.len()),
            Some(own) => {
                let mut dense = answers.split_off(start).into_iter();
                answers
                    .extend(own.iter().map(|is_valid| if is_valid { dense.next().unwrap_or(1) } else { 0 }));
                nulls.append_buffer(&own);
            }
        }
        Ok(())
    })?;
    keys.py()
        .import("segfilter._columns")?
        .call_method1("wrap", (keys, Answers { answers, nulls: nulls.finish() }))
}

#[pymethods]
impl Answers {
    #[getter]
    fn has_nulls(&self) -> bool {
        self.nulls.is_some()
    }

    fn to_bytearray<'py>(&self, py: Python<'py>) -> Bound<'py, PyByteArray> {
        PyByteArray::new(py, &self.answers)
    }

    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_array__<'py>(
        &self,
        py: Python<'py>,
        #[allow(unused_variables, reason = "the interface lets a producer keep its own type")]
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Capsules<'py>> {
        let (eights, rest) = self.answers.as_chunks();
        let mut last = [0; 8];
        last[..rest.len()].copy_from_slice(rest);
        let pack = |&eight| (u64::from_le_bytes(eight).wrapping_mul(GATHER_BITS) >> 56) as u8;
        let bits = Buffer::from_vec(Vec::from_iter(eights.iter().chain([&last]).map(pack)));
        arrow::export(
            py,
            &BooleanArray::new(BooleanBuffer::new(bits, 0, self.answers.len()), self.nulls.clone()),
        )
    }
}
