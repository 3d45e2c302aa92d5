//! Files, blocks and serde.

use segfilter::mutable::{BlockOptions, Bloom, ConcurrentBloom, Growth, ScalableBloom, Shape, picture_of};
use segfilter::scheme::{Bytes, Integers};
use segfilter::{Builder, Filter, Policy};

use super::*;

fn fixed_and_scalable() -> (Bloom, ScalableBloom) {
    let mut fixed = Bloom::keyed(Shape::new(200, 1e-6).unwrap(), SECRET).unwrap();
    let mut scalable = ScalableBloom::keyed(1e-6, 10, Growth::Double, SECRET).unwrap();
    fixed.extend(keys(0..100));
    scalable.extend(keys(0..100));
    (fixed, scalable)
}

#[test]
fn every_form_loads_to_take_more_keys() {
    let (folder, (fixed, scalable)) = (tempfile::tempdir().unwrap(), fixed_and_scalable());
    let path = folder.path().join("seen.segf");

    fixed.save(&path).unwrap();
    let loaded = Bloom::load(&path).unwrap();
    assert_eq!((&loaded, loaded.count(), loaded.shape()), (&fixed, 100, fixed.shape()));
    assert_fails(ScalableBloom::<Bytes>::load(&path), "fixed size");
    assert_fails(Bloom::<Integers>::load(&path), "keys are bytes");
    let concurrent = ConcurrentBloom::load(&path).unwrap();
    assert!(concurrent.insert_if_new("key-100"));
    concurrent.save(&path).unwrap();
    #[allow(unsafe_code, reason = "mapping")]
    // SAFETY: only `save` touches the file, and it replaces it.
    let mapped = unsafe { Filter::map(&path) }.unwrap();
    mapped.verify_keys(keys(0..101)).unwrap();
    assert!(!mapped.may_contain("key-101") && mapped.may_contain(101_u64));

    scalable.save(&path).unwrap();
    assert_eq!(ScalableBloom::load(&path).unwrap(), scalable);
    assert_fails(Bloom::<Bytes>::load(&path), "scalable");
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777, 0o600);
}

#[test]
fn a_built_filter_is_a_bloom_that_keeps_its_notation() {
    let mut builder = Builder::new("bloom:fpr=0.001".parse().unwrap());
    builder.notation(1).extend(keys(0..500));
    let loaded = Bloom::from_filter(&builder.finish().unwrap()).unwrap();
    let mut direct = Bloom::new(500, 0.001).unwrap();
    direct.extend(keys(0..500));
    assert_eq!(loaded, direct);
    assert_eq!(loaded.to_filter().unwrap().notation(), 1);
    assert_fails(
        Bloom::<Bytes>::from_filter(&Builder::<Bytes>::new(Policy::default()).finish().unwrap()),
        "ribbon",
    );
}

#[test]
fn a_block_can_be_bound_to_a_segment() {
    let bound = fixed_and_scalable().0.to_filter_with(BlockOptions::default().segment(7)).unwrap();
    assert_fails(Filter::new(bound.as_bytes()), "segment 7");
    assert!(Filter::options().segment(7).new_filter(bound.as_bytes()).unwrap().may_contain("key-1"));
}

#[test]
fn zstd_shrinks_a_sparse_filter() {
    let mut sparse = Bloom::new(100_000, 0.01).unwrap();
    sparse.extend(keys(0..1000));
    let compressed = sparse.to_filter_with(BlockOptions::default().zstd());
    if !cfg!(feature = "zstd") {
        return assert_fails(compressed, "zstd");
    }
    let block = compressed.unwrap().as_bytes().to_vec();
    assert!((block.len() as u64) < sparse.shape().bytes() / 5);
    assert_eq!(Bloom::from_filter(&Filter::new(block).unwrap()).unwrap(), sparse);
}

#[cfg(feature = "serde")]
#[test]
fn json_has_no_number_for_javascript_to_round_and_is_validated() {
    use base64::Engine;
    use base64::engine::general_purpose::STANDARD;
    use serde_json::{Value, from_value, to_value};

    let (fixed, scalable) = fixed_and_scalable();
    let concurrent = ConcurrentBloom::from(fixed.clone());
    let json = to_value((&fixed, &scalable, &concurrent)).unwrap();
    assert!(json.as_array().unwrap().iter().all(|item| item.as_str().is_some_and(str::is_ascii)));
    let read: (Bloom, ScalableBloom, ConcurrentBloom) = from_value(json).unwrap();
    assert_eq!((&read.0, read.1, &read.2.snapshot()), (&fixed, scalable, &fixed));

    let refusal = |json: Value| from_value::<Bloom>(json).unwrap_err().to_string();
    let mut block = fixed.to_filter().unwrap().as_bytes().to_vec();
    block[100] ^= 1;
    assert!(refusal(STANDARD.encode(&block).into()).contains("checksum"));
    for rate in [0.0, 1.0, 2.0, f64::NAN] {
        block[52..60].copy_from_slice(&rate.to_le_bytes());
        reseal(&mut block);
        assert!(refusal(STANDARD.encode(&block).into()).contains("rate"));
    }
    assert!(refusal(to_value(Bloom::<Integers>::new(10, 0.1).unwrap()).unwrap()).contains("integers"));
}

#[test]
fn mutated_blocks_with_good_checksums_are_refused_or_work() {
    let (fixed, scalable) = fixed_and_scalable();
    let blocks = [fixed.to_filter().unwrap(), scalable.to_filter().unwrap()];
    let (mut random, mut opened) = (noise(1), 0);
    for round in 0..20_000 {
        let mut block = blocks[round % 2].as_bytes().to_vec();
        for _ in 0..1 + random() % 3 {
            // The key count, the geometry, and a scalable filter's table of stages.
            let (start, len) = [(24, 6), (42, 4), (42, 18), (80, 64)][random() as usize % 4];
            block[(start + random() % len) as usize] =
                [0, 1, 2, 3, 4, 0xFF, random() as u8][random() as usize % 7];
        }
        if random().is_multiple_of(4) {
            block.resize(
                64 + [16 + (8 << (random() % 8)), random() as usize % 900][random() as usize % 2],
                0x55,
            );
        }
        reseal(&mut block);
        let Ok(filter) = Filter::new(block) else { continue };
        opened += 1;
        assert!((0.0..=1.0).contains(&filter.expected_rate()) && !filter.describe().is_empty());
        assert!(filter.sample_rate(20) <= 1.0 && picture_of(&filter).is_ok());
        let again = match Bloom::from_filter(&filter) {
            Ok(mut fixed) => {
                fixed.extend(keys(100..160));
                fixed.to_filter()
            }
            Err(_) => {
                let mut scalable = ScalableBloom::from_filter(&filter).unwrap();
                scalable.extend(keys(100..160));
                scalable.to_filter()
            }
        };
        again.unwrap().verify_keys(keys(100..160)).unwrap();
    }
    assert!((2000..18_000).contains(&opened), "{opened}");
}
