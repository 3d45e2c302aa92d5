//! A reader of any type, held in place.
//!
//! Behind a pointer, it would cost each open an allocation, and each probe of a cold filter a cache miss.

use std::mem::{MaybeUninit, transmute};
use std::ptr::NonNull;

use super::Reader;
use crate::kernel::{Kernel, Lanes, Task};

/// Room for the largest reader.
type Storage = MaybeUninit<[u64; 9]>;

/// The functions are those of the one type that `storage` holds, and take its address.
#[repr(C)] // Keeps all that a probe reads together.
pub(crate) struct AnyReader<'a> {
    /// Compiled for `kernel`, so that a probe is one indirect call.
    find: unsafe fn(NonNull<()>, u64) -> bool,
    storage: Storage,
    as_dyn: fn(NonNull<()>) -> NonNull<dyn DynReader + 'a>,
    kernel: Kernel,
}

impl<'a> AnyReader<'a> {
    #[inline(always)]
    pub fn new<R: Reader + 'a>(reader: R, kernel: Kernel) -> Self {
        Self {
            // SAFETY: a reference and a non-null pointer are passed alike.
            find: unsafe {
                transmute::<fn(&R, u64) -> bool, unsafe fn(NonNull<()>, u64) -> bool>(kernel.compile())
            },
            storage: store(reader),
            as_dyn: |address| address.cast::<R>(),
            kernel,
        }
    }

    #[inline(always)]
    fn address(&self) -> NonNull<()> {
        NonNull::from(&self.storage).cast()
    }

    #[inline(always)]
    fn get(&self) -> &dyn DynReader {
        // SAFETY: the storage holds a reader of the type that `as_dyn` gives.
        unsafe { (self.as_dyn)(self.address()).as_ref() }
    }

    #[inline(always)]
    pub fn may_contain(&self, hash: u64) -> bool {
        // SAFETY: the storage holds a reader of the type that `find` was compiled for.
        unsafe { (self.find)(self.address(), hash) }
    }

    #[inline(always)]
    pub fn may_contain_batch(&self, hashes: &[u64], answers: &mut [bool]) {
        self.get().find_each(self.kernel, hashes, answers);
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
    // SAFETY: the assertion above shows that it fits.
    unsafe { storage.as_mut_ptr().cast::<R>().write(reader) };
    storage
}

impl Clone for AnyReader<'_> {
    fn clone(&self) -> Self {
        Self { storage: self.get().duplicate(), ..*self }
    }
}

impl Drop for AnyReader<'_> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the storage holds a reader of the type that `as_dyn` gives, and is not used again.
        unsafe { (self.as_dyn)(NonNull::from(&mut self.storage).cast()).drop_in_place() }
    }
}

/// [`Reader`] without generic methods, so that it can be a trait object.
trait DynReader: Send + Sync {
    fn find_each(&self, kernel: Kernel, hashes: &[u64], answers: &mut [bool]);
    fn expected_rate(&self) -> f64;
    fn describe(&self) -> String;
    fn duplicate(&self) -> Storage;
}

impl<R: Reader> DynReader for R {
    fn find_each(&self, kernel: Kernel, hashes: &[u64], answers: &mut [bool]) {
        kernel.run(Batch { reader: self, hashes, answers });
    }

    fn expected_rate(&self) -> f64 {
        Reader::expected_rate(self)
    }

    fn describe(&self) -> String {
        Reader::describe(self)
    }

    fn duplicate(&self) -> Storage {
        store(self.clone())
    }
}

struct Batch<'a, R> {
    reader: &'a R,
    hashes: &'a [u64],
    answers: &'a mut [bool],
}

impl<R: Reader> Task for Batch<'_, R> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) {
        Reader::find_each(self.reader, lanes, self.hashes, self.answers);
    }
}
