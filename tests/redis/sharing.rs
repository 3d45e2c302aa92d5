//! Clients of one healthy server.

use std::assert_matches;
use std::cell::Cell;
use std::sync::Barrier;
use std::time::Duration;

use redis::{Client, Commands};
use segfilter::mutable::redis::delete;
use segfilter::mutable::{Bloom, Shape, StoredBloom};
use segfilter::scheme::{Bytes, Integers};
use segfilter::{Filter, Secret};

use super::*;
use crate::server::wait_until;
use crate::wire::wire;

#[test]
fn a_second_client_needs_only_the_name() {
    let server = Server::start("");
    let mut first = filled(server.connect(), options(3));
    let resp3 = Client::open(format!("{}/?protocol=resp3", server.url())).unwrap().get_connection().unwrap();
    let mut second = RedisBloom::open(resp3, "seen").unwrap();
    assert_eq!(second.shape(), first.shape());
    assert_holds_all(&mut second);
    assert_eq!(second.may_contain_batch(keys(500..1000)).unwrap(), [false; 500]);
    assert_eq!(second.insert_batch(["", "key-1", "new", "new"]).unwrap(), [true, false, true, false]);
    assert_eq!(second.insert_batch(keys(0..0)).unwrap(), [false; 0]);
    assert!(first.may_contain("").unwrap());
    assert_eq!(first.count().unwrap(), 502);
    assert_fails(RedisBloom::<_, Integers>::open(server.connect(), "seen"), "keys are bytes");
    assert_fails(RedisBloom::<_, Bytes>::open(server.connect(), "other"), "no filter named");

    second.clear().unwrap();
    assert!(first.is_empty().unwrap() && !first.may_contain("key-1").unwrap());
    assert!(first.insert("key-1").unwrap());
}

#[test]
fn it_answers_as_a_filter_in_memory_does_and_copies_down() {
    let server = Server::start("");
    for (name, capacity, shards) in [("one", 1000, 1), ("seven", 1000, 7), ("long", 2_000_000, 2)] {
        let options = RedisOptions::new(capacity, 0.01).shards(shards);
        let mut shared = RedisBloom::create(server.connect(), name, options).unwrap();
        let mut model = Bloom::with_shape(shared.shape()).unwrap();
        assert_eq!(shared.insert_batch(keys(0..3000)).unwrap(), model.insert_batch(keys(0..3000)));
        let asked = keys(2000..6000);
        assert_eq!(shared.may_contain_batch(&asked).unwrap(), model.may_contain_batch(&asked));
        assert_eq!(shared.expected_rate().unwrap() > 0.1, capacity < 3000);

        let block = shared.snapshot().unwrap().to_filter().unwrap().as_bytes().to_vec();
        let filter = Filter::new(block).unwrap();
        filter.verify_keys(keys(0..3000)).unwrap();
        assert_eq!(Bloom::from_filter(&filter).unwrap(), model);
    }
}

#[test]
fn every_number_of_hashes_and_length_of_batch_works() {
    let server = Server::start("");
    for (capacity, digits) in (1..=18).flat_map(|digits| [(1, digits), (9, digits), (900, digits.min(16))]) {
        let options = RedisOptions::new(capacity, 0.1_f64.powi(digits));
        let mut shared = RedisBloom::open_or_create(server.connect(), "seen", options).unwrap();
        let mut model = Bloom::with_shape(shared.shape()).unwrap();
        for batch in [0..1, 1..3, 2..7, 5..22].map(keys) {
            assert_eq!(shared.may_contain_batch(&batch).unwrap(), model.may_contain_batch(&batch));
            assert_eq!(shared.insert_batch(&batch).unwrap(), model.insert_batch(&batch));
        }
        assert_eq!(shared.snapshot().unwrap(), model);
        delete(server.connect(), "seen").unwrap();
    }
}

