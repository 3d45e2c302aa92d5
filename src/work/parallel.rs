//! Spreads work over threads, each with its own scratch space.

use std::num::NonZero;
use std::sync::{Mutex, PoisonError};
use std::thread;

/// Calls `work` for each item, on one thread for each element of `scratch`. The caller's thread is
/// the first of them, so with one element nothing is spawned or allocated.
pub(crate) fn for_each<I, S>(items: I, scratch: &mut [S], work: impl Fn(I::Item, &mut S) + Sync)
where
    I: Iterator + Send,
    S: Send,
{
    let items = Mutex::new(items);
    let next = || items.lock().unwrap_or_else(PoisonError::into_inner).next();
    let drain = |scratch: &mut S| std::iter::from_fn(next).for_each(|item| work(item, scratch));
    match scratch {
        [] => unreachable!("a build has at least one thread"),
        [only] => drain(only),
        [first, others @ ..] => thread::scope(|scope| {
            for scratch in others {
                // If the system has no thread to give, the rest of us do its share.
                let _ = thread::Builder::new().spawn_scoped(scope, || drain(scratch));
            }
            drain(first);
        }),
    }
}

/// The first `count` elements of `pool`, which grows to have them and keeps them for the next build.
pub(crate) fn borrow<S: Default>(pool: &mut Vec<S>, count: usize) -> &mut [S] {
    pool.resize_with(pool.len().max(count), S::default);
    &mut pool[..count]
}

/// How many threads a caller who asks for `threads` gets: 0 stands for one for each core.
pub(crate) fn thread_count(threads: usize) -> usize {
    NonZero::new(threads).or_else(|| thread::available_parallelism().ok()).map_or(1, NonZero::get)
}
