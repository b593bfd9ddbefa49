"""`tailrace verify` by itself."""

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
    assert not running.stop().lines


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
