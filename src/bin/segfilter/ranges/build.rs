//! Builds a range filter from a list of keys.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Result, ensure};
use segfilter::range::{RangeBuilder, RangeFilter};
use segfilter::scheme::Scheme;

use super::{KIND, integer};
use crate::keys::{self, KeyType, Notation};
use crate::list::{Batch, Column, List, Readings};
use crate::{build, progress, report};

const DEFAULT_BITS_PER_KEY: f64 = 12.0;

pub fn build(args: &build::Args, column: Column, output: &Path) -> Result<()> {
    let notation = args.keys.unwrap_or(Notation::Text);
    let list = List { path: &args.input, column, key_type: KeyType::Plain(notation), show_progress: true };
    let mut bytes = Vec::new();
    let filter = match notation {
        Notation::Text if args.keys.is_none() => from_untyped_text(args, &list),
        Notation::Text => from_list(args, &list, |builder, batch| {
            builder.extend(batch.iter());
            Ok(())
        }),
        Notation::Hex => from_list(args, &list, |builder, batch| {
            builder.notation(keys::HEX_CODE);
            keys::map(batch, &mut Vec::new(), |line| {
                keys::from_hex(line, &mut bytes).map(|key| builder.add(key))
            })
        }),
        Notation::U64 => from_list(args, &list, |builder, batch| {
            keys::map(batch, &mut Vec::new(), |line| {
                integer(line)
                    .map(|key| if key < 0 { builder.add(key as i64) } else { builder.add(key as u64) })
            })
        }),
    }?;
    filter.save(output)?;
    let (name, keys, bytes) =
        (report::printable(output.display()), filter.key_count(), filter.as_bytes().len());
    let rate = report::short(filter.measured_rate());
    writeln!(
        io::stdout(),
        "{name}: {KIND}, {keys} keys, {bytes} bytes, measured false-positive rate {rate}"
    )?;
    if filter.is_bounds_only() && keys > 0 {
        report::note("at this size a filter would pass most absent keys, so only the bounds were kept");
    }
    Ok(())
}

/// Text that the user has not said is text.
fn from_untyped_text(args: &build::Args, list: &List) -> Result<RangeFilter<'static>> {
    let mut readings = Readings::new(keys::HOW_TO_BE_EXACT);
    let (mut all_integers, mut first_len, mut orders_differ) = (true, None, false);
    let filter = from_list(args, list, |builder, batch| {
        builder.extend(batch.iter());
        builder.extend(readings.of(batch).iter().map(|(_, other)| other));
        all_integers = all_integers && batch.iter().all(|key| integer(key.trim_ascii()).is_ok());
        orders_differ |= all_integers
            && batch
                .iter()
                .any(|key| *first_len.get_or_insert(key.len()) != key.len() || key.starts_with(b"-"));
        Ok(())
    })?;
    ensure!(
        !(all_integers && orders_differ),
        "the keys are all integers, and as text 10 comes before 9: choose their order with --keys u64 or --keys text"
    );
    Ok(filter)
}

fn from_list<S: Scheme>(
    args: &build::Args,
    list: &List,
    mut add: impl FnMut(&mut RangeBuilder<S>, &Batch) -> Result<()>,
) -> Result<RangeFilter<'static>> {
    let bits = args.bits_per_key.unwrap_or(DEFAULT_BITS_PER_KEY);
    let mut builder = if args.sorted { RangeBuilder::sorted(bits) } else { RangeBuilder::new(bits) }?;
    if let Some(id) = args.segment {
        builder.segment(id);
    }
    list.read(|batch| add(&mut builder, batch))?;
    let _spinner = progress::spinner("building");
    Ok(builder.finish()?)
}
