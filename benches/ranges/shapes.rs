//! Keys of the shapes that engines have, and the empty ranges among them. The tests use these too.

use crate::common::random;

pub type Key = Vec<u8>;

/// The keys of one filter are drawn from a number below `universe`, in the order of those numbers or with
/// ids that stand in for their upper parts.
pub struct Shape {
    pub name: &'static str,
    /// For so many keys.
    pub universe: fn(u64) -> u64,
    pub key: fn(u64) -> Key,
}

/// Thirty days, in milliseconds.
pub const PERIOD: u64 = 30 * 86_400_000;
pub const EPOCH: u64 = 1_767_225_600_000;

pub fn draw(seed: u64) -> u64 {
    random(seed).next().unwrap()
}

fn id_and_time(id: &[u8], number: u64) -> Key {
    [id, &(EPOCH + number % PERIOD).to_be_bytes()].concat()
}

/// From `shortest` to 12 letters.
pub fn name(seed: u64, shortest: u64) -> String {
    let letters = random(seed).skip(1).map(|pick| char::from(b'a' + (pick % 26) as u8));
    letters.take((shortest + draw(seed) % (13 - shortest)) as usize).collect()
}

pub const DECIMALS: Shape = Shape {
    name: "padded decimals",
    universe: |_| 1_000_000_000_000,
    key: |number| format!("user:{number:012}").into(),
};

pub const UUIDS: Shape = Shape {
    name: "UUIDs as text",
    universe: |_| 1 << 60,
    key: |number| {
        let (high, low) = (format!("{number:015x}"), format!("{:016x}", draw(number)));
        format!("{}-{}-4{}-8{}-{}", &high[..8], &high[8..12], &high[12..], &low[..3], &low[4..]).into()
    },
};

pub const DENSE_IDS: Shape = Shape {
    name: "(dense id, time)",
    universe: |keys| (keys / 100).max(1) * PERIOD,
    key: |number| id_and_time(&((number / PERIOD) as u32).to_be_bytes(), number),
};

pub const SPARSE_IDS: Shape = Shape {
    name: "(sparse id, time)",
    universe: |keys| (keys / 10).max(1) * PERIOD,
    key: |number| id_and_time(&draw(number / PERIOD).to_be_bytes(), number),
};

/// A hundred users a tenant.
pub const NAMES: Shape = Shape {
    name: "tenant/user/time",
    universe: SPARSE_IDS.universe,
    key: |number| {
        let user = number / PERIOD;
        format!("{}/{}/{}", name(!(user / 100), 5), name(user, 4), EPOCH + number % PERIOD).into()
    },
};

impl Shape {
    /// Sorted and distinct.
    pub fn present(&self, count: usize) -> Vec<Key> {
        let universe = (self.universe)(count as u64);
        let mut keys: Vec<_> = random(1).take(count).map(|pick| (self.key)(pick % universe)).collect();
        keys.sort_unstable();
        keys.dedup();
        keys
    }

    /// Empty ranges, with both ends included, that start at absent keys drawn like the present ones and span
    /// up to `width` times the mean gap.
    pub fn empty_ranges(&self, present: &[Key], width: f64, count: usize) -> Vec<(Key, Key)> {
        let universe = (self.universe)(present.len() as u64);
        let widest = (universe as f64 / present.len() as f64 * width) as u64;
        let ranges = random(2).zip(random(3)).map(|(start, span)| {
            let start = start % universe;
            ((self.key)(start), (self.key)((start + span % (widest + 1)).min(universe - 1)))
        });
        ranges.filter(|(low, high)| low <= high && is_empty(present, low, high)).take(count).collect()
    }

    /// The starts of keys, without their last `time_len` bytes, for ids that have none.
    pub fn absent_prefixes(&self, present: &[Key], time_len: usize, count: usize) -> Vec<Key> {
        let universe = (self.universe)(present.len() as u64);
        let prefixes = random(4).map(|pick| {
            let mut key = (self.key)(pick % universe);
            key.truncate(key.len() - time_len);
            match key.strip_suffix(b"/").and_then(|path| path.iter().rposition(|&byte| byte == b'/')) {
                // A tenant that exists, and a user that does not.
                Some(slash) if key.is_ascii() => [&key[..=slash], name(pick, 4).as_bytes(), b"/"].concat(),
                _ => pick.to_be_bytes().to_vec(),
            }
        });
        let next = |prefix: &Key| present.get(present.partition_point(|key| key < prefix));
        prefixes
            .filter(|prefix| !next(prefix).is_some_and(|key| key.starts_with(prefix)))
            .take(count)
            .collect()
    }
}

pub fn is_empty<K: Ord>(sorted: &[K], low: &K, high: &K) -> bool {
    sorted.get(sorted.partition_point(|key| key < low)).is_none_or(|key| key > high)
}

/// The share of `questions` that `passes` passes.
pub fn rate<T>(questions: &[T], passes: impl FnMut(&&T) -> bool) -> f64 {
    questions.iter().filter(passes).count() as f64 / questions.len() as f64
}
