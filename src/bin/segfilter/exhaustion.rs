//! Ends the tool with a message and the status of an error when memory or threads run out.
//!
//! Left alone, Rust aborts when an allocation fails, and libraries panic when they cannot start a thread.
//! To stop at once is safe, since every file is replaced atomically and survives a kill.
#![allow(unsafe_code, reason = "an allocator and a signal handler")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{io, panic};

use crate::FAILED;

const NO_MEMORY: &str =
    "segfilter: out of memory: raise the limit (`ulimit -v`, `-d`), or give it less at once\n";
const NO_THREAD: &str = "segfilter: a thread could not be started: out of memory (`ulimit -v`, `-d`) or of threads (`ulimit -u`)\n";

/// A request this large may come from a length in a damaged file. Its caller hears of the refusal, so that
/// it can name the file. If it aborts instead, `on_abort` takes over.
const SUSPECT_SIZE: usize = 1 << 30;

static WAS_REFUSED: AtomicBool = AtomicBool::new(false);

#[global_allocator]
static ALLOCATOR: Watchful = Watchful;

struct Watchful;

// SAFETY: every call goes to the system's allocator unchanged, and what that returns is returned.
unsafe impl GlobalAlloc for Watchful {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are those that `System` needs.
        checked(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        checked(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        checked(unsafe { System.realloc(block, layout, size) }, size)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}

#[inline]
fn checked(block: *mut u8, size: usize) -> *mut u8 {
    if block.is_null() {
        if size < SUSPECT_SIZE {
            stop(NO_MEMORY);
        }
        WAS_REFUSED.store(true, Relaxed);
    }
    block
}

/// Catches what the allocator cannot: the failures of C code, and of starting threads.
pub fn watch() {
    // SAFETY: the handler makes only calls that are allowed in one.
    unsafe { libc::signal(libc::SIGABRT, on_abort as extern "C" fn(libc::c_int) as libc::sighandler_t) };
    #[cfg(target_env = "gnu")]
    share_one_arena_under_a_cap();
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        let formatted = panic.payload().downcast_ref::<String>().map(String::as_str);
        stop_if_exhausted(formatted.or(panic.payload().downcast_ref::<&str>().copied()).unwrap_or_default());
        report(panic);
    }));
}

/// Stops if the text of an error or a panic shows that the system had no thread or memory to give. Only the
/// text survives the libraries in between.
pub fn stop_if_exhausted(text: &str) {
    let has =
        |code| text.contains(&format!("(os error {code})")) || text.contains(&format!("Os {{ code: {code},"));
    if has(libc::EAGAIN) && text.to_lowercase().contains("thread") {
        stop(NO_THREAD);
    }
    if has(libc::ENOMEM) || text.contains("zstd returned null pointer") {
        stop(NO_MEMORY);
    }
}

/// If this returns, the abort goes on.
extern "C" fn on_abort(_signal: libc::c_int) {
    if WAS_REFUSED.load(Relaxed) || io::Error::last_os_error().raw_os_error() == Some(libc::ENOMEM) {
        stop(NO_MEMORY);
    }
}

/// glibc sets 64 MiB of addresses aside for each thread, and `ulimit -v` counts them though they are unused.
#[cfg(target_env = "gnu")]
fn share_one_arena_under_a_cap() {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the pointer is to a live value, and no other thread runs yet.
    unsafe {
        if libc::getrlimit(libc::RLIMIT_AS, &raw mut limit) == 0 && limit.rlim_cur != libc::RLIM_INFINITY {
            libc::mallopt(libc::M_ARENA_MAX, 1);
        }
    }
}

/// It allocates nothing and takes no lock.
#[cold]
fn stop(message: &str) -> ! {
    static IS_STOPPING: AtomicBool = AtomicBool::new(false);
    // SAFETY: the pointer and the length are the message's. All three calls are allowed in a signal handler.
    unsafe {
        // Threads often run out together. One speaks, and the others wait for the end.
        while IS_STOPPING.swap(true, Relaxed) {
            libc::pause();
        }
        libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len());
        libc::_exit(FAILED.into())
    }
}
