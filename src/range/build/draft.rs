//! One way to store a partition, with the measure of how well it would filter.

use super::keys::Row;
use crate::elias_fano::Layout;
use crate::range::alphabet::{self, Alphabet, MAX_POSITIONS, SPLIT};
use crate::range::layout::PartitionHeader;
use crate::range::scale::Scale;

/// No partition needs more cells than this leaves room for.
const MAX_LOW_BITS: u32 = 44;
/// Numbers get digits until there are this many of them for each cell, so that all cells are of one width.
const NUMBERS_A_CELL: u64 = 4;

#[derive(Default)]
pub(super) struct Draft {
    pub header: PartitionHeader,
    pub alphabets: Vec<Alphabet>,
    /// The cells that are taken, in order.
    pub cells: Vec<u64>,
    /// How many keys took them.
    keys: usize,
    /// How many cells there are, taken or not.
    pub cell_count: u64,
    /// The groups as they are stored.
    pub groups: Vec<u8>,
    /// How many keys would pass if each were held out in turn.
    pub passed: usize,
}

impl Draft {
    pub fn clear(&mut self) {
        self.header = PartitionHeader::default();
        self.alphabets.clear();
        self.cells.clear();
        self.groups.clear();
    }

    /// Spreads integers over the cells that `room` bytes can hold. `None` if that is too few.
    #[inline(always)]
    pub fn spread_integers(&mut self, keys: &[u64], room: usize) -> Option<()> {
        let scale = Scale::new(keys[0], keys[keys.len() - 1], most_cells(room, keys.len())?);
        self.cells.resize(keys.len(), 0);
        for (cell, &key) in self.cells.iter_mut().zip(keys) {
            *cell = scale.cell(key);
        }
        self.header.scale = scale;
        self.measure(scale.cells());
        Some(())
    }

    /// Spreads rows over the cells that `room` bytes can hold beside their alphabets. `groups` gives each
    /// group's count of rows and its weight, and within a group the rows are sorted. `None` if there is too
    /// little room.
    #[inline(always)]
    pub fn spread_rows(&mut self, rows: &mut [Row], groups: &[(usize, u8)], room: usize) -> Option<()> {
        let weights: u64 = groups.iter().map(|&(_, weight)| u64::from(weight)).sum();
        let (mut least, mut greatest, mut start) = (&rows[0], &rows[0], 0);
        for &(count, _) in groups {
            (least, greatest) = (least.min(&rows[start]), greatest.max(&rows[start + count - 1]));
            start += count;
        }
        let heaviest = groups.iter().map(|&(_, weight)| u64::from(weight)).max()?;
        let wanted = most_cells(room, rows.len())?.div_ceil(weights) * heaviest * NUMBERS_A_CELL;
        let (least, greatest) = self.choose_alphabets(rows, least, greatest, wanted);
        let cells = most_cells(room.checked_sub(size_of_val(&self.alphabets[..]))?, rows.len())?;
        let scale = Scale::new(least, greatest, (cells >= weights).then_some(cells / weights)?);

        self.write_numbers(rows);
        let (mut numbers, mut cells_before) = (&mut self.cells[..], 0);
        for &(count, weight) in groups {
            let widened = scale.widened(weight.into());
            for number in numbers.split_off_mut(..count)? {
                *number = cells_before + widened.cell(*number);
            }
            cells_before += u64::from(weight) * scale.cells();
        }
        self.header.scale = scale;
        self.measure(cells_before);
        Some(())
    }

    /// Takes positions until `wanted` numbers lie between those of two rows, which it returns.
    #[inline(always)]
    fn choose_alphabets(&mut self, rows: &[Row], least: &Row, greatest: &Row, wanted: u64) -> (u64, u64) {
        let (mut low, mut high, mut numbers, mut kept) = (0, 0, 1_u64, None);
        for (at, alphabet) in alphabets_of(rows).into_iter().enumerate() {
            let radix = alphabet::radix(alphabet);
            let Some(more) = numbers.checked_mul(radix).filter(|_| high - low < wanted) else { break };
            numbers = more;
            low = low * radix + alphabet::digit(alphabet, least[at]).0;
            high = high * radix + alphabet::digit(alphabet, greatest[at]).0;
            self.alphabets.push(alphabet);
            kept = if radix > 1 { Some(at + 1) } else { kept };
        }
        // Positions at the end in which all rows agree would tell no keys apart.
        self.alphabets.truncate(kept.unwrap_or(1));
        (low, high)
    }

    /// Turns each row into its digits, and leaves its number in `cells`.
    #[inline(always)]
    fn write_numbers(&mut self, rows: &mut [Row]) {
        /// Most numbers have no more digits that vary than this, so one pass over the rows makes them.
        const AT_ONCE: usize = 6;
        // What to take off a byte of the lower run and of the upper run to get its digit.
        let (mut lower, mut upper) = (Row::default(), Row::default());
        let (mut places, mut weight) = (Vec::with_capacity(MAX_POSITIONS + AT_ONCE), 1_u64);
        for (at, &alphabet) in self.alphabets.iter().enumerate().rev() {
            (lower[at], upper[at]) = (alphabet[0], alphabet[2].wrapping_sub(alphabet[1]));
            places.extend((alphabet::radix(alphabet) > 1).then_some((at, weight)));
            weight *= alphabet::radix(alphabet);
        }
        places.resize(places.len().next_multiple_of(AT_ONCE), (0, 0));
        for row in rows.iter_mut() {
            for at in 0..MAX_POSITIONS {
                // A mask and not an `if`, which the compiler would not give to vectors.
                let is_upper = u8::from(row[at] >= SPLIT).wrapping_neg();
                row[at] = row[at].wrapping_sub(lower[at] ^ (lower[at] ^ upper[at]) & is_upper);
            }
        }
        self.cells.resize(rows.len(), 0);
        for &places in places.as_chunks::<AT_ONCE>().0 {
            for (number, digits) in self.cells.iter_mut().zip(&*rows) {
                for (at, weight) in places {
                    *number += u64::from(digits[at % MAX_POSITIONS]) * weight;
                }
            }
        }
    }

