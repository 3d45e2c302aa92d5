//! An iterator of RocksDB's that skips tables. The `rocksdb` crate's own cannot be given a table filter.
#![allow(unsafe_code, reason = "FFI")]

use std::ffi::{CStr, c_char};
use std::iter::FusedIterator;
use std::rc::Rc;
use std::{fmt, ptr, slice};

use librocksdb_sys::{self as sys, rocksdb_iterator_t, rocksdb_readoptions_t};

use super::question::Question;
use super::scanner::Scanner;
use crate::error::{Error, Result};

type Entry = (Box<[u8]>, Box<[u8]>);

/// The keys and values in a range at one point in time, from a [`Scanner`]. `rev` goes backward. An error
/// ends it.
pub struct Scan<'db> {
    /// Null if the range is empty.
    iterator: *mut rocksdb_iterator_t,
    /// The iterator points into these two, so they must not move.
    options: *mut rocksdb_readoptions_t,
    question: Rc<Question>,
    /// Whether the iterator is at the last key given in the question's direction.
    is_placed: bool,
    /// The last key given in the other direction.
    other_end: Option<Vec<u8>>,
    is_done: bool,
    _scanner: Scanner<'db>,
}

// SAFETY: an iterator may move between threads, and nothing outside it holds the question.
unsafe impl Send for Scan<'_> {}

impl<'db> Scan<'db> {
    pub(super) fn new(scanner: Scanner<'db>, question: Question) -> Self {
        let (question, mut iterator) = (Rc::new(question), ptr::null_mut());
        // SAFETY: the scan keeps the options, the question and the scanner until it destroys the iterator.
        let options = unsafe {
            let options = sys::rocksdb_readoptions_create();
            // Without this, a prefix extractor would hide the keys of other prefixes.
            sys::rocksdb_readoptions_set_total_order_seek(options, 1);
            let Question { start, end, .. } = &*question;
            sys::rocksdb_readoptions_set_iterate_lower_bound(options, start.as_ptr().cast(), start.len());
            if let Some(end) = end {
                sys::rocksdb_readoptions_set_iterate_upper_bound(options, end.as_ptr().cast(), end.len());
            }
            if let Some(snapshot) = &scanner.snapshot {
                sys::rocksdb_readoptions_set_snapshot(options, snapshot.raw);
            }
            let state = Rc::as_ptr(&question).cast_mut().cast();
            sys::rocksdb_readoptions_set_table_filter(options, state, None, Some(Question::table_filter));
            if !question.is_empty() {
                iterator = match scanner.family.is_null() {
                    true => sys::rocksdb_create_iterator(scanner.raw_db(), options),
                    false => sys::rocksdb_create_iterator_cf(scanner.raw_db(), options, scanner.family),
                };
            }
            options
        };
        let is_done = iterator.is_null();
        Self { iterator, options, question, is_placed: false, other_end: None, is_done, _scanner: scanner }
    }

    /// How many times so far a range filter has let it pass a table by.
    pub fn tables_skipped(&self) -> u64 {
        self.question.skipped.get()
    }

    /// How many times so far it has had to look into a table.
    pub fn tables_read(&self) -> u64 {
        self.question.read.get()
    }

    /// `next` without copying the key and value.
    #[inline]
    pub fn next_borrowed(&mut self) -> Option<Result<(&[u8], &[u8])>> {
        self.advance(false)
    }

    /// `next_back` without copying the key and value.
    #[inline]
    pub fn next_back_borrowed(&mut self) -> Option<Result<(&[u8], &[u8])>> {
        self.advance(true)
    }

