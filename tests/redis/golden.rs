//! Shards as each version stores them. `formats/bloom.md` describes the files.

use redis::Commands;
use segfilter::Secret;

use super::*;
use crate::lost_writes::LOSS;

const KEYS: [&str; 2] = ["seen", "seen:shard:1"];

fn golden(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/formats/golden/redis/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn store(server: &Server, version: u32, shard: usize) {
    let value = golden(&format!("v{version}-shard-{shard}.bin"));
    server.connect().set_ex::<_, _, ()>(KEYS[shard], value, 3600).unwrap();
}

fn assert_is_golden(filter: &mut RedisBloom<Connection>) {
    assert_eq!(filter.may_contain_batch(keys(0..100)).unwrap(), [true; 100]);
    let passing = keys(1000..3000).into_iter().filter(|key| filter.may_contain(key).unwrap());
    assert_eq!(passing.map(|key| key + "\n").collect::<String>().as_bytes(), golden("false-positives.txt"));
    assert_eq!(filter.count().unwrap(), 99);
    assert!(filter.time_to_live().unwrap().is_some());
}

#[test]
fn version_1_opens_whole_and_is_watched_from_then_on() {
    let mut server = Server::start("");
    (0..2).for_each(|shard| store(&server, 1, shard));
    std::thread::scope(|scope| {
        (0..4).for_each(|_| _ = scope.spawn(|| assert_is_golden(&mut open(&server).unwrap())));
    });
    // As an upgrade that was cut short leaves it.
    store(&server, 1, 0);
    let options = RedisOptions::new(100, 0.01).shards(2).secret(Secret::new(*b"sixteen  secrets"));
    let mut filter = RedisBloom::open_or_create(server.connect(), "seen", options).unwrap();
    assert_is_golden(&mut filter);

    server.run::<()>("SAVE");
    assert!(filter.insert("new").unwrap());
    server.restart();
    assert_fails(open(&server).unwrap().may_contain("new"), LOSS);
}

#[test]
fn version_1_can_be_deleted_but_not_a_value_that_only_shares_its_magic() {
    let server = Server::start("");
    (0..2).for_each(|shard| store(&server, 1, shard));
    assert!(segfilter::mutable::redis::delete(server.connect(), "seen").unwrap());
    assert_eq!(server.run::<u64>("DBSIZE"), 0);
    server.run::<()>(&format!("SET seen {:x<72}", "SEGR"));
    assert_fails(segfilter::mutable::redis::delete(server.connect(), "seen"), "something else");
}

#[test]
fn version_2_from_another_server_opens_once_that_is_accepted() {
    let server = Server::start("");
    (0..2).for_each(|shard| store(&server, 2, shard));
    let mut filter = open(&server).unwrap();
    assert_fails(filter.may_contain("key-1"), LOSS);
    filter.accept_loss().unwrap();
    assert_is_golden(&mut filter);
}
