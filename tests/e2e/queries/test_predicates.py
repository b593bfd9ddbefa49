"""The options `where` and `mask_columns`. Secrets stay in: both fail closed."""

import hashlib
import hmac
import re

import pytest

from feed.changefeed import assert_pauses, assert_says
from feed.destinations import Folder
from harness import PASSWORD, ROOT

pytestmark = [pytest.mark.default_settings, pytest.mark.servers("mariadb")]

KEY = PASSWORD  # The harness fails a test that prints or stores it.
EMAIL = "zoë@example.com"
SHOP = f"""
    CREATE TABLE tenants (id INT PRIMARY KEY);
    CREATE TABLE users (email VARCHAR(40) PRIMARY KEY, tenant_id INT, pan TEXT, note TEXT);
    CREATE TABLE orders (id INT PRIMARY KEY, tenant_id INT, email VARCHAR(40) CHARSET latin1);
    INSERT INTO tenants VALUES (1), (2);
    INSERT INTO users
    VALUES ('{EMAIL}', 1, '4111111111111234', 'x'), ('b@example.com', 2, '12', 'y');
    INSERT INTO orders VALUES (1, 1, '{EMAIL}'), (2, 2, NULL)"""
ONE_TENANT = "where = 'tenants: id = 1; tenant_id = 1'"
MASKS = "mask_columns = '*.email=hash, users.pan=last4, *.note=null'"


def hashed(text):
    return hmac.new(KEY.encode(), text.encode(), hashlib.sha256).hexdigest()


@pytest.fixture
def shop(db, changefeed):
    db.sql(SHOP)
    return lambda *options: changefeed(db, *options, tables=f"DATABASE {db.name}")


def test_a_predicate_is_for_every_table_or_for_those_that_it_names(db, shop):
    feed = shop(
        ONE_TENANT, "exclude_columns = 'tenant_id, email?, pan, note'", "exclude_tables = users"
    )
    feed.catch_up()
    db.sql("""
        INSERT INTO orders VALUES (3, 2, NULL), (4, 1, NULL);
        UPDATE orders SET tenant_id = 2 WHERE id = 1; DELETE FROM tenants""")
    feed.catch_up()
    assert feed.out.rows("orders") == [{"id": 1}, {"id": 4}, None]
    assert feed.out.rows("tenants") == [{"id": 1}, None]


def test_a_table_that_it_does_not_fit_is_refused(db, shop):
    shop("where = 'tenant_id = 1'").run(expect=2).assert_error("tenants has no column tenant_id")
    shop("where = 'tenant: id = 1'").run(expect=2).assert_error("none of the watched tables")
    feed = shop(ONE_TENANT)
    feed.catch_up()
    db.sql("CREATE TABLE late (id INT PRIMARY KEY); ALTER TABLE late ADD tenant_id INT")
    db.sql("INSERT INTO late VALUES (1, 1), (2, 2)")
    db.sql("CREATE TABLE other (id INT PRIMARY KEY); INSERT INTO other VALUES (1)")
    assert_pauses(feed, "other has no column tenant_id")
    assert feed.out.ids("late") == [1]
    assert feed.out.ids("other") == []
    feed.options[-1] = "where = 'tenants: id = 1; other: TRUE; tenant_id = 1'"
    feed.catch_up()
    assert set(feed.out.ids("other")) == {1}
    assert feed.out.ids("orders") == [1]


@pytest.mark.parametrize(
    ("where", "renames"),
    [
        ("orders: tenant_id = 1", "orders TO archive"),
        ("tenants, arch*?: TRUE; tenant_id = 1", "orders TO archive"),
        ("orders: tenant_id = 1", "orders TO _orders_del; RENAME TABLE _orders_del TO archive"),
    ],
)
def test_a_table_cannot_be_renamed_out_of_its_predicate(db, shop, where, renames):
    feed = shop(f"where = '{where}'")
    feed.catch_up()
    db.sql(f"RENAME TABLE {renames}")
    for flags in (["--rescan"], [], ["--rescan"]):
        assert_says(feed.catch_up(*flags, expect=3), "under which it loses its predicate")
    assert feed.out.ids("archive") == []
    feed.options[-1] = f"where = 'archive: tenant_id = 1; {where.replace('orders', 'orders?')}'"
    feed.catch_up()
    assert set(feed.out.ids("archive")) == {1}


