//! Saving, loading and mapping.
#![allow(unsafe_code, reason = "mapping")]

use std::assert_matches;
use std::fs;

use segfilter::{Error, Filter, Policy};

use crate::support::{build, each_kind};

#[test]
fn a_mapped_filter_outlives_the_replacement_of_its_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("x".repeat(255));
    for policy in each_kind() {
        build(policy, 0..10_000_u64).save(&path).unwrap();
        // SAFETY: the file is only ever replaced.
        let mapped = unsafe { Filter::map(&path) }.unwrap();
        build(policy, ["other"]).save(&path).unwrap();
        mapped.verify_keys(0..10_000_u64).unwrap();
        Filter::load(&path).unwrap().verify_keys(["other"]).unwrap();
    }
}

#[test]
fn readers_see_whole_files_while_writers_race() {
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("filter");
    let filters = [10, 1_000, 100_000_u64].map(|count| build(Policy::default(), 0..count));
    filters[0].save(path).unwrap();
    std::thread::scope(|scope| {
        let writers = filters
            .each_ref()
            .map(|filter| scope.spawn(move || (0..20).for_each(|_| filter.save(path).unwrap())));
        while writers.iter().any(|writer| !writer.is_finished()) {
            Filter::load(path).unwrap().verify_keys(0..10_u64).unwrap();
        }
    });
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn errors_name_the_file_and_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("missing");
    assert!(Filter::load(&path).unwrap_err().to_string().contains("missing"));
    assert!(
        build(Policy::default(), ["a"]).save(&folder).unwrap_err().to_string().contains("not a regular file")
    );
    fs::write(&path, "").unwrap();
    // SAFETY: nothing changes the file meanwhile.
    assert_matches!(unsafe { Filter::map(&path) }, Err(Error::Damaged(_)));
    fs::File::create(&path).unwrap().set_len(1 << 36).unwrap();
    assert_matches!(Filter::load(&path), Err(Error::NotAFilter));
}

#[cfg(unix)]
#[test]
fn permissions_are_ordinary_or_kept_and_links_are_followed() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let [plain, saved, link] = ["plain", "saved", "link"].map(|name| folder.path().join(name));
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    fs::write(&plain, "").unwrap();
    build(Policy::default(), ["a"]).save(&saved).unwrap();
    assert_eq!(mode(&saved), mode(&plain));

    fs::set_permissions(&saved, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&saved, &link).unwrap();
    build(Policy::default(), ["b"]).save(&link).unwrap();
    assert!(link.is_symlink() && Filter::load(&saved).unwrap().may_contain("b"));
    assert_eq!(mode(&saved), 0o640);
}
