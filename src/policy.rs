//! What to build.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result};
use crate::format::codec;
use crate::format::header::HEADER_LEN;
use crate::kind::{Kind, Sizing, check_rate};

/// The most keys that one built filter can hold.
pub const MAX_KEYS: u64 = 2_000_000_000;

/// A kind of filter and its size. Readers need none, since a block's header says everything.
///
/// It reads and prints as one short string: the kind, then `fpr=RATE` or `bits=BITS_PER_KEY`, then
/// `zstd` if blocks are to be compressed. The default is `ribbon:fpr=0.01`.
///
/// ```
/// use segfilter::{Kind, Policy};
///
/// let policy: Policy = "ribbon:fpr=0.001".parse()?;
/// assert_eq!(policy, Policy::with_rate(Kind::Ribbon, 0.001)?);
/// assert!(policy.bytes_for(policy.keys_for(4096)) <= 4096);
/// # Ok::<(), segfilter::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Policy {
    kind: Kind,
    asked: Sizing,
    sizing: Sizing,
    zstd: bool,
}

impl Policy {
    /// Filters that let at most this share of absent keys through. A rate that the kind cannot give
    /// exactly is rounded down; one lower than it can give is an error.
    pub fn with_rate(kind: Kind, rate: f64) -> Result<Self> {
        check_rate(rate)?;
        Self::new(kind, Sizing::Rate(rate))
    }

    /// Filters with the lowest rate that this many bits a key buy on large sets. Small sets take more.
    pub fn with_bits_per_key(kind: Kind, bits: f64) -> Result<Self> {
        if !(bits > 0.0 && bits <= 1000.0) {
            return Err(Error::Invalid(format!("bits per key must be above 0 and at most 1000, not {bits}")));
        }
        Self::new(kind, Sizing::BitsPerKey(bits))
    }

    fn new(kind: Kind, sizing: Sizing) -> Result<Self> {
        kind.algorithm().check(sizing)?;
        Ok(Self { kind, asked: sizing, sizing: kind.algorithm().resolve(sizing), zstd: false })
    }

    /// Compresses each block with zstd where that saves space. Such a block is inflated when it is
    /// opened, so it is not read in place. Fails without the `zstd` feature.
    pub fn with_zstd(self) -> Result<Self> {
        codec::check_available()?;
        Ok(Self { zstd: true, ..self })
    }

    /// The kind of filter.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Whether blocks are compressed where that saves space.
    pub fn uses_zstd(&self) -> bool {
        self.zstd
    }

    /// The most bytes that a block of so many distinct keys takes, header included.
    pub fn bytes_for(&self, keys: u64) -> u64 {
        HEADER_LEN as u64 + self.kind.algorithm().estimate(self.sizing, keys.min(MAX_KEYS)).payload_len
    }

    /// The most distinct keys whose block fits in `bytes`, or 0 if none does.
    pub fn keys_for(&self, bytes: u64) -> u64 {
        let (mut fits, mut too_many) = (0, MAX_KEYS.min(bytes.saturating_mul(64)) + 1);
        while too_many - fits > 1 {
            let middle = fits.midpoint(too_many);
            *if self.bytes_for(middle) <= bytes { &mut fits } else { &mut too_many } = middle;
        }
        fits
    }

    /// The false-positive rate to expect from a filter of so many distinct keys.
    pub fn rate_for(&self, keys: u64) -> f64 {
        self.kind.algorithm().estimate(self.sizing, keys.min(MAX_KEYS)).rate
    }

    pub(crate) fn sizing(&self) -> Sizing {
        self.sizing
    }
}

const DEFAULT_SIZING: Sizing = Sizing::Rate(0.01);

impl Default for Policy {
    fn default() -> Self {
        Self::new(Kind::Ribbon, DEFAULT_SIZING).expect("a ribbon can give 1%")
    }
}

impl fmt::Display for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.asked {
            Sizing::Rate(rate) => write!(f, "{}:fpr={rate}", self.kind)?,
            Sizing::BitsPerKey(bits) => write!(f, "{}:bits={bits}", self.kind)?,
        }
        f.write_str(if self.zstd { ",zstd" } else { "" })
    }
}

impl FromStr for Policy {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let invalid =
            |why: String| Error::Invalid(format!("policy {text:?}: {why}, as in \"ribbon:fpr=0.01\""));
        let number = |value: &str| value.parse().map_err(|_| invalid(format!("{value:?} must be a number")));
        let (kind, settings) = text.split_once(':').unwrap_or((text, ""));
        let kind = kind.trim().parse()?;
        let (mut sized, mut zstd) = (None, false);
        for setting in settings.split(',').map(str::trim).filter(|setting| !setting.is_empty()) {
            match setting.split_once('=').map(|(name, value)| (name.trim(), value.trim())) {
                Some(("fpr" | "bits", _)) if sized.is_some() => return Err(invalid("give one size".into())),
                Some(("fpr", rate)) => sized = Some(Self::with_rate(kind, number(rate)?)?),
                Some(("bits", bits)) => sized = Some(Self::with_bits_per_key(kind, number(bits)?)?),
                None if setting == "zstd" => zstd = true,
                _ => return Err(invalid(format!("{setting:?} must be fpr=RATE, bits=BITS_PER_KEY or zstd"))),
            }
        }
        let policy = sized.map_or_else(|| Self::new(kind, DEFAULT_SIZING), Ok)?;
        if zstd { policy.with_zstd() } else { Ok(policy) }
    }
}