def test_a_wider_predicate_reaches_a_table_of_which_nothing_was_chosen(db, shop):
    feed = shop("where = 'tenants: TRUE; tenant_id = 3'")
    feed.catch_up()
    db.sql("RENAME TABLE orders TO archive; ALTER TABLE users DROP tenant_id")
    feed.catch_up(expect=3)
    feed.options[-1] = "where = 'tenants, users: TRUE; tenant_id IN (1, 3)'"
    feed.catch_up()
    assert feed.out.ids("archive") == [1]


def test_a_gap_does_not_tell_of_other_tenants_rows(db, tailrace):
    db.sql("""
        CREATE TABLE a (id INT PRIMARY KEY, tenant_id INT);
        CREATE TABLE b (id INT PRIMARY KEY, tenant_id INT,
            FOREIGN KEY (id) REFERENCES a (id) ON DELETE CASCADE);
        INSERT INTO a VALUES (4711, 2); INSERT INTO b VALUES (4711, 2)""")
    since = db.server.coordinate()
    db.sql("DELETE FROM a")
    flags = (
        "--since",
        since,
        "--until",
        "now",
        "--with",
        "where=tenant_id = 1 OR 'https://a@b' = ''",
    )
    tail = tailrace.run("tail", db.url(), f"{db.name}.*", *flags)
    assert tail.messages == [{"gap": "cascade", "topic": f"{db.name}.b"}]


@pytest.mark.servers("mariadb", "mysql-8.4")
def test_masks_hold_in_scans_keys_and_old_rows_and_through_renames(db, shop):
    feed = shop(MASKS, "diff", f"hash_key = '{KEY}'")
    feed.catch_up()
    masked = {"email": hashed(EMAIL), "tenant_id": 1, "pan": "************1234", "note": None}
    assert masked in feed.out.rows("users")
    assert {row["pan"] for row in feed.out.rows("users")} == {masked["pan"], "**"}
    assert [row["email"] for row in feed.out.rows("orders")] == [hashed(EMAIL), None]
    db.sql("""
        ALTER TABLE users RENAME COLUMN email TO login, RENAME COLUMN pan TO card;
        DELETE FROM users WHERE tenant_id = 1""")
    feed.catch_up()
    removal = next(each for each in feed.out.messages("users") if each.get("before"))
    assert removal["key"] == [removal["before"]["login"]] == [hashed(EMAIL)]
    assert "example.com" not in "".join(feed.out.lines())
    assert "411111" not in "".join(feed.out.lines())


def test_a_mask_must_match_and_may_not_merge_keys(shop):
    shop("mask_columns = 'users.emial=hash'").run(expect=1).assert_error(
        "mask_columns has", "matches nothing", fix="users.email"
    )
    shop("mask_columns = 'users.email=null'").run(expect=2).assert_error("part of the table's key")
    shop("mask_columns = 'users.email=md5'").run(expect=2).assert_error("no mask", fix="last4")


def test_a_copy_of_a_masked_column_pauses(db, shop):
    feed = shop("mask_columns = 'users.pan=last4'")
    feed.catch_up()
    db.sql("ALTER TABLE users ADD COLUMN bin VARCHAR(6) AS (LEFT(pan, 6)) STORED")
    assert_says(feed.catch_up(expect=3), "is computed from", "to mask_columns or exclude_columns")
    assert "411111" not in "".join(feed.out.lines())
    shop(*feed.options[1:]).run(expect=2).assert_error("users.bin is generated from pan")
    db.sql("ALTER TABLE users ADD COLUMN brand CHAR(1) AS (LEFT(TRIM(bin), 1)) STORED")
    chained = shop(*feed.options[1:], "exclude_columns = bin")
    chained.run(expect=2).assert_error("users.brand is generated from bin")


