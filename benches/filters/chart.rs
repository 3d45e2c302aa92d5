//! Draws `docs/filters.svg`, space against build and probe time, when the section is named.

use std::fmt::Write;

use segfilter::Kind;

use crate::common::random;
use crate::contestants::{self, Times};
use crate::{build, probe};

const COUNT: usize = 1_000_000;
const PANEL_WIDTH: f64 = 360.0;
const PANEL_HEIGHT: f64 = 250.0;
const TOP: f64 = 60.0;
/// From the bound, log2(256), upwards.
const BITS: std::ops::Range<f64> = 8.0..14.0;

pub fn run() {
    if !std::env::args().any(|argument| argument == "chart") {
        return println!("name this section to draw docs/filters.svg again");
    }
    let (all, keys) = (contestants::all(), contestants::keys(COUNT));
    let built: Vec<_> = all.iter().map(|contestant| (contestant.build)(&keys)).collect();
    let bits: Vec<_> = built.iter().map(|filter| 8.0 * filter.bytes() as f64 / COUNT as f64).collect();
    let absent: Vec<_> = random(2).take(probe::QUERIES).collect();
    let probes = all.iter().zip(&built).map(|(one, filter)| probe::singly(&one.name, &**filter, &absent));

    let mut svg = String::from(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 900 360" font-family="sans-serif" font-size="12">
<rect width="900" height="360" fill="white"/>
<text x="450" y="20" text-anchor="middle" font-size="14">1M keys, 0.39% false positives. Blue is segfilter; lower left is better.</text>
"#,
    );
    panel(&mut svg, 50.0, "Build, ns a key", &bits, &build::times(&all, COUNT)).unwrap();
    panel(
        &mut svg,
        500.0,
        "Probe of an absent key, ns",
        &bits,
        &Times::race(9, absent.len(), probes.collect()),
    )
    .unwrap();
    std::fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/filters.svg"), svg + "</svg>\n").unwrap();
}

fn panel(svg: &mut String, left: f64, title: &str, bits: &[f64], times: &Times) -> std::fmt::Result {
    let step = (times.0.iter().map(|entry| entry.1).fold(0.0, f64::max) * 1.05 / 5.0).ceil();
    let x = |bits: f64| left + PANEL_WIDTH * (bits - BITS.start) / (BITS.end - BITS.start);
    let y = |time: f64| TOP + PANEL_HEIGHT * (1.0 - time / (5.0 * step));
    let label = |svg: &mut String, x: f64, y: f64, anchor: &str, text: &dyn std::fmt::Display| {
        writeln!(svg, r#"<text x="{x:.0}" y="{y:.0}" text-anchor="{anchor}">{text}</text>"#)
    };
    label(svg, left + PANEL_WIDTH / 2.0, TOP - 14.0, "middle", &title)?;
    label(svg, left + PANEL_WIDTH / 2.0, y(0.0) + 36.0, "middle", &"bits a key (the bound is 8)")?;
    for time in (0..=5).map(|tick| f64::from(tick) * step) {
        writeln!(svg, r##"<path d="M{left} {:.0}h{PANEL_WIDTH}" stroke="#ddd"/>"##, y(time))?;
        label(svg, left - 8.0, y(time) + 4.0, "end", &time)?;
    }
    for bits in BITS.start as u8..=BITS.end as u8 {
        label(svg, x(bits.into()), y(0.0) + 18.0, "middle", &bits)?;
    }
    for (index, ((name, time), &bits)) in times.0.iter().zip(bits).enumerate() {
        // Ours are labelled below and the peers above, since some nearly coincide.
        let (colour, lift) = if index < Kind::ALL.len() { ("#1565c0", 16.0) } else { ("#888", -9.0) };
        writeln!(svg, r#"<g fill="{colour}"><circle cx="{:.0}" cy="{:.0}" r="4"/>"#, x(bits), y(*time))?;
        let anchor = if x(bits) < left + 20.0 { "start" } else { "middle" };
        label(svg, x(bits), y(*time) + lift, anchor, name)?;
        svg.push_str("</g>\n");
    }
    Ok(())
}
