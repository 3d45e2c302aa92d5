//! What the builders of point filters and of range filters share.

use segfilter::{Error, Result};

use crate::arguments::required;
use crate::status::{Status, attempt};

/// What a filter's keys are. Asked about a key of the other type, a filter answers "maybe".
#[repr(C)]
#[allow(dead_code, clippy::enum_variant_names, reason = "C names these, and has no scopes")]
pub enum Keys {
    SegfilterBytes = 0,
    SegfilterIntegers = 1,
}

/// Rust's builders are typed by their keys, which C chooses as it runs.
pub enum Typed<B, I> {
    Bytes(B),
    Integers(I),
    /// A key was refused. A filter without it would answer "absent" wrongly, so none is built.
    Spoiled,
}

impl<B, I> Typed<B, I> {
    /// `keys` comes as a number, since C can pass any value for an enum.
    pub fn new(
        keys: u32,
        bytes: impl FnOnce() -> Result<B>,
        integers: impl FnOnce() -> Result<I>,
    ) -> Result<Self> {
        match keys {
            _ if keys == Keys::SegfilterBytes as u32 => bytes().map(Self::Bytes),
            _ if keys == Keys::SegfilterIntegers as u32 => integers().map(Self::Integers),
            _ => Err(Error::Invalid(format!("`keys` is SEGFILTER_BYTES or SEGFILTER_INTEGERS, not {keys}"))),
        }
    }

    #[inline(always)]
    pub fn bytes(&mut self) -> Result<&mut B> {
        match self {
            Self::Bytes(builder) => Ok(builder),
            other => Err(other.refusal()),
        }
    }

    #[inline(always)]
    pub fn integers(&mut self) -> Result<&mut I> {
        match self {
            Self::Integers(builder) => Ok(builder),
            other => Err(other.refusal()),
        }
    }

    /// Calls whichever function fits.
    pub fn either<T>(
        &mut self,
        bytes: impl FnOnce(&mut B) -> T,
        integers: impl FnOnce(&mut I) -> T,
    ) -> Result<T> {
        match self {
            Self::Bytes(builder) => Ok(bytes(builder)),
            Self::Integers(builder) => Ok(integers(builder)),
            Self::Spoiled => Err(self.refusal()),
        }
    }

    /// Runs a call that adds a key.
    #[inline(always)]
    pub fn add(builder: Option<&mut Self>, add: impl FnOnce(&mut Self) -> Result<()>) -> Status {
        let Some(builder) = builder else { return attempt(|| required(None, "builder")) };
        let status = attempt(|| add(builder));
        if !matches!(status, Status::SegfilterOk) {
            *builder = Self::Spoiled;
        }
        status
    }

    #[cold]
    fn refusal(&self) -> Error {
        Error::Mismatch(String::from(match self {
            Self::Bytes(_) => "the builder's keys are bytes, and it was given an integer",
            Self::Integers(_) => "the builder's keys are integers, and it was given bytes",
            Self::Spoiled => "the builder refused a key earlier, so its filter would lack that key",
        }))
    }
}
