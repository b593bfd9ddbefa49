"""No false success: tables that the source's user cannot see, and changes that are not logged."""

import pytest

from copying.move import MARIADB, NOTE, PAGE, as_root, press_button
from feed.changefeed import DOGS, add_dogs

pytestmark = pytest.mark.default_settings
one_server = pytest.mark.servers(MARIADB)

HOOKS = ("--unlock", NOTE, "--give-back", NOTE)
CASCADE = "ALTER TABLE dogs ADD FOREIGN KEY (id) REFERENCES owners (id) ON DELETE CASCADE"
OWNERS = "CREATE TABLE owners (id INT PRIMARY KEY); INSERT INTO owners VALUES (1), (2)"


def test_a_wildcard_over_a_hidden_table_is_refused_at_every_stage(move, account, steps):
    move.source.sql(f"{DOGS}; {OWNERS}")
    name, user = move.source.name, account(without="SELECT")
    move.source_url = move.source.url(user=user)
    move.source.sql(f"GRANT SELECT ON dogs TO {user}")
    grant, revoke = f"GRANT SELECT ON {name}.* TO {user}", f"REVOKE SELECT ON {name}.* FROM {user}"

    def assert_refused(process):
        process.assert_error("may not SELECT", fix=f"GRANT SELECT ON `{name}`.*")

    assert_refused(move.copy("--leave", "*", expect=1))
    assert_refused(move.copy("--dry-run", "--leave", "*", expect=1))
    assert not move.target.sql("SHOW TABLES")

    move.source.sql(grant)
    running = move.follow(*PAGE, "--lock", NOTE, "--leave", "*")
    move.source.sql(revoke)
    # A session keeps its rights on the database that it uses.
    for session, *_ in move.source.sql(
        "SELECT id FROM information_schema.processlist WHERE user = %s AND command = 'Sleep'",
        [user],
    ):
        move.source.sql(f"KILL {session}")
    press_button(running).wait_for_stderr("may not SELECT").stop()
    assert_refused(move.copy("--lock", NOTE, expect=1))
    assert not steps()

    move.source.sql(grant)
    move.copy("--leave", "*")
    move.assert_equal()


@pytest.mark.parametrize("tables", [["*"], ["dogs"]], ids=["copied parent", "other parent"])
def test_a_cascade_that_was_added_in_mid_copy_leaves_no_orphans(tables, move, steps):
    move.source.sql(f"{DOGS}; {OWNERS}")
    running = move.follow(tables=tables)
    move.source.sql(f"{CASCADE}; DELETE FROM owners WHERE id = 1")
    move.await_target(running, "SELECT id FROM dogs", [(2,)])
    running.stop()

    # The last write comes after every comparison, and this flag leaves out the one under the lock.
    last = as_root(move.source, "DELETE FROM owners WHERE id = 2")
    move.copy("--lock", last, *HOOKS, "--trust-target-binlog", tables=tables)
    assert steps() == ["succeeded"]
    assert move.target.sql("SELECT * FROM dogs") == []


@one_server
def test_statements_on_another_table_pause_a_copy_unless_they_are_vouched_for(move):
    move.source.sql(f"{DOGS}; {OWNERS}")
    move.follow(tables=["dogs"]).stop()
    move.source.session().sql("SET binlog_format = STATEMENT; DELETE FROM owners")
    add_dogs(move.source, 3)
    move.copy(tables=["dogs"], expect=3).assert_error("statement", fix="ignore_statements_on")
    move.copy("--with", f"ignore_statements_on = '{move.source.name}.owners'", tables=["dogs"])
    move.assert_equal(["dogs"])


@one_server
def test_a_filtered_binlog_must_be_accepted(move, fresh_server):
    move.source = fresh_server("--binlog-ignore-db=other").database()
    move.source.sql(DOGS)
    move.source_url = move.source.url()
    for flags in (["--dry-run"], []):
        move.copy(*flags, expect=1).assert_error("binlog_ignore_db", fix="accept_binlog_filter")
        move.copy(*flags, "--with", "accept_binlog_filter")
    move.assert_equal()
