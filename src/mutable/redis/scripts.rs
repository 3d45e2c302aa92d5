//! The Lua that makes each operation one atomic round trip.
//!
//! No script declares `no-writes`, not even those that only read. So a cluster routes them to
//! primaries, and a replica, which may lag, refuses them.

use std::sync::LazyLock;

use redis::{Cmd, ConnectionLike, ErrorKind, FromRedisValue, RedisResult, ServerErrorKind};

pub(super) struct Script {
    source: &'static str,
    hash: LazyLock<String>,
}

macro_rules! script {
    ($name:ident = $($part:expr),*) => {
        pub(super) static $name: Script = Script {
            source: concat!($($part),*),
            hash: LazyLock::new(|| redis::Script::new($name.source).get_hash().into()),
        };
    };
}

// `allow-oom` lets all that adds no data go on while the server is out of memory.
script!(CREATE = "#!lua\n", include_str!("create.lua"));
script!(PEEK = "#!lua flags=allow-oom\n", include_str!("peek.lua"));
script!(MANAGE = "#!lua flags=allow-oom\n", include_str!("guard.lua"), include_str!("manage.lua"));
script!(
    SET = "#!lua flags=allow-oom\nlocal writing = true\n",
    include_str!("guard.lua"),
    include_str!("bits.lua")
);
script!(
    TEST = "#!lua flags=allow-oom\nlocal writing = false\n",
    include_str!("guard.lua"),
    include_str!("bits.lua")
);

impl Script {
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
                send("EVAL", self.source)
            }
            reply => reply,
        }
    }
}
