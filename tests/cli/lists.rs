//! Lists of keys as people have them: tables, and lines that are padded, quoted or not UTF-8.

use segfilter::Filter;

use crate::shell::Shell;

const EMAILS: [&str; 4] =
    ["ann@example.org", "Smith, Bo; \"Jr\" <bo@example.org>", "çé@example.org", "email"];

fn quoted(cell: &str) -> String {
    format!("\"{}\"", cell.replace('"', "\"\""))
}

/// Its rows, with `|` for the separator and `{}` for the address.
fn table(header: &str, row: &str, separator: &str) -> String {
    let rows = EMAILS.iter().map(|email| row.replace('|', separator).replace("{}", &quoted(email)));
    header.replace('|', separator) + &rows.collect::<String>()
}

fn shell_with_emails() -> Shell {
    let shell = Shell::new();
    shell.write("emails", EMAILS.join("\n"));
    shell.ok("build emails -o expected --fpr 1e-6");
    shell
}

#[test]
fn a_table_gives_the_same_keys_however_it_was_saved() {
    let shell = shell_with_emails();
    for (name, separator) in
        [("t.csv", ","), ("t.CSV", ";"), ("t.csv", "\t"), ("t.tsv", "\t"), ("t.tsv", ","), ("t.txt", "|")]
    {
        for (header, row) in [
            ("id|email|note\n", "7|{}|x\n"),
            ("\u{feff}\"email\"|\"asked\"\r\n", "{}|2024-01-01\r\n"),
            ("id|email\r", "7|{}\r"),
            ("Erasure requests, March\n\nid| E-Mail \n", "7|{}\n\n|\n"),
            ("Email||\n||\nid|email|note\n", "7|{}|\"two\nlines\"\n"),
            ("Exported|today\nBy|me\n|email|\n", "1|{}|\n2||\n"),
            ("sep=|\nemail|size\n", "{}|\"5\" disk\n"),
            ("email\n", "{}\n"),
            ("A title\n\nemail|\n", "{}|\n"),
        ] {
            let text = table(header, row, separator);
            let utf16 = "\u{feff}".encode_utf16().chain(text.trim_start_matches('\u{feff}').encode_utf16());
            for bytes in [utf16.flat_map(u16::to_le_bytes).collect(), text.clone().into_bytes()] {
                shell.write(name, bytes);
                shell.ok(&format!("build {name} --from-column email -o found --fpr 1e-6"));
                assert!(shell.read("found") == shell.read("expected"), "{text:?}");
            }
            let printed = shell.ok(&format!("query expected --from {name} --from-column email"));
            assert!(printed.lines().eq(EMAILS), "{text:?}");
            shell.ok(&format!("verify expected --against {name} --from-column email"));
        }
    }
}

#[test]
fn the_column_is_the_one_named_or_numbered_or_the_only_one() {
    let shell = shell_with_emails();
    for (header, row, choice) in [
        ("id|email\n", "1|{}\n", " --column email"),
        ("address\n", "{}\n", " --from-column address --column email"),
        ("", "{}\r\n", ""),
        ("", "{}\n", " --column other"),
        ("", "|{}|\n", ""),
        ("", "1|{}\n", " --from-column 2"),
    ] {
        shell.write("t.csv", table(header, row, ","));
        shell.ok(&format!("build t.csv -o found --fpr 1e-6{choice}"));
        assert!(shell.read("found") == shell.read("expected"), "{header:?} {row:?}");
    }
    shell.write("t.csv", "Users\nid;email;Name;name\n1;a;b;c\n2;d;e;f\n");
    for command in ["build t.csv -o f", "query keys.segf --from t.csv", "verify keys.segf --against t.csv"] {
        shell.fails(
            command,
            "several columns: choose with --from-column, by name or by number, among \"id\", \"email\"",
        );
        shell.fails(&format!("{command} --from-column mail"), "no column \"mail\"");
        shell.fails(&format!("{command} --from-column NAME"), "several columns are named");
    }
    assert_eq!(shell.ok("query keys.segf --from t.csv --from-column name --absent"), "c\nf\n");
    shell.write("t.csv", "user\nauth0|1\nauth0|2\n");
    assert_eq!(shell.ok("query keys.segf --from t.csv --from-column user --absent"), "auth0|1\nauth0|2\n");
    shell.write("t.csv", "agent\na (b; c)\nd (e; f)\ng (h; i; j)\n");
    assert_eq!(shell.ok("query keys.segf --from t.csv --from-column agent --absent --count"), "3\n");
    shell.write("t.csv", "size,key\n\"5\"\"\",key-1\n");
    assert_eq!(shell.ok("query keys.segf --from t.csv --from-column key"), "key-1\n");
    shell.fails("build keys.txt --column id -o f", "use --from-column");
}

