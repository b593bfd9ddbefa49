"""The rows that cascades change come out as any other change."""

import pytest

from cascades.cases import CASES, CHAIN
from cascades.checks import REPLAYABLE, native
from oracle.replay import assert_replays_to_select

pytestmark = pytest.mark.default_settings


@native
@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("is_scanned", [True, False])
def test_each_change_has_its_true_old_row(case, is_scanned, db, changefeed):
    schema, changes = CASES[case]
    feed = changefeed(db, *REPLAYABLE, tables="*")
    if is_scanned:
        db.sql(schema)
    feed.catch_up()
    db.sql(changes if is_scanned else f"{schema}; {changes}")
    assert "scanning" not in feed.catch_up().stderr
    assert_replays_to_select(feed.out.lines(), db)


@native
def test_tables_on_the_way_need_not_be_watched(db, changefeed):
    db.sql(CHAIN)
    feed = changefeed(db, tables="bottom")
    feed.catch_up()
    db.sql("""
        INSERT INTO middle VALUES (3, 1); INSERT INTO bottom VALUES (3, 3);
        UPDATE middle SET top = 2 WHERE id = 1; DELETE FROM top WHERE id = 1""")
    assert "scanning" not in feed.catch_up().stderr
    assert feed.out.messages()[2:] == [
        {"after": {"id": 3, "middle": 3}, "key": [3]},
        {"after": None, "key": [3]},
    ]
