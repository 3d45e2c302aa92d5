//! What C passes in, and how results go back.

use std::ffi::{CStr, OsStr, c_char, c_void};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{ptr, slice};

use segfilter::{Error, Result};

use crate::status::{Status, attempt, probe};

/// Borrowed bytes, laid out as RocksDB's Slice.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Bytes {
    pub data: *const c_void,
    pub len: usize,
}

impl Bytes {
    pub fn of(bytes: Option<&[u8]>) -> Self {
        bytes.map_or(Self { data: ptr::null(), len: 0 }, |bytes| Self {
            data: bytes.as_ptr().cast(),
            len: bytes.len(),
        })
    }
}

/// `None` for a null pointer that should have items.
#[inline(always)]
pub unsafe fn items<'a, T>(data: *const T, len: usize) -> Option<&'a [T]> {
    // SAFETY: a pointer that is not null is valid for its length.
    if data.is_null() { (len == 0).then_some(&[]) } else { Some(unsafe { slice::from_raw_parts(data, len) }) }
}

#[inline(always)]
pub unsafe fn bytes<'a>(data: *const c_void, len: usize) -> Option<&'a [u8]> {
    // SAFETY: the same contract.
    unsafe { items(data.cast(), len) }
}

pub unsafe fn text<'a>(text: *const c_char) -> Option<&'a [u8]> {
    // SAFETY: a C string that is not null ends in a zero.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_bytes())
}

pub unsafe fn path<'a>(path: *const c_char) -> Result<&'a Path> {
    // SAFETY: the same contract.
    required(unsafe { text(path) }, "path").map(|bytes| OsStr::from_bytes(bytes).as_ref())
}

#[inline(always)]
pub fn required<T>(argument: Option<T>, name: &str) -> Result<T> {
    argument.ok_or_else(|| Error::Invalid(format!("`{name}` is NULL")))
}

/// A copy that fails, and does not abort, when there is no room for it.
pub fn copy(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut copy = Vec::new();
    copy.try_reserve_exact(bytes.len()).map_err(|_| Error::OutOfMemory(format!("{} bytes", bytes.len())))?;
    copy.extend_from_slice(bytes);
    Ok(copy)
}

/// Stores a new object in `out`, or null if it cannot be made, so that probing the result is always safe.
pub fn create<T>(out: Option<&mut MaybeUninit<*mut T>>, make: impl FnOnce() -> Result<T>) -> Status {
    attempt(|| {
        let out = required(out, "out")?.write(ptr::null_mut());
        *out = Box::into_raw(Box::new(make()?));
        Ok(())
    })
}

/// Has `work` overwrite `count` answers, all of which are "maybe" unless it finishes.
pub unsafe fn probe_batch(answers: *mut bool, count: usize, work: impl FnOnce(&mut [bool]) -> Option<()>) {
    if answers.is_null() {
        return;
    }
    // SAFETY: the array has `count` items, which are set before they are borrowed.
    let answers = unsafe {
        answers.write_bytes(true.into(), count);
        slice::from_raw_parts_mut(answers, count)
    };
    if probe(|| work(answers).map(|()| false)) {
        answers.fill(true);
    }
}
