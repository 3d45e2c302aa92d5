//! Lays a block out in memory: room for the header, the payload, and then the seal.

use super::codec;
use super::header::{HEADER_LEN, Header};
use crate::error::Result;
use crate::key::Secret;
use crate::memory::{reserve, reserve_for_caller};

const CACHE_LINE: usize = 64;

/// Owned bytes that start on a cache line, so that a probe touches as few lines as it can.
#[derive(Default)]
pub(crate) struct AlignedBytes {
    buffer: Vec<u8>,
    start: usize,
}

impl AlignedBytes {
    pub fn with_capacity(len: u64) -> Result<Self> {
        let mut buffer = Vec::<u8>::new();
        reserve(&mut buffer, len + CACHE_LINE as u64)?;
        let start = buffer.as_ptr().addr().wrapping_neg() % CACHE_LINE;
        buffer.resize(start, 0);
        Ok(Self { buffer, start })
    }

    /// For appending only.
    pub fn buffer(&mut self) -> &mut Vec<u8> {
        &mut self.buffer
    }
}

impl AsRef<[u8]> for AlignedBytes {
    fn as_ref(&self) -> &[u8] {
        &self.buffer[self.start..]
    }
}

/// Where a block goes.
pub(crate) enum Destination<'a> {
    /// After whatever the caller's buffer holds.
    Append(&'a mut Vec<u8>),
    Fresh(&'a mut AlignedBytes),
}

pub(crate) struct BlockWriter<'a> {
    destination: Destination<'a>,
    secret: Option<&'a Secret>,
    start: usize,
}

impl<'a> BlockWriter<'a> {
    pub fn new(destination: Destination<'a>, secret: Option<&'a Secret>) -> Self {
        let start = if let Destination::Append(buffer) = &destination { buffer.len() } else { 0 };
        Self { destination, secret, start }
    }

    /// Zeroed room for the kind's data. Asking again starts over.
    pub fn payload(&mut self, len: u64) -> Result<&mut [u8]> {
        let secret = self.secret.map_or(&[][..], |secret| secret.expose());
        let data_at = HEADER_LEN + secret.len();
        let buffer = match &mut self.destination {
            Destination::Append(buffer) => {
                buffer.truncate(self.start);
                reserve_for_caller(buffer, data_at as u64 + len)?;
                &mut **buffer
            }
            Destination::Fresh(bytes) => {
                **bytes = AlignedBytes::with_capacity(data_at as u64 + len)?;
                self.start = bytes.start;
                &mut bytes.buffer
            }
        };
        buffer.resize(self.start + data_at + len as usize, 0);
        let (before, data) = buffer[self.start..].split_at_mut(data_at);
        before[HEADER_LEN..].copy_from_slice(secret);
        Ok(data)
    }

    /// Compresses the payload if that is wanted and pays, then writes the lengths and checksums.
    pub fn seal(self, mut header: Header, compress: bool) -> Result<()> {
        let buffer = match self.destination {
            Destination::Append(buffer) => buffer,
            Destination::Fresh(bytes) => &mut bytes.buffer,
        };
        let payload_at = self.start + HEADER_LEN;
        header.plain_len = (buffer.len() - payload_at) as u64;
        if compress && let Some(stored) = codec::compress(&buffer[payload_at..])? {
            buffer.truncate(payload_at);
            buffer.extend_from_slice(&stored);
            header.set_compressed();
        }
        header.stored_len = (buffer.len() - payload_at) as u64;
        header.payload_checksum = crc32fast::hash(&buffer[payload_at..]);
        buffer[self.start..payload_at].copy_from_slice(&header.encode());
        Ok(())
    }
}
