//! Replaces a file so that a reader, even after a crash, finds the old one or the new one, whole.
//!
//! Each target has one temporary name, held under a file lock. Writers of one target therefore take
//! turns, and each removes what a killed one left, so temporary files never pile up.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use same_file::Handle;

use crate::error::{Error, Result};

/// Who may read the new file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    /// Those who could read the file that it replaces, or else as the umask says.
    Ordinary,
    OwnerOnly,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Step {
    Sync,
    Rename,
    SyncDirectory,
}

/// Replaces `path`, atomically and durably, with what `write` writes.
pub(crate) fn replace(
    path: &Path,
    access: Access,
    write: impl FnOnce(&mut File) -> io::Result<()>,
) -> Result<()> {
    replace_in_steps(path, access, write, |_| Ok(())).map_err(Error::at(path))
}

/// `before` lets the tests fail each step in turn.
fn replace_in_steps(
    path: &Path,
    access: Access,
    write: impl FnOnce(&mut File) -> io::Result<()>,
    before: impl Fn(Step) -> io::Result<()>,
) -> io::Result<()> {
    let old = unless_missing(fs::metadata(path))?;
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return Err(io::Error::new(ErrorKind::InvalidInput, "not a regular file, so it cannot be replaced"));
    }
    // Through a symbolic link, replace the file and keep the link.
    let target = if old.is_some() { fs::canonicalize(path)? } else { std::path::absolute(path)? };
    let temporary = temporary_name(&target);
    let mut file = claim(&temporary, access)?;
    let renamed = (|| {
        if let (Some(old), Access::Ordinary) = (old, access) {
            file.set_permissions(old.permissions())?;
        }
        write(&mut file)?;
        before(Step::Sync)?;
        file.sync_all()?;
        before(Step::Rename)?;
        fs::rename(&temporary, &target)
    })();
    if renamed.is_err() {
        // The first error is the one to report, and the next writer removes what is left.
        let _ = fs::remove_file(&temporary);
        return renamed;
    }
    before(Step::SyncDirectory)?;
    target.parent().map_or(Ok(()), sync_directory)
}

/// Makes the names in a directory durable. Windows has no such call.
pub(crate) fn sync_directory(directory: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(directory)?.sync_all() } else { Ok(()) }
}

fn temporary_name(target: &Path) -> PathBuf {
    let name = target.file_name().unwrap_or_default().as_encoded_bytes();
    target.with_file_name(format!(".segfilter-{:016x}.tmp", xxhash_rust::xxh3::xxh3_64(name)))
}

/// Creates and locks the temporary file, after waiting for any live writer.
fn claim(temporary: &Path, access: Access) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.write(true).create_new(true);
    #[cfg(unix)]
    if access == Access::OwnerOnly {
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    }
    loop {
        match options.open(temporary) {
            Ok(file) if lock_in_place(&file, temporary)? => return Ok(file),
            Ok(_) => {}
            Err(error) if error.kind() == ErrorKind::AlreadyExists => remove_if_abandoned(temporary)?,
            Err(error) => return Err(error),
        }
    }
}

fn remove_if_abandoned(temporary: &Path) -> io::Result<()> {
    if unless_missing(fs::symlink_metadata(temporary))?.is_some_and(|found| !found.is_file()) {
        return Err(io::Error::other(format!("{} is in the way", temporary.display())));
    }
    match unless_missing(File::open(temporary))? {
        Some(file) if lock_in_place(&file, temporary)? => fs::remove_file(temporary),
        _ => Ok(()),
    }
}

/// Locks `file`, and says whether it still has the name `path`. Only its holder may change that.
fn lock_in_place(file: &File, path: &Path) -> io::Result<bool> {
    file.lock()?;
    Ok(unless_missing(Handle::from_path(path))? == Some(Handle::from_file(file.try_clone()?)?))
}

fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn folder_with_old_file() -> (tempfile::TempDir, PathBuf) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("filter");
        fs::write(&path, "old").unwrap();
        (folder, path)
    }

    fn assert_only(path: &Path, contents: &str) {
        assert_eq!(fs::read_to_string(path).unwrap(), contents);
        assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
    }

    #[test]
    fn a_failure_at_any_step_leaves_one_whole_file() {
        for (failing, left) in [(Step::Sync, "old"), (Step::Rename, "old"), (Step::SyncDirectory, "new")] {
            let (_folder, path) = folder_with_old_file();
            let fail = |step| if step == failing { Err(io::Error::other("injected")) } else { Ok(()) };
            assert!(replace_in_steps(&path, Access::Ordinary, |file| file.write_all(b"new"), fail).is_err());
            assert_only(&path, left);
        }
    }

    #[test]
    fn a_failure_in_mid_write_leaves_the_old_file() {
        let (_folder, path) = folder_with_old_file();
        let half = |file: &mut File| file.write_all(b"n").and(Err(ErrorKind::StorageFull.into()));
        assert!(replace(&path, Access::Ordinary, half).is_err());
        assert_only(&path, "old");
    }

    #[test]
    fn what_a_killed_writer_left_is_removed() {
        let (_folder, path) = folder_with_old_file();
        fs::write(temporary_name(&path), "half of something longer").unwrap();
        replace(&path, Access::Ordinary, |file| file.write_all(b"new")).unwrap();
        assert_only(&path, "new");
    }
}
