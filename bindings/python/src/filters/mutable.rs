//! `segfilter.Bloom` and `segfilter.ScalableBloom`.
//!
//! The crate's filters have their key scheme in their type. These take that of their first key.

use std::cell::{Ref, RefCell, RefMut};
use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyType};
use segfilter::mutable;
use segfilter::scheme::{Bytes, Integers, SchemeId};

use super::answers::{Slots, answer};
use super::chunks::for_each_chunk;
use super::filter::Filter;
use super::keys::{Key, Visitor, mismatch, visit};
use crate::errors::OrRaise;

/// A value that the GIL guards, which costs a single key nothing. Long calls let go of both between chunks.
struct GilCell<T>(RefCell<T>);

// SAFETY: the value is reached only with the GIL, which this module declares that it needs. A borrow is not
// `Send`, so it cannot enter `Python::detach`, and none is held across a call that may release the GIL.
unsafe impl<T: Send> Sync for GilCell<T> {}

impl<T> GilCell<T> {
    #[inline(always)]
    fn get(&self, _: Python<'_>) -> Ref<'_, T> {
        self.0.borrow()
    }

    #[inline(always)]
    fn get_mut(&self, _: Python<'_>) -> RefMut<'_, T> {
        self.0.borrow_mut()
    }
}

#[derive(Clone)]
enum Typed<B, I> {
    /// It has no keys, and becomes one of the others with its first.
    Empty(B),
    Bytes(B),
    Integers(I),
}

/// Evaluates `$body` on the crate's filter, whatever its scheme.
macro_rules! with_inner {
    ($typed:expr, $inner:ident => $body:expr) => {
        match $typed {
            Typed::Empty($inner) | Typed::Bytes($inner) => $body,
            Typed::Integers($inner) => $body,
        }
    };
}

impl<B, I> Typed<B, I> {
    #[cold]
    fn refuse(&self, given: SchemeId) -> PyErr {
        mismatch(if matches!(self, Self::Integers(_)) { SchemeId::Integers } else { SchemeId::Bytes }, given)
    }
}

/// Adds the keys that it visits.
struct Adder<'a, T>(&'a mut T);

/// Gives an answer for each key that it visits.
struct Prober<'a, T>(&'a T, Slots<'a>);

/// Defines a class over `mutable::$name`. `$like` makes an empty filter with the parameters of `$model`.
macro_rules! mutable_filter {
    ($(#[$doc:meta])* $name:ident($typed:ident), |$model:ident| $like:expr, { $($own:tt)* }) => {
        type $typed = Typed<mutable::$name<Bytes>, mutable::$name<Integers>>;

        $(#[$doc])*
        #[pyclass(frozen, module = "segfilter")]
        pub struct $name(GilCell<$typed>);

        impl From<$typed> for $name {
            fn from(typed: $typed) -> Self {
                Self(GilCell(RefCell::new(typed)))
            }
        }

        impl $typed {
            /// Makes an empty filter one of this scheme. Any other is of another, and refuses it.
            #[cold]
            fn adopt(&mut self, given: SchemeId) -> PyResult<&mut Self> {
                *self = match (&*self, given) {
                    (Self::Empty($model), SchemeId::Integers) => Self::Integers($like.or_raise()?),
                    (Self::Empty($model), _) => Self::Bytes($like.or_raise()?),
                    _ => return Err(self.refuse(given)),
                };
                Ok(self)
            }

            #[inline]
            fn insert(&mut self, key: Key) -> PyResult<bool> {
                loop {
                    match (&mut *self, key) {
                        (Self::Bytes(inner), Key::Bytes(key)) => return Ok(inner.insert(key)),
                        (Self::Integers(inner), Key::Integer(key)) => return Ok(inner.insert(key)),
                        _ => self.adopt(key.scheme())?,
                    };
                }
            }

            fn of(filter: &segfilter::Filter<'_>) -> segfilter::Result<Self> {
                if filter.scheme() == SchemeId::Integers {
                    return mutable::$name::from_filter(filter).map(Self::Integers);
                }
                let inner = mutable::$name::from_filter(filter)?;
                Ok(if inner.is_empty() && !inner.is_keyed() { Self::Empty(inner) } else { Self::Bytes(inner) })
            }
        }

        impl Visitor for Adder<'_, $typed> {
            fn bytes<'a>(&mut self, keys: impl Iterator<Item = &'a [u8]>) -> PyResult<()> {
                match self.0 {
                    Typed::Bytes(inner) => Ok(inner.extend(keys)),
                    _ => Adder(self.0.adopt(SchemeId::Bytes)?).bytes(keys),
                }
            }

            fn integers(&mut self, keys: impl Iterator<Item = u64>) -> PyResult<()> {
                match self.0 {
                    Typed::Integers(inner) => Ok(inner.extend(keys)),
                    _ => Adder(self.0.adopt(SchemeId::Integers)?).integers(keys),
                }
            }
        }

        impl Visitor for Prober<'_, $typed> {
            fn bytes<'a>(&mut self, keys: impl Iterator<Item = &'a [u8]>) -> PyResult<()> {
                match self.0 {
                    Typed::Bytes(inner) => Ok(self.1.fill(inner.may_contain_each(keys))),
                    Typed::Empty(_) => Ok(self.1.fill(keys.map(|_| false))),
                    other => Err(other.refuse(SchemeId::Bytes)),
                }
            }

            fn integers(&mut self, keys: impl Iterator<Item = u64>) -> PyResult<()> {
                match self.0 {
                    Typed::Integers(inner) => Ok(self.1.fill(inner.may_contain_each(keys))),
                    Typed::Empty(_) => Ok(self.1.fill(keys.map(|_| false))),
                    other => Err(other.refuse(SchemeId::Integers)),
                }
            }
        }

