//! False positives on text that has no fields, beside `rsurf`.
//!
//! The keys are this machine's words and paths, and made-up URLs. Half are held out as the absent ones.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use rsurf::options::Options;
use rsurf::surf::Surf;

use crate::common::{at_most, random};
use crate::shapes::{Key, draw, name, rate};
use crate::{bits_per_key, build_sorted};

const WORDS: &str = "/usr/share/dict/words";
const BITS: [f64; 4] = [12.0, 24.0, 48.0, 96.0];
/// `rsurf` copies itself for each question, so it is given small sets and few questions.
const PEER_KEYS: usize = 10_000;
const PEER_QUESTIONS: usize = 1_000;

fn add_paths(folder: &Path, paths: &mut Vec<Key>) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        paths.push(entry.path().into_os_string().into_encoded_bytes());
        if entry.file_type().is_ok_and(|file_type| file_type.is_dir()) {
            add_paths(&entry.path(), paths);
        }
    }
}

/// A few sites and sections are far more popular than the rest.
fn url(seed: u64) -> Key {
    let mut picks = random(seed);
    let mut popular = |bits: u64| picks.next().map(|pick| (pick >> 32) % (1 << (pick % bits))).unwrap();
    let (site, section, page) = (popular(14), popular(6), popular(20));
    let (host, section, page) = (name(site, 4), name(!(site << 8 | section), 3), name(draw(page), 3));
    format!("https://www.{host}.com/{section}/{page}?id={}", seed % 100_000).into()
}

/// `rsurf` does not tell its size. It has a node of 513 bits for each prefix that two keys share.
fn peer_bits(sorted: &[Key]) -> usize {
    let shared =
        sorted.array_windows().map(|[one, next]| one.iter().zip(next).take_while(|(a, b)| a == b).count());
    let (nodes, _) =
        shared.fold((1, 0), |(nodes, before), shared: usize| (nodes + shared.saturating_sub(before), shared));
    513 * nodes
}

/// A narrow range that starts at a key.
fn range(key: &Key) -> (Key, Key) {
    (key.clone(), [key, &b"\x01"[..]].concat())
}

fn compare(name: &str, keys: Vec<Key>) {
    let mut keys = Vec::from_iter(BTreeSet::from_iter(keys));
    keys.sort_by_cached_key(|key| segfilter::KeyHash::of(key));
    let (present, absent) = keys.split_at(keys.len() / 2);
    let absent: Vec<_> = absent.iter().take(100_000).map(range).collect();
    let sorted = |keys: &[Key]| Vec::from_iter(BTreeSet::from_iter(keys.iter().cloned()));
    let ours = |bits: f64, keys: &[Key], absent: &[(Key, Key)]| {
        let filter = build_sorted(bits, keys);
        let passed = 100.0 * rate(absent, |(low, high)| filter.may_contain_range(low..high));
        let (used, claimed) = (bits_per_key(&filter), 100.0 * filter.measured_rate());
        println!(
            "{name}, {} keys, in {used:.1} of {bits:.0} bits: {passed:.2}% pass, {claimed:.2}% claimed",
            keys.len()
        );
        passed
    };
    let all = sorted(present);
    BITS.into_iter().for_each(|bits| _ = ours(bits, &all, &absent));

    let (few, absent) = (sorted(&present[..PEER_KEYS.min(present.len())]), &absent[..PEER_QUESTIONS]);
    let bits = peer_bits(&few) as f64 / few.len() as f64;
    let mut surf = Surf::new(few.clone(), Options::new()).unwrap();
    // Its `range` fails for most absent keys, so it is asked only for the range's first key, which can only help it.
    let theirs = 100.0 * rate(absent, |(low, _)| surf.get(low.clone()).unwrap().0);
    println!("{name}, {} keys, rsurf in {bits:.0} bits: {theirs:.2}% pass", few.len());
    at_most(
        format!("{name}, percent of false positives beside rsurf's"),
        ours(bits.min(1024.0), &few, absent),
        theirs,
    );
}

pub fn run() {
    match fs::read_to_string(WORDS) {
        Ok(words) => compare("words", words.lines().map(Key::from).collect()),
        Err(error) => println!("words: {WORDS}: {error}"),
    }
    compare("URLs", random(1).take(2_000_000).map(url).collect());
    let mut paths = Vec::new();
    add_paths(Path::new("/usr"), &mut paths);
    compare("paths", paths);
}
