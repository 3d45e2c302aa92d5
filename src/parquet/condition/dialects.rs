//! Where engines differ on the text of a condition itself: its strings, quotes and comments.

use sqlparser::dialect::{ClickHouseDialect, DuckDbDialect};
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer, Whitespace};

use super::syntax::{is_keyword, not_sql, without_spaces};
use crate::error::{Error, Result};
use crate::parquet::value::notation;

/// One way of reading the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// DuckDB 2's: a backslash is itself, and `''` is a quote.
    Standard,
    /// A string that is cast to a blob keeps its `\x61` as it is.
    Polars,
    /// `X'61'` is the text `x61`.
    DuckDb1,
    /// Backslashes escape, `"a"` is a string, and `${name}` is replaced by a variable.
    Spark,
    /// As that, but `'a''b'` is two strings, which are joined.
    Spark3,
    /// Backslashes escape, by other rules.
    ClickHouse,
}

type Tokens = Result<Vec<TokenWithSpan>>;

/// The tokens of each dialect that may read `sql` in its own way, the standard one first.
pub fn tokenize(sql: &str) -> Result<Vec<(Dialect, Tokens)>> {
    let has_backslash = sql.contains('\\');
    let dialects = [
        (Dialect::Standard, true),
        (
            Dialect::Polars,
            has_backslash && ["BLOB", "BYTEA"].iter().any(|name| sql.to_ascii_uppercase().contains(name)),
        ),
        (Dialect::DuckDb1, sql.contains("x'") || sql.contains("X'")),
        (Dialect::Spark, has_backslash || sql.contains('"') || sql.contains("${")),
        (Dialect::Spark3, sql.contains("''")),
        (Dialect::ClickHouse, has_backslash),
    ];
    let dialects = dialects.into_iter().filter_map(|(dialect, differs)| differs.then_some(dialect));
    let all: Vec<_> = dialects.map(|dialect| (dialect, tokenize_as(dialect, sql))).collect();
    all.iter().flat_map(|(_, tokens)| tokens).flatten().try_for_each(|token| check_comment(&token.token))?;
    Ok(all)
}

fn tokenize_as(dialect: Dialect, sql: &str) -> Tokens {
    let mut tokens = match dialect {
        Dialect::Standard | Dialect::Polars | Dialect::DuckDb1 => {
            Tokenizer::new(&DuckDbDialect, sql).tokenize_with_location()
        }
        // This finds where strings with escapes end, and leaves their content to us.
        _ => Tokenizer::new(&ClickHouseDialect {}, sql).with_unescape(false).tokenize_with_location(),
    }
    .map_err(not_sql)?;
    let words: Vec<_> = without_spaces(&tokens).collect();
    let is_blob = |pair: &[&Token]| {
        is_keyword(pair[0], Keyword::BLOB) && matches!(pair[1], Token::SingleQuotedString(_))
    };
    if !matches!(dialect, Dialect::Standard | Dialect::DuckDb1) && words.windows(2).any(is_blob) {
        return Err(not_sql("only DuckDB has BLOB '…'"));
    }
    for TokenWithSpan { token, .. } in &mut tokens {
        *token = match (dialect, &*token) {
            (Dialect::DuckDb1, Token::HexStringLiteral(digits)) => bytes(format!("x{digits}").as_bytes()),
            (Dialect::Polars, Token::SingleQuotedString(text)) if text.contains('\\') => {
                bytes(text.as_bytes())
            }
            (Dialect::Standard | Dialect::Polars | Dialect::DuckDb1, _) => continue,
            (Dialect::Spark | Dialect::Spark3, Token::SingleQuotedString(raw)) if has_variable(raw) => {
                // No condition prunes by a kind of string that is not read.
                Token::NationalStringLiteral(raw.clone())
            }
            (_, Token::SingleQuotedString(raw)) => String::from_utf8(unescape(raw, dialect))
                .map_or_else(|not_text| bytes(not_text.as_bytes()), Token::SingleQuotedString),
            _ => continue,
        };
    }
    Ok(tokens)
}

fn bytes(bytes: &[u8]) -> Token {
    Token::HexStringLiteral(notation::to_hex(bytes))
}

fn has_variable(text: &str) -> bool {
    text.split_once("${").is_some_and(|(_, rest)| rest.contains('}'))
}

