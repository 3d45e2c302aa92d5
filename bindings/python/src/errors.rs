//! From the crate's errors to the exceptions in `segfilter/_errors.py`.

use pyo3::exceptions::PyMemoryError;
use pyo3::import_exception;
use pyo3::prelude::*;
use segfilter::Error as Failure;

import_exception!(segfilter._errors, Error);
import_exception!(segfilter._errors, ConflictError);
import_exception!(segfilter._errors, DamagedError);
import_exception!(segfilter._errors, InvalidError);
import_exception!(segfilter._errors, KeyTypeError);
import_exception!(segfilter._errors, StorageError);
import_exception!(segfilter._errors, UnsupportedError);

pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for segfilter::Result<T> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|failure| {
            let message = failure.to_string();
            match failure {
                Failure::Io { cause, .. } => match cause.raw_os_error() {
                    Some(errno) => StorageError::new_err((errno, message)),
                    None => StorageError::new_err(message),
                },
                Failure::External { .. } => StorageError::new_err(message),
                Failure::Invalid(_)
                | Failure::Mismatch(_)
                | Failure::Limit(_)
                | Failure::WrongSegment { .. } => InvalidError::new_err(message),
                Failure::Damaged(_) | Failure::NotAFilter => DamagedError::new_err(message),
                Failure::Unsupported(_) | Failure::NewerVersion(_) => UnsupportedError::new_err(message),
                Failure::Conflict(_) | Failure::AlreadyExists(_) => ConflictError::new_err(message),
                Failure::OutOfMemory(_) => PyMemoryError::new_err(message),
                _ => Error::new_err(message),
            }
        })
    }
}
