"""One tenant is moved into tables that hold another, whose rows are never touched."""

import re
import shlex
import signal

import pytest

from copying.move import (
    ACROSS,
    ALIKE,
    MARIADB,
    MYSQL,
    NOTE,
    PAGE,
    Move,
    as_root,
    differences,
    only_if_long,
    press_button,
)
from copying.shards import PAUSED, Shards, flags_for, rows_of, writing
from copying.test_target_writes import TRUST, at_the_last_moment
from feed.changefeed import assert_says
from harness import DEFAULT_SETTINGS, PASSWORD, ROOT

pytestmark = pytest.mark.default_settings
one_server = pytest.mark.servers(MARIADB)
mysql_if_long = pytest.mark.parametrize("kind", [MARIADB, *only_if_long([[MYSQL]])])

SEVEN = flags_for(7)


@pytest.fixture
def move(db, to_kind, shared_server, tailrace):
    target = shared_server(to_kind, DEFAULT_SETTINGS, "--server-id=2").database()
    yield Move(tailrace, db, target)
    tailrace.close()
    target.drop()
    target.server.sql("DROP DATABASE IF EXISTS tailrace")


@pytest.fixture
def shards(move):
    return Shards(move)


@pytest.mark.parametrize(("kind", "to_kind"), ALIKE + only_if_long(ACROSS))
def test_the_manuals_recipe_cuts_over_while_the_others_write(shards, move, tailrace, steps):
    for name in ("freeze", "thaw", "route"):
        (tailrace.folder / name).write_text(f"#!/bin/sh\necho {name} $* >> steps\n")
        (tailrace.folder / name).chmod(0o755)
    recipe = re.search(r"```sh\n(.*?)```", (ROOT / "docs/tenants.md").read_text(), re.DOTALL)[1]
    flags = shlex.split(recipe.replace("\\\n", "").replace("shop.", f"{move.source.name}."))[5:]
    assert "add the rows that are referred to" in move.start(*flags, "--dry-run").wait().stdout
    with writing(move.source, 8), writing(move.target, 1):
        done = move.start(*flags).wait()
    assert steps() == ["freeze", "7", "route", "7", "shard2"], done
    shards.assert_moved(7)
    assert move.target.sql("SELECT id FROM files ORDER BY id") == [(1,), (11,), (17,)]
    move.verify(*SEVEN)


def test_changes_reach_only_the_tenants_rows(shards, move):
    running = move.follow(*SEVEN, *PAGE, "--lock", "none")
    move.source.sql("""
        UPDATE orders SET tenant_id = 8 WHERE id = 37;
        UPDATE orders SET tenant_id = 7, file_id = 18 WHERE id = 38;
        UPDATE visits SET tenant_id = 15 - tenant_id, page = '/swapped' WHERE page = '/cart';
        DELETE FROM visits WHERE tenant_id = 7 AND page = '/' LIMIT 1;
        UPDATE files SET body = 'edited' WHERE id = 17;
        DELETE FROM orders WHERE id IN (17, 18);
        INSERT INTO files VALUES (27, ''); UPDATE orders SET file_id = 27 WHERE id = 38;
        DELETE FROM files WHERE id = 27;
        -- Another tenant of the source has the same keys as that of the target.
        INSERT INTO orders VALUES (11, 8, 'a1', NULL), (21, 8, NULL, NULL);
        UPDATE orders SET code = 'z' WHERE id = 21; DELETE FROM orders WHERE id IN (11, 21);
        INSERT INTO tenants VALUES (1, 'a namesake'); DELETE FROM tenants WHERE id = 1;
        CREATE TABLE notes (id INT PRIMARY KEY, tenant_id INT);
        INSERT INTO notes VALUES (1, 7), (2, 8);
        ALTER TABLE notes ADD body INT DEFAULT 5""")
    running.wait_for_stderr(f"compared {move.source.name}.notes")
    press_button(running).wait()
    shards.assert_moved(7)
    assert move.target.sql("SELECT id FROM orders WHERE tenant_id = 7 ORDER BY id") == [
        (27,),
        (38,),
    ]
    assert move.target.sql("SELECT * FROM notes") == [(1, 7, 5)]


@mysql_if_long
def test_a_truncate_and_a_rescan_delete_only_the_tenants_rows(shards, move):
    move.follow(*SEVEN).stop()
    move.target.sql("INSERT INTO orders VALUES (97, 7, NULL, NULL)")
    move.source.sql("TRUNCATE items; TRUNCATE visits; INSERT INTO visits VALUES (7, '/new')")
    running = move.start(*SEVEN)
    move.await_target(running, "SELECT page FROM visits WHERE tenant_id = 7", [("/new",)])
    running.stop()
    assert not rows_of(move.target, 7)["items"]
    move.copy(*SEVEN, "--rescan")
    shards.assert_moved(7)


