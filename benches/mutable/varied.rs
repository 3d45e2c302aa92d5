//! Keys as engines have them, in memory and in Redis. No goals: it shows gaps.

use std::hint::black_box;

use segfilter::mutable::redis::{RedisBloom, RedisOptions};
use segfilter::mutable::{Bloom, ScalableBloom};

use crate::RATE;
use crate::common::key_sets::{KeySet, key_sets};
use crate::common::race;
use crate::server::Server;

/// Makes a filter for each segment, inserts its keys, and probes as many absent ones.
fn exercise<F>(
    set: &KeySet,
    make: impl Fn(u64) -> F,
    use_it: impl Fn(&mut F, &[String], &[String]) -> usize,
) {
    for (present, absent) in set.segments().zip(set.absent.chunks(set.per_segment)) {
        black_box(use_it(&mut make(present.len() as u64), present, absent));
    }
}

macro_rules! singly {
    ($probe:ident) => {
        |filter, present, absent| {
            present.iter().for_each(|key| _ = filter.insert(key));
            absent.iter().filter(|&key| filter.$probe(key)).count()
        }
    };
}

pub fn run() {
    let server = Server::start("");
    for set in key_sets(100_000, 200) {
        let peer = |count| fastbloom::BloomFilter::with_false_pos(RATE).expected_items(count as usize);
        let connection = std::cell::RefCell::new(server.connect());
        let in_redis = |count: &mut u64, present: &[String], absent: &[String]| {
            let mut connection = connection.borrow_mut();
            let mut filter =
                RedisBloom::create(&mut *connection, "keys", RedisOptions::new(*count, RATE)).unwrap();
            present.chunks(1000).for_each(|batch| _ = filter.insert_batch(batch).unwrap());
            let probed =
                absent.chunks(1000).map(|batch| filter.may_contain_batch(batch).unwrap().len()).sum();
            redis::cmd("DEL").arg("keys").exec(&mut *connection).unwrap();
            probed
        };
        let times = race(
            5,
            &mut [
                &mut || exercise(&set, peer, singly!(contains)),
                &mut || exercise(&set, |count| Bloom::new(count, RATE).unwrap(), singly!(may_contain)),
                &mut || exercise(&set, |_| ScalableBloom::new(RATE).unwrap(), singly!(may_contain)),
                &mut || exercise(&set, |count| count, in_redis),
            ],
        );
        let [peer, fixed, scalable, redis] = std::array::from_fn(|at| times[at] / set.present.len() as f64);
        println!(
            "{}, ns for an insert and a probe: fastbloom {peer:.0}, Bloom {fixed:.0}, scalable {scalable:.0}, \
             Redis in batches {redis:.0}",
            set.name
        );
    }
}
