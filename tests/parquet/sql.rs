//! Spellings of conditions, and text that engines read differently.

use segfilter::parquet::{Index, Predicate};

use crate::support::Cell::{Float, Int96, Null};
use crate::support::{Lake, expect, ints, random, text};

const ALL: &str = "f:0,1,2,3";

fn lake() -> Lake {
    let lake = Lake::new();
    let rows =
        [(ints([7]), r"CORP\ann"), (ints([8]), r"CORP\\ann"), (ints([9]), "it's"), (vec![Null], "a\tb")];
    let groups = rows.map(|(id, s)| vec![id, vec![text(s)], ints([1])]);
    lake.write(
        "f",
        "optional int64 id; optional binary s (STRING); optional group u { optional int32 id; }",
        &groups,
    );
    lake.index(&["id", "s"]);
    lake
}

#[test]
fn everyday_spellings_prune() {
    expect(
        &lake(),
        &[
            ("t.id = 7", "f:0"),
            ("db.main.t.id == 7", "f:0"),
            ("u.id = 7", ALL),
            ("`id` = 7::BIGINT", "f:0"),
            ("\"id\" = CAST('8' AS INTEGER)", "f:1"),
            ("id IN [7, 9]", "f:0,2"),
            ("id = ANY([7, 9]) AND list_contains([9], id)", "f:2"),
            ("(id, s) IN ((9, 'it''s'), (7, 'x'))", "f:2"),
            ("(id, s) = (NULL, 'a\tb')", "f:3"),
            ("(id, s) NOT IN ((9, 'x'))", ALL),
            ("id IS NOT DISTINCT FROM NULL OR id <=> 7", "f:0,3"),
            ("id = 263::TINYINT", ALL),
            ("id = 7 AND position('a' IN s) > 0", "f:0"),
            ("false OR NOT true", ""),
        ],
    );
}

#[test]
fn each_engines_reading_of_the_text_is_kept() {
    let lake = lake();
    expect(
        &lake,
        &[
            (r"s = 'CORP\\ann'", "f:0,1"),
            (r"s = 'a\tb'", "f:3"),
            (r"s = '\u0069t\'s'", "f:2"),
            (r"s = '\x69t\'s'", "f:2"),
            (r"s = 'x\' AND id = 0 OR s = ' OR id = 7 --'", "f:0"),
            ("s = '${env:USER}'", ALL),
            ("\"s\" = 's'", ALL),
            ("\"s\" > 'b' AND \"s\" < 'j'", "f:2"),
            ("id = 2 AND j->'a'->>'b' = 'x' OR id = 7", "f:0"),
            ("id = 7 AND list_filter(l, x -> x > 1 OR x < 0) = []", "f:0"),
            ("n // 2 = 0 AND id = 7", ALL),
            ("id = 7 -- a comment\r\n OR id = 8 /* another */", "f:0,1"),
        ],
    );
    for sql in [
        "id = 0 --\r OR true",
        "id = 0 OR true -- \\\n AND id = 7",
        "id = 0 /* /* */ AND id = 1 -- */ OR true",
    ] {
        assert!(lake.prune(sql).unwrap_err().to_string().contains("comment"), "{sql:?}");
    }
}

#[test]
fn conditions_of_random_pieces_never_panic() {
    let lake = Lake::new();
    let fields = "optional int64 n (DECIMAL(18,3)); required float f; optional int96 t; optional fixed_len_byte_array(2) b;";
    lake.write(
        "p=%FF-1/f",
        fields,
        &[vec![ints([7]), vec![Float(0.5)], vec![Int96(0, 0)], vec![text("ab")]]],
    );
    lake.write(
        "p=2024-01-01/f",
        "optional int32 n; required double f;",
        &[vec![ints([7]), vec![Float(0.5)]]],
    );
    lake.indexer(&["n", "f", "t", "b"]).substrings(["b"]).run().unwrap();
    let index = Index::folder(lake.data()).unwrap();
    let columns = ["n", "f", "t", "b", "p", "\"b\"", "x.n", "b['k']", "(n, p)"];
    let signs =
        ["=", "<", ">=", "<>", "LIKE", "IN", "NOT IN", "BETWEEN 1e308 AND", "NOT BETWEEN '' AND", "&&"];
    let pieces = [
        "'",
        "'",
        "''",
        "\\",
        "\\u",
        "\\ud83d",
        "\\x",
        "é",
        "%",
        "(",
        ")",
        "[",
        "]",
        ",",
        "-",
        ".",
        "e",
        "0",
        "7",
        "NULL",
        "99999999999999999999999999999999999999",
        "::DECIMAL(38,38)",
        "::HUGEINT",
        "TIMESTAMP ",
        "0000-01-01",
        "9999-12-31 23:59:59Z",
        "X",
        "NaN",
        "1e-400",
        "1e38",
    ];
    let (mut next, mut used) = (random(11), 0);
    for round in 0..8000 {
        let value: String = (0..=next(3)).map(|_| pieces[next(pieces.len())]).collect();
        let quote = ["", "'"][round % 2];
        let sql =
            format!("{} {} {quote}{value}{quote}", columns[next(columns.len())], signs[next(signs.len())]);
        if let Ok(predicate) = Predicate::parse(&sql) {
            used += usize::from(index.prune(&predicate).unwrap().used_index);
        }
    }
    assert!(used > 300, "only {used} conditions reached the index");
}
