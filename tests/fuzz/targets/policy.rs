//! Policy strings, and the filters that they build.
#![no_main]

use segfilter::{Builder, Kind, Policy};

libfuzzer_sys::fuzz_target!(|input: (u8, u8, &str)| {
    let (kind, keys, text) = input;
    let kind = Kind::ALL[usize::from(kind) % Kind::ALL.len()];
    for text in [text.into(), format!("{kind}:fpr={text}"), format!("{kind}:bits={text}")] {
        let Ok(policy) = text.parse::<Policy>() else { continue };
        assert_eq!(policy.to_string().parse::<Policy>().unwrap(), policy);
        let mut builder = Builder::new(policy);
        builder.verify(true).extend(0..u64::from(keys));
        assert!(builder.finish().unwrap().as_bytes().len() as u64 <= policy.bytes_for(keys.into()));
    }
});
