"""No false success: what others write to the target prevents the cutover."""

import os
import signal

import pytest

from cluster.test_fencing import is_frozen
from copying.move import (
    MARIADB,
    MYSQL,
    NOTE,
    PAGE,
    Move,
    as_root,
    differences,
    press_button,
    report,
)
from feed.changefeed import DOGS, assert_says
from harness import DEFAULT_SETTINGS, PASSWORD, wait_until

pytestmark = pytest.mark.default_settings
one_server = pytest.mark.servers(MARIADB)

MEDDLE = "UPDATE dogs SET name = 'meddled' WHERE id = 1"
# With it, nothing but the target's binlog is left to tell.
TRUST = "--trust-target-binlog"


@pytest.fixture
def move_to(db, kind, shared_server, tailrace):
    """move_to(*options): a move of two dogs to a server with default settings but for these."""
    targets = []

    def make(*options):
        db.sql(DOGS)
        targets.append(shared_server(kind, DEFAULT_SETTINGS, "--server-id=2", *options).database())
        return Move(tailrace, db, targets[-1])

    yield make
    for target in targets:
        target.drop()
        target.server.sql("DROP DATABASE IF EXISTS tailrace")


def at_the_last_moment(move, act, *flags, is_busy=True):
    """Runs a cutover, and calls `act` once that has verified everything with writes stopped.

    A table that `is_busy` gets a last write from the copy, so its UPDATE_TIME tells nothing.
    """
    last = as_root(move.source, "UPDATE dogs SET name = UUID() WHERE id = 2") if is_busy else "true"
    hooks = ["--lock", f"{NOTE}; {last}", "--unlock", NOTE, "--give-back", NOTE]
    hooks += ["--max-pause", "50s"]
    running = move.start_cutover(*hooks, *flags, env={"TAILRACE_FREEZE_AT": "after-verification"})
    running.wait_for(lambda: is_frozen(running), "the verification")
    act()
    os.kill(running.popen.pid, signal.SIGCONT)
    return running


def test_writes_after_ready_take_it_back_until_they_are_repaired(move_to, steps):
    move = move_to()
    running = move.follow(*PAGE, "--lock", NOTE)
    move.target.sql(f"""
        BEGIN; {MEDDLE}; DELETE FROM dogs WHERE id = 2; INSERT INTO dogs VALUES (3, 'x'); COMMIT""")
    running.wait_for_stderr(f"someone else has written to {move.target.name}.dogs")
    running.wait_for(lambda: "3 rows differ" in report(running)["error"], "the page's error")
    assert not report(running)["is_ready"]
    assert sorted(differences(running)) == [
        ("changed", "dogs", [1]),
        ("extra", "dogs", [3]),
        ("missing", "dogs", [2]),
    ]
    move.verify("--repair", "--delete-extra")
    running.wait_for_stderr("someone else has written", 2).wait_for_stderr("ready to cut over", 2)
    assert not steps()
    press_button(running).wait()
    move.assert_equal()


@one_server
@pytest.mark.parametrize(
    ("options", "prefix"), [(["--skip-log-bin"], ""), ([], "SET sql_log_bin = 0;")]
)
def test_a_write_that_is_not_logged_is_found_before_the_lock(options, prefix, move_to, steps):
    move = move_to(*options)
    running = move.follow(*PAGE, "--lock", NOTE)
    move.target.session().sql(prefix + MEDDLE)
    press_button(running).wait_for_stderr(f"differ between the source and {move.target.name}.dogs")
    move.verify("--repair")
    running.wait_for_stderr("ready to cut over", 2)
    assert not steps()
    press_button(running).wait()
    move.assert_equal()


@pytest.mark.parametrize(
    ("kind", "options", "prefix"),
    [
        (MARIADB, ["--skip-log-bin"], ""),
        (MARIADB, [], "SET sql_log_bin = 0;"),
        (MYSQL, [], "SET sql_log_bin = 0;"),
        (MYSQL, [], ""),
    ],
)
def test_a_write_while_the_source_is_locked_fails_the_cutover(options, prefix, move_to, steps):
    move = move_to(*options)
    hooks = ["--unlock", NOTE, "--give-back", NOTE, "--max-pause", "50s"]
    refused = move.copy("--lock", as_root(move.target, prefix + MEDDLE), *hooks, expect=1)
    refused.assert_error(f"{move.target.name}.dogs", "no cutover", fix="--repair")
    assert steps() == ["failed"]
    move.verify("--repair")
    move.copy()
    move.assert_equal()


