//! The split-block filter against the `parquet` crate's.

use parquet::bloom_filter::Sbbf;
use segfilter::{Builder, KeyHash, Kind, Policy};

use crate::support::HEADER_LEN;

#[test]
fn it_is_parquets_bit_for_bit_at_sizes_that_are_not_powers_of_two() {
    for count in [1, 77, 5_000] {
        let values: Vec<_> = (0..2 * count).map(|index| format!("value-{index}")).collect();
        let mut builder = Builder::new(Policy::with_rate(Kind::SplitBlock, 0.05).unwrap());
        builder.extend(values[..count].iter().map(|value| KeyHash::parquet(value.as_bytes())));
        let ours = builder.finish().unwrap();
        let bitset = &ours.as_bytes()[HEADER_LEN..];

        let (mut theirs, mut their_bitset) = (Sbbf::new(&vec![0; bitset.len()]), Vec::new());
        values[..count].iter().for_each(|value| theirs.insert(value.as_str()));
        theirs.write_bitset(&mut their_bitset).unwrap();
        assert_eq!(bitset, their_bitset);
        for value in &values {
            assert_eq!(
                ours.may_contain_hash(KeyHash::parquet(value.as_bytes())),
                theirs.check(value.as_str())
            );
        }
    }
}
