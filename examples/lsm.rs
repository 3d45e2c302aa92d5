//! A small LSM read path: a sidecar filter for each segment, tombstones, and one hash for all levels.
//!
//!     cargo run --example lsm

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use segfilter::{Builder, Filter, KeyHash, Policy, Result};

/// `None` is a tombstone. A real engine keeps these on disk, and reading them is what a filter saves.
type Rows = BTreeMap<String, Option<String>>;

struct Segment {
    rows: Rows,
    filter: Option<Filter<'static>>,
}

fn sidecar(folder: &Path, id: u64) -> PathBuf {
    folder.join(format!("{id:06}.segf"))
}

fn flush(builder: &mut Builder, folder: &Path, id: u64, rows: &Rows) -> Result<()> {
    // Tombstones are keys too. Without them a lookup would skip this segment and find the old value.
    builder.segment(id).extend(rows.keys());
    builder.finish()?.save(sidecar(folder, id))
}

#[allow(unsafe_code, reason = "mapping")]
fn open(folder: &Path, id: u64, rows: Rows) -> Segment {
    // SAFETY: sidecars are replaced or deleted, and never written in place.
    let filter = unsafe { Filter::options().segment(id).map(sidecar(folder, id)) };
    // A missing, damaged or misplaced filter costs reads and nothing else.
    Segment {
        rows,
        filter: filter.inspect_err(|error| println!("segment {id} goes unfiltered: {error}")).ok(),
    }
}

fn get<'a>(oldest_first: &'a [Segment], key: &str, reads: &mut u32) -> Option<&'a str> {
    let hash = KeyHash::of(key);
    let candidates = oldest_first
        .iter()
        .rev()
        .filter(|segment| segment.filter.as_ref().is_none_or(|filter| filter.may_contain_hash(hash)));
    candidates.inspect(|_| *reads += 1).find_map(|segment| segment.rows.get(key))?.as_deref()
}

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let user = |number: u64| (format!("user:{number}"), Some(format!("name {number}")));
    let mut flushed: Vec<Rows> =
        (0..8).map(|id| (id * 1_000..(id + 1) * 1_000).map(user).collect()).collect();
    flushed.push(Rows::from([("user:17".into(), None)]));

    let mut builder = Builder::new(Policy::default());
    for (id, rows) in (0..).zip(&flushed) {
        flush(&mut builder, folder.path(), id, rows)?;
    }
    // A bad restore: a valid filter beside the wrong segment.
    std::fs::copy(sidecar(folder.path(), 2), sidecar(folder.path(), 3))?;
    let segments: Vec<_> = (0..).zip(flushed).map(|(id, rows)| open(folder.path(), id, rows)).collect();

    for (key, expected) in
        [("user:18", Some("name 18")), ("user:3500", Some("name 3500")), ("user:17", None), ("nobody", None)]
    {
        let mut reads = 0;
        let value = get(&segments, key, &mut reads);
        println!("{key}: {value:?}, after reading {reads} of {} segments", segments.len());
        assert_eq!(value, expected);
    }
    Ok(())
}
