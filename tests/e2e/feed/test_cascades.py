"""No silent gap, in a feed that does not deliver the rows of cascades. See ../cascades/ too."""

import pytest

from copying.test_keys import numbers
from feed.changefeed import assert_pauses, assert_says

pytestmark = pytest.mark.default_settings
one_server = pytest.mark.servers("mariadb")

PAUSE = "on_cascade = 'pause'"
TABLES = """
    CREATE TABLE buyers (id INT PRIMARY KEY, name TEXT);
    CREATE TABLE orders (id INT PRIMARY KEY, buyer INT, note TEXT);
    CREATE TABLE items (id INT PRIMARY KEY, order_id INT);
    INSERT INTO buyers VALUES (1, 'Ann'), (2, 'Bo');
    INSERT INTO orders VALUES (17, 1, ''), (18, 2, '');
    INSERT INTO items VALUES (1, 17), (2, 17), (3, 18)"""
ITEMS_KEY = """
    ALTER TABLE items ADD CONSTRAINT of_order FOREIGN KEY (order_id) REFERENCES orders (id)
      ON DELETE CASCADE ON UPDATE CASCADE"""
ORDERS_KEY = "ALTER TABLE orders ADD FOREIGN KEY (buyer) REFERENCES buyers (id) ON DELETE CASCADE"


@pytest.fixture
def shop(db):
    db.sql(TABLES)
    return db


@pytest.fixture
def items(shop, changefeed):
    """items(on_cascade, *options): a feed of that table alone, which has delivered its scan."""

    def start(on_cascade=PAUSE, *options):
        feed = changefeed(shop, on_cascade, *options, tables="items")
        feed.catch_up()
        return feed

    return start


def gaps(feed):
    return [message for message in feed.out.messages() if "gap" in message]


@pytest.mark.parametrize("is_added_later", [False, True])
def test_a_feed_pauses_at_the_first_cascade(is_added_later, shop, items):
    if not is_added_later:
        shop.sql(ITEMS_KEY)
    feed = items()
    if is_added_later:
        shop.sql(ITEMS_KEY)
    shop.sql("""
        INSERT INTO items VALUES (4, 18);
        DELETE FROM orders WHERE id = 17;
        INSERT INTO items VALUES (5, 18)""")
    assert_pauses(feed, f"{shop.name}.items", f"a delete from {shop.name}.orders", "on_cascade")
    assert feed.out.ids() == [1, 2, 3, 4]
    feed.catch_up("--skip")
    assert feed.out.ids() == [1, 2, 3, 4, 5]


def test_a_running_feed_pauses_at_a_key_that_is_added(shop, changefeed):
    feed = changefeed(shop, PAUSE, tables="items")
    process = feed.follow(lines=3)
    shop.sql(f"{ITEMS_KEY}; DELETE FROM orders WHERE id = 17")
    assert_says(process.wait(3), "cascaded")


def test_an_unwatched_ancestor_pauses_and_a_rescan_reads_every_table_reached(shop, changefeed):
    shop.sql(f"""
        {ITEMS_KEY}; {ORDERS_KEY};
        CREATE TABLE notes (id INT PRIMARY KEY, order_id INT,
          FOREIGN KEY (order_id) REFERENCES orders (id) ON DELETE SET NULL);
        INSERT INTO notes VALUES (9, 17)""")
    feed = changefeed(shop, PAUSE, tables="items, notes")
    feed.catch_up()
    shop.sql("DELETE FROM buyers WHERE id = 1")
    assert_pauses(feed, f"a delete from {shop.name}.buyers")
    feed.catch_up("--rescan")
    assert feed.out.ids("items") == [1, 2, 3, 3]
    assert [row["order_id"] for row in feed.out.rows("notes")] == [17, None]


def test_what_cannot_cascade_pauses_nothing(shop, items):
    shop.sql(f"{ITEMS_KEY}; {ORDERS_KEY}")
    feed = items()
    shop.sql("""
        INSERT INTO orders VALUES (19, 2, '');
        UPDATE orders SET note = 'paid', buyer = 2;
        UPDATE buyers SET id = 3 WHERE id = 1;
        DELETE FROM items WHERE id = 1;
        BEGIN; SAVEPOINT s; DELETE FROM orders; ROLLBACK TO s; INSERT INTO items VALUES (4, 18);
        COMMIT;
        SET foreign_key_checks = 0; DELETE FROM orders WHERE id = 19; SET foreign_key_checks = 1;
        ALTER TABLE items DROP FOREIGN KEY of_order;
        DELETE FROM orders;
        INSERT INTO items VALUES (5, 18)""")
    feed.catch_up()
    assert feed.out.ids() == [1, 2, 3, 1, 4, 5]


