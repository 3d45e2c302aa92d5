//! A SlateDB database whose tables carry ribbon filters, for lookups and for scans of one user's keys.
//!
//! `cargo run --features slatedb --example slatedb`

use std::sync::Arc;

use segfilter::slatedb::SegfilterPolicy;
use slatedb::config::{FlushOptions, FlushType};
use slatedb::object_store::memory::InMemory;
use slatedb::{Db, PrefixExtractor, PrefixTarget, WriteBatch};

/// A key's prefix ends with its first slash.
struct User;

impl PrefixExtractor for User {
    fn name(&self) -> &str {
        "first-slash"
    }

    fn prefix_len(&self, target: &PrefixTarget) -> Option<usize> {
        let (PrefixTarget::Point(bytes) | PrefixTarget::Prefix(bytes)) = target;
        bytes.iter().position(|&byte| byte == b'/').map(|slash| slash + 1)
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let policy = SegfilterPolicy::new("ribbon:fpr=0.001".parse()?).with_prefix_extractor(Arc::new(User));
    let db = Db::builder("orders", Arc::new(InMemory::new()))
        .with_filter_policies(vec![Arc::new(policy)])
        .build()
        .await?;

    for table in 0..3 {
        let mut batch = WriteBatch::new();
        for order in 0..3000 {
            batch.put(format!("user{}/order{order}", order % 1000 * 3 + table), "paid");
        }
        db.write(batch).await?;
        db.flush_with_options(FlushOptions { flush_type: FlushType::MemTable }).await?;
    }
    for table in db.manifest().l0() {
        println!("a table of 3000 keys and 1000 prefixes has {} filter bytes", table.sst.info.filter_len);
    }

    println!("user17/order5: {:?}", db.get("user17/order5").await?);
    let mut orders = db.scan_prefix("user17/", ..).await?;
    while let Some(order) = orders.next().await? {
        println!("found {:?}", order.key);
    }
    Ok(db.close().await?)
}
