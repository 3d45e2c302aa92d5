//! What the names of files, folders and columns mean.

use percent_encoding::percent_decode_str;

/// The form in which column names are compared.
pub(super) fn fold(name: &str) -> String {
    name.to_lowercase()
}

/// Names for a message, quoted and escaped.
pub(super) fn quoted<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    names.into_iter().map(|name| format!("{name:?}")).collect::<Vec<_>>().join(", ")
}

fn has_extension(path: &str, extensions: &[&str]) -> bool {
    path.rsplit_once('.').is_some_and(|(_, own)| extensions.iter().any(|one| own.eq_ignore_ascii_case(one)))
}

/// Markers, checksums and summaries. The summaries are Parquet footers, but hold no rows.
pub(super) fn is_bookkeeping(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    matches!(name, "_SUCCESS" | "_metadata" | "_common_metadata") || has_extension(name, &["crc"])
}

/// Whether the file counts as Parquet even if its bytes say otherwise.
pub(super) fn claims_parquet(path: &str) -> bool {
    has_extension(path, &["parquet", "parq", "pq"])
}

/// Whether Spark, Hive and PyArrow would pass over the file. DuckDB's globs do not.
pub(super) fn is_hidden(path: &str) -> bool {
    path.split('/').any(|part| part.starts_with('.') || part.starts_with('_') && !part.contains('='))
}

/// The folded column names that Hive-style folders, such as `day=2024-01-01`, give values to.
pub(super) fn partition_columns(folders: &str) -> impl Iterator<Item = String> {
    let keys = folders.split('/').filter_map(|part| Some(part.split_once('=')?.0));
    keys.flat_map(|key| [fold(key), fold(&percent_decode_str(key).decode_utf8_lossy())])
}

/// The path without the file's own name.
pub(super) fn folders(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folders, _)| folders)
}
