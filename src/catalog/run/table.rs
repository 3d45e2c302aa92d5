//! A run's segments. Pairs name a segment by its slot, which is its place in this table.

use super::header::{Header, RunName};
use crate::catalog::wire::{self, Cursor, damaged};
use crate::error::Result;

#[derive(Default)]
pub(in crate::catalog) struct Table {
    /// Ascending.
    pub ids: Vec<u64>,
    pub pairs: Vec<u64>,
}

impl Table {
    pub(super) fn encode(&self, name: RunName) -> Vec<u8> {
        let mut out = Vec::new();
        wire::put_ascending(&mut out, self.ids.iter().copied());
        self.pairs.iter().for_each(|&pairs| wire::put(&mut out, pairs));
        wire::seal(&mut out, 0, name.id as u32);
        out
    }

    pub(super) fn parse(bytes: &[u8], header: &Header) -> Result<Self> {
        let body = wire::unseal(bytes, header.name.id as u32);
        let mut cursor = Cursor(body.ok_or_else(|| damaged("its segment table fails its checksum"))?);
        let ids = cursor.ascending()?;
        let pairs = ids.iter().map(|_| cursor.number()).collect::<Result<Vec<_>>>()?;
        cursor.finish()?;
        if ids.len() != header.shape.slots as usize
            || (ids[0], ids[ids.len() - 1]) != (header.first_segment, header.last_segment)
            || pairs.iter().map(|&count| u128::from(count)).sum::<u128>() != header.pairs.into()
        {
            return Err(damaged("its segment table contradicts its header"));
        }
        Ok(Self { ids, pairs })
    }
}
