//! How conditions combine, and which column a name means.

use std::assert_matches;

use segfilter::Error;
use segfilter::parquet::{Doubt, Folder, Index, Outcome, Predicate, Selection};

use crate::support::Cell::Null;
use crate::support::{Lake, ints, random, text};

fn letters() -> Lake {
    let lake = Lake::new();
    let groups = [
        vec![vec![text("A"), text("A"), Null], ints([1, 2, 3]), ints([1, 1, 1])],
        vec![vec![text("B")], ints([2]), ints([0])],
        vec![vec![text("C")], ints([4]), ints([0])],
    ];
    lake.write("f", "optional binary x (STRING); required int32 n; required int32 unindexed;", &groups);
    lake.index(&["x", "n"]);
    lake
}

#[test]
fn maybe_is_never_used_as_a_boolean() {
    let lake = letters();
    for (sql, kept) in [
        ("x IS NULL", "f:0"),
        ("'B' = x", "f:1"),
        ("x IN ('B', NULL, 'C')", "f:1,2"),
        ("x = NULL", ""),
        ("x = 'A' AND n = 2", "f:0"),
        ("x = 'C' AND n = 2", ""),
        ("x = 'C' OR (n = 2 AND (x = 'B'))", "f:1,2"),
        ("x = 'B' AND unindexed = 1 AND n > 1", "f:1"),
        ("x NOT IN ('B')", "f:0,2"),
        ("NOT x = 'A'", "f:1,2"),
        ("NOT (x <> 'A' OR n > 3)", "f:0"),
        ("x = 'B' AND n BETWEEN 1 AND 2 OR n = 4", "f:1,2"),
        ("x = 'B' AND n IS DISTINCT FROM 1 OR n = 4", "f:1,2"),
    ] {
        assert_eq!(lake.kept(sql), kept, "{sql}");
    }
    for sql in [
        "n NOT IN (1, 3)",
        "NOT n = 1",
        "NOT (x = 'A' AND unindexed = 1)",
        "x IS NOT NULL",
        "x = 'B' OR unindexed = 1",
        "(x = 'B') IS NULL",
        "(x = 'B') = false",
        "x IN ('B', 7)",
        "x IN ('B', lower('A'))",
        "x = \"B\"",
        "x IN (SELECT 'A')",
        "n::TEXT = '9'",
    ] {
        assert_eq!(lake.kept(sql), "f:0,1,2", "{sql}");
    }
}

