//! The Lua that makes each operation one atomic round trip.
//!
//! Scripts that only read say `no-writes`, so that they run while the server refuses writes. They are still
//! sent with `EVALSHA` and not `EVALSHA_RO`, which a cluster client may route to a replica.

use std::sync::LazyLock;

use redis::{Cmd, ConnectionLike, ErrorKind, FromRedisValue, RedisError, RedisResult, ServerErrorKind};

use crate::error::Error;

/// Lets all that adds no data go on while the server is out of memory.
const ADDS_NO_DATA: &str = "#!lua flags=allow-oom\n";
const ONLY_READS: &str = "#!lua flags=no-writes\n";
const PRIMARY: &str = include_str!("lua/primary.lua");
const CONTINUITY: &str = include_str!("lua/continuity.lua");
const GUARD: &str = include_str!("lua/guard.lua");
/// A bit takes five of the 250 registers that a Lua function has.
const MOST_BITS_IN_A_CALL: u32 = 48;

pub(super) static CREATE: LazyLock<Script> =
    LazyLock::new(|| Script::new(&["#!lua\n", PRIMARY, include_str!("lua/create.lua")]));
pub(super) static PEEK: LazyLock<Script> =
    LazyLock::new(|| Script::new(&[ONLY_READS, PRIMARY, include_str!("lua/peek.lua")]));
pub(super) static SURVEY: LazyLock<Script> =
    LazyLock::new(|| Script::new(&[ONLY_READS, PRIMARY, include_str!("lua/survey.lua")]));
pub(super) static MANAGE: LazyLock<Script> =
    LazyLock::new(|| Script::new(&[ADDS_NO_DATA, PRIMARY, GUARD, include_str!("lua/manage.lua")]));
/// Replies with the shard's stamp and trailer.
pub(super) static ENDING: LazyLock<Script> =
    LazyLock::new(|| Script::new(&[ONLY_READS, PRIMARY, GUARD, "return ending"]));
/// Replies with the shard's bytes from the first offset given to the second.
pub(super) static READ: LazyLock<Script> = LazyLock::new(|| {
    let read = "return reply(redis.call('GETRANGE', shard, ARGV[3], ARGV[4]))";
    Script::new(&[ONLY_READS, PRIMARY, GUARD, CONTINUITY, read])
});

/// Tests the bits of keys, and may set them.
///
/// The server spends most of its time on passing arguments. So the script spells out `BITFIELD`'s constant
/// ones for this number of hashes, and the offsets come packed, which together save a third of it.
pub(super) struct Visitor {
    pub script: Script,
    pub writes: bool,
    keys_in_a_group: usize,
}

impl Visitor {
    pub fn new(hashes: u32, writing: bool) -> Self {
        let (command, before, after) =
            if writing { ("BITFIELD", "'SET','u1',", ",'1'") } else { ("BITFIELD_RO", "'GET','u1',", "") };
        let function = |name: &str, bits: u32| {
            let list = |before, after| {
                (0..bits).map(|bit| format!("{before}o{bit}{after}")).collect::<Vec<_>>().join(",")
            };
            let (offsets, operations) = (list("", ""), list(before, after));
            format!(
                "local function {name}({offsets}) return redis.call('{command}',shard,{operations}) end\n"
            )
        };
        let keys_in_a_group = (MOST_BITS_IN_A_CALL / hashes).max(1);
        let script = Script::new(&[
            if writing { ADDS_NO_DATA } else { ONLY_READS },
            PRIMARY,
            GUARD,
            CONTINUITY,
            &format!("local hashes = {hashes}\n"),
            &function("visit_one", hashes),
            &function("visit_several", hashes * keys_in_a_group),
            include_str!("lua/bits.lua"),
            if writing { include_str!("lua/insert.lua") } else { "return reply(visit_keys(3))" },
        ]);
        Self { script, writes: writing, keys_in_a_group: keys_in_a_group as usize }
    }

    /// Appends the keys of a shard that starts at `first_bit`.
    pub fn add_keys<'a>(&self, command: &'a mut Cmd, keys: &[&[u64]], first_bit: u64) -> &'a mut Cmd {
        let (groups, mut packed) = (keys.chunks_exact(self.keys_in_a_group), Vec::with_capacity(1024));
        let singles = groups.remainder().chunks(1);
        command.arg(groups.len());
        for keys in groups.chain(singles) {
            packed.clear();
            // Redis numbers a byte's bits from the top, and a block from the bottom.
            keys.iter().copied().flatten().for_each(|position| pack(&mut packed, (position - first_bit) ^ 7));
            command.arg(&packed[..]);
        }
        command
    }
}

/// Appends a MessagePack string of decimal digits, which the server need not format as it would a number.
fn pack(packed: &mut Vec<u8>, mut offset: u64) {
    const SHORT_STRING: u8 = 0xA0;
    let digits = offset.checked_ilog10().unwrap_or(0) as usize + 1;
    packed.resize(packed.len() + 1 + digits, SHORT_STRING + digits as u8);
    for digit in packed.iter_mut().rev().take(digits) {
        (*digit, offset) = (b'0' + (offset % 10) as u8, offset / 10);
    }
}

pub(super) fn external(cause: RedisError) -> Error {
    Error::external("Redis", cause)
}

pub(super) struct Script {
    source: String,
    hash: String,
}

impl Script {
    fn new(parts: &[&str]) -> Self {
        let source = parts.concat();
        Self { hash: redis::Script::new(&source).get_hash().into(), source }
    }

    /// Runs on the server that has `key`. One that lacks the script is sent it, and no other is, so a
    /// cluster's other nodes need not be up.
    pub fn run<T: FromRedisValue>(
        &self,
        connection: &mut dyn ConnectionLike,
        key: &str,
        arguments: impl Fn(&mut Cmd) -> &mut Cmd,
    ) -> RedisResult<T> {
        let mut send = |command, script: &str| {
            arguments(redis::cmd(command).arg(script).arg(1).arg(key)).query(connection)
        };
        match send("EVALSHA", &self.hash) {
            Err(error) if error.kind() == ErrorKind::Server(ServerErrorKind::NoScript) => {
                send("EVAL", &self.source)
            }
            reply => reply,
        }
    }
}
