//! `segfilter._native`, the compiled part of the Python package. It converts arguments, and forwards to the crate.

mod arrow;
mod errors;
mod filters;
mod lakes;
mod long_call;

/// The mutable filters rely on the interpreter's lock.
#[pyo3::pymodule(gil_used = true)]
mod _native {
    #[pymodule_export]
    use crate::filters::{Answers, Bloom, Filter, ScalableBloom};
    #[pymodule_export]
    use crate::lakes::{Index, Indexer, Lake, RemoteFile, ShardedRun, exact_predicate};
    #[pymodule_export]
    use crate::long_call::Progress;

    #[pymodule_export]
    #[allow(non_upper_case_globals, reason = "Python's name for it")]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
