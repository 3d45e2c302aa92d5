//! Which runs to rewrite, and how their pairs and the new ones become one run.

use std::collections::BTreeMap;

use super::draft::{Draft, Member};
use super::pending::Pending;
use crate::catalog::run::{Pairs, Run, Stripe, Table};
use crate::catalog::wire::damaged;
use crate::error::Result;

/// Each run stays this many times larger than all the smaller ones together. So there are few runs
/// to probe, and a pair is rewritten a number of times that is logarithmic in the catalog's size.
const GROWTH: u64 = 3;
/// A run is rewritten once more than one part in this many is removed.
const WASTE: u64 = 4;
/// A slot that no run has.
const DROPPED: u32 = u32::MAX;

/// The inputs of one new run.
pub(super) struct Group<'a> {
    pub prefix_bits: u32,
    members: Vec<&'a Member>,
    with_added: bool,
}

/// Returns the members that stay as they are, and the runs to write. Only runs with prefixes of one
/// length are merged, since cutting a prefix would raise the false candidates.
pub(super) fn plan(draft: &Draft, new_bits: u32, compact: bool) -> (Vec<&Member>, Vec<Group<'_>>) {
    let weight = |member: &Member| member.entry.live_pairs() + member.entry.live_segments();
    let mut classes = BTreeMap::from([(new_bits, Vec::new())]);
    for member in draft.members.iter().filter(|member| member.entry.live_segments() > 0) {
        classes.entry(member.entry.header.shape.prefix_bits).or_default().push(member);
    }
    let (mut kept, mut groups) = (Vec::new(), Vec::new());
    for (prefix_bits, mut members) in classes {
        members.sort_by_key(|member| weight(member));
        let with_added = prefix_bits == new_bits && !draft.added.is_empty();
        let mut smaller = if with_added { draft.added_pairs() + draft.added.len() as u64 } else { 0 };
        let mut merged = 0;
        for (index, member) in members.iter().enumerate() {
            let stored = member.entry.header.pairs + u64::from(member.entry.header.shape.slots);
            let removed = stored - weight(member);
            if member.foreign
                || weight(member) <= GROWTH * smaller
                || removed * WASTE > stored
                || compact && (removed > 0 || smaller > 0)
            {
                merged = index + 1;
            }
            smaller += weight(member);
        }
        kept.extend(members.drain(merged..));
        if with_added || merged > 0 {
            groups.push(Group { prefix_bits, members, with_added });
        }
    }
    (kept, groups)
}

/// Each input with a map from its slots to the new run's.
pub(super) struct Inputs<'a> {
    runs: Vec<(&'a Run, Vec<u32>)>,
    added: Option<(&'a Pending, Vec<u32>)>,
}

impl<'a> Group<'a> {
    pub fn renumber(&self, draft: &'a Draft) -> Result<(Table, Inputs<'a>)> {
        // Each segment's id, pairs, input and slot there.
        let mut segments = Vec::new();
        let mut maps = Vec::new();
        for member in &self.members {
            let Table { ids, pairs } = member.run.table()?;
            let live = (0..ids.len()).filter(|&slot| member.entry.is_live(slot as u32));
            segments.extend(live.map(|slot| (ids[slot], pairs[slot], maps.len(), slot)));
            maps.push(vec![DROPPED; ids.len()]);
        }
        if self.with_added {
            segments
                .extend(draft.added.iter().map(|(&id, new)| (id, new.pairs, maps.len(), new.slot as usize)));
            maps.push(vec![DROPPED; draft.next_slot as usize]);
        }
        segments.sort_unstable();
        let mut table = Table::default();
        for (id, pairs, input, slot) in segments {
            if table.ids.last() == Some(&id) {
                return Err(damaged(format!("the catalog has segment {id} twice")));
            }
            maps[input][slot] = table.ids.len() as u32;
            table.ids.push(id);
            table.pairs.push(pairs);
        }
        let mut maps = maps.into_iter();
        let runs = self.members.iter().map(|member| &*member.run).zip(maps.by_ref()).collect();
        Ok((table, Inputs { runs, added: maps.next().map(|map| (&draft.pending, map)) }))
    }
}

impl Pairs for Inputs<'_> {
    fn fill(&self, stripe: &mut Stripe) -> Result<()> {
        let hashes = stripe.hashes();
        for (run, map) in &self.runs {
            run.scan(*hashes.start(), *hashes.end(), |pairs| {
                stripe.extend(renumbered(pairs.iter().copied(), map))
            })?;
        }
        match &self.added {
            Some((pending, map)) => {
                pending.scan(hashes, &mut |batch| stripe.extend(renumbered(batch.pairs(), map)))
            }
            None => Ok(()),
        }
    }
}

#[inline(always)]
fn renumbered(pairs: impl Iterator<Item = (u64, u32)>, map: &[u32]) -> impl Iterator<Item = (u64, u32)> {
    pairs.map(move |(hash, slot)| (hash, map[slot as usize]))
}
