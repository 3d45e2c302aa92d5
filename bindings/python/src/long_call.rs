//! Calls that may take long: they release the GIL, show progress on a terminal, and end on Ctrl-C.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};
use std::{panic, process, thread};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::errors::{Error, OrRaise};

/// How often a waiting call looks for Ctrl-C, and redraws its bar.
const TICK: Duration = Duration::from_millis(50);
/// Work that ends sooner shows no bar.
const QUIET_TIME: Duration = Duration::from_millis(500);
/// How long interrupted work is given to let go of its locks. After that it ends in the background.
const TIME_TO_STOP: Duration = Duration::from_secs(2);

/// What a call and its work share.
#[derive(Default)]
pub struct Job {
    pub stop: Arc<AtomicBool>,
    pub done: AtomicU64,
    pub total: AtomicU64,
}

/// Does `work` on another thread, since only the main one hears of signals, and only while it is in Python.
pub fn long_call<T: Send + 'static>(
    py: Python<'_>,
    message: &str,
    work: impl FnOnce(Arc<Job>) -> segfilter::Result<T> + Send + 'static,
) -> PyResult<T> {
    let (job, progress) = (Arc::new(Job::default()), Progress::new(message.into()));
    let (sender, receiver) = mpsc::channel();
    let its_job = job.clone();
    let worker =
        thread::Builder::new().name("segfilter".into()).spawn(move || sender.send(work(its_job)).ok())?;
    py.detach(move || {
        loop {
            match receiver.recv_timeout(TICK) {
                Ok(outcome) => return outcome.or_raise(),
                Err(RecvTimeoutError::Timeout) => {
                    progress.show(job.done.load(Relaxed), job.total.load(Relaxed))
                }
                Err(RecvTimeoutError::Disconnected) => {
                    panic::resume_unwind(worker.join().expect_err("a worker answers unless it panics"))
                }
            }
            if let Some(Err(interrupt)) = Python::try_attach(|py| py.check_signals()) {
                job.stop.store(true, Relaxed);
                let _ = receiver.recv_timeout(TIME_TO_STOP);
                return Err(interrupt);
            }
        }
    })
}

/// This process's pool of so many threads, where 0 is one for each core.
///
/// It stands in for rayon's global pool, whose threads a forked child would wait for in vain. Holding the
/// GIL keeps a fork from copying the lock while it is taken.
pub fn pool(_: Python<'_>, threads: usize) -> PyResult<&'static ThreadPool> {
    static POOLS: Mutex<Vec<((u32, usize), &ThreadPool)>> = Mutex::new(Vec::new());
    let (mut pools, key) = (POOLS.lock().unwrap_or_else(PoisonError::into_inner), (process::id(), threads));
    if let Some(&(_, pool)) = pools.iter().find(|(own, _)| *own == key) {
        return Ok(pool);
    }
    let pool = ThreadPoolBuilder::new().num_threads(threads).build();
    let pool = Box::leak(Box::new(pool.map_err(|cause| Error::new_err(cause.to_string()))?));
    pools.push((key, pool));
    Ok(pool)
}

/// A bar on a terminal's standard error, which appears once the work has lasted a while.
#[pyclass(frozen, module = "segfilter._native")]
pub struct Progress {
    message: String,
    start: Instant,
    bar: OnceLock<ProgressBar>,
}

#[pymethods]
impl Progress {
    #[new]
    pub fn new(message: String) -> Self {
        Self { message, start: Instant::now(), bar: OnceLock::new() }
    }

    /// A `total` of 0 is unknown.
    pub fn show(&self, done: u64, total: u64) {
        if self.start.elapsed() < QUIET_TIME {
            return;
        }
        let bar = self.bar.get_or_init(|| {
            let bar = ProgressBar::no_length().with_message(self.message.clone());
            bar.with_elapsed(self.start.elapsed()).with_finish(ProgressFinish::AndClear)
        });
        let template = if total == 0 { "{spinner} {msg} {elapsed}" } else { "{msg} {wide_bar} {percent}%" };
        bar.set_style(ProgressStyle::with_template(template).expect("both templates are valid"));
        bar.update(|state| {
            state.set_len(total);
            state.set_pos(done);
        });
        bar.tick();
    }

    fn close(&self) {
        self.bar.get().inspect(|bar| bar.finish_and_clear());
    }
}
