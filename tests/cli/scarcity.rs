//! Limits on the tool's resources, and a full disk.
#![cfg(unix)]

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::process::Command;

/// The tool, under these options of `ulimit`.
pub fn limited(limit: &str) -> Command {
    let mut command = Command::new("sh");
    let script = format!("trap '' XFSZ; ulimit {limit}; exec \"$0\" \"$@\"");
    command.args(["-c", &script, env!("CARGO_BIN_EXE_segfilter")]);
    command
}

/// Takes all but `free` bytes of the temporary folder's disk, until the result is dropped.
pub fn fill_disk_but(free: u64) -> File {
    const SMALL_DISK_PAGES: usize = 16 << 10;
    let mut ballast = tempfile::tempfile().unwrap();
    let filled = (0..SMALL_DISK_PAGES).try_for_each(|_| ballast.write_all(&[1; 4096]));
    assert_eq!(filled.expect_err("TMPDIR must be on a disk of under 64 MiB").kind(), ErrorKind::StorageFull);
    ballast.set_len(ballast.metadata().unwrap().len() - free).unwrap();
    ballast
}
