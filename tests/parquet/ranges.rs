//! Ranges, prefixes and long lists: bounds, lookups of short ranges, and reading the candidates.

use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::ops::RangeBounds;

use segfilter::parquet::{Index, Indexer, Predicate};

use crate::support::Cell::{self, Bytes, Float, Int, Null};
use crate::support::{Lake, expect, ints, random, summary, text};

fn column(field: &str, groups: Vec<Vec<Cell>>) -> Lake {
    let lake = Lake::new();
    lake.write("f", field, &Vec::from_iter(groups.into_iter().map(|cells| vec![cells])));
    lake.index(&["x"]);
    lake
}

#[test]
fn numbers_prune_by_their_bounds_and_short_ranges_by_their_values() {
    let groups = vec![ints([1, 9000]), ints([502, 503]), vec![Null], vec![Int(-5), Null], vec![]];
    expect(
        &column("optional int64 x;", groups),
        &[
            ("x > 503", "f:0"),
            ("x >= 503", "f:0,1"),
            ("1 > x", "f:3"),
            ("x <= 1", "f:0,3"),
            ("x < -5", ""),
            ("x > 9000.5 OR x < -6.5", "f:0"),
            ("x BETWEEN 500 AND 504", "f:1"),
            ("x > 500 AND x < 502", ""),
            ("x BETWEEN 504 AND 5000", "f:0"),
            ("x BETWEEN 504 AND 500", ""),
            ("x NOT BETWEEN 1 AND 600", "f:0,3"),
            ("NOT (x < 502 OR x > 502)", "f:1"),
            ("x NOT BETWEEN NULL AND 600", "f:0"),
            ("x <> -5", "f:0,1"),
            ("x NOT IN (-5, NULL)", "f:0,1,2,3"),
            ("x IS NOT NULL", "f:0,1,3"),
            ("NOT x IS NOT NULL", "f:2,3"),
        ],
    );
}

#[test]
fn nan_may_match_any_range_and_zeros_are_equal() {
    let groups = [f64::NAN, -0.0, 2.5, f64::NEG_INFINITY].map(|value| vec![Float(value)]);
    expect(
        &column("required double x;", groups.into()),
        &[
            ("x > 2.5", "f:0"),
            ("NOT x > 1", "f:0,1,3"),
            ("x < 0", "f:0,3"),
            ("x >= 0", "f:0,1,2"),
            ("x = 'NaN'", "f:0"),
        ],
    );
}

#[test]
fn text_prunes_by_its_bytes_however_long() {
    let long = |end: &str| text(&("p".repeat(100) + end));
    let groups =
        vec![vec![text("abc"), text("abd")], vec![text("ab")], vec![text("é")], vec![long("a"), long("c")]];
    let lake = column("optional binary x (STRING);", groups);
    expect(
        &lake,
        &[
            ("x LIKE 'abc%'", "f:0"),
            ("x LIKE 'ab_'", "f:0,1"),
            ("starts_with(x, 'abe')", ""),
            ("x LIKE 'ab'", "f:1"),
            ("x > 'ab' AND x < 'p'", "f:0"),
            ("x >= 'z'", "f:2"),
            ("x NOT LIKE 'ab%'", "f:0,1,2,3"),
            ("x ILIKE 'AB%'", "f:0,1,2,3"),
            (&format!("x > '{}b'", "p".repeat(100)), "f:2,3"),
            (&format!("x LIKE '{}c%'", "p".repeat(100)), "f:3"),
        ],
    );
    let uuids = vec![vec![Bytes(vec![1; 16])], vec![Bytes(vec![9; 16])]];
    expect(
        &column("required fixed_len_byte_array(16) x (UUID);", uuids),
        &[("x > '05050505050505050505050505050505'", "f:0,1")],
    );
}

#[test]
fn a_time_without_a_zone_may_be_in_any() {
    const HOUR: i64 = 3_600_000_000;
    let hours = [0, 10, 20, 40].map(|hour| ints([1_704_067_200_000_000 + hour * HOUR]));
    expect(
        &column("required int64 x (TIMESTAMP(MICROS,true));", hours.to_vec()),
        &[
            ("x >= '2024-01-01 20:00:00Z'", "f:2,3"),
            ("x >= '2024-01-01 20:00:00'", "f:1,2,3"),
            ("x < DATE '2023-12-31'", ""),
        ],
    );
    expect(
        &column("required int64 x (TIMESTAMP(MICROS,false));", hours.into()),
        &[("x >= '2024-01-01 20:00:00'", "f:2,3"), ("x >= TIMESTAMP '2024-01-01 20:00:00'", "f:1,2,3")],
    );
}

