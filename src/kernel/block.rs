//! Eight neighbouring rows of a band matrix, made ready to be solved at once.

pub(crate) const BLOCK_SLOTS: usize = 8;
/// A cleared row has at most 63 coefficients. The last bit stands for its block's free slot.
const FREE_SLOT: u64 = 1 << 63;

/// For each slot, the row that starts there, which is odd, or zero if the slot is free.
pub(crate) type Block = [u64; BLOCK_SLOTS];

/// [`clear`] for each block. Compilers give each lane of a vector one block.
#[inline(always)]
pub(super) fn clear_each(blocks: &[Block], cleared: &mut [Block], free: &mut [u8]) {
    for ((rows, cleared), free) in blocks.iter().zip(cleared).zip(free) {
        (*cleared, *free) = clear(rows);
    }
}

/// Gives each slot of a block as a sum of the slots after the block, and a bit for each slot that is free.
/// The sums hold only if at most one is.
#[inline(always)]
fn clear(rows: &Block) -> (Block, u8) {
    let (mut cleared, mut free) = (Block::default(), 0);
    for slot in (0..BLOCK_SLOTS).rev() {
        let row = rows[slot];
        free |= (!row & 1) << slot;
        cleared[slot] = if row == 0 { FREE_SLOT } else { row >> (BLOCK_SLOTS - slot) };
        for later in slot + 1..BLOCK_SLOTS {
            cleared[slot] ^= if row >> (later - slot) & 1 == 1 { cleared[later] } else { 0 };
        }
    }
    (cleared, free as u8)
}
