//! Whatever goes wrong on the server is an error, never "absent".

use std::assert_matches;
use std::time::Duration;

use redis::{Client, Commands};
use segfilter::Error;
use segfilter::mutable::redis::delete;
use segfilter::scheme::Bytes;

use super::*;
use crate::server::wait_until;

/// Every key is found or is an error. Returns how many are errors.
#[track_caller]
pub fn errors_among_keys(filter: &mut RedisBloom<impl ConnectionLike>) -> usize {
    let answers: Vec<_> = keys(0..100).iter().map(|key| filter.may_contain(key).ok()).collect();
    assert!(!answers.contains(&Some(false)), "a key is lost");
    answers.iter().filter(|answer| answer.is_none()).count()
}

#[test]
fn a_lost_shard_is_an_error_and_is_not_made_again() {
    let server = Server::start("");
    for key in ["seen", "seen:shard:2"] {
        let mut filter = filled(server.connect(), options(4));
        server.run::<()>(&format!("DEL {key}"));
        assert_fails(filter.insert_batch(keys(0..100)), "is gone");
        assert_fails(filter.may_contain_batch(keys(0..100)), "is gone");
        assert_fails(filter.count(), "is gone");
        assert_fails(filter.snapshot(), "is gone");
        assert!((10..50).contains(&errors_among_keys(&mut filter)));
        let reopened = RedisBloom::open_or_create(server.connect(), "seen", options(4));
        assert_fails(reopened.and_then(|mut filter| filter.may_contain_batch(keys(0..100))), "damaged");
        assert_eq!(server.run::<u64>("DBSIZE"), 3);
        assert!(delete(server.connect(), "seen").unwrap());
        assert_eq!(server.run::<u64>("DBSIZE"), 0);
    }
}

#[test]
fn eviction_is_an_error() {
    let server = Server::start("--maxmemory-policy allkeys-random");
    let mut filter = filled(server.connect(), RedisOptions::new(8_000_000, 0.01).shards(8));
    server.run::<()>("CONFIG SET maxmemory 6mb");
    wait_until("an eviction", || server.run::<u64>("DBSIZE") < 8);
    assert!(errors_among_keys(&mut filter) > 0);
}

#[test]
fn a_full_server_still_serves_its_filters_and_keeps_no_half_of_a_new_one() {
    let server = Server::start("--maxmemory 8mb");
    let mut filter = filled(server.connect(), options(2));
    let large = RedisOptions::new(20_000_000, 0.01).shards(12);
    assert_fails(RedisBloom::<_, Bytes>::create(server.connect(), "large", large), "maxmemory");
    assert_eq!(server.run::<u64>("DBSIZE"), 2);
    server.run::<()>("CONFIG SET maxmemory 1");
    assert!(filter.insert("new").unwrap());
    assert_holds_all(&mut filter);
}

#[test]
fn a_filter_made_again_is_an_error_for_old_clients() {
    let server = Server::start("");
    for again in [options(4), options(1), RedisOptions::new(50, 0.1).shards(6)] {
        let mut old = filled(server.connect(), options(4));
        delete(server.connect(), "seen").unwrap();
        let mut new = RedisBloom::<_, Bytes>::create(server.connect(), "seen", again).unwrap();
        assert_eq!(errors_among_keys(&mut old), 100);
        assert!(old.insert_batch(keys(0..100)).is_err() && old.clear().is_err() && old.count().is_err());
        assert!(new.snapshot().unwrap().is_empty());
        delete(server.connect(), "seen").unwrap();
    }
}

#[test]
fn a_changed_or_cut_value_is_an_error() {
    let server = Server::start("");
    let (mut filter, mut raw) = (filled(server.connect(), options(1)), server.connect());
    let whole: Vec<u8> = raw.get("seen").unwrap();
    let trailer = whole.len() - 72;
    for at in trailer..trailer + 64 {
        let mut value = whole.clone();
        value[at] ^= 1 << (at % 8);
        raw.set::<_, _, ()>("seen", value).unwrap();
        assert!(open(&server).is_err(), "byte {at}");
        // An open filter has its own copy of the secret, which the last 16 of these bytes hold.
        assert_eq!(filter.may_contain("key-1").ok(), (at >= trailer + 48).then_some(true));
    }
    for len in [0, 1, 71, 72, trailer, whole.len() - 1] {
        raw.set::<_, _, ()>("seen", &whole[..len]).unwrap();
        assert!(open(&server).is_err() && filter.may_contain("key-1").is_err());
    }
}

