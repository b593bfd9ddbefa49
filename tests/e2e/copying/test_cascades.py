"""The MySQL sink repeats what foreign keys did, which the binlog leaves out."""

import pytest

from cascades.cases import BOTH, CASES, CHAIN
from copying.move import ACROSS, ALIKE, MARIADB, MYSQL, only_if_long

pytestmark = pytest.mark.default_settings
one_server = pytest.mark.servers(MARIADB)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(
    ("kind", "to_kind"),
    [*ACROSS, *only_if_long([*ALIKE, (MYSQL, "mysql-9"), ("mysql-9", "mysql-9")])],
)
def test_the_target_ends_as_the_source(move, case):
    schema, changes = CASES[case]
    move.source.sql(schema)
    move.feed()
    move.source.sql(changes)
    assert "copied anew" not in move.feed().stderr
    move.assert_equal()


@one_server
def test_a_root_need_not_be_copied_but_a_table_on_the_way_is_asked_for(move):
    move.source.sql(CHAIN)
    move.feed(tables="top, bottom", expect=1).assert_error("through", fix="include")
    assert move.target.sql("SHOW TABLES") == []
    move.feed(tables="middle, bottom")
    move.source.sql("DELETE FROM top WHERE id = 1")
    move.feed(tables="middle, bottom")
    move.assert_equal(["middle", "bottom"])


@one_server
def test_a_key_that_is_added_later_through_a_table_that_is_not_copied_pauses(move):
    move.source.sql(f"{CHAIN}; ALTER TABLE middle DROP FOREIGN KEY middle_ibfk_1")
    move.feed(tables="top, bottom")
    move.source.sql(f"ALTER TABLE middle ADD FOREIGN KEY (top) REFERENCES top (id) {BOTH}")
    move.source.sql("DELETE FROM top")
    assert "middle, which is not copied" in move.feed(tables="top, bottom", expect=3).stderr


@one_server
def test_a_cascade_through_rows_that_the_scan_has_not_brought(move):
    move.source.sql("""
        CREATE TABLE t (id INT PRIMARY KEY, up INT, FOREIGN KEY (up) REFERENCES t (id)
            ON DELETE CASCADE);
        INSERT INTO t SELECT seq, NULL FROM seq_1_to_400;
        UPDATE t SET up = 400 WHERE id = 399; UPDATE t SET up = 399 WHERE id = 1""")
    copy = move.start("--rate", "20")
    copy.wait_for(lambda: move.target.sql("SHOW TABLES") and move.target.sql("SELECT * FROM t"))
    move.source.sql("DELETE FROM t WHERE id = 400")
    copy.wait_for_stderr("ready to cut over")
    assert "in one snapshot" in copy.stderr
    move.assert_equal()
