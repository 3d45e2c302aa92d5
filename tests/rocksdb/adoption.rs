//! Moving between RocksDB's policies and ours, and blocks that cannot be read.

use std::fs;

use rocksdb::DB;
use segfilter::Policy;
use segfilter::rocksdb::{faults, report};
use tempfile::tempdir;

use crate::support::{PARTITIONED, compact, flush_even, ours, share_filtered, stock, write_even};

#[test]
fn built_in_then_ours_then_built_in() {
    let setups =
        [("bloomfilter:10", ""), ("ribbonfilter:10:-1", PARTITIONED), ("bloomfilter:10", "format_version=4")];
    for (built_in, table) in setups {
        let (built_in, folder) = (stock(&format!("filter_policy={built_in};{table}")), tempdir().unwrap());
        let db = DB::open(&built_in, &folder).unwrap();
        flush_even(&db, 0..1000);
        // While all tables are in level 0, a read asks each, whatever its range of keys.
        compact(&db);
        drop(db);

        let options = ours(table, Policy::default());
        let db = DB::open(&options, &folder).unwrap();
        flush_even(&db, 1000..2000);
        assert!(share_filtered(&db, &options, 0..1000) > 0.95, "their table under our policy");
        assert!(share_filtered(&db, &options, 1000..2000) > 0.95, "our table under our policy");
        drop(db);

        let db = DB::open(&built_in, &folder).unwrap();
        assert!(share_filtered(&db, &built_in, 0..1000) > 0.95, "their table under their policy");
        assert_eq!(share_filtered(&db, &built_in, 1000..2000), 0.0, "our table under their policy");
        compact(&db);
        assert!(share_filtered(&db, &built_in, 1000..2000) > 0.95, "after compaction");
    }
}

#[test]
fn ingested_tables_of_either_policy_are_filtered() {
    let (options, folder) = (ours("", Policy::default()), tempdir().unwrap());
    let paths = vec![folder.path().join("ours.sst"), folder.path().join("theirs.sst")];
    write_even(&options, &paths[0], 0..1000);
    write_even(&stock("filter_policy=bloomfilter:10"), &paths[1], 1000..2000);
    let db = DB::open(&options, folder.path().join("db")).unwrap();
    db.ingest_external_file(paths).unwrap();
    assert!(share_filtered(&db, &options, 0..2000) > 0.95);
}

#[test]
fn a_block_that_cannot_be_read_matches_everything_and_is_counted() {
    // Without checksums, a change gets past RocksDB.
    let (options, folder) = (ours("checksum=kNoChecksum", Policy::default()), tempdir().unwrap());
    let db = DB::open(&options, &folder).unwrap();
    flush_even(&db, 0..400);
    let path = report(&db).unwrap()[0].tables[0].path.clone();
    drop(db);
    let table = fs::read(&path).unwrap();
    let trailer = table.windows(4).position(|bytes| bytes == b"\0SG\x01").unwrap();

    // The version, the kind, and the ribbon's count of groups.
    for at in [trailer + 3, trailer + 4, trailer - 18] {
        let (mut changed, before) = (table.clone(), faults().unreadable);
        changed[at] ^= 0x40;
        fs::write(&path, changed).unwrap();
        let db = DB::open_cf_with_opts(&options, &folder, [("default", options.clone())]).unwrap();
        assert_eq!(share_filtered(&db, &options, 0..400), 0.0);
        let keys: Vec<_> = (0..400).step_by(2).map(crate::support::key).collect();
        let values = db.batched_multi_get_cf(&db.cf_handle("default").unwrap(), &keys, true);
        assert!(values.into_iter().all(|value| value.unwrap().is_some()));
        assert!(faults().unreadable > before && faults().latest.is_some());
    }
}
