//! Keys as engines have them. No goals: it shows gaps.

use std::time::Instant;

use crate::common::key_sets::key_sets;
use crate::common::race;
use crate::database::{open, put};
use crate::{BLOOM, OURS};

const ROUNDS: usize = 5;

pub fn run() {
    for set in key_sets(300_000, 1_000) {
        let load = |policy| {
            let folder = tempfile::tempdir().unwrap();
            let (db, cache) = open(folder.path(), policy, false);
            let flushes = set.segments().map(|keys| {
                put(&db, keys.iter());
                let clock = Instant::now();
                db.flush().unwrap();
                clock.elapsed().as_nanos() as f64
            });
            (flushes.sum::<f64>() / set.present.len() as f64, db, cache, folder)
        };
        let mut flush = [f64::INFINITY; 2];
        let rounds = (0..ROUNDS).map(|_| [BLOOM, OURS].map(load));
        let loaded =
            rounds.inspect(|pair| flush = [0, 1].map(|at| flush[at].min(pair[at].0))).last().unwrap();

        let absent = &set.absent[..set.absent.len().min(200_000 / set.segments().len())];
        let [mut bloom, mut ours] = loaded
            .each_ref()
            .map(|(_, db, ..)| || assert!(absent.iter().all(|key| db.get_pinned(key).unwrap().is_none())));
        let get = race(2 * ROUNDS, &mut [&mut bloom, &mut ours]);
        let [bloom_get, our_get] = [0, 1].map(|at| get[at] / absent.len() as f64);
        println!(
            "{}, ns a key: flush, Bloom {:.0}, ours {:.0}; Get of an absent key, Bloom {bloom_get:.0}, ours {our_get:.0}",
            set.name, flush[0], flush[1]
        );
    }
}
