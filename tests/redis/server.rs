//! Real `redis-server` processes on loopback, which end when they are dropped. The benchmark uses them too.

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use redis::{Client, Connection, FromRedisValue};
use tempfile::TempDir;

pub const PASSWORD: &str = "test-password";

pub struct Server {
    process: Child,
    pub port: u16,
    pub bus_port: u16,
    settings: Vec<String>,
    folder: TempDir,
}

pub fn wait_until(what: &str, mut done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !done() {
        assert!(start.elapsed() < Duration::from_secs(180), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Runs a command whose words are separated by spaces.
pub fn run<T: FromRedisValue>(connection: &mut dyn redis::ConnectionLike, command: &str) -> T {
    let words: Vec<_> = command.split(' ').collect();
    redis::cmd(words[0])
        .arg(&words[1..])
        .query(connection)
        .unwrap_or_else(|error| panic!("{command}: {error}"))
}

impl Server {
    /// `settings` are further arguments, separated by spaces. `REDIS_SERVER` names another program to run.
    pub fn start(settings: &str) -> Self {
        // Another process may take a port between our look and the server's start.
        for _ in 0..10 {
            let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
            let [port, bus_port] = listeners.map(|listener| listener.local_addr().unwrap().port());
            let settings = format!("--port {port} --cluster-port {bus_port} {settings}");
            let settings: Vec<_> = settings.split_whitespace().map(String::from).collect();
            let folder = tempfile::tempdir().unwrap();
            let mut server = Self { process: spawn(&settings, &folder), port, bus_port, settings, folder };
            if server.comes_up() {
                return server;
            }
        }
        panic!("redis-server does not start with {settings:?}");
    }

    /// Goes by the server's own log, so that nothing is sent to a port that it did not get.
    fn comes_up(&mut self) -> bool {
        let (log, mut up) = (self.folder.path().join("log"), false);
        wait_until("the server to start", || {
            up = std::fs::read_to_string(&log).is_ok_and(|log| log.contains("Ready to accept connections"));
            up || self.process.try_wait().unwrap().is_some()
        });
        up
    }

    pub fn url(&self) -> String {
        format!("redis://:{PASSWORD}@127.0.0.1:{}", self.port)
    }

    pub fn connect(&self) -> Connection {
        Client::open(self.url()).unwrap().get_connection().unwrap()
    }

    pub fn run<T: FromRedisValue>(&self, command: &str) -> T {
        run(&mut self.connect(), command)
    }

    /// A field of `INFO`, or nothing.
    pub fn info(&self, field: &str) -> String {
        self.run::<redis::InfoDict>("INFO").get(field).unwrap_or_default()
    }

    /// As a crash does.
    pub fn kill(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }

    pub fn restart(&mut self) {
        self.kill();
        std::fs::remove_file(self.folder.path().join("log")).unwrap();
        self.process = spawn(&self.settings, &self.folder);
        assert!(self.comes_up(), "the server did not get its port back");
    }
}

fn spawn(settings: &[String], folder: &TempDir) -> Child {
    Command::new(std::env::var_os("REDIS_SERVER").unwrap_or("redis-server".into()))
        .args(["--bind", "127.0.0.1", "--save", "", "--logfile", "log"])
        .args(["--requirepass", PASSWORD, "--masterauth", PASSWORD])
        .args(settings)
        .current_dir(folder)
        .stdin(Stdio::null())
        .spawn()
        .expect("redis-server must be installed")
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}