def test_a_key_that_came_and_went_while_the_feed_was_stopped(shop, items):
    feed = items()
    shop.sql(f"""
        DELETE FROM items WHERE id = 3; DELETE FROM orders WHERE id = 18;
        {ITEMS_KEY};
        DELETE FROM orders WHERE id = 17;
        ALTER TABLE items DROP FOREIGN KEY of_order""")
    feed.options[-1] = "on_cascade = 'gap'"
    feed.catch_up()
    assert gaps(feed) == [{"gap": "cascade", "topic": "items", "where": {"order_id": 17}}]


def test_a_cursor_before_the_drop_of_a_key_that_it_never_saw(shop, changefeed):
    shop.sql(ITEMS_KEY)
    feed = changefeed(shop, f"cursor = '{shop.server.coordinate()}'", tables="items")
    shop.sql("DELETE FROM orders WHERE id = 17; ALTER TABLE items DROP FOREIGN KEY of_order")
    assert_pauses(feed, f"{shop.name}.items", "cascade")


def test_a_key_follows_its_parent_to_a_new_name(shop, items):
    shop.sql(ITEMS_KEY)
    feed = items()
    shop.sql("RENAME TABLE orders TO sales; DELETE FROM sales WHERE id = 17")
    assert_pauses(feed, f"a delete from {shop.name}.sales")


def test_a_parent_that_the_user_may_not_read(shop, changefeed, account):
    shop.sql(f"{ITEMS_KEY}; {ORDERS_KEY}")
    user = account(without="SELECT")
    shop.sql(f"GRANT SELECT ON items TO {user}")
    feed = changefeed(shop, tables="items")
    feed.source = shop.url(user=user)
    feed.catch_up()
    shop.sql("DELETE FROM buyers WHERE id = 1")
    assert_pauses(feed, f"{shop.name}.items", "cascade")


def test_on_cascade_gap_names_the_rows(shop, items):
    shop.sql(ITEMS_KEY)
    feed = items("on_cascade = 'gap'")
    shop.sql("UPDATE orders SET id = 28 WHERE id = 18; DELETE FROM orders WHERE id = 17")
    shop.sql("INSERT INTO items VALUES (4, 28)")
    assert "cascade" not in feed.catch_up().stderr
    assert feed.out.lines()[3:] == [
        '{"gap": "cascade", "set": {"order_id": 28}, "topic": "items", "where": {"order_id": 18}}',
        '{"gap": "cascade", "topic": "items", "where": {"order_id": 17}}',
        '{"after": {"id": 4, "order_id": 28}, "key": [4]}',
    ]


@one_server
def test_a_gap_keeps_an_excluded_value_in(shop, items):
    shop.sql(ITEMS_KEY)
    feed = items("on_cascade = 'gap'", "exclude_columns = 'items.order_id'")
    shop.sql("DELETE FROM orders WHERE id = 17")
    feed.catch_up()
    assert gaps(feed) == [{"gap": "cascade", "topic": "items"}]


@one_server
def test_on_cascade_skip_answers_a_pause_for_good(shop, items):
    shop.sql(ITEMS_KEY)
    feed = items()
    shop.sql("DELETE FROM orders WHERE id = 17")
    assert_pauses(feed)
    feed.options[-1] = "on_cascade = 'skip'"
    shop.sql("INSERT INTO items VALUES (4, 18); DELETE FROM orders")
    feed.catch_up()
    assert (feed.out.ids(), gaps(feed)) == ([1, 2, 3, 4], [])


@one_server
def test_a_versioned_parent_cascades_but_its_history_does_not(shop, items):
    shop.sql(f"ALTER TABLE orders ADD SYSTEM VERSIONING; {ITEMS_KEY}")
    feed = items("on_cascade = 'gap'")
    shop.sql("""
        UPDATE orders SET note = 'x'; DELETE FROM orders WHERE id = 17;
        DELETE HISTORY FROM orders""")
    feed.catch_up()
    assert gaps(feed) == [{"gap": "cascade", "topic": "items", "where": {"order_id": 17}}]


