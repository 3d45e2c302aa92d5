//! The static filters beside their peers. Sections can be named on the command line:
//! `size`, `build`, `probe`, `cold`, `large`, `open`, `zstd`, `tool`, `keys` and `chart`.

mod build;
mod chart;
mod cold;
#[path = "../common/mod.rs"]
mod common;
mod contestants;
mod keys;
mod large;
mod open;
mod probe;
mod size;
mod tool;

/// `SEGFILTER_BENCH_KEYS=1000,50000` replaces them.
fn key_counts() -> Vec<usize> {
    match std::env::var("SEGFILTER_BENCH_KEYS") {
        Ok(counts) => counts.split(',').map(|count| count.parse().expect("a number of keys")).collect(),
        Err(_) => vec![1_000, 10_000, 100_000, 1_000_000, 10_000_000],
    }
}

fn main() {
    if large::run_as_child() {
        return;
    }
    let kernels: Vec<_> = segfilter::Kernel::available().map(|kernel| kernel.name()).collect();
    println!("kernels on this CPU: {}", kernels.join(", "));
    let sections: [(&str, fn()); 10] = [
        ("size", size::run),
        ("build", build::run),
        ("probe", probe::run),
        ("cold", cold::run),
        ("large", large::run),
        ("open", open::verified),
        ("zstd", open::compressed),
        ("tool", tool::run),
        ("keys", keys::run),
        ("chart", chart::run),
    ];
    for (name, run) in sections.into_iter().filter(|(name, _)| common::wanted(name)) {
        println!("\n== {name}");
        run();
    }
}