        #[pymethods]
        impl $name {
            $($own)*

            /// Adds a key, and says whether it was new. A false positive passes for an old key.
            #[pyo3(signature = (key, /))]
            #[inline]
            fn add(&self, key: &Bound<'_, PyAny>) -> PyResult<bool> {
                let (py, key) = (key.py(), Key::of(key)?);
                self.0.get_mut(py).insert(key)
            }

            /// Adds the keys of an iterable or a column. Nulls are skipped.
            fn update(&self, keys: &Bound<'_, PyAny>) -> PyResult<()> {
                for_each_chunk(keys, |chunk| {
                    keys.py().detach(|| ());
                    visit(chunk, &mut Adder(&mut *self.0.get_mut(keys.py())))
                })
            }

            #[inline]
            fn __contains__(&self, key: &Bound<'_, PyAny>) -> PyResult<bool> {
                let (py, key) = (key.py(), Key::of(key)?);
                match (&*self.0.get(py), key) {
                    (Typed::Bytes(inner), Key::Bytes(key)) => Ok(inner.may_contain(key)),
                    (Typed::Integers(inner), Key::Integer(key)) => Ok(inner.may_contain(key)),
                    (Typed::Empty(_), _) => Ok(false),
                    (other, _) => Err(other.refuse(key.scheme())),
                }
            }

            /// An answer for each key: a column of the same library for a column, and otherwise a list.
            fn may_contain_batch<'py>(&self, keys: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
                answer(keys, |chunk, answers| {
                    keys.py().detach(|| ());
                    visit(chunk, &mut Prober(&*self.0.get(keys.py()), answers))
                })
            }

            /// Forgets every key.
            fn clear(&self, py: Python<'_>) {
                with_inner!(&mut *self.0.get_mut(py), inner => inner.clear())
            }

            /// About how many distinct keys it holds.
            #[getter]
            fn key_count(&self, py: Python<'_>) -> u64 {
                with_inner!(&*self.0.get(py), inner => inner.count())
            }

            /// The share of absent keys that pass now.
            #[getter]
            fn expected_rate(&self, py: Python<'_>) -> f64 {
                with_inner!(&*self.0.get(py), inner => inner.expected_rate())
            }

            /// An immutable copy.
            fn to_filter(&self, py: Python<'_>) -> PyResult<Filter> {
                with_inner!(&*self.0.get(py), inner => inner.to_filter()).or_raise().map(Filter)
            }

