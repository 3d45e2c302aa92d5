//! What a scan asks of each table that RocksDB comes to.
#![allow(unsafe_code, reason = "FFI")]

use std::cell::Cell;
use std::ffi::c_void;
use std::ops::Bound;

use librocksdb_sys::rocksdb_table_properties_t;

use crate::error::Result;
use crate::key::scheme::SchemeId;
use crate::range::RangeFilter;
use crate::rocksdb::callbacks::attempt;
use crate::rocksdb::faults::Fault;
use crate::rocksdb::ffi::Span;

unsafe extern "C" {
    fn segfilter_range_block<'a>(table: *const rocksdb_table_properties_t) -> Span<'a>;
}

/// A half-open range, as RocksDB takes its bounds, and what became of the tables asked about it.
#[derive(Debug, Default)]
pub(super) struct Question {
    pub start: Vec<u8>,
    pub end: Option<Vec<u8>>,
    pub goes_backward: Cell<bool>,
    pub skipped: Cell<u64>,
    pub read: Cell<u64>,
}

impl Question {
    pub fn range(lower: Bound<&[u8]>, upper: Bound<&[u8]>) -> Self {
        let successor = |key: &[u8]| [key, &[0]].concat();
        let start = match lower {
            Bound::Included(key) => key.to_vec(),
            Bound::Excluded(key) => successor(key),
            Bound::Unbounded => Vec::new(),
        };
        let end = match upper {
            Bound::Included(key) => Some(successor(key)),
            Bound::Excluded(key) => Some(key.to_vec()),
            Bound::Unbounded => None,
        };
        Self { start, end, ..Self::default() }
    }

    pub fn prefix(prefix: &[u8]) -> Self {
        let raised = prefix.iter().rposition(|&byte| byte != u8::MAX);
        let end = raised.map(|at| [&prefix[..at], &[prefix[at] + 1]].concat());
        Self { start: prefix.to_vec(), end, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.end.as_ref().is_some_and(|end| *end <= self.start)
    }

    fn must_read(&self, block: &[u8]) -> Result<bool> {
        if block.is_empty() {
            return Ok(true);
        }
        // RocksDB verified the checksum of the properties when it opened the table.
        let (_, filter) = RangeFilter::options().read(block, false)?;
        // Going backward, RocksDB tries every earlier table of a level until one gives it a key.
        let ends_the_search =
            self.goes_backward.get() && filter.bounds.is_some_and(|(_, last)| last < &self.start[..]);
        let upper = self.end.as_deref().map_or(Bound::Unbounded, Bound::Excluded);
        Ok(ends_the_search
            || filter.scheme != SchemeId::Bytes
            || filter.may_contain_bytes(Bound::Included(&self.start), upper))
    }

    /// RocksDB's `table_filter`.
    ///
    /// # Safety
    /// `question` points to a live `Question` that no other thread is using, and `table` is live.
    pub unsafe extern "C" fn table_filter(
        question: *mut c_void,
        table: *const rocksdb_table_properties_t,
    ) -> u8 {
        // SAFETY: the caller promises both.
        let (question, block) = unsafe { (&*question.cast::<Self>(), segfilter_range_block(table)) };
        let must_read = attempt(Fault::Unreadable, || question.must_read(block.bytes())).unwrap_or(true);
        (if must_read { &question.read } else { &question.skipped }).update(|count| count + 1);
        must_read.into()
    }
}