WRITES = {
    "update": MEDDLE,
    "truncate": "TRUNCATE dogs",
    "statement": f"SET binlog_format = STATEMENT; {MEDDLE}",
    "minimal image": f"SET binlog_row_image = MINIMAL; {MEDDLE}",
    "xa": f"XA START 'x'; {MEDDLE}; XA END 'x'; XA PREPARE 'x'; XA COMMIT 'x'",
    "swap": "CREATE TABLE b LIKE dogs; RENAME TABLE dogs TO a, b TO dogs",
    "another feed's": f"""
        BEGIN; {MEDDLE}; INSERT INTO tailrace.checkpoints VALUES (1, 1, 0, ''); COMMIT""",
}


@pytest.mark.parametrize("write", WRITES)
def test_the_binlog_shows_a_write_at_the_last_moment(write, move_to, steps):
    move = move_to()
    running = at_the_last_moment(move, lambda: move.target.session().sql(WRITES[write]), TRUST)
    # DDL does not show whose it is, so it has the table compared anew.
    cause = "differ between the source and" if write in ("truncate", "swap") else "has written to"
    running.wait(1).assert_error(f"{cause} {move.target.name}.dogs")
    assert steps() == ["lock", "failed"]


@pytest.mark.parametrize("write", ["view", "cascade"])
def test_the_binlog_shows_a_write_that_names_another_table(write, move_to, steps):
    move = move_to()
    move.target.sql("""
        CREATE TABLE owners (id INT PRIMARY KEY); INSERT INTO owners VALUES (1), (2);
        CREATE TABLE dogs (id INT PRIMARY KEY, name VARCHAR(40),
            FOREIGN KEY (id) REFERENCES owners (id) ON DELETE CASCADE);
        CREATE VIEW hounds AS SELECT * FROM dogs""")
    sql = {
        "view": "SET binlog_format = STATEMENT; DELETE FROM hounds WHERE id = 1",
        "cascade": "DELETE FROM owners WHERE id = 1",
    }[write]
    running = at_the_last_moment(move, lambda: move.target.session().sql(sql), TRUST)
    running.wait(1).assert_error(f"{move.target.name}.dogs", "no cutover")
    assert "succeeded" not in steps()


def test_the_catalog_shows_a_last_write_to_an_idle_table_that_is_not_logged(move_to):
    move = move_to()

    def act():
        second = move.target.value("SELECT NOW()")
        wait_until(lambda: (move.target.value("SELECT NOW()") - second).seconds > 1, "a new second")
        move.target.session().sql(f"SET sql_log_bin = 0; {MEDDLE}")

    running = at_the_last_moment(move, act, is_busy=False)
    running.wait(1).assert_error(f"someone else has written to {move.target.name}.dogs")


def test_writes_to_other_tables_and_the_copys_own_do_not_count(move_to):
    move = move_to()
    move.target.sql("CREATE TABLE other (id INT PRIMARY KEY)")
    running = move.follow(*PAGE, "--lock", "none", TRUST)
    move.source.sql("""
        TRUNCATE dogs; INSERT INTO dogs VALUES (5, 'new');
        CREATE TABLE cats (id INT AUTO_INCREMENT PRIMARY KEY);
        INSERT INTO cats VALUES (1), (9); DELETE FROM cats WHERE id = 9""")
    move.target.sql("INSERT INTO other VALUES (1); TRUNCATE other; DROP TABLE other")
    running.wait_for_stderr(f"compared {move.source.name}.cats")
    done = press_button(running).wait()
    for text in ("someone else", "comparing every table again", "may not show"):
        assert text not in done.stderr
    move.assert_equal()


