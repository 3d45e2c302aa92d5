//! The JSON of filters, and mutable filters that then take more keys.
#![no_main]

use base64::prelude::*;
use segfilter::Filter;
use segfilter::mutable::{Bloom, ConcurrentBloom, ScalableBloom};
use segfilter_fuzz::{probe, resealed};

macro_rules! takes_a_key {
    ($json:expr, $($type:ty),*) => {$(
        #[allow(unused_mut, reason = "the concurrent filter inserts through a shared reference")]
        if let Ok(mut filter) = serde_json::from_slice::<$type>($json) {
            filter.insert("key");
            assert!(filter.may_contain("key"));
        }
    )*};
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    for json in [data, format!("\"{}\"", BASE64_STANDARD.encode(resealed(data))).as_bytes()] {
        serde_json::from_slice(json).iter().for_each(|filter: &Filter<'_>| probe(filter));
        takes_a_key!(json, Bloom, ConcurrentBloom, ScalableBloom);
    }
});
