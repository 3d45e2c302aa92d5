//! One filter's bytes, probed by a loop in Rust and by a loop in C that calls the installed library.
#![allow(unsafe_code, reason = "it loads the C loop into this process")]

use std::ffi::{CStr, CString, c_void};
use std::hint::black_box;
use std::path::Path;
use std::process::{Command, Stdio};

use segfilter::{Builder, Policy};

use crate::common::{at_most, race, random};
use crate::key;

const PROBES: usize = 50_000;

type Open = unsafe extern "C" fn(*const u8, usize) -> *const c_void;
type Count = unsafe extern "C" fn(*const c_void, *const u8, usize, usize) -> usize;

pub fn run() {
    let folder = tempfile::tempdir().unwrap();
    let prefix = folder.path().display();
    let install = ["--silent", "--directory", "bindings/c", "install", &format!("PREFIX={prefix}")];
    assert!(Command::new("make").args(install).stdout(Stdio::null()).status().unwrap().success());
    let absent: Vec<_> = random(2).take(PROBES).flat_map(key).collect();
    for library in ["libsegfilter.so", "libsegfilter.a"] {
        let (open, count) = load_loop(folder.path(), library);
        for keys in [10_000, 1_000_000] {
            let mut builder = Builder::new(Policy::default());
            builder.extend(random(1).take(keys).map(key));
            let filter = builder.finish().unwrap();
            // SAFETY: the bytes outlive every probe.
            let in_c = unsafe { open(filter.as_bytes().as_ptr(), filter.as_bytes().len()) };
            // Neither side knows the keys' length as it is compiled.
            let (len, mut from_rust, mut from_c) = (black_box(key(0).len()), 0, 0);
            let mut rust =
                || from_rust = absent.chunks_exact(len).filter(|key| filter.may_contain(key)).count();
            // SAFETY: there are so many keys of that length.
            let mut c = || from_c = unsafe { count(in_c, absent.as_ptr(), PROBES, len) };
            let times = race(300, &mut [&mut rust, &mut c]);
            assert_eq!(from_rust, from_c);
            let (rust, c) = (times[0] / PROBES as f64, times[1] / PROBES as f64);
            println!("{keys} keys: {rust:.2} ns in Rust, {c:.2} ns through {library}");
            at_most(format_args!("nanoseconds that {library} adds to a probe of {keys} keys"), c - rust, 1.0);
        }
    }
}

fn load_loop(prefix: &Path, library: &str) -> (Open, Count) {
    let (path, prefix) = (prefix.join(format!("probes-{library}.so")), prefix.display());
    let mut compile = Command::new("cc");
    compile.args(["-O2", "-shared", "-fPIC", "benches/operator/probes.c", "-o"]).arg(&path);
    compile.args([
        format!("-I{prefix}/include"),
        format!("{prefix}/lib/{library}"),
        format!("-Wl,-rpath,{prefix}/lib"),
    ]);
    // So that a static library's functions are called directly, as they are in a program.
    assert!(compile.arg("-Wl,-Bsymbolic").status().unwrap().success());
    let path = CString::new(path.to_str().unwrap()).unwrap();
    // SAFETY: the library is never closed, and `probes.c` gives its functions these types.
    unsafe {
        let handle = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
        assert!(!handle.is_null(), "{:?}", CStr::from_ptr(libc::dlerror()));
        let function = |name: &CStr| libc::dlsym(handle, name.as_ptr());
        let open = std::mem::transmute::<*mut c_void, Open>(function(c"open_filter"));
        (open, std::mem::transmute::<*mut c_void, Count>(function(c"count_passed")))
    }
}
