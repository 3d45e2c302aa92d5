//! What each command does with a RocksDB database's folder.
//!
//! Always compiled: without the `rocksdb` feature it says that this is needed.
#![cfg_attr(not(feature = "rocksdb"), allow(dead_code, reason = "only the commands read their tasks"))]

#[cfg(feature = "rocksdb")]
mod advise;
#[cfg(feature = "rocksdb")]
mod build;
#[cfg(feature = "rocksdb")]
mod inspect;
#[cfg(feature = "rocksdb")]
mod output;
#[cfg(feature = "rocksdb")]
mod query;
#[cfg(feature = "rocksdb")]
mod verify;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use segfilter::Policy;

use crate::list::List;

/// The options that every command has for a database.
#[derive(clap::Args)]
#[group(id = "database")]
pub struct Options {
    /// Only this column family of a RocksDB database [default: all]
    #[arg(long, value_name = "NAME")]
    family: Option<String>,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
}

impl Options {
    /// For a command that was given something other than a database.
    pub fn refuse(&self) -> Result<()> {
        ensure!(!self.json, "here --json needs one RocksDB database's folder");
        self.refuse_family()
    }

    pub fn refuse_family(&self) -> Result<()> {
        ensure!(self.family.is_none(), "--family needs one RocksDB database's folder");
        Ok(())
    }
}

pub enum Task<'a> {
    Inspect { list_tables: bool },
    Query(Query<'a>),
    Advise { memory: Option<u64> },
    Build(Policy),
    Verify,
}

pub struct Query<'a> {
    pub given: &'a [OsString],
    pub list: Option<List<'a>>,
    /// Whether a line of the list also stands for its other readings.
    pub is_lenient: bool,
    pub notation: crate::keys::Notation,
    pub absent: bool,
    pub count: bool,
}

/// RocksDB names its manifest in this file.
pub fn is_database(path: &Path) -> bool {
    path.join("CURRENT").is_file()
}

/// The database, if the paths are just that.
pub fn among(paths: &[PathBuf]) -> Option<&Path> {
    paths.first().map(PathBuf::as_path).filter(|path| paths.len() == 1 && is_database(path))
}

/// The table that a filter was made for, if it is named as a sidecar and lies in a database's folder.
pub fn table_of(filter: &Path) -> Option<PathBuf> {
    let is_numbered = filter.file_stem()?.as_encoded_bytes().iter().all(u8::is_ascii_digit);
    (is_numbered && filter.extension()? == "segf" && is_database(filter.parent()?))
        .then(|| filter.with_extension("sst"))
}

pub const TABLE_IS_GONE: &str = "its table is no longer in the database: remove the sidecar";

#[cfg(feature = "rocksdb")]
pub fn run(folder: &Path, options: &Options, task: Task<'_>) -> Result<ExitCode> {
    let opened = Opened::read(folder, options)?;
    match task {
        Task::Inspect { list_tables } => inspect::run(&opened, list_tables),
        Task::Query(query) => query::run(&opened, query),
        Task::Advise { memory } => advise::run(&opened, memory),
        Task::Build(policy) => build::run(&opened, policy),
        Task::Verify => verify::run(&opened),
    }
}

#[cfg(not(feature = "rocksdb"))]
pub fn run(_: &Path, _: &Options, _: Task<'_>) -> Result<ExitCode> {
    anyhow::bail!(
        "a RocksDB database needs segfilter's `rocksdb` feature: install it with `--features rocksdb`"
    )
}

/// A database, cut down to the column families that were asked for.
#[cfg(feature = "rocksdb")]
struct Opened {
    database: segfilter::rocksdb::Database,
    /// Every `.segf` file directly in the folder, but for the sidecars of other column families.
    filters: Vec<PathBuf>,
    json: bool,
}

#[cfg(feature = "rocksdb")]
impl Opened {
    fn read(folder: &Path, options: &Options) -> Result<Self> {
        // Listed first, so that no sidecar is newer than the tables that are found.
        let mut filters = Vec::new();
        for entry in walkdir::WalkDir::new(folder).min_depth(1).max_depth(1) {
            let path = entry?.into_path();
            filters.extend(path.extension().is_some_and(|extension| extension == "segf").then_some(path));
        }
        filters.sort();
        let mut database = segfilter::rocksdb::Database::read(folder)?;
        if let Some(name) = &options.family {
            database.family(name)?;
            let others = database.families.extract_if(.., |family| family.name != *name);
            let tables: std::collections::HashSet<_> =
                others.flat_map(|family| family.tables).map(|table| table.path).collect();
            filters.retain(|filter| !tables.contains(&filter.with_extension("sst")));
        }
        Ok(Self { database, filters, json: options.json })
    }
}

/// Whether a running database has deleted the table since it was read, which is no fault.
#[cfg(feature = "rocksdb")]
fn was_compacted(table: &segfilter::rocksdb::LiveTable) -> bool {
    table.info.is_some() && !table.path.exists()
}