@one_server
def test_a_new_copy_refuses_rows_that_are_there(shards, move):
    move.copy(*flags_for(77), expect=1).assert_error("no row that --where chooses")
    move.copy(*SEVEN)
    move.target.sql("UPDATE orders SET code = 'live' WHERE id = 17")
    live = rows_of(move.target, 7)
    respelled = [flag.replace(" = 7", " IN (7)") for flag in SEVEN]
    for flags in ([*SEVEN, "--restart"], respelled, flags_for(1)):
        assert_says(move.copy(*flags, expect=1), "has rows that the predicate holds for")
    assert_says(move.copy("--with", "exclude_tables=countries", expect=1), "is not empty")
    move.copy(*SEVEN, "--rescan", expect=1).assert_error("cut over already")
    for flags in (SEVEN, flags_for(1), ()):
        move.verify(*flags, "--repair", "--delete-extra", tables=["orders"], expect=1).assert_error(
            "was cut over"
        )
    assert rows_of(move.target, 7) == live
    shards.assert_untouched()


@pytest.mark.parametrize(
    ("index", "is_scanned", "mended"), [("PRIMARY", True, "target"), ("code", False, "source")]
)
def test_a_key_that_another_tenant_has_pauses(index, is_scanned, mended, shards, move):
    row = {"PRIMARY": "21, 7, 'free'", "code": "47, 7, 'b1'"}[index]
    if not is_scanned:
        move.follow(*SEVEN).stop()
    move.source.sql(f"INSERT INTO orders VALUES ({row}, NULL), (57, 7, NULL, NULL)")
    paused = move.copy(*SEVEN, expect=PAUSED)
    paused.assert_error("another tenant", index, f"key ({row[:2]})", fix="--rescan")
    shards.assert_untouched()
    if mended == "target":
        move.target.sql("DELETE FROM orders WHERE id = 21")
        shards.note_resident()
        move.copy(*SEVEN)
    else:
        move.source.sql(f"UPDATE orders SET id = 67, code = 'other' WHERE id = {row[:2]}")
        move.copy(*SEVEN, "--rescan")
    shards.assert_moved(7)


ADD = "ALTER TABLE items ADD price INT DEFAULT 3"
ONLINE = f"""
    CREATE TABLE _items_ghc (id INT PRIMARY KEY); INSERT INTO _items_ghc VALUES (1);
    CREATE TABLE _items_gho LIKE items; {ADD.replace("items", "_items_gho")};
    INSERT INTO _items_gho (id, tenant_id, order_id) SELECT * FROM items;
    RENAME TABLE items TO _items_del, _items_gho TO items; DROP TABLE _items_del, _items_ghc"""


@pytest.mark.parametrize(
    ("kind", "ddl"), [(MARIADB, ADD), (MYSQL, ONLINE)], ids=["alter", "online"]
)
def test_ddl_on_a_shared_table_pauses_until_the_target_has_it_too(ddl, shards, move):
    running = move.follow(*SEVEN)
    move.source.sql(f"{ddl}; INSERT INTO items VALUES (37, 7, 37, 9)")
    running.wait(PAUSED).assert_error("items", "other tenants", fix="--skip")
    shards.assert_untouched()
    move.target.sql(ADD)
    shards.note_resident()
    move.copy(*SEVEN, "--skip")
    shards.assert_moved(7)


@one_server
@pytest.mark.parametrize(
    "ddl",
    [
        "DROP TABLE visits",
        "RENAME TABLE visits TO hits",
        "CREATE OR REPLACE TABLE visits (tenant_id INT, page VARCHAR(20))",
        "DROP DATABASE {0}; CREATE DATABASE {0}",
    ],
    ids=["drop", "rename", "replace", "database"],
)
def test_no_shared_table_is_taken_away(ddl, shards, move):
    running = move.follow(*SEVEN)
    move.source.sql(ddl.format(move.source.name))
    running.wait(PAUSED).assert_error("other tenants may share")
    shards.assert_untouched()
    if ddl == "DROP TABLE visits":
        move.copy(*SEVEN, "--skip")
        shards.assert_untouched()


