//! Lets synchronous code wait for a store.

use std::process;
use std::sync::{Mutex, PoisonError};

use tokio::runtime::{Builder, Runtime};

use super::failed;
use crate::error::Result;

/// Polls `work` on this thread. Unlike `Runtime::block_on`, it does not panic inside another runtime.
pub(super) fn wait<T>(work: impl Future<Output = ::object_store::Result<T>>) -> Result<T> {
    let _context = runtime()?.enter();
    // Inside a task whose budget has run out, the work would wait for a scheduler that we are blocking.
    futures::executor::block_on(tokio::task::unconstrained(work)).map_err(failed)
}

/// Drives the connections and timers. It is never dropped, since that would panic inside async code.
/// A forked child has none of its parent's threads, so each process starts its own.
fn runtime() -> Result<&'static Runtime> {
    static STARTED: Mutex<Option<(u32, &Runtime)>> = Mutex::new(None);
    let this_process = process::id();
    let started = || STARTED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, runtime)) = started().filter(|&(owner, _)| owner == this_process) {
        return Ok(runtime);
    }
    // Starting threads is slow, and a child that is forked while the lock is held could never take it.
    let new =
        Builder::new_multi_thread().thread_name("segfilter-store").enable_all().build().map_err(failed)?;
    let mut started = started();
    match *started {
        Some((owner, runtime)) if owner == this_process => {
            new.shutdown_background();
            Ok(runtime)
        }
        _ => Ok(started.insert((this_process, Box::leak(Box::new(new)))).1),
    }
}
