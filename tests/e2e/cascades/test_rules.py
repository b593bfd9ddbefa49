"""InnoDB's rules, each as a server shows it. A replay checks every old row too."""

import pytest

from cascades.cases import BOTH, CASES
from cascades.checks import REPLAYABLE, assert_equal, index_files, long, native
from cascades.rules import KEY_TYPES, MARIADB_RULES, MYSQL_RULES, PAIR, RULES
from oracle.replay import assert_replays_to_select

pytestmark = pytest.mark.default_settings
scanned_or_logged = pytest.mark.parametrize("is_scanned", [True, long(False)])

# The log does not show what these did for certain, so a scan follows.
RECHECKED = {
    "twin parents",
    "NULLs and orphans",
    "rules of two secondary keys",
    "padding in the oldest row format",
}
# MySQL 9.6 logs some of their deletes twice.
DOUBLED = ["statements on several tables", "a tree", "a cycle"]


@pytest.fixture
def replay(db, changefeed):
    def run(case, is_scanned=True, is_exact=True):
        schema, changes = case
        feed = changefeed(db, *REPLAYABLE, tables="*")
        db.sql("CREATE TABLE z (id INT PRIMARY KEY); INSERT INTO z VALUES (1)")
        if is_scanned:
            db.sql(schema)
        feed.catch_up()
        db.sql(changes if is_scanned else f"{schema}; {changes}")
        assert "scanning" not in feed.catch_up().stderr or not is_exact
        assert_replays_to_select(feed.out.lines(), db)
        return feed

    return run


@native
@scanned_or_logged
@pytest.mark.parametrize("rule", RULES)
def test_a_rule(rule, is_scanned, replay):
    replay(RULES[rule], is_scanned, is_exact=rule not in RECHECKED)


@pytest.mark.parametrize("kind", ["mysql-8.4", long("mariadb")])
@scanned_or_logged
@pytest.mark.parametrize("key", KEY_TYPES)
def test_a_type_of_key(key, is_scanned, replay):
    replay(KEY_TYPES[key], is_scanned)


@pytest.mark.servers("mariadb")
@scanned_or_logged
@pytest.mark.parametrize("rule", MARIADB_RULES)
def test_a_rule_of_mariadbs(rule, is_scanned, replay):
    replay(MARIADB_RULES[rule], is_scanned, is_exact=rule not in RECHECKED)


@pytest.mark.servers("mysql-8.4")
@scanned_or_logged
@pytest.mark.parametrize("rule", MYSQL_RULES)
def test_a_rule_of_mysqls(rule, is_scanned, replay):
    replay(MYSQL_RULES[rule], is_scanned)


@pytest.mark.servers("mysql-9")
@pytest.mark.parametrize("case", ["diamond", "order in a transaction", *DOUBLED])
def test_a_server_that_logs_cascades_needs_no_index_and_doubles_nothing(case, replay):
    assert not index_files(replay((CASES | RULES)[case]))


@native
def test_keys_across_databases(db, changefeed):
    other = db.server.database()
    try:
        other.sql(PAIR)
        db.sql(f"""
            CREATE TABLE b (id INT PRIMARY KEY, b INT,
                FOREIGN KEY (b) REFERENCES {other.name}.b (id) {BOTH});
            INSERT INTO b VALUES (1, 1), (2, 2), (3, 13)""")
        feed = changefeed(db, tables="*")
        feed.catch_up()
        other.sql("DELETE FROM a WHERE id = 3; UPDATE b SET id = 20 WHERE id = 2")
        assert "scanning" not in feed.catch_up().stderr
        assert feed.out.ids() == [1, 2, 3, 3, 2]
        assert_equal(feed, db)
    finally:
        db.sql("DROP TABLE IF EXISTS b")
        other.drop()


@native
def test_a_prepared_transaction_cascades_at_its_commit(db, changefeed):
    db.sql(PAIR)
    feed = changefeed(db, *REPLAYABLE, tables="*")
    feed.catch_up()
    session = db.session()
    session.sql("XA START 'x'; DELETE FROM a WHERE id = 1; XA END 'x'; XA PREPARE 'x'")
    db.sql("UPDATE a SET id = 8 WHERE id = 4")
    feed.catch_up()
    assert_replays_to_select(feed.out.lines(), db)
    session.sql("XA COMMIT 'x'")
    feed.catch_up()
    assert_replays_to_select(feed.out.lines(), db)
