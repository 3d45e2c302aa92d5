//! Lets synchronous code wait for a store.

use std::io;
use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};

use super::failed;
use crate::error::Result;

/// Drives the connections and timers. It is never dropped, since that would panic inside async code.
static RUNTIME: LazyLock<io::Result<Runtime>> =
    LazyLock::new(|| Builder::new_multi_thread().thread_name("segfilter-store").enable_all().build());

/// Polls `work` on this thread. Unlike `Runtime::block_on`, it does not panic inside another runtime.
pub(super) fn wait<T>(work: impl Future<Output = ::object_store::Result<T>>) -> Result<T> {
    let _context = RUNTIME.as_ref().map_err(|error| failed(error.to_string()))?.enter();
    // Inside a task whose budget has run out, the work would wait for a scheduler that we are blocking.
    futures::executor::block_on(tokio::task::unconstrained(work)).map_err(failed)
}
