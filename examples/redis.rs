//! Two workers deduplicate orders through one filter in Redis, which is then copied down to a file.
//!
//! ```text
//! cargo run --features redis --example redis -- redis://:PASSWORD@HOST:PORT
//! ```

use std::time::Duration;

use segfilter::Filter;
use segfilter::mutable::redis::{RedisBloom, RedisOptions, delete};

type Failure = Box<dyn std::error::Error + Send + Sync>;

const NAME: &str = "segfilter-example";

fn main() -> Result<(), Failure> {
    let url = std::env::args().nth(1).ok_or("give the server's URL, such as redis://127.0.0.1:6379")?;
    let client = redis::Client::open(url)?;

    // Customers choose the order ids, so hash them under a secret.
    let options = RedisOptions::new(100_000, 1e-4).random_secret().expire_in(Duration::from_secs(60));
    let mut seen: RedisBloom<_> = RedisBloom::create(client.get_connection()?, NAME, options)?;

    let work = |orders: std::ops::Range<u32>| -> Result<usize, Failure> {
        // As another process would: the name is all that it needs.
        let mut seen = RedisBloom::open(client.get_connection()?, NAME)?;
        let new = seen.insert_batch(orders.map(|id| format!("order:{id}")))?;
        Ok(new.into_iter().filter(|&new| new).count())
    };
    let (first, second) = std::thread::scope(|scope| {
        let other = scope.spawn(|| work(0..600));
        (work(400..1000), other.join().expect("the worker does not panic"))
    });
    println!("the workers took {} and {} of {} distinct orders", first?, second?, seen.count()?);

    let folder = tempfile::tempdir()?;
    let path = folder.path().join("orders.segf");
    seen.snapshot()?.save(&path)?;
    println!("the copy may contain order:17: {}", Filter::load(&path)?.may_contain("order:17"));

    delete(client.get_connection()?, NAME)?;
    Ok(())
}