@mysql_if_long
def test_a_cascade_through_another_tenants_row_is_not_lost(shards, move):
    move.source.sql("INSERT INTO items VALUES (37, 7, 18)")
    move.target.sql("SET foreign_key_checks = 0; INSERT INTO items VALUES (31, 1, 17)")
    shards.note_resident()
    last = as_root(
        move.source, "DELETE FROM tenants WHERE id = 8; DELETE FROM orders WHERE id = 17"
    )
    # With TRUST, no table is compared again once that has happened.
    done = move.copy(*SEVEN, TRUST, "--lock", last, "--give-back", "true")
    assert_says(done, "through another tenant's rows")
    shards.assert_moved(7)


@one_server
def test_a_cascade_that_changes_whose_a_row_is_has_its_table_copied_anew(move):
    for db, owner in ((move.source, 8), (move.target, 1)):
        db.sql(f"""
            CREATE TABLE tenants (id INT PRIMARY KEY);
            CREATE TABLE orders (id INT PRIMARY KEY, tenant_id INT,
                FOREIGN KEY (tenant_id) REFERENCES tenants (id) ON UPDATE CASCADE);
            INSERT INTO tenants VALUES ({owner}); INSERT INTO orders VALUES ({owner}, {owner})""")
    move.source.sql("INSERT INTO tenants VALUES (7)")
    running = move.follow(*SEVEN[:4])
    move.source.sql("DELETE FROM tenants WHERE id = 7; UPDATE tenants SET id = 7")
    move.await_target(running, "SELECT * FROM orders ORDER BY id", [(1, 1), (8, 7)])
    move.source.sql("UPDATE tenants SET id = 1")
    move.await_target(running, "SELECT * FROM orders", [(1, 1)])


@mysql_if_long
def test_tenants_are_moved_at_once_and_one_after_another(shards, move):
    move.target.sql("DROP TABLE visits")
    both = [move.start(*flags_for(tenant), *PAGE, "--lock", "none") for tenant in (7, 8)]
    for running in both:
        running.wait_for_stderr("ready to cut over")
    move.target.sql("INSERT INTO visits VALUES (1, '/'), (1, '/'), (1, '/cart')")
    move.source.sql("UPDATE orders SET tenant_id = 8 WHERE id = 37")
    move.await_target(both[1], "SELECT tenant_id FROM orders WHERE id = 37", [(8,)])
    press_button(both[0]).wait()
    with writing(move.target, 7):
        press_button(both[1]).wait()
    move.source.sql("INSERT INTO tenants VALUES (9, ''); INSERT INTO orders VALUES (19, 9, '', 17)")
    move.copy(*flags_for(9))
    shards.assert_moved(7, 8, 9)


@mysql_if_long
def test_verify_compares_and_repairs_only_the_tenants_rows(shards, move):
    move.follow(*SEVEN).stop()
    move.target.sql("""
        SET foreign_key_checks = 0;
        UPDATE orders SET code = 'wrong' WHERE id = 17; DELETE FROM items WHERE id = 27;
        INSERT INTO orders VALUES (97, 7, NULL, NULL); DELETE FROM files WHERE id = 17;
        DELETE FROM visits WHERE tenant_id = 7 AND page = '/cart'""")
    assert sorted(differences(move.verify(*SEVEN, expect=1))) == [
        ("changed", "orders", [17]),
        ("extra", "orders", [97]),
        ("missing", "files", [17]),
        ("missing", "items", [27]),
        ("missing", "visits", [7, "/cart"]),
    ]
    move.verify("--repair", "--delete-extra", tables=["orders"], expect=1).assert_error(
        fix="--where"
    )
    move.verify(*SEVEN, "--repair", "--delete-extra")
    shards.assert_moved(7)
    move.source.sql("INSERT INTO orders VALUES (11, 7, NULL, NULL)")
    move.verify(*SEVEN, "--repair", expect=1).assert_error("another tenant")
    shards.assert_untouched()


@pytest.mark.parametrize(
    ("kind", "write"),
    [
        (MARIADB, "UPDATE orders SET tenant_id = 1 WHERE id = 37"),
        (MYSQL, "INSERT INTO visits VALUES (7, '/early')"),
    ],
    ids=["away", "into"],
)
def test_a_last_write_to_the_tenants_rows_on_the_target_prevents_the_cutover(write, shards, move):
    running = at_the_last_moment(move, lambda: move.target.sql(write), *SEVEN, TRUST, is_busy=False)
    running.wait(1).assert_error("someone else has written", fix="--where")


@mysql_if_long
def test_open_transactions_of_others_do_not_block_the_cutover(shards, move):
    for db, tenant in ((move.source, 8), (move.target, 1)):
        db.session().sql(f"""
            SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED; BEGIN;
            UPDATE orders SET file_id = NULL WHERE id = 1{tenant};
            INSERT INTO visits VALUES ({tenant}, '/open')""")
    last = as_root(move.source, "DELETE FROM orders WHERE id IN (17, 37)")
    assert "cutover failed" not in move.copy(*SEVEN, "--lock", last).stderr
    shards.assert_moved(7)


