//! Compiles the C++ shim of the `rocksdb` feature. Without that feature it does nothing.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "rocksdb")]
    compile_shim();
}

#[cfg(feature = "rocksdb")]
fn compile_shim() {
    use std::{env, path::PathBuf};

    println!("cargo::rerun-if-env-changed=DOCS_RS");
    if env::var_os("DOCS_RS").is_some() {
        return;
    }
    let sys = env::var_os("DEP_ROCKSDB_CARGO_MANIFEST_DIR").expect("librocksdb-sys names its sources");
    let sources = PathBuf::from(sys).join("rocksdb");
    let mut base = cc::Build::new();
    base.cpp(true).std("c++20").define("NDEBUG", None).warnings(false);
    base.include(sources.join("include")).include(sources);
    // RocksDB's private headers need to be told the platform, under the names that its own build uses.
    let os = env::var("CARGO_CFG_TARGET_OS").expect("cargo names the target");
    match os.as_str() {
        "windows" => base.define("OS_WIN", None).define("NOMINMAX", None),
        "macos" | "ios" => base.define("OS_MACOSX", None),
        "dragonfly" => base.define("OS_DRAGONFLYBSD", None),
        other => base.define(&format!("OS_{}", other.to_uppercase()), None),
    };
    if os != "windows" {
        base.define("ROCKSDB_PLATFORM_POSIX", None);
    }
    if base.get_compiler().is_like_msvc() {
        base.flag("-EHsc");
    } else {
        // A RocksDB that is installed as a library usually has no type information to derive from.
        base.flag("-fno-rtti");
        // GCC's unique symbols cannot be hidden, and the C library exports only its own functions.
        base.flag_if_supported("-fno-gnu-unique");
    }

    println!("cargo::rerun-if-changed=src/rocksdb/shim");
    base.clone()
        .files(
            ["comparator", "formats", "policy", "ranges", "tables"]
                .map(|name| format!("src/rocksdb/shim/{name}.cc")),
        )
        .compile("segfilter_shim");

    // Only the benchmark links this. Crates that depend on us do not compile it, and the package lacks it.
    let bench = "benches/rocksdb/interfaces.cc";
    if option_env!("CARGO_PRIMARY_PACKAGE").is_some() && PathBuf::from(bench).exists() {
        println!("cargo::rerun-if-changed={bench}");
        base.file(bench).cargo_metadata(false).compile("segfilter_bench");
    }
}
