//! Bytes that stay in place for as long as a filter points into them.
#![allow(unsafe_code, reason = "mapping: a filter borrows from the owner that it holds")]

use std::ptr::NonNull;
use std::sync::Arc;

/// `AsRef` may return another slice each time, so it is asked once and its owner is never used again.
#[derive(Clone)]
pub(crate) struct Pinned<'a> {
    bytes: NonNull<[u8]>,
    _owner: Arc<dyn Send + Sync + 'a>,
}

// SAFETY: it is a shared slice and an owner that is `Send` and `Sync`.
unsafe impl Send for Pinned<'_> {}
// SAFETY: as above.
unsafe impl Sync for Pinned<'_> {}

impl<'a> Pinned<'a> {
    pub fn new(owner: impl AsRef<[u8]> + Send + Sync + 'a) -> Self {
        let owner = Arc::new(owner);
        Self { bytes: NonNull::from((*owner).as_ref()), _owner: owner }
    }

    pub fn get(&self) -> &[u8] {
        // SAFETY: the result cannot outlive `self`.
        unsafe { self.detached() }
    }

    /// # Safety
    /// The slice must not be used once this value and all of its clones are dropped.
    pub unsafe fn detached(&self) -> &'a [u8] {
        // SAFETY: the owner does not move inside its `Arc`, and nothing can reach it to change it.
        unsafe { self.bytes.as_ref() }
    }
}
