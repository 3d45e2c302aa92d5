//! Loops that store to addresses worked out from their items.
//!
//! Many virtual machines and sandboxes turn speculative store bypass off. There no load starts until
//! the address of every earlier store is known, so such a loop takes its items strictly one at a time.
//! Loading several items before the first store lets them overlap again, and costs nothing elsewhere.

const GROUP: usize = 8;

/// Calls `each` with every index and item, in order.
#[inline(always)]
pub(crate) fn for_each_hoisted<T: Copy + Into<u64>>(items: &[T], mut each: impl FnMut(usize, u64)) {
    let (groups, rest) = items.as_chunks::<GROUP>();
    for (group, items) in groups.iter().enumerate() {
        // Spelled out, since a loop that is not unrolled would go through memory again.
        macro_rules! unrolled {
            ($($index:literal)*) => {{
                let loaded = [$(in_register(items[$index].into())),*];
                $(each(GROUP * group + $index, loaded[$index]);)*
            }};
        }
        unrolled!(0 1 2 3 4 5 6 7);
    }
    for (index, &item) in rest.iter().enumerate() {
        each(GROUP * groups.len() + index, item.into());
    }
}

/// Stops the compiler from moving a load down to its use.
#[inline(always)]
fn in_register(word: u64) -> u64 {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    {
        let mut word = word;
        // SAFETY: there is no instruction.
        unsafe { std::arch::asm!("/* {} */", inout(reg) word, options(nomem, nostack, preserves_flags)) };
        word
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    word
}
