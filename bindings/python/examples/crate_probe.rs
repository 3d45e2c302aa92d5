//! Times the crate on a column, for `benches/python.py` to set the package against.
//!
//! Given a filter, a file of keys of one width and that width, it prints the least seconds that probing all
//! took, and how many passed. A width of 0 means 64-bit integers.

use std::error::Error;
use std::time::Instant;
use std::{env, fs};

use segfilter::Filter;

const ROUNDS: usize = 30;

fn main() -> Result<(), Box<dyn Error>> {
    let [filter, keys, width] = &Vec::from_iter(env::args().skip(1))[..] else {
        return Err("usage: crate_probe FILTER KEYS WIDTH".into());
    };
    let (filter, keys, width) = (Filter::load(filter)?, fs::read(keys)?, width.parse()?);
    let (mut least, mut answers) = (f64::MAX, vec![false; keys.len() / if width == 0 { 8 } else { width }]);
    for _ in 0..ROUNDS {
        let (start, slots) = (Instant::now(), &mut answers[..]);
        let keep = move |at: usize, maybe| {
            slots[at] = maybe;
            at + 1
        };
        match width {
            0 => filter
                .may_contain_each(keys.as_chunks().0.iter().map(|&key| u64::from_le_bytes(key)))
                .fold(0, keep),
            _ => filter.may_contain_each(keys.chunks_exact(width)).fold(0, keep),
        };
        least = least.min(start.elapsed().as_secs_f64());
    }
    println!("{least} {}", answers.iter().filter(|&&maybe| maybe).count());
    Ok(())
}
