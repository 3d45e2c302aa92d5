//! What the names of files, folders and columns mean.

use percent_encoding::percent_decode_str;

/// The form in which column names are compared.
pub fn fold(name: &str) -> String {
    name.to_lowercase()
}

/// Names for a message, quoted and escaped.
pub fn quoted<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    names.into_iter().map(|name| format!("{name:?}")).collect::<Vec<_>>().join(", ")
}

fn has_extension(path: &str, extensions: &[&str]) -> bool {
    path.rsplit_once('.').is_some_and(|(_, own)| extensions.iter().any(|one| own.eq_ignore_ascii_case(one)))
}

/// Markers, checksums and summaries. The summaries are Parquet footers, but hold no rows.
pub fn is_bookkeeping(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    matches!(name, "_SUCCESS" | "_metadata" | "_common_metadata") || has_extension(name, &["crc"])
}

/// Whether the file counts as Parquet even if its bytes say otherwise.
pub fn claims_parquet(path: &str) -> bool {
    has_extension(path, &["parquet", "parq", "pq"])
}

/// Whether Spark, Hive and PyArrow would pass over the file. DuckDB, Polars and ClickHouse do not.
pub fn is_hidden(path: &str) -> bool {
    path.split('/').any(|part| part.starts_with('.') || part.starts_with('_') && !part.contains('='))
}

/// The folder name that stands for a null in a partition column.
pub const NULL_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";

/// The keys and values of Hive-style folders, such as `day=2024-01-01`, still escaped.
pub fn partitions(folders: &str) -> impl Iterator<Item = (&str, &str)> {
    folders.split('/').filter_map(|part| part.split_once('='))
}

/// The folded column names that a partition's key may stand for: some engines unescape it, and some do not.
pub fn partition_names(key: &str) -> [String; 2] {
    [fold(key), fold(&percent_decode_str(key).decode_utf8_lossy())]
}

/// The path without the file's own name.
pub fn folders(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folders, _)| folders)
}