    #[inline]
    fn advance(&mut self, backward: bool) -> Option<Result<(&[u8], &[u8])>> {
        if self.is_done {
            return None;
        }
        // SAFETY: the iterator is live, and is read or stepped only where it is valid. The key and value
        // last until it next moves, which takes a new borrow.
        unsafe {
            if self.question.goes_backward.replace(backward) != backward && self.is_placed {
                self.turn_round();
                if !self.is_valid() {
                    return self.finish();
                }
            }
            match (std::mem::replace(&mut self.is_placed, true), backward) {
                (false, false) => sys::rocksdb_iter_seek_to_first(self.iterator),
                (false, true) => sys::rocksdb_iter_seek_to_last(self.iterator),

                (true, false) => sys::rocksdb_iter_next(self.iterator),
                (true, true) => sys::rocksdb_iter_prev(self.iterator),
            }
            if !self.is_valid() || self.other_end.as_ref().is_some_and(|end| end == self.key()) {
                return self.finish();
            }
            Some(Ok((self.key(), self.bytes(sys::rocksdb_iter_value))))
        }
    }

    /// Goes back to where the other direction left off.
    ///
    /// # Safety
    /// The iterator must be valid.
    #[cold]
    unsafe fn turn_round(&mut self) {
        // SAFETY: the caller promises that it is valid.
        let here = unsafe { self.key() }.to_vec();
        match self.other_end.replace(here) {
            // SAFETY: the iterator is live.
            Some(key) => unsafe { sys::rocksdb_iter_seek(self.iterator, key.as_ptr().cast(), key.len()) },
            None => self.is_placed = false,
        }
    }

    /// # Safety
    /// The iterator must be valid.
    #[inline]
    unsafe fn key(&self) -> &[u8] {
        // SAFETY: the caller promises that it is valid.
        unsafe { self.bytes(sys::rocksdb_iter_key) }
    }

    /// # Safety
    /// The iterator must be valid, and `get` must be one of its accessors.
    #[inline]
    unsafe fn bytes(
        &self,
        get: unsafe extern "C" fn(*const rocksdb_iterator_t, *mut usize) -> *const c_char,
    ) -> &[u8] {
        let mut len = 0;
        // SAFETY: RocksDB gives `len` bytes, which last until the iterator moves.
        unsafe {
            let start = get(self.iterator, &raw mut len);
            if len == 0 { &[] } else { slice::from_raw_parts(start.cast(), len) }
        }
    }

    #[inline]
    fn is_valid(&self) -> bool {
        // SAFETY: the iterator is live.
        unsafe { sys::rocksdb_iter_valid(self.iterator) != 0 }
    }

    /// Ends the scan, with the iterator's error if it has one.
    fn finish<T>(&mut self) -> Option<Result<T>> {
        self.is_done = true;
        let mut message = ptr::null_mut();
        // SAFETY: the iterator is live, and a message is a C string that is ours to free.
        unsafe {
            sys::rocksdb_iter_get_error(self.iterator, &raw mut message);
            let text =
                (!message.is_null()).then(|| CStr::from_ptr(message).to_string_lossy().into_owned())?;
            sys::rocksdb_free(message.cast());
            // A message can quote a damaged file.
            Some(Err(Error::external("RocksDB", text.replace(char::is_control, "?"))))
        }
    }
}

fn copied(entry: Result<(&[u8], &[u8])>) -> Result<Entry> {
    entry.map(|(key, value)| (key.into(), value.into()))
}

impl Iterator for Scan<'_> {
    type Item = Result<Entry>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_borrowed().map(copied)
    }
}

impl DoubleEndedIterator for Scan<'_> {
    fn next_back(&mut self) -> Option<Self::Item> {
        self.next_back_borrowed().map(copied)
    }
}

impl FusedIterator for Scan<'_> {}

impl Drop for Scan<'_> {
    fn drop(&mut self) {
        // SAFETY: both are ours, and the iterator goes before what it points into.
        unsafe {
            if !self.iterator.is_null() {
                sys::rocksdb_iter_destroy(self.iterator);
            }
            sys::rocksdb_readoptions_destroy(self.options);
        }
    }
}

impl fmt::Debug for Scan<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scan").field("question", &self.question).finish_non_exhaustive()
    }
}
