//! What `advise` foretells, against a database that is written again under its policy.

use rocksdb::statistics::Ticker;
use rocksdb::{DB, Options};
use segfilter::rocksdb::Family;
use tempfile::tempdir;

use crate::offline::family;
use crate::support::{PARTITIONED, compact, flush_even, key, ours, stock};

const IDS: u32 = 100_000;

/// A large last level under three small tables, and the needless reads of a lookup there.
fn measure(options: &Options) -> (Family, f64) {
    let folder = tempdir().unwrap();
    let db = DB::open(options, &folder).unwrap();
    flush_even(&db, 0..IDS);
    compact(&db);
    for _ in 0..3 {
        (0..IDS).step_by(100).for_each(|id| db.put(key(id), "value").unwrap());
        db.flush().unwrap();
    }
    (1..IDS).step_by(2).for_each(|id| assert!(db.get(key(id)).unwrap().is_none()));
    (
        family(folder.path()),
        options.get_ticker_count(Ticker::BloomFilterFullPositive) as f64 / f64::from(IDS / 2),
    )
}

#[test]
fn the_advised_policy_does_as_foretold() {
    for table in ["", PARTITIONED] {
        let (today, reads_today) = measure(&stock(&format!("filter_policy=bloomfilter:6;{table}")));
        let memory = today.totals().filter_bytes;
        let (advised, smallest) =
            (today.advise(memory).unwrap(), today.advise_for_reads(reads_today).unwrap());
        assert!((memory * 99 / 100..=memory).contains(&advised.filter_bytes), "{advised:?} for {memory}");
        assert!(advised.needless_reads < reads_today / 7.0, "{advised:?} against {reads_today}");
        assert!(smallest.needless_reads <= reads_today && smallest.filter_bytes < memory / 2, "{smallest:?}");
        for advice in [advised, smallest] {
            let (after, reads) = measure(&ours(table, advice.policy.clone()));
            let bytes = after.totals().filter_bytes as f64 / advice.filter_bytes as f64;
            assert!((0.95..1.01).contains(&bytes), "{advice:?}: {bytes}");
            assert!((0.85..1.15).contains(&(reads / advice.needless_reads)), "{advice:?}: {reads}");
        }
    }
}

#[test]
fn tables_side_by_side_share_the_lookups() {
    let folder = tempdir().unwrap();
    let db = DB::open(&stock(""), &folder).unwrap();
    assert!(family(folder.path()).advise(1000).unwrap_err().to_string().contains("no keys"));
    flush_even(&db, 0..8000);
    compact(&db);
    [8000..9000, 9000..10_000].into_iter().for_each(|ids| flush_even(&db, ids));
    let found = family(folder.path());
    let shares: Vec<_> = found.tables.iter().map(|table| (table.lookup_share * 100.0).round()).collect();
    assert_eq!(shares, [10.0, 10.0, 80.0]);
    // Each level has as many keys per probe, so one rate serves all.
    assert!(!found.advise(6000).unwrap().policy.to_string().contains('/'));
    assert_eq!(found.advise(0).unwrap().policy.to_string(), "segfilter:none");
    assert!(found.advise(u64::MAX).unwrap().needless_reads < 1e-7);
}
