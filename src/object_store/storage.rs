//! A remote folder as the storage of a catalog.

use std::io::Write;
use std::ops::Range;
use std::sync::Arc;

use ::object_store::path::Path;
use ::object_store::{Error as StoreError, ObjectStore, ObjectStoreExt, PutMode, UpdateVersion};
use futures::{StreamExt, TryStreamExt};

use super::blocking::wait;
use super::conditional::is_failed_condition;
use super::upload::Upload;
use super::{RemoteFolder, failed};
use crate::catalog::{Contents, Listed, MANIFEST_NAME, ReadRanges, Storage, Version};
use crate::error::Result;

impl Storage for RemoteFolder {
    fn read_manifest(&self) -> Result<Option<(Vec<u8>, Version)>> {
        let path = self.object(MANIFEST_NAME)?;
        let found = wait(async {
            match self.store.get(&path).await {
                Ok(object) => Ok(Some((object.meta.clone(), object.bytes().await?))),
                Err(StoreError::NotFound { .. }) => Ok(None),
                Err(error) => Err(error),
            }
        })?;
        let Some((meta, bytes)) = found else { return Ok(None) };
        // S3 and Azure compare the ETag, and Google the version.
        let version = serde_json::to_vec(&(meta.e_tag, meta.version)).map_err(failed)?;
        Ok(Some((bytes.into(), Version(version))))
    }

    fn replace_manifest(&self, bytes: &[u8], expected: Option<&Version>) -> Result<bool> {
        self.require_conditional_puts()?;
        let expected =
            expected.map(|version| serde_json::from_slice(&version.0)).transpose().map_err(failed)?;
        let mode = expected
            .map_or(PutMode::Create, |(e_tag, version)| PutMode::Update(UpdateVersion { e_tag, version }));
        let path = self.object(MANIFEST_NAME)?;
        wait(async {
            match self.store.put_opts(&path, bytes.to_vec().into(), mode.into()).await {
                Ok(_) => Ok(true),
                Err(error) if is_failed_condition(&error) => Ok(false),
                Err(error) => Err(error),
            }
        })
    }

    fn create(&self, name: &str, write: &mut dyn FnMut(&mut dyn Write) -> Result<()>) -> Result<()> {
        // Before the first run, which could otherwise never be committed or collected.
        self.require_conditional_puts()?;
        let mut upload = Upload::new(&*self.store, self.object(name)?);
        write(&mut upload)?;
        upload.finish()
    }

    fn open(&self, name: &str) -> Result<Contents> {
        Ok(Contents::Ranged(Box::new(Object { store: self.store.clone(), path: self.object(name)? })))
    }

    fn list(&self) -> Result<Vec<Listed>> {
        let objects = wait(self.store.list_with_delimiter(Some(&self.prefix)))?.objects;
        let listed = objects.into_iter().filter_map(|object| {
            Some(Listed {
                name: object.location.filename()?.to_owned(),
                modified: object.last_modified.into(),
            })
        });
        Ok(listed.collect())
    }

    fn delete(&self, name: &str) -> Result<()> {
        let path = self.object(name)?;
        wait(async {
            match self.store.delete(&path).await {
                Err(StoreError::NotFound { .. }) => Ok(()),
                result => result,
            }
        })
    }
}

struct Object {
    store: Arc<dyn ObjectStore>,
    path: Path,
}

impl ReadRanges for Object {
    /// Not `get_ranges`, which would also fetch gaps of up to a megabyte between the pages.
    fn read(&self, ranges: &[Range<u64>]) -> Result<Vec<Vec<u8>>> {
        let requests =
            futures::stream::iter(ranges).map(|range| self.store.get_range(&self.path, range.clone()));
        wait(requests.buffered(RemoteFolder::THREADS).map_ok(Vec::from).try_collect())
    }
}
