"""Stopping the writes, draining, and letting them go again."""

import contextlib
import os
import pty
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from copying.move import (
    ACROSS,
    MARIADB,
    MYSQL,
    NOTE,
    Move,
    as_root,
    differences,
    only_if_long,
    outcome,
    show_objects,
)
from feed.changefeed import DOGS, assert_says, fill
from harness import Server, wait_until

one_server = pytest.mark.servers(MARIADB)
both_modes = pytest.mark.parametrize("mode", ["file", "gtid"])
_WAITING_ALTER = "SELECT 1 FROM information_schema.processlist WHERE info LIKE 'ALTER TABLE%'"
_WAITING_LOCK = (
    "SELECT 1 FROM information_schema.processlist"
    " WHERE info LIKE 'SET GLOBAL %read_only%' AND state LIKE 'Waiting for%'"
)


@both_modes
def test_the_last_write_arrives_although_ddl_ends_the_log(mode, move, steps):
    move.source.sql("""
        CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY);
        INSERT INTO t VALUES (1), (50); DELETE FROM t WHERE id = 50""")
    last = as_root(move.source, "INSERT INTO t VALUES (2); CREATE TABLE other (id INT)")
    flags = ["--coordinates", mode, "--lock", f"{NOTE}; {last}", "--unlock", NOTE]
    flags += ["--give-back", NOTE]
    done = move.copy(*flags, tables=["t"])
    assert steps() == ["lock", "succeeded"]
    move.target.sql("INSERT INTO t VALUES ()")
    assert move.target.sql("SELECT id FROM t") == [(1,), (2,), (51,)]
    assert_says(done, "writes were stopped for")
    assert ("binlog." in outcome(done)["target_coordinate"]) == (mode == "file")

    move.source.sql("INSERT INTO t VALUES (3)")
    assert_says(move.copy(*flags, tables=["t"], expect=1), "has been cut over already")
    assert steps() == ["lock", "succeeded"]
    assert not move.target.sql("SELECT id FROM t WHERE id = 3")
    move.copy("--restart", tables=["t"], expect=1).assert_error("is not empty")
    assert_says(move.copy("--rename", "tt=u", "--dry-run", tables=["t"], expect=1), "no table")
    assert_says(move.copy(*flags, tables=["t"], expect=1), "has been cut over already")
    move.target.sql("TRUNCATE t")
    move.copy("--restart", tables=["t"])
    move.assert_equal(["t"])


@pytest.mark.parametrize(("kind", "to_kind"), ACROSS)
def test_an_empty_gtid_set_is_reached_and_read_only_stays_on(kind, move, fresh_server, tailrace):
    server = fresh_server()
    server.sql(f"SET sql_log_bin = 0; CREATE DATABASE d; USE d; {DOGS}")
    assert server.coordinate("gtid") == ""
    move.source_url = server.url("d")
    flags = ["--coordinates", "gtid", "--lock", "readonly"]
    move.copy(*flags, expect=1).assert_error("read-only", fix="--primary")
    done = move.copy(*flags, "--primary", server.url(user="root", password=None))
    assert outcome(done)["source_coordinate"] == ""
    assert server.value(f"SELECT @@{'' if server.is_mariadb else 'super_'}read_only")
    assert move.target.value("SELECT COUNT(*) FROM dogs") == 2

    # A run that died while it had the source locked.
    move.target.sql("DROP TABLE dogs")
    server.sql("SET GLOBAL read_only = OFF")
    move.source_url = server.url("d", user="root", password=None)
    move.copy(*flags, env={"TAILRACE_CRASH_AT": "after-lock"}, expect=-signal.SIGKILL)
    assert server.value("SELECT @@read_only")
    move.follow("--coordinates", "gtid").stop()
    assert not server.value("SELECT @@read_only")

    if not server.is_mariadb:
        server.sql("SET GLOBAL gtid_mode = ON_PERMISSIVE")
        move.copy("--coordinates", "gtid", expect=1).assert_error("gtid_mode")


@one_server
@pytest.mark.parametrize(
    ("lock", "cause"),
    [("exit 7", "status 7"), ("sleep 30", "did not end in time")],
    ids=["fails", "hangs"],
)
def test_after_a_failed_step_the_source_is_given_back_and_followed(lock, cause, move, steps):
    move.source.sql(DOGS)
    flags = ["--lock", lock, "--unlock", "echo switched >> steps", "--give-back", NOTE]
    running = move.start_cutover(*flags, "--max-pause", "1s").wait_for_stderr("the cutover failed")
    assert_says(running, cause)
    assert steps()[0] == "failed"
    move.source.sql("INSERT INTO dogs VALUES (3, 'later')")
    move.await_target(running, "SELECT COUNT(*) FROM dogs", [(3,)])
    running.kill()
    assert not running.lines
    assert set(steps()) == {"failed"}


