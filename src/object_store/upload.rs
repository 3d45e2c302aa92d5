//! Writes one object of any size in bounded memory. It appears whole or not at all.

use std::io::{self, Write};

use ::object_store::path::Path;
use ::object_store::{ObjectStore, ObjectStoreExt, WriteMultipart};

use super::blocking::wait;
use crate::error::Result;

/// S3 takes 10,000 parts, so an object can have 156 GiB.
const PART_LEN: usize = 16 << 20;
const PARTS_IN_FLIGHT: usize = 2;

pub(super) struct Upload<'a> {
    store: &'a dyn ObjectStore,
    path: Path,
    /// An object smaller than a part goes in one request.
    start: Vec<u8>,
    parts: Option<WriteMultipart>,
}

impl<'a> Upload<'a> {
    pub fn new(store: &'a dyn ObjectStore, path: Path) -> Self {
        Self { store, path, start: Vec::new(), parts: None }
    }

    pub fn finish(mut self) -> Result<()> {
        match self.parts.take() {
            Some(parts) => wait(parts.finish())?,
            None => wait(self.store.put(&self.path, std::mem::take(&mut self.start).into()))?,
        };
        Ok(())
    }

    async fn send(&mut self, bytes: &[u8]) -> ::object_store::Result<()> {
        let parts = match &mut self.parts {
            Some(parts) => parts,
            None => {
                let upload = self.store.put_multipart(&self.path).await?;
                let parts = self.parts.insert(WriteMultipart::new_with_chunk_size(upload, PART_LEN));
                parts.put(std::mem::take(&mut self.start).into());
                parts
            }
        };
        parts.wait_for_capacity(PARTS_IN_FLIGHT).await?;
        parts.write(bytes);
        Ok(())
    }
}

impl Write for Upload<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let bytes = &bytes[..bytes.len().min(PART_LEN)];
        if self.parts.is_none() && self.start.len() + bytes.len() < PART_LEN {
            self.start.extend_from_slice(bytes);
        } else {
            wait(self.send(bytes)).map_err(io::Error::other)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Upload<'_> {
    /// Parts that are left behind cost money. The caller already has the error that matters.
    fn drop(&mut self) {
        if let Some(parts) = self.parts.take() {
            let _ = wait(parts.abort());
        }
    }
}
