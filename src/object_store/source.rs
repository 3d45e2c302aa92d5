//! A remote folder as a source of Parquet files.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use ::object_store::{GetOptions, ObjectMeta, ObjectStoreExt};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};

use super::blocking::wait;
use super::{RemoteFolder, failed};
use crate::error::{Error, Result};
use crate::parquet::{Source, SourceFile};

/// An identity starts with its kind. Both are stored in indexes.
const ETAG: &str = "etag:";
const VERSION: &str = "version:";
/// How often to list a folder whose files keep being deleted, before giving up.
const MOST_LISTINGS: usize = 10;
/// A page of a listing has a thousand files, so this many requests list a very large folder.
const MOST_FILES_ASKED_FOR: usize = 1000;

impl RemoteFolder {
    /// An object as the index knows it, unless it lies outside this folder.
    pub(crate) fn source_file(&self, object: &ObjectMeta) -> Option<SourceFile> {
        let parts: Vec<_> = object.location.prefix_match(&self.prefix)?.collect();
        let path = parts.iter().map(AsRef::as_ref).collect::<Vec<&str>>().join("/");
        let known = |kind, value: &Option<String>| {
            value.as_ref().filter(|value| !value.is_empty()).map(|value| format!("{kind}{value}"))
        };
        let identity = known(ETAG, &object.e_tag).or_else(|| known(VERSION, &object.version));
        (!path.is_empty()).then(|| SourceFile {
            path,
            size: object.size,
            identity: identity.unwrap_or_default(),
        })
    }

    fn list_once(&self) -> Result<Vec<SourceFile>> {
        let objects: Vec<_> = wait(async { self.store.list(Some(&self.prefix)).try_collect().await })?;
        // Consoles and Hadoop mark folders with empty objects, which a listing cannot tell from files.
        Ok(objects
            .iter()
            .filter(|object| object.size > 0)
            .filter_map(|object| self.source_file(object))
            .collect())
    }
}

impl Source for RemoteFolder {
    fn location(&self) -> String {
        self.url.clone()
    }

    /// A listing is a sweep through the names, and no store promises that even one page is a snapshot. If
    /// a compaction publishes a file behind the sweep and then deletes the old one ahead of it, the sweep
    /// sees neither, and nothing in it shows that. So there is always a second one, which sees the new file.
    /// It can be fooled in the same way only by a deletion, so it stands if it has every file of the first.
    /// Files that are only added never call for a third.
    fn list(&self) -> Result<Vec<SourceFile>> {
        let mut earlier = self.list_once()?;
        for _ in 1..MOST_LISTINGS {
            let later = self.list_once()?;
            let paths: HashSet<_> = later.iter().map(|file| &file.path).collect();
            if earlier.iter().all(|file| paths.contains(&file.path)) {
                return Ok(later);
            }
            earlier = later;
        }
        Err(Error::Conflict(format!(
            "files in {} were deleted during each of {MOST_LISTINGS} listings: try again",
            self.url
        )))
    }

    /// Asks for each file, unless there are so many that listing the folder takes fewer requests.
    fn find(&self, paths: &[&str]) -> Result<Vec<Option<SourceFile>>> {
        if paths.len() > MOST_FILES_ASKED_FOR {
            let all: HashMap<_, _> =
                self.list_once()?.into_iter().map(|file| (file.path.clone(), file)).collect();
            return Ok(paths.iter().map(|&path| all.get(path).cloned()).collect());
        }
        let objects = paths.iter().map(|path| self.object(path)).collect::<Result<Vec<_>>>()?;
        let find = async |object| match self.store.head(object).await {
            Err(::object_store::Error::NotFound { .. }) => Ok(None),
            found => found.map(|found| self.source_file(&found)),
        };
        wait(futures::stream::iter(&objects).map(find).buffered(Self::THREADS).try_collect())
    }

    fn read(&self, file: &SourceFile, range: Range<u64>) -> Result<Bytes> {
        if range.is_empty() {
            return Ok(Bytes::new());
        }
        let options = GetOptions {
            if_match: file.identity.strip_prefix(ETAG).map(str::to_owned),
            version: file.identity.strip_prefix(VERSION).map(str::to_owned),
            range: Some(range.clone().into()),
            ..GetOptions::default()
        };
        let path = self.object(&file.path)?;
        let bytes = wait(async { self.store.get_opts(&path, options).await?.bytes().await })?;
        if bytes.len() as u64 != range.end - range.start {
            return Err(failed(format!("{:?} ends before byte {}", file.path, range.end)));
        }
        Ok(bytes)
    }
}
