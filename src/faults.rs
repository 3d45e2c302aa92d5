//! Counts the failures that an engine's filter interfaces have no way to report.

use std::sync::{Mutex, PoisonError};

/// Filters that failed inside an engine. Reads stay correct, since such a filter matches every key, but
/// they are slower.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Faults<Cause> {
    /// The sum of `unreadable` and `unbuilt`.
    pub count: u64,
    /// How many times a filter could not be used, say because it is damaged or from a newer version.
    pub unreadable: u64,
    /// How many filters could not be built or failed verification, and how many policy names were refused.
    pub unbuilt: u64,
    /// The cause of the latest fault.
    pub latest: Option<Cause>,
}

impl<Cause> Faults<Cause> {
    const NONE: Self = Self { count: 0, unreadable: 0, unbuilt: 0, latest: None };
}

impl<Cause> Default for Faults<Cause> {
    fn default() -> Self {
        Self::NONE
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Fault {
    Unreadable,
    Unbuilt,
}

/// [`Faults`] that any thread can add to.
pub(crate) struct FaultLog<Cause>(Mutex<Faults<Cause>>);

impl<Cause: Clone> FaultLog<Cause> {
    pub const fn new() -> Self {
        Self(Mutex::new(Faults::NONE))
    }

    pub fn read(&self) -> Faults<Cause> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    #[cold]
    pub fn record(&self, fault: Fault, cause: Cause) {
        let mut faults = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        match fault {
            Fault::Unreadable => faults.unreadable += 1,
            Fault::Unbuilt => faults.unbuilt += 1,
        }
        faults.count += 1;
        faults.latest = Some(cause);
    }
}
