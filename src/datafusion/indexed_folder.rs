//! A data folder, local or remote, with the latest index that we have seen for it.

use std::fmt;

use std::sync::{Arc, PoisonError, RwLock};

use ::datafusion::arrow::datatypes::SchemaRef;
use ::datafusion::common::{config_datafusion_err, internal_datafusion_err};
use ::datafusion::datasource::listing::{ListingTableUrl, PartitionedFile};
use ::datafusion::error::{DataFusionError, Result};
use ::datafusion::execution::runtime_env::RuntimeEnv;
use ::datafusion::logical_expr::Expr;
use url::Url;

use super::predicate::translate;
use crate::error::Error;
use crate::object_store::RemoteFolder;
use crate::parquet::{Doubt, Folder, Index, Location, Predicate, Selection, SourceFile};

/// How often to have DataFusion list a folder whose files keep being deleted, before giving up.
const MOST_LISTINGS: usize = 10;

/// A URL uses the session's store for it, or else registers one.
fn locate(runtime: &RuntimeEnv, name: &str) -> Result<Location> {
    Ok(Location::parse_with(name.as_ref(), |url| {
        let listing = ListingTableUrl::parse(url).map_err(|cause| Error::external("DataFusion", cause))?;
        let folder = match runtime.object_store(&listing) {
            Ok(store) => RemoteFolder::new(store, url)?,
            Err(_) => RemoteFolder::from_url(url)?,
        };
        runtime.register_object_store(listing.get_url(), folder.store().clone());
        Ok(Location::Remote(folder))
    })?)
}

pub(super) struct IndexedFolder {
    data: Location,
    index_location: Option<Location>,
    url: ListingTableUrl,
    index: RwLock<Arc<Index>>,
    /// The files that were there when DataFusion last listed them, in order of path.
    listed: tokio::sync::Mutex<Option<Vec<SourceFile>>>,
}

impl IndexedFolder {
    pub async fn open(runtime: &RuntimeEnv, folder: &str, index: Option<&str>) -> Result<Self> {
        let absolute = |location| match location {
            Location::Local(path) => {
                std::path::absolute(&path).map(Location::Local).map_err(Error::at(&path))
            }
            remote => Ok(remote),
        };
        let data = absolute(locate(runtime, folder)?)?;
        let index_location =
            index.map(|index| locate(runtime, index)).transpose()?.map(absolute).transpose()?;
        let url = match &data {
            Location::Local(path) => Url::from_directory_path(path.canonicalize().map_err(Error::at(path))?)
                .map_err(|()| config_datafusion_err!("{path:?} has no URL"))?,
            Location::Remote(folder) => ListingTableUrl::parse(folder.url())?.get_url().clone(),
        };
        // Not `parse`, which takes the brackets in a folder's name for a glob.
        let url = ListingTableUrl::try_new(url, None)?;
        blocking(move || {
            let index = RwLock::new(Arc::new(Index::at(&data, index_location.as_ref())?));
            Ok(Self { data, index_location, url, index, listed: Default::default() })
        })
        .await
    }

    pub fn is_indexed(&self, column: &str) -> bool {
        self.index().layouts(column).next().is_some()
    }

    /// Calls `list_again` if the files have changed since it was last called. Our own listing tells that, since
    /// it is faster than DataFusion's, and cannot miss both the old and the new file of a compaction.
    ///
    /// If nothing has changed, it returns the files as it has just seen them, in order of path.
    pub async fn if_changed<F: Future<Output = Result<()>>>(
        &self,
        list_again: impl Fn() -> F,
    ) -> Result<Vec<SourceFile>> {
        let list = || {
            let index = self.index();
            blocking(move || Ok(index.list()?))
        };
        let mut listed = self.listed.lock().await;
        let mut before = list().await?;
        if listed.as_ref() == Some(&before) {
            return Ok(before);
        }
        *listed = None;
        for _ in 0..MOST_LISTINGS {
            list_again().await?;
            let after = list().await?;
            // DataFusion's listing is whole if nothing was deleted while it ran.
            if before.iter().all(|file| after.binary_search_by(|own| own.path.cmp(&file.path)).is_ok()) {
                *listed = Some(before);
                return Ok(Vec::new());
            }
            before = after;
        }
        Err(Error::Conflict(format!(
            "files in {} were deleted during each of {MOST_LISTINGS} listings",
            self.url
        ))
        .into())
    }

