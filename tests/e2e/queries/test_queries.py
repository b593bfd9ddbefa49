"""CREATE CHANGEFEED ... AS SELECT: which rows and columns go out, also through DDL."""

import pytest

from feed.changefeed import assert_pauses, assert_says

pytestmark = pytest.mark.default_settings
on_mariadb = pytest.mark.servers("mariadb")

ORDERS = """
    CREATE TABLE orders (id INT PRIMARY KEY, status VARCHAR(10), total DECIMAL(8, 2), note TEXT);
    INSERT INTO orders
    VALUES (1, 'paid', 10.50, 'a'), (2, 'open', 5, 'b'), (3, 'PAID', NULL, 'c')"""
PAID = "SELECT id, total * 2 AS twice FROM orders WHERE status = 'paid'"


def deleted(**row):
    return {"__crdb__": {"deleted": True}, **row}


def rescanned(*rows):
    begin, end = ({"__crdb__": {"scan": each, "topic": "orders"}} for each in ("begin", "end"))
    return [begin, *rows, end]


@pytest.fixture
def orders(db):
    db.sql(ORDERS)
    return db


@pytest.fixture
def paid(orders, changefeed):
    """Past its scan."""
    feed = changefeed(orders, query=PAID)
    feed.catch_up()
    assert feed.out.messages() == [{"id": 1, "twice": 21}, {"id": 3, "twice": None}]
    return feed


def news(feed, *flags):
    seen = len(feed.out.messages())
    feed.catch_up(*flags)
    return feed.out.messages()[seen:]


def test_rows_enter_and_leave_the_predicate(orders, paid):
    orders.sql("""
        UPDATE orders SET status = 'Paid' WHERE id = 2;
        UPDATE orders SET total = 1.25 WHERE id = 2;
        UPDATE orders SET status = NULL WHERE id = 1;
        UPDATE orders SET total = 0 WHERE id = 1;
        DELETE FROM orders WHERE id IN (1, 3);
        UPDATE orders SET id = 4, status = 'open' WHERE id = 2;
        UPDATE orders SET id = 5, status = 'paid' WHERE id = 4""")
    assert news(paid) == [
        {"id": 2, "twice": 10},
        {"id": 2, "twice": 2.5},
        deleted(id=1, twice=None),
        deleted(id=3, twice=None),
        deleted(id=2, twice=None),
        {"id": 5, "twice": 2.5},
    ]


@on_mariadb
def test_an_old_row_that_was_not_chosen_stays_out_of_diff(orders, changefeed):
    feed = changefeed(orders, "diff", query="SELECT note FROM orders WHERE status = 'paid'")
    feed.catch_up()
    orders.sql("""
        UPDATE orders SET status = 'paid', note = 'new' WHERE id = 2;
        UPDATE orders SET status = 'open', note = 'hidden' WHERE id = 1""")
    assert news(feed) == [
        {"after": {"note": "new"}, "before": None, "key": [2]},
        {"after": None, "before": {"note": "a"}, "key": [1]},
    ]


def test_a_query_for_events_judges_each_change_by_itself(orders, changefeed):
    query = """SELECT id, event_op() AS op, (cdc_prev).status AS was, status, cdc_prev FROM orders
        WHERE NOT status <=> (cdc_prev).status OR event_op() = 'delete'"""
    feed = changefeed(orders, "no_initial_scan", "exclude_columns = 'note, total'", query=query)
    feed.catch_up()
    orders.sql("""
        UPDATE orders SET note = 'same status';
        UPDATE orders SET status = 'sent' WHERE id = 1;
        INSERT INTO orders (id, status) VALUES (4, 'open');
        DELETE FROM orders WHERE id = 2""")
    assert news(feed) == [
        {
            "id": 1,
            "op": "update",
            "was": "paid",
            "status": "sent",
            "cdc_prev": {"id": 1, "status": "paid"},
        },
        {"id": 4, "op": "insert", "was": None, "status": "open", "cdc_prev": None},
        deleted(id=2, op="delete", was="open", status=None, cdc_prev={"id": 2, "status": "open"}),
    ]


@on_mariadb
def test_a_table_without_a_key_loses_whole_rows(db, changefeed):
    db.sql("CREATE TABLE t (a INT, b INT); INSERT INTO t VALUES (1, 1), (2, 2)")
    feed = changefeed(db, "diff", query="SELECT a + b AS sum FROM t WHERE a = 1")
    feed.catch_up()
    db.sql("UPDATE t SET a = 3 - a")
    feed.catch_up()
    assert [(each["before"], each["after"]) for each in feed.out.messages()] == [
        (None, {"sum": 2}),
        ({"sum": 2}, None),
        (None, {"sum": 3}),
    ]


def test_the_source_leaves_out_what_a_scan_would_not_send(db, changefeed):
    rows = ", ".join(f"({n // 500}, {n}, {n % 100})" for n in range(5000))
    db.sql("CREATE TABLE t (tenant INT, id INT, n INT, PRIMARY KEY (tenant, id))")
    db.sql(f"INSERT INTO t VALUES {rows}")

    def rows_read():
        return int(db.sql("SHOW GLOBAL STATUS LIKE 'Handler_read_next'")[0][1])

    before = rows_read()
    feed = changefeed(db, "initial_scan_only", query="SELECT id FROM t WHERE tenant = 7 AND n = 0")
    assert_says(feed.run(), ": 5 rows")
    assert rows_read() - before < 3000
    assert [each["id"] for each in feed.out.messages()] == [3500, 3600, 3700, 3800, 3900]


