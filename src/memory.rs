//! Large allocations.

use crate::error::{Error, Result};

/// Reserves room in a buffer of our own, or fails where `Vec` would abort.
pub(crate) fn reserve<T>(buffer: &mut Vec<T>, more: u64) -> Result<()> {
    let before = buffer.capacity();
    reserve_for_caller(buffer, more)?;
    if buffer.capacity() != before {
        prefer_huge_pages(buffer.as_mut_ptr().cast(), held_by(buffer));
    }
    Ok(())
}

/// [`reserve`] in a caller's buffer, whose paging is not ours to advise on.
pub(crate) fn reserve_for_caller<T>(buffer: &mut Vec<T>, more: u64) -> Result<()> {
    let bytes = more.saturating_add(buffer.len() as u64).saturating_mul(size_of::<T>() as u64);
    let reserved = buffer.try_reserve(usize::try_from(more).unwrap_or(usize::MAX));
    reserved.map_err(|_| Error::OutOfMemory(format!("{bytes} bytes were asked for")))
}

/// The bytes that a buffer has allocated.
pub(crate) fn held_by<T>(buffer: &Vec<T>) -> usize {
    buffer.capacity() * size_of::<T>()
}

/// Touching fresh memory a small page at a time can cost as much as a whole build.
#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "mapping")]
fn prefer_huge_pages(start: *mut u8, len: usize) {
    const TWO_HUGE_PAGES: usize = 4 << 20;
    if len >= TWO_HUGE_PAGES {
        // SAFETY: the advice changes no memory's contents, and it may fail.
        unsafe {
            // Whole pages keep the allocator's mapping in one piece, so that it still grows in place.
            let into_page = start.addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
            libc::madvise(start.wrapping_sub(into_page).cast(), len + into_page, libc::MADV_HUGEPAGE);
        }
    }
}

#[cfg(not(target_os = "linux"))]
fn prefer_huge_pages(_start: *mut u8, _len: usize) {}
