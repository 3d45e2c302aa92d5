//! The files in `formats/golden/filters`. They are a promise: add to them, and never change one.
//! `SEGFILTER_BLESS=1` writes those that are missing.

use std::assert_matches;
use std::fs;
use std::path::PathBuf;

use segfilter::mutable::{Bloom, Shape};
use segfilter::scheme::{self, SchemeId};
use segfilter::{Builder, Error, Filter, FilterView, Inspection, Kernel, KeyHash, Secret};

use crate::support::{build, edited};

const FOLDER: &str = "formats/golden/filters";
/// As `formats/parquet-index.md` records a column of 64-bit integers.
const INT64_NOTATION: u16 = 0x34C0;

fn golden(name: &str, make: impl FnOnce() -> Vec<u8>) -> Vec<u8> {
    let path = PathBuf::from(FOLDER).join(name);
    if !path.exists() && std::env::var_os("SEGFILTER_BLESS").is_some() {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, make()).unwrap();
    }
    fs::read(path).unwrap()
}

/// Calls `$use_key` with key number `$index` of a scheme, or with its hash where there is no such key type.
macro_rules! with_key {
    ($scheme:expr, $index:expr, $use_key:expr, $use_hash:expr) => {
        match $scheme {
            SchemeId::Bytes => $use_key(format!("key-{}", $index)),
            SchemeId::Integers => $use_key(7 * $index),
            SchemeId::Prehashed => $use_hash(KeyHash::prehashed(7 * $index)),
            SchemeId::ParquetHashes => $use_hash(KeyHash::parquet(&(7 * $index).to_le_bytes())),
            // A column's whole number has the hash of that integer.
            _ => $use_hash(KeyHash::<scheme::ColumnValues>::from_bits(KeyHash::of(7 * $index).to_bits())),
        }
    };
}

