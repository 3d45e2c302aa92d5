//! Restarts and failovers that lose inserts, and changes of a server's ids that lose none.

use std::assert_matches;

use redis::Commands;
use segfilter::Error;
use segfilter::mutable::redis::delete;

use super::*;
use crate::failures::errors_among_keys;
use crate::server::wait_until;

pub const LOSS: &str = "may have lost inserts";
const QUICK_SYNC: &str = "--repl-diskless-sync-delay 0";

/// A server that has gone back to before `keys(0..500)` were inserted, and a client that inserted none.
fn rolled_back() -> (Server, RedisBloom<Connection>) {
    let mut server = Server::start("");
    let mut filter = RedisBloom::create(server.connect(), "seen", options(3)).unwrap();
    server.run::<()>("SAVE");
    filter.insert_batch(keys(0..500)).unwrap();
    server.restart();
    let filter = open(&server).unwrap();
    (server, filter)
}

fn follow(replica: &Server, primary: &Server) {
    replica.run::<()>(&format!("REPLICAOF 127.0.0.1 {}", primary.port));
    wait_until("the replica", || replica.info("master_link_status") == "up");
}

#[test]
fn a_restart_from_a_snapshot_is_an_error_for_every_call_until_it_is_accepted() {
    let (server, mut filter) = rolled_back();
    assert_eq!(errors_among_keys(&mut filter), 100);
    assert_matches!(filter.may_contain_batch(keys(0..500)), Err(Error::Damaged(_)));
    assert_fails(filter.insert("key-1"), LOSS);
    assert_fails(filter.is_empty(), LOSS);
    assert_fails(filter.snapshot(), LOSS);
    let mut other = RedisBloom::open_or_create(server.connect(), "seen", options(3)).unwrap();
    assert_eq!(errors_among_keys(&mut other), 100);
    assert!(other.may_have_lost_keys().unwrap());

    filter.accept_loss().unwrap();
    assert!(!other.may_have_lost_keys().unwrap());
    assert!(other.insert("key-1").unwrap());
}

#[test]
fn nobody_hears_absent_during_a_refill_or_after_one_that_failed() {
    let (server, mut filter) = rolled_back();
    let mut other = open(&server).unwrap();
    let failed = filter.refill(|filter| {
        filter.insert_batch(keys(0..50))?;
        Err(Error::Invalid("the source failed".into()))
    });
    assert_fails(failed, "the source failed");
    assert_eq!(errors_among_keys(&mut filter), 100);

    let refilled = filter.refill(|filter| {
        assert_eq!((errors_among_keys(filter), errors_among_keys(&mut other)), (100, 100));
        filter.insert_batch(keys(0..500)).map(drop)
    });
    refilled.unwrap();
    assert_holds_all(&mut other);
}

#[test]
fn a_second_loss_during_a_refill_fails_it() {
    let (mut server, filter) = rolled_back();
    // A client makes a new connection for each command, and so outlives the restart.
    let refilled = filter.attach(redis::Client::open(server.url()).unwrap()).refill(|filter| {
        server.run::<()>("SAVE");
        filter.insert_batch(keys(0..500))?;
        server.restart();
        Ok::<_, Error>(())
    });
    assert_fails(refilled, LOSS);
    assert_eq!(errors_among_keys(&mut open(&server).unwrap()), 100);
}

#[test]
fn clearing_or_deleting_ends_the_error() {
    let (_server, mut filter) = rolled_back();
    assert!(filter.may_have_lost_keys().unwrap());
    filter.clear().unwrap();
    assert!(filter.is_empty().unwrap());
    assert!(delete(rolled_back().0.connect(), "seen").unwrap());
}

#[test]
fn only_a_server_that_syncs_every_write_is_trusted_after_a_restart() {
    for (fsync, errors) in [("always", 0), ("everysec", 100), ("always --no-appendfsync-on-rewrite yes", 100)]
    {
        let mut server = Server::start(&format!("--appendonly yes --appendfsync {fsync}"));
        filled(server.connect(), options(2));
        server.restart();
        assert_eq!(errors_among_keys(&mut open(&server).unwrap()), errors, "{fsync}");
    }
}

#[test]
fn a_failover_is_an_error_and_so_is_going_back_to_the_first_primary() {
    for go_back in [false, true] {
        let settings = format!("{QUICK_SYNC} --appendonly yes --appendfsync always");
        let [primary, replica] = [(); 2].map(|()| Server::start(&settings));
        let mut filter = RedisBloom::create(primary.connect(), "seen", options(2)).unwrap();
        follow(&replica, &primary);
        replica.run::<()>("REPLICAOF NO ONE");
        filter.insert_batch(keys(0..500)).unwrap();
        if go_back {
            follow(&primary, &replica);
            primary.run::<()>("REPLICAOF NO ONE");
        }
        assert_eq!(errors_among_keys(&mut open(if go_back { &primary } else { &replica }).unwrap()), 100);
    }
}

#[test]
fn a_count_that_falls_is_an_error_for_every_client() {
    let server = Server::start("");
    let (mut filter, mut raw) =
        (RedisBloom::create(server.connect(), "seen", options(1)).unwrap(), server.connect());
    let backup: Vec<u8> = raw.get("seen").unwrap();
    filter.insert_batch(keys(0..500)).unwrap();
    raw.set::<_, _, ()>("seen", backup).unwrap();
    assert_eq!(errors_among_keys(&mut filter), 100);
    assert_eq!(errors_among_keys(&mut open(&server).unwrap()), 100);
    open(&server).unwrap().accept_loss().unwrap();
    assert!(filter.insert("key-1").unwrap());
}

#[test]
fn replicas_that_come_and_go_raise_no_alarm() {
    let (primary, replica) =
        (Server::start(&format!("{QUICK_SYNC} --repl-backlog-ttl 1")), Server::start(""));
    let mut filter = filled(primary.connect(), options(2));
    let alone = primary.info("master_replid");
    follow(&replica, &primary);
    let followed = primary.info("master_replid");
    assert_ne!(alone, followed);
    assert_holds_all(&mut filter);

    drop(replica);
    wait_until("the backlog to be freed", || primary.info("master_replid") != followed);
    // The new stamp cannot even be written.
    primary.run::<()>("CONFIG SET min-replicas-to-write 1");
    assert_holds_all(&mut open(&primary).unwrap());
    primary.run::<()>("CONFIG SET min-replicas-to-write 0");
    assert!(filter.insert("new").unwrap());

    for command in ["SAVE", "CONFIG RESETSTAT", "SCRIPT FLUSH"] {
        primary.run::<()>(command);
        assert_holds_all(&mut filter);
    }
    open(&primary).unwrap().clear().unwrap();
    assert!(filter.insert("new").unwrap());
}
