"""Holds a feed's files against the source's tables."""

import pytest

from migrations.consumer import consume

one_server = pytest.mark.servers("mariadb")
native = pytest.mark.servers("mariadb", "mysql-8.4")
REPLAYABLE = ("diff", "full_table_name", "topic_in_value")


def assert_equal(feed, db, *tables):
    """Of all tables, if none is named."""
    copies = consume(feed.out)
    for table in tables or [name for (name,) in db.sql("SHOW TABLES")]:
        copies[table].assert_equals(db, table)


def index_files(feed):
    return [path for path in feed.cache.glob("**/cascades/*") if path.is_file()]


def long(*values):
    return pytest.param(*values, marks=pytest.mark.long)
