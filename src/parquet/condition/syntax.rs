//! Runs the SQL parser within bounds on its time and its stack, and helps it where engines take more.

use std::thread;

use sqlparser::ast::Expr;
use sqlparser::dialect::DuckDbDialect;
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::predicate::MAX_DEPTH;
use crate::error::{Error, Result};

/// A chain of operators is a tree as deep as it is long, and dropping one recurses.
const MAX_OPERATORS: usize = 10_000;
/// The parser reads the arguments of this function twice, so each level doubles its time.
const MAX_NESTED_POSITIONS: usize = 8;
const STACK_A_LEVEL: usize = 512 << 10;

/// What `convert` makes of a condition's tree.
pub fn parse<T: Send + 'static>(
    tokens: Vec<TokenWithSpan>,
    convert: impl FnOnce(&Expr) -> T + Send + 'static,
) -> Result<T> {
    check_operators(&tokens)?;
    check_positions(&tokens)?;
    // The parser's own guard assumes smaller frames than an unoptimised build has.
    let levels = without_spaces(&tokens).filter(|token| !is_in_a_list(token)).count();
    let stack = levels.clamp(4, MAX_DEPTH) * STACK_A_LEVEL;
    let parser = thread::Builder::new()
        .stack_size(stack)
        .spawn(move || parse_tokens(for_the_parser(tokens)).map(|condition| convert(&condition)))
        .map_err(|cause| Error::external("starting a thread", cause))?;
    parser.join().unwrap_or_else(|_| Err(not_sql("the parser gave up on it")))
}

pub fn without_spaces(tokens: &[TokenWithSpan]) -> impl Iterator<Item = &Token> {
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
        is_call = is_keyword(token, Keyword::POSITION);
    }
    Ok(())
}

/// Respells what the parser would misread or refuse.
fn for_the_parser(mut tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
    let mut out: Vec<TokenWithSpan> = Vec::with_capacity(tokens.len());
    // For each open bracket, whether it has become a parenthesis.
    let mut brackets = Vec::new();
    let mut tokens = tokens.into_iter().peekable();
    while let Some(mut next) = tokens.next() {
        let follows_in = out.last().is_some_and(|last| is_keyword(&last.token, Keyword::IN));
        let calls = tokens.peek().is_some_and(|after| after.token == Token::LParen);
        match next.token {
            // The parser takes `->` for a lambda, whose body would swallow the rest of the condition.
            Token::Arrow => next.token = Token::CustomBinaryOperator("->".into()),
            // It has these only for PostgreSQL.
            Token::Overlap | Token::CaretAt => {
                next.token = Token::CustomBinaryOperator(next.token.to_string())
            }
            // `id IN [1, 2]`
            Token::LBracket => {
                let is_list = follows_in && tokens.peek().is_some_and(|after| after.token != Token::RBracket);
                brackets.push(is_list);
                next.token = if is_list { Token::LParen } else { Token::LBracket };
            }
            Token::RBracket if brackets.pop() == Some(true) => next.token = Token::RParen,
            // `'x' IN tags` becomes `'x' IN UNNEST(tags)`.
            Token::Word(_) if follows_in && !calls && !is_keyword(&next.token, Keyword::CASE) => {
                out.extend([Token::make_keyword("UNNEST"), Token::LParen].map(TokenWithSpan::wrap));
                out.push(next);
                while let Some(period) = tokens.next_if(|after| after.token == Token::Period) {
                    out.extend([period].into_iter().chain(tokens.next()));
                }
                next = TokenWithSpan::wrap(Token::RParen);
            }
            _ => {}
        }
        out.push(next);
    }
    out
}

pub fn is_keyword(token: &Token, keyword: Keyword) -> bool {
    matches!(token, Token::Word(word) if word.keyword == keyword)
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

pub fn not_sql(cause: impl ToString) -> Error {
    let cause = cause.to_string().replace("sql parser error: ", "").replace(char::is_control, "\u{FFFD}");
    Error::Invalid(format!("the condition is not valid SQL: {cause}"))
}