#[test]
fn of_sixteen_racing_clients_one_makes_the_filter_and_one_hears_new() {
    let (server, start) = (Server::start(""), Barrier::new(16));
    let client = || {
        let connection = server.connect();
        start.wait();
        let mut filter = RedisBloom::open_or_create(connection, "seen", options(5).random_secret()).unwrap();
        keys(0..100).iter().map(|key| filter.insert(key).unwrap()).collect::<Vec<_>>()
    };
    let heard = std::thread::scope(|scope| {
        [(); 16].map(|()| scope.spawn(client)).map(|thread| thread.join().unwrap())
    });
    for key in 0..100 {
        assert_eq!(heard.iter().filter(|answers| answers[key]).count(), 1);
    }
    assert_eq!(open(&server).unwrap().count().unwrap(), 100);
}

#[test]
fn threads_share_a_detached_filter_and_a_pool() {
    let server = Server::start("");
    let pool = r2d2::Pool::builder().max_size(2).build(Client::open(server.url()).unwrap()).unwrap();
    let filter = RedisBloom::create(pool.get().unwrap(), "seen", options(2)).unwrap().detach();
    std::thread::scope(|scope| {
        for part in 0..5 {
            let (filter, pool) = (&filter, &pool);
            scope.spawn(move || {
                filter.attach(pool.get().unwrap()).insert_batch(keys(100 * part..100 * part + 100)).unwrap()
            });
        }
    });
    assert_holds_all(&mut filter.attach(&mut server.connect()));
}

#[test]
fn an_operation_is_one_round_trip_and_a_batch_one_a_shard() {
    let server = Server::start("");
    let mut filter = filled(server.connect(), options(4));
    assert_holds_all(&mut filter);
    let sent = Cell::new(0);
    let mut connection = wire(server.connect(), |connection, command| {
        sent.set(sent.get() + 1);
        connection.req_packed_command(command)
    });
    let mut trips = |operation: fn(&mut RedisBloom<&mut _>)| {
        operation(&mut filter.attach(&mut connection));
        sent.take()
    };
    assert_eq!(trips(|filter| assert!(filter.insert("new").unwrap())), 1);
    assert_eq!(trips(|filter| assert!(filter.may_contain("new").unwrap())), 1);
    assert_eq!(trips(|filter| drop(filter.insert_batch(keys(0..3000)).unwrap())), 4);
    assert_eq!(trips(|filter| assert_holds_all(filter)), 4);
}

#[test]
fn expiry_covers_every_shard_and_outlasts_inserts_and_clears() {
    let (server, hour) = (Server::start(""), Duration::from_secs(3600));
    let expiring = || {
        let names: Vec<String> = server.run("KEYS *");
        names.iter().filter(|name| server.run::<i64>(&format!("TTL {name}")) > 3000).count()
    };
    let mut filter = filled(server.connect(), options(4).expire_in(hour));
    assert_eq!(expiring(), 4);
    filter.clear().unwrap();
    assert_eq!(expiring(), 4);
    assert!(filter.time_to_live().unwrap().is_some_and(|left| left > hour / 2 && left <= hour));
    filter.expire_in(None).unwrap();
    filter.clear().unwrap();
    assert_eq!((expiring(), filter.time_to_live().unwrap()), (0, None));
    for refused in [Duration::ZERO, Duration::MAX] {
        assert_fails(filter.expire_in(refused), "an expiry must be");
    }

    filter.expire_in(Duration::from_millis(20)).unwrap();
    wait_until("the shards to expire", || server.run::<Vec<String>>("KEYS *").is_empty());
    assert_fails(filter.may_contain("key-1"), "is gone");
    assert_fails(filter.insert("key-1"), "is gone");
    assert!(server.run::<Vec<String>>("KEYS *").is_empty());
}

