"""No false success: what a cutover needs to know of the source's writes."""

import os
import pty
import signal
import threading
import urllib.error
from concurrent.futures import ThreadPoolExecutor

import pymysql
import pytest

from cluster.test_fencing import is_frozen
from copying.move import MARIADB, MYSQL, NOTE, PAGE, ask_for_cutover, report
from feed.changefeed import DOGS, add_dogs, assert_says
from harness import PASSWORD, READER, wait_until

pytestmark = pytest.mark.default_settings
one_server = pytest.mark.servers(MARIADB)

READ_ONLY = ("--lock", "read-only")
_WAITING_WRITE = (
    "SELECT 1 FROM information_schema.processlist WHERE state = 'Waiting for backup lock'"
)


@pytest.fixture
def source(move, fresh_server):
    """Gives `move` a server of its own, with two dogs, which it reads as an admin."""
    move.source = fresh_server().database()
    move.source.sql(DOGS)
    move.source_url = move.source.url(user="root", password=None)
    return move.source.server


@one_server
def test_without_a_lock_nothing_cuts_over(move):
    move.source.sql(DOGS)
    for flags in ([], ["--lock", " "], ["--dry-run"]):
        refused = move.start("--cutover", "auto", *flags).wait(2)
        refused.assert_error("no cutover without --lock", fix="--lock none")
    assert not move.target.sql("SHOW TABLES")

    keyboard, terminal = pty.openpty()
    with open(keyboard, "wb", buffering=0) as keys:
        running = move.follow(*PAGE, stdin=terminal)
        os.close(terminal)
        assert "no cutover without --lock" in running.warnings[0]
        keys.write(b"\n")
        running.wait_for_stderr("no cutover without --lock", 2)
        with pytest.raises(urllib.error.HTTPError, match="422") as refusal:
            ask_for_cutover(running)
        assert b"without --lock" in refusal.value.read()
        assert not report(running)["is_ready"]
        assert not running.stop().lines

    assert_says(move.copy("--lock", "NONE"), "without a lock, that took")
    move.assert_equal()


@one_server
def test_unlock_beside_a_hook_needs_a_way_back(move, steps):
    move.source.sql(DOGS)
    refused = move.copy("--lock", "false", "--unlock", NOTE, expect=2)
    refused.assert_error("only after a success", fix="--give-back")
    move.copy("--lock", "none", "--unlock", "none", expect=2).assert_error("--lock alone")
    assert not steps()


@one_server
def test_a_stop_before_an_automatic_cutover_is_no_success(move):
    move.source.sql(DOGS)
    running = move.start_cutover("--lock", "false").wait_for_stderr("the cutover failed")
    running.popen.terminate()
    running.wait(1).assert_error("stopped before the cutover")


@one_server
def test_read_only_stops_an_admin_until_the_application_has_moved(move, source, tailrace):
    acknowledged, is_over = [1, 2], threading.Event()

    def write():
        with source.session(move.source.name) as session:
            while not is_over.is_set():
                add_dogs(session, acknowledged[-1] + 1)
                acknowledged.append(acknowledged[-1] + 1)

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(write)
        try:
            switch = "touch switching; until [ -e switched ]; do sleep 0.01; done"
            running = move.start_cutover(*READ_ONLY, "--unlock", switch, "--max-pause", "30s")
            running.wait_for(
                lambda: (tailrace.folder / "switching").exists() or "failed" in running.stderr
            )
            assert "the cutover failed" not in running.stderr
            wait_until(lambda: source.sql(_WAITING_WRITE), "the admin to wait")
            (tailrace.folder / "switched").touch()
            running.wait()
        finally:
            is_over.set()
        with pytest.raises(pymysql.OperationalError, match="interrupted"):
            writer.result()
    assert [row[0] for row in move.target.sql("SELECT id FROM dogs")] == acknowledged
    move.assert_equal()
    assert_says(running, "the user root still tries to write", "can write there again")
    assert source.value("SELECT @@read_only")


@one_server
def test_read_only_does_not_wait_for_a_read_and_gives_way_to_a_long_write(move, source):
    move.source.sql("CREATE TABLE other (id INT PRIMARY KEY); INSERT INTO other VALUES (1)")
    source.sql("DO GET_LOCK('read', 0), GET_LOCK('write', 0)")
    slow = "SELECT GET_LOCK('read', 100) FROM dogs", "UPDATE other SET id = GET_LOCK('write', 100)"
    waiting = "SELECT COUNT(*) FROM information_schema.processlist WHERE state = 'User lock'"
    with ThreadPoolExecutor(2) as pool:
        read, write = (pool.submit(move.source.session().sql, sql) for sql in slow)
        try:
            wait_until(lambda: source.value(waiting) == 2, "both statements")
            running = move.start_cutover(*READ_ONLY, "--max-pause", "3s")
            running.wait_for_stderr("the cutover failed")
            add_dogs(move.source, 3)
            source.sql("DO RELEASE_LOCK('write')")
            write.result()
            running.wait()
            assert not read.done()
        finally:
            source.sql("DO RELEASE_ALL_LOCKS()")
    move.assert_equal()