#[test]
fn mutated_parameters_with_a_good_checksum_never_panic() {
    let server = Server::start("");
    let (_filter, mut raw) = (filled(server.connect(), options(1)), server.connect());
    let whole: Vec<u8> = raw.get("seen").unwrap();
    let (trailer, mut opened) = (whole.len() - 72, 0);
    for seed in 0..600_u64 {
        let noise = segfilter::KeyHash::of(seed).to_bits();
        let mut value = whole.clone();
        let end = &mut value[trailer..];
        end[4 + noise as usize % 40] = [0, 1, 2, 3, 0xFF, (noise >> 56) as u8][(noise >> 32) as usize % 6];
        let fingerprint = siphasher::sip::SipHasher24::new().hash(b"segfilter fingerprint");
        let checksum = crc32fast::hash(&[&end[..44], &fingerprint.to_le_bytes()].concat());
        end[44..48].copy_from_slice(&checksum.to_le_bytes());
        raw.set::<_, _, ()>("seen", value).unwrap();
        if let Ok(mut filter) = RedisBloom::<_, Bytes>::open(&mut raw, "seen") {
            opened += 1;
            if filter.insert("new").is_ok() {
                assert!(filter.may_contain("new").unwrap());
            }
        }
    }
    assert!((100..500).contains(&opened), "{opened}");
}

#[test]
fn a_restart_is_an_error_until_the_client_reconnects() {
    for (settings, durable) in [("--appendonly yes --appendfsync always", true), ("", false)] {
        let mut server = Server::start(settings);
        let mut filter = filled(server.connect(), options(3));
        server.restart();
        assert_matches!(filter.may_contain("key-1"), Err(Error::External { system: "Redis", .. }));
        let mut filter = filter.attach(server.connect());
        assert_eq!(errors_among_keys(&mut filter), if durable { 0 } else { 100 });
        assert_eq!(filter.count().ok(), durable.then_some(500));
    }
}

#[test]
fn a_late_reply_is_not_taken_for_the_next_one() {
    let server = Server::start("");
    let mut filter = filled(server.connect(), options(1));
    assert_holds_all(&mut filter);
    let mut connection = server.connect();
    connection.set_read_timeout(Some(Duration::from_millis(20))).unwrap();
    server.run::<()>("CLIENT PAUSE 600000 WRITE");
    assert!(filter.attach(&mut connection).insert("absent").is_err());
    server.run::<()>("CLIENT UNPAUSE");
    connection.set_read_timeout(None).unwrap();
    assert_ne!(filter.attach(&mut connection).may_contain("key-1").ok(), Some(false));
}

#[test]
fn a_replica_is_refused_until_it_is_promoted() {
    let primary = Server::start("--repl-diskless-sync-delay 0");
    let replica = Server::start(&format!("--replica-read-only no --replicaof 127.0.0.1 {}", primary.port));
    wait_until("the replica", || replica.run::<String>("INFO replication").contains("master_link_status:up"));
    let filter = filled(primary.connect(), options(2));
    primary.run::<()>("SET replicated yes");
    wait_until("replication", || replica.run("EXISTS replicated"));
    let mut filter = filter.attach(replica.connect());
    assert_eq!(errors_among_keys(&mut filter), 100);
    assert_fails(open(&replica), "replica");
    replica.run::<()>("REPLICAOF NO ONE");
    filter.accept_loss().unwrap();
    assert_holds_all(&mut filter);
    assert_eq!(filter.count().unwrap(), 500);
}

#[test]
fn a_server_that_refuses_writes_still_answers_probes() {
    let server = Server::start("");
    let mut filter = filled(server.connect(), options(2));
    let mut assert_only_reads = |refusal| {
        assert_fails(filter.insert("new"), refusal);
        let mut reader = open(&server).unwrap();
        assert_holds_all(&mut reader);
        assert_eq!(reader.count().unwrap(), 500);
        assert!(reader.snapshot().unwrap().may_contain("key-1"));
    };
    server.run::<()>("CONFIG SET min-replicas-to-write 1");
    assert_only_reads("NOREPLICAS");
    server.run::<()>("CONFIG SET min-replicas-to-write 0");

    // A snapshot cannot be renamed over a folder.
    let (_, folder): (String, String) = server.run("CONFIG GET dir");
    std::fs::create_dir(format!("{folder}/dump.rdb")).unwrap();
    server.connect().req_command(redis::cmd("CONFIG").arg("SET").arg("save").arg("3600 1")).unwrap();
    server.run::<()>("BGSAVE");
    wait_until("the snapshot to fail", || server.info("rdb_last_bgsave_status") == "err");
    assert_only_reads("MISCONF");
}

#[test]
fn a_damaged_stamp_never_panics_or_loses_a_key() {
    let server = Server::start("");
    let (filter, mut raw) = (filled(server.connect(), options(1)), server.connect());
    let whole: Vec<u8> = raw.get("seen").unwrap();
    for bit in 0..48 * 8 {
        let mut value = whole.clone();
        value[whole.len() - 120 + bit / 8] ^= 1 << (bit % 8);
        raw.set::<_, _, ()>("seen", value).unwrap();
        let mut filter = filter.attach(&mut raw);
        assert_ne!(filter.may_contain("key-1").ok(), Some(false));
        filter.accept_loss().unwrap();
        assert!(filter.may_contain("key-1").unwrap());
    }
}

#[test]
fn a_missing_password_is_an_error() {
    let server = Server::start("");
    let filter = filled(server.connect(), options(1));
    let anonymous = Client::open(("127.0.0.1", server.port)).unwrap();
    assert_fails(filter.attach(anonymous).may_contain("key-1"), "Redis");
}