#[test]
fn a_secret_is_shared_and_never_shown() {
    let (server, secret) = (Server::start(""), Secret::new(*b"sixteen  secrets"));
    let keyed = options(2).secret(secret);
    let made = filled(server.connect(), keyed);
    let mut opened = open(&server).unwrap();
    assert_holds_all(&mut opened);
    let mut model = Bloom::keyed(made.shape(), secret).unwrap();
    model.extend(keys(0..500));
    assert_eq!(opened.snapshot().unwrap(), model);

    let reopen = |options| RedisBloom::<_, Bytes>::open_or_create(server.connect(), "seen", options);
    assert_fails(reopen(options(2)), "is keyed");
    let refusal = reopen(options(2).secret(Secret::new([1; 16]))).unwrap_err();
    let shown = format!("{opened:?} {keyed:?} {refusal} {refusal:?}");
    assert!(shown.contains("another secret") && !shown.contains("sixteen") && !shown.contains("115, 105"));
}

#[test]
fn the_slow_log_never_shows_the_secret() {
    let server = Server::start("--slowlog-log-slower-than 0 --slowlog-max-len 10000");
    let mut filter = filled(server.connect(), options(2).secret(Secret::new(*b"sixteen  secrets")));
    assert_holds_all(&mut open(&server).unwrap());
    filter.clear().unwrap();
    let log = format!("{:?}", server.run::<redis::Value>("SLOWLOG GET -1"));
    // An argument prints as text or as numbers.
    assert!(log.contains("publish") && log.contains("clear"));
    assert!(!log.contains("sixteen") && !log.contains("115, 105, 120, 116"));
}

#[test]
fn its_store_cannot_be_opened_under_other_parameters() {
    let server = Server::start("");
    let filter = filled(server.connect(), options(1).random_secret());
    assert_fails(StoredBloom::<_, Bytes>::new(filter.shape(), filter.into_store()), "is keyed");
}

#[test]
fn what_exists_is_never_overwritten() {
    let server = Server::start("");
    let create = |name, options| RedisBloom::<_, Bytes>::create(server.connect(), name, options);
    let reopen = |name, options| RedisBloom::<_, Bytes>::open_or_create(server.connect(), name, options);
    let mut filter = filled(server.connect(), options(2));
    assert_matches!(create("seen", options(2)), Err(segfilter::Error::AlreadyExists(_)));
    for other in [options(3), RedisOptions::new(2001, 1e-6), RedisOptions::new(2000, 1e-5)] {
        assert_fails(reopen("seen", other), "other parameters");
    }
    assert_fails(reopen("seen:shard:1", options(1)), "something else");
    assert_holds_all(&mut filter);

    server.run::<()>("MSET text hello mine:shard:2 hello");
    server.run::<()>("RPUSH list hello");
    for name in ["text", "list"] {
        assert_fails(reopen(name, options(1)), "something else");
        assert_fails(delete(server.connect(), name), "something else");
    }
    assert_fails(create("mine", options(4)), "something else");
    assert!(delete(server.connect(), "seen").unwrap() && !delete(server.connect(), "seen").unwrap());
    let mut left: Vec<String> = server.connect().keys("*").unwrap();
    left.sort();
    assert_eq!(left, ["list", "mine:shard:2", "text"]);
}

#[test]
fn large_filters_are_sharded_and_bad_options_refused() {
    let billion = RedisOptions::new(1_000_000_000, 0.01);
    let shape = billion.shape().unwrap();
    assert_eq!(shape.shards(), 74);
    assert!(shape.bytes() < Shape::new(1_000_000_000, 0.01).unwrap().bytes() * 103 / 100);
    assert_fails(billion.shards(2).shape(), "512 MiB");
    assert_fails(billion.shards(0).shape(), "shards");
    assert_fails(RedisOptions::new(0, 0.01).shape(), "capacity");
    assert_fails(RedisOptions::new(10, f64::NAN).shape(), "rate");

    let server = Server::start("");
    let mut filter = filled(server.connect(), RedisOptions::new(30_000_000, 0.01));
    assert_eq!(server.run::<u64>("DBSIZE"), 3);
    assert_holds_all(&mut filter);
}