    pub fn url(&self) -> &ListingTableUrl {
        &self.url
    }

    /// What the index can use of the filters, if anything.
    pub fn predicate(&self, schema: &SchemaRef, filters: &[Expr]) -> Option<Predicate> {
        translate(&self.index(), schema, filters)
    }

    /// Gives the files back, with one answer for each. Those that are in `just_seen` are not looked up again.
    pub async fn select(
        self: &Arc<Self>,
        runtime: &RuntimeEnv,
        schema: &SchemaRef,
        filters: &[Expr],
        files: Vec<PartitionedFile>,
        just_seen: Vec<SourceFile>,
    ) -> Result<(Vec<PartitionedFile>, Vec<Selection>)> {
        let (folder, schema, filters) = (self.clone(), schema.clone(), filters.to_vec());
        let footers = runtime.cache_manager.get_file_metadata_cache();
        blocking(move || {
            let identities = folder.identify(&files, &just_seen)?;
            let ask = |index: &Index| {
                let predicate = translate(index, &schema, &filters).unwrap_or(Predicate::And(Vec::new()));
                index.select(&predicate, &identities)
            };
            if let Ok(selections) = ask(&folder.index()) {
                let mut current = true;
                for (file, selection) in files.iter().zip(&selections) {
                    current &= !matches!(selection, Selection::All(Doubt::New | Doubt::Changed));
                    if matches!(selection, Selection::All(Doubt::Changed)) {
                        // DataFusion would trust its copy if the size and the time are the same.
                        footers.remove(file.path());
                    }
                }
                if current {
                    return Ok((files, selections));
                }
            }
            // An indexer may have caught up with these files, or deleted the runs of our snapshot.
            Ok((files, ask(&*folder.reopen()?)?))
        })
        .await
    }

    fn index(&self) -> Arc<Index> {
        self.index.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn reopen(&self) -> Result<Arc<Index>> {
        let index = Arc::new(Index::at(&self.data, self.index_location.as_ref())?);
        *self.index.write().unwrap_or_else(PoisonError::into_inner) = index.clone();
        Ok(index)
    }

    fn identify(&self, files: &[PartitionedFile], just_seen: &[SourceFile]) -> Result<Vec<SourceFile>> {
        let outside =
            |file: &PartitionedFile| internal_datafusion_err!("{} is not in {}", file.path(), self.url);
        match &self.data {
            Location::Remote(folder) => files
                .iter()
                .map(|file| folder.source_file(&file.object_meta).ok_or_else(|| outside(file)))
                .collect(),
            // The ETag of a local file misses a rewrite that keeps its size and modification time.
            Location::Local(path) => {
                let folder = Folder::new(path)?;
                let identify = |file: &PartitionedFile| {
                    let parts: Vec<_> =
                        self.url.strip_prefix(file.path()).ok_or_else(|| outside(file))?.collect();
                    let path = parts.join("/");
                    match just_seen.binary_search_by(|seen| seen.path.cmp(&path)) {
                        Ok(at) => Ok(just_seen[at].clone()),
                        Err(_) => Ok(folder.file(&path)?),
                    }
                };
                files.iter().map(identify).collect()
            }
        }
    }
}

impl fmt::Debug for IndexedFolder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("IndexedFolder").field("url", &self.url.as_str()).finish_non_exhaustive()
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|error| DataFusionError::ExecutionJoin(Box::new(error)))?
}
