//! Sets of values, as intervals in a column's order.

use std::borrow::Cow;

/// Past this many intervals, neighbours are joined. A set then holds more values, and memory stays bounded.
const MAX_INTERVALS: usize = 1 << 17;

/// A value as it sorts. Those of one column are all of one variant.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Point<'a> {
    Ordinal(i128),
    Bytes(Cow<'a, [u8]>),
}

impl Point<'_> {
    pub fn into_owned(self) -> Point<'static> {
        match self {
            Self::Ordinal(ordinal) => Point::Ordinal(ordinal),
            Self::Bytes(bytes) => Point::Bytes(bytes.into_owned().into()),
        }
    }

    /// The next value up.
    pub fn successor(&self) -> Point<'static> {
        match self {
            Self::Ordinal(ordinal) => Point::Ordinal(ordinal.saturating_add(1)),
            Self::Bytes(bytes) => Point::Bytes([bytes, &[0][..]].concat().into()),
        }
    }

    /// With a byte string cut to its first `len` bytes. That keeps the order, though it can make values equal.
    pub fn cut(&self, len: usize) -> Point<'_> {
        match self {
            Self::Ordinal(ordinal) => Point::Ordinal(*ordinal),
            Self::Bytes(bytes) => Point::Bytes(bytes[..bytes.len().min(len)].into()),
        }
    }
}

/// The values from `start` up to `end`, without `end`. `None` leaves a side open.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Interval {
    pub start: Option<Point<'static>>,
    pub end: Option<Point<'static>>,
}

impl Interval {
    pub fn only(point: Point<'static>) -> Self {
        Self { end: Some(point.successor()), start: Some(point) }
    }

    pub fn ordinals(least: i128, greatest: i128) -> Self {
        Self { start: Some(Point::Ordinal(least)), end: Some(Point::Ordinal(greatest).successor()) }
    }

    /// The byte strings that start with this text.
    pub fn prefixed(prefix: &str) -> Self {
        // No byte of UTF-8 is 0xFF, so the last one can always be raised.
        let end = prefix.as_bytes().split_last().map(|(last, rest)| [rest, &[last + 1]].concat());
        Self {
            start: Some(Point::Bytes(prefix.as_bytes().to_vec().into())),
            end: end.map(|end| Point::Bytes(end.into())),
        }
    }

    fn is_empty(&self) -> bool {
        self.start.as_ref().is_some_and(|start| self.ends_by(start))
    }

    /// Whether all its values lie below `point`.
    fn ends_by(&self, point: &Point) -> bool {
        self.end.as_ref().is_some_and(|end| end <= point)
    }
}

/// A union of intervals. [`tidy`](Self::tidy) must come between adding and asking.
#[derive(Clone, Debug, Default)]
pub struct Intervals(Vec<Interval>);

impl Intervals {
    pub fn add(&mut self, interval: Interval) {
        if self.0.len() == MAX_INTERVALS {
            self.tidy();
            if self.0.len() > MAX_INTERVALS / 2 {
                let mut position = 0;
                self.join(|_, _| (position += 1, position % 2 == 1).1);
            }
        }
        self.0.extend(Some(interval).filter(|interval| !interval.is_empty()));
    }

    /// Sorts the intervals, and joins those that overlap.
    pub fn tidy(&mut self) {
        self.0.sort_by(|one, other| one.start.cmp(&other.start));
        self.join(|earlier, later| later.start.as_ref().is_none_or(|start| !earlier.ends_by(start)));
    }

    fn join(&mut self, mut joins: impl FnMut(&Interval, &Interval) -> bool) {
        self.0.dedup_by(|later, earlier| {
            let is_joined = joins(earlier, later);
            if is_joined {
                earlier.end = earlier.end.take().zip(later.end.take()).map(|(one, other)| one.max(other));
            }
            is_joined
        });
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, point: &Point) -> bool {
        self.overlaps(point, point, usize::MAX)
    }

    /// Whether it may share a value with a set whose extremes, [cut](Point::cut) to `len` bytes, are these.
    pub fn overlaps(&self, least: &Point, greatest: &Point, len: usize) -> bool {
        let first = self.0.get(self.0.partition_point(|interval| interval.ends_by(least)));
        first.is_some_and(|first| first.start.as_ref().is_none_or(|start| start.cut(len) <= *greatest))
    }
}
