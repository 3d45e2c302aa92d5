//! Peak memory and threads. Each build runs in a process of its own, whose peak Linux reports.

use std::process::Command;
use std::time::Instant;

use segfilter::{Builder, Policy};

use crate::common::{at_least, at_most, random};

const JOB: &str = "SEGFILTER_BENCH_JOB";

pub fn run_as_child() -> bool {
    let Ok(job) = std::env::var(JOB) else { return false };
    let [policy, keys, threads] = job.split(' ').collect::<Vec<_>>()[..] else { panic!("bad job {job}") };
    let mut builder = Builder::new(policy.parse::<Policy>().unwrap());
    builder.threads(threads.parse().unwrap());
    let clock = Instant::now();
    random(1).take(keys.parse().unwrap()).for_each(|key| builder.add(key));
    let added = clock.elapsed();
    builder.finish().unwrap();
    let finished = clock.elapsed() - added;
    let status = std::fs::read_to_string("/proc/self/status").expect("Linux");
    let peak_kib = status.split_whitespace().skip_while(|&word| word != "VmHWM:").nth(1).unwrap();
    println!("{} {} {peak_kib}", added.as_nanos(), finished.as_nanos());
    true
}

/// Nanoseconds a key to finish, and peak bytes a key.
fn measure(policy: &str, keys: usize, threads: usize) -> (f64, f64) {
    let mut child = Command::new(std::env::current_exe().unwrap());
    let output = child.env(JOB, format!("{policy} {keys} {threads}")).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    let per_key: Vec<_> =
        text.split_whitespace().map(|word| word.parse::<f64>().unwrap() / keys as f64).collect();
    let (add, finish, peak) = (per_key[0], per_key[1], 1024.0 * per_key[2]);
    println!(
        "{policy}, {keys} keys, {threads} threads: add {add:.1} ns/key, finish {finish:.1}, peak {peak:.1} bytes/key"
    );
    (finish, peak)
}

pub fn run() {
    let [one, two] = [1, 2].map(|threads| measure("ribbon", 100_000_000, threads));
    at_most("ribbon peak bytes/key, 100M keys", one.1.max(two.1), 12.0);
    at_least("ribbon finish on two threads, times one, 100M keys", one.0 / two.0, 1.6);
    for policy in ["fuse:bits=9", "fuse:bits=36"] {
        at_most(format_args!("{policy} peak bytes/key, 10M keys"), measure(policy, 10_000_000, 1).1, 24.0);
    }
}
