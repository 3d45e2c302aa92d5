//! The arguments by which `index` and `prune` find the data and its index.

use std::path::PathBuf;

use anyhow::{Context, Result};
use segfilter::parquet::Location;

use crate::keys::{KeyType, Notation};
use crate::list::{Column, List};

#[derive(clap::Args)]
pub struct Lake {
    /// The folder of Parquet files, or its URL
    #[arg(value_name = "DIR")]
    data: PathBuf,
    /// Where the index is [default: DIR.segfilter]
    #[arg(long, value_name = "PATH")]
    index: Option<PathBuf>,
    /// Leave out files and folders by name, such as lost+found, or by path, such as 'raw/2023-*'
    #[arg(long, value_name = "GLOB")]
    pub exclude: Vec<String>,
    /// Take exactly these files of DIR, one a line (`-` for standard input), and list nothing. They must be
    /// immutable, as a Delta or Iceberg table's are
    #[arg(long, value_name = "LIST", conflicts_with = "exclude")]
    files: Option<PathBuf>,
}

impl Lake {
    /// The data's, and the index's if it was named.
    pub fn locations(&self) -> Result<(Location, Option<Location>)> {
        Ok((Location::parse(&self.data)?, self.index.as_ref().map(Location::parse).transpose()?))
    }

    /// The relative paths of the files that were given, if any were.
    pub fn files(&self, data: &Location) -> Result<Option<Vec<String>>> {
        let Some(path) = &self.files else { return Ok(None) };
        let mut paths = Vec::new();
        let key_type = KeyType::Plain(Notation::Text);
        List { path, column: Column::of(None, None), key_type, show_progress: false }.read(|lines| {
            for (number, line) in lines.iter().enumerate() {
                let name = str::from_utf8(line).with_context(|| lines.place(number))?;
                paths.push(data.relative_name(name).with_context(|| lines.place(number))?);
            }
            Ok(())
        })?;
        Ok(Some(paths))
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