/// Where a golden file comes from.
#[derive(Clone, Copy)]
enum Source {
    Built(&'static str),
    Keyed,
    Imported,
    /// A family that only an earlier release could write.
    Released,
}

fn make(source: Source, scheme: SchemeId, count: u64, kernel: Kernel) -> Option<Vec<u8>> {
    let filter = match source {
        Source::Built(policy) => {
            let mut builder = Builder::with_scheme(policy.parse().ok()?, scheme);
            match scheme {
                SchemeId::Integers => builder.segment(42),
                SchemeId::ColumnValues => builder.notation(INT64_NOTATION),
                _ => &mut builder,
            };
            for index in 0..count {
                with_key!(scheme, index, |key| builder.try_add(key), |hash| builder.try_add_hash(hash))
                    .unwrap();
            }
            builder.kernel(kernel).finish()
        }
        Source::Keyed => {
            let (shape, secret) =
                (Shape::new(count, 0.01).unwrap(), Secret::new(std::array::from_fn(|at| at as u8)));
            if scheme == SchemeId::Bytes {
                let mut bloom = Bloom::keyed(shape, secret).unwrap();
                bloom.extend((0..count).map(|index| format!("key-{index}")));
                bloom.to_filter()
            } else {
                let mut bloom = Bloom::keyed(shape, secret).unwrap();
                bloom.extend((0..count).map(|index| 7 * index));
                bloom.to_filter()
            }
        }
        Source::Imported => {
            segfilter::interop::xorfilter::import(&crate::xorfilter::fixture("fuse8-1000.bin"))
        }
        Source::Released => return None,
    };
    Some(filter.unwrap().as_bytes().to_vec())
}

#[test]
fn valid_files_are_what_we_write_and_answer_as_recorded() {
    use SchemeId::{Bytes, ColumnValues, Integers, ParquetHashes, Prehashed};
    use Source::{Built, Imported, Keyed, Released};
    for (name, source, scheme, count) in [
        ("shifted-empty", Built("ribbon"), Bytes, 0),
        ("shifted-1-column", Built("ribbon:fpr=0.5"), Bytes, 3),
        ("shifted-fractional", Built("ribbon"), Bytes, 1_000),
        ("shifted-8-columns", Built("ribbon:fpr=0.00390625"), Bytes, 500),
        ("shifted-three-windows", Built("ribbon:fpr=0.2"), Integers, 66_000),
        ("shifted-wide", Built("ribbon:fpr=1e-7"), Integers, 1_200),
        ("ribbon-empty", Released, Bytes, 0),
        ("ribbon-1-column", Released, Bytes, 3),
        ("ribbon-fractional", Released, Bytes, 1_000),
        ("ribbon-two-windows", Released, Integers, 34_000),
        ("ribbon-wide", Released, Integers, 300),
        ("ribbon-8-columns", Released, Bytes, 500),
        ("ribbon-10-columns", Released, Bytes, 500),
        ("fuse-empty", Built("fuse"), Bytes, 0),
        ("fuse8", Built("fuse"), Bytes, 1_000),
        ("fuse8-seeded", Built("fuse"), Integers, 11_504),
        ("fuse16-zstd", Built("fuse:fpr=1e-4,zstd"), Bytes, 500),
        ("fuse32", Built("fuse:fpr=1e-9"), Integers, 100),
        ("fuse8-xorfilter", Imported, Integers, 1_000),
        ("xor8", Built("xor"), Bytes, 1_000),
        ("xor16", Built("xor:fpr=1e-4"), Integers, 500),
        ("split-block", Built("split-block"), Bytes, 1_000),
        ("prehashed", Built("fuse"), Prehashed, 300),
        ("parquet-hashes", Built("split-block"), ParquetHashes, 300),
        ("column-values", Built("xor"), ColumnValues, 300),
        ("keyed-bytes", Keyed, Bytes, 300),
        ("keyed-integers", Keyed, Integers, 300),
    ] {
        let make = |kernel| make(source, scheme, count, kernel);
        let block = golden(&format!("valid/{name}.{count}.segf"), || make(Kernel::PORTABLE).unwrap());
        let is_compressed = name.ends_with("zstd");
        if is_compressed && !cfg!(feature = "zstd") {
            assert_matches!(Filter::new(block), Err(Error::Unsupported(_)));
            continue;
        }
        for kernel in Kernel::available() {
            // zstd's output may change between its versions.
            assert!(is_compressed || make(kernel).is_none_or(|made| made == block), "{name}, {kernel}");
            let segment = Inspection::of(&block).unwrap().segment;
            let filter = Filter::options().segment(segment).kernel(kernel).new_filter(&block).unwrap();
            assert_eq!(filter.scheme(), scheme, "{name}");
            let passes = |&index: &u64| {
                let alone = with_key!(scheme, index, |key| filter.may_contain(key), |hash| filter
                    .may_contain_hash(hash));
                let batch = with_key!(scheme, index, |key| filter.may_contain_each([key]).next(), |hash| {
                    filter.may_contain_each([hash]).next()
                });
                assert_eq!(Some(alone), batch, "{name}, {kernel}");
                alone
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
    let stretched = fs::read(format!("{FOLDER}/valid/ribbon-1-column.3.segf")).unwrap();
    let flipped = |at: usize| [&ribbon[..at], &[ribbon[at] ^ 1], &ribbon[at + 1..]].concat();
    for (name, block) in [
        ("foreign-magic", flipped(0)),
        ("damaged-header-checksum", flipped(24)),
        ("damaged-payload-checksum", flipped(70)),
        ("damaged-cut-in-header", ribbon[..40].to_vec()),
        ("damaged-cut-in-payload", ribbon[..100].to_vec()),
        ("damaged-trailing-byte", [ribbon, &[0]].concat()),
        ("damaged-two-lengths", edited(ribbon, 37, &[1])),
        ("damaged-ribbon-groups", edited(&stretched, 46, &[4])),
        ("damaged-ribbon-no-keys", edited(&stretched, 24, &[0])),
        ("damaged-ribbon-homes", edited(&stretched, 55, &[1])),
        ("damaged-shifted-groups", edited(ribbon, 46, &[4])),
        ("damaged-shifted-buckets", edited(ribbon, 42, &[9])),
        ("damaged-shifted-no-keys", edited(ribbon, 24, &[0])),
        ("damaged-shifted-no-homes", edited(ribbon, 55, &[0])),
        ("damaged-shifted-homes", edited(ribbon, 55, &[97])),
        ("damaged-shifted-reserved", edited(ribbon, 59, &[1])),
        ("damaged-fuse-segment-length", edited(fuse, 50, &[3])),
        ("damaged-split-block-geometry", edited(split, 42, &[1])),
        ("newer-version", edited(ribbon, 4, &[2])),
        ("newer-flag", edited(ribbon, 6, &[0x80])),
        ("newer-kind", edited(ribbon, 7, &[200])),
        ("newer-scheme", edited(ribbon, 8, &[200])),
        ("newer-codec", edited(ribbon, 9, &[200])),
    ] {
        let block = golden(&format!("invalid/{name}.segf"), || block);
        // A view leaves the checksums to its caller.
        assert_eq!(FilterView::new_prechecked(&block).is_ok(), name.ends_with("checksum"), "{name}");
        let reason = match Filter::new(block).unwrap_err() {
            Error::NotAFilter => "foreign",
            Error::Damaged(_) => "damaged",
            Error::NewerVersion(_) => "newer",
            other => panic!("{name}: {other}"),
        };
        assert!(name.starts_with(reason), "{name}: {reason}");
    }
}