    /// Leaves each taken cell once. A key that is held out passes if another key has its cell.
    #[inline(always)]
    fn measure(&mut self, cell_count: u64) {
        /// Shared cells are rare, so this many are looked at and moved at a time.
        const STRETCH: usize = 16;
        let cells = &mut self.cells[..];
        let (mut taken, mut next, mut shared_cells) = (0, 0, 0);
        while next < cells.len() {
            if let Some(&stretch) = cells[next..].first_chunk::<{ STRETCH + 1 }>()
                && !(0..STRETCH).fold(false, |any, at| any | (stretch[at] == stretch[at + 1]))
            {
                cells[taken..taken + STRETCH].copy_from_slice(&stretch[..STRETCH]);
                (taken, next) = (taken + STRETCH, next + STRETCH);
                continue;
            }
            let end = cells.len().min(next + STRETCH);
            while next < end {
                let sharing = cells[next..].iter().take_while(|&&cell| cell == cells[next]).count();
                cells[taken] = cells[next];
                (taken, next, shared_cells) =
                    (taken + 1, next + sharing, shared_cells + usize::from(sharing > 1));
            }
        }
        (self.keys, self.passed, self.cell_count) = (next, next - taken + shared_cells, cell_count);
        self.cells.truncate(taken);
    }

    /// Whether no more keys pass than chance explains, if they were spread evenly over `room` bytes of cells.
    pub fn is_even(&self, room: usize) -> bool {
        let keys = self.keys;
        let expected = (keys * keys) as f64 / most_cells(room, keys).unwrap_or(1) as f64;
        self.passed as f64 <= 2.0 * expected + 4.0 * expected.sqrt()
    }

    /// Appends the partition. All its keys start with `prefix_len` bytes of the fence.
    #[inline(always)]
    pub fn write(&self, fence: &[u8], prefix_len: usize, out: &mut Vec<u8>) {
        let (cells, taken) = (&self.cells[..], self.cells.len() as u64);
        let layout = (taken > 0).then(|| smallest_layout(self.cell_count, taken));
        let header = PartitionHeader {
            fence_len: fence.len() as u32,
            prefix_len: prefix_len as u32,
            taken: taken as u16,
            buckets: layout.map_or(0, |layout| layout.buckets as u16),
            low_bits: layout.map_or(0, |layout| layout.low_bits as u8),
            positions: self.alphabets.len() as u8,
            ..self.header
        };
        out.extend_from_slice(&header.encode());
        out.extend_from_slice(fence);
        out.extend_from_slice(self.alphabets.as_flattened());
        if let Some(layout) = layout {
            let before = |bucket| cells.partition_point(|cell| cell >> layout.low_bits < bucket as u64);
            layout.encode(cells, taken, before, out);
        }
        out.extend_from_slice(&self.groups);
    }
}

/// The narrowest alphabet of each position.
#[inline(always)]
fn alphabets_of(rows: &[Row]) -> [Alphabet; MAX_POSITIONS] {
    // With `SPLIT` taken off, the upper run's bytes wrap round to below the lower run's. So the same two
    // instructions find the inner ends of both runs.
    let [mut least, mut upper_least] = [[u8::MAX; MAX_POSITIONS]; 2];
    let [mut greatest, mut lower_greatest] = [[0_u8; MAX_POSITIONS]; 2];
    for row in rows {
        for at in 0..MAX_POSITIONS {
            let (byte, wrapped) = (row[at], row[at].wrapping_sub(SPLIT));
            (least[at], greatest[at]) = (least[at].min(byte), greatest[at].max(byte));
            (upper_least[at], lower_greatest[at]) =
                (upper_least[at].min(wrapped), lower_greatest[at].max(wrapped));
        }
    }
    std::array::from_fn(|at| {
        let run =
            |present: bool, first: u8, last: u8| if present { [first, last - first + 1] } else { [0, 0] };
        let [lower, lower_len] = run(least[at] < SPLIT, least[at], lower_greatest[at].wrapping_add(SPLIT));
        let [upper, upper_len] =
            run(greatest[at] >= SPLIT, upper_least[at].wrapping_add(SPLIT), greatest[at]);
        [lower, lower_len, upper, upper_len]
    })
}

/// The most cells, of which `taken` are taken, that fit in `room` bytes. `None` unless most are free.
fn most_cells(room: usize, taken: usize) -> Option<u64> {
    let (bits, taken) = (8 * room as u64, taken as u64);
    // A byte goes to rounding the marks up, and a bucket costs 1.25 bits with its share of one.
    let buckets = |low_bits: u32| bits.saturating_sub(8 + taken * u64::from(low_bits + 1)) * 4 / 5;
    let most = ((bits / taken) as u32).min(MAX_LOW_BITS);
    let cells = (most.saturating_sub(3)..=most).map(|low_bits| buckets(low_bits).min(4 * taken) << low_bits);
    cells.max().filter(|&cells| cells >= 2 * taken)
}

fn smallest_layout(cells: u64, taken: u64) -> Layout {
    let near = (cells / taken).max(1).ilog2();
    let layouts =
        (near.saturating_sub(2)..=near + 2).map(|bits| Layout::new(bits, cells.div_ceil(1 << bits)));
    layouts.min_by_key(|layout| layout.len(taken)).expect("there are layouts")
}