@one_server
@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--skip-log-bin", "log_bin=OFF"),
        ("--binlog-format=MIXED", "binlog_format=MIXED"),
        ("--binlog-row-image=MINIMAL", "binlog_row_image=MINIMAL"),
        ("--binlog-ignore-db=tailrace", "filtered"),
    ],
)
def test_a_binlog_that_cannot_be_trusted_is_not(option, cause, move_to):
    move = move_to(option)
    running = move.follow(*PAGE, "--lock", "none", TRUST)
    done = press_button(running).wait()
    assert_says(done, cause, "comparing every table again")
    assert "someone else" not in done.stderr


def test_a_binlog_that_may_not_be_read_is_not_trusted(move_to):
    move = move_to()
    server = move.target.server
    server.sql(f"CREATE USER mover IDENTIFIED BY '{PASSWORD}'")
    try:
        server.sql(f"GRANT ALL ON {move.target.name}.* TO mover; GRANT ALL ON tailrace.* TO mover")
        server.sql("GRANT REPLICATION CLIENT ON *.* TO mover")
        move.target_url = move.target.url(user="mover")
        running = move.follow(*PAGE, "--lock", "none", TRUST)
        move.target.sql(MEDDLE)
        press_button(running).wait_for_stderr("1 rows differ").stop()
    finally:
        server.sql("DROP USER mover")


@one_server
def test_the_binlog_is_read_on_after_a_cut_and_not_trusted_after_a_purge(move_to):
    move = move_to()
    server = move.target.server
    running = move.follow(*PAGE, "--lock", "none", TRUST)

    def unseen(*statements):
        os.kill(running.popen.pid, signal.SIGSTOP)
        for thread in server.dump_threads():
            server.sql(f"KILL {thread}")
        wait_until(lambda: not server.dump_threads(), "the dump's end")
        for statement in statements:
            statement()
        os.kill(running.popen.pid, signal.SIGCONT)

    unseen(lambda: move.target.sql("UPDATE dogs SET name = 'a'"))
    running.wait_for_stderr("someone else has written").wait_for_stderr("2 rows differ")
    move.verify("--repair")
    running.wait_for_stderr("someone else has written", 2).wait_for_stderr("ready to cut over", 2)
    unseen(lambda: move.target.sql(MEDDLE), server.purge)
    assert_says(running.wait_for_stderr("1 rows differ"), "may not show what others write")


@pytest.mark.parametrize(
    ("change", "undo"),
    [
        ("ALTER TABLE dogs ADD age INT", "ALTER TABLE dogs DROP age"),
        ("CREATE TRIGGER x BEFORE INSERT ON dogs FOR EACH ROW SET NEW.name = ''", "DROP TRIGGER x"),
    ],
    ids=["column", "trigger"],
)
def test_ddl_while_no_copy_runs_must_be_undone(change, undo, move_to, steps):
    move = move_to()
    move.follow().stop()
    move.target.sql(change)
    refused = move.copy("--lock", NOTE, expect=1)
    refused.assert_error("definition", f"{move.target.name}.dogs", fix="--accept-target-ddl")
    assert not steps()
    move.target.sql(undo)
    move.copy()


@one_server
def test_ddl_at_the_last_moment_fails_the_cutover_and_can_be_accepted(move_to, steps):
    move = move_to("--skip-log-bin")
    running = at_the_last_moment(move, lambda: move.target.sql("CREATE INDEX n ON dogs (name)"))
    running.wait(1).assert_error("definition", fix="--accept-target-ddl")
    assert steps() == ["lock", "failed"]
    move.copy("--accept-target-ddl")


@pytest.mark.servers(MYSQL)
def test_raising_a_counter_is_no_strangers_ddl(move):
    # After any ALTER, MySQL prints this CHECK with another charset.
    move.source.sql("""
        CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, x CHAR(1), CHECK (x IN ('a', 'b')))
          CHARSET latin1""")
    move.copy("--lock", as_root(move.source, "BEGIN; INSERT INTO t () VALUES (); ROLLBACK"))
    move.target.sql("INSERT INTO t () VALUES ()")
    assert move.target.sql("SELECT id FROM t") == [(2,)]
