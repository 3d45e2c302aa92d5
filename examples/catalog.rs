//! An engine's catalog through flushes, a lookup and a compaction: `cargo run --example catalog`.

use std::ops::Range;

use segfilter::catalog::{Catalog, Update};

const MEMTABLE: u64 = 0;

fn users(numbers: Range<u64>) -> impl Iterator<Item = String> {
    numbers.map(|number| format!("user:{number}"))
}

fn main() -> segfilter::Result<()> {
    let folder = tempfile::tempdir()?;

    // Segment n holds a thousand users. The memtable still changes, so it is always searched.
    let update = Update::begin(&folder)?;
    for segment in 1..=500 {
        update.add(segment, users(1000 * segment..1000 * (segment + 1)))?;
    }
    update.mark_always(MEMTABLE)?;
    update.commit()?;

    let before = Catalog::open(&folder)?;
    println!(
        "{} segments, {} bytes, {:.3} false candidates a lookup",
        before.segment_count(),
        before.size(),
        before.expected_false_candidates()
    );
    println!("user:17500 may be in {:?}", before.candidates("user:17500")?);

    // A compaction swaps its inputs for its output in one step.
    let update = Update::begin(&folder)?;
    update.remove(17)?;
    update.remove(18)?;
    update.add(501, users(17_000..19_000))?;
    let after = update.commit()?;

    println!("after the compaction: {:?}", after.candidates("user:17500")?);
    println!("a reader from before it still sees {:?}", before.candidates("user:17500")?);
    Ok(())
}
