//! How a scalable filter grows (Almeida, Baquero, Preguiça and Hutchison).

use super::Shape;
use super::shape::{check_range, check_rate_for_any_count};
use crate::error::Result;

/// Each stage's rate over that of the one before.
const TIGHTENING: f64 = 0.9;

/// How much larger each stage of a scalable filter is than the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Growth {
    /// Leaves less memory unused.
    #[default]
    Double = 2,
    /// Makes half as many stages, so probes are faster.
    Quadruple = 4,
}

/// All that decides the stages of a scalable filter.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Plan {
    pub rate: f64,
    pub first_capacity: u64,
    pub growth: Growth,
}

impl Plan {
    pub fn new(rate: f64, first_capacity: u64, growth: Growth) -> Result<Self> {
        check_rate_for_any_count(rate)?;
        check_range("a capacity", first_capacity, Shape::MAX_CAPACITY)?;
        Ok(Self { rate, first_capacity, growth })
    }

    pub(super) fn capacity_of(&self, stage: usize) -> u64 {
        self.first_capacity.saturating_mul((self.growth as u64).saturating_pow(stage as u32))
    }

    /// These rates are a geometric series whose sum is the rate asked for.
    pub(super) fn rate_of(&self, stage: usize) -> f64 {
        self.rate * (1.0 - TIGHTENING) * libm::pow(TIGHTENING, stage as f64)
    }

    pub fn shape_of(&self, stage: usize) -> Shape {
        Shape::for_rate(self.capacity_of(stage), self.rate_of(stage), 1)
    }
}
