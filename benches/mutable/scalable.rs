//! `ScalableBloom`, grown a thousandfold, beside a `Bloom` that was told the number of keys.

use segfilter::mutable::{Bloom, Growth, ScalableBloom};

use crate::common::{at_most, race};
use crate::{PROBES, RATE, SIZES, keys, passing};

pub fn run() {
    let absent = keys(1, PROBES);
    for size in SIZES {
        let present = keys(2, size);
        let mut fixed = Bloom::new(size as u64, RATE).unwrap();
        fixed.extend(&present);
        for growth in [Growth::Double, Growth::Quadruple] {
            let mut grown = ScalableBloom::with_growth(RATE, size as u64 / 1000, growth).unwrap();
            grown.extend(&present);
            let mut passes = 0;
            let times = race(
                5,
                &mut [&mut || passes = passing(&absent, |key| grown.may_contain(key)), &mut || {
                    passing(&absent, |key| fixed.may_contain(key));
                }],
            );
            println!(
                "{size} keys in {} stages: absent probe {:.1} ns, fixed {:.1} ns; {:.1} bits/key, {:.2}% false positives",
                grown.stages().len(),
                times[0] / PROBES as f64,
                times[1] / PROBES as f64,
                grown.stages().map(|stage| stage.bits()).sum::<u64>() as f64 / size as f64,
                100.0 * passes as f64 / PROBES as f64,
            );
            at_most(
                format_args!("scalable probe time over fixed, {size} keys, {growth:?}"),
                times[0] / times[1],
                8.0,
            );
        }
    }
}
