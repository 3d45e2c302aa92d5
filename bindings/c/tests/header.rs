//! The header is kept in the repository, so that installing needs no generator.

#[test]
fn the_header_is_what_the_source_gives() {
    let config = cbindgen::Config::from_file("cbindgen.toml").unwrap();
    let bindings = cbindgen::Builder::new().with_config(config).with_src("src/lib.rs").generate().unwrap();
    if std::env::var_os("WRITE_HEADER").is_some() {
        bindings.write_to_file("include/segfilter.h");
    }
    let mut header = Vec::new();
    bindings.write(&mut header);
    assert!(header == std::fs::read("include/segfilter.h").unwrap(), "run `make -C bindings/c header`");
}
