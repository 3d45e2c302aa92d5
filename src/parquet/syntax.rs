//! Runs the SQL parser within bounds on its time and its stack.

use std::thread;

use sqlparser::ast::Expr;
use sqlparser::dialect::DuckDbDialect;
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

use super::predicate::MAX_DEPTH;
use crate::error::{Error, Result};

/// A chain of operators is a tree as deep as it is long, and dropping one recurses.
const MAX_OPERATORS: usize = 10_000;
/// The parser reads the arguments of this function twice, so each level doubles its time.
const MAX_NESTED_POSITIONS: usize = 8;
const STACK_A_LEVEL: usize = 512 << 10;

/// What `convert` makes of a condition's tree.
pub(super) fn parse<T: Send + 'static>(sql: &str, convert: fn(&Expr) -> T) -> Result<T> {
    let tokens = Tokenizer::new(&DuckDbDialect, sql).tokenize_with_location().map_err(not_sql)?;
    check_operators(&tokens)?;
    check_positions(&tokens)?;
    // The parser's own guard assumes smaller frames than an unoptimised build has.
    let levels = without_spaces(&tokens).filter(|token| !is_in_a_list(token)).count();
    let stack = levels.clamp(4, MAX_DEPTH) * STACK_A_LEVEL;
    let parser = thread::Builder::new()
        .stack_size(stack)
        .spawn(move || parse_tokens(tokens).map(|condition| convert(&condition)))
        .map_err(|cause| Error::external("starting a thread", cause))?;
    parser.join().unwrap_or_else(|_| Err(not_sql("the parser gave up on it")))
}

fn without_spaces(tokens: &[TokenWithSpan]) -> impl Iterator<Item = &Token> {
    tokens.iter().map(|token| &token.token).filter(|token| !matches!(token, Token::Whitespace(_)))
}

fn is_in_a_list(token: &Token) -> bool {
    matches!(token, Token::Number(..) | Token::SingleQuotedString(_) | Token::Comma)
}

fn check_operators(tokens: &[TokenWithSpan]) -> Result<()> {
    let (mut operators, mut after_comma) = (0, false);
    for token in without_spaces(tokens) {
        operators += usize::from(!(is_in_a_list(token) || after_comma));
        after_comma = *token == Token::Comma;
    }
    if operators > MAX_OPERATORS {
        return Err(Error::Limit(format!(
            "the condition has {operators} names and operators, and may have {MAX_OPERATORS}: \
             use IN, whose list may be of any length"
        )));
    }
    Ok(())
}

fn check_positions(tokens: &[TokenWithSpan]) -> Result<()> {
    // For each open parenthesis, how many calls it lies in.
    let (mut open, mut is_call) = (Vec::new(), false);
    for token in without_spaces(tokens) {
        match token {
            Token::LParen => open.push(open.last().unwrap_or(&0) + usize::from(is_call)),
            Token::RParen => drop(open.pop()),
            _ => {}
        }
        if open.last() > Some(&MAX_NESTED_POSITIONS) {
            return Err(Error::Limit(format!("POSITION nests more than {MAX_NESTED_POSITIONS} deep")));
        }
        is_call = matches!(token, Token::Word(word) if word.keyword == Keyword::POSITION);
    }
    Ok(())
}

fn parse_tokens(tokens: Vec<TokenWithSpan>) -> Result<Expr> {
    let mut parser =
        Parser::new(&DuckDbDialect).with_recursion_limit(MAX_DEPTH).with_tokens_with_locations(tokens);
    let condition = parser.parse_expr().map_err(|cause| match cause {
        ParserError::RecursionLimitExceeded => {
            Error::Limit(format!("the condition nests more than {MAX_DEPTH} deep"))
        }
        _ => not_sql(cause),
    })?;
    parser.expect_token(&Token::EOF).map_err(not_sql)?;
    Ok(condition)
}

fn not_sql(cause: impl ToString) -> Error {
    let cause = cause.to_string().replace("sql parser error: ", "").replace(char::is_control, "\u{FFFD}");
    Error::Invalid(format!("the condition is not valid SQL: {cause}"))
}
