"""What the log shows as a table's rows or DDL, and is not quite that."""

import pytest

from feed.changefeed import assert_says
from lake.checks import assert_equal

pytestmark = [pytest.mark.servers("mariadb"), pytest.mark.default_settings]


def test_a_sequence_gets_no_table_and_a_table_like_it_does(db, changefeed, lake):
    db.sql("CREATE SEQUENCE early NOCACHE; CREATE TABLE t (id INT PRIMARY KEY)")
    feed = changefeed(db, into=lake, tables=f"DATABASE {db.name}")
    feed.catch_up()
    db.sql("""
        CREATE SEQUENCE late NOCACHE;
        INSERT INTO t VALUES (NEXTVAL(early)), (NEXTVAL(early)), (10 + NEXTVAL(late));
        ALTER SEQUENCE late RESTART 5;
        CREATE TABLE alike SELECT * FROM late""")
    feed.catch_up()
    assert_equal(lake, db, "t", "alike")
    assert [lake.load(db.name, name) for name in ("early", "late")] == [None, None]


@pytest.mark.servers("mariadb", "mysql-8.4")
def test_ddl_that_does_nothing_takes_no_row_away(dogs, changefeed, lake):
    feed = changefeed(dogs, into=lake)
    feed.catch_up()
    dogs.sql("""
        CREATE TABLE IF NOT EXISTS dogs (other INT);
        CREATE TEMPORARY TABLE dogs (id INT);
        TRUNCATE dogs;
        DROP TABLE dogs;
        UPDATE dogs SET name = 'Rex' WHERE id = 1""")
    feed.catch_up()
    assert_equal(lake, dogs)


def test_a_dropped_database_leaves_its_tables_empty_and_may_come_back(dogs, changefeed, lake):
    feed = changefeed(dogs, into=lake, tables=f"DATABASE {dogs.name}")
    feed.catch_up()
    dogs.sql(f"""
        DROP DATABASE {dogs.name}; CREATE DATABASE {dogs.name}; USE {dogs.name};
        CREATE TABLE cats (id INT PRIMARY KEY)""")
    feed.catch_up()
    assert lake.rows(dogs.name, "dogs") == []
    dogs.sql("CREATE TABLE dogs (tag CHAR(3) PRIMARY KEY) SELECT 'abc' AS tag")
    feed.catch_up()
    assert_equal(lake, dogs)


@pytest.mark.parametrize("mask", ["last4", "null"])
def test_a_mask_cannot_make_two_keys_one(db, changefeed, lake, mask):
    db.sql("CREATE TABLE t (pan CHAR(8) PRIMARY KEY)")
    db.sql("INSERT INTO t VALUES ('11110000'), ('22220000')")
    feed = changefeed(db, f"mask_columns = 't.pan={mask}'", into=lake, tables="t")
    assert_says(feed.catch_up(expect=2), "pan", "key")
    assert lake.load(db.name, "t") is None
