"""Right or stopped: random expressions over random rows give what the servers' own SELECT does.

TAILRACE_SEED=N tries others.
"""

import collections
import json
import os
import random
import re
import subprocess
from decimal import Decimal

import pymysql
import pytest
from pymysql.constants import FIELD_TYPE

from harness.process import PROGRAM
from queries import sample_table
from queries.random_expressions import expression

pytestmark = pytest.mark.default_settings

SEED = os.environ.get("TAILRACE_SEED", "1")
ROWS = 12
EXPRESSIONS_FOR_THE_SAME_ROWS = 500
# A value is out of range, or is not the document or the text that a function needs.
FAILURES_AT_A_ROW = {1690, 3141, 3854}
# The servers refuse some mixes of charsets in which one side can only be ASCII. We take those.
ILLEGAL_MIXES = {1267, 1270, 1271}


class Oracle:
    def __init__(self, db, kind):
        print("TAILRACE_SEED =", SEED)
        self.db = db
        self.rng = random.Random(f"{SEED} {kind}")
        self.families = sample_table.columns_of(kind)
        self.session = db.session(conv={}, use_unicode=False)
        self.session.sql("SET time_zone = '+00:00', sql_mode = 'ALLOW_INVALID_DATES'")
        sample_table.create(self.session, self.families)
        self.tally = collections.Counter()

    def fill(self):
        sample_table.fill(self.session, self.families, self.rng, ROWS)

    def evaluate(self, count, kind="any"):
        """That many new expressions, each with what we make of it."""
        return self.evaluate_all([expression(self.rng, self.families, kind) for _ in range(count)])

    def evaluate_all(self, texts):
        command = [PROGRAM.parent / "expressions", self.db.url(), self.db.name, "t"]
        lines = "".join(text + "\n" for text in texts).encode()
        output = subprocess.run(command, input=lines, stdout=subprocess.PIPE, check=True).stdout
        return list(zip(texts, map(json.loads, output.splitlines()), strict=True))

    def select(self, text, where="TRUE"):
        """The values and their type. A row on which the SELECT fails has its error."""
        with self.session.connection.cursor() as cursor:
            try:
                cursor.execute(f"SELECT {text} FROM t WHERE {where} ORDER BY id")
                return [(value, cursor.description[0][1]) for (value,) in cursor.fetchall()]
            except pymysql.MySQLError as error:
                if where != "TRUE" or error.args[0] not in FAILURES_AT_A_ROW:
                    return [(error, None)] * (ROWS if where == "TRUE" else 1)
        return [self.select(text, f"id = {number}")[0] for number in range(ROWS)]

    def differences(self, text, ours):
        if "refusal" in ours:
            assert "^" in ours["refusal"], f"this does not point at a place: {ours}"
            self.tally["refused"] += 1
            return
        selected = self.select(text)
        if getattr(selected[0][0], "args", [None])[0] in ILLEGAL_MIXES:
            self.tally["refused by the server alone"] += 1
            return
        self.tally["compared"] += 1
        for message, (theirs, field_type) in zip(ours["messages"], selected, strict=True):
            if isinstance(theirs, Exception):
                self.tally["values on which the server fails"] += 1
                is_equal = theirs.args[0] in FAILURES_AT_A_ROW
            elif may_stop(message, theirs):
                self.tally["values at which we stop"] += 1
                is_equal = True
            else:
                self.tally["NULLs" if theirs is None else "other values"] += 1
                is_equal = isinstance(message, str) and equals(
                    value_in(message), ours["type"], theirs, field_type
                )
            if not is_equal:
                yield f"{text}\n    we give {message} as {ours['type']}, and the server {theirs!r}"
                return


def may_stop(message, theirs):
    """In the two cases that the manual names."""
    error = "" if isinstance(message, str) else message["error"]
    if "a DECIMAL is out of range" in error:
        return len(re.findall(rb"\d", theirs or b"")) > 65
    return "a day that its month does not have" in error


def value_in(message):
    return json.loads(message, parse_float=Decimal)["v"]


def equals(ours, our_type, theirs, field_type):
    if theirs is None or (ours is None and our_type != "json"):
        return ours is theirs
    if our_type == "json":
        return ours == json.loads(theirs, parse_float=Decimal)
    if our_type in ("longblob", "varbinary"):
        return ours == "\\x" + theirs.hex()
    text = theirs.decode()
    if field_type == FIELD_TYPE.FLOAT:  # Shown with six digits.
        return float(ours) == pytest.approx(float(text), rel=1e-5)
    if field_type == FIELD_TYPE.DOUBLE:
        return float(ours) == float(text)
    if not isinstance(ours, str):
        return ours == Decimal(text)
    if our_type in ("datetime", "timestamp", "time"):
        text = re.sub(r"\.0*$|(\.\d*?)0+$", r"\1", text)
        return ours.rstrip("Z").replace("T", " ") == re.sub("^-00:00:00$", "00:00:00", text)
    return ours == text


