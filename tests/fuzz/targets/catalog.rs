//! The catalog's manifest and runs: the input is a list of edits to a golden catalog.
#![no_main]

#[allow(dead_code, reason = "shared with the tests")]
#[path = "../../catalog/specification.rs"]
mod specification;
#[allow(dead_code, reason = "shared with the tests")]
#[path = "../../catalog/store.rs"]
mod store;

use std::sync::LazyLock;

use segfilter::KeyHash;
use segfilter::catalog::{Catalog, UpdateOptions};
use specification::{Files, reseal_like};

static VERSIONS: LazyLock<[Files; 2]> = LazyLock::new(|| {
    ["formats/golden/catalog", "formats/golden/catalog-2"].map(|folder| {
        let entries = std::fs::read_dir(folder).unwrap().map(Result::unwrap);
        entries
            .map(|entry| (entry.file_name().into_string().unwrap(), std::fs::read(entry.path()).unwrap()))
            .collect()
    })
});

libfuzzer_sys::fuzz_target!(|input: (bool, bool, Vec<(u8, u16, u8)>)| {
    let (mapped, current, edits) = input;
    let golden = &VERSIONS[usize::from(current)];
    let mut files = golden.clone();
    for (index, (name, file)) in files.iter_mut().enumerate() {
        for &(_, at, byte) in edits.iter().filter(|edit| usize::from(edit.0) % golden.len() == index) {
            file[usize::from(at) % golden[name].len()] = byte;
        }
        reseal_like(file, &golden[name]);
    }
    let store = store::Store::holding(&files, mapped);
    let Ok(Some(catalog)) = Catalog::open_in(&store) else { return };
    let hashes: Vec<_> = (0..30_u64).map(KeyHash::of).collect();
    drop((catalog.candidates_batch(&hashes), catalog.candidates(u64::MAX), catalog.verify()));
    drop((catalog.coarse_candidates_of_all(&hashes[..2]), catalog.candidates_of_any(&hashes)));
    catalog.attached_files().for_each(|(_, file)| drop(file.read(&[0..1, 4000..file.len()])));
    drop(UpdateOptions::default().threads(1).begin(store).and_then(|mut update| {
        update.add(7, 0..9_u64)?;
        update.remove(100)?;
        update.compact();
        update.commit()
    }));
});
