//! The files in `formats/golden/bloom`. `SEGFILTER_BLESS=1` writes those that are missing.

use std::assert_matches;
use std::path::Path;

use segfilter::mutable::{Bloom, Growth, ScalableBloom, Shape};
use segfilter::{Error, Filter};

use super::*;

#[track_caller]
fn assert_golden(name: &str, bytes: &[u8]) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("formats/golden/bloom").join(name);
    if std::env::var_os("SEGFILTER_BLESS").is_some() && !path.exists() {
        std::fs::write(&path, bytes).unwrap();
    }
    assert!(std::fs::read(path).unwrap() == bytes, "{name} differs from what is written now");
}

fn fixed(mut filter: Bloom) -> Filter<'static> {
    filter.extend(keys(0..100));
    filter.to_filter().unwrap()
}

fn scalable() -> Filter<'static> {
    let mut filter = ScalableBloom::with_growth(0.05, 10, Growth::Double).unwrap();
    filter.extend(keys(0..100));
    filter.to_filter().unwrap()
}

fn assert_valid(name: &str, filter: &Filter<'_>) {
    assert_golden(&format!("{name}.segf"), filter.as_bytes());
    filter.verify_keys(keys(0..100)).unwrap();
    let passing = keys(1000..3000).into_iter().filter(|key| filter.may_contain(key));
    assert_golden(
        &format!("{name}.false-positives.txt"),
        passing.map(|key| key + "\n").collect::<String>().as_bytes(),
    );
}

#[test]
fn valid_files_are_written_byte_for_byte() {
    let shape = Shape::new(100, 0.01).unwrap();
    assert_valid("fixed", &fixed(Bloom::with_shape(shape).unwrap()));
    assert_valid("keyed", &fixed(Bloom::keyed(shape, SECRET).unwrap()));
    assert_valid("sharded", &fixed(Bloom::with_shape(Shape::sharded(100, 0.05, 3).unwrap()).unwrap()));
    assert_valid("scalable", &scalable());
    #[cfg(feature = "serde")]
    for (name, source) in [("bbloom-any-step", "no-version.json"), ("bbloom-odd-step", "own-keys.json")] {
        assert_valid(
            name,
            &segfilter::interop::bbloom::import(crate::bbloom::vector(source).as_bytes()).unwrap(),
        );
    }
}

#[test]
fn invalid_files_are_refused_despite_good_checksums() {
    let (fixed, scalable) = (fixed(Bloom::new(100, 0.01).unwrap()), scalable());
    type Fault = fn(&mut Vec<u8>);
    let faults: [(_, _, Fault); 13] = [
        ("newer-form", &fixed, |block| block[42] = 5),
        ("no-hashes", &fixed, |block| block[43] = 0),
        ("no-shards", &fixed, |block| block[44] = 0),
        ("uneven-shards", &fixed, |block| block[44] = 7),
        ("no-capacity", &fixed, |block| block[46] = 0),
        ("rate-nan", &fixed, |block| block[52..60].copy_from_slice(&f64::NAN.to_le_bytes())),
        ("no-bits", &fixed, |block| block.truncate(64)),
        ("bbloom-odd-size", &fixed, |block| {
            block[42] = 4;
            block.truncate(64 + 72);
        }),
        ("growth-3", &scalable, |block| block[43] = 3),
        ("stage-missing", &scalable, |block| block[44] -= 1),
        ("stage-cut", &scalable, |block| block.truncate(block.len() - 8)),
        ("stage-overfull", &scalable, |block| block[70] += 1),
        ("stage-counts", &scalable, |block| block[24] += 1),
    ];
    for (name, filter, fault) in faults {
        let mut block = filter.as_bytes().to_vec();
        fault(&mut block);
        reseal(&mut block);
        assert_golden(&format!("invalid-{name}.segf"), &block);
        match (name, Filter::new(block).unwrap_err()) {
            ("newer-form", error) => assert_matches!(error, Error::NewerVersion(_)),
            (_, error) => assert!(
                error.to_string().starts_with("damaged: the Bloom filter's geometry"),
                "{name}: {error}"
            ),
        }
    }
}