@one_server
def test_no_cutover_while_writes_go_on_or_an_xa_transaction_is_prepared(move):
    move.source.sql(DOGS)
    session = move.source.session()
    session.sql("XA START 'x'; INSERT INTO dogs VALUES (9, 'xa'); XA END 'x'; XA PREPARE 'x'")
    move.start_cutover().wait_for_stderr("a prepared XA transaction").kill()
    session.sql("XA ROLLBACK 'x'")

    loop = "BEGIN NOT ATOMIC LOOP UPDATE dogs SET name = UUID(); DO SLEEP(0.001); END LOOP; END"
    writer = threading.Thread(target=_until_killed, args=[session, loop])
    writer.start()
    try:
        move.start_cutover().wait_for_stderr("only once all writes have ended").kill()
    finally:
        move.source.sql(f"KILL {session.connection.thread_id()}")
        writer.join()
    move.copy()
    move.assert_equal()


def test_the_pause_ends_on_time_although_the_target_is_busy(move, steps):
    move.source.sql("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY)")
    move.follow().stop()
    move.source.sql("BEGIN; INSERT INTO t VALUES (); ROLLBACK")
    reader = move.target.session()
    reader.sql("BEGIN; SELECT * FROM t")
    flags = ["--cutover", "auto", "--lock", NOTE, "--unlock", "false", "--give-back", NOTE]
    running = move.start(*flags, "--max-pause", "3s")
    running.wait_for(lambda: move.target.sql(_WAITING_ALTER), "the ALTER to wait")
    # It was cut off, and did not end by the server's own timeout.
    assert "lost the connection" in running.wait_for_stderr("that ran out").stderr
    assert steps()[:2] == ["lock", "failed"]
    reader.close()
    running.wait(1).assert_error("writes are still stopped", fix="only unlocks")
    move.copy("--lock", "none", "--unlock", NOTE)
    assert steps()[-1] == "succeeded"


@pytest.mark.parametrize(("kind", "to_kind"), [(MYSQL, MYSQL)])
def test_a_finished_copy_does_not_pass_for_that_of_another_server(move, shared_server):
    move.source.sql(DOGS)
    move.copy()
    other = shared_server(MARIADB).database(move.source.name)
    other.sql(DOGS)
    move.source_url = other.url()
    refused = move.copy(expect=1)
    other.drop()
    refused.assert_error("from another server", fix="--restart")


@pytest.fixture
def hold_commits(kind, move, fresh_server):
    """Gives `move` a source of its own. hold_commits(ms) keeps commits logged but not visible."""
    server = fresh_server(*([] if kind == MARIADB else ["--plugin-load-add=semisync_source.so"]))
    move.source = server.database()
    move.source_url = move.source.url(user="root", password=None)
    setting = f"GLOBAL rpl_semi_sync_{'master' if kind == MARIADB else 'source'}"
    server.sql(f"SET {setting}_wait_point = AFTER_SYNC")
    return lambda ms: server.sql(f"SET {setting}_timeout = {ms}, {setting}_enabled = {ms > 0}")


def test_read_only_waits_for_a_commit_in_flight(move, hold_commits):
    server = move.source.server
    move.source.sql(DOGS)
    move.follow().stop()
    hold_commits(60_000)
    with ThreadPoolExecutor(1) as pool:
        commit = pool.submit(move.source.session().sql, "INSERT INTO dogs VALUES (3, 'in flight')")
        try:
            wait_until(lambda: "semi-sync" in str(server.sql("SHOW PROCESSLIST")), "the commit")
            running = move.start("--cutover", "auto", "--lock", "read-only", "--max-pause", "30s")
            running.wait_for(lambda: server.sql(_WAITING_LOCK), "the lock to wait")
            assert not commit.done()
            assert not running.lines
        finally:
            hold_commits(0)
        commit.result()
    assert "the cutover failed" not in running.wait().stderr
    assert outcome(running)["source_coordinate"] == server.coordinate()
    assert move.target.value("SELECT name FROM dogs WHERE id = 3") == "in flight"


def test_a_commit_that_is_logged_but_not_visible_raises_no_alarm(move, hold_commits):
    server = move.source.server
    move.source_url = move.source.url()
    move.source.sql(DOGS)
    running = move.follow()
    hold_commits(2500)
    move.source.sql("UPDATE dogs SET name = 'held' WHERE id = 1")
    move.await_target(running, "SELECT name FROM dogs WHERE id = 1", [("held",)])
    assert not running.stop().lines

    # While only other tables change, its checkpoint moves on, so a purge does it no harm.
    running, newest = move.follow(), server.rotate()
    stored = "SELECT 1 FROM tailrace.checkpoints WHERE checkpoint LIKE %s"
    pattern = f'%"position":"{newest.name}%"{move.source.name}.dogs"%'
    running.wait_for(lambda: move.target.sql(stored, [pattern]), "progress")
    running.stop()
    server.purge(newest)
    move.copy("--coordinates", "gtid", expect=2).assert_error("coordinates are mixed")
    move.copy()


