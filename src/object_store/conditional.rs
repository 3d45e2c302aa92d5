//! Checks that a store honours conditional puts. Some take the headers and ignore them, and there two
//! writers would both be told that they had committed.

use std::sync::atomic::Ordering;

use ::object_store::path::Path;
use ::object_store::{Error as StoreError, ObjectStoreExt, PutMode, UpdateVersion};

use super::blocking::wait;
use super::{RemoteFolder, failed};
use crate::error::{Error, Result};

pub(super) fn is_failed_condition(error: &StoreError) -> bool {
    matches!(error, StoreError::Precondition { .. } | StoreError::AlreadyExists { .. })
}

impl RemoteFolder {
    /// Tries the store on an object of its own, once for this folder and its clones.
    pub(super) fn require_conditional_puts(&self) -> Result<()> {
        if self.honours_conditions.load(Ordering::Relaxed) {
            return Ok(());
        }
        let id = getrandom::u64().map_err(|cause| failed(cause.to_string()))?;
        let path = self.object(&format!("conditional-put-check-{id:016x}"))?;
        let honoured = wait(self.refuses_false_conditions(&path));
        // The verdict matters more than a few bytes that may be left behind.
        let _ = wait(self.store.delete(&path));
        if !honoured? {
            return Err(Error::Unsupported(format!(
                "the store of {} does not honour If-Match and If-None-Match on a put, so writers could undo \
                 each other's work: keep the index or catalog in another store, or in a local folder",
                self.url
            )));
        }
        self.honours_conditions.store(true, Ordering::Relaxed);
        Ok(())
    }

    async fn refuses_false_conditions(&self, path: &Path) -> ::object_store::Result<bool> {
        let stored = self.store.put(path, "first".into()).await?;
        let other = UpdateVersion { e_tag: stored.e_tag.map(altered), version: stored.version.map(altered) };
        for condition in [PutMode::Create, PutMode::Update(other)] {
            match self.store.put_opts(path, "second".into(), condition.into()).await {
                Err(error) if is_failed_condition(&error) => {}
                Ok(_) | Err(StoreError::NotImplemented { .. }) => return Ok(false),
                Err(error) => return Err(error),
            }
        }
        Ok(true)
    }
}

/// Another ETag or version of the same form, so that the store does not refuse it as malformed.
fn altered(mut id: String) -> String {
    if let Some(at) = id.rfind(|letter: char| letter.is_ascii_alphanumeric()) {
        let other = if id[at..].starts_with('1') { "2" } else { "1" };
        id.replace_range(at..=at, other);
    }
    id
}
