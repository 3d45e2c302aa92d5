"""A small seeded lake of logs, and the conditions that people write on one."""

import datetime as dt
import math
from decimal import Decimal
from urllib.parse import quote

import pyarrow as pa
import pyarrow.compute as pc
from conditions import ANYTHING, OPERATORS, Condition, quoted, some

FILES, GROUPS, ROWS = 6, 3, 4
FIRST_DAY = dt.datetime.fromisoformat("2024-03-01")
REGIONS = ["eu", "us east", None, "a/b=c", "eu", "ap"]
WORDS = ["request", "failed", "naïve", "100%", "C:\\logs\\app", "user_id", "温度", "it's", "\u212a", "\n"]
INDEXED = [
    "id",
    "trace",
    "status",
    "amount",
    "ratio",
    "born",
    "seen",
    "client.name",
    "tags",
    "ports",
    "attrs",
]
BOUNDED = ["stamp", "size"]


def schema(unit):
    return pa.schema(
        {
            "id": pa.int64(),
            "trace": pa.string(),
            "status": pa.int32(),
            "size": pa.int64(),
            "amount": pa.decimal128(9, 2),
            "ratio": pa.float64(),
            "born": pa.date32(),
            "stamp": pa.timestamp(unit, "UTC"),
            "seen": pa.timestamp(unit),
            "client": pa.struct({"name": pa.string()}),
            "tags": pa.list_(pa.string()),
            "ports": pa.list_(pa.int64()),
            "attrs": pa.map_(pa.string(), pa.string()),
            "message": pa.string(),
        }
    )


