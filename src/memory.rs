//! Large allocations.

use crate::error::{Error, Result};

/// Reserves room, or fails where `Vec` would abort.
pub(crate) fn reserve<T>(buffer: &mut Vec<T>, more: u64) -> Result<()> {
    let (held, before) = (buffer.len() as u64, buffer.capacity());
    buffer.try_reserve(usize::try_from(more).unwrap_or(usize::MAX)).map_err(|_| {
        Error::OutOfMemory(format!(
            "{} bytes were asked for",
            more.saturating_add(held).saturating_mul(size_of::<T>() as u64)
        ))
    })?;
    if buffer.capacity() != before {
        prefer_huge_pages(buffer.as_mut_ptr().cast(), buffer.capacity() * size_of::<T>());
    }
    Ok(())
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
