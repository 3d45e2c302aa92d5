//! Values written as text. Only spellings that all engines read alike are understood.

use chrono::{NaiveDate, NaiveTime, Timelike};

use super::column_type::MAX_DIGITS;

pub const NANOS_A_SECOND: i64 = 1_000_000_000;
pub const NANOS_A_DAY: i128 = 86_400 * NANOS_A_SECOND as i128;

/// `-12.50` as `(-1250, 2)`.
pub fn decimal(text: &str) -> Option<(i128, u32)> {
    let unsigned = text.trim_prefix(['-', '+']);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    if !(1..=MAX_DIGITS as usize).contains(&(whole.len() + fraction.len())) {
        return None;
    }
    let mut digits = whole.chars().chain(fraction.chars());
    let size = digits.try_fold(0, |size, digit| Some(size * 10 + i128::from(digit.to_digit(10)?)))?;
    Some((if text.starts_with('-') { -size } else { size }, fraction.len() as u32))
}

/// Whether `text` is `pattern` with a digit for each `0`.
fn has_shape(text: &str, pattern: &str) -> bool {
    let fits = |(own, wanted): (u8, u8)| if wanted == b'0' { own.is_ascii_digit() } else { own == wanted };
    text.len() == pattern.len() && text.bytes().zip(pattern.bytes()).all(fits)
}

/// `2024-01-31` as days since 1970.
pub fn date(text: &str) -> Option<i32> {
    let date: NaiveDate = has_shape(text, "0000-00-00").then(|| text.parse().ok())??;
    Some(date.to_epoch_days())
}

/// `13:00`, `13:00:05` or `13:00:05.25` as nanoseconds, and the zone's offset, if any, in nanoseconds.
pub fn time(text: &str) -> Option<(i64, Option<i64>)> {
    let (clock, zone) = text.split_at(text.find(['Z', '+', '-']).unwrap_or(text.len()));
    let longest = "00:00:00.000000000";
    if !matches!(clock.len(), 5 | 8 | 10..) || !has_shape(clock, longest.get(..clock.len())?) {
        return None;
    }
    let clock: NaiveTime = clock.parse().ok()?;
    // Beyond a second is how `chrono` holds a leap second.
    let fraction = Some(i64::from(clock.nanosecond())).filter(|&nanos| nanos < NANOS_A_SECOND)?;
    let offset = if zone.is_empty() { None } else { Some(offset(zone)?) };
    Some((i64::from(clock.num_seconds_from_midnight()) * NANOS_A_SECOND + fraction, offset))
}

fn offset(zone: &str) -> Option<i64> {
    let (hours, minutes) = match zone.split_at(1) {
        ("Z", "") => return Some(0),
        ("Z", _) => return None,
        (_, size) if has_shape(size, "00") => (size, "00"),
        (_, size) if has_shape(size, "0000") || has_shape(size, "00:00") => {
            (&size[..2], &size[size.len() - 2..])
        }
        _ => return None,
    };
    let (hours, minutes) = (hours.parse::<i64>().ok()?, minutes.parse::<i64>().ok()?);
    // An engine may drop the offset. Only those of real zones are among the shifts that a lookup allows for.
    let is_real = hours * 60 + minutes <= 14 * 60 && matches!(minutes, 0 | 15 | 30 | 45);
    let nanos = is_real.then_some((hours * 60 + minutes) * 60 * NANOS_A_SECOND)?;
    Some(if zone.starts_with('-') { -nanos } else { nanos })
}

/// A date, with or without a time, as nanoseconds since 1970, and whether it has a zone.
pub fn timestamp(text: &str) -> Option<(i128, bool)> {
    let (day, clock) = text.split_once([' ', 'T']).unwrap_or((text, "00:00"));
    let (nanos, offset) = time(clock)?;
    let nanos = i128::from(date(day)?) * NANOS_A_DAY + i128::from(nanos - offset.unwrap_or(0));
    Some((nanos, offset.is_some()))
}

/// Pairs of hexadecimal digits.
pub fn hex(text: &str) -> Option<Vec<u8>> {
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    text.as_bytes().chunks(2).map(|pair| Some((digit(&pair[0])? << 4 | digit(pair.get(1)?)?) as u8)).collect()
}

pub fn to_hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// 32 hexadecimal digits in either case, with or without dashes.
pub fn uuid(text: &str) -> Option<[u8; 16]> {
    hex(&text.replace('-', ""))?.try_into().ok()
}

/// ASCII in which `\xFF` is a byte.
pub fn blob(text: &str) -> Option<Vec<u8>> {
    let mut parts = text.is_ascii().then(|| text.split('\\'))?;
    let mut bytes = parts.next()?.as_bytes().to_vec();
    for part in parts {
        let (escape, plain) = part.strip_prefix('x')?.split_at_checked(2)?;
        bytes.extend(hex(escape)?);
        bytes.extend(plain.bytes());
    }
    Some(bytes)
}

/// Without the zero bytes at its end.
pub fn without_padding(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
}
