//! A table that holds a stretched ribbon, which only an earlier release could write.

use rocksdb::DB;
use rocksdb::statistics::Ticker;
use segfilter::Policy;

use crate::support::ours;

#[test]
fn a_stretched_ribbon_still_filters_its_table() {
    let (folder, options) = (tempfile::tempdir().unwrap(), ours("", Policy::default()));
    let table = folder.path().join("golden.sst");
    std::fs::copy("formats/golden/rocksdb/stretched.1000.sst", &table).unwrap();
    let db = DB::open(&options, folder.path().join("db")).unwrap();
    db.ingest_external_file(vec![table]).unwrap();
    for index in 0..3_000 {
        assert_eq!(db.get(format!("key-{index}")).unwrap().is_some(), index < 1_000, "key {index}");
    }
    let false_positives = std::fs::read_to_string("formats/golden/rocksdb/stretched.1000.txt").unwrap();
    assert_eq!(
        options.get_ticker_count(Ticker::BloomFilterUseful),
        2_000 - false_positives.lines().count() as u64
    );
}
