//! Keys as engines have them, which no goal was tuned to.

use super::random;

/// Lines of text, so that every interface takes them.
pub struct KeySet {
    pub name: &'static str,
    pub present: Vec<String>,
    pub absent: Vec<String>,
    /// How many of `present` go into one filter, table or file.
    pub per_segment: usize,
}

impl KeySet {
    pub fn segments(&self) -> std::slice::Chunks<'_, String> {
        self.present.chunks(self.per_segment)
    }
}

/// Sets of `count` keys in one segment, but for a tenth as many long keys and `tiny` segments of ten.
pub fn key_sets(count: usize, tiny: usize) -> impl Iterator<Item = KeySet> {
    type Text = fn(usize, u64) -> String;
    let uuid: Text = |_, id| format!("{:08x}-0000-4000-8000-{:012x}", id >> 32, id & 0xFFFF_FFFF_FFFF);
    let sets: [(_, _, _, Text); 6] = [
        ("URLs", count, count, |_, id| format!("https://example.com/{}/item?id={id}", id % 977)),
        ("UUIDs", count, count, uuid),
        ("sequential integers", count, count, |index, _| format!("{index:010}")),
        ("1 KB keys", count / 10, count / 10, |_, id| format!("{id:01024}")),
        ("90% duplicates", count, count, uuid),
        ("ten keys a segment", 10 * tiny, 10, uuid),
    ];
    sets.into_iter().map(|(name, count, per_segment, text)| {
        // Alternating, so that the absent keys lie among the others.
        let mut all = random(1).enumerate().map(|(index, id)| text(index, id));
        let (mut present, absent): (Vec<_>, Vec<_>) =
            (0..count).filter_map(|_| all.next().zip(all.next())).unzip();
        if name == "90% duplicates" {
            present =
                random(2).take(count).map(|pick| present[pick as usize % (count / 10)].clone()).collect();
        }
        KeySet { name, present, absent, per_segment }
    })
}
