//! `inspect`.

use serde_json::Value;

use crate::shell::Shell;

#[test]
fn it_reports_size_rates_and_checksums() {
    let shell = Shell::new();
    shell.ok("build keys.txt -o f");
    let file = &serde_json::from_str::<Value>(&shell.ok("inspect f --json")).unwrap()["files"][0];
    assert!(file["kind"] == "ribbon" && file["keys"] == 1_000 && file["bytes"] == shell.read("f").len());
    assert!(file["header_checksum"] == "good" && file["payload_checksum"] == "good");
    let number = |name: &str| file[name].as_f64().unwrap();
    assert!((number("sampled_fpr") / number("expected_fpr") - 1.0).abs() < 0.1);
    assert!((5.0..20.0).contains(&number("percent_over_bound")));
}

#[test]
fn it_totals_a_folder_and_shows_what_it_can_of_damaged_files() {
    let shell = Shell::new();
    let mut block = shell.read("keys.segf");
    block[100] ^= 1;
    shell.write("deep/er/damaged", &block);
    let outcome = shell.run("inspect . --json");
    let found: Value = serde_json::from_str(&outcome.out).unwrap();
    assert_eq!(outcome.status, 2);
    assert!(found["files"][0]["keys"] == 1_000 && found["files"][0]["payload_checksum"] == "bad");
    assert!(
        found["total"]["files"] == 2
            && found["total"]["errors"] == 1
            && found["total"]["bytes"] == 2 * block.len()
    );
    shell.fails("verify .", "damaged: damaged: the payload's checksum");
    shell.write("empty/notes.txt", "");
    shell.fails("verify empty", "no filters");
}

#[test]
fn it_draws_a_bloom_filter() {
    let shell = Shell::new();
    shell.ok("build keys.txt -o bloom --kind bloom");
    assert!(shell.ok("inspect bloom --bits").lines().count() > shell.ok("inspect bloom").lines().count() + 2);
}

#[cfg(target_os = "linux")]
#[test]
fn hostile_names_stay_text() {
    use std::os::unix::ffi::OsStrExt;
    let shell = Shell::new();
    let name = std::ffi::OsStr::from_bytes(b"\x1b[2J\"\n\xff.segf");
    std::fs::write(shell.path("").join(name), "SEGF").unwrap();
    for outcome in [shell.run("inspect ."), shell.run("verify .")] {
        assert!(outcome.status == 2 && (outcome.out + &outcome.err).contains("\\u{1b}[2J\"\\n"));
    }
    assert_eq!(
        serde_json::from_str::<Value>(&shell.run("inspect . --json").out).unwrap()["total"]["files"],
        2
    );
}
