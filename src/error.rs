//! The crate's one error type.

use std::io;
use std::path::{Path, PathBuf};

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation failed. An engine that cannot open a filter must read the segment.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The operating system refused to read or write.
    #[error("{}{cause}", path.as_ref().map(|path| format!("{}: ", path.display())).unwrap_or_default())]
    Io {
        /// The file, where there is one.
        path: Option<PathBuf>,
        /// What the system said.
        cause: io::Error,
    },
    /// An argument or an input makes no sense, such as a false-positive rate of 2.
    #[error("{0}")]
    Invalid(String),
    /// The bytes do not start as a filter block does.
    #[error("not a filter block: it does not start with \"SEGF\"")]
    NotAFilter,
    /// Stored bytes are cut short, fail a checksum or contradict themselves.
    #[error("damaged: {0}")]
    Damaged(String),
    /// Stored bytes are whole, but use something that this version does not know.
    #[error("written by a newer version ({0}): upgrade segfilter to read it")]
    NewerVersion(String),
    /// This build or this CPU lacks what is needed, or no filter can cover the input.
    #[error("unsupported: {0}")]
    Unsupported(String),
    /// The filter is not bound to the segment that the caller named.
    #[error("the filter is bound to {}, but was opened for {}", segment(*found), segment(*expected))]
    WrongSegment {
        /// The id that the caller gave.
        expected: Option<u64>,
        /// The id in the block.
        found: Option<u64>,
    },
    /// Two things that must agree do not, such as a filter's key scheme and the keys.
    #[error("{0}")]
    Mismatch(String),
    /// Another writer changed the same thing first. Its work stands: begin again.
    #[error("{0}")]
    Conflict(String),
    /// What was to be created exists already.
    #[error("{0}")]
    AlreadyExists(String),
    /// The system refused an allocation.
    #[error("out of memory: {0}")]
    OutOfMemory(String),
    /// An input is past a documented limit.
    #[error("past a limit: {0}")]
    Limit(String),
    /// Verification found keys for which the filter answers "absent". Do not use the filter.
    #[error("the filter answers \"absent\" for {count} of its keys")]
    KeysLost {
        /// How many of the keys checked.
        count: u64,
    },
    /// No attempt gave a filter that holds every key.
    #[error("no filter holds these keys after {attempts} attempts: use a ribbon, which always builds")]
    BuildFailed {
        /// How many seeds were tried.
        attempts: u32,
    },
    /// Another system, such as Redis or RocksDB, reported an error.
    #[error("{system}: {cause}")]
    External {
        /// The system's name.
        system: &'static str,
        /// Its own error, which can be downcast.
        cause: Box<dyn std::error::Error + Send + Sync>,
    },
}

impl Error {
    /// Wraps another system's error, for instance in a bit store of your own.
    pub fn external(
        system: &'static str,
        cause: impl Into<Box<dyn std::error::Error + Send + Sync>>,
    ) -> Self {
        Self::External { system, cause: cause.into() }
    }

    /// For `map_err`: names the file that an I/O error is about.
    pub(crate) fn at(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Io { path: Some(path.to_owned()), cause }
    }
}

impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Self {
        Self::Io { path: None, cause }
    }
}

fn segment(id: Option<u64>) -> String {
    id.map_or_else(|| "no segment".into(), |id| format!("segment {id}"))
}
