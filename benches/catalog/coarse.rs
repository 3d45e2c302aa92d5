//! What coarse keys cost, in bits and in time.

use std::time::Instant;

use segfilter::catalog::{Folder, UpdateOptions};
use segfilter::{Error, KeyHash, Result};

use crate::common::{at_most, race};
use crate::data;

const LOOKUPS: usize = 2_000;

pub fn run() -> Result<()> {
    // Segments; the keys that each has alone; the keys that all have; and how often each of those comes.
    for (segments, own, common, repeats) in [
        (4000, 5800, 0, 0),
        (4000, 4096, 0, 0),
        (100_000, 100, 0, 0),
        (4000, 2048, 2048, 1),
        (100, 2048, 2048, 1000),
    ] {
        let folder = tempfile::tempdir_in(data::scratch())?;
        let common_hashes: Vec<_> = data::keys_of(u64::MAX - 1, common).map(KeyHash::of).collect();
        let clock = Instant::now();
        let update = UpdateOptions::default().threads(1).begin(Folder::new(&folder))?;
        for id in 0..segments {
            let repeated = std::iter::repeat_n(&common_hashes, repeats).flatten().copied();
            update.try_add_coarse(
                id,
                data::keys_of(id, own).map(KeyHash::of).chain(repeated).map(Ok::<_, Error>),
            )?;
        }
        let catalog = update.commit()?;
        let building =
            clock.elapsed().as_nanos() as f64 / (segments * (own + common * repeats as u64)) as f64;

        let mut hits = 0;
        let mut look_up = |key| hits += catalog.coarse_candidates_of_all(&[KeyHash::of(key)]).unwrap().len();
        let lookup = race(1, &mut [&mut || data::absent_keys().take(LOOKUPS).for_each(&mut look_up)])[0];
        let share = hits as f64 / LOOKUPS as f64 / segments as f64;
        let bits = 8.0 * catalog.coarse_size() as f64 / (segments * (own + common)) as f64;
        println!(
            "{segments} segments of {own} own keys and {repeats} times {common} common ones: {bits:.2} bits a \
             pair, 1 in {:.0} by chance, {building:.1} ns a hash given, {:.0} µs a lookup",
            1.0 / share,
            lookup / LOOKUPS as f64 / 1e3,
        );
        at_most("bits of a coarse pair over log2(64)", bits - 6.0, 2.2);
    }
    Ok(())
}
