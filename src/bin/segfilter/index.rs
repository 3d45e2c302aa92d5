//! `segfilter index`, and where it and `prune` find the data and its index.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result};
use indicatif::HumanBytes;
use segfilter::catalog::{self, Storage};
#[cfg(feature = "object-store")]
use segfilter::object_store::RemoteFolder;
use segfilter::parquet::{Folder, Indexer, Source};

use crate::{progress, report};

/// Index columns of a folder of Parquet files, or bring its index up to date
#[derive(clap::Args)]
#[command(after_help = "\
Nothing is written into DIR. A second run reads only new and changed files.

Examples:
  segfilter index data/ --column trace_id --column user.id
  segfilter index data/")]
pub struct Args {
    #[command(flatten)]
    place: Place,
    /// A column to index besides those that the index has; a dotted path names a struct's field
    #[arg(long, value_name = "NAME")]
    column: Vec<String>,
    // Allows `--column a b`. If the option itself took several values, it would swallow a DIR after it.
    #[arg(hide = true, requires = "column", value_name = "NAME")]
    more_columns: Vec<String>,
    /// Row groups that a lookup of one value may keep in vain [default: 0.05, or as last set]
    #[arg(long, value_name = "E")]
    false_candidates: Option<f64>,
    /// The memory budget in MiB, beyond which keys are spilled to disk
    #[arg(long, value_name = "MIB", default_value_t = (Indexer::DEFAULT_MEMORY >> 20) as u32,
          value_parser = clap::value_parser!(u32).range(64..))]
    memory: u32,
    /// Threads to read with [default: one for each core; more for a URL]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Replace the index, even a damaged one; with --column, forget its other columns
    #[arg(long)]
    rebuild: bool,
}

#[derive(clap::Args)]
pub struct Place {
    /// The folder of Parquet files, or its URL
    #[arg(value_name = "DIR")]
    data: PathBuf,
    /// Where the index is [default: DIR.segfilter]
    #[arg(long, value_name = "PATH")]
    index: Option<PathBuf>,
}

/// A [`Place`] that has been found.
pub struct Opened {
    pub source: Arc<dyn Source>,
    pub storage: Arc<dyn Storage>,
    pub full_name: Box<FullName>,
    threads: usize,
}

/// Turns a file's relative path into the path or URL that is printed.
pub type FullName = dyn Fn(&str) -> String;

enum Location {
    Local(PathBuf),
    #[cfg(feature = "object-store")]
    Remote(RemoteFolder),
}

impl Location {
    fn of(argument: &Path) -> Result<Self> {
        match argument.to_str().filter(|text| text.contains("://")) {
            None => Ok(Self::Local(argument.into())),
            #[cfg(not(feature = "object-store"))]
            Some(_) => anyhow::bail!("a URL needs segfilter's `object-store` feature"),
            // A local folder has better identities, and a lock.
            #[cfg(feature = "object-store")]
            Some(url) if url.starts_with("file://") => {
                let path = url::Url::parse(url).ok().and_then(|url| url.to_file_path().ok());
                path.map(Self::Local).with_context(|| format!("{url}: not a local path"))
            }
            #[cfg(feature = "object-store")]
            Some(url) => Ok(Self::Remote(RemoteFolder::from_url(url)?)),
        }
    }
}

impl Place {
    pub fn open(&self) -> Result<Opened> {
        let index = self.index.as_deref().map(Location::of).transpose()?;
        let full_name: Box<FullName>;
        let (source, index, threads): (Arc<dyn Source>, _, _) = match Location::of(&self.data)? {
            Location::Local(path) => {
                let folder = Folder::new(&path)?;
                let index = index.map_or_else(|| folder.index_path().map(Location::Local), Ok)?;
                let prefix = path.join("").to_str().context("the folder's name is not UTF-8")?.to_owned();
                full_name = Box::new(move |path| format!("{prefix}{path}"));
                (Arc::new(folder), index, 0)
            }
            #[cfg(feature = "object-store")]
            Location::Remote(folder) => {
                let index = index.map_or_else(|| folder.index_folder().map(Location::Remote), Ok)?;
                let source = Arc::new(folder.clone());
                full_name = Box::new(move |path| folder.url_of(path));
                (source, index, RemoteFolder::THREADS)
            }
        };
        let storage: Arc<dyn Storage> = match index {
            Location::Local(path) => Arc::new(catalog::Folder::new(path)),
            #[cfg(feature = "object-store")]
            Location::Remote(folder) => Arc::new(folder),
        };
        Ok(Opened { source, storage, full_name, threads })
    }
}

/// Adds the remedy to the error for a damaged index.
pub fn with_remedy(error: segfilter::Error) -> anyhow::Error {
    match error {
        segfilter::Error::Damaged(_) => {
            anyhow::anyhow!("the index is {error}: replace it with `segfilter index --rebuild --column NAME`")
        }
        _ => error.into(),
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    let Opened { source, storage, full_name, threads } = args.place.open()?;
    let bar = progress::bytes("indexing", Some(0));
    let mut indexer = Indexer::new(source, storage)
        .columns(args.column)
        .columns(args.more_columns)
        .memory_budget(usize::try_from(u64::from(args.memory) << 20)?)
        .threads(args.threads.map_or(threads, usize::from))
        .rebuild(args.rebuild)
        .on_progress(move |now| {
            bar.update(|state| {
                state.set_len(now.total);
                state.set_pos(now.done);
            });
        });
    if let Some(expected) = args.false_candidates {
        indexer = indexer.false_candidates(expected);
    }
    let done = indexer.run().map_err(with_remedy)?;
    drop(indexer);

    for (path, cause) in &done.unreadable {
        report::note(format_args!("{}: cannot be read, and stays a candidate: {cause}", full_name(path)));
    }
    for path in &done.hidden {
        report::note(format_args!(
            "{}: indexed, though it is hidden and some engines pass over it",
            full_name(path)
        ));
    }
    let mut out = io::stdout().lock();
    writeln!(
        out,
        "files: {} read, {} unchanged, {} removed, {} unreadable{}",
        done.indexed,
        done.unchanged,
        done.removed,
        done.unreadable.len(),
        if done.rebuilt { "; the index was rebuilt" } else { "" }
    )?;
    writeln!(
        out,
        "index: {} in {} row groups, {}, {} false candidates a lookup",
        report::printable(done.columns.join(", ")),
        done.row_groups,
        HumanBytes(done.size),
        report::short(done.false_candidates)
    )?;
    Ok(ExitCode::SUCCESS)
}
