//! A Parquet file, a condition, or the stored parts of an index, by the input's first bytes.
#![no_main]

use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use segfilter::catalog::{Catalog, Folder, Update};
use segfilter::parquet::{Bytes, Index, Indexer, Predicate, Source, SourceFile};
use segfilter::scheme::IndexedColumns;
use tempfile::TempDir;

const GOLDEN: &[u8] = include_bytes!("../../../formats/golden/parquet/data/part=2/a.parquet");
const COLUMNS: [&str; 6] = ["id", "name", "day", "at", "tags", "m"];

struct OneFile(Bytes);

impl Source for OneFile {
    fn location(&self) -> String {
        "fuzz".into()
    }

    fn list(&self) -> segfilter::Result<Vec<SourceFile>> {
        Ok(vec![SourceFile::new(
            "part=2/a",
            self.0.len() as u64,
            xxhash_rust::xxh3::xxh3_64(&self.0).to_string(),
        )])
    }

    fn read(&self, _: &SourceFile, range: Range<u64>) -> segfilter::Result<Bytes> {
        Ok(self.0.slice(range.start as usize..range.end as usize))
    }
}

fn index(file: &[u8], folder: &Path) -> segfilter::Result<()> {
    let indexer =
        Indexer::new(Arc::new(OneFile(Bytes::copy_from_slice(file))), Arc::new(Folder::new(folder)));
    indexer.columns(COLUMNS).substrings(["name"]).threads(1).run().map(drop)
}

fn prune(file: &[u8], folder: &Path, sql: &str) -> segfilter::Result<()> {
    let index = Index::open(Arc::new(OneFile(Bytes::copy_from_slice(file))), Arc::new(Folder::new(folder)))?;
    index.describe()?;
    index.prune_exactly(&Predicate::parse(sql)?).map(drop)
}

fn indexed() -> TempDir {
    let folder = TempDir::new().unwrap();
    index(GOLDEN, folder.path()).unwrap();
    folder
}

libfuzzer_sys::fuzz_target!(init: {
    // The `parquet` crate panics on some files, and the library catches that. libFuzzer's hook would abort first.
    let abort = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if panic.location().is_some_and(|at| Path::new(at.file()).starts_with(Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap())) {
            abort(panic);
        }
    }));
}, |bytes: &[u8]| {
    static INDEXED: LazyLock<TempDir> = LazyLock::new(indexed);
    let sql = "id > 21 OR name LIKE 'n%' OR day IS NULL OR 't' IN tags OR m['k'] = 1 OR part = 1";
    match bytes {
        [b'P', b'A', b'R', ..] => {
            let folder = TempDir::new().unwrap();
            let _ = index(bytes, folder.path()).and_then(|()| prune(bytes, folder.path(), sql));
        }
        // Each further three bytes are a position and a change, in the table or else in the bounds.
        [part @ (0 | 1), changes @ ..] => {
            let folder = indexed();
            let catalog = Catalog::open(&folder).unwrap();
            let bounds = catalog.attached_file("bounds").unwrap();
            let bounds = bounds.read(&[0..1, 1..bounds.len()]).unwrap().concat();
            let mut parts = [catalog.attachment().to_vec(), bounds];
            let own = &mut parts[usize::from(*part)];
            for &[low, high, change] in changes.as_chunks().0 {
                let at = usize::from(u16::from_le_bytes([low, high])) % own.len();
                own[at] ^= change;
            }
            let ([table, bounds], mut update) = (parts, Update::<IndexedColumns>::begin(&folder).unwrap());
            update.set_attachment(table);
            update.attach_file("bounds", bounds);
            update.commit().unwrap();
            let _ = (prune(GOLDEN, folder.path(), sql), index(GOLDEN, folder.path()));
        }
        _ => drop(prune(GOLDEN, INDEXED.path(), &String::from_utf8_lossy(bytes))),
    }
});
