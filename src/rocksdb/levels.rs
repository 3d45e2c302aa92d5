//! Which policy each level gets, and the name by which RocksDB knows that choice.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result};
use crate::policy::Policy;

/// Every name of ours starts with this.
pub(super) const PREFIX: &str = "segfilter";
const TRUSTED_COMPARATOR: &str = "comparator:trusted";

/// A [`Policy`], or no filter, for each level of a column family. A plain `Policy` converts into one.
///
/// It reads and prints as its name in RocksDB's option strings and OPTIONS files. RocksDB takes `=` for
/// its own syntax, so the name has `:` in its place.
///
/// ```
/// use segfilter::rocksdb::LevelPolicy;
/// use segfilter::{Kind, Policy};
///
/// let strict = Policy::with_rate(Kind::Ribbon, 0.001)?;
/// let levels = LevelPolicy::new(Policy::default()).level(0, strict).bottommost(None);
/// let name = "segfilter:ribbon:fpr:0.01/L0:ribbon:fpr:0.001/bottommost:none";
/// assert_eq!(levels.to_string(), name);
/// assert_eq!(levels, name.parse()?);
/// # Ok::<(), segfilter::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct LevelPolicy {
    otherwise: Option<Policy>,
    places: BTreeMap<Place, Option<Policy>>,
    trusts_comparator: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Level(u8),
    Bottommost,
}

impl LevelPolicy {
    /// This policy for every level, and for `SstFileWriter`, which knows none. `None` writes no filter,
    /// and still uses those that tables have.
    pub fn new(policy: impl Into<Option<Policy>>) -> Self {
        Self { otherwise: policy.into(), places: BTreeMap::new(), trusts_comparator: false }
    }

    /// Another policy for tables written to this level. A table that is moved down keeps its filter.
    pub fn level(mut self, level: u8, policy: impl Into<Option<Policy>>) -> Self {
        self.places.insert(Place::Level(level), policy.into());
        self
    }

    /// Another policy for tables that a compaction writes with no older data under them, at any level.
    /// It goes before [`level`](Self::level).
    pub fn bottommost(mut self, policy: impl Into<Option<Policy>>) -> Self {
        self.places.insert(Place::Bottommost, policy.into());
        self
    }

    /// Vouches that the comparator takes two keys as equal only if their bytes are, apart from any timestamp.
    /// Without this, a comparator other than RocksDB's own is refused. **If it is untrue, reads miss keys.**
    pub fn trust_comparator(self) -> Self {
        Self { trusts_comparator: true, ..self }
    }

    /// Whether [`trust_comparator`](Self::trust_comparator) was called.
    pub fn trusts_comparator(&self) -> bool {
        self.trusts_comparator
    }

    pub(super) fn choose(&self, level: Option<u8>, bottommost: bool) -> Option<&Policy> {
        let places = [bottommost.then_some(Place::Bottommost), level.map(Place::Level)];
        let own = places.iter().flatten().find_map(|place| self.places.get(place));
        own.unwrap_or(&self.otherwise).as_ref()
    }

    pub(super) fn check(&self) -> Result<()> {
        if self.places.values().chain([&self.otherwise]).flatten().any(Policy::uses_zstd) {
            return Err(Error::Unsupported(
                "zstd inside RocksDB, whose block cache cannot account for inflated filters".into(),
            ));
        }
        Ok(())
    }
}

impl From<Policy> for LevelPolicy {
    fn from(policy: Policy) -> Self {
        Self::new(policy)
    }
}

impl fmt::Display for LevelPolicy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name =
            |policy: &Option<Policy>| policy.map_or("none".into(), |p| p.to_string().replace('=', ":"));
        write!(f, "{PREFIX}:{}", name(&self.otherwise))?;
        self.places.iter().try_for_each(|(place, policy)| match place {
            Place::Level(level) => write!(f, "/L{level}:{}", name(policy)),
            Place::Bottommost => write!(f, "/bottommost:{}", name(policy)),
        })?;
        if self.trusts_comparator { write!(f, "/{TRUSTED_COMPARATOR}") } else { Ok(()) }
    }
}

impl FromStr for LevelPolicy {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let invalid = |why: &str| {
            let example = "segfilter:ribbon:fpr:0.01/L0:ribbon:fpr:0.001/bottommost:none";
            Error::Invalid(format!("filter policy {name:?}: {why}, as in {example:?}"))
        };
        if name == PREFIX {
            return Ok(Policy::default().into());
        }
        let Some((PREFIX, rest)) = name.split_once(':') else {
            return Err(invalid("it must start with \"segfilter:\""));
        };
        let mut parts = rest.split('/');
        let mut levels = Self::new(parse_policy(parts.next().unwrap_or_default())?);
        for part in parts {
            if part == TRUSTED_COMPARATOR {
                levels.trusts_comparator = true;
                continue;
            }
            let (place, policy) = part.split_once(':').ok_or_else(|| invalid("each level needs a policy"))?;
            let place = match place.strip_prefix('L').map(str::parse) {
                Some(Ok(level)) => Place::Level(level),
                None if place == "bottommost" => Place::Bottommost,
                _ => return Err(invalid("a level is L0 to L255 or bottommost")),
            };
            if levels.places.insert(place, parse_policy(policy)?).is_some() {
                return Err(invalid("name each level once"));
            }
        }
        levels.check()?;
        Ok(levels)
    }
}

fn parse_policy(text: &str) -> Result<Option<Policy>> {
    (text != "none").then(|| text.replace("fpr:", "fpr=").replace("bits:", "bits=").parse()).transpose()
}
