//! The filter block, of every family, under every kernel, as a filter and as a view.
#![no_main]

use segfilter::{Error, Filter, Kernel};
use segfilter_fuzz::{probe, resealed};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let block = resealed(data);
    for kernel in Kernel::available() {
        for segment in [None, Some(42)] {
            let options = Filter::options().kernel(kernel).segment(segment).inflate_limit(1 << 20);
            let view = options.view_prechecked(&block);
            let Ok(filter) = options.new_filter(&block[..]) else {
                assert!(view.is_err());
                continue;
            };
            probe(&filter);
            drop(segfilter::mutable::picture_of(&filter));
            match view {
                Ok(view) => {
                    assert!((0..40_u64).map(|key| view.may_contain(key)).eq(filter.may_contain_each(0..40_u64)));
                    assert_eq!(view.may_contain("key"), filter.may_contain("key"));
                }
                Err(error) => assert!(matches!(error, Error::Unsupported(_)), "{error}"),
            }
        }
    }
});