/// Refuses a comment that engines end in different places, since they then see different conditions.
fn check_comment(token: &Token) -> Result<()> {
    let fault = match token {
        Token::Whitespace(Whitespace::SingleLineComment { comment, .. }) => {
            match comment.trim_end_matches(['\r', '\n']) {
                text if text.contains('\r') => "has a carriage return inside it",
                text if text.ends_with('\\') => "ends with a backslash",
                _ => return Ok(()),
            }
        }
        Token::Whitespace(Whitespace::MultiLineComment(comment)) if comment.contains("/*") => {
            "has another inside it"
        }
        _ => return Ok(()),
    };
    Err(Error::Invalid(format!("a comment in the condition {fault}, and engines differ on where it ends")))
}

/// To ClickHouse `#` and `//` start a comment, and to others they are operators.
pub fn may_end_in_a_comment(tokens: &[TokenWithSpan]) -> bool {
    tokens.iter().any(|token| {
        use Token::{DoubleSharp, DuckIntDiv, HashArrow, HashLongArrow, HashMinus, Sharp};
        matches!(token.token, Sharp | DoubleSharp | HashArrow | HashLongArrow | HashMinus | DuckIntDiv)
    })
}

/// The value of a string in Spark or ClickHouse, from what stands between its quotes.
fn unescape(mut raw: &str, dialect: Dialect) -> Vec<u8> {
    let mut value = Vec::with_capacity(raw.len());
    while let Some(at) = raw.find(['\\', '\'']) {
        value.extend(&raw.as_bytes()[..at]);
        let rest = &raw[at + 1..];
        let used = match (raw.as_bytes()[at], dialect) {
            (b'\'', _) => {
                value.extend((dialect != Dialect::Spark3).then_some(b'\''));
                usize::from(rest.starts_with('\''))
            }
            (_, Dialect::ClickHouse) => clickhouse_escape(rest, &mut value),
            _ => spark_escape(rest, &mut value),
        };
        raw = &rest[used..];
    }
    value.extend(raw.as_bytes());
    value
}

/// Appends what a backslash before `rest` stands for, and returns how many bytes of `rest` that used.
fn spark_escape(rest: &str, value: &mut Vec<u8>) -> usize {
    let code = |digits: &str, radix| {
        digits.chars().try_fold(0_u32, |code, digit| Some(code * radix + digit.to_digit(radix)?))
    };
    let unit = |at: usize| code(rest.get(at..at + 5)?.strip_prefix('u')?, 16).map(|unit| unit as u16);
    let pair =
        || char::decode_utf16([unit(0)?, unit(6).filter(|_| rest[5..].starts_with('\\'))?]).next()?.ok();
    let by_code = match rest.as_bytes().first() {
        // Half of a surrogate pair becomes a question mark.
        Some(b'u') => unit(0).map(|unit| match char::from_u32(unit.into()) {
            Some(letter) => (letter, 5),
            None => pair().map_or(('?', 5), |letter| (letter, 11)),
        }),
        Some(b'U') => rest.get(1..9).and_then(|digits| Some((char::from_u32(code(digits, 16)?)?, 9))),
        Some(b'0' | b'1') => rest.get(..3).and_then(|digits| Some((char::from_u32(code(digits, 8)?)?, 3))),
        _ => None,
    };
    if let Some((letter, used)) = by_code {
        value.extend(letter.encode_utf8(&mut [0; 4]).bytes());
        return used;
    }
    match rest.as_bytes().first() {
        Some(b'Z') => value.push(0x1A),
        Some(&letter @ (b'0' | b'b' | b'n' | b'r' | b't')) => value.push(control(letter)),
        // These stay escaped, for LIKE.
        Some(&letter @ (b'%' | b'_')) => value.extend([b'\\', letter]),
        Some(&letter @ (b'\\' | b'\'')) => value.push(letter),
        // Any other character stands for itself.
        _ => return 0,
    }
    1
}

/// As [`spark_escape`].
fn clickhouse_escape(rest: &str, value: &mut Vec<u8>) -> usize {
    if let Some(byte) = rest.strip_prefix('x').and_then(|digits| notation::hex(digits.get(..2)?)) {
        value.extend(byte);
        return 3;
    }
    match rest.as_bytes().first() {
        Some(b'N') => {}
        Some(&letter) if b"0abefnrtv\\'\"`/=".contains(&letter) || letter < b' ' => {
            value.push(control(letter))
        }
        // Any other character keeps its backslash.
        _ => {
            value.push(b'\\');
            return 0;
        }
    }
    1
}

/// The control character that a letter names in C, or else the letter.
fn control(letter: u8) -> u8 {
    b"0abtnvfre"
        .iter()
        .position(|&name| name == letter)
        .map_or(letter, |at| b"\0\x07\x08\t\n\x0B\x0C\r\x1B"[at])
}