def _until_killed(session, statement):
    with contextlib.suppress(Exception):
        session.sql(statement)


@one_server
def test_a_kill_at_each_stage_is_resumed(move, steps):
    fill(move.source, "t", 300)
    flags = ["--lock", NOTE, "--unlock", NOTE, "--give-back", NOTE]
    flags += ["--with", "scan_chunk_rows=50"]
    for point in ["before-checkpoint", "after-checkpoint", "after-lock", "before-unlock"]:
        move.source.sql("UPDATE t SET v = MD5(v) WHERE id % 7 = 0")
        move.copy(*flags, env={"TAILRACE_CRASH_AT": point}, expect=-signal.SIGKILL)
    move.copy(*flags)
    assert steps() == ["lock", "failed", "lock", "succeeded"]
    move.assert_equal()


@one_server
def test_enter_cuts_over_and_the_end_of_input_does_not(move):
    move.source.sql(DOGS)
    running = move.follow("--lock", "none", stdin=subprocess.PIPE)
    running.popen.stdin.close()
    move.source.sql("INSERT INTO dogs VALUES (3, 'still followed')")
    move.await_target(running, "SELECT COUNT(*) FROM dogs", [(3,)])
    move.target_url += "?timeout=1s"
    move.copy(expect=1).assert_error("another process is running this copy")
    assert "cutting over" not in running.stop().stderr

    keyboard, terminal = pty.openpty()
    with open(keyboard, "wb", buffering=0) as keys:
        running = move.follow("--lock", "none", stdin=terminal)
        os.close(terminal)
        keys.write(b"\n")
        assert outcome(running.wait())["writes_stopped_seconds"] > 0


@one_server
def test_a_row_that_differs_prevents_the_cutover(move, steps):
    move.source.sql(DOGS)
    move.follow().stop()
    move.target.sql("UPDATE dogs SET name = 'meddled' WHERE id = 2")
    refused = move.copy("--lock", NOTE, expect=1).assert_error("1 rows differ", fix="--repair")
    assert differences(refused) == [("changed", "dogs", [2])]
    move.verify("--repair")
    move.copy("--lock", NOTE)
    assert steps() == ["lock"]


@pytest.mark.parametrize(("kind", "to_kind"), [ACROSS[0], *only_if_long(ACROSS[1:])])
def test_a_replica_is_waited_for(kind, move, tailrace):
    """As the source, in both modes, and as what the copy must not make lag."""
    primary = move.source.server
    file, offset = primary.coordinate().split(":")
    with Server(kind, "--server-id=2", "--log-slave-updates") as replica:
        show_objects(replica)
        origin = "MASTER" if kind == MARIADB else "SOURCE"
        change = "MASTER" if kind == MARIADB else "REPLICATION SOURCE"
        settings = f"HOST='127.0.0.1' PORT={primary.port} USER='root' LOG_FILE='{file}'"
        settings = ", ".join(f"{origin}_{s}" for s in f"{settings} LOG_POS={offset}".split())
        if kind == MYSQL:
            replica.sql("SET GLOBAL gtid_purged = %s", [primary.coordinate("gtid")])
        replica.sql(f"SET sql_log_bin = 0; CREATE DATABASE {move.source.name}")
        replica.sql(f"CHANGE {change} TO {settings}; START REPLICA")
        move.source.sql(DOGS)
        wait_until(lambda: replica.sql(f"SHOW TABLES FROM {move.source.name}"))
        admin = replica.url(move.source.name, user="root", password=None)
        from_replica = Move(tailrace, move.source, move.target)
        from_replica.source_url = admin
        from_replica.copy(expect=1).assert_error("is a replica", fix="--primary")

        for number, mode in enumerate(["file", "gtid"], 10):
            replica.sql("STOP REPLICA SQL_THREAD")
            move.source.sql(f"INSERT INTO dogs VALUES ({number}, 'not applied yet')")
            flags = ["--coordinates", mode, "--primary", primary.url()]
            running = from_replica.start_cutover(*flags, "--max-pause", "2s")
            running.wait_for_stderr("has not caught up")
            replica.sql("START REPLICA SQL_THREAD")
            running.wait()
            move.assert_equal()
            move.target.sql("DROP TABLE dogs")

        replica.sql("STOP REPLICA SQL_THREAD")
        running = move.start_cutover("--lag-of", admin)
        running.wait_for_stderr("waiting for the replica")
        assert not move.target.sql("SHOW TABLES")
        replica.sql("START REPLICA SQL_THREAD")
        running.wait()
        move.assert_equal()
