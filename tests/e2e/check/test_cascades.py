"""What `check` and a new feed say of foreign keys, held against what a feed then does."""

import json
import re

import pytest

from cascades.cases import CHAIN
from check.test_blind_logs import replicate
from check.test_findings import check
from feed.changefeed import DOGS, assert_pauses, assert_says
from feed.conftest import changefeed
from harness import DEFAULT_SETTINGS, wait_until

__all__ = ["changefeed", "check"]

pytestmark = pytest.mark.default_settings
one_server = pytest.mark.servers("mariadb")
native = pytest.mark.servers("mariadb", "mysql-8.4")
CASCADE = "ON DELETE CASCADE"


def told(tailrace, source, *tables):
    """The findings about cascades that are `ok`."""
    lines = tailrace.run("check", source, *tables).lines
    return "\n".join(
        line for line in lines if line.startswith("ok") and re.search("cascad|into", line)
    )


def deleted(feed):
    return [message["key"] for message in feed.out.messages() if message.get("after", 1) is None]


@pytest.mark.servers("mariadb", "mysql-8.4", "mysql-9")
def test_each_key_is_delivered_or_logged(tailrace, check, db, changefeed):
    db.sql(f"""{CHAIN};
        CREATE TABLE strict (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES top (id))
            COMMENT '{CASCADE}';
        CREATE TABLE aside (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES top (id) {CASCADE})""")
    text = told(tailrace, db.url(), "bottom", "strict")
    assert not check(db.url(), "cascad", "bottom", "strict")
    assert re.findall(rf"to {db.name}\.(\w+)\)", text) == ["bottom", "middle"]
    assert not told(tailrace, db.url(), "top")

    feed = changefeed(db, tables="bottom")
    assert "pause" not in feed.catch_up().stderr
    db.sql("DELETE FROM top WHERE id = 1")
    feed.catch_up()
    assert deleted(feed) == [[1]]
    has_index = "files" in json.loads(feed.checkpoint())["index"]
    assert ("the server logs" in text) != has_index
    for phrase in ("a changefeed delivers", f"pass through {db.name}.middle", "will take about"):
        assert (phrase in text) == has_index


@one_server
def test_many_keys_are_summed_up(tailrace, db):
    db.sql("CREATE TABLE top (id INT PRIMARY KEY)")
    for i in range(30):
        db.sql(f"CREATE TABLE t{i} (id INT KEY, FOREIGN KEY (id) REFERENCES top (id) {CASCADE})")
    text = told(tailrace, db.url(), "*")
    assert (text.count("delivers"), "of 22 more" in text, text.count("\n")) == (8, True, 9)


@native
@pytest.mark.parametrize("hidden", ["top", "middle"])
def test_a_table_above_that_cannot_be_read(check, db, account, changefeed, hidden):
    db.session().sql(f"SET sql_log_bin = 0; {CHAIN}")
    user = account(without="SELECT")
    for table in {"top", "middle", "bottom"} - {hidden}:
        db.sql(f"GRANT SELECT ON {table} TO {user}")
    source = db.url(user=user)
    [finding] = check(source, "cascad", "bottom")
    assert f"may not SELECT from {db.name}.{hidden}, so a changefeed pauses" in finding.text

    feed = changefeed(db, tables="bottom")
    feed.source = source
    assert_says(feed.catch_up(), finding.text)
    db.sql("DELETE FROM top WHERE id = 1")
    assert_pauses(feed, f"SELECT from {db.name}.{hidden}")

    db.sql(finding.sql)
    assert not check(source, "cascad", "bottom")
    feed.catch_up("--rescan")
    db.sql("DELETE FROM top WHERE id = 2")
    feed.catch_up()
    assert deleted(feed)[-1] == [2]


@native
def test_a_table_on_the_way_without_a_key(check, db, changefeed):
    db.sql(CHAIN.replace("middle (id INT PRIMARY KEY", "middle (id INT UNIQUE"))
    [finding] = check(db.url(), "cascad", "bottom")
    assert f"{db.name}.middle, which has no key" in finding.text
    feed = changefeed(db, tables="bottom")
    feed.catch_up()
    db.sql("DELETE FROM top WHERE id = 1")
    feed.catch_up()
    assert deleted(feed) == [[1]]
    db.sql(finding.sql)
    assert not check(db.url(), "cascad", "bottom")


@one_server
def test_parent_columns_that_are_not_unique(check, db):
    db.sql(f"""
        CREATE TABLE top (a INT, `É` INT, c INT UNIQUE, PRIMARY KEY (a, `É`), KEY (c, a));
        CREATE TABLE child (id INT PRIMARY KEY, x INT, y INT, z INT,
            CONSTRAINT part FOREIGN KEY (x) REFERENCES top (a) {CASCADE},
            CONSTRAINT whole FOREIGN KEY (x, y) REFERENCES top (a, `É`) {CASCADE},
            CONSTRAINT wider FOREIGN KEY (z, x) REFERENCES top (c, a) {CASCADE})""")
    [finding] = check(db.url(), "READ COMMITTED", "child")
    assert "the foreign key part (" in finding.text
    db.sql("ALTER TABLE top ADD UNIQUE (a)")
    assert not check(db.url(), "READ COMMITTED", "child")


