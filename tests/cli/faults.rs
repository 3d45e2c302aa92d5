//! Builds that are killed, watched, or short of disk or memory.
#![cfg(unix)]

use std::process::Stdio;
use std::time::Instant;

use segfilter::Filter;

use crate::scarcity::{fill_disk_but, limited};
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
fn a_reader_beside_two_builds_finds_one_whole_filter() {
    let shell = Shell::new();
    shell.write("many.txt", numbered_keys(100_000));
    std::thread::scope(|scope| {
        let writers = [BUILD, "build keys.txt -o keys.segf"]
            .map(|command| scope.spawn(|| (0..10).for_each(|_| drop(shell.ok(command)))));
        while !writers.iter().all(|writer| writer.is_finished()) {
            assert!([1_000, 100_000].contains(&Filter::load(shell.path("keys.segf")).unwrap().key_count()));
        }
    });
    assert_eq!(shell.file_count(), 3);
}

#[test]
fn a_build_past_the_file_size_limit_leaves_the_old_filter() {
    let shell = Shell::new();
    shell.write("many.txt", numbered_keys(100_000));
    let old = shell.read("keys.segf");
    let outcome = Outcome::of(limited("-f 100").args(BUILD.split(' ')).current_dir(shell.path("")));
    assert!(outcome.status == 2 && outcome.err.contains("keys.segf: File too large"), "{outcome:?}");
    assert!(shell.read("keys.segf") == old && shell.file_count() == 3);
}

#[test]
#[ignore = "tests/full_disk.sh runs it on a small disk"]
fn on_a_full_disk_a_build_leaves_the_old_filter() {
    let shell = Shell::new();
    shell.write("many.txt", numbered_keys(100_000));
    let old = shell.read("keys.segf");
    for free in [0, 4 << 10, 1 << 20, 3 << 20] {
        let _ballast = fill_disk_but(free);
        shell.fails(BUILD, "keys.segf: No space left");
        assert!(shell.read("keys.segf") == old && shell.file_count() == 3);
    }
    shell.ok(BUILD);
}

#[cfg(target_os = "linux")]
#[test]
fn endless_input_is_refused_under_a_cap_on_memory() {
    let shell = Shell::new();
    let old = shell.read("keys.segf");
    for (input, cause) in [("yes 'a\nb'", "out of memory"), ("tr '\\0' a </dev/zero", "line is longer")] {
        let mut source = std::process::Command::new("sh");
        let mut source = source.args(["-c", input]).stdout(Stdio::piped()).spawn().unwrap();
        // The data segment, since a debug binary with every feature maps a lot of code.
        let outcome = Outcome::of(
            limited("-d 65536")
                .args(["build", "-", "-o", "keys.segf"])
                .current_dir(shell.path(""))
                .stdin(source.stdout.take().unwrap()),
        );
        assert!(outcome.status == 2 && outcome.err.contains(cause), "{outcome:?}");
        source.wait().unwrap();
    }
    assert!(shell.read("keys.segf") == old);
}