            /// Writes it to a file, atomically and durably. `Filter.load` reads that too.
            fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
                let Filter(filter) = self.to_filter(py)?;
                py.detach(|| filter.save(path)).or_raise()
            }

            /// The content of the file that `save` writes.
            fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
                Ok(PyBytes::new(py, self.to_filter(py)?.0.as_bytes()))
            }

            /// Reads a saved filter, to take more keys.
            #[staticmethod]
            fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
                py.detach(|| $typed::of(&segfilter::Filter::load(path)?)).or_raise().map(Self::from)
            }

            /// Reads what `to_bytes` returned, to take more keys.
            #[staticmethod]
            fn from_bytes(py: Python<'_>, block: PyBackedBytes) -> PyResult<Self> {
                py.detach(|| $typed::of(&segfilter::Filter::new(&*block)?)).or_raise().map(Self::from)
            }

            fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (Bound<'py, PyBytes>,))> {
                Ok((PyType::new::<Self>(py).getattr("from_bytes")?, (self.to_bytes(py)?,)))
            }

            fn __repr__(&self, py: Python<'_>) -> String {
                format!("<segfilter.{}: about {} keys>", stringify!($name), self.key_count(py))
            }
        }
    };
}

mutable_filter!(
    /// A Bloom filter that lets at most `rate` of absent keys through, up to `capacity` keys.
    Bloom(TypedBloom),
    |model| mutable::Bloom::with_shape(model.shape()),
    {
        #[new]
        #[pyo3(signature = (capacity, rate = 0.01))]
        fn new(capacity: u64, rate: f64) -> PyResult<Self> {
            Ok(Typed::Empty(mutable::Bloom::new(capacity, rate).or_raise()?).into())
        }

        fn __or__(&self, other: &Bound<'_, Self>) -> PyResult<Self> {
            self.combined(other, mutable::Bloom::union, mutable::Bloom::union).map(Self::from)
        }

        fn __and__(&self, other: &Bound<'_, Self>) -> PyResult<Self> {
            self.combined(other, mutable::Bloom::intersection, mutable::Bloom::intersection).map(Self::from)
        }

        fn __ior__(&self, other: &Bound<'_, Self>) -> PyResult<()> {
            *self.0.get_mut(other.py()) = self.__or__(other)?.0.0.into_inner();
            Ok(())
        }

        fn __iand__(&self, other: &Bound<'_, Self>) -> PyResult<()> {
            *self.0.get_mut(other.py()) = self.__and__(other)?.0.0.into_inner();
            Ok(())
        }
    }
);

mutable_filter!(
    /// A Bloom filter that grows, and lets at most `rate` of absent keys through at any size.
    ScalableBloom(TypedScalableBloom),
    |model| mutable::ScalableBloom::with_growth(model.rate(), model.capacity(), model.growth()),
    {
        #[new]
        #[pyo3(signature = (rate = 0.01))]
        fn new(rate: f64) -> PyResult<Self> {
            Ok(Typed::Empty(mutable::ScalableBloom::new(rate).or_raise()?).into())
        }
    }
);

type Combine<S> = fn(&mutable::Bloom<S>, &mutable::Bloom<S>) -> segfilter::Result<mutable::Bloom<S>>;

impl Bloom {
    fn combined(
        &self,
        other: &Bound<'_, Self>,
        bytes: Combine<Bytes>,
        integers: Combine<Integers>,
    ) -> PyResult<TypedBloom> {
        use Typed::{Bytes, Empty, Integers};
        let retyped = |empty: &mutable::Bloom| mutable::Bloom::with_shape(empty.shape());
        let combined = match (&*self.0.get(other.py()), &*other.get().0.get(other.py())) {
            (Empty(ours), Empty(theirs)) => bytes(ours, theirs).map(Empty),
            (Empty(ours) | Bytes(ours), Empty(theirs) | Bytes(theirs)) => bytes(ours, theirs).map(Bytes),
            (Integers(ours), Integers(theirs)) => integers(ours, theirs).map(Integers),
            (Integers(full), Empty(empty)) | (Empty(empty), Integers(full)) => {
                retyped(empty).and_then(|empty| integers(full, &empty)).map(Integers)
            }
            (Bytes(_), Integers(_)) => return Err(mismatch(SchemeId::Bytes, SchemeId::Integers)),
            (Integers(_), Bytes(_)) => return Err(mismatch(SchemeId::Integers, SchemeId::Bytes)),
        };
        combined.or_raise()
    }
}
