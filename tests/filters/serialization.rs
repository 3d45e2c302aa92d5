//! `serde`.

use segfilter::{Builder, Filter, Policy};
use serde::de::DeserializeSeed;

use crate::support::{build, each_kind};

#[test]
fn policies_and_filters_round_trip() {
    for policy in each_kind() {
        let filter = build(policy, 0..100_u64);
        let json = serde_json::to_string(&(policy, &filter)).unwrap();
        let back: (Policy, Filter<'_>) = serde_json::from_str(&json).unwrap();
        assert_eq!((back.0, back.1.as_bytes()), (policy, filter.as_bytes()));
    }
}

#[test]
fn what_comes_in_is_validated() {
    assert!(serde_json::from_str::<Policy>(r#""ribbon:fpr=2""#).unwrap_err().to_string().contains("below 1"));
    let mut builder = Builder::new(Policy::default());
    builder.segment(7).add("a");
    let json = serde_json::to_string(&builder.finish().unwrap()).unwrap();
    let read = |json: &str, id| {
        Filter::options().segment(id).deserialize(&mut serde_json::Deserializer::from_str(json))
    };
    assert!(read(&json, Some(7)).unwrap().may_contain("a"));
    assert!(read(&json, None).unwrap_err().to_string().contains("segment 7"));
    assert!(read(&json.replacen("AAAA", "AAAB", 1), Some(7)).unwrap_err().to_string().contains("damaged"));
    assert!(read(r#""?""#, None).unwrap_err().to_string().contains("base64"));
}
