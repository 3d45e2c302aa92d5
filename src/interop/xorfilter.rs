//! The files that `BinaryFuse.Save` writes in FastFilter's xorfilter library for Go.

use crate::error::{Error, Result};
use crate::filter::Filter;
use crate::format::fields::Fields;
use crate::format::header::Header;
use crate::format::writer::{AlignedBytes, BlockWriter, Destination};
use crate::key::scheme::SchemeId;
use crate::kind::Family;
use crate::kind::peeling::{Fuse, Layout, Placement, Rehash};

const PREAMBLE_LEN: usize = 28;

/// Converts a saved filter of 8, 16 or 32 bits. Asked for integer keys, the result answers exactly as
/// the original does, false positives included.
///
/// The original has no checksum, so damage to its fingerprints cannot be seen: if you have the keys,
/// check the result with [`Filter::verify_keys`]. Nor does it store a count, so that is an estimate.
pub fn import(file: &[u8]) -> Result<Filter<'static>> {
    let malformed = |why: String| Error::Invalid(format!("not a whole xorfilter BinaryFuse file: {why}"));
    let Some((preamble, fingerprints)) = file.split_first_chunk::<PREAMBLE_LEN>() else {
        return Err(malformed(format!("{} bytes, and its preamble alone takes {PREAMBLE_LEN}", file.len())));
    };
    let mut fields = Fields(preamble);
    let [seed, length, mask, count, starts, slots] = [8, 4, 4, 4, 4, 4].map(|width| fields.take(width));
    let placement = Fuse::from_fields(length as u32, count as u32)
        .filter(|placement| {
            mask + 1 == length && starts == count * length && slots == placement.slots() as u64
        })
        .ok_or_else(|| malformed(format!("{count} segments of {length} disagree with its other sizes")))?;
    // Only its length tells the file's width.
    let len = fingerprints.len() as u64;
    let bits = Fuse::WIDTHS.iter().copied().find(|&bits| slots * u64::from(bits / 8) == len);
    let bits = bits
        .ok_or_else(|| malformed(format!("{len} bytes are not {slots} fingerprints of 8, 16 or 32 bits")))?;

    let mut header = Header::new(Family::Fuse as u8, SchemeId::Integers, None, false);
    header.geometry = Layout { placement, rehash: Rehash::Xorfilter(seed), bits }.encode();
    header.keys = estimate_keys(fingerprints, bits as usize / 8).ok_or_else(|| {
        malformed(format!("it has the length of a {bits}-bit filter, but is a wider one that was cut short"))
    })?;
    let mut block = AlignedBytes::default();
    let mut out = BlockWriter::new(Destination::Fresh(&mut block), None);
    out.payload(len)?.copy_from_slice(fingerprints);
    out.seal(header, false)?;
    Filter::new_prechecked(block)
}

/// Each key gives one slot a random value, and the library leaves the others zero. Gives nothing if
/// zero slots come in aligned pairs far more than chance allows, as the halves of wider slots do:
/// that is a wider file cut to exactly a half or a quarter, which would lose keys.
fn estimate_keys(fingerprints: &[u8], width: usize) -> Option<u64> {
    let is_zero = |slot: &[u8]| slot.iter().all(|&byte| byte == 0);
    let zero_slots = fingerprints.chunks(width).filter(|slot| is_zero(slot)).count();
    let used = (fingerprints.len() / width - zero_slots) as u64;
    let paired = 2 * fingerprints.chunks_exact(2 * width).filter(|pair| is_zero(pair)).count() as u64;
    let unpaired = zero_slots as u64 - paired;
    // A whole filter has about one unpaired zero for ten used slots, and a cut one has one for 256.
    let is_cut = width < 4 && used >= 64 && 32 * unpaired < used && 32 * paired > used;
    (!is_cut).then_some(used + (used >> (8 * width)))
}
