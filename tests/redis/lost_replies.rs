//! Commands that take effect, and whose replies never arrive.

use std::io;

use segfilter::mutable::redis::delete;
use segfilter::scheme::Bytes;

use super::*;
use crate::wire::wire;

/// Sends every command twice, as a cluster client does when it gets no reply, with `meanwhile` in between.
fn resending(server: &Server, mut meanwhile: impl FnMut()) -> impl ConnectionLike {
    wire(server.connect(), move |connection, command| {
        connection.req_packed_command(command)?;
        meanwhile();
        connection.req_packed_command(command)
    })
}

#[test]
fn every_operation_can_be_sent_twice() {
    let server = Server::start("");
    let mut filter = filled(resending(&server, || ()), options(3));
    assert!(filter.insert("new").unwrap() && !filter.insert("new").unwrap());
    assert_eq!(filter.insert_batch(keys(0..500)).unwrap(), [false; 500]);
    assert_eq!(filter.count().unwrap(), 501);

    // A receipt has no room for an answer about each key.
    assert_fails(filter.insert_batch(keys(400..600)), "sent again");
    assert_holds_all(&mut filter);
    filter.clear().unwrap();
    assert!(filter.insert("new").unwrap());
    assert!(delete(resending(&server, || ()), "seen").unwrap());
    assert_eq!(server.run::<u64>("DBSIZE"), 0);
}

#[test]
fn a_resent_insert_is_new_however_busy_other_threads_are() {
    let server = Server::start("");
    let filter = filled(server.connect(), RedisOptions::new(20_000, 1e-9)).detach();
    let others = || {
        std::thread::scope(|scope| {
            for thread in 0..15 {
                let mut filter = filter.attach(server.connect());
                scope.spawn(move || {
                    (0..200).for_each(|key| _ = filter.insert(format!("{thread} {key}")).unwrap())
                });
            }
        })
    };
    assert!(filter.attach(resending(&server, others)).insert("mine").unwrap());
    assert_eq!(filter.attach(server.connect()).count().unwrap(), 3501);
}

#[test]
fn a_lost_reply_at_any_step_of_making_a_filter_leaves_it_whole_or_absent() {
    let server = Server::start("");
    filled(server.connect(), options(3));
    let mut published = 0;
    for step in 1.. {
        delete(server.connect(), "seen").unwrap();
        let (mut sent, mut user) = (0, None);
        let connection = wire(server.connect(), |connection, command| {
            let reply = connection.req_packed_command(command);
            sent += 1;
            if sent != step {
                return reply;
            }
            if command.windows(7).any(|word| word == b"publish") {
                user.insert(open(&server).unwrap()).insert_batch(keys(0..500)).unwrap();
            }
            Err(io::Error::from(io::ErrorKind::TimedOut).into())
        });
        let made = RedisBloom::<_, Bytes>::create(connection, "seen", options(3)).is_ok();
        if sent < step {
            break;
        }
        // The claim of a maker that did not hear of it stays until its lease ends.
        assert!(if made {
            server.run::<u64>("DBSIZE") == 3
        } else {
            server.run::<u64>("EXISTS seen:shard:1 seen:shard:2") == 0
        });
        if let Some(mut user) = user {
            assert!(made);
            assert_holds_all(&mut user);
            published += 1;
        }
    }
    assert_eq!(published, 1);
}
