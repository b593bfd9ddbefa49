"""A feed that stops inside a transaction sends what one that never stops does."""

import pytest

from cascades.rules import PAIR

pytestmark = pytest.mark.default_settings
STATEMENTS = """BEGIN;
    DELETE FROM a WHERE id = 2;
    DELETE a, b FROM a STRAIGHT_JOIN b ON b.a = a.id WHERE a.id = 1;
    DELETE FROM a WHERE id = 3;
    COMMIT"""


@pytest.mark.servers("mariadb", "mysql-8.4", "mysql-9")
def test_stops_at_each_position_repeat_no_delete_and_keep_the_numbering(db, changefeed):
    db.sql(PAIR)
    guide = changefeed(db, "position", tables="*")
    steady, stopping = (changefeed(db, "envelope = 'maxwell'", tables="*") for _ in range(2))
    for feed in (guide, steady, stopping):
        feed.catch_up()
    scanned = len(steady.out.lines())
    db.sql(STATEMENTS)
    guide.catch_up()
    steady.catch_up()

    inside = {each["position"] for each in guide.out.messages() if "/" in each["position"]}
    assert len(inside) >= 2
    for position in sorted(inside, key=lambda text: int(text.split("/")[1].split(".")[0])):
        stopping.run("--until", position)
    stopping.catch_up()

    def deletes(feed):
        rows = [each for each in feed.out.messages() if each["type"] == "delete"]
        return sorted((each.get("xoffset", -1), each["table"], each["data"]["id"]) for each in rows)

    assert len(steady.out.lines()) == scanned + 9
    assert deletes(stopping) == deletes(steady)
