//! A `Get` that asks a thousand tables, whose filters push each other out of the nearest caches.

use crate::common::{at_most, race, random};
use crate::database::{key, open, put};
use crate::{BLOOM, OURS};

const TABLES: usize = 1_000;
const GETS: usize = 100;
const ROUNDS: u64 = 40;

pub fn run() {
    for keys_a_table in [10, 10_000] {
        let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let databases = [0, 1].map(|side| open(folders[side].path(), [BLOOM, OURS][side], false));
        // In turn, so that the two lie alike in memory.
        for table in 0..TABLES as u64 {
            for (db, _) in &databases {
                put(db, random(table).take(keys_a_table).map(|id| key(id, 0)));
                db.flush().unwrap();
            }
        }
        // New keys each round, or the last round's lines would still be cached.
        let [mut bloom, mut ours] = databases.each_ref().map(|(db, _)| {
            let mut absent = random(u64::MAX).map(|id| key(id, 1));
            move || assert!(absent.by_ref().take(GETS).all(|key| db.get_pinned(key).unwrap().is_none()))
        });
        // The rounds differ in their keys, so the one with the median ratio counts, and not the best.
        let rounds = (0..ROUNDS).map(|_| race(1, &mut [&mut bloom, &mut ours]));
        let mut ratios: Vec<_> = rounds.map(|times| (times[1] / times[0], times[0])).collect();
        ratios.sort_by(|one, other| one.0.total_cmp(&other.0));
        let (ratio, bloom) = ratios[ratios.len() / 2];
        let bloom = bloom / GETS as f64 / 1e3;
        println!(
            "{TABLES} tables of {keys_a_table} keys, us a Get: Bloom {bloom:.1}, ours {:.1}",
            bloom * ratio
        );
        at_most(format!("Get across {TABLES} tables of {keys_a_table} keys, time over Bloom's"), ratio, 1.02);
    }
}
