//! Long lists of keys, and checking a whole catalog, through system calls.

use std::hint::black_box;

use segfilter::catalog::{Catalog, Folder, UpdateOptions};
use segfilter::{KeyHash, Result};

use crate::common::{at_most, race};
use crate::data::{self, KEYS};

pub fn run() -> Result<()> {
    let folder = tempfile::tempdir_in(data::scratch())?;
    let update = UpdateOptions::default().begin(Folder::new(&folder))?;
    (0..4000).try_for_each(|id| update.add(id, data::keys_of(id, KEYS).chain(0..10)))?;
    update.commit()?;
    let catalog = Catalog::open(&folder)?;
    let run = folder.path().join(&catalog.runs()[0].name);

    let repeated: Vec<_> = (0..1_000_000_u64).map(|key| KeyHash::of(key % 10)).collect();
    let distinct: Vec<_> = (0..20).flat_map(|id| data::keys_of(id, 2500)).map(KeyHash::of).collect();
    let mut read_and_sum = || {
        let (mut file, mut buffer) = (std::fs::File::open(&run).unwrap(), vec![0; 1 << 20]);
        let mut hasher = crc32fast::Hasher::new();
        while let len @ 1.. = std::io::Read::read(&mut file, &mut buffer).unwrap() {
            hasher.update(&buffer[..len]);
        }
        black_box(hasher.finalize());
    };
    let times = race(
        5,
        &mut [
            &mut || drop(catalog.candidates_of_any(&repeated).unwrap()),
            &mut || drop(catalog.candidates_of_any(&distinct).unwrap()),
            &mut || catalog.verify().unwrap(),
            &mut || catalog.verify_checksums().unwrap(),
            &mut read_and_sum,
        ],
    );
    println!("4,000 segments in {} MB", catalog.size() / 1_000_000);
    let names = [
        "a million repeats of 10 keys that all have",
        "50,000 keys",
        "verify",
        "verify_checksums",
        "read and CRC",
    ];
    names.iter().zip(&times).for_each(|(name, time)| println!("{name}: {:.1} ms", time / 1e6));
    at_most("verify_checksums over reading the file and its CRC", times[3] / times[4], 2.0);
    Ok(())
}
