//! What `inspect` and `verify` say of catalogs.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::Result;
use segfilter::catalog::{AttachedFile, Catalog, Folder, MANIFEST_NAME, RunSummary};
use serde_json::json;

use crate::inspect::bits_per_key;
use crate::report::Report;

/// Whether `path` is a catalog's folder or one of its files, even a damaged one.
pub fn is_catalog(path: &Path) -> bool {
    folder_of(path).map_or_else(|| is_run(path) || is_attached_file(path), holds_catalog)
}

/// Adds what can be told, then fails if anything is damaged. `keys` and `bytes` go into the totals.
pub fn inspect(path: &Path, report: &mut Report) -> Result<()> {
    let Some(folder) = folder_of(path) else {
        return if is_attached_file(path) {
            inspect_attached_file(path, report)
        } else {
            inspect_run(path, report)
        };
    };
    report.add("kind", "catalog");
    let catalog = Catalog::open(folder)?;
    report.add("key_scheme", catalog.scheme().to_string());
    #[cfg(feature = "parquet")]
    if catalog.scheme() == segfilter::scheme::SchemeId::IndexedColumns {
        report.add("columns", serde_json::to_value(segfilter::parquet::ColumnSummary::of(&catalog)?)?);
    }
    report.add("generation", catalog.generation());
    report.add("segments", catalog.segment_count());
    report.add("always_candidates", catalog.always_candidates().len());
    add_size(report, catalog.pair_count(), catalog.size());
    report.add("capacity", catalog.capacity());
    report.add("false_candidates", catalog.expected_false_candidates());
    report.add("target", catalog.target_false_candidates());
    report.add("outgrown", catalog.is_outgrown());
    report.add("attachment_bytes", catalog.attachment().len());
    report.add("coarse_keys", catalog.coarse_pair_count());
    report.add("coarse_bytes", catalog.coarse_size());
    let describe = |(name, file): (_, &AttachedFile)| json!({"name": name, "file": file.file_name(), "bytes": file.len()});
    report.add("attached_files", catalog.attached_files().map(describe).collect::<Vec<_>>());
    let describe = |run: RunSummary| json!({"file": run.name, "segments": run.segments, "keys": run.pairs, "prefix_bits": run.prefix_bits, "coarse": run.coarse});
    report.add("runs", catalog.runs().into_iter().map(describe).collect::<Vec<_>>());
    catalog.verify()?;
    report.add("checksums", "good");
    Ok(())
}

/// Checks every checksum.
pub fn verify(path: &Path) -> Result<()> {
    inspect(path, &mut Report::default())
}

fn inspect_run(path: &Path, report: &mut Report) -> Result<()> {
    report.add("kind", "catalog-run");
    let run = RunSummary::verify_file(path)?;
    report.add("segments", run.segments);
    add_size(report, run.pairs, run.size);
    report.add("prefix_bits", run.prefix_bits);
    report.add("coarse", run.coarse);
    report.add("checksums", "good");
    Ok(())
}

fn inspect_attached_file(path: &Path, report: &mut Report) -> Result<()> {
    report.add("kind", "catalog-attached-file");
    report.add("bytes", AttachedFile::verify_file(path)?.size());
    report.add("checksums", "good");
    Ok(())
}

/// A key counts once for each segment that holds it, as in a folder of filters.
fn add_size(report: &mut Report, pairs: u64, bytes: u64) {
    report.add("keys", pairs);
    report.add("bytes", bytes);
    report.add("bits_per_key", bits_per_key(bytes, pairs));
}

/// A manifest or a lock stands for its folder.
fn folder_of(path: &Path) -> Option<&Path> {
    if path.is_dir() {
        return Some(path);
    }
    let parent =
        path.parent().filter(|_| path.ends_with(MANIFEST_NAME) || path.ends_with(Folder::LOCK_NAME))?;
    Some(if parent == Path::new("") { Path::new(".") } else { parent })
}

fn holds_catalog(folder: &Path) -> bool {
    let is_ours =
        |path: &Path| is_named(path, RunSummary::is_file_name) || is_named(path, AttachedFile::is_file_name);
    starts_with(&folder.join(MANIFEST_NAME), b"SEGC")
        || fs::read_dir(folder).is_ok_and(|files| files.flatten().any(|file| is_ours(&file.path())))
}

fn is_run(path: &Path) -> bool {
    is_named(path, RunSummary::is_file_name) || starts_with(path, b"SEGR")
}

fn is_attached_file(path: &Path) -> bool {
    is_named(path, AttachedFile::is_file_name) || starts_with(path, b"SEGA")
}

fn is_named(path: &Path, fits: fn(&str) -> bool) -> bool {
    path.file_name().and_then(|name| name.to_str()).is_some_and(fits)
}

fn starts_with(path: &Path, magic: &[u8; 4]) -> bool {
    let mut head = [0; 4];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut head)).is_ok()
        && head == *magic
}
