//! `query` and `verify`.

use std::process::Stdio;

use crate::shell::{Shell, numbered_keys};

#[test]
fn it_selects_and_exits_as_grep_does() {
    let shell = Shell::new();
    assert_eq!(shell.ok("query keys.segf key-1 nope key-2"), "key-1\nkey-2\n");
    assert_eq!(shell.ok("query keys.segf key-1 nope --absent"), "nope\n");
    assert_eq!(shell.ok("query keys.segf key-1 --from keys.txt --count"), "1001\n");
    assert_eq!(shell.feed("query keys.segf", "keys.txt").out, numbered_keys(1_000));
    let none = shell.run("query keys.segf nope --count");
    assert_eq!((none.status, none.out.as_str()), (1, "0\n"));
    shell.fails("query keys.txt key-1", "not a filter block");
}

#[test]
fn keys_are_read_as_the_header_records() {
    let shell = Shell::new();
    shell.write("hex", "00FF\n 6869 \n");
    shell.ok("build hex --keys hex -o hex.segf --fpr 1e-6");
    assert_eq!(shell.ok("query hex.segf 00ff 0x6869 00"), "00ff\n0x6869\n");
    assert_eq!(shell.ok("query hex.segf hi --keys text"), "hi\n");
    shell.write("numbers", "007\n-3\n18446744073709551615\n");
    shell.ok("build numbers --keys u64 -o numbers.segf --fpr 1e-6");
    assert_eq!(shell.ok("query numbers.segf 7 -3 8"), "7\n-3\n");
    shell.fails("query numbers.segf seven", "\"seven\": not a decimal integer");
    shell.fails("query numbers.segf 7 --keys text", "keys are integers");
}

#[test]
fn a_bound_filter_needs_its_segment() {
    let shell = Shell::new();
    shell.ok("build keys.txt -o bound --segment 42");
    shell.ok("query bound key-1 --segment 42");
    shell.fails("query bound key-1", "bound to segment 42");
    shell.fails("query bound key-1 --segment 43", "opened for segment 43");
}

#[test]
fn verify_names_the_first_lost_key() {
    let shell = Shell::new();
    shell.write("more.txt", numbered_keys(1_003));
    shell.fails("verify keys.segf --against more.txt", "for 3 of its keys, first for more.txt:1001");
}

#[test]
fn a_closed_pipe_is_quiet() {
    let shell = Shell::new();
    for arguments in
        ["query keys.segf --from keys.txt", "inspect keys.segf --json", "plan 10", "completions zsh"]
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = shell.command(arguments).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]), "{arguments}");
    }
}
