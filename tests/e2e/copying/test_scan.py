"""What can happen to a table while it is half copied."""

from concurrent.futures import ThreadPoolExecutor

from feed.changefeed import fill
from harness import wait_until

SLOWLY = ("--rate", "100", "--with", "scan_chunk_rows=10")


def start_scan(move, rows):
    fill(move.source, "t", rows)
    running = move.start(*SLOWLY)
    running.wait_for_stderr("created")
    running.wait_for(lambda: move.target.sql("SELECT 1 FROM t LIMIT 1"), "the first chunk")
    return running


def test_a_rebuild_between_a_chunks_begin_and_its_select_is_no_error_1412(move):
    """That is what a snapshot which is older than the table gets."""
    server = move.source.server
    running = start_scan(move, 3000)

    def waiters(words):
        return server.sql(
            "SELECT 1 FROM information_schema.processlist"
            " WHERE state LIKE '%%metadata lock' AND info LIKE %s",
            [words],
        )

    reader = move.source.session()
    reader.sql("BEGIN; SELECT * FROM t LIMIT 1")
    with ThreadPoolExecutor(2) as pool:
        rebuild = pool.submit(move.source.session().sql, "ALTER TABLE t FORCE, ALGORITHM = COPY")
        try:
            wait_until(lambda: waiters("ALTER%"), "the rebuild")
            running.wait_for(lambda: waiters("SELECT%"), "a chunk behind it")
        finally:
            reader.close()
        rebuild.result()
    running.stop()
    assert "error 1412" not in running.stderr
    assert "copied anew" not in move.copy().stderr
    move.assert_equal()


def test_keys_cross_between_the_copied_and_the_uncopied_range(move):
    running = start_scan(move, 3000)
    move.source.sql("UPDATE t SET id = -1 WHERE id = 3000; UPDATE t SET id = 3000 WHERE id = 1")
    move.await_target(running, "SELECT MIN(id) FROM t", [(-1,)])
    running.kill()
    assert not move.target.sql("SELECT 1 FROM t WHERE id = 2999")
    move.copy()
    move.assert_equal()


def test_chunks_of_a_composite_key_do_not_read_from_the_start(move):
    move.source.sql("CREATE TABLE t (a INT, b INT, PRIMARY KEY (a, b))")
    move.source.sql("INSERT INTO t VALUES " + ", ".join(f"(1, {n})" for n in range(5000)))

    def reads():
        return int(move.source.sql("SHOW GLOBAL STATUS LIKE 'Handler_read_next'")[0][1])

    before = reads()
    move.copy("--with", "scan_chunk_rows=100")
    # Fifty chunks that each began at the start would read each row 25 times.
    assert 5000 <= reads() - before < 12 * 5000
    move.assert_equal()
