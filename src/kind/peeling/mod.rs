//! What binary fuse and xor filters share. A key picks three slots, whose values xor to its fingerprint.
//! The two kinds differ only in their [`Placement`].

mod fuse;
mod peel;
mod probe;
mod xor;

use std::hint::cold_path;
use std::marker::PhantomData;

use super::empty::Empty;
use super::{Algorithm, Estimate, Job, Sizing, Stored};
use crate::error::{Error, Result};
use crate::format::fields::{Fields, record};
use crate::format::header::Geometry;
use crate::kernel::Kernel;
use crate::key::mix;
use crate::reader::AnyReader;
pub(crate) use fuse::Fuse;
use peel::{Cell, Peeler};
use probe::Fingerprints;
pub(crate) use xor::Xor;

/// Each attempt succeeds more often than not.
const MAX_ATTEMPTS: u32 = 100;

/// How hashes are spread over slots.
///
/// # Safety
/// `positions` must be three different numbers below `slots`, for every hash, and `ORDERED` must hold.
#[allow(unsafe_code, reason = "kernels index by position unchecked")]
pub(crate) unsafe trait Placement: Copy + Send + Sync + 'static {
    const NAME: &str;
    /// The fingerprint widths on offer, in bits, narrowest first.
    const WIDTHS: &[u32];
    /// On large sets.
    const SLOTS_PER_KEY: f64;
    /// Whether no position of a hash is below the first position of a smaller one.
    const ORDERED: bool;

    /// Every attempt has the same number of slots.
    fn for_keys(keys: u64, attempt: u32) -> Self;
    /// From the header's two numbers, if they make a placement of fewer than 2^32 slots.
    fn from_fields(length: u32, count: u32) -> Option<Self>;
    fn fields(self) -> (u32, u32);
    fn slots(self) -> usize;
    fn positions(self, hash: u64) -> [usize; 3];
}

/// What happens to a key's hash before it picks slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rehash {
    /// The first attempt, which nearly always succeeds, costs probes nothing.
    None,
    Seeded(u64),
    /// As FastFilter's xorfilter treats the integer key itself.
    Xorfilter(u64),
}

impl Rehash {
    #[inline(always)]
    fn apply(self, hash: u64) -> u64 {
        if self == Self::None {
            return hash;
        }
        cold_path();
        match self {
            Self::None => hash,
            Self::Seeded(seed) => murmur(hash.wrapping_add(seed)),
            Self::Xorfilter(seed) => murmur(mix::unmix(hash).wrapping_add(seed)),
        }
    }
}

/// MurmurHash3's finaliser.
#[inline(always)]
fn murmur(x: u64) -> u64 {
    let x = (x ^ x >> 33).wrapping_mul(0xFF51_AFD7_ED55_8CCD);
    let x = (x ^ x >> 33).wrapping_mul(0xC4CE_B9FE_1A85_EC53);
    x ^ x >> 33
}

/// Its low bits are the fingerprint, at any width.
#[inline(always)]
fn fingerprint(hash: u64) -> u64 {
    hash ^ hash >> 32
}

#[derive(Clone, Copy)]
pub(crate) struct Layout<S> {
    pub placement: S,
    pub rehash: Rehash,
    pub bits: u32,
}

impl<S: Placement> Layout<S> {
    pub fn encode(&self) -> Geometry {
        let (mode, seed) = match self.rehash {
            Rehash::None => (0, 0),
            Rehash::Seeded(seed) => (1, seed),
            Rehash::Xorfilter(seed) => (2, seed),
        };
        let (length, count) = self.placement.fields();
        record(&[(seed, 8), (length.into(), 4), (count.into(), 4), (self.bits.into(), 1), (mode, 1)])
    }

    fn decode(geometry: &Geometry, payload_len: usize) -> Option<Self> {
        let mut fields = Fields(geometry);
        let [seed, length, count, bits, mode] =
            [fields.take(8), fields.take(4), fields.take(4), fields.take(1), fields.take(1)];
        let rehash = *[Rehash::None, Rehash::Seeded(seed), Rehash::Xorfilter(seed)].get(mode as usize)?;
        let layout =
            Self { placement: S::from_fields(length as u32, count as u32)?, rehash, bits: bits as u32 };
        (S::WIDTHS.contains(&layout.bits) && layout.payload_len() == payload_len as u64).then_some(layout)
    }

    fn payload_len(&self) -> u64 {
        self.placement.slots() as u64 * u64::from(self.bits / 8)
    }
}

fn rate_of(bits: u32) -> f64 {
    1.0 / (1_u64 << bits) as f64
}

pub(super) struct Peeled<S>(pub PhantomData<S>);

impl<S: Placement> Peeled<S> {
    fn width(sizing: Sizing) -> Option<u32> {
        let mut widths = S::WIDTHS.iter().copied();
        match sizing {
            Sizing::Rate(rate) => widths.find(|&bits| rate_of(bits) <= rate),
            Sizing::BitsPerKey(budget) => widths.rfind(|&bits| f64::from(bits) * S::SLOTS_PER_KEY <= budget),
        }
    }