def test_renamed_columns_are_followed_while_the_feed_is_behind(orders, paid):
    orders.sql("""
        INSERT INTO orders VALUES (4, 'PAID', 1, '');
        ALTER TABLE orders RENAME COLUMN status TO state, RENAME COLUMN total TO sum;
        ALTER TABLE orders ADD COLUMN other INT DEFAULT 1 FIRST, DROP COLUMN note;
        INSERT INTO orders VALUES (0, 5, 'PAID', 2), (0, 6, 'open', 3)""")
    assert news(paid) == [{"id": 4, "twice": 2}, {"id": 5, "twice": 4}]
    scanned = [each["id"] for each in news(paid, "--rescan") if "id" in each]
    assert scanned == [1, 3, 4, 5]


@on_mariadb
def test_ddl_that_breaks_the_query_pauses_until_that_is_changed(orders, paid):
    orders.sql("ALTER TABLE orders DROP COLUMN total")
    assert_pauses(paid, "this DDL breaks", "has no column total", "SELECT id, total * 2")
    paid.query = "SELECT id, note FROM orders WHERE status = 'open'"
    assert news(paid) == rescanned({"id": 2, "note": "b"})


@on_mariadb
def test_a_name_that_another_column_takes_is_the_operators_to_decide(orders, paid):
    orders.sql("""
        ALTER TABLE orders ADD COLUMN fresh VARCHAR(10);
        ALTER TABLE orders RENAME COLUMN status TO old, RENAME COLUMN fresh TO status;
        INSERT INTO orders VALUES (4, 'paid', 1, '', 'open'), (5, 'open', 2, '', 'paid')""")
    assert_pauses(paid, "status has been renamed to old, and another has its name now")
    assert {each["id"] for each in news(paid, "--skip") if "id" in each} == {5}


def test_a_new_collation_has_the_table_read_anew(orders, paid):
    orders.sql("ALTER TABLE orders MODIFY status VARCHAR(10) COLLATE utf8mb4_bin")
    assert news(paid) == rescanned({"id": 1, "twice": 21})
    orders.sql("INSERT INTO orders (id, status) VALUES (4, 'PAID'), (5, 'paid')")
    assert news(paid) == [{"id": 5, "twice": None}]


@on_mariadb
def test_a_value_on_which_select_would_fail_pauses(db, changefeed):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, stock INT UNSIGNED)")
    feed = changefeed(db, query="SELECT id, stock - 1 AS less FROM t")
    feed.catch_up()
    db.sql("INSERT INTO t VALUES (1, 0); INSERT INTO t VALUES (2, 1)")
    assert_pauses(feed, "BIGINT UNSIGNED is out of range")
    assert news(feed, "--skip") == [{"id": 2, "less": 0}]
    scan = changefeed(db, query=feed.query)
    assert_says(scan.catch_up(expect=3), "in the scan of", "column less")
    assert news(scan, "--skip") == [{"id": 2, "less": 0}]


@on_mariadb
def test_a_running_feed_keeps_its_query(paid):
    paid.query = PAID.replace("SELECT", "select\n").replace("status", "`Status`")
    paid.catch_up()
    paid.query = PAID.replace("paid", "open")
    paid.catch_up(expect=2).assert_error("has started with other options")


@on_mariadb
def test_a_wrong_query_is_refused_with_its_place(orders, changefeed):
    for query, place, cause, fix in [
        ("SELECT id, totl FROM orders", "totl", "has no column totl", "did you mean total?"),
        ("SELECT id FROM orders WHERE id = now()", "now", "another result each time", "constant"),
        ("SELECT id FROM orders WHERE note", "note", "text that is used as a condition", "compare"),
        ("SELECT id, 1 AS ID FROM orders", "1 AS", "two columns named ID", "AS"),
        ("SELECT id FROM orders WHERE id > 'a' AND (", None, "expected a value", "AS SELECT"),
        ("SELECT id FROM orders o JOIN b", "JOIN", "one row of one table", "joins"),
    ]:
        feed = changefeed(orders, query=query)
        lines = feed.run(expect=2).assert_error(cause, fix=fix).stderr.splitlines()
        caret = next(number for number, line in enumerate(lines) if line.strip() == "^")
        shown = lines[caret - 1][lines[caret].index("^") :]
        assert shown.startswith(place) if place else shown == "", lines
        assert feed.out.names() == []


@on_mariadb
def test_tail_and_a_server_take_queries(orders, tailrace, serve, tmp_path):
    since = orders.server.coordinate()
    orders.sql("UPDATE orders SET total = 1")
    options = "query='SELECT note FROM orders WHERE id = 2'"
    tail = tailrace.run("tail", orders.url(), "--since", since, "--until", "now", "--with", options)
    assert tail.messages == [
        {"__crdb__": {"key": [2], "topic": f"{orders.name}.orders"}, "note": "b"}
    ]

    server = serve(orders.url())
    job = server.create(f"CREATE CHANGEFEED INTO 'nodelocal://1/paid' WITH updated AS {PAID};")
    assert server.job(job)["description"].endswith(f"WITH updated AS {PAID}")
    server.sql(f"PAUSE JOB {job}")
    server.wait_for_status(job, "paused")
    change = f"ALTER CHANGEFEED {job} SET query = "
    assert "has no column nope" in str(server.refusal(change + "'SELECT nope FROM orders'"))
    server.sql(change + "'SELECT note FROM orders'; " + f"RESUME JOB {job}")
    server.process.wait_for_stderr("will be read anew")
