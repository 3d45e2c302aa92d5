//! Recognises the folders of Delta Lake, Iceberg and Hudi tables.
//!
//! Such a folder keeps files whose rows have been deleted or replaced, so a listing of it is not the table.

use std::fs;
use std::path::Path;

use super::SourceFile;
use crate::error::{Error, Result};

/// The folders in which two of the formats keep their logs.
const LOGS: [(&str, &str); 2] = [("_delta_log", "a Delta Lake"), (".hoodie", "a Hudi")];
const ICEBERG: &str = "an Iceberg";

pub fn check_listing(location: &str, files: &[SourceFile]) -> Result<()> {
    let mut last_folders = "";
    for file in files {
        let (folders, name) = file.path.rsplit_once('/').unwrap_or(("", &file.path));
        let is_new = std::mem::replace(&mut last_folders, folders) != folders;
        let log = LOGS.iter().find(|(log, _)| is_new && folders.split('/').any(|part| part == *log));
        let is_iceberg = folders.rsplit('/').next() == Some("metadata") && is_iceberg_metadata(name);
        if let Some(&(marker, format)) = log.or(is_iceberg.then_some(&("metadata", ICEBERG))) {
            let table: Vec<_> = folders.split('/').take_while(|&part| part != marker).collect();
            return Err(refusal(&[&[location.trim_end_matches('/')], &table[..]].concat().join("/"), format));
        }
    }
    Ok(())
}

/// Fails if a local folder is a part of a table, such as one of its partitions.
pub fn check_ancestors(folder: &Path) -> Result<()> {
    for (part, table) in folder.ancestors().zip(folder.ancestors().skip(1)) {
        let has_iceberg_metadata = || {
            let mut files = fs::read_dir(table.join("metadata")).into_iter().flatten().flatten();
            files.any(|file| is_iceberg_metadata(&file.file_name().to_string_lossy()))
        };
        let log = LOGS.iter().find(|(log, _)| table.join(log).is_dir()).map(|&(_, format)| format);
        if let Some(format) = log.or((part.ends_with("data") && has_iceberg_metadata()).then_some(ICEBERG)) {
            return Err(refusal(&table.to_string_lossy(), format));
        }
    }
    Ok(())
}

fn is_iceberg_metadata(name: &str) -> bool {
    name.ends_with(".metadata.json") || name.ends_with(".metadata.json.gz")
}

fn refusal(table: &str, format: &str) -> Error {
    Error::Unsupported(format!(
        "{table:?} is {format} table, whose folder also holds deleted rows: get its live files from the table's \
         own library and give them with --files (`files` in Rust), and let that library apply its deletes"
    ))
}
