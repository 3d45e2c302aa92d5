//! What is opened and read, what `EXPLAIN` says, and what happens as the folder changes.

use std::fs;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Int64Array};
use datafusion::arrow::datatypes::DataType;
use datafusion::prelude::{ParquetReadOptions, SessionConfig, SessionContext, col};
use object_store::ObjectStoreExt;
use segfilter::datafusion::{register, register_with};
use segfilter::object_store::RemoteFolder;
use segfilter::parquet::Indexer;

use super::{Lake, array, count, explain, parquet_file, rows};
use crate::s3::Server;

/// Three row groups. File 3 has the id 1203 in its row 12.
fn columns(file: i64) -> Vec<(&'static str, ArrayRef)> {
    let column =
        |value: fn(i64, i64) -> i64| array(Int64Array::from_iter_values((0..30).map(|row| value(file, row))));
    vec![("id", column(|file, row| row * 100 + file)), ("row", column(|_, row| row))]
}

fn lake() -> Lake {
    let lake = Lake::new();
    (0..8).for_each(|file| lake.write(&format!("day={}/{file}.parquet", file % 2), columns(file)));
    lake.index(&["id"]);
    lake
}

async fn session(lake: &Lake) -> SessionContext {
    let context = SessionContext::new();
    register(&context, "t", lake.path().to_str().unwrap()).await.unwrap();
    context
}

#[tokio::test]
async fn only_the_candidate_row_group_is_read_and_explain_says_so() {
    let lake = lake();
    let context = session(&lake).await;
    let sql = "SELECT row, day FROM t WHERE id = 1203";
    assert_eq!(rows(&context, sql).await.unwrap(), ["12|1"]);
    let plan = explain(&context, sql).await;
    assert!(
        plan.contains("SegfilterExec: files_skipped=7/8, row_groups_skipped=23/24, files_unindexed=0"),
        "{plan}"
    );
    assert!(plan.contains("pruning_predicate="), "DataFusion's own pruning still gets the filter: {plan}");
    assert!(explain(&context, &format!("FORMAT TREE {sql}")).await.contains("files_skipped: 7/8"));
    assert!(explain(&context, &format!("{sql} AND day = '1'")).await.contains("files_skipped=3/4"));
    assert!(explain(&context, "SELECT * FROM t WHERE id = 1250").await.contains("files_skipped=8/8"));
    assert!(!explain(&context, "SELECT * FROM t WHERE row = 12").await.contains("SegfilterExec"));

    let options = ParquetReadOptions::default().parquet_pruning(false);
    let unaided = SessionConfig::new().with_parquet_page_index_pruning(false);
    let plan = explain(&lake.tables(unaided, options).await.indexed, &format!("ANALYZE {sql}")).await;
    assert_eq!(count(plan.split_once("DataSourceExec").unwrap().1, "output_rows"), 10, "{plan}");
}

#[tokio::test]
async fn projections_limits_orders_and_joins_give_the_stock_answers() {
    let lake = lake();
    let options = ParquetReadOptions::default().table_partition_cols(vec![("day".into(), DataType::Int32)]);
    let sorted = options.clone().file_sort_order(vec![vec![col("row").sort(true, false)]]);
    let split = SessionConfig::new().with_target_partitions(4).with_repartition_file_min_size(0);
    let pushed = split.clone().set_bool("datafusion.execution.parquet.pushdown_filters", true);
    let single = SessionConfig::new().with_target_partitions(1);
    let blind = SessionConfig::new().with_collect_statistics(false);
    for (config, options) in [(split, &options), (pushed, &sorted), (single, &sorted), (blind, &options)] {
        let tables = lake.tables(config, options.clone()).await;
        for sql in [
            "SELECT * FROM t WHERE id IN (2900, 3, 1203, 1204, 2907)",
            "SELECT count(*), min(row), max(id) FROM t WHERE id IN (3, 1203)",
            "SELECT count(*) FROM t WHERE id = 1250",
            "SELECT day, row + 1 FROM t WHERE id IN (1203, 1204) AND day = 0",
            "SELECT row FROM t WHERE id IN (2900, 3, 1203, 504) ORDER BY row",
            "SELECT id FROM t WHERE id IN (2900, 3, 1203, 504) ORDER BY row DESC LIMIT 2 OFFSET 1",
            "SELECT count(*) FROM (SELECT * FROM t WHERE id IN (2900, 3, 1203, 504) LIMIT 2 OFFSET 1)",
            "SELECT count(*) FROM (SELECT * FROM t WHERE day = 1 LIMIT 500 OFFSET 100)",
            "SELECT a.id, b.id FROM t a JOIN t b ON a.row = b.row WHERE a.id = 1203",
            "SELECT day, count(*) FROM t GROUP BY day",
        ] {
            assert!(!tables.agree(sql).await.is_empty(), "{sql}");
        }
    }
}