@one_server
def test_a_joined_row_that_others_use_is_not_replaced(shards, move, steps):
    move.source.sql("UPDATE files SET body = 'another file' WHERE id = 1")
    refused = move.copy(*SEVEN, "--lock", NOTE, expect=1)
    refused.assert_error("files", "other tenants may use them")
    assert differences(refused) == [("changed", "files", [1])]
    assert not steps()
    shards.assert_untouched()
    move.source.sql("UPDATE orders SET file_id = NULL WHERE file_id = 1")
    move.copy(
        *SEVEN, "--lock", as_root(move.source, "UPDATE orders SET file_id = 18 WHERE id = 37")
    )
    shards.assert_moved(7)


@one_server
def test_a_move_survives_a_kill_at_each_step(shards, move, steps):
    hooks = ("--lock", NOTE, "--unlock", NOTE, "--give-back", NOTE)
    with writing(move.source, 8), writing(move.target, 1):
        for point in ("after-checkpoint", "before-joined-rows", "after-lock", "before-unlock"):
            move.copy(*SEVEN, *hooks, env={"TAILRACE_CRASH_AT": point}, expect=-signal.SIGKILL)
        move.copy(*SEVEN, *hooks)
    assert steps() == ["lock", "failed", "lock", "succeeded"]
    shards.assert_moved(7)


@mysql_if_long
def test_a_trigger_on_the_target_must_let_the_copy_pass(shards, move):
    create = "CREATE TRIGGER counts AFTER INSERT ON orders FOR EACH ROW"
    body = "INSERT INTO visits VALUES (NEW.tenant_id, '/ordered')"
    for db in (move.source, move.target):
        db.sql(f"{create} {body}; CREATE VIEW codes AS SELECT code FROM orders")
    move.copy(*SEVEN, expect=1).assert_error("counts", fix="@tailrace_copy")
    move.target.sql(f"DROP TRIGGER counts; {create} IF @tailrace_copy IS NULL THEN {body}; END IF")
    server = move.target.server
    server.sql(f"CREATE USER mover IDENTIFIED BY '{PASSWORD}'; GRANT ALL ON tailrace.* TO mover")
    try:
        rights = "SELECT, INSERT, UPDATE, DELETE, TRIGGER, SHOW VIEW"
        server.sql(f"GRANT {rights} ON {move.target.name}.* TO mover")
        move.target_url = move.target.url(user="mover")
        move.copy(*SEVEN)
    finally:
        server.sql("DROP USER mover")
    shards.assert_moved(7)
    assert len(move.target.sql("SHOW TRIGGERS")) == 1


@one_server
def test_a_predicate_that_would_not_keep_tenants_apart_is_refused(shards, move):
    move.copy("--where", " ", expect=2).assert_error("no predicate")
    move.copy("--joined", "files=orders.file_id", expect=2).assert_error(fix="--where")
    move.copy(*SEVEN, "--joined", "files", expect=2).assert_error("--joined")
    move.copy(*SEVEN, "--lock", "read-only", expect=2).assert_error("every tenant")
    for flags, cause in (
        (SEVEN[:6], "countries"),
        (["--where", "orders: tenant_id = 7", *SEVEN[4:]], "visits"),
        ([*SEVEN, "--with", "exclude_columns=items.tenant_id"], "excluded"),
        ([*SEVEN, "--joined", "files=orders.code"], "code"),
    ):
        refused = move.copy(*flags, expect=None)
        assert refused.returncode in (1, 2), refused
        assert_says(refused, cause)
    move.target.sql("ALTER TABLE visits MODIFY page VARCHAR(20) COLLATE utf8mb4_bin")
    refused = move.verify("--where", "page = '/CART'", tables=["visits"], expect=1)
    refused.assert_error("page", "collation")
    shards.assert_moved()


@one_server
def test_a_changefeed_with_a_predicate_shares_its_tables_too(shards, move):
    options = "WITH where = 'tenant_id = 7'"
    move.feed(tables="items, orders, visits", options=options)
    move.source.sql("TRUNCATE visits")
    move.feed(tables="items, orders, visits", options=options)
    assert move.target.sql("SELECT id FROM orders WHERE id < 20 ORDER BY id") == [(11,), (17,)]
    assert not rows_of(move.target, 7)["visits"]
    for widened in ("", "WITH where = 'tenant_id > 0'"):
        assert move.feed(
            "--rescan", tables="items, orders, visits", options=widened, expect=None
        ).returncode
    shards.assert_untouched()