#[test]
fn a_file_may_be_narrowed_to_anothers_type_and_its_nulls_to_zero() {
    let lake = Lake::new();
    lake.write("cents", "required int32 x (DECIMAL(9,2));", &[vec![ints([100])]]);
    lake.write(
        "finer",
        "optional int64 x (DECIMAL(12,4));",
        &[vec![ints([70_040])], vec![ints([70_100])], vec![vec![Null]]],
    );
    lake.index(&["x"]);
    expect(&lake, &[("x = 7", "finer:0"), ("x = 0", "finer:2"), ("x = 2", "")]);
    // DuckDB 1 rounds a constant to the coarser type, so the cents on each side of it are looked up too.
    expect(&lake, &[("x = 7.004", "finer:0,1"), ("x = 7.024", "")]);
}

#[test]
fn ids_that_outgrew_their_type_prune_unless_they_wrap_round_to_a_wanted_one() {
    let (lake, big) = (Lake::new(), 1 << 32);
    lake.write("old", "required int32 x;", &[vec![ints([5, 6])]]);
    lake.write("wide", "required int64 x;", &[vec![ints([big + 4, big + 6])], vec![ints([big + 100])]]);
    lake.index(&["x"]);
    expect(&lake, &[("x = 6", "old:0 wide:0"), ("x = 7", ""), ("x = 4294967396", "wide:1"), ("x < 0", "")]);
}

#[test]
fn bounds_alone_serve_ranges_and_scattered_values() {
    let lake = Lake::new();
    lake.write_ids("f", &[&[1, 5], &[10, 50], &[100, 500]]);
    lake.indexer(&[]).bounds(["id"]).run().unwrap();
    expect(&lake, &[("id > 50", "f:2"), ("id IN (3, 7, 200)", "f:0,2"), ("id IS NULL", "")]);
    let many = Predicate::is_in("id", (1000..400_000).step_by(2).chain([20]));
    assert_eq!(summary(&Index::folder(lake.data()).unwrap().prune(&many).unwrap()), "f:1");
    assert!(lake.index(&["id"]).rebuilt);
    assert_eq!(lake.kept("id IN (3, 10)"), "f:1");
}

#[test]
fn seeded_ranges_lose_nothing_and_reading_the_candidates_leaves_only_matches() {
    let mut next = random(5);
    let groups: Vec<Vec<i64>> =
        (0..40).map(|group| (0..next(6)).map(|_| group * 300 + next(5000) as i64).collect()).collect();
    let lake = Lake::new();
    lake.write_ids("f", &Vec::from_iter(groups.iter().map(Vec::as_slice)));
    lake.index(&["id"]);
    let index = Index::folder(lake.data()).unwrap();
    let values = groups.concat();
    let mut in_vain = 0;
    for _ in 0..400 {
        let low = values[next(values.len())] + next(3) as i64 - 1;
        let high = low + [0, 1, 50, 3000][next(4)];
        let mut end =
            |value| -> Bound<i64> { [Included(value), Excluded(value), Included(value), Unbounded][next(4)] };
        let range = (end(low), end(high));
        let matches =
            (0..groups.len()).filter(|&group| groups[group].iter().any(|value| range.contains(value)));
        let matches: Vec<_> = matches.collect();
        let predicate = Predicate::range("id", range);
        let [kept, exact] = [index.prune(&predicate), index.prune_exactly(&predicate)].map(|found| {
            found.unwrap().candidates.pop().and_then(|file| file.row_groups).unwrap_or_default()
        });
        assert!(matches.iter().all(|group| kept.contains(group)), "{range:?}");
        assert_eq!(exact, matches, "{range:?}");
        in_vain += kept.len() - matches.len();
    }
    assert!((1..400).contains(&in_vain), "{in_vain}");
}

#[test]
fn a_long_list_says_how_many_are_kept_by_chance() {
    let lake = Lake::new();
    let groups: Vec<Vec<i64>> =
        (0..200).map(|group| (0..300).map(|row| 2 * (row * 200 + group)).collect()).collect();
    lake.write_ids("f", &Vec::from_iter(groups.iter().map(Vec::as_slice)));
    let list = Predicate::is_in("id", (1..6000).step_by(2).map(|odd| odd + 10_000).chain([14]));
    let count =
        |pruning: &segfilter::parquet::Pruning| pruning.candidates[0].row_groups.as_ref().unwrap().len();

    let indexer = Indexer::folder(lake.data()).unwrap().columns(["id"]);
    indexer.run().unwrap();
    assert!(count(&Index::folder(lake.data()).unwrap().prune(&list).unwrap()) <= 6);

    indexer.false_candidates(0.1).run().unwrap();
    let index = Index::folder(lake.data()).unwrap();
    let loose = index.prune(&list).unwrap();
    assert!(count(&loose) > 40 && loose.expected_by_chance.abs_diff(count(&loose)) < 25, "{loose:?}");
    let exact = index.prune_exactly(&list).unwrap();
    assert_eq!((summary(&exact), exact.expected_by_chance), ("f:7".into(), 0));
}