#[tokio::test]
async fn files_that_change_under_a_session_are_read_until_they_are_indexed() {
    let lake = lake();
    let context = session(&lake).await;
    let sql = "SELECT id FROM t WHERE id IN (1203, 1240, 1250, 1204) ORDER BY id";
    assert_eq!(rows(&context, sql).await.unwrap(), ["1203", "1204"]);

    let path = lake.path().join("day=1/3.parquet");
    let before = path.metadata().unwrap();
    lake.write("day=1/3.parquet", columns(40));
    fs::File::options().write(true).open(&path).unwrap().set_modified(before.modified().unwrap()).unwrap();
    assert_eq!(path.metadata().unwrap().len(), before.len());
    lake.write("day=2/new.parquet", columns(50));
    fs::remove_file(lake.path().join("day=0/4.parquet")).unwrap();
    // A query that does not use the index sees the same files, even if it comes first.
    assert_eq!(
        rows(&context, "SELECT id FROM t WHERE row = 12 AND id + 0 > 1206 ORDER BY id").await.unwrap(),
        ["1207", "1240", "1250"]
    );
    assert_eq!(rows(&context, sql).await.unwrap(), ["1240", "1250"]);
    assert_eq!(count(&explain(&context, sql).await, "files_unindexed"), 2);

    lake.index(&[]);
    assert!(explain(&context, sql).await.contains("files_unindexed=0"));
    assert_eq!(rows(&context, sql).await.unwrap(), ["1240", "1250"]);
    rows(&context, "INSERT INTO t VALUES (1204, 0, '3')").await.unwrap();
    assert_eq!(rows(&context, sql).await.unwrap(), ["1204", "1240", "1250"]);
}

#[tokio::test]
async fn a_joins_keys_skip_row_groups() {
    let lake = lake();
    let partitioned = SessionConfig::new()
        .with_target_partitions(4)
        // Repartitioning gives each key a whole batch's buffer, which counts against this limit on a list.
        .set_usize("datafusion.optimizer.hash_join_inlist_pushdown_max_size", 1 << 20)
        .set_usize("datafusion.optimizer.hash_join_single_partition_threshold", 0)
        .set_usize("datafusion.optimizer.hash_join_single_partition_threshold_rows", 0);
    for config in [SessionConfig::new().with_target_partitions(1), SessionConfig::new(), partitioned] {
        let tables = lake.tables(config, ParquetReadOptions::default()).await;
        let keys = "(VALUES (1203, 12), (2900, 29), (1250, 12), (NULL, 0)) k(id, row)";
        for (join, found, skipped) in [
            ("JOIN t ON t.id = k.id", 2, 22),
            ("JOIN t ON t.id = k.id AND t.row = k.row ", 2, 22),
            ("JOIN t ON t.id = k.id AND t.id IN (3, 1203, 1204, 2907, 5)", 1, 0),
            ("LEFT JOIN t ON t.id = k.id", 4, 0),
            ("RIGHT JOIN t ON t.id = k.id", 240, 0),
            ("JOIN t ON t.id IS NOT DISTINCT FROM k.id", 2, 0),
        ] {
            let sql = format!("SELECT t.id, t.row FROM {keys} {join}");
            assert_eq!(tables.agree(&sql).await.len(), found, "{sql}");
            let plan = explain(&tables.indexed, &format!("ANALYZE {sql}")).await;
            assert!(count(&plan, "row_groups_skipped_by_join") >= skipped, "{sql}: {plan}");
        }
    }
}

