//! The catalog beside a loop over one filter for each segment. Sections: `lookup`, `scale`, `size`, `update`,
//! `coarse`, `lists`, `crowd`.
//!
//! The large catalogs take a while to build, so they are kept under Cargo's `target/tmp`. The section
//! `prepare` builds them and measures nothing.

mod coarse;
#[path = "../common/mod.rs"]
mod common;
mod crowd;
mod data;
mod lists;
mod lookup;
mod size;
mod update;

type Section = fn() -> segfilter::Result<()>;

fn main() -> segfilter::Result<()> {
    let sections: [(&str, Section); 8] = [
        ("prepare", lookup::prepare),
        ("lookup", lookup::beside_filters),
        ("scale", lookup::at_scale),
        ("size", size::run),
        ("update", update::run),
        ("coarse", coarse::run),
        ("lists", lists::run),
        ("crowd", crowd::run),
    ];
    sections.iter().filter(|(name, _)| common::wanted(name)).try_for_each(|(_, run)| run())
}
