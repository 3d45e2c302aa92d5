//! Which column of a table holds the keys.

use anyhow::{Error, Result, anyhow, ensure};

/// So many names are listed in a message.
const LISTED: usize = 30;

#[derive(Clone, Copy)]
pub enum Column<'a> {
    /// The table must have just one.
    Only,
    /// `--from-column`: the table must have it.
    Required(&'a str),
    /// `--column` of `build` and `verify`: this one, or else the only one.
    Preferred(&'a str),
    /// `--column` of `prune`, which names a column of the data. In a list of one column, a row that says
    /// the same may well be a value.
    #[cfg_attr(not(feature = "parquet"), expect(dead_code, reason = "only `prune` has it"))]
    Likely(&'a str),
}

impl<'a> Column<'a> {
    /// From `--from-column`, or else as `otherwise` says.
    pub fn of(from_column: Option<&'a str>, otherwise: Option<Self>) -> Self {
        from_column.map(Self::Required).or(otherwise).unwrap_or(Self::Only)
    }

    pub fn name(self) -> Option<&'a str> {
        match self {
            Self::Only => None,
            Self::Required(name) | Self::Preferred(name) | Self::Likely(name) => Some(name),
        }
    }

    pub fn is_required(self) -> bool {
        matches!(self, Self::Required(_))
    }

    /// Its place among these names. `User ID` is `user_id`, unless that is there too.
    pub fn find(self, names: &[String]) -> Result<Option<usize>> {
        let Some(wanted) = self.name() else { return Ok(None) };
        let loose =
            |name: &str| name.to_lowercase().replace(|c: char| c.is_whitespace() || "_-\"".contains(c), "");
        let places = |fold: &dyn Fn(&str) -> String| -> Vec<_> {
            (0..names.len()).filter(|&at| !names[at].is_empty() && fold(&names[at]) == fold(wanted)).collect()
        };
        let mut found = places(&|name| name.trim().into());
        if found.is_empty() {
            found = places(&loose);
        }
        ensure!(
            found.len() < 2,
            "several columns are named {wanted:?}: give --from-column the number of one"
        );
        Ok(found.pop())
    }

    /// Its place among so many columns, if it was given as a number from 1.
    pub fn numbered(self, count: usize) -> Option<usize> {
        let Self::Required(name) = self else { return None };
        name.parse::<usize>().ok()?.checked_sub(1).filter(|&place| place < count)
    }

    /// For a table of these columns, in which it was not found.
    pub fn missing(self, names: &[String]) -> Error {
        if names.is_empty() {
            return anyhow!("it has no columns");
        }
        let shown = |name: &String| format!("{:?}", name.chars().take(40).collect::<String>());
        let mut listed: Vec<_> = names.iter().take(LISTED).map(shown).collect();
        listed.extend((names.len() > LISTED).then(|| format!("and {} more", names.len() - LISTED)));
        let problem =
            self.name().map_or("it has several columns".into(), |name| format!("no column {name:?}"));
        anyhow!("{problem}: choose with --from-column, by name or by number, among {}", listed.join(", "))
    }
}