def assert_equal_to_the_server(oracle, count):
    found = []
    while oracle.tally["compared"] < count:
        oracle.fill()
        for text, ours in oracle.evaluate(EXPRESSIONS_FOR_THE_SAME_ROWS):
            found += oracle.differences(text, ours)
    print(dict(oracle.tally))
    assert not found, f"{len(found)} differ:\n" + "\n".join(sorted(found, key=len)[:60])
    assert oracle.tally["refused"] < count / 10
    assert oracle.tally["refused by the server alone"] < count / 500
    assert oracle.tally["values at which we stop"] < count * ROWS / 1000
    assert oracle.tally["other values"] > count * ROWS / 2


def test_two_thousand(db, kind):
    assert_equal_to_the_server(Oracle(db, kind), 2000)


def test_what_chance_seldom_finds(db, kind):
    oracle = Oracle(db, kind)
    oracle.fill()
    db.sql("UPDATE t SET tags = 'B,c', ts = '2024-01-31 12:30:45.6', price = -5 WHERE id = 0")
    texts = ["FIND_IN_SET('b', tags)", "price % 5 = 0"]
    texts += [f"CAST(UNIX_TIMESTAMP(ts) AS {sign}SIGNED)" for sign in ("", "UN")]
    for text, ours in oracle.evaluate_all(texts):
        assert list(oracle.differences(text, ours)) == []
    assert oracle.tally["compared"] == len(texts)


@pytest.mark.long
@pytest.mark.timeout(1800)
def test_a_hundred_thousand(db, kind):
    assert_equal_to_the_server(Oracle(db, kind), 100_000)


def test_rows_from_the_log_give_the_same_results(db, kind, tailrace):
    oracle = Oracle(db, kind)
    since = db.server.coordinate()
    oracle.fill()
    taken = [
        (text, ours["messages"])
        for text, ours in oracle.evaluate(400)
        if all(isinstance(each, str) for each in ours.get("messages", [None]))
    ]
    assert len(taken) > 250
    items = ", ".join(f"{text} AS v{number}" for number, (text, _) in enumerate(taken))
    query = f"SELECT {items} FROM t".replace("'", "''")
    flags = ("--since", since, "--until", "now", "--with", f"query='{query}'")
    rows = [
        json.loads(line, parse_float=Decimal)
        for line in tailrace.run("tail", db.url(), *flags).lines
    ]
    for number, (text, messages) in enumerate(taken):
        assert [row[f"v{number}"] for row in rows] == list(map(value_in, messages)), text


def test_a_scan_chooses_the_rows_that_the_log_would(db, kind, changefeed):
    oracle = Oracle(db, kind)
    oracle.fill()
    tried = 0
    for text, ours in oracle.evaluate(25, "truth"):
        if "refusal" in ours or any(
            isinstance(value, Exception) for value, _ in oracle.select(text)
        ):
            continue
        feed = changefeed(db, "initial_scan_only", query=f"SELECT id FROM t WHERE {text}")
        feed.run()
        chosen = [number for number, each in enumerate(ours["messages"]) if value_in(each)]
        assert [each["id"] for each in feed.out.messages()] == chosen, text
        tried += 1
    assert tried > 12


def test_uuids_and_addresses(db, kind, changefeed):
    uuid = "6ccd780c-baba-1026-9564-5b8c656024db"
    if kind == "mariadb":
        db.sql("CREATE TABLE t (id INT PRIMARY KEY, u UUID, a INET6)")
        db.sql(f"INSERT INTO t VALUES (1, '{uuid}', '::1'), (2, UUID(), '::1'), (3, NULL, NULL)")
        query = (
            f"SELECT CONCAT(u, a) v FROM t WHERE u = '{uuid.upper()}' AND a IN ('0::0:1', '::2')"
        )
    else:
        db.sql("CREATE TABLE t (id INT PRIMARY KEY, u BINARY(16))")
        db.sql(f"INSERT INTO t VALUES (1, UUID_TO_BIN('{uuid}', 1)), (2, UUID_TO_BIN('{uuid}'))")
        query = f"SELECT BIN_TO_UUID(u, 1) v FROM t WHERE u = UUID_TO_BIN('{uuid}', 1)"
    feed = changefeed(db, "initial_scan_only", query=query)
    feed.run()
    assert [(each["v"],) for each in feed.out.messages()] == db.sql(query)
    assert feed.out.messages()[0]["v"].startswith(uuid)
