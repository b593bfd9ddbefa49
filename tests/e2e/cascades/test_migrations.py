"""The index follows DDL, and no ordinary migration needs a human."""

import pytest

from cascades.checks import assert_equal, long, native, one_server
from cascades.migrations import CASCADES, DEFAULTS, ITEMS_KEY, OTHERS, SHOP, WITHOUT_SCAN, unchecked
from cascades.test_messages import DEBEZIUM
from feed.changefeed import assert_pauses
from feed.test_parquet import rows_of
from migrations.deadlocks import run_allowing_deadlocks
from migrations.test_online import run_pt
from migrations.tools import Alter

pytestmark = pytest.mark.default_settings
MIGRATIONS = WITHOUT_SCAN | OTHERS


@pytest.fixture
def shop(db, scanned):
    """shop(*options): a feed that has scanned SHOP."""
    db.sql(SHOP)
    return scanned


@pytest.mark.parametrize("name", MIGRATIONS)
@pytest.mark.parametrize(
    ("kind", "pace"),
    [
        ("mariadb", "lagging"),
        long("mariadb", "lagging without diff"),
        long("mariadb", "live"),
        long("mysql-8.4", "lagging"),
        long("mysql-8.4", "live"),
    ],
)
def test_cascades_after_a_migration(name, kind, pace, db, shop):
    if name == "new child from a query" and kind != "mariadb":
        pytest.skip("MySQL refuses it")
    # By default nothing restates rows without a key, so the copy could not match their old rows.
    restates = pace == "live" and name in ("child without a key", "primary key dropped")
    policy = ["schema_change_policy = 'backfill'"] if restates else []
    feed = shop() if pace == "lagging without diff" else shop("diff", *policy)
    process = feed.start().wait_for_stderr("streaming") if pace == "live" else None
    db.sql(MIGRATIONS[name])
    said = process.stop().stderr + feed.catch_up().stderr if process else ""
    db.sql(CASCADES)
    said += feed.catch_up().stderr
    assert_equal(feed, db)
    assert "scanning" not in said or name not in WITHOUT_SCAN


@native
def test_an_added_default_is_as_the_server_gives_it(db, shop):
    feed = shop("diff", "schema_change_policy = 'nobackfill'")
    db.sql(f"{DEFAULTS}; DELETE FROM orders WHERE id = 1; DELETE FROM items WHERE id = 2")
    assert "scanning" not in feed.catch_up().stderr
    cascaded, logged = (message["before"] for message in feed.out.messages("items")[-2:])
    assert cascaded == logged | {"id": 1, "order_id": 1, "n": 100, "other": 4}


@one_server
def test_an_old_row_leaves_out_a_value_that_nobody_has_seen(db, shop):
    feed = shop("diff", "where = 'id > 0'", tables="items, parts")
    db.sql("ALTER TABLE parts ADD token UUID DEFAULT UUID(); DELETE FROM orders WHERE id = 1")
    feed.catch_up()
    deletes = [message for message in feed.out.messages("parts") if not message["after"]]
    assert deletes == [{"after": None, "before": {"id": 1, "item_id": 1}, "key": [1]}]
    assert_equal(feed, db, "parts")


@one_server
def test_so_do_other_formats(db, shop):
    debezium, parquet = shop(DEBEZIUM), shop("format = 'parquet'", "diff")
    db.sql("ALTER TABLE parts ADD token UUID DEFAULT UUID(); DELETE FROM orders WHERE id = 1")
    debezium.catch_up()
    parquet.catch_up()
    deleted = debezium.out.messages(f"{db.name}.parts")[4]
    assert deleted.get("payload", deleted)["before"] == {"id": 1, "item_id": 1}
    assert "token" not in str(rows_of(parquet.out, "parts")[4])


@one_server
@pytest.mark.parametrize("is_built", [True, False])
def test_a_first_key_needs_markers_only_if_a_cascade_comes_before_its_index(is_built, db, shop):
    feed = shop()
    db.sql(f"ALTER TABLE notes ADD {ITEMS_KEY}")
    if is_built:
        feed.catch_up()
    db.sql("DELETE FROM orders WHERE id = 1")
    feed.catch_up()
    later = [message.get("scan") or message["key"][0] for message in feed.out.messages("notes")[4:]]
    assert later == ([1] if is_built else ["begin", 2, 3, 4, "end"])


