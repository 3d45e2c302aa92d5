//! Range filters, through the public API.

#[path = "../../benches/common/mod.rs"]
mod common;
#[path = "../../benches/ranges/shapes.rs"]
mod shapes;

mod builder;
mod damage;
mod golden;
mod model;
mod rates;

use segfilter::range::{RangeBuilder, RangeFilter, RangeKey};

fn build<K: RangeKey>(bits_per_key: f64, keys: impl IntoIterator<Item = K>) -> RangeFilter<'static> {
    let mut builder = RangeBuilder::new(bits_per_key).unwrap();
    builder.extend(keys);
    builder.finish().unwrap()
}
