//! Building: split the keys into windows, then measure, eliminate and solve each on its own.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::buckets::{self, RECORD_BUCKETS, RECORD_LEN};
use super::eliminate::Elimination;
use super::layout::{GROUP_SLOTS, Layout};
use super::size::{CROWDED_WINDOW, WINDOW_BUCKETS, Width, buckets_for};
use super::solve::solve;
use crate::error::Result;
use crate::kernel::{Lanes, Task, for_each_hoisted, prefetch};
use crate::key::mix::scale;
use crate::kind::Job;
use crate::work::parallel;
use crate::work::partition::Partition;

pub(super) fn build(width: Width, mut job: Job<'_, '_>) -> Result<Layout> {
    // Most sets have no duplicates, and elimination finds out for nothing.
    let mut distinct = false;
    loop {
        if let Some(layout) = attempt(width, &mut job, distinct)? {
            return Ok(layout);
        }
        job.scratch.deduplicate(job.hashes, job.threads);
        distinct = true;
    }
}

/// Gives up on the first sign of a duplicate, unless the keys are known to be `distinct`.
fn attempt(width: Width, job: &mut Job<'_, '_>, distinct: bool) -> Result<Option<Layout>> {
    let keys = job.hashes.len() as u64;
    if keys == 0 {
        return job.out.payload(0).map(|_| Some(Layout::default()));
    }
    let buckets = buckets_for(keys);
    let windows = buckets.div_ceil(WINDOW_BUCKETS);
    let threads = job.threads.min(windows.div_ceil(2));
    let (partition, workspaces) = job.scratch.parts::<Vec<Workspace>>();
    partition.split(job.hashes, windows, threads, move |hash| {
        scale(hash, buckets as u64).0 as usize / WINDOW_BUCKETS
    });
    if !distinct && (0..windows).any(|window| partition.len_of(window) > CROWDED_WINDOW) {
        return Ok(None);
    }
    let groups_in = |window| width.groups_in_window(partition.len_of(window));
    let layout = width.layout(keys, (0..windows).map(groups_in).sum());

    let (mut words, table) = job.out.payload(layout.payload_len())?.split_at_mut(layout.words_len() as usize);
    let shared = Shared { width, layout, distinct, hashes: job.hashes, partition };
    let mut next_group = 0;
    let tasks =
        table.chunks_mut(WINDOW_BUCKETS / RECORD_BUCKETS * RECORD_LEN).enumerate().map(|(index, table)| {
            let (first_group, groups) = (next_group, groups_in(index));
            next_group += groups;
            let own;
            (own, words) = std::mem::take(&mut words)
                .split_at_mut(layout.group_at(next_group) - layout.group_at(first_group));
            Window { shared: &shared, index, first_group, groups, words: own, table }
        });
    let (gave_up, kernel) = (AtomicBool::new(false), job.kernel);
    let tasks = tasks.take_while(|_| !gave_up.load(Relaxed));
    parallel::for_each(tasks, parallel::borrow(workspaces, threads), |window, workspace| {
        gave_up.fetch_or(!kernel.run((window, workspace)), Relaxed);
    });
    Ok((!gave_up.into_inner()).then_some(layout))
}

struct Shared<'a> {
    width: Width,
    layout: Layout,
    distinct: bool,
    hashes: &'a [u64],
    partition: &'a Partition,
}

struct Window<'a> {
    shared: &'a Shared<'a>,
    index: usize,
    first_group: usize,
    groups: usize,
    words: &'a mut [u8],
    table: &'a mut [u8],
}

impl<'a> Window<'a> {
    fn runs(&self) -> impl Iterator<Item = &'a [u64]> + use<'a> {
        let Shared { hashes, partition, .. } = *self.shared;
        partition.runs(self.index).map(move |run| &hashes[run])
    }

    /// Counts each bucket's keys and writes the table. Returns each bucket's slots within the window,
    /// as a reader will decode them.
    #[inline(always)]
    fn measure(&mut self) -> [(u32, u32); WINDOW_BUCKETS] {
        let all_buckets = self.shared.layout.buckets as usize;
        let buckets = (all_buckets - self.index * WINDOW_BUCKETS).min(WINDOW_BUCKETS);
        let mut counts = [0_u32; WINDOW_BUCKETS];
        let mut later_runs = self.runs().skip(2);
        for run in self.runs() {
            // In a large set the runs are too short for the CPU to learn to fetch ahead.
            if let Some(later) = later_runs.next() {
                (0..later.len().min(256)).step_by(8).for_each(|index| prefetch(later, index));
            }
            for_each_hoisted(run, |_, hash| {
                counts[scale(hash, all_buckets as u64).0 as usize % WINDOW_BUCKETS] += 1
            });
        }
        let spread = self.shared.width.spread(self.shared.partition.len_of(self.index), self.groups);
        let first_slot = (self.first_group * GROUP_SLOTS) as u32;
        let (mut edges, mut keys) = ([first_slot; WINDOW_BUCKETS + 1], 0);
        for (edge, &count) in edges[1..buckets].iter_mut().zip(&counts) {
            keys += count as usize;
            *edge += spread.slot_after(keys) as u32;
        }
        edges[buckets] += spread.end(self.index == (all_buckets - 1) / WINDOW_BUCKETS) as u32;
        for (first, record) in (0..buckets).step_by(RECORD_BUCKETS).zip(self.table.chunks_mut(RECORD_LEN)) {
            buckets::write_record(&edges[first..=buckets.min(first + RECORD_BUCKETS)], record);
        }
        let mut extents = [(0, 0); WINDOW_BUCKETS];
        for (bucket, extent) in extents[..buckets].iter_mut().enumerate() {
            let (first, len) = buckets::extent(self.table, bucket);
            *extent = (first - first_slot, len);
        }
        extents
    }
}

/// What one thread keeps from window to window.
#[derive(Default)]
struct Workspace {
    settled: Vec<u64>,
    sorted: Vec<u64>,
}

impl Task for (Window<'_>, &mut Workspace) {
    /// Whether the window was written.
    type Output = bool;

    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) -> bool {
        let (mut window, Workspace { settled, sorted }) = self;
        let (extents, buckets) = (window.measure(), window.shared.layout.buckets.into());
        let start_of = |hash| {
            let (bucket, fraction) = scale(hash, buckets);
            buckets::slot_in(extents[bucket as usize % WINDOW_BUCKETS], fraction)
        };
        let slots = window.groups * GROUP_SLOTS;
        let mut elimination = Elimination::new(lanes, settled, slots);
        for mut run in window.runs() {
            while !run.is_empty() && !elimination.saw_redundant_row {
                run = elimination.feed(run, start_of);
            }
        }
        elimination.drain();
        if elimination.saw_redundant_row {
            // Chance gives one window in thousands a redundant row, which must not restart a large build.
            if !window.shared.distinct && buckets <= WINDOW_BUCKETS as u64 {
                return false;
            }
            sorted.clear();
            window.runs().for_each(|run| sorted.extend_from_slice(run));
            sorted.sort_unstable();
            if sorted.array_windows().any(|[one, next]| one == next) {
                return false;
            }
            // Where keys outnumber slots, a row can walk to the window's end. In order, none goes far.
            let mut elimination = Elimination::new(lanes, settled, slots);
            for few in sorted.chunks(32) {
                let rest = elimination.feed(few, start_of);
                debug_assert!(rest.is_empty());
                elimination.drain();
            }
            sorted.clear();
            sorted.shrink_to(CROWDED_WINDOW);
        }
        solve(lanes, settled, &window.shared.layout, window.first_group, window.words);
        true
    }
}
