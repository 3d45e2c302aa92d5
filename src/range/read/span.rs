//! A range of byte strings, in the form that a partition is asked about.

use std::cmp::Ordering;
use std::ops::Bound;

use crate::range::bytes::{after, byte_at, compare_start, shared_len};

/// From `low`, filled with zeros, to `high`, filled with `fill`, both included. It holds every key of the
/// range that it was made from.
#[derive(Clone, Copy)]
pub(super) struct Span<'a> {
    pub low: &'a [u8],
    pub high: &'a [u8],
    /// 0xFF makes `high` stand for every key that starts with it.
    pub fill: u8,
    /// The two ends agree in at least this many bytes.
    pub shared: usize,
}

impl<'a> Span<'a> {
    #[inline(always)]
    pub fn prefix(prefix: &'a [u8]) -> Self {
        Self { low: prefix, high: prefix, fill: 0xFF, shared: prefix.len() }
    }

    /// `None` if the bounds are the wrong way round, or meet and leave their key out.
    #[inline(always)]
    pub fn new(lower: Bound<&'a [u8]>, upper: Bound<&'a [u8]>) -> Option<Self> {
        let (Bound::Included(low) | Bound::Excluded(low)) = lower else {
            return Self::between(&[], true, upper);
        };
        Self::between(low, matches!(lower, Bound::Included(_)), upper)
    }

    #[inline(always)]
    fn between(low: &'a [u8], holds_low: bool, upper: Bound<&'a [u8]>) -> Option<Self> {
        let (Bound::Included(high) | Bound::Excluded(high)) = upper else {
            return Some(Self { low, high: &[], fill: 0xFF, shared: 0 });
        };
        let holds_high = matches!(upper, Bound::Included(_));
        let shared = shared_len(low, high);
        match (low.get(shared), high.get(shared)) {
            (None, None) => {
                (holds_low && holds_high).then_some(Self { low, high, fill: 0, shared: usize::MAX })
            }
            (from, to) if from > to => None,
            // Engines write a prefix scan this way: the upper bound is the prefix with its last byte raised.
            (Some(&from), Some(&to)) if !holds_high && high.len() == shared + 1 && to - from == 1 => {
                let carried = low[shared + 1..].iter().take_while(|&&byte| byte == 0xFF).count();
                Some(Self { low, ..Self::prefix(&low[..shared + 1 + carried]) })
            }
            _ => Some(Self { low, high, fill: 0, shared }),
        }
    }

    /// Both ends without their first `len` bytes, in which they agree.
    #[inline(always)]
    pub fn after(self, len: usize) -> Self {
        Self { low: after(self.low, len), high: after(self.high, len), shared: self.shared - len, ..self }
    }

    /// The part of it that starts with `prefix`, with the prefix taken off.
    #[inline(always)]
    pub fn within(self, prefix: &[u8]) -> Option<Self> {
        let low_order = compare_start(self.low, 0, prefix).1;
        if self.shared >= prefix.len() {
            return low_order.is_eq().then(|| self.after(prefix.len()));
        }
        let low = match low_order {
            Ordering::Less => &[],
            Ordering::Equal => after(self.low, prefix.len()),
            Ordering::Greater => return None,
        };
        let (high, fill) = match compare_start(self.high, self.fill, prefix).1 {
            Ordering::Less => return None,
            Ordering::Equal => (after(self.high, prefix.len()), self.fill),
            Ordering::Greater => (&[][..], 0xFF),
        };
        Some(Self { low, high, fill, shared: 0 })
    }

    /// Whether it reaches a string that has the first `depth` bytes of `low`, then `byte`, which is greater
    /// than the next of `low`, and then `rest`.
    #[inline(always)]
    pub fn reaches(&self, depth: usize, byte: u8, rest: &[u8]) -> bool {
        if self.shared != depth {
            return self.shared < depth;
        }
        let order = byte_at(self.high, depth, self.fill).cmp(&byte);
        order.then_with(|| compare_start(after(self.high, depth + 1), self.fill, rest).1).is_ge()
    }
}
