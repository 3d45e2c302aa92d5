//! The files in `formats/golden/ranges`. They are a promise: add to them, and never change one.
//! `SEGFILTER_BLESS=1` writes those that are missing.

use std::fs;
use std::path::PathBuf;

use segfilter::range::{RangeFilter, RangeKey};
use segfilter::{Error, Kernel};

use crate::build;

fn golden(name: &str, fresh: &[u8]) -> Vec<u8> {
    let path = PathBuf::from("formats/golden/ranges").join(name);
    if !path.exists() && std::env::var_os("SEGFILTER_BLESS").is_some() {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, fresh).unwrap();
    }
    fs::read(path).unwrap()
}

/// `stored_as` shows that the files cover every way to store a partition.
fn check<K: RangeKey>(form: &str, count: u64, bits: f64, stored_as: &str, key: fn(u64) -> K) {
    let key = |index: u64| key(index * 2_654_435_761 % (1 << 32));
    let fresh = build(bits, (0..count).map(key));
    assert!(fresh.describe().ends_with(stored_as), "{form}: {}", fresh.describe());
    let block = golden(&format!("valid/{form}.{count}.segf"), fresh.as_bytes());
    assert!(block == fresh.as_bytes(), "{form}");
    for kernel in Kernel::available() {
        let filter = RangeFilter::options().kernel(kernel).new_filter(&block).unwrap();
        filter.verify_keys((0..count).map(key)).unwrap();
        let passing = (count..count + 2000).filter(|&index| filter.may_contain(key(index)));
        let passing: String = passing.map(|index| format!("{index}\n")).collect();
        assert!(
            golden(&format!("valid/{form}.{count}.txt"), passing.as_bytes()) == passing.as_bytes(),
            "{form}"
        );
    }
}

#[test]
fn valid_files_are_what_we_write_and_answer_as_recorded() {
    let path = |r: u64| format!("{}/{}/{}", (r % 40).pow(9), (r % 1001).pow(5), r % 13);
    check("empty", 0, 12.0, "bounds only", |r| r * r);
    check("integers", 2000, 8.0, "of cells", |r| r * r);
    check("signed", 100, 8.0, "of cells", |r| r as i64 - (1 << 31));
    check("fields", 1100, 10.0, "of cells", |r| ((r % 50) << 40) + r / 4096);
    check("decimals", 2000, 8.0, "of cells", |r| format!("user:{r:010}"));
    check("readings", 1500, 14.0, "in groups", |r| {
        format!("{}/{}", (r % 150).pow(7), r / 1000 + 170_000_000)
    });
    check("paths", 1100, 56.0, "of key prefixes", path);
    check("useless", 1100, 6.0, "bounds only", path);
}

#[test]
fn invalid_files_are_refused() {
    let valid = build(12.0, [3_u64, 500, 70_000]);
    for (name, at, byte) in [
        ("newer-flag", 56, 2),
        ("newer-scheme", 8, 3),
        ("newer-keyed", 6, 2),
        ("damaged-no-keys", 24, 0),
        ("damaged-partitions", 42, 200),
        ("damaged-window", 46, 2),
        ("damaged-passed", 50, 4),
        ("damaged-bound-length", 64, 0xFF),
        ("damaged-bounds-reversed", 68, 0xFF),
    ] {
        let mut block = valid.as_bytes().to_vec();
        block[at] = byte;
        let checksum = crc32fast::hash(&block[64..]);
        block[12..16].copy_from_slice(&checksum.to_le_bytes());
        let checksum = crc32fast::hash(&block[..60]);
        block[60..64].copy_from_slice(&checksum.to_le_bytes());
        match RangeFilter::new(golden(&format!("invalid/{name}.segf"), &block)) {
            Err(Error::NewerVersion(_)) if name.starts_with("newer") => {}
            Err(Error::Damaged(_)) if name.starts_with("damaged") => {}
            other => panic!("{name}: {other:?}"),
        }
    }
}
