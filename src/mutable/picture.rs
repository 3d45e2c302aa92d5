//! A text picture of a Bloom filter's bits.

use super::block;
use crate::error::Result;
use crate::filter::Filter;
use crate::kind::bloom::{Layout, Stage, Words, count_ones};

const COLUMNS: usize = 64;
const MOST_ROWS: u64 = 32;
const MOST_ROWS_OF_A_STAGE: u64 = 4;

/// Draws the bits of a Bloom filter of any form, 64 characters to a line. Any other kind is an error.
///
/// `#` is a set bit and `.` a clear one. Past 2,048 bits a character stands for a run of bits, and a
/// run that is partly set shows as the tenths that are, `1` to `9`.
pub fn picture_of(filter: &Filter<'_>) -> Result<String> {
    Ok(draw(&block::layout_of(filter)?))
}

pub(super) fn draw(layout: &Layout<'_>) -> String {
    match layout {
        Layout::Fixed(stage) => draw_stage(stage, MOST_ROWS),
        Layout::Scalable(_, stages) => {
            let titled =
                |(index, stage)| format!("stage {index}: {}", draw_stage(stage, MOST_ROWS_OF_A_STAGE));
            stages.iter().enumerate().map(titled).collect()
        }
    }
}

fn draw_stage(stage: &Stage<'_>, most_rows: u64) -> String {
    let bits = stage.shape.bits();
    let run = bits.div_ceil(most_rows * COLUMNS as u64);
    // Whole words are much faster to count.
    let run = if run > 32 { run.next_multiple_of(64) } else { run };
    let cells: Vec<_> =
        (0..bits.div_ceil(run)).map(|cell| draw_run(stage, cell * run, bits.min((cell + 1) * run))).collect();
    let mut picture = format!("{} of {bits} bits set, {run} to a character\n", count_ones(stage.words));
    for row in cells.chunks(COLUMNS) {
        picture.extend(row);
        picture.push('\n');
    }
    picture
}

fn draw_run(stage: &Stage<'_>, start: u64, end: u64) -> char {
    let ones = if (start | end).is_multiple_of(64) {
        count_ones(&stage.words[(start / 64) as usize..(end / 64) as usize])
    } else {
        (start..end).map(|position| stage.words.bit(position) & 1).sum()
    };
    match (ones, end - start) {
        (0, _) => '.',
        (ones, len) if ones == len => '#',
        (ones, len) => char::from(b'0' + ((10 * ones + len / 2) / len).clamp(1, 9) as u8),
    }
}