    fn layout(sizing: Sizing, keys: u64, attempt: u32) -> Layout<S> {
        let rehash = if attempt == 0 { Rehash::None } else { Rehash::Seeded(mix::noise(attempt.into())) };
        let bits = Self::width(sizing).expect("a policy's size has been checked");
        Layout { placement: S::for_keys(keys, attempt), rehash, bits }
    }
}

impl<S: Placement> Algorithm for Peeled<S> {
    fn check(&self, sizing: Sizing) -> Result<()> {
        let (name, narrowest, widest) = (S::NAME, S::WIDTHS[0], S::WIDTHS[S::WIDTHS.len() - 1]);
        Self::width(sizing).map(drop).ok_or_else(|| {
            Error::Invalid(match sizing {
                Sizing::Rate(rate) => {
                    format!(
                        "the lowest false-positive rate of {name} filters is {:.2e}, not {rate:e}",
                        rate_of(widest)
                    )
                }
                Sizing::BitsPerKey(bits) => {
                    format!(
                        "{name} filters need {} bits per key, not {bits}",
                        f64::from(narrowest) * S::SLOTS_PER_KEY
                    )
                }
            })
        })
    }

    fn estimate(&self, sizing: Sizing, keys: u64) -> Estimate {
        if keys == 0 {
            return Estimate { payload_len: 0, rate: 0.0 };
        }
        let layout = Self::layout(sizing, keys, 0);
        Estimate { payload_len: layout.payload_len(), rate: rate_of(layout.bits) }
    }

    fn build(&self, sizing: Sizing, mut job: Job<'_, '_>) -> Result<Geometry> {
        if job.hashes.is_empty() {
            return job.out.payload(0).map(|_| Geometry::default());
        }
        let (mut attempt, mut distinct) = (0, false);
        while attempt < MAX_ATTEMPTS {
            let keys = job.hashes.len();
            let layout = Self::layout(sizing, keys as u64, attempt);
            let peel =
                if keys as u64 <= u32::MAX_KEYS { Peeler::<u32>::attempt } else { Peeler::<u64>::attempt };
            if peel(&mut job, layout)? {
                return Ok(layout.encode());
            }
            // Two copies of a key never peel. Without them, start over, so that they leave no trace.
            if !std::mem::replace(&mut distinct, true) {
                job.scratch.deduplicate(job.hashes, job.threads);
            }
            attempt += u32::from(job.hashes.len() == keys);
        }
        Err(Error::BuildFailed { attempts: MAX_ATTEMPTS })
    }
}

pub(super) fn open<S: Placement>(stored: Stored<'_>, kernel: Kernel) -> Result<AnyReader<'_>> {
    let Stored { keys, geometry, payload } = stored;
    if keys == 0 && payload.is_empty() && *geometry == Geometry::default() {
        return Ok(AnyReader::new(Empty, kernel));
    }
    let layout = Layout::<S>::decode(geometry, payload.len()).ok_or_else(|| {
        Error::Damaged(format!("the {} filter's geometry does not fit its {} bytes", S::NAME, payload.len()))
    })?;
    Ok(match layout.bits {
        8 => AnyReader::new(Fingerprints::<S, 1>::new(layout, payload), kernel),
        16 => AnyReader::new(Fingerprints::<S, 2>::new(layout, payload), kernel),
        _ => AnyReader::new(Fingerprints::<S, 4>::new(layout, payload), kernel),
    })
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;
    use crate::{Builder, KeyHash, Kind, Policy};

    #[test]
    fn keys_that_defeat_every_seed_give_an_error_and_stay_in_the_builder() {
        // Two keys with the same three slots never peel. Find such a pair for each attempt.
        let (policy, keys) = (Policy::with_rate(Kind::Xor, 0.01).unwrap(), 2 * u64::from(MAX_ATTEMPTS));
        let pairs = (0..MAX_ATTEMPTS).flat_map(|attempt| {
            let layout = Peeled::<Xor>::layout(policy.sizing(), keys, attempt);
            let (mut seen, mut hashes) = (HashMap::new(), (u64::from(attempt) << 32..).map(mix::noise));
            let slots = |hash| layout.placement.positions(layout.rehash.apply(hash));
            hashes.find_map(|hash| Some([seen.insert(slots(hash), hash)?, hash])).unwrap()
        });
        let hashes: Vec<_> = pairs.map(KeyHash::from_xxh64).collect();
        let mut builder = Builder::new(policy);
        builder.extend(hashes.iter().copied());
        let mut buffer = b"data".to_vec();
        let outcome = builder.finish_into(&mut buffer);
        assert!(matches!(outcome, Err(Error::BuildFailed { attempts: MAX_ATTEMPTS })), "{outcome:?}");
        assert_eq!((&buffer[..], builder.len()), (&b"data"[..], hashes.len()));

        // More keys give another placement, in which the pairs no longer meet.
        builder.extend((0..50).map(|index| KeyHash::from_xxh64(mix::noise(!index))));
        builder.finish().unwrap().verify_hashes(hashes).unwrap();
    }
}
