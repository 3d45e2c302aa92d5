//! Range filters in `build`, `query`, `inspect` and `verify`.

use crate::shell::Shell;

/// With `even.segf`, of `user:000000` to `user:003998`.
fn shell() -> Shell {
    let shell = Shell::new();
    shell.write("even.txt", (0..2000).map(|id| format!("user:{:06}\n", 2 * id)).collect::<String>());
    assert!(
        shell.ok("build even.txt --kind range --bits-per-key 14 -o even.segf").contains("range, 2000 keys")
    );
    shell
}

#[test]
fn it_answers_for_ranges_prefixes_and_keys() {
    let shell = shell();
    assert_eq!(shell.ok("query even.segf --range user:000009 user:000011"), "user:000009\tuser:000011\n");
    assert_eq!(shell.run("query even.segf --range user:000009 user:000009z").status, 1);
    assert_eq!(shell.run("query even.segf --range a user:000000").status, 1);
    assert_eq!(shell.ok("query even.segf --prefix user:003 --prefix user:005"), "user:003\n");
    assert_eq!(shell.ok("query even.segf user:000010 user:000011"), "user:000010\n");
    shell.write("ranges.tsv", "user:001\tuser:002\r\nuser:9\t\n\tuser:1\n\nv\tw");
    assert_eq!(shell.ok("query even.segf --ranges-from ranges.tsv"), "user:001\tuser:002\n\tuser:1\n");
    assert_eq!(shell.feed("query even.segf --ranges-from - --absent --count", "ranges.tsv").out, "2\n");
}

#[test]
fn questions_that_make_no_sense_are_errors() {
    let shell = shell();
    for question in ["--range a b", "--prefix a", "--ranges-from keys.txt"] {
        shell.fails(&format!("query keys.segf {question}"), "a point filter cannot answer for a range");
    }
    shell.fails("query even.segf --range b a", "LOW comes after HIGH");
    shell.fails("query even.segf --ranges-from even.txt", "even.txt:1");
    shell.fails("query even.segf key --prefix a", "cannot be used with");
    for (flag, why) in
        [("--fpr 0.1", "--bits-per-key"), ("--zstd", "compressed"), ("--bits-per-key 2", "6 to 1024")]
    {
        shell.fails(&format!("build even.txt --kind range {flag} -o x.segf"), why);
    }
    shell.fails("build even.txt --sorted -o x.segf", "--kind range");
}

#[test]
fn a_bound_that_may_not_be_what_it_seems_is_refused_unless_it_is_exact_text() {
    let shell = shell();
    let lines: [(&[u8], _); 3] = [
        (b"\"user:001\"\t\"user:002\"", "quoted"),
        (b" user:001\t user:002", "padded"),
        (b"\xe4\t\xf6", "not UTF-8"),
    ];
    for (line, fault) in lines {
        shell.write("ranges.tsv", line);
        shell.fails("query even.segf --ranges-from ranges.tsv", fault);
        assert_eq!(shell.run("query even.segf --ranges-from ranges.tsv --keys text").status, 1);
    }
}

#[test]
fn integers_go_by_value_and_hexadecimal_by_its_bytes() {
    let shell = Shell::new();
    shell.write("ids.csv", "name,id\na,-500\nb,9\nc,1000\n");
    shell.fails("build ids.csv --from-column id --kind range -o ids.segf", "--keys u64");
    shell.ok("build ids.csv --from-column id --kind range --keys u64 -o ids.segf");
    assert_eq!(shell.ok("query ids.segf --range -600 -400 --range -100 10 --range 100 900 --count"), "2\n");
    assert_eq!(shell.run("query ids.segf --range 1001 18446744073709551615").status, 1);
    shell.fails("query ids.segf --prefix 1", "no prefixes");
    shell.ok("verify ids.segf --against ids.csv --from-column id");

    shell.write("hex", "00ff\nff00\n");
    shell.ok("build hex --keys hex --kind range --segment 7 -o hex.segf");
    assert_eq!(shell.ok("query hex.segf --segment 7 --prefix 00 --prefix 80"), "00\n");
    shell.fails("query hex.segf --prefix 00", "--segment");
}

#[test]
fn sorted_keys_give_the_same_filter_and_others_are_refused() {
    let shell = shell();
    shell.ok("build even.txt --kind range --bits-per-key 14 --sorted -o sorted.segf");
    assert!(shell.read("sorted.segf") == shell.read("even.segf"));
    shell.fails("build keys.txt --kind range --sorted -o x.segf", "not sorted: after 10 distinct keys");
}

#[test]
fn it_is_inspected_and_verified() {
    let shell = shell();
    let report: serde_json::Value = serde_json::from_str(&shell.ok("inspect even.segf --json")).unwrap();
    let file = &report["files"][0];
    assert_eq!(
        (&file["kind"], &file["keys"], &file["measured_fpr"]),
        (&"range".into(), &2000.into(), &0.0.into())
    );
    shell.ok("verify even.segf --against even.txt");
    shell.fails("verify even.segf --against keys.txt", "\"absent\" for 1000");

    let mut block = shell.read("even.segf");
    block[200] ^= 1;
    shell.write("even.segf", block);
    shell.fails("verify even.segf", "checksum");
    shell.fails("query even.segf --prefix user", "checksum");
    assert_eq!(shell.run("inspect even.segf").status, 2);
}
