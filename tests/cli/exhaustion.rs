//! Every command, short of memory or of threads.
#![cfg(all(target_os = "linux", feature = "parquet"))]

use std::fs::File;
use std::sync::Arc;

use parquet::data_type::Int64Type;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use crate::scarcity::limited;
use crate::shell::{Outcome, Shell};

const COMMANDS: [&str; 9] = [
    "build ids.csv --column id -o f",
    "build data/a.parquet --column id -o f --kind fuse",
    "query ids.segf --from ids.csv --from-column id --count",
    "verify ids.segf --against ids.csv --column id",
    "inspect ids.segf data.segfilter",
    "import bbloom ids.json -o f",
    "index data --rebuild --column id",
    "prune data --column id --values-from ids.csv",
    "prune data --where id=7",
];

fn prepared() -> Shell {
    let (shell, ids) = (Shell::new(), Vec::from_iter(0..150_000_i64));
    shell.write(
        "ids.csv",
        "id,x\n".to_owned() + &ids.iter().map(|id| format!("{id},x\n")).collect::<String>(),
    );
    shell.write(
        "ids.json",
        format!("{{\"FilterSet\":\"{}==\",\"SetLocs\":3}}", "A".repeat((1 << 22) / 3 + 1)),
    );
    shell.write("data/a.parquet", "");
    let schema = Arc::new(parse_message_type("message m { required int64 id; }").unwrap());
    let file = File::create(shell.path("data/a.parquet")).unwrap();
    let mut writer = SerializedFileWriter::new(file, schema, Arc::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<Int64Type>().write_batch(&ids, None, None).unwrap();
    column.close().and_then(|()| group.close()).and_then(|_| writer.close()).unwrap();
    shell.ok("build ids.csv --column id -o ids.segf");
    shell.ok("index data --column id");
    shell
}

#[test]
fn under_any_cap_on_memory_a_command_succeeds_or_says_that_it_ran_out() {
    let shell = prepared();
    for limit in ["-v", "-d"] {
        let run = |kibibytes: u64, arguments: &str| {
            let mut command = limited(&format!("{limit} {kibibytes}"));
            Outcome::of(command.args(arguments.split(' ')).current_dir(shell.path("")))
        };
        // Below this the system cannot even load the program.
        let caps = Vec::from_iter((1..8192).map(|steps| steps * 256));
        let least = caps[caps.partition_point(|&cap| run(cap, "--version").status != 0) + 1];
        let mut refusals = 0;
        for arguments in COMMANDS {
            let expected = shell.ok(arguments);
            for more in (0..).map(|step| 100 * step * step) {
                let outcome = run(least + more, arguments);
                if outcome.status == 0 {
                    // An index's size varies with its random names.
                    assert!(
                        outcome.out == expected || arguments.starts_with("index"),
                        "{arguments}: {outcome:?}"
                    );
                    break;
                }
                let is_clear = outcome.err.contains("out of memory") && outcome.err.lines().count() == 1;
                assert!(
                    outcome.status == 2 && is_clear && more < 1 << 20,
                    "{arguments}, {more}: {outcome:?}"
                );
                refusals += 1;
            }
        }
        assert!(refusals > 20, "{refusals}");
    }
    assert_eq!(shell.ok("prune data --where id=7"), "data/a.parquet\n");
}

#[test]
fn with_no_thread_to_be_had_a_command_does_without_or_says_so() {
    let (shell, mut refusals) = (prepared(), 0);
    // A file that is new since indexing has its footer read on another thread.
    shell.write("data/b.parquet", shell.read("data/a.parquet"));
    for arguments in COMMANDS {
        // No system has room for such a stack.
        let outcome = Outcome::of(shell.command(arguments).env("RUST_MIN_STACK", (1_u64 << 60).to_string()));
        let is_clear =
            outcome.status == 2 && outcome.err.starts_with("segfilter: a thread could not be started");
        assert!(outcome.status == 0 || is_clear, "{arguments}: {outcome:?}");
        refusals += u32::from(is_clear);
    }
    assert!(refusals > 0);
}

#[test]
fn one_huge_allocation_that_fails_is_an_error_too() {
    let shell = Shell::new();
    let sparse = File::options().append(true).open(shell.path("keys.segf")).unwrap();
    sparse.set_len(1 << 34).unwrap();
    for arguments in ["inspect keys.segf", "import bbloom keys.segf -o f"] {
        let outcome =
            Outcome::of(limited("-d 200000").args(arguments.split(' ')).current_dir(shell.path("")));
        assert!(outcome.status == 2 && (outcome.out + &outcome.err).contains("out of memory"), "{arguments}");
    }
}
