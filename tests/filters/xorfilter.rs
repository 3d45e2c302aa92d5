//! Files that FastFilter's xorfilter wrote.

use std::assert_matches;
use std::fs;

use segfilter::interop::xorfilter::import;
use segfilter::{Error, Filter};

pub fn fixture(name: &str) -> Vec<u8> {
    fs::read(format!("tests/filters/fixtures/xorfilter-{name}")).unwrap()
}

#[test]
fn an_imported_filter_answers_exactly_as_the_original() {
    for (bits, count) in [(8, 1_000_u64), (8, 11_504), (16, 1_000), (32, 100)] {
        let imported = import(&fixture(&format!("fuse{bits}-{count}.bin"))).unwrap();
        let filter = Filter::new(imported.as_bytes()).unwrap();
        filter.verify_keys((0..count).map(|index| 7 * index)).unwrap();
        assert!(filter.key_count().abs_diff(count) <= count / 100);
        let expected =
            String::from_utf8(fixture(&format!("fuse{bits}-{count}.false-positives.txt"))).unwrap();
        let passing = (count..count + 200_000).map(|index| 7 * index).filter(|&key| filter.may_contain(key));
        assert!(
            passing.eq(expected.lines().map(|line| line.parse::<u64>().unwrap())),
            "{bits} bits, {count} keys"
        );
    }
}

#[test]
fn a_malformed_file_is_refused() {
    let file = fixture("fuse8-1000.bin");
    for len in 0..file.len() {
        assert_matches!(import(&file[..len]), Err(Error::Invalid(_)), "{len} bytes");
    }
    // Every field but the seed is implied by the others.
    for bit in 8 * 8..28 * 8 {
        let mut damaged = file.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        assert_matches!(import(&damaged), Err(Error::Invalid(_)), "bit {bit}");
    }
}

#[test]
fn a_wide_file_cut_to_the_length_of_a_narrow_one_is_refused() {
    for (name, width) in [("fuse16-1000.bin", 2), ("fuse32-100.bin", 2), ("fuse32-100.bin", 4)] {
        let file = fixture(name);
        assert_matches!(import(&file[..28 + (file.len() - 28) / width]), Err(Error::Invalid(_)), "{name}");
    }
}
