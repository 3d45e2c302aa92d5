//! A table's files, under the names that `segfilter/_table.py` gives them.
//!
//! Such a name is `PARTITIONS/PATH@STAMP`. Its partitions come from the table's metadata, since the folders in
//! the real path may be stale or mean something else. The path is escaped, and is relative to the table unless
//! the file lies elsewhere. The stamp tells a file from an earlier one at the same path.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use percent_encoding::percent_decode_str;
use segfilter::parquet::{Bytes, Source, SourceFile};
use segfilter::{Error, Result};

use super::lake::{Options, locate};

pub struct TableFiles {
    location: String,
    options: Options,
    /// By their paths or URLs. The table's own is under the empty one.
    folders: Mutex<HashMap<String, Arc<dyn Source>>>,
}

impl TableFiles {
    pub fn new(root: Arc<dyn Source>, options: Options) -> Self {
        Self { location: root.location(), options, folders: Mutex::new([(String::new(), root)].into()) }
    }

    fn folder(&self, name: &str) -> Result<Arc<dyn Source>> {
        let mut folders = self.folders.lock().unwrap_or_else(PoisonError::into_inner);
        if !folders.contains_key(name) {
            folders.insert(name.into(), locate(name.into(), &self.options)?.source()?);
        }
        Ok(folders[name].clone())
    }
}

/// The folder of the file with this name, and its path there.
fn place_of(name: &str) -> (String, String) {
    let last = name.rsplit('/').next().unwrap_or(name);
    let path = percent_decode_str(last.rsplit_once('@').map_or(last, |(path, _)| path)).decode_utf8_lossy();
    match path.rfind('/').filter(|_| path.starts_with('/') || path.contains("://")) {
        Some(slash) => (path[..=slash].into(), path[slash + 1..].into()),
        None => (String::new(), path.into()),
    }
}

impl Source for TableFiles {
    /// Escaped, so that a folder such as `k=5` above the table is not taken for a partition.
    fn location(&self) -> String {
        self.location.replace('=', "%3D")
    }

    fn list(&self) -> Result<Vec<SourceFile>> {
        Err(Error::Unsupported("only a table's metadata can list its files".into()))
    }

    fn find(&self, names: &[&str]) -> Result<Vec<Option<SourceFile>>> {
        let mut by_folder = HashMap::<_, Vec<_>>::new();
        for (number, (folder, path)) in names.iter().map(|name| place_of(name)).enumerate() {
            by_folder.entry(folder).or_default().push((number, path));
        }
        let mut files = vec![None; names.len()];
        for (folder, own) in by_folder {
            let found = self.folder(&folder)?.find(&Vec::from_iter(own.iter().map(|(_, path)| &**path)))?;
            for (&(number, _), file) in own.iter().zip(found) {
                files[number] = file.map(|file| SourceFile::new(names[number], file.size, file.identity));
            }
        }
        Ok(files)
    }

    fn read(&self, file: &SourceFile, range: Range<u64>) -> Result<Bytes> {
        let (folder, path) = place_of(&file.path);
        self.folder(&folder)?.read(&SourceFile::new(path, file.size, &file.identity), range)
    }
}
