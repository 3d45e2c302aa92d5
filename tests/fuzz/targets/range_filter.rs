//! A range filter's block. The same bytes are also taken as keys, none of which a filter may lose.
#![no_main]

use segfilter::Kernel;
use segfilter::range::{RangeBuilder, RangeFilter};
use segfilter_fuzz::resealed;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut block = resealed(data);
    if let Some(header) = block.get_mut(..64) {
        header.copy_within(30..36, 36);
    }
    let block = resealed(&block);
    let mut keys: Vec<_> = data.split(|&byte| byte == b'\n').collect();
    keys.sort_unstable();
    for filter in Kernel::available().flat_map(|kernel| RangeFilter::options().kernel(kernel).new_filter(&block)) {
        // The stored bounds and fences are among these windows, so some questions fall between the bounds.
        for text in block[64..].windows(24).take(150) {
            filter.may_contain_range(&text[..12]..=text);
            filter.may_contain_prefix(&text[..7]);
            let number = u64::from_be_bytes(*text.first_chunk().unwrap());
            filter.may_contain_range(number..number.saturating_add(text[8].into()));
        }
        assert!(filter.measured_rate() <= 1.0, "{}", filter.describe());
    }

    let mut builder = RangeBuilder::sorted(6.0 + f64::from(data.first().copied().unwrap_or(0))).unwrap();
    builder.extend(&keys);
    let filter = builder.finish().unwrap();
    filter.verify_keys(&keys).unwrap();
    for key in keys {
        let half = &key[..key.len() / 2];
        assert!(filter.may_contain_prefix(half) && filter.may_contain_range(half..=key));
    }
});