@pytest.mark.servers("mysql-9")
def test_a_server_that_logs_its_cascades_needs_no_pause(shop, items):
    shop.sql(ITEMS_KEY)
    feed = items()
    shop.sql("DELETE FROM orders WHERE id = 17")
    feed.catch_up()
    assert feed.out.ids() == [1, 2, 3, 1, 2]


@pytest.mark.servers("mysql-9")
def test_the_same_version_with_native_keys_pauses_or_gets_an_index(fresh_server, changefeed):
    shop = fresh_server("--innodb-native-foreign-keys").database()
    shop.sql(f"{TABLES}; {ITEMS_KEY}")
    pausing, delivering = changefeed(shop, PAUSE, tables="items"), changefeed(shop, tables="items")
    pausing.catch_up()
    delivering.catch_up()
    shop.sql("DELETE FROM orders WHERE id = 17")
    assert_pauses(pausing, "cascaded")
    delivering.catch_up()
    assert delivering.out.ids() == [1, 2, 3, 1, 2]


def test_a_gap_keeps_in_the_values_of_an_excluded_parent(shop, changefeed):
    shop.sql(ITEMS_KEY)
    feed = changefeed(shop, "on_cascade = 'gap'", "exclude_tables = 'orders'", tables="*")
    feed.catch_up()
    shop.sql("DELETE FROM orders WHERE id = 17")
    feed.catch_up()
    assert gaps(feed) == [{"gap": "cascade", "topic": "items"}]


@pytest.mark.servers("mysql-8.4")
def test_scratch_and_working_tables_are_known_to_have_no_keys(shop, changefeed):
    shop.sql("ALTER TABLE orders ADD FOREIGN KEY (buyer) REFERENCES buyers (id)")
    feed = changefeed(shop, tables="i*")
    feed.catch_up()
    swap = """
        CREATE TABLE _items_gho LIKE items;
        RENAME TABLE items TO _items_del, _items_gho TO items; DROP TABLE _items_del"""
    shop.sql(f"""
        CREATE TABLE IF NOT EXISTS interim (id INT PRIMARY KEY); {swap};
        UPDATE buyers SET name = 'Cy';
        DROP TABLE interim; {swap}""")
    feed.catch_up()


@pytest.mark.servers("mysql-8.4")
def test_a_child_that_mysql_hides_is_not_overlooked(shop, changefeed, account):
    user = account(without="SELECT")
    shop.sql(f"{ITEMS_KEY}; GRANT SELECT ON orders TO {user}")
    feed = changefeed(shop, "initial_scan = 'no'", tables="*")
    feed.source = shop.url(user=user)
    feed.catch_up(expect=1).assert_error("a cascade into one", fix="GRANT SELECT")
    feed.options.append("on_cascade = 'skip'")
    feed.catch_up()


def apply(rows, message):
    """As a consumer of one table would."""
    if "gap" not in message:
        rows[message["key"][0]] = message["after"]
        return
    for key, row in list(rows.items()):
        if message["where"].items() <= row.items():
            del rows[key]
            if "set" in message:
                rows[key] = row | message["set"]


@pytest.mark.parametrize("column", ["INT", "CHAR(9)"])
def test_a_scan_does_not_bring_back_what_a_gap_has_taken(column, db, changefeed):
    parents, children = 400, 20_000
    db.sql(f"""
        CREATE TABLE users (id {column} PRIMARY KEY);
        CREATE TABLE notes (
            id INT PRIMARY KEY, owner {column}, editor {column},
            FOREIGN KEY (owner) REFERENCES users (id) ON DELETE CASCADE,
            FOREIGN KEY (editor) REFERENCES users (id) ON DELETE SET NULL);
        INSERT INTO users SELECT n FROM {numbers(parents)};
        INSERT INTO notes SELECT n, n % {parents}, n % 397 FROM {numbers(children)}""")
    feed = changefeed(db, "on_cascade = 'gap'", "scan_chunk_rows = 2000", tables="notes")
    feed.options.append(f"scan_rate = {children}")
    process = feed.start().wait_for_stderr("scanning")
    for user in range(parents // 2):
        db.sql("DELETE FROM users WHERE id = %s", [str(user)])
    process.wait_for_stderr("scanned").stop()
    feed.catch_up()

    rows = {}
    for message in feed.out.messages():
        apply(rows, message)
    found = [(row["id"], row["owner"], row["editor"]) for _, row in sorted(rows.items())]
    assert found == db.sql("SELECT * FROM notes ORDER BY id")
