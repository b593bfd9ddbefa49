"""Scans of tables that lack a key or transactions, among writes and kills."""

import contextlib
import random
import signal
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import KINDS
from migrations.consumer import consume
from migrations.deadlocks import run_allowing_deadlocks
from oracle.exact_json import spell

pytestmark = pytest.mark.default_settings

# Nothing changes the rows from this number up, so each must come once.
UNTOUCHED = 300
ROWS = 600
TABLES = [("InnoDB", False), ("MyISAM", False), ("MyISAM", True), ("Aria", False), ("Aria", True)]
CASES = [
    pytest.param(
        kind,
        engine,
        has_key,
        id=f"{kind}-{engine}-{'key' if has_key else 'keyless'}",
        marks=[] if kind in ("mariadb", "mysql-8.4") else pytest.mark.long,
    )
    for kind in KINDS
    for engine, has_key in TABLES
    if engine != "Aria" or kind == "mariadb"
]


def create_table(db, engine, has_key):
    """Without a key, each row is there three times."""
    key = "PRIMARY KEY" if has_key else ""
    rows = ", ".join(f"({n}, 0, {'NULL' if n % 2 else n})" for n in range(ROWS))
    db.sql(f"CREATE TABLE t (n INT {key}, version INT, note TEXT) ENGINE = {engine}")
    for _ in range(1 if has_key else 3):
        db.sql(f"INSERT INTO t VALUES {rows}")


def write(session, rng, stop):
    while not stop.wait(0.005):
        n, other = rng.sample(range(UNTOUCHED), 2)
        statements = [
            f"INSERT IGNORE INTO t VALUES ({n}, 0, NULL), ({n}, 0, NULL)",
            f"UPDATE t SET version = version + 1 WHERE n = {n} LIMIT 2",
            f"UPDATE IGNORE t SET n = {other} WHERE n = {n} LIMIT 1",
            f"DELETE FROM t WHERE n = {n} LIMIT 1",
        ]
        run_allowing_deadlocks(session, rng.choice(statements))


@contextlib.contextmanager
def writers(db):
    stop = threading.Event()
    sessions = [db.session(), db.session()]
    for session in sessions:
        session.sql("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
    with ThreadPoolExecutor(len(sessions)) as pool:
        running = [pool.submit(write, s, random.Random(n), stop) for n, s in enumerate(sessions)]
        try:
            yield
        finally:
            stop.set()
    for writer in running:
        writer.result()


def untouched_rows(feed):
    return [row["n"] for row in feed.out.rows() if row and row["n"] >= UNTOUCHED]


def assert_no_version_goes_back(messages):
    """Each change starts from the row that was last sent, and a scan only restates that."""
    last = {}
    for message in messages:
        key = spell(message["key"])
        start = message["before"] or (last.get(key) and message["after"])
        assert last.get(key, start) == start, f"{last[key]} is followed by {message}"
        last[key] = message["after"]


@pytest.mark.parametrize(("kind", "engine", "has_key"), CASES)
def test_each_row_comes_once(engine, has_key, db, changefeed):
    create_table(db, engine, has_key)
    copies = 1 if has_key else 3
    pace = [f"scan_chunk_rows = {ROWS // 12}", f"scan_rate = {ROWS * copies}"]
    feed = changefeed(db, "diff", *pace, tables="t")
    with writers(db):
        feed.start().wait_for_stderr(f"scanning {db.name}.t").kill()
        # A keyless table's snapshot is one commit, which only these can strike in the middle.
        for point in ("file-staged", "file-recorded", "after-first-publish"):
            feed.run(env={"TAILRACE_CRASH_AT": point}, expect=-signal.SIGKILL)
        process = feed.start()
        process.wait_for(lambda: untouched_rows(feed), "scanned rows")
        process.kill()
        feed.catch_up()
    feed.catch_up()

    copy = consume(feed.out)["t"]
    copy.assert_equals(db, "t")
    assert Counter(untouched_rows(feed)) == dict.fromkeys(range(UNTOUCHED, ROWS), copies)
    assert any(message.get("before") for message in copy.messages)
    if has_key:
        assert_no_version_goes_back(copy.messages)