#[test]
fn numbers_are_found_below_a_heading_and_within_spaces_and_quotes() {
    let shell = Shell::new();
    shell.write("clean", "7\n-3\n");
    shell.ok("build clean --keys u64 -o expected");
    for (name, text) in [("n.csv", "Ids of 2024\n\nuser id\n\"7\"\n -3 \n"), ("n.txt", "\"7\"\n '-3'\n")] {
        shell.write(name, text);
        shell.ok(&format!("build {name} --keys u64 -o found"));
        assert!(shell.read("found") == shell.read("expected"));
    }
    for (text, cause) in [
        ("1.5\n7\n", "n.csv:1: \"1.5\""),
        ("id\n7\n\n\r\nTotal\n", "n.csv:5: \"Total\""),
        ("id\n", "n.csv:1"),
    ] {
        shell.write("n.csv", text);
        shell.fails("build n.csv --keys u64 -o found", cause);
    }
}

#[test]
fn a_table_that_cannot_be_split_for_certain_is_refused_at_its_line() {
    let shell = Shell::new();
    let rows = "1,a,x\n".repeat(300_000);
    for (bad, cause) in [
        ("Smith, Bo,b,x\n", "the row has 4 cells, and the table 3"),
        ("2;b;x\n", "the row has only 1 of 3 cells"),
        ("2,b,\"open\n3,c,x\n", "a quote is not closed"),
        ("2,b,\"open\n3,c,\"x\"\n", "a quote is not closed"),
        ("2,\"5\" disk,x\n", "a quote is not closed"),
        ("2,\"a\\\"b\",x\n", "a quote is not closed"),
        ("2,a\0,x\n", "the file has NUL bytes"),
        (&format!("2,\"{}", "x\n".repeat(9 << 20)), "the row is longer than 16 MiB"),
    ] {
        shell.write("t.csv", format!("id,key,note\n{rows}{bad}"));
        shell.fails("build t.csv --column key -o f", &format!("t.csv:300002: {cause}"));
    }
    shell.write("t.csv", "ann\nbo,a note\ncy\ndi\n");
    shell.fails("build t.csv -o f", "t.csv:2: the row has 2 cells");
}

#[test]
fn a_padded_quoted_or_legacy_key_counts_in_every_reading_and_the_first_is_named() {
    let shell = Shell::new();
    for (line, meant, fault) in [
        (&b" ann  "[..], "ann", "is padded"),
        ("ann\u{a0}".as_bytes(), "ann", "is padded"),
        (b"\"say \"\"hi\"\"\"", "say \"hi\"", "is quoted"),
        (b"'ann',", "ann", "is quoted"),
        (b"  \"caf\\u00e9\",", "café", "is padded"),
        (b"=\"007\"", "007", "is quoted"),
        (b"caf\xE9", "café", "is not UTF-8"),
        (b"\xC8\xE2\xE0\xED ", "Иван", "is not UTF-8"),
        (b"\x93\x8C\x8B\x9E", "東京", "is not UTF-8"),
    ] {
        shell.write("odd", [b"plain", line, line].join(&b'\n'));
        let built = shell.run("build odd -o odd.segf --fpr 1e-6");
        assert!(built.status == 0 && built.err.contains("odd:2: ") && built.err.contains(fault), "{built:?}");
        assert_eq!(built.err.lines().count(), 1);
        Filter::load(shell.path("odd.segf")).unwrap().verify_keys([line, meant.as_bytes()]).unwrap();
        shell.ok("verify odd.segf --against odd");

        shell.write("clean", meant);
        shell.ok("build clean -o clean.segf --fpr 1e-6");
        let asked = shell.run("query clean.segf --from odd --absent");
        assert!(asked.out == "plain\n" && asked.err.contains("odd:2: "), "{asked:?}");
        assert_eq!(shell.ok("query clean.segf --from odd --absent --count --keys text"), "3\n");
        assert!(shell.ok("build odd -o odd.segf --keys text").contains(" 2 keys"));
    }
    shell.write("t.csv", "id, key\n1, key-1\n2, \"key-2\"\n");
    assert_eq!(shell.run("query keys.segf --from t.csv --from-column key --count").out, "2\n");
}

#[test]
fn no_mangled_table_makes_the_tool_panic() {
    let (shell, whole) =
        (Shell::new(), table("Title\n\nid|email|note\n", "7|{}|\"a\nb\"\r\n", ",").into_bytes());
    let mut statuses = [0; 3];
    for round in 0..300_u64 {
        let random = |turn: u64| segfilter::KeyHash::of(round << 8 | turn).to_bits() as usize;
        let mut text = whole[..whole.len() - random(0) % 30].to_vec();
        for turn in 1..round % 6 {
            let at = random(turn) % text.len();
            text[at] = b"\"\",;\n\r \xFF"[random(turn + 9) % 8];
        }
        shell.write("t.csv", text);
        statuses[shell.run("query keys.segf --from t.csv --from-column email --absent").status as usize] += 1;
    }
    assert!(statuses[0] > 50 && statuses[2] > 50, "{statuses:?}");
}
