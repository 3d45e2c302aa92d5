//! Bits for each pair, over log2(segments / false candidates), counting every byte in the folder.

use segfilter::Result;
use segfilter::catalog::UpdateOptions;

use crate::common::at_most;
use crate::data::{self, KEYS};

const TARGET: f64 = 0.05;

pub fn run() -> Result<()> {
    let shapes: [(&str, Vec<u64>); 5] = [
        ("10,000 segments of 5,000 keys", vec![KEYS; 10_000]),
        ("8,193 segments of 1,024 keys", vec![1024; 8193]),
        ("3 segments of a million keys", vec![1_000_000; 3]),
        ("50,000 segments of 100 keys", vec![100; 50_000]),
        ("2,000 segments of 500 to a million keys", (1..=2000).map(|rank| 1_000_000 / rank).collect()),
    ];
    for (name, counts) in shapes {
        let default = UpdateOptions::default();
        for (sizing, options, allowed) in [
            ("at capacity", default.clone().capacity(counts.iter().sum()), 3.0),
            ("with headroom", default, 5.0),
        ] {
            let folder = tempfile::tempdir_in(data::scratch())?;
            let catalog = data::add(folder.path(), &options, (0..).zip(counts.iter().copied()))?;
            let files = std::fs::read_dir(&folder)?.map(|file| Ok(file?.metadata()?.len()));
            let bits = 8.0 * files.sum::<Result<u64>>()? as f64 / catalog.pair_count() as f64;
            let measured = data::measure_false_candidates(&data::map(folder.path())?, 2_000_000)?;
            println!("{name}, {sizing}: {bits:.2} bits a pair, {measured:.4} false candidates");
            // Headroom lowers the measured figure, which would hide its cost, so it is judged by the target.
            let figure = if sizing == "at capacity" { measured } else { TARGET };
            at_most(
                format!("bits over log2(S/E), {sizing}"),
                bits - (counts.len() as f64 / figure).log2(),
                allowed,
            );
        }
    }
    Ok(())
}
