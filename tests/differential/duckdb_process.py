"""Answers SQL with the DuckDB of the Python that runs it: a line of JSON in, and a line of JSON out."""

import json
import sys

import duckdb

# Far from UTC, so that a comparison that depends on the session's zone shows it.
ZONE = "Asia/Tokyo"


def connect():
    db = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
    db.execute(f"SET TimeZone = '{ZONE}'")
    return db


class Session:
    def __init__(self):
        self.db = connect()

    def answer(self, sql):
        try:
            return {"rows": self.db.execute(sql).fetchall()}
        except (duckdb.InternalException, duckdb.FatalException) as error:
            self.db = connect()  # After a fault of its own, a database refuses every query.
            return {"error": str(error)}
        except (duckdb.Error, UnicodeDecodeError) as error:  # The message may quote a binary value.
            return {"error": str(error)}


if __name__ == "__main__":
    session = Session()
    for line in sys.stdin:
        print(json.dumps(session.answer(json.loads(line))), flush=True)
