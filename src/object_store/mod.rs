//! Parquet folders and catalogs in S3, Google Cloud Storage, Azure, or any other [`ObjectStore`].
//!
//! Parquet folders also need the `parquet` feature.
//!
//! ```no_run
//! # #[cfg(feature = "parquet")] {
//! use segfilter::{object_store::RemoteFolder, parquet::Predicate};
//!
//! let traces = RemoteFolder::from_url("s3://lake/traces")?;
//! traces.indexer()?.columns(["trace_id"]).run()?;
//! let pruning = traces.index()?.prune(&Predicate::equals("trace_id", "4bf92f35"))?;
//! # }
//! # Ok::<(), segfilter::Error>(())
//! ```

mod blocking;
mod conditional;
#[cfg(feature = "parquet")]
mod source;
mod storage;
mod upload;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use ::object_store::path::Path;
use ::object_store::{ObjectStore, ObjectStoreScheme};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use url::{Position, Url};

use crate::error::{Error, Result};
#[cfg(feature = "parquet")]
use crate::parquet::{Index, Indexer};

/// What a URL's path escapes. `=` stays, so that engines still see a partition folder such as `k=5`.
const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b'/').remove(b'=');

/// A prefix in an object store: a `parquet::Source` of Parquet files, or the
/// [`Storage`](crate::catalog::Storage) of a catalog.
///
/// Whatever uses it blocks until the store answers, and needs no runtime. From async code, call it
/// through `tokio::task::spawn_blocking`.
#[derive(Clone)]
pub struct RemoteFolder {
    store: Arc<dyn ObjectStore>,
    prefix: Path,
    /// As the caller wrote it, which may leave a space or a letter such as `é` unescaped.
    url: String,
    escaped_url: String,
    /// Set once the store has been seen to honour conditional puts.
    honours_conditions: Arc<AtomicBool>,
}

impl RemoteFolder {
    /// A count for `Indexer::threads` that keeps enough requests in flight to hide their latency.
    pub const THREADS: usize = 16;

    /// Opens a URL such as `s3://bucket/folder`, with the settings that `object_store` takes from the
    /// environment (`AWS_*`, `GOOGLE_*` and `AZURE_*`). It makes no request.
    pub fn from_url(url: &str) -> Result<Self> {
        Self::from_url_with(url, [])
    }

    /// [`from_url`](Self::from_url), with settings such as `aws_endpoint` that override the environment's.
    pub fn from_url_with(url: &str, settings: impl IntoIterator<Item = (String, String)>) -> Result<Self> {
        let parsed = parse(url)?;
        if parsed.scheme() == "file" {
            return Err(Error::Invalid(format!("{url:?} is a local folder: give its path")));
        }
        let (store, _) = ::object_store::parse_url_opts(&parsed, settings_in_environment().chain(settings))
            .map_err(failed)?;
        Self::new(store.into(), url)
    }

    /// The folder at `url` in a store that you have set up.
    pub fn new(store: Arc<dyn ObjectStore>, url: &str) -> Result<Self> {
        let parsed = parse(url)?;
        let prefix = match ObjectStoreScheme::parse(&parsed) {
            // Some `https` URLs have the bucket in their path.
            Ok((_, prefix)) => prefix,
            Err(_) => Path::from_url_path(parsed.path()).map_err(failed)?,
        };
        let path: Vec<u8> = percent_decode_str(parsed.path()).collect();
        let escaped = format!("{}{}", &parsed[..Position::BeforePath], percent_encode(&path, ESCAPED));
        let with_slash = |url: &str| format!("{}/", url.trim_suffix('/'));
        Ok(Self {
            store,
            prefix,
            url: with_slash(url),
            escaped_url: with_slash(&escaped),
            honours_conditions: Arc::default(),
        })
    }

    /// Its URL, which ends with a slash.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The URL of the object at this path below it. All of it is percent-encoded, so that decoding it
    /// once gives the object's name, whatever that holds.
    pub fn url_of(&self, relative_path: &str) -> String {
        format!("{}{}", self.escaped_url, percent_encode(relative_path.as_bytes(), ESCAPED))
    }

    /// Where its index is kept by default: `s3://bucket/data.segfilter/` for `s3://bucket/data/`.
    pub fn index_folder(&self) -> Result<Self> {
        if self.prefix.as_ref().is_empty() {
            let why = format!("{:?} is a whole bucket, so say where its index is to be kept", self.url);
            return Err(Error::Invalid(why));
        }
        Self::new(self.store.clone(), &format!("{}.segfilter", self.url.trim_end_matches('/')))
    }

    /// Indexes this folder into its [`index_folder`](Self::index_folder).
    #[cfg(feature = "parquet")]
    pub fn indexer(&self) -> Result<Indexer> {
        Ok(Indexer::new(Arc::new(self.clone()), Arc::new(self.index_folder()?)).threads(Self::THREADS))
    }

    /// Opens the index in its [`index_folder`](Self::index_folder).
    #[cfg(feature = "parquet")]
    pub fn index(&self) -> Result<Index> {
        Index::open(Arc::new(self.clone()), Arc::new(self.index_folder()?))
    }

    /// The store that it is in.
    pub fn store(&self) -> &Arc<dyn ObjectStore> {
        &self.store
    }

    /// `Path::from` would percent-encode names that a listing gave us as they are.
    fn object(&self, relative: &str) -> Result<Path> {
        Path::parse(format!("{}/{relative}", self.prefix)).map_err(failed)
    }
}

impl fmt::Debug for RemoteFolder {
    /// Leaves out the store, whose settings may be secret.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("RemoteFolder").field(&self.url).finish()
    }
}

fn parse(url: &str) -> Result<Url> {
    let parsed = Url::parse(url).map_err(|why| Error::Invalid(format!("{url:?} is not a URL: {why}")))?;
    if parsed.query().is_some() || parsed.fragment().is_some() {
        return Err(Error::Invalid(format!("{url:?}: write ? as %3F and # as %23 in a folder's URL")));
    }
    Ok(parsed)
}

/// The variables that the stores' `from_env` read. Passing all would let a stray `TOKEN` or `BUCKET` count.
fn settings_in_environment() -> impl Iterator<Item = (String, String)> {
    const NAMES: [&str; 5] = ["AWS_", "AZURE_", "GOOGLE_", "IDENTITY_ENDPOINT", "SERVICE_ACCOUNT"];
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .filter(|(name, _)| NAMES.iter().any(|start| name.starts_with(start)))
}

fn failed(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
    Error::external("object store", cause)
}

#[cfg(all(doctest, feature = "parquet"))]
#[doc = include_str!("../../docs/object-storage.md")]
struct Manual;
