//! A run whose files are read by tasks gives the answers of a local one, whatever becomes of the tasks.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use segfilter::parquet::{Indexer, ShardedRun};

use crate::support::Lake;

fn lake_of(files: i64) -> Lake {
    let lake = Lake::new();
    (0..files).for_each(|id| lake.write_ids(&format!("f{id}"), &[&[id], &[id + 100, id + 200]]));
    lake
}

fn answers(lake: &Lake, run: &ShardedRun) -> Vec<Vec<u8>> {
    run.tasks().iter().map(|task| Indexer::folder(lake.data()).unwrap().run_shard(task).unwrap()).collect()
}

fn assert_finds(lake: &Lake, ids: impl IntoIterator<Item = i64>) {
    for id in ids {
        assert_eq!(lake.kept(&format!("id = {id}")), format!("f{id}:0"));
        assert_eq!(lake.kept(&format!("id = {}", id + 200)), format!("f{id}:1"));
    }
}

#[test]
fn shards_make_an_index_and_add_to_it_without_the_merger_reading() {
    let lake = lake_of(7);
    for (tasks, indexed) in [(3, 7), (2, 2)] {
        let run = lake.indexer(&["id"]).on_progress(|_| panic!("it read a file")).sharded(3).unwrap();
        assert_eq!(run.tasks().len(), tasks);
        // The first attempts' answers are lost.
        answers(&lake, &run);
        assert_eq!(run.merge(&answers(&lake, &run)).unwrap().indexed, indexed);
        [7, 8].into_iter().for_each(|id| lake.write_ids(&format!("f{id}"), &[&[id], &[id + 200]]));
    }
    assert_eq!(lake.index(&[]).indexed, 0);
    assert_finds(&lake, 0..9);
    let mut names = fs::read_dir(lake.index_path()).unwrap().map(|file| file.unwrap().file_name());
    assert!(!names.any(|name| name.to_string_lossy().starts_with("shard")));
}

#[test]
fn what_the_shards_lack_or_saw_otherwise_is_read_again() {
    let lake = lake_of(6);
    let run = lake.indexer(&["id"]).sharded(3).unwrap();
    let answers = answers(&lake, &run);
    lake.write_ids("f1", &[&[77]]);
    fs::remove_file(lake.path("f2")).unwrap();
    assert_eq!(run.merge(&answers[1..]).unwrap().row_groups, 9);
    assert_finds(&lake, [0, 3, 4, 5]);
    assert_eq!((lake.kept("id IN (1, 2)"), lake.kept("id = 77")), (String::new(), "f1:0".into()));
}

#[test]
fn another_indexer_may_commit_first() {
    let lake = lake_of(6);
    let run = lake.indexer(&["id"]).sharded(3).unwrap();
    let answers = answers(&lake, &run);
    lake.index(&["id"]);
    assert_eq!(run.merge(&answers).unwrap().row_groups, 12);
    assert_finds(&lake, 0..6);
    assert!(lake.indexer(&["id"]).sharded(3).unwrap().merge(&answers).is_err());
}

#[test]
fn the_next_run_rebuilds_an_outgrown_index() {
    let lake = lake_of(2);
    let indexer = lake.indexer(&["id"]);
    indexer.run().unwrap();
    lake.write_ids("large", &[&Vec::from_iter(1000..500_000)]);
    let mut rebuilt = Vec::new();
    while rebuilt.is_empty() || indexer.is_outgrown().unwrap() {
        let run = indexer.sharded(2).unwrap();
        rebuilt.push(run.merge(&answers(&lake, &run)).unwrap().rebuilt);
    }
    assert!(rebuilt.len() <= 2 && !rebuilt[0]);
    assert_finds(&lake, 0..2);
}

#[test]
fn a_stopped_run_commits_nothing() {
    let (lake, stop) = (lake_of(6), Arc::new(AtomicBool::new(false)));
    let indexer = lake.indexer(&["id"]).stop_on(stop.clone());
    let stopped = indexer.on_progress(move |_| stop.store(true, Ordering::Relaxed)).run();
    assert_eq!(stopped.unwrap_err().to_string(), "indexing was stopped");
    assert!(lake.prune("id = 1").is_err());
}
