//! A reader of any type, held in place.
//!
//! Behind a pointer, it would cost each open an allocation, and each probe of a cold filter a cache miss.

use std::mem::{MaybeUninit, transmute};
use std::ptr::NonNull;

use super::Reader;

/// Room for the largest reader.
type Storage = MaybeUninit<[u64; 9]>;

/// The functions are those of the one type that `storage` holds, and take its address.
#[repr(C)] // Keeps all that a probe reads together.
pub(crate) struct AnyReader<'a> {
    one: unsafe fn(NonNull<()>, u64) -> bool,
    storage: Storage,
    view: fn(NonNull<()>) -> NonNull<dyn Reader + 'a>,
    duplicate: unsafe fn(NonNull<()>) -> Storage,
}

impl<'a> AnyReader<'a> {
    #[inline(always)]
    pub fn new<R: Reader + Clone + 'a>(reader: R) -> Self {
        Self {
            // SAFETY: a reference and a non-null pointer are passed alike.
            one: unsafe {
                transmute::<unsafe fn(&R, u64) -> bool, unsafe fn(NonNull<()>, u64) -> bool>(R::one)
            },
            storage: store(reader),
            view: |address| address.cast::<R>(),
            // SAFETY: the caller passes the address of an `R`.
            duplicate: |address| store(unsafe { address.cast::<R>().as_ref() }.clone()),
        }
    }

    #[inline(always)]
    fn address(&self) -> NonNull<()> {
        NonNull::from(&self.storage).cast()
    }

    #[inline(always)]
    fn get(&self) -> &dyn Reader {
        // SAFETY: the storage holds a reader of the type that `view` gives.
        unsafe { (self.view)(self.address()).as_ref() }
    }

    #[inline(always)]
    pub fn may_contain(&self, hash: u64) -> bool {
        // SAFETY: the storage holds the reader that `one` belongs to, and it asks nothing more.
        unsafe { (self.one)(self.address(), hash) }
    }

    #[inline(always)]
    pub fn may_contain_batch(&self, hashes: &[u64], answers: &mut [bool]) {
        // SAFETY: `many` asks nothing.
        unsafe { self.get().many(hashes, answers) }
    }

    pub fn expected_rate(&self) -> f64 {
        self.get().expected_rate()
    }

    pub fn describe(&self) -> String {
        self.get().describe()
    }
}

#[inline(always)]
fn store<R>(reader: R) -> Storage {
    const { assert!(size_of::<R>() <= size_of::<Storage>() && align_of::<R>() <= align_of::<Storage>()) };
    let mut storage = Storage::uninit();
    // SAFETY: it fits.
    unsafe { storage.as_mut_ptr().cast::<R>().write(reader) };
    storage
}

impl Clone for AnyReader<'_> {
    fn clone(&self) -> Self {
        // SAFETY: the storage holds a reader of the type that `duplicate` takes.
        Self { storage: unsafe { (self.duplicate)(self.address()) }, ..*self }
    }
}

impl Drop for AnyReader<'_> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the storage holds a reader of the type that `view` gives, and is not used again.
        unsafe { (self.view)(NonNull::from(&mut self.storage).cast()).drop_in_place() }
    }
}