def test_a_new_table_with_a_copy_of_a_masked_column_pauses(db, shop):
    feed = shop(MASKS)
    feed.catch_up()
    db.sql(f"""
        CREATE TABLE leads (id INT PRIMARY KEY, email TEXT, sorted TEXT AS (LOWER(email)) STORED);
        INSERT INTO leads (id, email) VALUES (1, '{EMAIL}'); DROP TABLE leads""")
    assert_says(feed.catch_up(expect=3), "sorted is computed from the excluded column email")
    assert feed.out.lines("leads") == []


def test_the_manuals_recipe_for_pseudonyms(db, tailrace, tmp_path):
    db.sql(SHOP)
    page = (ROOT / "docs/queries.md").read_text()
    statement = re.search(r'tailrace run \S+ "(.*?)"', page, re.DOTALL)[1]
    out = Folder(tmp_path / "analytics")
    statement = statement.replace("file:///var/analytics", out.uri())
    tailrace.run("run", db.url(), statement, "--until", "now", env={"TAILRACE_HASH_KEY": KEY})
    users = {row["email"]: row for row in out.rows("users")}
    assert users[out.rows("orders")[0]["email"]] == {
        "email": hashed(EMAIL),
        "tenant_id": 1,
        "pan": "************1234",
        "note": None,
    }


def test_a_feed_without_a_key_makes_one_and_keeps_it(db, shop):
    feed, other = shop(MASKS), shop(MASKS)
    feed.catch_up()
    other.catch_up()
    db.sql(f"INSERT INTO orders VALUES (3, 1, '{EMAIL}')")
    feed.catch_up()
    first, _, second = (row["email"] for row in feed.out.rows("orders"))
    assert first == second != other.out.rows("orders")[0]["email"]


def test_a_feed_refuses_another_key(shop):
    feed = shop(MASKS)
    feed.catch_up(expect=2, env={"TAILRACE_HASH_KEY": ""}).assert_error("is empty")
    feed.catch_up(env={"TAILRACE_HASH_KEY": KEY})
    feed.catch_up(expect=2).assert_error("another hash_key", fix="TAILRACE_HASH_KEY")
    feed.catch_up(env={"TAILRACE_HASH_KEY": KEY})


def test_a_query_sees_masks_and_its_pseudonym_becomes_the_key(db, changefeed):
    db.sql(SHOP)
    query = (
        "SELECT keyed_hash(email) AS who, CONCAT('#', pan) AS card FROM users WHERE pan LIKE '4%'"
    )
    options = ("key_in_value", "mask_columns = 'pan=last4'", f"hash_key = '{KEY}'")
    feed = changefeed(db, *options, query=query)
    feed.catch_up()
    assert feed.out.messages() == [
        {"__crdb__": {"key": [hashed(EMAIL)]}, "card": "#************1234", "who": hashed(EMAIL)}
    ]
    excluded = changefeed(db, "exclude_columns = pan", query=query)
    excluded.run(expect=2).assert_error("exclude_columns matches this column")
    twice = changefeed(db, "mask_columns = 'email=hash'", query=query)
    twice.run(expect=2).assert_error("a hash of its mask")
    by_key = changefeed(db, query="SELECT keyed_hash(LOWER(email)) FROM users")
    by_key.run(expect=2).assert_error("key would show", fix="keyed_hash(email)")


def test_what_a_predicate_cannot_hold_for_is_refused(db, shop, changefeed, serve):
    changefeed(db, ONE_TENANT, query="SELECT cdc_prev FROM orders").run(expect=2).assert_error(
        "for events"
    )
    shop(ONE_TENANT, "envelope = maxwell").run(expect=2).assert_error("`commit`")
    reply = serve(db.url()).request("GET", "/?tables=users&mask_columns=pan%3Dlast4")
    assert "no parameter mask_columns" in str(reply.refusal(400))
