//! The filter block, of every kind, under every kernel.
#![no_main]

use segfilter::{Filter, Kernel};
use segfilter_fuzz::{probe, resealed};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let block = resealed(data);
    for kernel in Kernel::available() {
        for segment in [None, Some(42)] {
            let options = Filter::options().kernel(kernel).segment(segment).inflate_limit(1 << 20);
            if let Ok(filter) = options.new_filter(&block[..]) {
                probe(&filter);
                drop(segfilter::mutable::picture_of(&filter));
            }
        }
    }
});