@one_server
def test_read_only_needs_the_right_to_stop_admins(move, source):
    source.sql(f"GRANT SUPER, READ_ONLY ADMIN ON *.* TO {READER}")
    move.source_url = move.source.url()
    move.copy(*READ_ONLY, expect=1).assert_error("admins", fix="GRANT RELOAD")
    source.sql(f"GRANT RELOAD ON *.* TO {READER}")
    move.copy(*READ_ONLY)


def test_a_lock_that_is_undone_meanwhile_fails_the_cutover(move, source, steps):
    flags = [*READ_ONLY, "--unlock", NOTE, "--max-pause", "50s"]
    move.source_url += "?ssl-mode=DISABLED"  # A freeze breaks off a read under TLS.
    move.target_url += "?ssl-mode=DISABLED"
    running = move.start_cutover(*flags, env={"TAILRACE_FREEZE_AT": "after-lock"})
    variable = "read_only" if source.is_mariadb else "super_read_only"
    running.wait_for(lambda: is_frozen(running), "the lock")
    source.sql(f"SET GLOBAL {variable} = OFF")
    running.popen.send_signal(signal.SIGCONT)
    running.wait_for_stderr("has stopped being read-only").kill()
    assert not steps()


@one_server
def test_an_admins_write_after_a_crash_keeps_the_next_run_from_unlocking(move, source, steps):
    flags = [*READ_ONLY, "--unlock", NOTE]
    move.copy(*flags, env={"TAILRACE_CRASH_AT": "before-unlock"}, expect=-signal.SIGKILL)
    add_dogs(move.source, 3)
    move.copy(*flags, expect=1).assert_error("has been written since", fix="--despite-cutover")
    assert not steps()
    move.verify("--repair", "--despite-cutover")
    move.copy(*flags)
    assert steps() == ["succeeded"]
    move.assert_equal()


@one_server
@pytest.mark.parametrize("damage", ["DELETE FROM dogs WHERE id = 1", "DROP TABLE dogs"])
def test_a_later_run_does_not_vouch_for_a_target_that_has_changed(damage, move, steps):
    move.source.sql(f"{DOGS}; CREATE TABLE cats LIKE dogs")
    hooks = ["--give-back", "true", "--unlock"]
    move.copy(*hooks, "false", expect=1)
    move.target.sql(f"CREATE TABLE kept LIKE dogs; INSERT INTO kept SELECT * FROM dogs; {damage}")
    move.copy(*hooks, NOTE, expect=1).assert_error("has been written since", fix="--restart")
    assert not steps()

    move.target.sql("DROP TABLE IF EXISTS dogs; RENAME TABLE kept TO dogs")
    for _ in range(2):
        move.copy(*hooks, NOTE)
        assert steps() == ["succeeded"]
    move.target.sql(damage)
    move.copy(*hooks, NOTE, expect=1).assert_error("cut over already", "differ")


@one_server
@pytest.mark.parametrize("start", ["http:/", "HTTP://", "https//"])
def test_a_mistyped_url_is_not_run_as_a_command(start, move):
    refused = move.start("--lock", f"{start}127.0.0.1:1/{PASSWORD}").wait(2)
    refused.assert_error("mistyped URL")


@one_server
def test_a_restart_does_not_send_the_application_to_emptied_tables(move, steps):
    move.source.sql(DOGS)
    move.copy(env={"TAILRACE_CRASH_AT": "before-unlock"}, expect=-signal.SIGKILL)
    move.target.sql("TRUNCATE dogs")
    move.follow("--restart", "--unlock", NOTE).stop()
    assert not steps()


@pytest.mark.servers(MYSQL)
@pytest.mark.parametrize(
    "change",
    ["INSERT INTO dogs VALUES (9, 'xa')", "UPDATE dogs SET name = 'xa'", "DELETE FROM dogs"],
    ids=["insert", "update", "delete"],
)
def test_an_older_prepared_transaction_is_seen_without_the_right_to_list_it(change, move):
    move.source.sql(DOGS)
    move.source.session().sql(f"XA START 'x'; {change}; XA END 'x'; XA PREPARE 'x'")
    move.source.server.rotate()  # A feed sees those of the file in which it starts.
    running = move.start_cutover()
    running.wait_for_stderr(f"XA transaction has changed {move.source.name}.dogs").kill()
    move.source.sql("XA ROLLBACK 'x'")
    move.copy()
    move.assert_equal()


@one_server
def test_a_replica_that_hides_it_is_not_cut_over(move, source, fresh_server):
    replica = fresh_server("--server-id=2", "--log-slave-updates")
    replica.sql(f"""
        CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = {source.port},
            MASTER_USER = 'root';
        START REPLICA""")
    caught_up = "SELECT MASTER_GTID_WAIT(%s, 60)"
    assert replica.value(caught_up, [source.coordinate("gtid")]) == 0
    replica.sql("STOP REPLICA")
    add_dogs(move.source, 3)
    move.source_url = replica.url(move.source.name)
    move.copy(expect=1).assert_error("may be a replica", fix="--primary")

    replica.sql("START REPLICA")
    assert replica.value(caught_up, [source.coordinate("gtid")]) == 0
    replica.sql("STOP REPLICA; RESET REPLICA ALL")
    move.copy(expect=1).assert_error("may be a replica", fix="SLAVE MONITOR")
    replica.sql(f"GRANT SLAVE MONITOR ON *.* TO {READER}")
    move.copy()
    move.assert_equal()
