//! A slow reader written from `formats/catalog.md`, sharing no code with the library.

use std::collections::BTreeMap;
use std::ops::Range;

pub type Files = BTreeMap<String, Vec<u8>>;

pub fn mix(x: u64) -> u64 {
    let x = (x ^ x >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let x = (x ^ x >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    x ^ x >> 31
}

pub fn crc(bytes: &[u8], seed: u32) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new_with_initial(seed);
    hasher.update(bytes);
    hasher.finalize().to_le_bytes()
}

fn bits(bytes: &[u8], first: u64, count: u64) -> u64 {
    (0..count).map(|at| u64::from(bytes[((first + at) / 8) as usize] >> ((first + at) % 8) & 1) << at).sum()
}

fn int(bytes: &[u8], offset: usize, width: u64) -> u64 {
    bits(bytes, 8 * offset as u64, 8 * width)
}

fn varint(bytes: &mut &[u8]) -> u64 {
    let byte = u64::from(*bytes.split_off_first().unwrap());
    if byte < 128 { byte } else { byte - 128 + (varint(bytes) << 7) }
}

fn ascending(bytes: &mut &[u8]) -> Vec<u64> {
    let mut sum = 0;
    (0..varint(bytes))
        .map(|_| {
            sum += varint(bytes);
            sum
        })
        .collect()
}

/// The checksummed parts of a file, each with its seed. A run's are its header, its table and its blocks.
pub fn sealed_parts(file: &[u8]) -> Vec<(Range<usize>, u32)> {
    if file.starts_with(b"SEGC") {
        return vec![(0..file.len(), 0)];
    }
    let (id, blocks) = (int(file, 24, 8), 1 << (file[6] - file[7]));
    let offset = |block: usize| int(file, file.len() - 5 * (blocks + 1 - block), 5) as usize;
    let mut parts = vec![(0..64, 0), (64..64 + int(file, 54, 6) as usize, id as u32)];
    parts.extend((0..blocks).map(|at| (offset(at)..offset(at + 1), mix(id.wrapping_add(at as u64)) as u32)));
    parts
}

fn bodies(file: &[u8]) -> Vec<&[u8]> {
    let body = |(part, seed): (Range<usize>, u32)| {
        let (body, stored) = file[part].split_last_chunk().unwrap();
        assert_eq!(crc(body, seed), *stored);
        body
    };
    sealed_parts(file).into_iter().map(body).collect()
}

/// Everything but what is random: a run's id, and the checksums that depend on it.
#[derive(Debug, PartialEq)]
pub struct Run {
    pub prefix_bits: u64,
    /// Each live pair's prefix and segment id, sorted.
    pub pairs: Vec<(u64, u64)>,
    pub table: Vec<u8>,
    pub marks: Vec<i8>,
    pub len: usize,
}

#[derive(Debug, PartialEq)]
pub struct Stored {
    pub fixed: Vec<u8>,
    pub runs: Vec<Run>,
    pub always: Vec<u64>,
    pub attachment: Vec<u8>,
}

fn read_run(file: &[u8], removed: &[u64]) -> Run {
    let (prefix_bits, inner, low, slots) =
        (int(file, 6, 1), int(file, 7, 1), int(file, 8, 1), int(file, 12, 4));
    let bodies = bodies(file);
    let ids = ascending(&mut &*bodies[1]);
    let buckets = (slots << inner).div_ceil(1 << low);
    let mut run =
        Run { prefix_bits, pairs: Vec::new(), table: bodies[1].into(), marks: Vec::new(), len: file.len() };
    for (block, number) in bodies[2..].iter().zip(0..) {
        let (marks, code) = block.split_at(buckets.div_ceil(32) as usize);
        let room = (8 * code.len() as u64 - buckets) / (low + 1);
        let mut index = 0;
        for bucket in 0..buckets {
            if bucket % 32 == 0 {
                let expected = (bucket / 32 * ((1 << 37) / buckets) * room) >> 32;
                let mark = marks[bucket as usize / 32] as i8;
                assert_eq!(mark, i8::try_from(index as i64 - expected as i64).unwrap_or(-128));
                run.marks.push(mark);
            }
            while bits(code, bucket + index, 1) == 1 {
                let value = bucket << low | bits(code, buckets + room + index * low, low);
                if !removed.contains(&(value % slots)) {
                    run.pairs.push(((number << inner) + value / slots, ids[(value % slots) as usize]));
                }
                index += 1;
            }
        }
    }
    run.pairs.sort_unstable();
    run
}

pub fn read(files: &Files) -> Stored {
    let (fixed, mut rest) = bodies(&files["manifest"])[0].split_at(32);
    assert!(fixed.starts_with(b"SEGC\x01\0"));
    let mut runs = Vec::new();
    for _ in 0..varint(&mut rest) {
        let header = rest.split_off(..64).unwrap();
        let file = &files[&format!("{:06}-{:016x}.run", int(header, 16, 8), int(header, 24, 8))];
        assert!(file.starts_with(header) && header.starts_with(b"SEGR\x01\0"));
        let (len, _removed_pairs) = (varint(&mut rest), varint(&mut rest));
        assert_eq!(len, file.len() as u64);
        runs.push(read_run(file, &ascending(&mut rest)));
    }
    let always = ascending(&mut rest);
    let retired = varint(&mut rest) as usize;
    rest = &rest[24 * retired..];
    assert_eq!(varint(&mut rest), rest.len() as u64);
    Stored { fixed: fixed[..24].into(), runs, always, attachment: rest.into() }
}

/// Makes every checksum right in `file`, which was `whole` before some of its bytes were changed.
pub fn reseal_like(file: &mut [u8], whole: &[u8]) {
    // Readers believe the manifest's copy of a run's header.
    let copies = (0..whole.len() - 64).filter(|&at| whole[at..].starts_with(b"SEGR"));
    for (part, seed) in copies.map(|at| (at..at + 64, 0)).chain(sealed_parts(whole)) {
        let (body, stored) = file[part].split_last_chunk_mut().unwrap();
        *stored = crc(body, seed);
    }
}
