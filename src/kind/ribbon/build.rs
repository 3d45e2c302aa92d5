//! Building: split the keys into windows, then place, eliminate and solve each on its own.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::eliminate::Elimination;
use super::layout::{Layout, scale_top};
use super::placement::{Span, Tally, place_buckets, place_windows};
use super::size::{MAX_WINDOW_BUCKETS, WINDOW_KEYS, Width, windows_for};
use super::solve::solve;
use super::starts::Starts;
use crate::error::Result;
use crate::kernel::{Lanes, Task, for_each_hoisted, prefetch};
use crate::kind::{Job, OwnScratch};
use crate::memory::held_by;
use crate::work::parallel;
use crate::work::partition::Partition;

/// Only repeated or chosen keys fill a window twice over.
const CROWDED_WINDOW: usize = 2 * WINDOW_KEYS;
/// Each redundant row can walk the whole window, so elimination looks for one this often.
const KEYS_BETWEEN_LOOKS: usize = 256;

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
    let (layout, windows) = (width.layout(job.hashes.len() as u64), windows_for(job.hashes.len()));
    if windows == 0 {
        return job.out.payload(0).map(|_| Some(layout));
    }
    let threads = job.threads.min(windows.div_ceil(2));
    let (partition, RibbonScratch { workspaces, borders }) = job.scratch.parts();
    partition.split(job.hashes, windows, threads, move |hash| scale_top(hash, windows as u32).0 as usize);
    if !distinct && (0..windows).any(|window| partition.len_of(window) > CROWDED_WINDOW) {
        return Ok(None);
    }
    borders.resize(windows + 1, 0);
    place_windows(&layout, width.tail(), |window| partition.len_of(window), borders);

    let payload = job.out.payload(layout.payload_len(layout.buckets.into()))?;
    let (mut words, table) = payload.split_at_mut(layout.words_len() as usize);
    let shared = Shared { layout, tail: width.tail(), distinct, windows, hashes: job.hashes, partition };
    let tables = table[..layout.buckets as usize].chunks_mut(layout.buckets as usize / windows);
    let tasks = tables.enumerate().map(|(index, shifts)| {
        let (first_group, end) = (borders[index] as usize, borders[index + 1] as usize);
        let own;
        (own, words) =
            std::mem::take(&mut words).split_at_mut(layout.group_at(end) - layout.group_at(first_group));
        let span = Span { first_bucket: index * shifts.len(), first_group, groups: end - first_group };
        Window { shared: &shared, index, span, words: own, shifts }
    });
    let (gave_up, kernel) = (AtomicBool::new(false), job.kernel);
    let tasks = tasks.take_while(|_| !gave_up.load(Relaxed));
    parallel::for_each(tasks, parallel::borrow(workspaces, threads), |window, workspace| {
        gave_up.fetch_or(!kernel.run((window, workspace)), Relaxed);
    });
    Ok((!gave_up.into_inner()).then_some(layout))
}

#[derive(Clone, Copy)]
struct Shared<'a> {
    layout: Layout,
    tail: usize,
    distinct: bool,
    windows: usize,
    hashes: &'a [u64],
    partition: &'a Partition,
}

struct Window<'a> {
    shared: &'a Shared<'a>,
    index: usize,
    span: Span,
    words: &'a mut [u8],
    shifts: &'a mut [u8],
}

impl<'a> Window<'a> {
    fn runs(&self) -> impl Iterator<Item = &'a [u64]> + use<'a> {
        let Shared { hashes, partition, .. } = *self.shared;
        partition.runs(self.index).map(move |run| &hashes[run])
    }

    /// Counts each bucket's keys and writes the shifts.
    #[inline(always)]
    fn place(&mut self) {
        let Shared { layout, tail, .. } = *self.shared;
        let mut tallies = [Tally::default(); MAX_WINDOW_BUCKETS];
        let mut later_runs = self.runs().skip(2);
        for run in self.runs() {
            // In a large set the runs are too short for the CPU to learn to fetch ahead.
            if let Some(later) = later_runs.next() {
                (0..later.len().min(256)).step_by(8).for_each(|index| prefetch(later, index));
            }
            for_each_hoisted(run, |_, hash| {
                let (bucket, fraction) = scale_top(hash, layout.buckets);
                tallies[bucket as usize % MAX_WINDOW_BUCKETS].add(fraction);
            });
        }
        tallies.rotate_left(self.span.first_bucket % MAX_WINDOW_BUCKETS);
        place_buckets(&layout, tail, self.span, &tallies[..self.shifts.len()], self.shifts);
    }
}

#[derive(Default)]
struct RibbonScratch {
    workspaces: Vec<Workspace>,
    borders: Vec<i64>,
}

impl OwnScratch for RibbonScratch {
    fn memory_usage(&self) -> usize {
        let workspaces = self.workspaces.iter().map(|space| held_by(&space.settled) + held_by(&space.sorted));
        held_by(&self.borders) + workspaces.sum::<usize>()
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
        window.place();
        let (Shared { layout, distinct, windows, .. }, span) = (*window.shared, window.span);
        let starts = Starts::new(&layout, span, window.shifts);
        if windows > 1 {
            // A smaller set can have larger windows, and must not allocate again.
            settled.reserve_exact((WINDOW_KEYS + WINDOW_KEYS / 8).saturating_sub(settled.len()));
        }
        let mut elimination = Elimination::new(lanes, &starts, settled);
        for few in window.runs().flat_map(|run| run.chunks(KEYS_BETWEEN_LOOKS)) {
            elimination.feed(few);
            if elimination.saw_redundant_row() {
                break;
            }
        }
        elimination.drain();
        if elimination.saw_redundant_row() {
            // Chance gives one window in thousands a redundant row, which must not restart a large build.
            if !distinct && windows == 1 {
                return false;
            }
            sorted.clear();
            window.runs().for_each(|run| sorted.extend_from_slice(run));
            sorted.sort_unstable_by_key(|&hash| (starts.of(hash), hash));
            if sorted.array_windows().any(|[hash, next]| hash == next) {
                return false;
            }
            // Where keys outnumber slots, a row can walk to the window's end. In order, none goes far.
            let mut elimination = Elimination::new(lanes, &starts, settled);
            for few in sorted.chunks(32) {
                elimination.feed(few);
                elimination.drain();
            }
            sorted.clear();
            sorted.shrink_to(CROWDED_WINDOW);
        }
        solve(lanes, settled, &layout, span.first_group, window.words);
        true
    }
}
