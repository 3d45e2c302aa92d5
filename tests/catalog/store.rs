//! A storage that behaves as an object store does: no lock, ranged reads, and files that vanish under
//! their readers. It counts requests, and fails on demand.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, SystemTime};

use segfilter::Result;
use segfilter::catalog::{Catalog, Contents, Listed, MANIFEST_NAME, ReadRanges, Storage, Version};

type Hook = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub struct State {
    pub files: BTreeMap<String, (Vec<u8>, SystemTime)>,
    pub retention: Duration,
    /// Serves files whole, as a mapping would.
    pub mapped: bool,
    pub requests: usize,
    pub bytes_read: usize,
    pub bytes_written: usize,
    /// The number of the request that fails.
    pub failing: Option<usize>,
    /// The next manifest is stored, and then reported as refused, as when a client sends it twice.
    pub denies_success: bool,
    pub before_put: Option<Hook>,
    pub before_open: Option<Hook>,
}

#[derive(Clone, Default)]
pub struct Store(Arc<Mutex<State>>);

impl Store {
    pub fn keeping(retention: Duration) -> Self {
        Self(Arc::new(Mutex::new(State { retention, ..State::default() })))
    }

    pub fn holding(files: &BTreeMap<String, Vec<u8>>, mapped: bool) -> Self {
        let files =
            files.iter().map(|(name, bytes)| (name.clone(), (bytes.clone(), SystemTime::now()))).collect();
        Self(Arc::new(Mutex::new(State { files, mapped, ..State::default() })))
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    pub fn files(&self) -> BTreeMap<String, Vec<u8>> {
        self.state().files.iter().map(|(name, (bytes, _))| (name.clone(), bytes.clone())).collect()
    }

    pub fn catalog(&self) -> Catalog {
        Catalog::open_in(self).unwrap().unwrap()
    }

    /// The requests, and the bytes read, that `work` takes.
    pub fn cost(&self, work: impl FnOnce()) -> (usize, usize) {
        let totals = |state: &State| (state.requests, state.bytes_read);
        let before = totals(&self.state());
        work();
        let after = totals(&self.state());
        (after.0 - before.0, after.1 - before.1)
    }

    fn request(&self) -> io::Result<MutexGuard<'_, State>> {
        let mut state = self.state();
        state.requests += 1;
        if state.failing == Some(state.requests) { Err(io::Error::other("injected")) } else { Ok(state) }
    }

    fn run_hook(&self, which: fn(&mut State) -> &mut Option<Hook>) {
        let hook = which(&mut self.state()).take();
        hook.into_iter().for_each(|hook| hook());
    }
}

impl State {
    fn get(&self, name: &str) -> io::Result<&[u8]> {
        Ok(&self.files.get(name).ok_or(io::ErrorKind::NotFound)?.0)
    }

    fn put(&mut self, name: &str, bytes: Vec<u8>) {
        self.bytes_written += bytes.len();
        self.files.insert(name.into(), (bytes, SystemTime::now()));
    }
}

impl Storage for Store {
    fn read_manifest(&self) -> Result<Option<(Vec<u8>, Version)>> {
        let mut state = self.request()?;
        let bytes = state.get(MANIFEST_NAME).ok().map(<[u8]>::to_vec);
        state.bytes_read += bytes.as_ref().map_or(0, Vec::len);
        Ok(bytes.map(|bytes| (bytes.clone(), Version(bytes))))
    }

    fn replace_manifest(&self, bytes: &[u8], expected: Option<&Version>) -> Result<bool> {
        self.run_hook(|state| &mut state.before_put);
        let mut state = self.request()?;
        if state.get(MANIFEST_NAME).ok() != expected.map(|version| &version.0[..]) {
            return Ok(false);
        }
        state.put(MANIFEST_NAME, bytes.into());
        drop(state);
        // The answer can be lost too.
        Ok(!std::mem::take(&mut self.request()?.denies_success))
    }

    fn create(&self, name: &str, write: &mut dyn FnMut(&mut dyn Write) -> Result<()>) -> Result<()> {
        let mut bytes = Vec::new();
        write(&mut bytes)?;
        let mut state = self.request()?;
        assert!(state.get(name).is_err(), "{name} is written twice");
        state.put(name, bytes);
        Ok(())
    }

    fn open(&self, name: &str) -> Result<Contents> {
        self.run_hook(|state| &mut state.before_open);
        let state = self.state();
        Ok(match state.mapped {
            true => Contents::Mapped(Box::new(state.get(name)?.to_vec())),
            false => Contents::Ranged(Box::new(Object(self.clone(), name.into()))),
        })
    }

    fn list(&self) -> Result<Vec<Listed>> {
        let state = self.request()?;
        Ok(state.files.iter().map(|(name, file)| Listed::new(name, file.1)).collect())
    }

    fn delete(&self, name: &str) -> Result<()> {
        self.request()?.files.remove(name);
        Ok(())
    }

    fn retention(&self) -> Duration {
        self.state().retention
    }
}

struct Object(Store, String);

impl ReadRanges for Object {
    /// As in HTTP, a range that passes the end gives what there is.
    fn read(&self, ranges: &[Range<u64>]) -> Result<Vec<Vec<u8>>> {
        let read = |range: &Range<u64>| {
            let mut state = self.0.request()?;
            let file = state.get(&self.1)?;
            let bytes =
                file[file.len().min(range.start as usize)..file.len().min(range.end as usize)].to_vec();
            state.bytes_read += bytes.len();
            Ok(bytes)
        };
        ranges.iter().map(read).collect()
    }
}
