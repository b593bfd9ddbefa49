"""Iceberg tables behind random DDL and writes. TAILRACE_SEED=N tries another history."""

import os
import random
import re

import pytest

from harness import DEFAULT_SETTINGS, Server, quote_name
from lake.test_cases import ANY_DATE, assert_database_is_equal
from schemas.history import History

SEED = int(os.environ.get("TAILRACE_SEED", "1"))


def catch_up(feed, source):
    """DDL may put zero dates into a key, which Iceberg cannot hold. Such a table is emptied."""
    run = feed.catch_up(expect=None)
    while run.returncode:
        refused = re.search(
            r" of (db\d+)\.([^:]*) has a date.*\n.*a key is never made NULL", run.stderr
        )
        assert refused, run
        table = ".".join(map(quote_name, refused.groups()))
        with source.session() as session:
            session.sql(f"SET foreign_key_checks = 0; DELETE FROM {table}")
        run = feed.catch_up("--rescan", expect=None)


@pytest.mark.long
@pytest.mark.timeout(1800)
def test_rows_and_columns_stay_equal(kind, changefeed, lake):
    print("TAILRACE_SEED =", SEED)
    rng = random.Random(SEED)
    with Server(kind, DEFAULT_SETTINGS) as source, History(source, SEED) as history:
        databases = [source.database(name, is_new=False) for name in history.databases]
        feed = changefeed(databases[0], ANY_DATE, into=lake, tables=", ".join(history.patterns))
        history.run_until(4)
        while history.accepted < 300:
            try:
                catch_up(feed, source)
                for db in databases:
                    assert_database_is_equal(lake, db)
            except AssertionError:
                print(*(step.statement.text for step in history.steps[-25:]), sep="\n")
                raise
            history.run_until(history.accepted + rng.choice([1, 3, 10]))
