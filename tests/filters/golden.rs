//! The files in `formats/golden/filters`. They are a promise: add to them, and never change one.
//! `SEGFILTER_BLESS=1` writes those that are missing.

use std::fs;
use std::path::PathBuf;

use segfilter::{Builder, Error, Filter, Inspection, Kernel, Policy};

use crate::support::{build, edited};

const FOLDER: &str = "formats/golden/filters";

fn golden(name: &str, make: impl FnOnce() -> Vec<u8>) -> Vec<u8> {
    let path = PathBuf::from(FOLDER).join(name);
    if !path.exists() && std::env::var_os("SEGFILTER_BLESS").is_some() {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, make()).unwrap();
    }
    fs::read(path).unwrap()
}

fn make(policy: Policy, scheme: &str, count: u64, kernel: Kernel) -> Vec<u8> {
    let filter = if scheme == "integers" {
        let mut builder = Builder::new(policy);
        builder.kernel(kernel).segment(42).extend((0..count).map(|index| 7 * index));
        builder.finish()
    } else {
        let mut builder = Builder::new(policy);
        builder.kernel(kernel).extend((0..count).map(|index| format!("key-{index}")));
        builder.finish()
    };
    filter.unwrap().as_bytes().to_vec()
}

#[test]
fn valid_files_are_what_we_write_and_answer_as_recorded() {
    for (name, policy, scheme, count) in [
        ("ribbon-empty", "ribbon", "bytes", 0),
        ("ribbon-1-column", "ribbon:fpr=0.5", "bytes", 3),
        ("ribbon-fractional", "ribbon", "bytes", 1_000),
        ("ribbon-two-windows", "ribbon:fpr=0.05", "integers", 34_000),
        ("ribbon-wide", "ribbon:fpr=1e-7", "integers", 300),
        ("fuse-empty", "fuse", "bytes", 0),
        ("fuse8", "fuse", "bytes", 1_000),
        ("fuse8-seeded", "fuse", "integers", 11_504),
        ("fuse16-zstd", "fuse:fpr=1e-4,zstd", "bytes", 500),
        ("fuse32", "fuse:fpr=1e-9", "integers", 100),
        ("fuse8-xorfilter", "imported", "integers", 1_000),
        ("xor8", "xor", "bytes", 1_000),
        ("xor16", "xor:fpr=1e-4", "integers", 500),
        ("split-block", "split-block", "bytes", 1_000),
    ] {
        let block = golden(&format!("valid/{name}.{count}.segf"), || match policy.parse() {
            Ok(policy) => make(policy, scheme, count, Kernel::PORTABLE),
            Err(_) => segfilter::interop::xorfilter::import(&crate::xorfilter::fixture("fuse8-1000.bin"))
                .unwrap()
                .as_bytes()
                .into(),
        });
        if policy.ends_with("zstd") && !cfg!(feature = "zstd") {
            assert!(matches!(Filter::new(block), Err(Error::Unsupported(_))));
            continue;
        }
        for kernel in Kernel::available() {
            // zstd's output may change between its versions.
            if let Some(policy) = policy.parse().ok().filter(|policy: &Policy| !policy.uses_zstd()) {
                assert!(make(policy, scheme, count, kernel) == block, "{name}, {kernel}");
            }
            let segment = Inspection::of(&block).unwrap().segment;
            let filter = Filter::options().segment(segment).kernel(kernel).new_filter(&block).unwrap();
            let passes = |index: &u64| match scheme {
                "integers" => filter.may_contain(7 * index),
                _ => filter.may_contain(format!("key-{index}")),
            };
            assert!((0..count).all(|index| passes(&index)), "{name}, {kernel}");
            let passing: String =
                (count..count + 2_000).filter(passes).map(|index| format!("{index}\n")).collect();
            assert!(
                golden(&format!("valid/{name}.{count}.txt"), || passing.clone().into()) == passing.as_bytes(),
                "{name}"
            );
        }
    }
}

#[test]
fn invalid_files_are_refused_for_the_reason_that_their_names_give() {
    let [ribbon, fuse, split] =
        ["ribbon", "fuse", "split-block"].map(|kind| build(kind.parse().unwrap(), 0..20_u64));
    let (ribbon, fuse, split) = (ribbon.as_bytes(), fuse.as_bytes(), split.as_bytes());
    let flipped = |at: usize| [&ribbon[..at], &[ribbon[at] ^ 1], &ribbon[at + 1..]].concat();
    for (name, block) in [
        ("foreign-magic", flipped(0)),
        ("damaged-header-checksum", flipped(24)),
        ("damaged-payload-checksum", flipped(70)),
        ("damaged-cut-in-header", ribbon[..40].to_vec()),
        ("damaged-cut-in-payload", ribbon[..100].to_vec()),
        ("damaged-trailing-byte", [ribbon, &[0]].concat()),
        ("damaged-two-lengths", edited(ribbon, 37, &[1])),
        ("damaged-ribbon-groups", edited(ribbon, 46, &[4])),
        ("damaged-ribbon-no-keys", edited(ribbon, 24, &[0])),
        ("damaged-fuse-segment-length", edited(fuse, 50, &[3])),
        ("damaged-split-block-geometry", edited(split, 42, &[1])),
        ("newer-version", edited(ribbon, 4, &[2])),
        ("newer-flag", edited(ribbon, 6, &[0x80])),
        ("newer-kind", edited(ribbon, 7, &[200])),
        ("newer-scheme", edited(ribbon, 8, &[200])),
        ("newer-codec", edited(ribbon, 9, &[200])),
    ] {
        let reason = match Filter::new(golden(&format!("invalid/{name}.segf"), || block)).unwrap_err() {
            Error::NotAFilter => "foreign",
            Error::Damaged(_) => "damaged",
            Error::NewerVersion(_) => "newer",
            other => panic!("{name}: {other}"),
        };
        assert!(name.starts_with(reason), "{name}: {reason}");
    }
}
