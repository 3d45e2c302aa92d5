//! Makes sure that a local file cannot change without its times changing.
//!
//! A write through a mapping moves the times only when it makes a clean page dirty. Once the pages have been
//! written back, the next write does that again.
#![allow(unsafe_code, reason = "std has neither leases nor statfs")]

use std::fs::File;
use std::io;

#[cfg(target_os = "linux")]
pub fn make_writes_visible(file: &File) -> io::Result<()> {
    let has_writer = has_writer(file);
    if has_writer == Some(true) && is_in_memory(file) {
        return Err(io::Error::other("a writer has it open, and its file system would not show a change"));
    }
    // Writing back a file that was only just closed would take as long as writing it.
    if has_writer != Some(false) {
        // A file system that cannot sync, such as a read-only image, has no writers either.
        let _ = file.sync_data();
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
pub fn make_writes_visible(file: &File) -> io::Result<()> {
    let _ = file.sync_data();
    Ok(())
}

/// The system grants a read lease only on a file that nobody has open or mapped for writing. `None` if it
/// will not say, as for another user's file.
#[cfg(target_os = "linux")]
fn has_writer(file: &File) -> Option<bool> {
    use std::os::fd::AsRawFd;
    /// `libc` lacks this for most targets. It is the same on all but PA-RISC, which Rust does not support.
    const F_SETSIG: libc::c_int = 10;
    // SAFETY: the descriptor is open, and these commands take an integer and touch no memory.
    let control = |command, value: libc::c_int| unsafe { libc::fcntl(file.as_raw_fd(), command, value) } == 0;
    // A writer that comes while the lease is held makes the system send a signal. The default one would
    // end the process, and this one is ignored.
    control(F_SETSIG, libc::SIGURG).then_some(())?;
    if control(libc::F_SETLEASE, libc::F_RDLCK) {
        control(libc::F_SETLEASE, libc::F_UNLCK);
        return Some(false);
    }
    (io::Error::last_os_error().kind() == io::ErrorKind::WouldBlock).then_some(true)
}

/// tmpfs never writes pages back.
#[cfg(target_os = "linux")]
fn is_in_memory(file: &File) -> bool {
    use std::os::fd::AsRawFd;
    let mut about = std::mem::MaybeUninit::<libc::statfs>::uninit();
    // SAFETY: the descriptor is open, and the call fills in the whole struct when it succeeds.
    unsafe {
        libc::fstatfs(file.as_raw_fd(), about.as_mut_ptr()) == 0
            && i128::from(about.assume_init().f_type) == libc::TMPFS_MAGIC.into()
    }
}
