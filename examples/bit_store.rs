//! A bit store of your own: a Bloom filter that lives in a file and takes no memory.
//!
//! ```text
//! cargo run --example bit_store
//! ```

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use segfilter::Result;
use segfilter::mutable::{BitStore, KeyBits, PARAMETERS_LEN, Shape, StoredBloom};
use segfilter::scheme::Bytes;

/// The file has the bits, and then the filter's parameters.
struct FileStore {
    file: File,
    bits: u64,
}

impl FileStore {
    /// Says whether the bit was set, and then sets it if `writing`. A file that was cut short is an error.
    fn visit(&mut self, position: u64, writing: bool) -> Result<bool> {
        let (mut byte, mask) = ([0], 1 << (position % 8));
        self.file.seek(SeekFrom::Start(position / 8))?;
        self.file.read_exact(&mut byte)?;
        if writing && byte[0] & mask == 0 {
            self.file.seek_relative(-1)?;
            self.file.write_all(&[byte[0] | mask])?;
        }
        Ok(byte[0] & mask != 0)
    }

    fn all_were_set(&mut self, key: &[u64], writing: bool) -> Result<bool> {
        key.iter().try_fold(true, |all, &position| Ok(all & self.visit(position, writing)?))
    }
}

impl BitStore for FileStore {
    fn bits(&self) -> u64 {
        self.bits
    }

    fn keep_parameters(&mut self, proposed: [u8; PARAMETERS_LEN]) -> Result<[u8; PARAMETERS_LEN]> {
        if self.file.seek(SeekFrom::End(0))? == self.bits / 8 {
            self.file.write_all(&proposed)?;
            self.file.sync_data()?;
        }
        let mut kept = [0; PARAMETERS_LEN];
        self.file.seek(SeekFrom::Start(self.bits / 8))?;
        self.file.read_exact(&mut kept)?;
        Ok(kept)
    }

    fn set(&mut self, keys: KeyBits<'_>) -> Result<Vec<bool>> {
        let new = keys.map(|key| Ok(!self.all_were_set(key, true)?)).collect::<Result<_>>()?;
        self.file.sync_data()?;
        Ok(new)
    }

    fn test(&mut self, keys: KeyBits<'_>) -> Result<Vec<bool>> {
        keys.map(|key| self.all_were_set(key, false)).collect()
    }

    fn clear(&mut self) -> Result<()> {
        self.file.rewind()?;
        io::copy(&mut io::repeat(0).take(self.bits / 8), &mut self.file)?;
        Ok(())
    }

    fn read(&mut self, bytes: &mut [u8]) -> Result<()> {
        self.file.rewind()?;
        Ok(self.file.read_exact(bytes)?)
    }
}

fn main() -> Result<()> {
    let shape = Shape::new(1_000_000, 0.001)?;
    let file = tempfile::tempfile()?;
    file.set_len(shape.bytes())?;

    let mut seen = StoredBloom::new(shape, FileStore { file, bits: shape.bits() })?;
    println!("new: {:?}", seen.insert_batch(["apple", "pear", "apple"])?);
    println!("may be present: {:?}", seen.may_contain_batch(["pear", "plum"])?);
    println!("copied into memory: {:?}", seen.snapshot()?);

    let other = Shape::with_size(shape.bits(), shape.hashes() + 1)?;
    if let Err(refusal) = StoredBloom::<_, Bytes>::new(other, seen.into_store()) {
        println!("reopened with another hash count: {refusal}");
    }
    Ok(())
}
