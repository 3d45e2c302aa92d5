//! Counts the failures that RocksDB's filter interfaces have no way to report.

use std::any::Any;
use std::fmt::Display;
use std::sync::{Mutex, PoisonError};

/// Filters that failed inside RocksDB, in all the databases of this process. Reads stay correct, since
/// such a filter matches every key, but they are slower.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Faults {
    /// How many times a filter block could not be read: it is damaged, or from a newer version.
    pub unreadable: u64,
    /// How many filters could not be built or failed verification, and how many policy names were refused.
    pub unbuilt: u64,
    /// The cause of the latest fault.
    pub latest: Option<String>,
}

static FAULTS: Mutex<Faults> = Mutex::new(Faults { unreadable: 0, unbuilt: 0, latest: None });

/// The faults since this process started.
pub fn faults() -> Faults {
    FAULTS.lock().unwrap_or_else(PoisonError::into_inner).clone()
}

#[derive(Clone, Copy)]
pub(super) enum Fault {
    Unreadable,
    Unbuilt,
}

impl Fault {
    /// Out of line, so that a probe saves no registers for it.
    #[cold]
    #[inline(never)]
    pub fn record_panic(self, _: Box<dyn Any + Send>) {
        self.record(&"a panic");
    }

    #[cold]
    pub fn record(self, cause: &dyn Display) {
        let mut faults = FAULTS.lock().unwrap_or_else(PoisonError::into_inner);
        match self {
            Self::Unreadable => faults.unreadable += 1,
            Self::Unbuilt => faults.unbuilt += 1,
        }
        faults.latest = Some(cause.to_string());
    }
}
