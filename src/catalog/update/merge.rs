//! Which runs to rewrite, and how their pairs and the new ones become one run.

use std::collections::BTreeMap;

use super::added::Added;
use super::draft::{Member, SpaceDraft};
use super::pending::Pending;
use crate::catalog::run::{Pairs, Run, SegmentTable, Stripe};
use crate::catalog::wire::damaged;
use crate::error::Result;
use crate::memory::reserve;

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
pub(super) fn plan(draft: &SpaceDraft, new_bits: u32, compact: bool) -> (Vec<&Member>, Vec<Group<'_>>) {
    let weight = |member: &Member| member.entry.live_pairs() + member.entry.live_segments();
    // For each length of prefix, the weight of the new segments, and the members.
    let mut classes = BTreeMap::<u32, (u64, Vec<_>)>::new();
    for added in draft.added.iter() {
        classes.entry(added.prefix_bits.map_or(new_bits, u32::from)).or_default().0 += added.pairs + 1;
    }
    for member in draft.members.iter().filter(|member| member.entry.live_segments() > 0) {
        classes.entry(member.entry.header.geometry.prefix_bits).or_default().1.push(member);
    }
    let (mut kept, mut groups) = (Vec::new(), Vec::new());
    for (prefix_bits, (mut smaller, mut members)) in classes {
        members.sort_by_key(|member| weight(member));
        let with_added = smaller > 0;
        let mut merged = 0;
        for (index, member) in members.iter().enumerate() {
            let stored = member.entry.header.pairs + u64::from(member.entry.header.geometry.slots);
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
    /// The new run's segment table, and its inputs.
    pub fn renumber(&self, draft: &'a SpaceDraft) -> Result<(SegmentTable, Inputs<'a>)> {
        let mut count = 0;
        self.for_each_segment(draft, |_, _, _, _| count += 1)?;
        let mut table = SegmentTable::default();
        reserve(&mut table.ids, count)?;
        reserve(&mut table.pairs, count)?;
        self.for_each_segment(draft, |id, _, _, _| table.ids.push(id))?;
        table.ids.sort_unstable();
        if let Some(ids) = table.ids.windows(2).find(|ids| ids[0] == ids[1]) {
            return Err(damaged(format!("the catalog has segment {} twice", ids[0])));
        }
        table.pairs.resize(table.ids.len(), 0);
        let slots = self.members.iter().map(|member| member.entry.header.geometry.slots);
        let slots = slots.chain(self.with_added.then_some(draft.next_slot));
        let mut maps: Vec<_> = slots.map(|count| vec![DROPPED; count as usize]).collect();
        self.for_each_segment(draft, |id, pairs, input, slot| {
            let new_slot = table.ids.partition_point(|&other| other < id);
            (maps[input][slot as usize], table.pairs[new_slot]) = (new_slot as u32, pairs);
        })?;
        let mut maps = maps.into_iter();
        let runs = self.members.iter().map(|member| &*member.run).zip(maps.by_ref()).collect();
        Ok((table, Inputs { runs, added: maps.next().map(|map| (&draft.pending, map)) }))
    }

    /// Calls `visit` with each live segment's id, its count of pairs, its input and its slot there.
    fn for_each_segment(
        &self,
        draft: &SpaceDraft,
        mut visit: impl FnMut(u64, u64, usize, u32),
    ) -> Result<()> {
        for (input, member) in self.members.iter().enumerate() {
            let SegmentTable { ids, pairs } = member.run.table()?;
            for slot in (0..ids.len()).filter(|&slot| member.entry.is_live(slot as u32)) {
                visit(ids[slot], pairs[slot], input, slot as u32);
            }
        }
        let belongs = |added: &&Added| {
            self.with_added && added.prefix_bits.is_none_or(|bits| u32::from(bits) == self.prefix_bits)
        };
        for added in draft.added.iter().filter(belongs) {
            visit(added.id, added.pairs, self.members.len(), added.slot);
        }
        Ok(())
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
