//! Importing what ipfs/bbloom wrote.

use segfilter::Filter;
use segfilter::interop::bbloom::import;
use segfilter::mutable::{Bloom, ConcurrentBloom};
use serde_json::{Value, json};

use super::*;

pub fn vector(name: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/mutable/vectors/bbloom-{name}", env!("CARGO_MANIFEST_DIR")))
        .unwrap()
}

#[test]
fn imports_answer_as_the_reference_does() {
    let absent = keys(1000..201_000);
    for name in ["default-keys", "own-keys", "no-version"] {
        let imported = import(vector(&format!("{name}.json")).as_bytes()).unwrap();
        let filter = Filter::new(imported.as_bytes()).unwrap();
        filter.verify_keys(keys(0..1000)).unwrap();
        let passing: Vec<_> = absent.iter().filter(|key| filter.may_contain(key)).collect();
        assert_eq!(passing, vector(&format!("{name}.false-positives.txt")).lines().collect::<Vec<_>>());
        assert!(filter.key_count().abs_diff(1000) < 30);

        // Inserts follow bbloom's sequence too: the same keys give the same bits.
        let loaded = Bloom::from_filter(&filter).unwrap();
        let mut rebuilt = loaded.clone();
        rebuilt.clear();
        let concurrent = ConcurrentBloom::from(rebuilt.clone());
        rebuilt.extend(keys(0..1000));
        keys(0..1000).iter().for_each(|key| concurrent.insert(key));
        assert!(rebuilt == loaded && concurrent.snapshot() == loaded);
    }
}

#[test]
fn a_byte_order_mark_and_crlf_do_not_matter() {
    let plain = vector("own-keys.json");
    let windows = format!("\u{FEFF}{}\r\n", plain.replace(',', ",\r\n  "));
    assert_eq!(import(windows.as_bytes()).unwrap().as_bytes(), import(plain.as_bytes()).unwrap().as_bytes());
}

#[test]
fn faults_are_named_and_secrets_are_not() {
    let faults = [
        ("SetLocs", json!(0), "SetLocs"),
        ("SetLocs", json!(1_u64 << 40), "SetLocs"),
        ("SetLocs", Value::Null, "SetLocs"),
        ("Version", json!(2), "version 2"),
        ("FilterSet", json!(""), "0 bytes"),
        ("FilterSet", json!("A".repeat(128)), "96 bytes"),
        ("FilterSet", json!("!!!!"), "base64"),
        ("FilterSet", json!([1, 2]), "FilterSet"),
        ("K0", Value::Null, "\"K0\" is null"),
        ("Version", Value::Null, "\"Version\" is null"),
        ("K0", json!("18364758544493064721"), "K0"),
        ("K0", json!(1.8364758544493e19), "K0"),
        ("k0", json!(18_364_758_544_493_064_721_u64), "unknown field"),
    ];
    for (field, value, cause) in faults {
        let mut filter: Value = serde_json::from_str(&vector("own-keys.json")).unwrap();
        filter[field] = value;
        let message = import(filter.to_string().as_bytes()).unwrap_err().to_string();
        assert!(message.contains(cause) && !message.contains("8364758"), "{message}");
    }
    for text in ["", "[]", "{}", "{\"FilterSet\":", &"[".repeat(100_000)] {
        assert_fails(import(text.as_bytes()), "not a bbloom filter");
    }
}

#[test]
fn hash_keys_that_went_through_doubles_are_refused() {
    let with_keys = |keys: [Value; 2]| {
        let mut filter: Value = serde_json::from_str(&vector("own-keys.json")).unwrap();
        [filter["K0"], filter["K1"]] = keys;
        import(filter.to_string().as_bytes())
    };
    let printers: [fn(f64) -> String; 3] = [
        |double| format!("{double}"),
        |double| format!("{double:.0}"),
        |double| {
            let text = format!("{double:.16e}").replace('.', "");
            let (digits, power) = text.split_once('e').unwrap();
            format!("{digits:0<20}")[..=power.parse().unwrap()].into()
        },
    ];
    let (mut random, mut refused) = (noise(3), 0);
    for round in 0..1000 {
        let keys = [random() | 1 << 53, random() >> (round % 20)];
        refused += u32::from(round % 20 == 0 && with_keys(keys.map(Value::from)).is_err());
        for print in printers {
            let rounded = keys.map(|key| json!(print(key as f64).parse::<u64>().unwrap()));
            assert_fails(with_keys(rounded), "look rounded");
        }
    }
    assert_eq!(refused, 0);
    assert_fails(with_keys([Value::Null, Value::Null]), "is null");
    assert_fails(
        import(vector("own-keys.json").replace(",\"K1\":81985529216486895", "").as_bytes()),
        "together",
    );
    with_keys([json!(1_u64 << 52), json!(7)]).unwrap();
    with_keys([json!("0x8000000000000000"), json!(7)]).unwrap();
    let vouched = with_keys([json!("0xfedcba9876543211"), json!("0x0123456789abcdef")]).unwrap();
    vouched.verify_keys(keys(0..1000)).unwrap();
}

#[test]
fn mutated_json_is_refused_or_works() {
    let (whole, mut random, mut opened) = (vector("own-keys.json").into_bytes(), noise(2), 0);
    for _ in 0..3000 {
        let mut json = whole.clone();
        let at = json.len() - 1 - random() as usize % 100;
        json[at] = *b"0129-e.\",:A=".get(random() as usize % 14).unwrap_or(&(random() as u8));
        if let Ok(filter) = import(&json) {
            opened += 1;
            let mut loaded = Bloom::from_filter(&filter).unwrap();
            loaded.insert("new");
            assert!(loaded.to_filter().unwrap().may_contain("new"));
        }
    }
    assert!((100..2900).contains(&opened), "{opened}");
}