#[test]
fn steps_say_what_pruned_and_why_the_rest_did_not() {
    let pruning = letters().prune("n = 2 AND x = 7 AND unindexed = 1 AND x ILIKE '\u{1b}%'").unwrap();
    let steps: Vec<_> = pruning.steps.iter().map(ToString::to_string).collect();
    assert_eq!(pruning.steps[0].outcome, Outcome::Leaves(2));
    assert_eq!(steps[1], "x = 7: keeps everything: engines differ on how to read 7 as text");
    assert!(steps[2].ends_with(r#""unindexed" is not indexed; the index has "x", "n""#), "{}", steps[2]);
    assert!(steps[3].starts_with("x ILIKE ' %': keeps everything"), "{}", steps[3]);
}

#[test]
fn a_name_finds_its_own_column_wherever_it_is() {
    let lake = Lake::new();
    let list = "optional group l (LIST) { repeated group list { optional int32 id; } }";
    let fields = format!("{list} optional group s {{ optional int32 id; }} required int32 id;");
    lake.write(
        "a",
        &fields,
        &[vec![ints([3]), ints([2]), ints([1])], vec![ints([3]), vec![Null], ints([5])]],
    );
    lake.write("b", "required int64 id; required int32 other;", &[vec![ints([2]), ints([1])]]);
    lake.write("c", "required int32 other;", &[vec![ints([1])]]);
    lake.index(&["ID", "s.id"]);
    assert_eq!(lake.kept("id = 1"), "a:0");
    assert_eq!(lake.kept("Id = 2"), "b:0");
    assert_eq!(lake.kept("S.\"id\" = 2"), "a:0");
    assert_eq!(lake.kept("id = 3"), "");
    assert_eq!(lake.kept("id IS NULL"), "c:0");
    assert_eq!(lake.kept("s.id IS NULL"), "a:1 b:0 c:0");

    lake.write("d", "required int32 ID; required binary s (JSON);", &[vec![ints([1]), vec![text("{}")]]]);
    lake.index(&[]);
    assert_eq!(lake.kept("id = 1"), "a:0 d:0");
    assert!(!lake.prune("id IS NULL").unwrap().used_index);
    assert!(!lake.prune("s.id = 2").unwrap().used_index);

    for (column, message) in
        [("nope", r#""ID", "id", "l", "other", "s", "s.id""#), ("l.list.id", "or lies in one")]
    {
        let error = lake.indexer(&[column]).run().unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn an_ambiguous_name_is_an_error() {
    for (name, fields) in [
        ("id", "required int32 id; required int32 ID;"),
        ("s.id", "required int32 s.id; required group s { required int32 id; }"),
    ] {
        let lake = Lake::new();
        lake.write("a", &format!("required int32 {name};"), &[vec![ints([1])]]);
        lake.index(&[name]);
        lake.write("b", fields, &[vec![ints([1]), ints([2])]]);
        for error in [lake.indexer(&[]).run().unwrap_err(), lake.prune(&format!("{name} = 1")).unwrap_err()] {
            assert!(error.to_string().contains("is ambiguous: \"b\" has"), "{error}");
        }
    }
}

#[test]
fn the_type_in_a_file_not_yet_indexed_counts() {
    let lake = Lake::new();
    lake.write("a", "required binary id (STRING);", &[vec![vec![text("007")]]]);
    lake.index(&["id"]);
    assert_eq!(lake.kept("id = '7'"), "");
    lake.write_ids("0", &[&[1]]);
    assert_eq!(lake.kept("id = '7'"), "0:0 a:0");
}

#[test]
fn an_engine_prunes_its_own_listing() {
    let lake = Lake::new();
    lake.write_ids("a", &[&[1], &[2], &[2]]);
    lake.write_ids("b", &[&[3]]);
    lake.index(&["id"]);
    let folder = Folder::new(lake.data()).unwrap();
    let mut files = ["b", "a", "a", "a", "a"].map(|name| folder.file(name).unwrap());
    files[2].size += 1;
    files[3].identity.clear();
    files[4].path.push('a');
    let wanted = [
        Selection::RowGroups { keep: vec![], total: 1 },
        Selection::RowGroups { keep: vec![1, 2], total: 3 },
        Selection::All(Doubt::Changed),
        Selection::All(Doubt::Changed),
        Selection::All(Doubt::New),
    ];
    assert_eq!(
        Index::folder(lake.data()).unwrap().select(&Predicate::equals("id", 2), &files).unwrap(),
        wanted
    );
}

#[test]
fn long_conditions_work_and_endless_ones_are_refused() {
    let lake = letters();
    let values: Vec<_> = (0..30_000).map(|value| format!("-{value}")).collect();
    assert!(lake.kept(&format!("n IN ({}, 4)", values.join(", "))).ends_with('2'));
    assert_eq!(lake.kept(&format!("{}n = 4", "n = 0 OR ".repeat(3000))), "f:2");
    assert_eq!(lake.kept(&format!("n = {}1", "1 + ".repeat(9000))), "f:0,1,2");
    assert_matches!(Predicate::parse(&"1 + ".repeat(100_000)), Err(Error::Limit(_)));
    let alternating = format!("{}n = 4{}", "n = 0 OR (n = 4 AND (".repeat(100), "))".repeat(100));
    assert_eq!(lake.kept(&alternating), "f:2");
    let (open, close) = ("(".repeat(2000), ")".repeat(2000));
    assert_matches!(Predicate::parse(&format!("{open}1{close}")), Err(Error::Limit(_)));
    let deep = (0..600).fold(Predicate::is_null("x"), |inner, _| Predicate::And(vec![inner]));
    assert_matches!(Index::folder(lake.data()).unwrap().prune(&deep), Err(Error::Limit(_)));
    for sql in ["", "x =", "x = 'A' garbage", "x = 'A", "x = 'A'; DROP TABLE t"] {
        assert!(
            lake.prune(sql).unwrap_err().to_string().starts_with("the condition is not valid SQL"),
            "{sql}"
        );
    }
}

#[test]
fn no_way_of_nesting_overflows_the_stack_or_takes_for_ever() {
    for (start, open, middle, close) in [
        ("", "f(", "x", ")"),
        ("", "NOT ", "x", ""),
        ("", "- ", "x", ""),
        ("", "[", "x", "]"),
        ("", "{'a': ", "x", "}"),
        ("", "x IN (", "1", ")"),
        ("", "CAST(", "x", " AS INT)"),
        ("", "CASE WHEN ", "x", " THEN 1 END"),
        ("", "(SELECT ", "1", ")"),
        ("", "POSITION(", "x", ")"),
        ("", "INTERVAL ", "1", ""),
        ("EXISTS ", "(SELECT 1 FROM ", "t", ")"),
        ("EXISTS (FROM ", "(", "t", ")"),
        ("x::", "STRUCT(a ", "INT", ")"),
    ] {
        for depth in [3, 40, 160, 490, 1500] {
            let whole = format!("{start}{}{middle}{}", open.repeat(depth), close.repeat(depth));
            for sql in [&whole, &whole[..whole.len() - close.len() * depth]] {
                let parsed = Predicate::parse(sql);
                assert!(
                    matches!(parsed, Ok(Predicate::Other(_)) | Err(Error::Invalid(_) | Error::Limit(_)))
                        || open == "NOT " && parsed.ok() == Some(Predicate::equals("x", depth % 2 == 0)),
                    "{sql}"
                );
            }
        }
    }
}

#[test]
fn mutated_conditions_never_panic() {
    use segfilter::parquet::ColumnType;
    let types: Vec<_> = (0..=u16::MAX).filter_map(ColumnType::from_notation).collect();
    let types: Vec<_> = types.iter().step_by(40).chain(&types[types.len() - 24..]).collect();
    let seeds = [
        "x = TIMESTAMPTZ '2024-01-01 13:00:00.25+05:30'",
        "x IN ('23:59:59.999999999Z', -99999999999999999999999999999999999999, 0.5, 1e308)",
        r"x IN (BLOB '\xFFa', X'00', UUID 'f0f1f2f3-f4f5-f6f7-f8f9-fafbfcfdfeff', '9999-12-31 00:00-2359')",
    ];
    let alphabet: Vec<_> = "0123456789-+:. TZe\\xé'".chars().collect();
    let (mut next, mut keys) = (random(1), 0);
    for round in 0..6000 {
        let mut sql: Vec<_> = seeds[round % 3].chars().collect();
        let at = next(sql.len() - 1);
        sql.splice(at..at + next(2), (0..next(3)).map(|_| alphabet[next(alphabet.len())]));
        if let Ok(Predicate::In { values, .. }) = Predicate::parse(&String::from_iter(sql)) {
            for value in values {
                assert!(!value.to_string().is_empty());
                keys += types.iter().filter_map(|column_type| column_type.key(&value)).count();
            }
        }
    }
    assert!(keys > 10_000, "only {keys} literals were read");
}

#[test]
fn a_field_and_a_name_with_a_dot_are_null_in_each_others_files() {
    let lake = Lake::new();
    lake.write("a", "required group u { required int32 id; }", &[vec![ints([7])]]);
    lake.write("b", "required int32 u.id;", &[vec![ints([8])]]);
    lake.index(&["u.id"]);
    assert_eq!(lake.kept("u.id IS NULL"), "a:0 b:0");
    assert_eq!(lake.kept("\"u.id\" IS NULL"), "a:0 b:0");
    assert_eq!(lake.kept("u.id = 7"), "a:0");
}
