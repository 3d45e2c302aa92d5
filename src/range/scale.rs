//! Spreads a run of numbers over a row of cells, keeping their order.

/// The numbers from `base` to `base + last`, and where each goes.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Scale {
    pub base: u64,
    pub last: u64,
    /// The cells for each number, in units of 2^-64.
    pub multiplier: u64,
}

impl Scale {
    /// Onto at most `cells` cells, of which there must be some. If there are enough, each number has its own.
    pub fn new(least: u64, greatest: u64, cells: u64) -> Self {
        let numbers = u128::from(greatest - least) + 1;
        let multiplier = ((u128::from(cells) << 64) - 1) / numbers;
        Self { base: least, last: greatest - least, multiplier: multiplier.try_into().unwrap_or(u64::MAX) }
    }

    /// How many cells it uses.
    #[inline(always)]
    pub fn cells(&self) -> u64 {
        self.at_distance(self.last).wrapping_add(1)
    }

    /// The same numbers over at most `weight` times the cells.
    #[inline(always)]
    pub fn widened(self, weight: u64) -> Self {
        Self { multiplier: self.multiplier.saturating_mul(weight), ..self }
    }

    /// The cell of a number in the run.
    #[inline(always)]
    pub fn cell(&self, number: u64) -> u64 {
        self.at_distance(number.wrapping_sub(self.base))
    }

    /// The first and last cell of the numbers from `low` to `high`, unless all lie outside the run.
    #[inline(always)]
    pub fn cells_between(&self, low: u64, high: u64) -> Option<(u64, u64)> {
        let (low, high) = (low.saturating_sub(self.base), high.checked_sub(self.base)?.min(self.last));
        (low <= high).then(|| (self.at_distance(low), self.at_distance(high)))
    }

    /// Multiplying `distance + 1` makes the largest multiplier give every distance back unchanged.
    #[inline(always)]
    fn at_distance(&self, distance: u64) -> u64 {
        let multiplier = u128::from(self.multiplier);
        ((u128::from(distance) * multiplier + multiplier) >> 64) as u64
    }
}
