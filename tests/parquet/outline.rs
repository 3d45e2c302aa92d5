//! What a reader of the candidates is told about the other files, and about the condition.

use segfilter::parquet::{Index, Predicate};

use crate::support::{Lake, ints};

#[test]
fn samples_show_every_schema_and_partition_value() {
    let lake = Lake::new();
    for name in ["a=1/b=1/x", "a=1/b=1/y", "a=1/b=2/x", "a=2/b=1/x", "a=2/b=2/x", "a=2/b=2/_x"] {
        lake.write_ids(name, &[&[1]]);
    }
    lake.write("a=2/b=2/y", "required int64 id; required int64 extra;", &[vec![ints([1]), ints([2])]]);
    lake.write("a=2/b=2/z", "required int64 extra;", &[vec![ints([2])]]);
    lake.index(&["id"]);
    lake.write_ids("a=1/b=1/new", &[&[1]]);
    let index = Index::folder(lake.data()).unwrap().listed().unwrap();
    lake.write_ids("later", &[&[1]]);
    let samples = index.samples().unwrap();
    assert_eq!(samples.schemas.join(" "), "a=1/b=1/new a=1/b=1/x a=2/b=2/_x a=2/b=2/y a=2/b=2/z");
    assert_eq!(samples.partitions.join(" "), "a=1/b=2/x a=2/b=1/x");
    assert_eq!(index.found_by("ID"), Some((None, &[][..])));

    let groups = index.stored_as("ID").unwrap();
    assert_eq!((&groups[0].name, groups[0].files.concat()), (&None, "a=2/b=2/z".into()));
    assert_eq!((groups[1].name.as_deref(), groups[1].files.len()), (Some("id"), 7));
}

#[test]
fn only_plain_comparisons_are_exact() {
    let exact = |sql| Predicate::parse_exact(sql).unwrap();
    assert_eq!(exact(r"s = 'a\b'"), Some(Predicate::equals("s", r"a\b")));
    for sql in ["(-7 = n OR n IN (1, 2)) AND s IS NULL", "d NOT BETWEEN DATE '2024-01-01' AND '2025-01-01'"] {
        assert_eq!(exact(sql), Some(Predicate::parse(sql).unwrap()));
    }
    for sql in ["n NOT IN (1)", "NOT n = 1", "n = 1.5", "s LIKE 'a_'", "n = NULL", "n = 1 AND f(n)", "n = m"]
    {
        assert_eq!(exact(sql), None, "{sql}");
    }
}
