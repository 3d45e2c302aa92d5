//! The command-line tool, as whole processes, beside the least that its job takes.

use std::fs::File;
use std::hint::black_box;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::process::Command;

use segfilter::{Builder, Filter, KeyHash, Policy};

use crate::common::{at_most, race, random};

const LINES: usize = 10_000_000;

fn hash_lines(path: &Path, mut each: impl FnMut(KeyHash)) {
    let (mut reader, mut line) = (BufReader::with_capacity(64 << 10, File::open(path).unwrap()), Vec::new());
    while reader.read_until(b'\n', &mut line).unwrap() > 0 {
        each(KeyHash::of(&line[..line.len() - 1]));
        line.clear();
    }
}

pub fn run() {
    let folder = tempfile::tempdir().unwrap();
    let (keys, saved) = (folder.path().join("keys.txt"), folder.path().join("keys.segf"));
    let mut file = BufWriter::new(File::create(&keys).unwrap());
    random(1).take(LINES).for_each(|id| writeln!(file, "user:{}", id >> (id % 16)).unwrap());
    file.into_inner().unwrap().sync_all().unwrap();
    let mut hashes = Vec::new();
    hash_lines(&keys, |hash| hashes.push(hash));

    let tool = |arguments: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_segfilter"));
        assert!(command.args(arguments).current_dir(&folder).output().unwrap().status.success());
    };
    let mut library_build = || {
        let mut builder = Builder::new(Policy::default());
        builder.threads(0).extend(hashes.iter().copied());
        builder.finish().unwrap().save(&saved).unwrap();
    };
    let mut library_query = || {
        let (filter, mut answers) = (Filter::load(&saved).unwrap(), [false; 1000]);
        hashes.chunks(1000).for_each(|batch| filter.may_contain_batch(batch, black_box(&mut answers)));
    };
    let times = race(
        3,
        &mut [
            &mut || hash_lines(&keys, |hash| _ = black_box(hash)),
            &mut library_build,
            &mut || tool(&["build", "keys.txt", "-o", "keys.segf"]),
            &mut library_query,
            &mut || tool(&["query", "keys.segf", "--from", "keys.txt", "--count"]),
        ],
    );
    for (command, library, tool) in [("build", times[1], times[2]), ("query --count", times[3], times[4])] {
        let [read_ms, library_ms, tool_ms] = [times[0], library, tool].map(|time| time / 1e6);
        println!(
            "{command}, 10M lines, ms: tool {tool_ms:.0}, reading and hashing {read_ms:.0}, library {library_ms:.0}"
        );
        at_most(
            format_args!("{command} less the library's time, of reading and hashing"),
            (tool - library) / times[0],
            1.5,
        );
    }
}
