"""From MariaDB to MySQL, a UUID arrives as its application will look for it there."""

import pymysql
import pytest

from copying.move import MARIADB, MYSQL, differences
from feed.changefeed import assert_says

pytestmark = [
    pytest.mark.parametrize(("kind", "to_kind"), [(MARIADB, MYSQL)]),
    pytest.mark.default_settings,
]

_DJANGO = "CREATE TABLE django_migrations (id INT PRIMARY KEY)"


def uuid(number):
    return f"'{number:08x}-e89b-42d3-a456-426614174abc'"


def bare(number):
    return uuid(number).strip("'").replace("-", "")


def test_it_keeps_its_dashes_for_other_applications(move):
    move.source.sql(f"CREATE TABLE t (id UUID PRIMARY KEY); INSERT INTO t VALUES ({uuid(1)})")
    move.copy()
    assert move.target.sql(f"SELECT id FROM t WHERE id = UPPER({uuid(1)})") == [(uuid(1)[1:-1],)]


@pytest.mark.parametrize("charset", ["utf8mb4", "latin1"])
def test_it_loses_them_for_django_in_scans_changes_cascades_and_new_columns(move, charset):
    cascading = "ON DELETE CASCADE ON UPDATE CASCADE"
    move.source.sql(f"""
        ALTER DATABASE CHARACTER SET {charset}; {_DJANGO};
        CREATE TABLE a (id UUID PRIMARY KEY, token UUID DEFAULT UUID());
        CREATE TABLE b (id UUID PRIMARY KEY REFERENCES a (id) {cascading});
        CREATE TABLE c (id INT PRIMARY KEY, b UUID REFERENCES b (id) {cascading});
        CREATE TABLE bag (v UUID);
        INSERT INTO a (id) VALUES {", ".join(f"({uuid(n)})" for n in range(1, 6))};
        INSERT INTO b SELECT id FROM a;
        INSERT INTO c VALUES (1, {uuid(1)}), (2, {uuid(2)}), (3, NULL);
        INSERT INTO bag SELECT id FROM a""")
    assert "lose their dashes" in move.copy("--dry-run").stdout
    move.follow().stop()
    move.source.sql(f"""
        DELETE FROM a WHERE id = {uuid(1)};
        UPDATE a SET id = {uuid(7)} WHERE id = {uuid(2)};
        UPDATE a SET token = NULL WHERE id = {uuid(3)};
        DELETE FROM bag WHERE v = {uuid(4)};
        INSERT INTO bag VALUES ({uuid(8)}), (NULL);
        ALTER TABLE c ADD more UUID DEFAULT {uuid(9)};
        CREATE TABLE later (id UUID PRIMARY KEY); INSERT INTO later VALUES ({uuid(6)})""")
    assert "anew" not in move.copy().stderr
    move.assert_equal()
    assert move.target.sql("SELECT b, more FROM c WHERE id = 2") == [(bare(7), bare(9))]
    # What Django does next.
    move.target.sql(f"""
        INSERT INTO a (id) VALUES ('{bare(10)}');
        CREATE TABLE d (a CHAR(32), FOREIGN KEY (a) REFERENCES a (id))""")


def test_verify_compares_and_repairs_them_without_dashes(move):
    move.source.sql(f"""{_DJANGO};
        CREATE TABLE t (id UUID PRIMARY KEY, v UUID); CREATE TABLE bag (v UUID);
        INSERT INTO t VALUES ({uuid(1)}, {uuid(1)}), ({uuid(2)}, NULL), ({uuid(3)}, NULL);
        INSERT INTO bag SELECT id FROM t""")
    move.follow().stop()
    assert not move.verify().lines
    move.target.sql(f"""
        UPDATE t SET v = '{bare(5)}' WHERE v IS NOT NULL; DELETE FROM t WHERE id = '{bare(2)}';
        DELETE FROM bag WHERE v = '{bare(3)}'""")
    assert sorted(differences(move.verify("--repair", settle="0s"))) == [
        ("changed", "t", [bare(1)]),
        ("missing", "bag", [bare(3)]),
        ("missing", "t", [bare(2)]),
    ]
    move.assert_equal()


def test_a_column_that_was_made_for_them_keeps_its_form_through_ddl(move):
    move.target.sql("CREATE TABLE t (id CHAR(32) PRIMARY KEY)")
    move.source.sql(f"CREATE TABLE t (id UUID PRIMARY KEY); INSERT INTO t VALUES ({uuid(1)})")
    move.feed()
    move.source.sql(f"""
        ALTER TABLE t MODIFY id UUID COMMENT 'x'; ALTER TABLE t CHANGE id pk UUID;
        UPDATE t SET pk = {uuid(2)}""")
    move.feed()
    assert move.target.sql("SELECT pk FROM t") == [(bare(2),)]


def test_a_check_loses_its_dashes_and_an_object_that_has_them_is_a_blocker(move):
    move.source.sql(f"""{_DJANGO};
        CREATE TABLE log (id UUID PRIMARY KEY, note TEXT,
            CHECK (id <> {uuid(0)} AND note <> {uuid(0)}));
        CREATE TABLE t (id INT PRIMARY KEY, note TEXT);
        CREATE TRIGGER logs AFTER INSERT ON t FOR EACH ROW INSERT INTO log (id) VALUES (UUID());
        CREATE TRIGGER notes BEFORE INSERT ON t FOR EACH ROW SET NEW.note = UUID();
        CREATE VIEW one AS SELECT id FROM log WHERE id = {uuid(1)}""")
    assert_says(move.copy("--dry-run", expect=1), "it has UUIDs with dashes", "nor can 1 more")
    move.source.sql(f"""
        CREATE OR REPLACE TRIGGER logs AFTER INSERT ON t FOR EACH ROW
            INSERT INTO log (id) VALUES (REPLACE(UUID(), '-', ''));
        CREATE OR REPLACE VIEW one AS SELECT id FROM log WHERE id = '{bare(1)}'""")
    move.copy()
    move.target.sql(f"INSERT INTO t (id) VALUES (1); INSERT INTO log VALUES ('{bare(1)}', '')")
    assert move.target.sql("SELECT id FROM one") == [(bare(1),)]
    for row in (f"'{bare(0)}', ''", f"'{bare(2)}', {uuid(0)}"):
        with pytest.raises(pymysql.MySQLError, match="Check constraint"):
            move.target.sql(f"INSERT INTO log VALUES ({row})")


def test_all_tables_get_one_form_when_django_comes_during_the_copy(move):
    move.source.sql(f"CREATE TABLE t (id UUID PRIMARY KEY); INSERT INTO t VALUES ({uuid(1)})")
    move.follow().stop()
    move.source.sql(f"""{_DJANGO};
        CREATE TABLE child (id INT PRIMARY KEY, t UUID REFERENCES t (id) ON DELETE CASCADE);
        INSERT INTO child SELECT 1, id FROM t""")
    move.copy()
    assert move.target.sql("SELECT t.id FROM t JOIN child ON child.t = t.id") == [(bare(1),)]