@one_server
@pytest.mark.parametrize("option", ["schema_change_policy = 'nobackfill'", "envelope = 'maxwell'"])
def test_a_feed_that_may_not_send_markers_pauses_there(option, db, shop):
    feed = shop(option)
    db.sql(f"ALTER TABLE notes ADD {ITEMS_KEY}; DELETE FROM orders WHERE id = 1")
    assert_pauses(feed, "notes", "not built yet")


@one_server
def test_a_table_that_is_swapped_for_an_unknown_copy_keeps_its_index(db, shop):
    feed = shop("envelope = 'maxwell'")
    db.sql(f"{OTHERS['pt-online-schema-change']}; {CASCADES}")
    feed.catch_up()
    items = feed.out.messages(f"{db.name}.items")
    assert [each["data"]["id"] for each in items if each["type"] == "delete"] == [3, 1]


@native
def test_a_truncated_table_starts_empty_and_leaves_its_children(db, shop):
    feed = shop("on_truncate = 'skip'")
    db.sql(f"""
        {unchecked("TRUNCATE items")}; INSERT INTO items (id, order_id) VALUES (3, 1);
        DELETE FROM orders""")
    assert "scanning" not in feed.catch_up().stderr
    assert (feed.out.ids("items")[4:], feed.out.ids("parts")[4:]) == ([3, 3], [3])


@native
@pytest.mark.parametrize(
    "name", ["keys remade", "columns renamed", "child renamed", "pt-online-schema-change"]
)
def test_a_migration_of_a_table_on_the_way(name, db, shop):
    feed = shop("diff", tables="parts")
    db.sql(f"{MIGRATIONS[name]}; {CASCADES}")
    feed.catch_up()
    assert_equal(feed, db, "parts")


@one_server
def test_the_real_pt_online_schema_change_while_cascades_come(db, shop):
    db.sql("""
        RENAME TABLE items TO t; INSERT INTO orders (id) SELECT seq FROM seq_10_to_999;
        INSERT INTO t (id, order_id) SELECT id, id FROM orders WHERE id BETWEEN 10 AND 99;
        INSERT INTO parts SELECT id, id FROM t WHERE id >= 10""")
    feed = shop("diff")
    process, session = feed.start(), db.session()

    def cascade():
        run_allowing_deadlocks(session, "DELETE FROM orders WHERE id % 3 = 0 LIMIT 1")

    alter = Alter("ADD toys INT NOT NULL DEFAULT 7")
    run_pt(db, alter, cascade, "--alter-foreign-keys-method=rebuild_constraints")
    db.sql(CASCADES)
    process.stop()
    feed.catch_up()
    assert_equal(feed, db)


LATIN = """
    CREATE TABLE u (id INT PRIMARY KEY); INSERT INTO u VALUES (1), (2);
    CREATE TABLE c (id INT PRIMARY KEY, u INT, name VARCHAR(9), note TEXT,
        FOREIGN KEY (u) REFERENCES u (id) ON DELETE SET NULL) CHARSET latin1;
    INSERT INTO c VALUES (1, 1, 'Zoë €', NULL), (2, 2, '', 'é')"""
EVENTS = "SELECT *, (cdc_prev).u AS was FROM c WHERE event_op() = 'update'"


@native
def test_text_that_is_converted_to_utf8_stays_known(db, changefeed):
    db.sql(LATIN)
    feed = changefeed(db, query=EVENTS)
    feed.catch_up()
    db.sql("ALTER TABLE c CONVERT TO CHARACTER SET utf8mb4; DELETE FROM u WHERE id = 1")
    assert "scanning" not in feed.catch_up().stderr
    db.sql("DELETE FROM u")
    feed.catch_up()
    assert [
        {name: row[name] for name in ("name", "note", "was")} for row in feed.out.messages()
    ] == [
        {"name": "Zoë €", "note": None, "was": 1},
        {"name": "", "note": "é", "was": 2},
    ]


@one_server
def test_an_event_that_cannot_be_told_pauses_its_feed(db, changefeed):
    db.sql(LATIN)
    feed = changefeed(db, query=EVENTS)
    feed.catch_up()
    db.sql("ALTER TABLE c ADD token UUID DEFAULT UUID(); DELETE FROM u WHERE id = 1")
    assert_pauses(feed, "but not its event")
