//! The catalog's manifest and runs: the input is a list of edits to the golden catalog.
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

static GOLDEN: LazyLock<Files> = LazyLock::new(|| {
    let entries = std::fs::read_dir("formats/golden/catalog").unwrap().map(Result::unwrap);
    entries
        .map(|entry| (entry.file_name().into_string().unwrap(), std::fs::read(entry.path()).unwrap()))
        .collect()
});

libfuzzer_sys::fuzz_target!(|input: (bool, Vec<(u8, u16, u8)>)| {
    let (mapped, edits) = input;
    let mut files = GOLDEN.clone();
    for (index, (name, file)) in files.iter_mut().enumerate() {
        for &(_, at, byte) in edits.iter().filter(|edit| usize::from(edit.0) % GOLDEN.len() == index) {
            file[usize::from(at) % GOLDEN[name].len()] = byte;
        }
        reseal_like(file, &GOLDEN[name]);
    }
    let store = store::Store::holding(&files, mapped);
    let Ok(Some(catalog)) = Catalog::open_in(&store) else { return };
    let hashes: Vec<_> = (0..30_u64).map(KeyHash::of).collect();
    drop((catalog.candidates_batch(&hashes), catalog.candidates(u64::MAX), catalog.verify()));
    drop(UpdateOptions::default().threads(1).begin(store).and_then(|mut update| {
        update.add(7, 0..9_u64)?;
        update.compact();
        update.commit()
    }));
});
