//! The elements of lists, and the entries of maps.

use parquet::file::properties::{WriterProperties, WriterVersion};
use segfilter::parquet::{Index, Predicate};

use crate::support::Cell::{self, List, Null};
use crate::support::{Lake, expect, ints, summary, text};

const LIST: &str = "optional group tags (LIST) { repeated group list { optional binary element (STRING); } }";
const MAP: &str = "optional group m (MAP) { repeated group key_value { required binary key (STRING); optional binary value (STRING); } }";

fn texts(items: &[&str]) -> Cell {
    List(items.iter().map(|&item| if item == "null" { Null } else { text(item) }).collect())
}

#[test]
fn every_spelling_finds_an_element() {
    let lake = Lake::new();
    let groups = [
        vec![texts(&["a", "null", "b"]), texts(&[])],
        vec![texts(&["b"]), texts(&["c", "d"])],
        vec![texts(&[])],
    ];
    lake.write("f", LIST, &groups.map(|cells| vec![cells]));
    lake.write("old", "repeated binary tags (STRING);", &[vec![vec![texts(&["e", "f"])]]]);
    lake.index(&["tags"]);
    for name in ["list_contains", "array_contains", "has", "list_has", "array_has", "contains"] {
        assert_eq!(lake.kept(&format!("{name}(t.tags, 'd')")), "f:1", "{name}");
    }
    let all = "f:0,1,2 old:0";
    expect(
        &lake,
        &[
            ("'a' IN tags", "f:0"),
            ("'f' = ANY(tags) OR tags[2] = 'd'", "f:1 old:0"),
            ("hasAny(tags, ['a', 'x']) AND tags && ['b']", "f:0"),
            ("arrays_overlap(tags, array('c'))", "f:1"),
            ("list_has_all(tags, ['b', 'c'])", "f:1"),
            ("'x' IN tags", ""),
            ("'a' NOT IN tags", all),
            ("NOT list_contains(tags, 'a')", all),
            ("has(tags, NULL)", all),
            ("list_has_all(tags, [])", all),
            ("tags IS NULL", all),
            ("tags = '[a]'", all),
        ],
    );
}

#[test]
fn an_entry_is_a_key_with_its_own_value() {
    let lake = Lake::new();
    let groups = [
        vec![vec![texts(&["user", "host"]), texts(&[])], vec![texts(&["ann", "bo"]), texts(&[])]],
        vec![vec![texts(&["user", "Gone"])], vec![texts(&["bo", "null"])]],
    ];
    lake.write("f", MAP, &groups);
    lake.index(&["m"]);
    for entry in ["m['user']", "m.user", "t.m['user']", "element_at(m, 'user')", "map_extract(m, 'user')[1]"]
    {
        assert_eq!(lake.kept(&format!("{entry} = 'bo'")), "f:1", "{entry}");
    }
    expect(
        &lake,
        &[
            ("m['host'] IN ('bo', 'cy')", "f:0"),
            ("m['host'] = 'ann' OR m['gone'] = ''", ""),
            ("map_contains(m, 'Gone') AND 'user' IN m", "f:1"),
            ("array_contains(map_keys(m), 'host')", "f:0"),
            ("m['user'] IS NULL", "f:0,1"),
            ("m['user'] <> 'bo'", "f:0,1"),
            ("element_at(m, 'x') = '[]'", "f:0,1"),
            ("m.size0 = '2'", "f:0,1"),
        ],
    );
    // ClickHouse gives the empty string for a missing key, if the values cannot be null.
    lake.write("g", &MAP.replace("optional binary value", "required binary value"), &groups[..1]);
    expect(&lake, &[("m['gone'] = ''", "f:0,1 g:0")]);
}

#[test]
fn rows_that_span_pages_keep_keys_and_values_in_step() {
    let lake = Lake::new();
    let rows = |word: &'static str, step| {
        let row = |row: usize| {
            List((0..row % 7).map(|at| text(&format!("{word}{}", (row * 7 + at) / step))).collect())
        };
        (0..1500).map(row).collect::<Vec<_>>()
    };
    for (name, version) in [("1", WriterVersion::PARQUET_1_0), ("2", WriterVersion::PARQUET_2_0)] {
        let properties = WriterProperties::builder()
            .set_writer_version(version)
            .set_dictionary_page_size_limit(3000)
            .set_data_page_size_limit(700)
            .set_write_batch_size(30);
        let columns = vec![rows("t", 1), rows("k", 100), rows("v", 1)];
        lake.write_with(name, &format!("{LIST} {MAP}"), &[columns], properties.build());
    }
    assert_eq!(lake.index(&["tags", "m"]).unreadable, []);
    let index = Index::folder(lake.data()).unwrap();
    for number in (0..10_500).step_by(11) {
        let wanted = if number % 7 < number / 7 % 7 { "1:0 2:0" } else { "" };
        let entry = |key: usize| Predicate::entry("m", format!("k{key}"), format!("v{number}"));
        let kept = |predicate| summary(&index.prune(&predicate).unwrap());
        assert_eq!(
            [kept(Predicate::contains("tags", format!("t{number}"))), kept(entry(number / 100))],
            [wanted; 2]
        );
        assert_eq!(kept(entry(number / 100 + 1)), "");
    }
    assert_eq!(summary(&index.prune_exactly(&Predicate::entry("m", "k0", "v7")).unwrap()), "1:0 2:0");
}

#[test]
fn a_list_in_some_files_and_not_in_others_keeps_everything() {
    let lake = Lake::new();
    lake.write("a", LIST, &[vec![vec![texts(&["a"])]]]);
    lake.write("b", "required int32 tags;", &[vec![ints([1])]]);
    lake.index(&["tags"]);
    expect(&lake, &[("'x' IN tags", "a:0 b:0"), ("tags = 2", "a:0 b:0")]);
}
