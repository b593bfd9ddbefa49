"""`tailrace verify` by itself."""

import re

import pytest

from copying.move import ACROSS, MARIADB, differences
from feed.changefeed import DOGS, assert_says
from harness import PASSWORD
from judge.tables import WatchedTables
from judge.writers import Writers

NUMBERS = """
    CREATE TABLE t (name VARCHAR(20), n INT, v INT, PRIMARY KEY (name, n));
    INSERT INTO t WITH RECURSIVE r (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM r WHERE n < 209)
        SELECT CONCAT(ELT(1 + a.n % 3, 'é', 'Z', '_'), a.n), b.n, b.n FROM r a, r b"""


@pytest.mark.parametrize(("kind", "to_kind"), ACROSS)
def test_missing_extra_and_changed_keys_are_named_and_only_extra_ones_need_consent(move):
    """The table has three ranges of keys."""
    move.source.sql(NUMBERS)
    move.follow().stop()
    move.target.sql("""
        DELETE FROM t WHERE name = 'Z1' AND n = 0;
        INSERT INTO t VALUES ('', 0, 0), ('~~~', 0, 0);
        UPDATE t SET v = 7 + 8 - v WHERE name = 'é3' AND n IN (7, 8)""")
    expected = [
        ("changed", "t", ["é3", 7]),
        ("changed", "t", ["é3", 8]),
        ("extra", "t", ["", 0]),
        ("extra", "t", ["~~~", 0]),
        ("missing", "t", ["Z1", 0]),
    ]
    found = move.verify(expect=1)
    assert sorted(differences(found)) == expected
    assert_says(found, "44100 rows compared, 5 differ")
    repaired = move.verify("--repair", expect=1).messages
    assert {m["difference"] for m in repaired if m.get("repaired")} == {"changed", "missing"}
    assert sorted(differences(move.verify("--repair", "--delete-extra"))) == expected[2:4]
    move.assert_equal()


@pytest.mark.servers(MARIADB)
def test_under_writes_only_the_planted_difference_is_reported(move):
    tables = WatchedTables(move.source, 200)
    names = ["accounts", "tags", "blobs"]
    running = move.follow(tables=names)
    move.target.sql("INSERT INTO accounts VALUES (-9999, 0, 0, 'planted')")
    with Writers(move.source, tables.key_count, "verify"):
        found = move.verify(tables=names, expect=1, settle="500ms")
    assert differences(found) == [("extra", "accounts", [-9999])]
    assert all(each in differences(found) for each in differences(running.stop()))


@pytest.mark.servers(MARIADB)
def test_tables_that_cannot_be_compared_are_an_error(move):
    move.source.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT)")
    move.verify(expect=1).assert_error("has no table", fix="--rename")
    move.target.sql("CREATE TABLE u (id INT PRIMARY KEY)")
    move.verify("--rename", "t=u", expect=1).assert_error("has no column v")
    move.verify("--rename", "t", expect=2).assert_error("not understood")


@pytest.mark.servers(MARIADB)
def test_a_cut_while_a_table_is_described_is_an_error_and_no_crash(move, proxy_to):
    move.source.sql(DOGS)
    move.target.sql(DOGS)
    proxy = proxy_to(move.target.server.port)
    move.target_url = move.target.url(port=proxy.port, ssl_mode="DISABLED")
    proxy.cut_at(b"CREATE TABLE `dogs`")
    move.verify(expect=1).assert_error("lost the connection")


def test_a_table_that_has_been_cut_over_is_not_repaired(move):
    move.source.sql(f"{DOGS}; CREATE TABLE cats LIKE dogs; INSERT INTO cats VALUES (1, 'Tom')")
    move.feed(tables="cats")
    move.copy(tables=["dogs"])
    move.target.sql("""
        UPDATE dogs SET name = 'newer' WHERE id = 1; INSERT INTO dogs VALUES (3, 'new');
        DELETE FROM cats""")
    assert len(move.verify(expect=1).lines) == 3
    refused = move.verify("--repair", "--delete-extra", expect=1)
    refused.assert_error("dogs on", "was cut over at", fix="--despite-cutover")
    assert move.target.sql("SELECT name FROM dogs") == [("newer",), ("Carl",), ("new",)]
    assert not move.target.sql("SELECT * FROM cats")
    move.verify("--repair", tables=["cats"])
    move.verify("--repair", "--delete-extra", "--despite-cutover")
    move.assert_equal()

    move.target.sql("TRUNCATE dogs")
    move.follow("--restart", tables=["dogs"]).stop()
    move.target.sql("DELETE FROM dogs WHERE id = 1")
    move.verify("--repair")
    move.assert_equal()


def test_a_user_who_cannot_see_the_cutovers_may_not_repair(move):
    server = move.target.server
    move.source.sql(DOGS)
    move.copy()
    move.target.sql("DELETE FROM dogs")
    server.sql(f"CREATE USER mender IDENTIFIED BY '{PASSWORD}'")
    try:
        server.sql(f"GRANT ALL ON {move.target.name}.* TO mender")
        move.target_url = move.target.url(user="mender")
        move.verify("--repair", expect=1).assert_error("may not see", fix="GRANT SELECT")
    finally:
        server.sql("DROP USER mender")
    assert not move.target.sql("SELECT * FROM dogs")


def start_verify(tailrace, move, settle):
    return tailrace.start("verify", move.source_url, move.target_url, "*", "--settle", settle)


@pytest.mark.servers(MARIADB)
def test_all_differences_share_one_wait(move, tailrace):
    """With a wait for each table, the first would be reported before the last was compared."""
    for name in ("a", "b", "c"):
        for db in (move.source, move.target):
            db.sql(f"CREATE TABLE {name} (id INT PRIMARY KEY)")
        move.source.sql(f"INSERT INTO {name} VALUES (1)")
    waiting = start_verify(tailrace, move, "1h").wait_for_stderr("will be looked at again", 3)
    assert not waiting.lines
    waiting.kill()
    assert differences(move.verify(expect=1)) == [("missing", name, [1]) for name in "abc"]


@pytest.mark.servers(MARIADB)
def test_a_row_that_is_never_equal_and_never_still_is_no_success(move, tailrace):
    move.source.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 0)")
    move.target.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 1)")
    process = start_verify(tailrace, move, "1s")

    def has_ended():
        move.target.sql("UPDATE t SET v = v + 1")
        return process.returncode is not None

    process.wait_for(has_ended, "its end")
    process.wait(1).assert_error("1 rows were never seen equal")
    assert differences(process) == [("unsettled", "t", [1])]


@pytest.mark.default_settings
@pytest.mark.parametrize("side", ["source", "target"])
def test_a_table_that_the_user_may_not_read_is_refused_with_the_grant(side, move):
    for db in (move.source, move.target):
        db.sql(f"{DOGS}; CREATE TABLE secrets (id INT PRIMARY KEY)")
    move.source.sql("INSERT INTO secrets VALUES (1)")
    db = getattr(move, side)
    db.server.sql(f"CREATE USER partly IDENTIFIED BY '{PASSWORD}'")
    try:
        db.server.sql(f"GRANT SELECT ON {db.name}.dogs TO partly")
        setattr(move, f"{side}_url", db.url(user="partly"))
        move.verify(tables=["dogs"])
        refused = move.verify(expect=1).assert_error("SELECT", fix=f"GRANT SELECT ON `{db.name}`.")
        db.server.sql(re.search(r"GRANT .*;", refused.stderr)[0])
        assert differences(move.verify(expect=1)) == [("missing", "secrets", [1])]
    finally:
        db.server.sql("DROP USER partly")
