//! Shares filter memory among the levels, after Dayan, Athanassoulis and Idreos, "Monkey: Optimal Navigable
//! Key-Value Store" (SIGMOD 2017).
//!
//! Halving a level's false-positive rate costs a bit for each of its keys, and saves reads in proportion to
//! the probes that it gets. The reads are least when each level's rate is proportional to its keys per probe.

use super::{Family, LiveTable, Totals};
use crate::error::{Error, Result};
use crate::kind::Kind;
use crate::policy::Policy;
use crate::rocksdb::{LevelPolicy, block};

/// About 24 bits a key, which is the widest ribbon.
const LOWEST_RATE: f64 = 6e-8;
/// A ribbon has at least one bit a key. A level that deserves less gets no filter.
const HIGHEST_RATE: f64 = 0.5;

/// A policy for a column family, and what to expect once all of its tables have been written under it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Advice {
    /// For [`set_policy`](crate::rocksdb::set_policy). It prints as the name that option strings take.
    pub policy: LevelPolicy,
    /// The size of all filters.
    pub filter_bytes: u64,
    /// How many tables a lookup of an absent key reads a block from, on average.
    pub needless_reads: f64,
}

impl Family {
    /// The policy with the fewest needless reads whose filters fit in so many bytes.
    ///
    /// It fails if the family has no keys in tables, or a table that could not be read.
    pub fn advise(&self, filter_bytes: u64) -> Result<Advice> {
        Ok(self.search(|advice| advice.filter_bytes <= filter_bytes)?.1)
    }

    /// The policy with the smallest filters under which an absent key takes at most so many needless reads.
    /// If there is none, it is the one with the fewest.
    pub fn advise_for_reads(&self, needless_reads: f64) -> Result<Advice> {
        Ok(self.search(|advice| advice.needless_reads > needless_reads)?.0)
    }

    /// The advice on each side of the point where, as rates rise, `is_past` starts to hold.
    fn search(&self, is_past: impl Fn(&Advice) -> bool) -> Result<(Advice, Advice)> {
        /// The common factor of the rates lies within 2 to this power, either way.
        const EXPONENT: f64 = 128.0;
        /// Narrows that to a thousandth of a bit a key.
        const HALVINGS: usize = 18;

        let name = &self.name;
        if self.totals().unreadable > 0 {
            return Err(Error::Damaged(format!("column family {name:?} has tables that cannot be read")));
        }
        let levels: Vec<_> = self.levels().filter_map(Level::of).collect();
        if levels.is_empty() {
            return Err(Error::Invalid(format!("column family {name:?} has no keys in tables")));
        }
        let (mut before, mut past) = (-EXPONENT, EXPONENT);
        for _ in 0..HALVINGS {
            let middle = before.midpoint(past);
            *if is_past(&self.advice(&levels, middle.exp2())?) { &mut past } else { &mut before } = middle;
        }
        Ok((self.advice(&levels, before.exp2())?, self.advice(&levels, past.exp2())?))
    }

    fn advice(&self, levels: &[Level<'_>], factor: f64) -> Result<Advice> {
        let policies: Vec<_> = levels.iter().map(|level| level.policy(factor)).collect::<Result<_>>()?;
        // Levels that the database grows into are like its last. An empty one is like the next that is not.
        let last = policies.last().copied().flatten();
        let mut advice = Advice { policy: LevelPolicy::new(last), filter_bytes: 0, needless_reads: 0.0 };
        let mut first_unnamed = 0;
        for (level, policy) in levels.iter().zip(policies) {
            let number = level.tables[0].level;
            for number in (first_unnamed..=number).filter(|_| policy != last) {
                advice.policy = advice.policy.level(number, policy);
            }
            first_unnamed = number.saturating_add(1);
            for table in level.tables.iter().filter(|table| table.size.keys > 0) {
                let (size, keys) = (table.size, table.size.keys.div_ceil(table.size.partitions));
                let bytes =
                    policy.map(|policy| size.partitions * block::bytes_for(&policy, keys) + size.index_bytes);
                advice.filter_bytes += bytes.unwrap_or(0);
                advice.needless_reads +=
                    table.lookup_share * policy.map_or(1.0, |policy| policy.rate_for(keys));
            }
        }
        if self.level_policy().is_some_and(|policy| policy.trusts_comparator()) {
            advice.policy = advice.policy.trust_comparator();
        }
        Ok(advice)
    }
}

struct Level<'a> {
    tables: &'a [LiveTable],
    keys_per_probe: f64,
}

impl<'a> Level<'a> {
    fn of(tables: &'a [LiveTable]) -> Option<Self> {
        let keys: f64 = tables.iter().map(|table| table.size.keys as f64).sum();
        // A table of one key has no range to fall in, and its level still needs a rate.
        let probes = Totals::from_iter(tables).tables_per_lookup.max(1e-9);
        (keys > 0.0).then_some(Self { tables, keys_per_probe: keys / probes })
    }

    fn policy(&self, factor: f64) -> Result<Option<Policy>> {
        let rate = (factor * self.keys_per_probe).max(LOWEST_RATE);
        // Three digits keep the policy's name short.
        let rate = format!("{rate:.2e}").parse().unwrap_or(rate);
        (rate <= HIGHEST_RATE).then(|| Policy::with_rate(Kind::Ribbon, rate)).transpose()
    }
}
