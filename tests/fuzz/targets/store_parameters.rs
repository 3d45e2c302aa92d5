#![no_main]

use segfilter::mutable::{BitStore, KeyBits, PARAMETERS_LEN, Shape, StoredBloom};
use segfilter::scheme::Bytes;
use segfilter::{Error, Result};

/// A store of 64 bits that has only its parameters.
struct Kept([u8; PARAMETERS_LEN]);

impl BitStore for Kept {
    fn bits(&self) -> u64 {
        64
    }
    fn keep_parameters(&mut self, _: [u8; PARAMETERS_LEN]) -> Result<[u8; PARAMETERS_LEN]> {
        Ok(self.0)
    }
    fn set(&mut self, keys: KeyBits<'_>) -> Result<Vec<bool>> {
        self.test(keys)
    }
    fn test(&mut self, _: KeyBits<'_>) -> Result<Vec<bool>> {
        Err(Error::Unsupported("no bits".into()))
    }
    fn clear(&mut self) -> Result<()> {
        Ok(())
    }
    fn read(&mut self, _: &mut [u8]) -> Result<()> {
        Err(Error::Unsupported("no bits".into()))
    }
}

libfuzzer_sys::fuzz_target!(|record: [u8; PARAMETERS_LEN]| {
    let mut record = record;
    record[..4].copy_from_slice(b"SEGP");
    let checksum = crc32fast::hash(&record[..44]);
    record[44..].copy_from_slice(&checksum.to_le_bytes());
    if StoredBloom::<_, Bytes>::new(Shape::with_size(64, 3).unwrap(), Kept(record)).is_ok() {
        assert_eq!(
            (record[6], record[8], record[18], record[27]),
            (1, 0, 8, 3),
            "scheme, keying, bytes, hashes"
        );
    }
});
