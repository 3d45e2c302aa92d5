"""Conditions, each with the most that pruning by it may keep."""

import operator
from dataclasses import dataclass

import pyarrow.compute as pc

ANYTHING = "true"
OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


@dataclass
class Condition:
    sql: str
    # An aggregate in DuckDB's SQL. A row group for which it is not true must be pruned.
    may_keep: str = ANYTHING
    # The same, for the condition under `NOT`.
    negation_may_keep: str = ANYTHING
    # The condition as PyArrow takes it, if it can.
    arrow: pc.Expression | None = None


def quoted(text):
    return "'" + str(text).replace("'", "''") + "'"


def some(condition):
    """The aggregate for a row group in which some row matches."""
    return f"bool_or({condition})"


def negation(inner):
    arrow = None if inner.arrow is None else ~inner.arrow
    return Condition(f"NOT ({inner.sql})", inner.negation_may_keep, inner.may_keep, arrow)


def joined(word, left, right):
    return ANYTHING if left == right == ANYTHING else f"({left}) {word} ({right})"


def junction(word, left, right):
    dual, join = ("OR", operator.and_) if word == "AND" else ("AND", operator.or_)
    return Condition(
        f"({left.sql}) {word} ({right.sql})",
        joined(word, left.may_keep, right.may_keep),
        joined(dual, left.negation_may_keep, right.negation_may_keep),
        None if left.arrow is None or right.arrow is None else join(left.arrow, right.arrow),
    )


def compound(rng, comparison, depth=2):
    """Joins the results of `comparison()` with `NOT`, `AND` and `OR`."""
    if depth == 0 or rng.random() < 0.5:
        return comparison()
    left, right = (compound(rng, comparison, depth - 1) for _ in range(2))
    # Without brackets, the meaning is left to each parser's precedence.
    bare = rng.choice(["{} OR {}", "{} AND {}", "NOT {} OR {}", "NOT {} AND {}", "({}) IS NULL OR {}"])
    return rng.choice(
        [
            negation(left),
            negation(left),
            junction("AND", left, right),
            junction("OR", left, right),
            negation(junction("OR", left, right)),
            Condition(bare.format(left.sql, right.sql)),
        ]
    )
