"""A table that is renamed while the feed is stopped."""

import pytest

from migrations.consumer import consume

pytestmark = pytest.mark.default_settings


def test_a_later_table_casts_no_doubt_on_an_earlier_change_to_a_parent(db, changefeed):
    db.sql("""
        CREATE TABLE parent (id INT PRIMARY KEY);
        CREATE TABLE child (id INT PRIMARY KEY, p INT, FOREIGN KEY (p) REFERENCES parent (id));
        INSERT INTO parent VALUES (1), (2)""")
    feed = changefeed(db, tables="*")
    feed.catch_up()
    db.sql("""
        DELETE FROM parent WHERE id = 1;
        CREATE TABLE drafts (id INT PRIMARY KEY); INSERT INTO drafts VALUES (1);
        RENAME TABLE drafts TO revisions""")
    feed.catch_up()
    copies = consume(feed.out)
    for table in ("parent", "revisions"):
        copies[table].assert_equals(db, table)
