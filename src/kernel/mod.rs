//! Instruction sets. Each algorithm is written once over [`Lanes`], and compiled for each of them.
#![allow(unsafe_code, reason = "kernels")]

mod block;
mod hint;
mod hoist;
mod portable;
mod rows;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::fmt;
use std::sync::LazyLock;

pub(crate) use block::{BLOCK_SLOTS, Block};
pub(crate) use hint::{prefetch, prefetch_at};
pub(crate) use hoist::for_each_hoisted;
pub(crate) use portable::Portable;
pub(crate) use rows::Rows;

/// An instruction set that this CPU has. All give the same bytes and answers, at different speeds.
///
/// The fastest is chosen for you; naming one is for tests and benchmarks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kernel(Choice);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Choice {
    #[cfg(target_arch = "x86_64")]
    Avx512(x86::Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(x86::Avx2),
    Portable,
}

impl Kernel {
    /// The kernel that runs everywhere.
    pub const PORTABLE: Self = Self(Choice::Portable);

    /// Every kernel that this CPU can run, fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        let choices = [
            #[cfg(target_arch = "x86_64")]
            x86::Avx512::detect().map(Choice::Avx512),
            #[cfg(target_arch = "x86_64")]
            x86::Avx2::detect().map(Choice::Avx2),
            Some(Choice::Portable),
        ];
        choices.into_iter().flatten().map(Self)
    }

    /// `avx512`, `avx2` or `portable`.
    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Choice::Avx512(_) => "avx512",
            #[cfg(target_arch = "x86_64")]
            Choice::Avx2(_) => "avx2",
            Choice::Portable => "portable",
        }
    }

    #[inline(always)]
    pub(crate) fn run<T: Task>(self, task: T) -> T::Output {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Choice::Avx512(lanes) => lanes.run(task),
            #[cfg(target_arch = "x86_64")]
            Choice::Avx2(lanes) => lanes.run(task),
            Choice::Portable => Portable.run(task),
        }
    }

    /// A lookup as a function that uses this kernel's instructions.
    #[inline(always)]
    pub(crate) fn compile<T: Lookup>(self) -> fn(&T, u64) -> bool {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Choice::Avx512(lanes) => lanes.compile(),
            #[cfg(target_arch = "x86_64")]
            Choice::Avx2(lanes) => lanes.compile(),
            Choice::Portable => |lookup, hash| lookup.find(Portable, hash),
        }
    }
}

impl Default for Kernel {
    /// The fastest on this CPU.
    #[inline]
    fn default() -> Self {
        static FASTEST: LazyLock<Kernel> =
            LazyLock::new(|| Kernel::available().next().unwrap_or(Kernel::PORTABLE));
        *FASTEST
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Work to compile for each kernel. `run`, and all that it calls in a loop, must be
/// `#[inline(always)]`, or it is compiled without the kernel's instructions.
pub(crate) trait Task {
    type Output;
    fn run<L: Lanes>(self, lanes: L) -> Self::Output;
}

/// Like a [`Task`], for a question that is asked of one hash at a time.
pub(crate) trait Lookup {
    fn find<L: Lanes>(&self, lanes: L, hash: u64) -> bool;
}

pub(crate) const LANES: usize = 8;
pub(crate) const VECTOR_BYTES: usize = 4 * LANES;

/// Operations on eight lanes. Holding a value proves that the CPU has the instructions.
pub(crate) trait Lanes: Copy + Send + Sync + 'static {
    type Vector: Copy;

    fn splat(self, word: u32) -> Self::Vector;
    fn set(self, words: [u32; LANES]) -> Self::Vector;
    /// From little-endian words at any alignment.
    fn load(self, bytes: &[u8; VECTOR_BYTES]) -> Self::Vector;
    fn to_bytes(self, a: Self::Vector) -> [u8; VECTOR_BYTES];

    fn and(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn or(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn xor(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn multiply(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// Each lane by its own count, which must be under 32.
    fn shift_left(self, a: Self::Vector, counts: Self::Vector) -> Self::Vector;
    fn shift_right(self, a: Self::Vector, counts: Self::Vector) -> Self::Vector;

    /// Each lane of `halves` is the low and the high half of a word. Gives in each lane, as bit `i`, the
    /// parity of the bits of that word that `masks[i]` picks.
    fn parities(self, halves: [Self::Vector; 2], masks: &[u64; 8]) -> Self::Vector;
    /// Whether `a` has even parity in each lane where `chosen` is all ones. Its other lanes must be zero.
    fn all_even(self, a: Self::Vector, chosen: Self::Vector) -> bool;
    /// Whether every bit of `bits` is set in `a`.
    fn covers(self, a: Self::Vector, bits: Self::Vector) -> bool;

    /// The place of the one that has `rank` ones below it. There must be such a one.
    fn nth_one(self, word: u64, rank: u32) -> u32;

    /// [`block::clear_each`], with the same result.
    #[inline(always)]
    fn clear_blocks(self, blocks: &[Block], cleared: &mut [Block], free: &mut [u8]) {
        block::clear_each(blocks, cleared, free);
    }

    /// [`Rows::step`], with the same result.
    #[inline(always)]
    fn step_rows(self, rows: &mut Rows, swap: impl FnMut(usize, u64) -> u64) {
        rows.step(swap);
    }
}
