//! Shared filters against real servers. `redis-server` must be on the path.
#![cfg(feature = "redis")]

mod cluster;
mod failures;
mod golden;
mod lost_replies;
mod lost_writes;
mod server;
mod sharing;
mod wire;

use redis::{Connection, ConnectionLike};
use segfilter::mutable::redis::{RedisBloom, RedisOptions};
use server::Server;

fn keys(range: std::ops::Range<u32>) -> Vec<String> {
    range.map(|index| format!("key-{index}")).collect()
}

fn options(shards: u32) -> RedisOptions {
    RedisOptions::new(2000, 1e-6).shards(shards)
}

/// The filter "seen", holding `keys(0..500)`.
fn filled<C: ConnectionLike>(connection: C, options: RedisOptions) -> RedisBloom<C> {
    let mut filter = RedisBloom::create(connection, "seen", options).unwrap();
    assert_eq!(filter.insert_batch(keys(0..500)).unwrap(), [true; 500]);
    filter
}

fn open(server: &Server) -> segfilter::Result<RedisBloom<Connection>> {
    RedisBloom::open(server.connect(), "seen")
}

#[track_caller]
fn assert_holds_all(filter: &mut RedisBloom<impl ConnectionLike>) {
    assert_eq!(filter.may_contain_batch(keys(0..500)).unwrap(), [true; 500]);
}

#[track_caller]
fn assert_fails<T>(result: segfilter::Result<T>, cause: &str) {
    let message = result.err().expect("it must fail").to_string();
    assert!(message.contains(cause), "{message:?} does not say {cause:?}");
}
