//! Builds that are killed or run out of room.
#![cfg(unix)]

use std::process::{Command, Stdio};
use std::time::Instant;

use segfilter::Filter;

use crate::shell::{Outcome, Shell, numbered_keys};

const BUILD: &str = "build many.txt -o keys.segf --kind split-block --bits-per-key 256";

#[test]
fn a_killed_build_leaves_the_old_filter_or_the_new_and_no_pile_of_files() {
    let shell = Shell::new();
    shell.write("many.txt", numbered_keys(100_000));
    let (old, clock) = (shell.read("keys.segf"), Instant::now());
    shell.ok(BUILD);
    let whole_run = clock.elapsed();
    for moment in 0..40 {
        shell.write("keys.segf", &old);
        let mut build = shell.command(BUILD).stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(whole_run * moment / 32);
        build.kill().unwrap();
        build.wait().unwrap();
        let filter = Filter::load(shell.path("keys.segf")).unwrap();
        assert!([1_000, 100_000].contains(&filter.key_count()) && shell.file_count() <= 4);
    }
    shell.ok(BUILD);
    assert_eq!(shell.file_count(), 3);
}

#[test]
fn a_build_that_runs_out_of_room_leaves_the_old_filter() {
    let shell = Shell::new();
    shell.write("many.txt", numbered_keys(100_000));
    let old = shell.read("keys.segf");
    let limited = format!("trap '' XFSZ; ulimit -f 100; exec \"$0\" {BUILD}");
    let outcome = Outcome::of(
        Command::new("sh")
            .args(["-c", &limited, env!("CARGO_BIN_EXE_segfilter")])
            .current_dir(shell.path("")),
    );
    assert!(outcome.status == 2 && outcome.err.contains("keys.segf: File too large"), "{outcome:?}");
    assert!(shell.read("keys.segf") == old && shell.file_count() == 3);
}
