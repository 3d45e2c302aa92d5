//! Little-endian integers of 1 to 8 bytes, one after another in a record of fixed size.

/// Reads fields in order. The caller's widths must fit the record.
pub(crate) struct Fields<'a>(pub &'a [u8]);

impl Fields<'_> {
    #[inline(always)]
    pub fn take(&mut self, width: usize) -> u64 {
        let (field, rest) = self.0.split_at(width);
        let mut bytes = [0; 8];
        bytes[..width].copy_from_slice(field);
        self.0 = rest;
        u64::from_le_bytes(bytes)
    }

    /// Whether all that is left is zero, as reserved bytes must be.
    #[inline]
    pub fn rest_is_zero(&self) -> bool {
        self.0.iter().all(|&byte| byte == 0)
    }
}

/// Lays `(value, width)` pairs out in a record, with zeros after them.
#[inline(always)]
pub(crate) fn record<const LEN: usize>(fields: &[(u64, usize)]) -> [u8; LEN] {
    let (mut bytes, mut at) = ([0; LEN], 0);
    for &(value, width) in fields {
        debug_assert!(width == 8 || value >> (8 * width) == 0, "{value} does not fit {width} bytes");
        bytes[at..at + width].copy_from_slice(&value.to_le_bytes()[..width]);
        at += width;
    }
    bytes
}
