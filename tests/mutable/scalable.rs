//! `ScalableBloom`.

use segfilter::mutable::{Growth, ScalableBloom};
use segfilter::scheme::{Bytes, Integers};

use super::*;

#[test]
fn the_rate_holds_over_all_stages_and_after_reloading() {
    for (growth, first, stages) in
        [(Growth::Double, 100, 11), (Growth::Quadruple, 100, 7), (Growth::Double, 1, 18)]
    {
        let mut whole = ScalableBloom::with_growth(0.01, first, growth).unwrap();
        whole.extend(0..5000_u64);
        let mut reloaded = ScalableBloom::<Integers>::from_filter(&whole.to_filter().unwrap()).unwrap();
        whole.extend(5000..200_000_u64);
        reloaded.extend(5000..200_000_u64);
        assert_eq!((&reloaded, reloaded.count()), (&whole, whole.count()));
        assert_eq!((whole.stages().len(), whole.growth(), whole.rate()), (stages, growth, 0.01));
        assert!((198_000..=200_000).contains(&whole.count()) && whole.capacity() >= whole.count());

        let block = reloaded.to_filter().unwrap();
        block.verify_keys(0..200_000_u64).unwrap();
        let absent = 1_000_000..1_300_000_u64;
        let answers = reloaded.may_contain_batch(absent.clone());
        assert!(
            absent
                .zip(&answers)
                .all(|(key, &answer)| whole.may_contain(key) == answer && block.may_contain(key) == answer)
        );
        let real = share_true(&answers);
        assert!(real <= 0.01 && block.expected_rate() <= 0.01, "{real}");
        assert!((whole.expected_rate() / real - 1.0).abs() < 0.15, "{} and {real}", whole.expected_rate());
    }
}

#[test]
fn stages_tighten_and_old_keys_add_none() {
    let mut filter = ScalableBloom::keyed(1e-6, 10, Growth::Double, SECRET).unwrap();
    assert_eq!(filter.insert_batch(keys(0..70)), [true; 70]);
    assert_eq!(filter.insert_batch(keys(0..70)), [false; 70]);
    let stages: Vec<_> =
        filter.stages().map(|stage| (stage.capacity(), (stage.rate() * 1e9).round())).collect();
    assert_eq!(stages, [(10, 100.0), (20, 90.0), (40, 81.0)]);
    assert_eq!(filter.picture().matches("stage").count(), 3);

    filter.clear();
    assert!(filter.is_empty() && filter.count() == 0 && filter.fill_ratio() == 0.0);
    assert_eq!(filter, ScalableBloom::keyed(1e-6, 10, Growth::Double, SECRET).unwrap());
}

#[test]
fn bad_parameters_are_refused() {
    for rate in [0.0, 1.0, 2.0, f64::NAN, 1e-10] {
        assert_fails(ScalableBloom::<Bytes>::new(rate), "rate");
    }
    for capacity in [0, u64::MAX] {
        assert_fails(ScalableBloom::<Bytes>::with_growth(0.01, capacity, Growth::Double), "capacity");
    }
}
