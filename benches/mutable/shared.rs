//! `RedisBloom` beside a client that makes one round trip for each bit, over loopback.

use redis::{Commands, Connection};
use segfilter::mutable::redis::{RedisBloom, RedisOptions};
use segfilter::mutable::{BitStore, KeyBits, PARAMETERS_LEN, Shape, StoredBloom};
use segfilter::{Error, Result};

use crate::common::{at_least, race};
use crate::server::Server;
use crate::{SIZES, keys, passing};

const RATE: f64 = 1e-4;
const ROUNDS: usize = 9;
/// The keys in a round of each contestant, so that the rounds take about as long.
const BIT_BY_BIT: usize = 50;
const SINGLY: usize = 400;
const BATCHED: usize = 4000;
const BATCH: usize = 1000;

struct BitByBit {
    connection: Connection,
    bits: u64,
}

impl BitByBit {
    /// Whether all of each key's bits were set.
    fn each(
        &mut self,
        keys: KeyBits<'_>,
        command: fn(&mut Connection, usize) -> redis::RedisResult<bool>,
    ) -> Result<Vec<bool>> {
        let mut all_set = |key: &[u64]| {
            key.iter().try_fold(true, |all, &bit| Ok(all & command(&mut self.connection, bit as usize)?))
        };
        keys.map(&mut all_set)
            .collect::<redis::RedisResult<_>>()
            .map_err(|cause| Error::external("Redis", cause))
    }
}

impl BitStore for BitByBit {
    fn bits(&self) -> u64 {
        self.bits
    }
    fn keep_parameters(&mut self, proposed: [u8; PARAMETERS_LEN]) -> Result<[u8; PARAMETERS_LEN]> {
        let kept =
            self.connection.set_nx("parameters", &proposed).and_then(|()| self.connection.get("parameters"));
        kept.map_err(|cause| Error::external("Redis", cause))
    }
    fn set(&mut self, keys: KeyBits<'_>) -> Result<Vec<bool>> {
        let were_set = self.each(keys, |connection, bit| connection.setbit("bits", bit, true))?;
        Ok(were_set.into_iter().map(|all| !all).collect())
    }
    fn test(&mut self, keys: KeyBits<'_>) -> Result<Vec<bool>> {
        self.each(keys, |connection, bit| connection.getbit("bits", bit))
    }
    fn clear(&mut self) -> Result<()> {
        Err(Error::Unsupported("the benchmark does not clear".into()))
    }
    fn read(&mut self, _: &mut [u8]) -> Result<()> {
        Err(Error::Unsupported("the benchmark does not copy".into()))
    }
}

pub fn run() {
    let server = Server::start("");
    let fresh = keys(3, ROUNDS * BATCHED);
    for size in SIZES {
        server.run::<()>("FLUSHALL");
        let options = RedisOptions::new(size as u64, RATE);
        let mut singly = RedisBloom::create(server.connect(), "singly", options).unwrap();
        let mut batched = RedisBloom::create(server.connect(), "batched", options).unwrap();
        let mut probed = batched.attach(server.connect());
        let (ours, textbook) = (singly.shape(), Shape::new(size as u64, RATE).unwrap());
        let store = BitByBit { connection: server.connect(), bits: textbook.bits() };
        let mut peer = StoredBloom::new(textbook, store).unwrap();

        let [mut a, mut b, mut c, mut d] =
            [BIT_BY_BIT, SINGLY, BATCHED, BATCHED].map(|len| fresh.chunks(len));
        let times = race(
            ROUNDS,
            &mut [
                &mut || _ = passing(a.next().unwrap(), |key| peer.insert(key).unwrap()),
                &mut || _ = passing(b.next().unwrap(), |key| singly.insert(key).unwrap()),
                &mut || {
                    c.next().unwrap().chunks(BATCH).for_each(|batch| _ = batched.insert_batch(batch).unwrap())
                },
                &mut || {
                    for batch in d.next().unwrap().chunks(BATCH) {
                        assert!(!probed.may_contain_batch(batch).unwrap().contains(&false));
                    }
                },
            ],
        );
        let [per_bit, single, batch, probe] = [(0, BIT_BY_BIT), (1, SINGLY), (2, BATCHED), (3, BATCHED)]
            .map(|(at, len)| times[at] / len as f64 / 1e3);
        println!(
            "capacity {size}, µs a key: bit by bit {per_bit:.0}, insert {single:.1}, \
             in batches of {BATCH} insert {batch:.2} and probe {probe:.2}",
        );
        // Part of the gain is bought with memory, so say what is left without that part.
        let fewer = f64::from(ours.hashes()) / f64::from(textbook.hashes());
        println!(
            "  {} hashes for the peer's {}, in {:.3} times the bits; a peer with as few would give {:.1} and {:.1}",
            ours.hashes(),
            textbook.hashes(),
            ours.bits() as f64 / textbook.bits() as f64,
            fewer * per_bit / single,
            fewer * per_bit / batch,
        );
        at_least(
            format_args!("Redis insert over a round trip a bit, capacity {size}"),
            per_bit / single,
            6.0,
        );
        at_least(
            format_args!("Redis batched insert over a round trip a bit, capacity {size}"),
            per_bit / batch,
            50.0,
        );
    }
}