#[tokio::test]
async fn a_missing_or_damaged_index_is_an_error() {
    let lake = lake();
    let index = lake.path().with_extension("segfilter");
    for run in fs::read_dir(&index).unwrap().map(|entry| entry.unwrap().path()) {
        if run.extension().is_some_and(|extension| extension == "run") {
            fs::write(&run, fs::read(&run).unwrap().iter().map(|byte| byte ^ 1).collect::<Vec<_>>()).unwrap();
        }
    }
    let error = rows(&session(&lake).await, "SELECT * FROM t WHERE id = 1203").await.unwrap_err();
    assert!(error.to_string().contains("damaged"), "{error}");

    fs::remove_dir_all(index).unwrap();
    let error = register(&SessionContext::new(), "t", lake.path().to_str().unwrap()).await.unwrap_err();
    assert!(error.to_string().contains("no index"), "{error}");
}

#[tokio::test]
async fn the_folder_may_have_brackets_and_the_index_may_lie_elsewhere() {
    let lake = lake();
    let (data, index) = (lake.0.path().join("a[1] 100%"), lake.0.path().join("index"));
    fs::rename(lake.path(), &data).unwrap();
    let source = Arc::new(segfilter::parquet::Folder::new(&data).unwrap());
    Indexer::new(source, Arc::new(segfilter::catalog::Folder::new(&index))).columns(["id"]).run().unwrap();
    for folder in [data.to_str().unwrap(), url::Url::from_file_path(&data).unwrap().as_str()] {
        let context = SessionContext::new();
        register_with(&context, "t", folder, index.to_str(), ParquetReadOptions::default()).await.unwrap();
        assert!(explain(&context, "SELECT * FROM t WHERE id = 1203").await.contains("files_skipped=7/8"));
    }
}

#[tokio::test]
async fn a_url_that_the_session_has_no_store_for_takes_its_settings_from_the_environment() {
    const CHILD: &str = "SEGFILTER_TEST_OWN_STORE";
    if std::env::var_os(CHILD).is_some() {
        let context = SessionContext::new();
        register(&context, "t", "s3://lake/own").await.unwrap();
        return println!("{:?}", rows(&context, "SELECT row FROM t WHERE id = 1203").await.unwrap());
    }
    let server = Server::shared();
    let store = server.client().store;
    store.put(&"own/3.parquet".into(), parquet_file(columns(3)).into()).await.unwrap();
    let indexer = RemoteFolder::new(store, "s3://lake/own").unwrap().indexer().unwrap();
    tokio::task::spawn_blocking(|| indexer.columns(["id"]).run()).await.unwrap().unwrap();
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    child.args(["a_url_that_the_session", "--nocapture"]).env_clear().envs(server.settings()).env(CHILD, "1");
    let output = child.output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains(r#"["12"]"#), "{output:?}");
}

#[tokio::test]
async fn on_s3_a_lookup_touches_one_file_and_sees_an_overwrite() {
    let server = Server::shared();
    let client = server.client();
    let put = async |name: i64, file| {
        let path = format!("sql/day={}/{name}.parquet", name % 2).into();
        client.store.put(&path, parquet_file(columns(file)).into()).await.unwrap();
    };
    for file in 0..8 {
        put(file, file).await;
    }
    let indexer = RemoteFolder::new(client.store.clone(), "s3://lake/sql").unwrap().indexer().unwrap();
    tokio::task::spawn_blocking(|| indexer.columns(["id"]).run()).await.unwrap().unwrap();
    let context = SessionContext::new();
    context.register_object_store(&"s3://lake".parse().unwrap(), client.store.clone());
    register(&context, "t", "s3://lake/sql").await.unwrap();

    client.take_requests();
    assert_eq!(rows(&context, "SELECT row, day FROM t WHERE id = 1203").await.unwrap(), ["12|1"]);
    let requests = client.take_requests();
    let stray =
        requests.iter().any(|sent| sent.url.ends_with(".parquet") && !sent.url.ends_with("/3.parquet"));
    assert!(!stray && requests.len() <= 8, "{requests:?}");

    put(5, 50).await;
    assert_eq!(rows(&context, "SELECT row, day FROM t WHERE id = 1250").await.unwrap(), ["12|1"]);
}
