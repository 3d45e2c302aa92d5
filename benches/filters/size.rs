//! Space and real false-positive rates.

use segfilter::{Kernel, Kind, Policy};

use crate::common::{at_most, random};
use crate::contestants::{self, RATE};

const HEADER_LEN: usize = 64;

pub fn run() {
    let absent: Vec<_> = random(2).take(2_000_000).collect();
    for count in crate::key_counts() {
        let keys = contestants::keys(count);
        let bits = |bytes: usize| 8.0 * bytes as f64 / count as f64;
        let built: Vec<_> =
            contestants::all().into_iter().map(|one| ((one.build)(&keys), one.name)).collect();
        let rows = built.iter().map(|(filter, name)| {
            let rate = 100.0 * filter.count(&absent) as f64 / absent.len() as f64;
            format!("{name} {:.2} ({rate:.2}%)", bits(filter.bytes()))
        });
        println!("{count} keys, bits/key (rate): {}", rows.collect::<Vec<_>>().join(", "));

        for (rate, at_10k, from_100k) in [(RATE, 8.35, 8.17), (0.01, 7.05, 6.9)] {
            let ribbon =
                contestants::build(Policy::with_rate(Kind::Ribbon, rate).unwrap(), Kernel::default(), &keys);
            let len = ribbon.as_bytes().len();
            if count < 10_000 {
                let excess = 800.0 * (len - HEADER_LEN) as f64 / (count as f64 * -rate.log2()) - 100.0;
                at_most(
                    format_args!("ribbon payload, % over the bound, rate {rate}, {count} keys"),
                    excess,
                    7.0,
                );
            } else {
                let wanted = if count < 100_000 { at_10k } else { from_100k };
                at_most(format_args!("ribbon bits/key, rate {rate}, {count} keys"), bits(len), wanted);
            }
        }
        let bytes = |wanted| built.iter().find(|(_, name)| name == wanted).unwrap().0.bytes();
        let share = (bytes("fuse") - HEADER_LEN) as f64 / bytes("xorf") as f64;
        at_most(format_args!("fuse fingerprints, of xorf's, {count} keys"), share, 1.0);
    }
}
