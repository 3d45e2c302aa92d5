//! The tool against `sst_dump`, on a database of a thousand tables in the page cache.

use std::fs;
use std::process::{Command, Stdio};

use rocksdb::DB;
use segfilter::rocksdb::Database;

use crate::common::{at_least, at_most, race, random};
use crate::{flush, options};

const TABLES: usize = 1000;
const KEYS_EACH: usize = 5000;
const DATA_BLOCK_LEN: f64 = 4096.0;

pub fn run() {
    for policy in ["bloomfilter:10", "segfilter"] {
        // Debian's `sst_dump` reads no later format. Every table overlaps every other, which is the tool's worst case.
        let settings = format!(
            "disable_auto_compactions=true;block_based_table_factory={{format_version=5;filter_policy={policy}}}"
        );
        let folder = tempfile::tempdir().unwrap();
        let db = DB::open(&options(&settings), &folder).unwrap();
        (0..TABLES).for_each(|table| flush(&db, random(table as u64).take(KEYS_EACH)));
        drop(db);

        let path = folder.path().to_str().unwrap();
        let timed = |program: &str, arguments: &[&str]| {
            let mut command = Command::new(program);
            command.args(arguments).stdout(Stdio::null());
            move || assert!(command.status().unwrap().success())
        };
        let tool = env!("CARGO_BIN_EXE_segfilter");
        // By default it would also read every entry, and read ahead for that.
        let peer =
            [&format!("--file={path}"), "--show_properties", "--command=identify", "--readahead_size=0"];
        let times = race(
            10,
            &mut [
                &mut timed("sst_dump", &peer),
                &mut timed(tool, &["inspect", path]),
                &mut timed(tool, &["advise", path]),
            ],
        );
        println!(
            "{policy}: sst_dump {:.1} ms, inspect {:.1} ms, advise {:.1} ms",
            times[0] / 1e6,
            times[1] / 1e6,
            times[2] / 1e6
        );
        at_least(format_args!("{policy}: sst_dump's time, over inspect's"), times[0] / times[1], 2.0);
        at_least(format_args!("{policy}: sst_dump's time, over advise's"), times[0] / times[2], 2.0);

        let before = bytes_read();
        assert_eq!(Database::read(&folder).unwrap().totals().tables, TABLES as u64);
        let each = (bytes_read() - before) / TABLES as f64;
        at_most(
            format_args!("{policy}: all bytes read for a table, in data blocks"),
            each / DATA_BLOCK_LEN,
            0.5,
        );
    }
}

/// By this process, as Linux counts them.
fn bytes_read() -> f64 {
    let counts = fs::read_to_string("/proc/self/io").unwrap();
    counts.lines().find_map(|line| line.strip_prefix("rchar: ")?.parse().ok()).unwrap()
}