def digits(rng, count):
    return rng.randbytes(count // 2).hex()


def row(rng, group):
    """Ids are scattered. Sizes, amounts and times grow with the row group, which lies five days after the last."""
    moment = FIRST_DAY + dt.timedelta(days=5 * group, microseconds=rng.randrange(86_400 * 10**6))
    request = digits(rng, 32)
    before, after = (" ".join(rng.choices(WORDS, k=rng.choice([0, 3, 8, 400]))) for _ in range(2))
    return {
        "id": rng.randrange(1, 10**6) * 10,
        "trace": f"{group:02}-{digits(rng, 16)}",
        "status": rng.choice([200] * 12 + [204, 404, 503]),
        "size": 1000 * group + rng.randrange(1, 1000),
        "amount": Decimal(1000 * group + rng.randrange(1, 1000)) / 100,
        "ratio": math.nan if rng.random() < 0.05 else group + rng.randrange(1, 8) / 8,
        "born": moment.date(),
        "stamp": moment.replace(tzinfo=dt.UTC),
        "seen": moment,
        "client": {"name": digits(rng, 8)},
        "tags": [digits(rng, 6), *rng.choice([[], [None], [digits(rng, 6)]])],
        "ports": [rng.randrange(1, 65_536) for _ in range(rng.randint(1, 3))],
        "attrs": [("user", digits(rng, 8)), (f"k{digits(rng, 4)}", rng.choice([None, "on"]))],
        "message": f"{before}{request}{after}",
        "request": request,
    }


def generate(rng, unit):
    """The name and table of each file, and every row as it was before some values were made null or empty."""
    files, everything = [], []
    for file, region in enumerate(REGIONS):
        day = (FIRST_DAY + dt.timedelta(days=file // 2)).date()
        rows = [row(rng, file * GROUPS + at // ROWS) for at in range(GROUPS * ROWS)]
        everything += [{**own, "day": day, "region": region} for own in rows]
        for own in rows:
            own.update({name: [] for name in ("tags", "ports", "attrs") if rng.random() < 0.1})
            own.update({name: None for name in own if rng.random() < 0.05})
        table = pa.Table.from_pylist(rows, schema(unit))
        for name in ["stamp", "seen"] * (unit == "ns"):
            nanoseconds = pa.array([rng.randrange(1000) for _ in rows], pa.duration("ns"))
            table = table.set_column(table.column_names.index(name), name, pc.add(table[name], nanoseconds))
        folder = quote(region, safe="") if region else "__HIVE_DEFAULT_PARTITION__"
        files.append((f"day={day}/region={folder}/{file}.parquet", table))
    return files, everything


def literal(value):
    return str(value) if isinstance(value, int | float | Decimal) else quoted(value)


def equalities(rng, one, other):
    name = rng.choice(["id", "trace", "status", "amount", "born"])
    first, second, field = literal(one[name]), literal(other[name]), pc.field(name)
    equal, either = some(f"{name} = {first}"), some(f"{name} IN ({first}, {second})")
    same_id = some(f"id = {one['id']}")
    pairs = [(own["id"], quoted(own["trace"])) for own in (one, other)]
    return [
        Condition(f"{name} = {first}", equal, arrow=field == one[name]),
        Condition(f"t.{name} = {first}", equal),
        Condition(f"{name} <> {first}", ANYTHING, equal, field != one[name]),
        Condition(f"{name} IN ({first}, {second})", either, arrow=field.isin([one[name], other[name]])),
        Condition(f"{name} NOT IN ({first}, {second})", ANYTHING, either),
        Condition(f"id IN [{one['id']}, {other['id']}]", some(f"id IN ({one['id']}, {other['id']})")),
        Condition(rng.choice(["id = {}::BIGINT", "id = CAST('{}' AS BIGINT)"]).format(one["id"]), same_id),
        Condition(f"born = '{one['born']}'::DATE", some(f"born = '{one['born']}'")),
        Condition(
            f"client.name = '{one['client']['name']}'", some(f"client.name = '{one['client']['name']}'")
        ),
        Condition(
            f"(id, trace) IN ({', '.join(f'({id}, {trace})' for id, trace in pairs)})",
            " AND ".join(some(f"{n} IN ({a}, {b})") for n, a, b in zip(["id", "trace"], *pairs)),
        ),
        Condition(f"{name} IS NULL", some(f"{name} IS NULL"), some(f"{name} IS NOT NULL"), field.is_null()),
        # A range this short is looked up value by value.
        Condition(f"id BETWEEN {one['id'] - 2} AND {one['id'] + 2}", same_id),
    ]


def ranges(rng, one, other):
    name = rng.choice(["id", "trace", "status", "size", "amount", "ratio", "born"])
    low, high = sorted(0.5 if own[name] != own[name] else own[name] for own in (one, other))
    nan = " OR isnan(ratio)" * (name == "ratio")

    def reaches(side, value):
        return some(f"{name} {side} {literal(value)}{nan}")

    sign = rng.choice(list(OPERATORS))
    sides = ["<=", ">="] if "<" in sign else [">=", "<="]
    prefix = one["trace"][: rng.randint(1, 6)]
    begins = rng.choice(["trace LIKE '{}%'", "starts_with(trace, '{}')", "startsWith(trace, '{}')"])
    return [
        *[
            Condition(
                f"{name} {sign} {literal(low)}",
                *(reaches(side, low) for side in sides),
                OPERATORS[sign](pc.field(name), low),
            )
        ]
        * 2,
        Condition(
            f"{name} BETWEEN {literal(low)} AND {literal(high)}",
            f"{reaches('>=', low)} AND {reaches('<=', high)}",
            f"{reaches('<=', low)} OR {reaches('>=', high)}",
            (pc.field(name) >= low) & (pc.field(name) <= high),
        ),
        Condition(
            begins.format(prefix),
            f"max(trace) >= '{prefix}' AND min(trace) <= '{prefix}~'",
            arrow=pc.starts_with(pc.field("trace"), prefix),
        ),
    ]


def times(rng, one, _):
    """Whatever zone an engine assumes, it moves a time by less than a day."""
    name, sign = rng.choice(["stamp", "seen"]), rng.choice(["=", *OPERATORS])
    moment = one["seen"] + dt.timedelta(hours=rng.choice([0, 0, 9, -9]))
    text = moment.isoformat(" ", rng.choice(["microseconds", "microseconds", "milliseconds", "seconds"]))
    spellings = [f"'{text}'", f"TIMESTAMP '{text}'", f"DATE '{moment.date()}'", f"'{moment.date()}'"]
    spellings += [f"'{text}Z'", f"TIMESTAMPTZ '{text}+00:00'"] * (name == "stamp")
    early = f"min({name}) <= TIMESTAMP '{text}' + INTERVAL 2 DAY"
    late = f"max({name}) >= TIMESTAMP '{text}' - INTERVAL 2 DAY"
    may_keep = {"=": (f"{early} AND {late}", ANYTHING), "<": (early, late), ">": (late, early)}[sign[0]]
    return [Condition(f"{name} {sign} {spelling}", *may_keep) for spelling in spellings]


def partitions(_, one, other):
    day, region = (
        f"day = '{one['day']}'",
        f"region = {quoted(one['region'])}" if one["region"] else "region IS NULL",
    )
    days = f"day IN ('{one['day']}', '{other['day']}')"
    return [
        Condition(day, some(day), arrow=pc.field("day") == str(one["day"])),
        Condition(f"day = DATE '{one['day']}'", some(day)),
        Condition(days, some(days)),
        Condition(f"day >= '{one['day']}'", some(f"day >= '{one['day']}'")),
        Condition(region, some(region)),
        Condition(f"region = '{quote(one['region'] or '__HIVE_DEFAULT_PARTITION__', safe='')}'"),
    ]


def lists(rng, one, other):
    name = rng.choice(["tags", "ports"])
    first, second = literal(one[name][0]), literal(other[name][0])
    holds = [f"{call}({name}, {first})" for call in ("list_contains", "array_contains", "list_has", "has")]
    holds += [f"{first} IN {name}", f"{first} = ANY({name})"]
    overlaps = [f"{call}({name}, [{first}, {second}])" for call in ("list_has_any", "hasAny")]
    overlaps += [f"arrays_overlap({name}, array({first}, {second}))"]
    others = [f"{name} IS NULL", f"{name} IS NOT NULL", f"has({name}, NULL)", f"{name}[1] = {first}"]
    others += [f"contains({name}, {first})", f"list_has_all({name}, [{first}, NULL])", f"{name} && [{first}]"]
    return [
        *(Condition(sql, some(holds[0])) for sql in holds),
        Condition(rng.choice(overlaps), some(overlaps[0])),
        *(Condition(sql) for sql in rng.sample(others, 2)),
    ]


def maps(rng, one, other):
    (_, user), (key, _) = one["attrs"]
    entry, has_key = f"attrs['user'] = '{user}'", f"map_contains(attrs, '{key}')"
    either = f"attrs['user'] IN ('{user}', '{other['attrs'][0][1]}')"
    contains = rng.choice(["map_contains", "map_contains_key", "mapContains"])
    others = [f"attrs.user = '{user}'", f"element_at(attrs, 'user') = '{user}'", f"'{key}' IN attrs"]
    others += [f"element_at(attrs, 'user') = '[{user}]'", f"attrs['{key}'] IS NULL", f"attrs['{key}'] = ''"]
    others += [f"attrs['user'] >= '{user}'", f"attrs['user'] LIKE '{user[:3]}%'", "attrs IS NOT NULL"]
    others += [f"map_contains_value(attrs, '{user}')", f"has(attrs, '{key}')", f"attrs['{key}'] IS NOT NULL"]
    return [
        Condition(
            entry, some(entry), arrow=pc.map_lookup(pc.field("attrs"), pa.scalar("user"), "first") == user
        ),
        Condition(either, some(either)),
        Condition(f"{contains}(attrs, '{key}')", some(has_key)),
        *(Condition(sql) for sql in rng.sample(others, 2)),
    ]


def substrings(rng, one, _):
    request, message = one["request"], one["message"]
    holds = some(f"contains(message, '{request}')")
    start = rng.randrange(len(message) - 16)
    piece = message[start : start + rng.randint(8, 60)]
    escaped = piece.replace("%", "!%").replace("_", "!_")
    doubled = piece.replace("\\", "\\\\")
    return [
        Condition(
            f"message LIKE '%{request}%'", holds, arrow=pc.match_substring(pc.field("message"), request)
        ),
        Condition(f"contains(message, '{request}')", holds),
        Condition(f"message NOT LIKE '%{request}%'", ANYTHING, holds),
        Condition(f"message LIKE '%{request[:16]}_{request[17:]}%'"),
        Condition(f"message ILIKE '%{request.upper()}%'"),
        Condition(f"contains(message, {quoted(rng.choice([piece, doubled]))})"),
        Condition(
            f"message LIKE {quoted(f'%{piece}%')}", arrow=pc.match_like(pc.field("message"), f"%{piece}%")
        ),
        Condition(f"message LIKE {quoted(f'%{escaped}%')} ESCAPE '!'"),
        Condition(
            f"message LIKE {quoted(message[:40] + '%')} AND ends_with(message, {quoted(message[-20:])})"
        ),
    ]


KINDS = [equalities, equalities, ranges, ranges, times, partitions, lists, maps, substrings]
