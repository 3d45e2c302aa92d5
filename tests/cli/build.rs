//! `build`, `import` and `plan`.

use segfilter::{Filter, Kind};

use crate::shell::{Shell, numbered_keys};

#[test]
fn a_key_file_gives_the_same_filter_however_it_was_saved() {
    let shell = Shell::new();
    let clean = numbered_keys(20_000) + "Größe\n two words \n";
    shell.write("clean", &clean);
    shell.ok("build clean --keys text -o expected");
    Filter::load(shell.path("expected")).unwrap().verify_keys(clean.lines()).unwrap();
    let marked = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    for variant in [
        clean.trim_end_matches('\n').into(),
        clean.replace("key-7\n", "\u{feff}key-7\n").into(),
        clean.replace('\n', "\n\r\n\n").into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        marked.into_bytes(),
    ] {
        shell.write("variant", variant);
        assert_eq!(shell.feed("build - --keys text -o found", "variant").status, 0);
        assert!(shell.read("found") == shell.read("expected"));
    }
}

#[test]
fn long_and_binary_lines_are_keys_as_they_stand() {
    let shell = Shell::new();
    let keys = [b"caf\xE9\x01".to_vec(), vec![b'x'; 300_000], b"last".to_vec()];
    shell.write("odd", keys.join(&b'\n'));
    shell.ok("build odd --keys text -o odd.segf --fpr 1e-6");
    Filter::load(shell.path("odd.segf")).unwrap().verify_keys(&keys).unwrap();
    shell.write("long", [&b"a\n"[..], &vec![b'x'; (16 << 20) + 1]].concat());
    shell.fails("build long -o odd.segf", "long:2: the line is longer");
}

#[test]
fn a_file_that_is_not_lines_of_text_is_refused() {
    let shell = Shell::new();
    for (contents, cause) in [
        (&b"\x1f\x8b\x08\0\0\0\0\0"[..], "odd:1: the file has NUL bytes"),
        (b"a\0\n\0b\0\n\0", "UTF-16 without"),
        (b"a\nb\rc\r", "odd:2: the file has a carriage return"),
    ] {
        shell.write("odd", contents);
        for command in ["build odd -o f", "query keys.segf --from odd", "verify keys.segf --against odd"] {
            shell.fails(command, cause);
        }
    }
    shell.fails("verify keys.segf --against -", "no keys to check");
}

#[cfg(not(feature = "rocksdb"))]
#[test]
fn an_sst_file_names_the_feature_that_it_needs() {
    let shell = Shell::new();
    shell.write("000042.sst", "");
    shell.fails("build 000042.sst", "`rocksdb` feature");
}

#[test]
fn every_kind_builds_and_verifies() {
    let shell = Shell::new();
    let plan = shell.ok("plan 1000 --fpr 0.001");
    assert!(plan.contains("--kind ribbon --fpr 0.001"));
    for kind in Kind::ALL {
        shell.ok(&format!("build keys.txt -o f --kind {kind} --fpr 0.001"));
        shell.ok("verify f --against keys.txt");
        let row = plan.lines().find(|row| row.starts_with(kind.name())).unwrap();
        assert_eq!(row.split_whitespace().nth(1).unwrap(), shell.read("f").len().to_string());
    }
    assert!(shell.ok("plan 1000000 --fpr 1e-9").contains("Choose fuse"));
    shell.fails("plan 1000 --fpr 5", "below 1");
}

#[test]
fn a_bad_line_is_named_and_the_earlier_output_stays() {
    let shell = Shell::new();
    let before = shell.read("keys.segf");
    shell.write("numbers", "12\n\n".repeat(30_000) + "1.5\n");
    shell.fails("build numbers --keys u64 -o keys.segf", "numbers:60001: \"1.5\": not a decimal integer");
    shell.fails("build keys.txt --keys hex -o keys.segf", "keys.txt:1:");
    shell.fails("build missing -o keys.segf", "missing: ");
    shell.fails("build keys.txt -o keys.segf --fpr 0", "above 0");
    assert_eq!(shell.read("keys.segf"), before);
}

#[test]
fn the_input_is_never_overwritten() {
    let shell = Shell::new();
    std::fs::hard_link(shell.path("keys.txt"), shell.path("alias")).unwrap();
    shell.fails("build keys.txt -o ./keys.txt", "never overwritten");
    shell.fails("build keys.txt -o alias", "never overwritten");
    shell.fails("import xorfilter keys.txt -o keys.txt", "never overwritten");
    assert_eq!(shell.feed("build - -o keys.txt", "keys.txt").status, 2);
    assert_eq!(shell.read("keys.txt"), numbered_keys(1_000).as_bytes());
}

#[test]
fn an_xorfilter_file_imports() {
    let shell = Shell::new();
    shell.write("in.bin", include_bytes!("../filters/fixtures/xorfilter-fuse8-1000.bin"));
    shell.ok("import xorfilter in.bin -o out.segf");
    assert_eq!(shell.ok("query out.segf 0 6993 7000 7511"), "0\n6993\n7511\n");
    shell.fails("import xorfilter keys.txt -o out.segf", "not a whole xorfilter");
    shell.fails("import bbloom keys.txt -o out.segf", "keys.txt");
}

#[test]
fn every_command_has_help_with_an_example_and_completions() {
    let shell = Shell::new();
    let completions = shell.ok("completions bash");
    for command in ["build", "query", "inspect", "verify", "plan", "import"] {
        assert!(shell.ok(&format!("{command} --help")).contains(&format!("  segfilter {command} ")));
        assert!(completions.contains(command));
    }
}
