//! Parts of a folder that are not data.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::error::{Error, Result};

/// Files and folders to leave out of a listing, as glob patterns.
///
/// A pattern without a slash, such as `lost+found` or `*.tmp`, matches a name at any depth. One with a
/// slash, such as `raw/2023-*` or `/staging`, matches a path from the top.
#[derive(Clone, Debug, Default)]
pub struct Exclusions {
    globs: GlobSet,
    /// The path from the top to the folder that is being listed, with a slash at its end.
    prefix: String,
}

impl Exclusions {
    pub(crate) fn new<'a>(patterns: impl IntoIterator<Item = &'a String>, prefix: &str) -> Result<Self> {
        let mut globs = GlobSetBuilder::new();
        for pattern in patterns {
            let path = pattern.strip_prefix('.').filter(|rest| rest.starts_with('/')).unwrap_or(pattern);
            let path = path.trim_end_matches('/');
            let glob =
                if path.contains('/') { path.trim_start_matches('/').into() } else { format!("**/{path}") };
            let glob = GlobBuilder::new(&glob).literal_separator(true).build();
            let invalid = |why| Error::Invalid(format!("{pattern:?} is not a pattern to exclude: {why}"));
            if path.is_empty() {
                return Err(invalid("it names nothing".into()));
            }
            globs.add(glob.map_err(|why| invalid(why.kind().to_string()))?);
        }
        let globs = globs.build().map_err(|why| Error::Invalid(why.to_string()))?;
        Ok(Self { globs, prefix: prefix.into() })
    }

    /// Whether the file or folder at this relative path is excluded, or lies in a folder that is.
    pub fn covers(&self, path: &str) -> bool {
        !self.globs.is_empty() && {
            let path = format!("{}{path}/", self.prefix);
            path.match_indices('/').any(|(end, _)| self.globs.is_match(&path[..end]))
        }
    }
}
