//! Turns errors into codes and a message, and keeps panics from reaching C.
#![allow(clippy::enum_variant_names, reason = "C has no scopes, so each name has the prefix")]

use std::any::Any;
use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use segfilter::{Error, Result};

/// How a call ended. After any but SEGFILTER_OK, segfilter_error_message() says more.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum Status {
    SegfilterOk = 0,
    /// An argument makes no sense.
    SegfilterInvalid = 1,
    /// A file could not be read or written.
    SegfilterIo = 2,
    /// The bytes are not a filter, are cut short or fail a checksum.
    SegfilterDamaged = 3,
    /// The filter needs a newer segfilter, or the RocksDB that is linked is another version.
    SegfilterUnsupported = 4,
    /// The filter is bound to another segment or is of the other sort, or a key is of the other type.
    SegfilterMismatch = 5,
    /// Memory ran out, or an input is past a limit.
    SegfilterLimit = 6,
    /// Anything else.
    SegfilterFailed = 7,
}

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// The cause of this thread's latest failure, in UTF-8. It is never NULL, and is valid until the next one.
#[unsafe(no_mangle)]
pub extern "C" fn segfilter_error_message() -> *const c_char {
    // A thread that is ending may have dropped its message already.
    MESSAGE.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

pub fn set_message(text: &str) {
    let text = CString::new(text.replace('\0', "?")).unwrap_or_default();
    drop(MESSAGE.try_with(|message| message.replace(text)));
}

/// Runs a call that can fail.
#[inline(always)]
pub fn attempt(work: impl FnOnce() -> Result<()>) -> Status {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(())) => Status::SegfilterOk,
        Ok(Err(error)) => fail(error),
        Err(_) => fail(Error::external("segfilter", "a panic, which is a bug")),
    }
}

/// Runs a probe. One that panics or lacks an argument answers "maybe".
#[inline(always)]
pub fn probe(work: impl FnOnce() -> Option<bool>) -> bool {
    catch_unwind(AssertUnwindSafe(|| work().unwrap_or(true))).unwrap_or_else(after_panic)
}

#[cold]
#[inline(never)]
fn after_panic(_: Box<dyn Any + Send>) -> bool {
    true
}

#[cold]
fn fail(error: Error) -> Status {
    set_message(&error.to_string());
    match error {
        Error::Invalid(_) => Status::SegfilterInvalid,
        Error::Io { .. } => Status::SegfilterIo,
        Error::NotAFilter | Error::Damaged(_) => Status::SegfilterDamaged,
        Error::NewerVersion(_) | Error::Unsupported(_) => Status::SegfilterUnsupported,
        Error::WrongSegment { .. } | Error::Mismatch(_) => Status::SegfilterMismatch,
        Error::OutOfMemory(_) | Error::Limit(_) => Status::SegfilterLimit,
        _ => Status::SegfilterFailed,
    }
}
