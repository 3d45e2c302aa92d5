//! The faults of all the RocksDB databases in this process.

use std::any::Any;
use std::fmt::Display;

pub(super) use crate::faults::Fault;
use crate::faults::FaultLog;

/// Filters that failed inside RocksDB, with the latest one's message.
pub type Faults = crate::Faults<String>;

static FAULTS: FaultLog<String> = FaultLog::new();

/// The faults in all databases since this process started.
pub fn faults() -> Faults {
    FAULTS.read()
}

impl Fault {
    /// Out of line, so that a probe saves no registers for it.
    #[cold]
    #[inline(never)]
    pub(super) fn record_panic(self, _: Box<dyn Any + Send>) {
        self.record(&"a panic");
    }

    #[cold]
    pub(super) fn record(self, cause: &dyn Display) {
        FAULTS.record(self, cause.to_string());
    }
}
