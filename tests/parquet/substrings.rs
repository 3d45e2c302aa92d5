//! `LIKE '%…%'` and `contains`.

use segfilter::parquet::{Index, Predicate};

use crate::support::Cell::Null;
use crate::support::{Lake, expect, ints, random, summary, text};

const GROUPS: usize = 100;

/// Row groups of 40 messages, each with an id of its own.
fn logs() -> (Lake, Vec<Vec<String>>) {
    let mut next = random(9);
    let mut id = || (0..32).map(|_| char::from_digit(next(16) as u32, 16).unwrap()).collect::<String>();
    let ids: Vec<Vec<_>> = (0..GROUPS).map(|_| (0..40).map(|_| id()).collect()).collect();
    let messages = |ids: &Vec<String>| {
        vec![ids.iter().map(|id| text(&format!("GET /orders/{id} took 100%_é\\n"))).chain([Null]).collect()]
    };
    let lake = Lake::new();
    lake.write("f", "optional binary message (STRING);", &Vec::from_iter(ids.iter().map(messages)));
    lake.indexer(&[]).substrings(["message"]).run().unwrap();
    (lake, ids)
}

fn row_groups(lake: &Lake, sql: &str) -> Vec<usize> {
    lake.prune(sql).unwrap().candidates.pop().and_then(|file| file.row_groups).unwrap_or_default()
}

#[test]
fn an_id_inside_a_message_is_found_in_few_other_row_groups() {
    let (lake, ids) = logs();
    let (mut whole, mut half) = (0, 0);
    for (group, id) in ids.iter().map(|ids| &ids[7]).enumerate() {
        for (count, sql) in [
            (&mut whole, format!("message LIKE '%{id}%'")),
            (&mut half, format!("contains(message, '{}')", &id[9..25])),
        ] {
            let kept = row_groups(&lake, &sql);
            assert!(kept.contains(&group), "{sql}");
            *count += kept.len() - 1;
        }
    }
    assert!(whole <= 2 && half < GROUPS * GROUPS / 25, "{whole} and {half} were kept in vain");
}

#[test]
fn a_pattern_is_cut_at_whatever_any_engine_takes_for_a_wildcard_or_an_escape() {
    let (lake, ids) = logs();
    let id = &ids[3][0];
    for sql in [
        format!("message LIKE 'GET /orders/{id} took 100\\%\\_é%'"),
        format!("message LIKE '%{id} took 100!%!_%' ESCAPE '!'"),
        format!("message LIKE '%{}_{} took%'", &id[..5], &id[6..]),
        format!("'{id}' IN message AND message LIKE 'GET%'"),
        format!("ends_with(message, '{id} took 100%_é\\n')"),
    ] {
        assert_eq!(row_groups(&lake, &sql), [3], "{sql}");
    }
    for sql in [
        format!("message ILIKE '%{id}%'"),
        format!("message NOT LIKE '%{id}%'"),
        format!("message LIKE '%{}%'", &id[..15]),
    ] {
        assert_eq!(row_groups(&lake, &sql).len(), GROUPS, "{sql}");
    }
    expect(&lake, &[(&format!("message LIKE 'PUT%{id}%'"), "")]);
    let step = lake.prune("message LIKE '%short%'").unwrap().steps[0].to_string();
    assert!(step.contains("no run of 16 bytes"), "{step}");
}

#[test]
fn shorter_runs_need_a_setting_or_reading() {
    let (lake, ids) = logs();
    let predicate = Predicate::like("message", &format!("%{}%", &ids[5][1][3..13]));
    assert_eq!(summary(&Index::folder(lake.data()).unwrap().prune_exactly(&predicate).unwrap()), "f:5");
    assert!(lake.indexer(&[]).substring_length(8).run().unwrap().rebuilt);
    let kept = row_groups(&lake, &format!("message LIKE '%{}%'", &ids[5][1][3..13]));
    assert!(kept.contains(&5) && kept.len() < 15, "{kept:?}");
    assert!(lake.indexer(&[]).substring_length(2).run().is_err());
}

#[test]
fn files_come_and_go_and_only_text_has_substrings() {
    let (lake, ids) = logs();
    let fields = "required binary message (STRING); required int32 n;";
    lake.write("g", fields, &[vec![vec![text(&ids[3][0].repeat(200))], ints([1])]]);
    assert_eq!(lake.indexer(&[]).run().unwrap().indexed, 1);
    let sql = format!("message LIKE '%{}%'", ids[3][0]);
    assert_eq!(lake.kept(&sql), "f:3 g:0");
    std::fs::remove_file(lake.path("f")).unwrap();
    lake.indexer(&[]).run().unwrap();
    assert_eq!(lake.kept(&sql), "g:0");
    assert!(lake.indexer(&[]).substrings(["n"]).run().unwrap_err().to_string().contains("only text"));
}
