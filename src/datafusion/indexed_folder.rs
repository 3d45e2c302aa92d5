//! A data folder, local or remote, with the latest index that we have seen for it.

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, PoisonError, RwLock};

use ::datafusion::arrow::datatypes::SchemaRef;
use ::datafusion::common::{config_datafusion_err, internal_datafusion_err};
use ::datafusion::datasource::listing::{ListingTableUrl, PartitionedFile};
use ::datafusion::error::{DataFusionError, Result};
use ::datafusion::execution::runtime_env::RuntimeEnv;
use ::datafusion::logical_expr::Expr;
use url::Url;

use super::predicate::translate;
use crate::catalog::{self, Storage};
use crate::error::Error;
use crate::object_store::RemoteFolder;
use crate::parquet::{self, Doubt, Index, Predicate, Selection, Source, SourceFile};

enum Place {
    Local(PathBuf),
    Remote(RemoteFolder),
}

impl Place {
    fn parse(runtime: &RuntimeEnv, text: &str) -> Result<Self> {
        if !text.contains("://") {
            return Ok(Self::Local(text.into()));
        }
        let listing = ListingTableUrl::parse(text)?;
        if listing.scheme() == "file" {
            let path = listing.get_url().to_file_path();
            return path
                .map(Self::Local)
                .map_err(|()| config_datafusion_err!("{text:?} is not a local path"));
        }
        if let Ok(store) = runtime.object_store(&listing) {
            return Ok(Self::Remote(RemoteFolder::new(store, text)?));
        }
        let folder = RemoteFolder::from_url(text)?;
        runtime.register_object_store(listing.get_url(), folder.store().clone());
        Ok(Self::Remote(folder))
    }

    fn default_index(&self) -> Result<Self> {
        Ok(match self {
            Self::Local(path) => Self::Local(parquet::Folder::new(path)?.index_path()?),
            Self::Remote(folder) => Self::Remote(folder.index_folder()?),
        })
    }

    fn into_storage(self) -> Result<Arc<dyn Storage>> {
        Ok(match self {
            Self::Local(path) => Arc::new(catalog::Folder::new(std::path::absolute(path)?)),
            Self::Remote(folder) => Arc::new(folder),
        })
    }
}

enum Data {
    Local(Arc<parquet::Folder>),
    Remote(Arc<RemoteFolder>),
}

impl Data {
    fn new(place: Place) -> Result<(Self, Url)> {
        match place {
            Place::Local(path) => {
                let path = path.canonicalize().map_err(Error::at(&path))?;
                let url = Url::from_directory_path(&path)
                    .map_err(|()| config_datafusion_err!("{path:?} has no URL"))?;
                Ok((Self::Local(Arc::new(parquet::Folder::new(path)?)), url))
            }
            Place::Remote(folder) => {
                let url = ListingTableUrl::parse(folder.url())?.get_url().clone();
                Ok((Self::Remote(Arc::new(folder)), url))
            }
        }
    }

    fn source(&self) -> Arc<dyn Source> {
        match self {
            Self::Local(folder) => folder.clone(),
            Self::Remote(folder) => folder.clone(),
        }
    }
}

pub(super) struct IndexedFolder {
    data: Data,
    url: ListingTableUrl,
    storage: Arc<dyn Storage>,
    index: RwLock<Arc<Index>>,
}

impl IndexedFolder {
    pub async fn open(runtime: &RuntimeEnv, folder: &str, index: Option<&str>) -> Result<Self> {
        let place = Place::parse(runtime, folder)?;
        let storage = index.map_or_else(|| place.default_index(), |index| Place::parse(runtime, index))?;
        let (storage, (data, url)) = (storage.into_storage()?, Data::new(place)?);
        // Not `parse`, which takes the brackets in a folder's name for a glob.
        let url = ListingTableUrl::try_new(url, None)?;
        blocking(move || {
            let index = RwLock::new(Arc::new(Index::open(data.source(), storage.clone())?));
            Ok(Self { data, url, storage, index })
        })
        .await
    }

    pub fn url(&self) -> &ListingTableUrl {
        &self.url
    }

    /// What the index can use of the filters, if anything.
    pub fn predicate(&self, schema: &SchemaRef, filters: &[Expr]) -> Option<Predicate> {
        translate(&self.index(), schema, filters)
    }

    /// Gives the files back, with one answer for each.
    pub async fn select(
        self: &Arc<Self>,
        runtime: &RuntimeEnv,
        schema: &SchemaRef,
        filters: &[Expr],
        files: Vec<PartitionedFile>,
    ) -> Result<(Vec<PartitionedFile>, Vec<Selection>)> {
        let (folder, schema, filters) = (self.clone(), schema.clone(), filters.to_vec());
        let footers = runtime.cache_manager.get_file_metadata_cache();
        blocking(move || {
            let identities = files.iter().map(|file| folder.identify(file)).collect::<Result<Vec<_>>>()?;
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
        let index = Arc::new(Index::open(self.data.source(), self.storage.clone())?);
        *self.index.write().unwrap_or_else(PoisonError::into_inner) = index.clone();
        Ok(index)
    }

    fn identify(&self, file: &PartitionedFile) -> Result<SourceFile> {
        let outside = || internal_datafusion_err!("{} is not in {}", file.path(), self.url);
        match &self.data {
            Data::Remote(folder) => folder.source_file(&file.object_meta).ok_or_else(outside),
            // The ETag of a local file misses a rewrite that keeps its size and modification time.
            Data::Local(folder) => {
                let parts: Vec<_> = self.url.strip_prefix(file.path()).ok_or_else(outside)?.collect();
                Ok(folder.file(&parts.join("/"))?)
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
