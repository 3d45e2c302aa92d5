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

fn string<'a>(bytes: &mut &'a [u8]) -> &'a [u8] {
    let len = varint(bytes) as usize;
    bytes.split_off(..len).unwrap()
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

/// The bytes of each id in a run's pages, and how many pages there are.
fn id_pages(run: &[u8]) -> (usize, usize) {
    let skipped = int(run, 40, 8) - int(run, 32, 8) - (int(run, 12, 4) - 1);
    let width = (0..8).take_while(|bytes| skipped >> (8 * bytes) > 0).count();
    (width, if run[4] == 1 || width == 0 { 0 } else { int(run, 12, 4).div_ceil(1024) as usize })
}

/// The checksummed parts of a file, each with its seed. A run's are its header, its pages of ids, the rest
/// of its table, and its blocks.
pub fn sealed_parts(file: &[u8]) -> Vec<(Range<usize>, u32)> {
    if file.starts_with(b"SEGC") {
        return vec![(0..file.len(), 0)];
    }
    if file.starts_with(b"SEGA") {
        let page = |(start, number): (usize, u64)| {
            (start..file.len().min(start + 4100), mix(int(file, 14, 8).wrapping_add(number)) as u32)
        };
        return [(0..34, 0)].into_iter().chain((34..file.len()).step_by(4100).zip(0..).map(page)).collect();
    }
    let (id, blocks) = (int(file, 24, 8), 1 << (file[6] - file[7]));
    let offset = |block: usize| int(file, file.len() - 5 * (blocks + 1 - block), 5) as usize;
    let (mut parts, mut start, (width, pages)) = (vec![(0..64, 0)], 64, id_pages(file));
    for page in 0..pages {
        let len = (int(file, 12, 4) as usize - 1024 * page).min(1024) * width + 4;
        parts.push((start..start + len, mix(id.wrapping_sub(1 + page as u64)) as u32));
        start += len;
    }
    parts.push((start..64 + int(file, 54, 6) as usize, id as u32));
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
    pub coarse: bool,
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
    pub files: Files,
}

fn rice_values(mut block: &[u8]) -> Vec<u64> {
    let (count, mut bit, mut low, mut values) = (varint(&mut block), 0, 0, Vec::new());
    for index in 0..count {
        if index % 64 == 0 {
            (low, bit) = (bits(block, bit, 6), bit + 6);
        }
        let zeros = (0..).find(|at| bits(block, bit + at, 1) == 1).unwrap();
        let gap = zeros << low | bits(block, bit + zeros + 1, low);
        values.push(values.last().map_or(gap, |last| last + 1 + gap));
        bit += zeros + 1 + low;
    }
    assert_eq!(bit.div_ceil(8), block.len() as u64);
    values
}

fn elias_fano_values(block: &[u8], buckets: u64, low: u64, seen_marks: &mut Vec<i8>) -> Vec<u64> {
    let (marks, code) = block.split_at(buckets.div_ceil(32) as usize);
    let room = (8 * code.len() as u64 - buckets) / (low + 1);
    let (mut index, mut values) = (0, Vec::new());
    for bucket in 0..buckets {
        if bucket % 32 == 0 {
            let expected = (bucket / 32 * ((1 << 37) / buckets) * room) >> 32;
            let mark = marks[bucket as usize / 32] as i8;
            assert_eq!(mark, i8::try_from(index as i64 - expected as i64).unwrap_or(-128));
            seen_marks.push(mark);
        }
        while bits(code, bucket + index, 1) == 1 {
            values.push(bucket << low | bits(code, buckets + room + index * low, low));
            index += 1;
        }
    }
    values
}

fn read_run(file: &[u8], removed: &[u64]) -> Run {
    let (prefix_bits, inner, low, slots) =
        (int(file, 6, 1), int(file, 7, 1), int(file, 8, 1), int(file, 12, 4));
    let (bodies, (width, pages)) = (bodies(file), id_pages(file));
    let table = bodies[1..pages + 2].concat();
    let id = |slot: u64| int(file, 32, 8) + slot + int(&table, slot as usize * width, width as u64);
    let ids = if file[4] == 1 { ascending(&mut &*table) } else { (0..slots).map(id).collect() };
    let mut run = Run {
        coarse: file[9] == 1,
        prefix_bits,
        pairs: Vec::new(),
        table,
        marks: Vec::new(),
        len: file.len(),
    };
    for (block, number) in bodies[pages + 2..].iter().zip(0..) {
        let values = match run.coarse {
            true => rice_values(block),
            false => elias_fano_values(block, (slots << inner).div_ceil(1 << low), low, &mut run.marks),
        };
        for value in values.into_iter().filter(|value| !removed.contains(&(value % slots))) {
            run.pairs.push(((number << inner) + value / slots, ids[(value % slots) as usize]));
        }
    }
    run.pairs.sort_unstable();
    run
}

pub fn read(files: &Files) -> Stored {
    let (fixed, mut rest) = bodies(&files["manifest"])[0].split_at(32);
    assert!(fixed.starts_with(b"SEGC") && matches!(int(fixed, 4, 2), 1 | 2));
    let mut runs = Vec::new();
    for _ in 0..varint(&mut rest) {
        let header = rest.split_off(..64).unwrap();
        let file = &files[&format!("{:06}-{:016x}.run", int(header, 16, 8), int(header, 24, 8))];
        assert!(
            file.starts_with(header) && header.starts_with(b"SEGR") && matches!(int(header, 4, 2), 1 | 2)
        );
        let (len, _removed_pairs) = (varint(&mut rest), varint(&mut rest));
        assert_eq!(len, file.len() as u64);
        runs.push(read_run(file, &ascending(&mut rest)));
    }
    let always = ascending(&mut rest);
    let retired = varint(&mut rest) as usize;
    rest = &rest[24 * retired..];
    let attachment = string(&mut rest).into();
    let mut attached = Files::new();
    for _ in 0..if fixed[4] == 1 { 0 } else { varint(&mut rest) } {
        let name = String::from_utf8(string(&mut rest).into()).unwrap();
        let entry = rest.split_off(..24).unwrap();
        let parts = bodies(&files[&format!("{:06}-{:016x}.blob", int(entry, 0, 8), int(entry, 8, 8))]);
        assert_eq!(parts[0], [b"SEGA\x02\0", entry].concat());
        assert_eq!(parts[1..].concat().len() as u64, int(entry, 16, 8));
        attached.insert(name, parts[1..].concat());
    }
    assert!(rest.is_empty());
    Stored { fixed: fixed[..24].into(), runs, always, attachment, files: attached }
}

/// Makes every checksum right in `file`, which was `whole` before some of its bytes were changed.
pub fn reseal_like(file: &mut [u8], whole: &[u8]) {
    // Readers believe the manifest's copy of a run's header.
    let copies = (0..whole.len().saturating_sub(64)).filter(|&at| whole[at..].starts_with(b"SEGR"));
    for (part, seed) in copies.map(|at| (at..at + 64, 0)).chain(sealed_parts(whole)) {
        let (body, stored) = file[part].split_last_chunk_mut().unwrap();
        *stored = crc(body, seed);
    }
}
