//! Runs the tool in a scratch folder.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

pub struct Shell(tempfile::TempDir);

#[derive(Debug)]
pub struct Outcome {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Shell {
    /// With `keys.txt`, of `key-0` to `key-999`, and its filter `keys.segf`.
    pub fn new() -> Self {
        let shell = Self(tempfile::tempdir().unwrap());
        shell.write("keys.txt", numbered_keys(1_000));
        shell.ok("build keys.txt -o keys.segf --fpr 1e-6");
        shell
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn file_count(&self) -> usize {
        fs::read_dir(&self.0).unwrap().count()
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_segfilter"));
        command.args(arguments.split(' ')).current_dir(&self.0).stdin(Stdio::null());
        command
    }

    pub fn run(&self, arguments: &str) -> Outcome {
        Outcome::of(&mut self.command(arguments))
    }

    /// Runs it with a file on standard input.
    pub fn feed(&self, arguments: &str, name: &str) -> Outcome {
        Outcome::of(self.command(arguments).stdin(fs::File::open(self.path(name)).unwrap()))
    }

    #[track_caller]
    pub fn ok(&self, arguments: &str) -> String {
        let outcome = self.run(arguments);
        assert!(outcome.status == 0 && outcome.err.is_empty(), "{arguments}: {outcome:?}");
        outcome.out
    }

    #[track_caller]
    pub fn fails(&self, arguments: &str, cause: &str) {
        let outcome = self.run(arguments);
        assert!(outcome.status == 2 && outcome.err.contains(cause), "{arguments}: {outcome:?}");
    }
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            status: output.status.code().unwrap_or(-1),
            out: text(&output.stdout),
            err: text(&output.stderr),
        }
    }
}

pub fn numbered_keys(count: usize) -> String {
    (0..count).map(|index| format!("key-{index}\n")).collect()
}
