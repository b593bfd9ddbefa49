"""No silent gap: DML that is logged as a statement, and does not name a watched table."""

import pytest

from feed.changefeed import add_dogs, assert_pauses

pytestmark = pytest.mark.default_settings
one_server = pytest.mark.servers("mariadb")

DETOURS = {
    "view": ("CREATE VIEW other AS SELECT * FROM dogs", "UPDATE other SET name = 'x'"),
    "trigger": (
        """CREATE TABLE other (id INT PRIMARY KEY);
           CREATE TRIGGER t AFTER INSERT ON other FOR EACH ROW UPDATE dogs SET name = 'x'""",
        "INSERT INTO other VALUES (1)",
    ),
    "function": (
        """CREATE FUNCTION other() RETURNS INT DETERMINISTIC
           BEGIN UPDATE dogs SET name = 'x'; RETURN 1; END""",
        "SELECT other()",
    ),
}
FILLED = ["CREATE TABLE x SELECT other() AS n", "CREATE TEMPORARY TABLE x SELECT other() AS n"]


def as_statement(db, statement):
    db.session().sql(f"SET binlog_format = STATEMENT; {statement}")


@pytest.mark.parametrize("detour", DETOURS)
def test_a_detour_to_a_watched_table_pauses(detour, dogs, changefeed):
    dogs.sql(f"{DETOURS[detour][0]}; CREATE TABLE cats LIKE dogs")
    feed = changefeed(dogs, tables="dogs, cats")
    feed.catch_up()
    as_statement(dogs, DETOURS[detour][1])
    assert_pauses(feed, "logged as a statement")
    feed.catch_up("--rescan")
    assert [row["name"] for row in feed.out.rows()] == ["Petee H", "Carl", "x", "x"]


@one_server
@pytest.mark.parametrize("statement", FILLED)
def test_so_does_a_query_that_fills_a_new_table(statement, dogs, changefeed):
    dogs.sql(DETOURS["function"][0])
    feed = changefeed(dogs)
    feed.catch_up()
    as_statement(dogs, statement)
    assert_pauses(feed, "logged as a statement")


def test_a_statement_on_the_servers_own_schemas_is_no_gap(dogs, changefeed):
    feed = changefeed(dogs)
    feed.catch_up()
    as_statement(dogs, "DELETE FROM mysql.servers WHERE Server_name = 'none'")
    add_dogs(dogs, 3)
    feed.catch_up()
    assert feed.out.ids() == [1, 2, 3]


@one_server
def test_ignore_statements_on_vouches_only_for_unwatched_tables(dogs, changefeed):
    dogs.sql("CREATE TABLE checksums (n BIGINT)")
    feed = changefeed(dogs)
    feed.catch_up()
    as_statement(dogs, "REPLACE INTO checksums SELECT SUM(CRC32(name)) FROM dogs")
    add_dogs(dogs, 3)
    assert_pauses(feed, f"{dogs.name}.checksums", "ignore_statements_on")
    feed.options.append(f"ignore_statements_on = '{dogs.name}.*'")
    feed.catch_up()
    assert feed.out.ids() == [1, 2, 3]
    as_statement(dogs, "DELETE FROM dogs")
    assert_pauses(feed, f"{dogs.name}.dogs")