@native
def test_programs_that_set_the_checks(check, db, account):
    db.sql(f"""{CHAIN};
        CREATE TRIGGER sets BEFORE DELETE ON top FOR EACH ROW SET @@FOREIGN_KEY_CHECKS  := 0;
        CREATE TRIGGER looks AFTER DELETE ON top FOR EACH ROW SET @a = @@foreign_key_checks;
        CREATE PROCEDURE wipe() SET foreign_key_checks=0""")
    assert not check(db.url(), "triggers set", "*"), "a reader cannot see them"
    triggers, routines = check(db.url(user="root", password=None), "foreign_key_checks", "*")
    assert f"triggers set foreign_key_checks: {db.name}.sets." in triggers.text
    assert f"routines set foreign_key_checks: {db.name}.wipe." in routines.text


@native
@pytest.mark.parametrize("options", [(), ("diff",)], ids=["keys", "diff"])
def test_the_index_is_about_as_large_as_it_says(tailrace, db, changefeed, options):
    db.sql(f"""
        CREATE TABLE top (id INT PRIMARY KEY);
        CREATE TABLE child (id BIGINT AUTO_INCREMENT PRIMARY KEY, top INT, at DATETIME,
            note VARCHAR(500), FOREIGN KEY (top) REFERENCES top (id) {CASCADE});
        INSERT INTO top VALUES {", ".join(f"({i})" for i in range(140))};
        INSERT INTO child (top, at, note) SELECT a.id, NOW(), REPEAT('x', b.id) FROM top a, top b;
        ANALYZE TABLE child""")
    sizes = re.findall(r"(\d+) ([kM])B", told(tailrace, db.url(), "child"))
    number, unit = sizes[len(options)]
    said = int(number) * {"k": 1e3, "M": 1e6}[unit]
    feed = changefeed(db, *options, tables="child")
    feed.catch_up()
    real = sum(size for _, size, _ in json.loads(feed.checkpoint())["index"]["files"])
    assert real / 2 < said < real * 2


@pytest.mark.servers("mysql-9")
def test_a_replica_of_an_older_source(tailrace, check, shared_server, fresh_server, changefeed):
    source = shared_server("mysql-8.4", DEFAULT_SETTINGS).database()
    replica = fresh_server("--server-id=2", "--gtid-mode=OFF")
    copy = replica.database(source.name)
    for db in (source, copy):
        db.sql(f"{DOGS}; {CHAIN}")
    try:
        replicate(source, replica, 3)
        [finding] = check(copy.url(), "cascad", "bottom")
        assert "is a replica" in finding.text
        assert not told(tailrace, copy.url(), "bottom")
        feed = changefeed(copy, tables="bottom")
        assert_says(feed.catch_up(), finding.text)

        def delete(top):
            source.sql(f"DELETE FROM top WHERE id = {top}")
            wait_until(lambda: not copy.sql(f"SELECT 1 FROM top WHERE id = {top}"), "the replica")

        delete(1)
        assert_pauses(feed, "not built yet")
        feed.catch_up("--rescan")
        delete(2)
        feed.catch_up()
        assert deleted(feed) == [[2]]
    finally:
        source.drop()


@one_server
@pytest.mark.parametrize("answer", ["--rescan", "--skip"])
def test_a_feed_from_the_past_pauses_until_it_has_its_index(db, changefeed, answer):
    db.sql(CHAIN)
    feed = changefeed(db, f"cursor = '{db.server.coordinate()}'", tables="bottom")
    db.sql("DELETE FROM top WHERE id = 1")
    assert_says(
        feed.catch_up(expect=3), f"at a cursor. So it pauses at a cascade into {db.name}.bottom"
    )
    assert_pauses(feed, "not built yet", f"to read {db.name}.bottom anew")
    feed.catch_up(answer)
    db.sql("DELETE FROM top WHERE id = 2")
    assert "pause" not in feed.catch_up().stderr
    assert deleted(feed) == [[2]]


@one_server
def test_only_a_feed_that_may_pause_is_warned(db, changefeed):
    db.sql(CHAIN)
    cursor = f"cursor = '{db.server.coordinate()}'"
    for options, words in [
        (["initial_scan = 'no'"], "starts without a scan. So it pauses"),
        (["on_cascade = 'pause'"], "will pause at the first cascade"),
    ]:
        assert_says(changefeed(db, *options, tables="bottom").catch_up(), words)
    assert "pause" not in changefeed(db, cursor, tables="top").catch_up().stderr
    db.sql("DELETE FROM top WHERE id = 1")
    for option in ("initial_scan = 'yes'", "on_cascade = 'gap'"):
        assert "pause" not in changefeed(db, cursor, option, tables="bottom").catch_up().stderr
