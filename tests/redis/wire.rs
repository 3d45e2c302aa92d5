//! A connection whose requests a test can count, repeat or leave without a reply.

use redis::{Connection, ConnectionLike, RedisResult, Value};

/// Hands each command to its function, with the real connection.
pub struct Wire<F>(pub Connection, pub F);

pub fn wire<F: FnMut(&mut Connection, &[u8]) -> RedisResult<Value>>(
    connection: Connection,
    send: F,
) -> Wire<F> {
    Wire(connection, send)
}

impl<F: FnMut(&mut Connection, &[u8]) -> RedisResult<Value>> ConnectionLike for Wire<F> {
    fn req_packed_command(&mut self, command: &[u8]) -> RedisResult<Value> {
        self.1(&mut self.0, command)
    }
    fn req_packed_commands(
        &mut self,
        commands: &[u8],
        offset: usize,
        count: usize,
    ) -> RedisResult<Vec<Value>> {
        self.0.req_packed_commands(commands, offset, count)
    }
    fn get_db(&self) -> i64 {
        self.0.get_db()
    }
    fn check_connection(&mut self) -> bool {
        self.0.check_connection()
    }
    fn is_open(&self) -> bool {
        self.0.is_open()
    }
}
