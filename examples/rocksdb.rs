//! Gives two column families their own filter policies, and checks that RocksDB uses them.
//!
//! `cargo run --example rocksdb --features rocksdb`

use std::error::Error;

use rocksdb::statistics::Ticker;
use rocksdb::{BlockBasedOptions, Cache, ColumnFamilyDescriptor, DB, Options};
use segfilter::rocksdb::{LevelPolicy, Sst, report, set_policy};
use segfilter::{Kind, Policy};

fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let mut options = Options::default();
    options.create_if_missing(true);
    options.create_missing_column_families(true);
    options.enable_statistics();

    // Table options come first, because setting them replaces the filter policy.
    let mut table = BlockBasedOptions::default();
    table.set_block_cache(&Cache::new_lru_cache(64 << 20));
    table.set_cache_index_and_filter_blocks(true);
    options.set_block_based_table_factory(&table);

    let (mut users, mut events) = (options.clone(), options.clone());
    set_policy(&mut users, Policy::default())?;
    let strict = Policy::with_rate(Kind::Ribbon, 0.001)?;
    set_policy(&mut events, LevelPolicy::new(Policy::default()).level(0, strict).bottommost(None))?;

    // `DB::open_cf` would give each family default options, and so no filter.
    let families =
        [ColumnFamilyDescriptor::new("default", users), ColumnFamilyDescriptor::new("events", events)];
    let db = DB::open_cf_descriptors(&options, &folder, families)?;
    for name in ["default", "events"] {
        let family = db.cf_handle(name).ok_or("the family is open")?;
        for id in (0..40_000).step_by(2) {
            db.put_cf(&family, format!("id:{id:05}"), "value")?;
        }
        db.flush_cf(&family)?;
    }

    let families = report(&db)?;
    for family in &families {
        println!("{family}");
        assert!(family.level_policy().is_some(), "{} lost its policy", family.name);
    }

    for id in (1..20_000).step_by(2) {
        assert_eq!(db.get(format!("id:{id:05}"))?, None);
    }
    let skipped = options.get_ticker_count(Ticker::BloomFilterUseful);
    println!("the filter answered {skipped} of 10000 reads of absent keys");

    // A sidecar answers for a table without opening it, say before fetching it from cold storage.
    let table = Sst::open(&families[0].tables[0].path)?;
    table.write_sidecar(Policy::default())?;
    let sidecar = table.load_sidecar()?;
    println!(
        "sidecar of {} keys: may hold id:00002: {}",
        sidecar.key_count(),
        sidecar.may_contain("id:00002")
    );
    Ok(())
}
