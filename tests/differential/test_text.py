"""Seeded SQL text and patterns, made of the characters on which engines' parsers disagree."""

import random

import pytest
from conditions import Condition, quoted
from judge import Judge

CONDITIONS = 200
STRINGS = ["a", "b", "ab", "a'b", "a\\", "a\\\\", "a\\b", "a'", "a\b", "s", "--", ""]
COMPARISONS = ["n = 1", "n = 2", "n > 9", "n IN (3, 4)", "2 = n", "n IS NULL", '"n" = 1', "\"s\" = 's'"]
COMPARISONS += ["s = 'a'", "s = 'a''b'", r"s = 'a\'", r"s = 'a\\'", r"s = 'a\b'", r"s = 'a\'b'", "s = '--'"]
COMPARISONS += ["s = 'a'\n'b'", "s = 'a' 'b'", r"s = E'a\\'", "s = $$a$$", 's = "a"', "n BETWEEN 1 AND 2"]
COMPARISONS += ["n = 1 + 1", "-n = -1", "n = - -1", "n = 3 // 2", "s = 'a' || 'b'", "s = 'A' COLLATE nocase"]
COMPARISONS += ["j->>'k' = 'v'", "j->'k' IS NULL", "j->'k'->>'k' = 'v'", "s NOT LIKE 'a%'", "true", "NULL"]
SUFFIXES = [""] * 12 + [
    " IS NULL",
    " IS NOT TRUE",
    " IS FALSE",
    " = false",
    " IN (false)",
    " NOTNULL",
    " < true",
]
GAPS = [" "] * 25 + ["\n", " --\n", " --\r", " --\\\n", " --'\n", " /**/ ", " /*/**/ ", " /* ", " */ ", " # "]
PLACES = ["{}", "NOT {}", "n = 1 AND {} OR n = 2", "{} AND n = 5 OR s = 'b' --'"]


def test_sql_text(lake, engines, seed):
    rng = random.Random(seed)
    lake.add("a.parquet", {"n": range(len(STRINGS)), "s": STRINGS, "j": ['{"k": "v"}'] * len(STRINGS)})
    lake.index("n", "s")

    def condition():
        words = []
        for _ in range(rng.randint(1, 3)):
            words += [*["NOT"] * (rng.random() < 0.2), rng.choice(COMPARISONS) + rng.choice(SUFFIXES)]
            words.append(rng.choice(["AND", "OR"]))
        return Condition("".join(word + rng.choice(GAPS) for word in words[:-1]))

    judge = Judge(lake, engines)
    placed = [place.format(comparison) for comparison in COMPARISONS for place in PLACES]
    placed += [f"n = 1{gap}{rest}" for gap in dict.fromkeys(GAPS) for rest in ("OR n = 2", "AND n = 2")]
    judge.check([*map(Condition, placed), *(condition() for _ in range(CONDITIONS))])
    assert judge.answered["duckdb"] >= CONDITIONS / 3


@pytest.mark.parametrize("length", [4, 16])
def test_patterns(lake, engines, length, seed):
    """Each pattern is a piece of a value, so that it is likely to match in some engine's reading."""
    rng = random.Random(f"{length} {seed}")
    alphabet = [*"abcdefgh" * length, *"%_\\!'é温\n\u212a"]
    values = ["".join(rng.choices(alphabet, k=rng.choice([length, 3 * length, 200]))) for _ in range(20)]
    lake.add("a.parquet", {"s": values}, row_group_size=2)
    lake.run("index", lake.data, "--column=s", "--substring=s", f"--substring-length={length}")

    def condition():
        value = rng.choice(values)
        size = rng.randint(length - 1, min(len(value), 3 * length))
        start = rng.choice([0, len(value) - size, rng.randint(0, len(value) - size)])
        piece = value[start : start + size]
        if start == 0 and rng.random() < 0.3:
            return Condition(rng.choice(["starts_with(s, {})", "startsWith(s, {})"]).format(quoted(piece)))
        if rng.random() < 0.2:
            return Condition(f"contains(s, {quoted(piece)})")
        escape = rng.choice(["", "\\", "\\\\", "!"])
        spelled = [escape + own if own in "%_\\!" else rng.choice([own] * 30 + ["_", "%"]) for own in piece]
        pattern = rng.choice(["%", "%", ""] if start == 0 else ["%"]) + "".join(spelled) + "%"
        return Condition(f"s LIKE {quoted(pattern)}" + " ESCAPE '!'" * (escape == "!"))

    judge = Judge(lake, engines)
    judge.check(condition() for _ in range(CONDITIONS // 2))
    assert judge.answered["duckdb"] >= CONDITIONS / 3

    # Patterns of the least length prune. Few of their hashes are kept, so some row groups stay by chance.
    absent = [f"s LIKE '%{''.join(rng.choices('stuvwxyz', k=length))}%'" for _ in range(20)]
    assert sum(len(lake.kept(where)) for where in absent) <= len(absent) * len(judge.everything) / 10
