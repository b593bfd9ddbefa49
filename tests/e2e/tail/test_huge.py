"""Transactions that do not fit in memory, or in a 32-bit offset."""

import resource

import pytest

from tail.reading import Reader, create_t, ids, insert

ROW_BYTES = 4 << 20
WITHOUT_PADDING = "exclude_columns=*.t.v"


def log_big_transaction(db, gigabytes):
    """Returns how many changes it has. Each logs the padding twice, yet the table stays small."""
    count = int(gigabytes * 2**30 / (2 * ROW_BYTES))
    db.sql("BEGIN;" + "UPDATE t SET n = n + 1 WHERE id = 0;" * count + "COMMIT")
    return count


def reader_of_one_wide_row(tailrace, db):
    insert(db, 0, size=ROW_BYTES)
    db.sql("ALTER TABLE t ADD n INT NOT NULL DEFAULT 0")
    return Reader(tailrace, db)


def counters(process):
    return [message["after"]["n"] for message in process.messages]


def test_a_transaction_that_cannot_spill_is_an_error(tailrace, t):
    reader = reader_of_one_wide_row(tailrace, t)
    count = log_big_transaction(t, 0.1)
    assert counters(reader.read(options=WITHOUT_PADDING)) == list(range(1, count + 1))
    tail = reader.read(options=WITHOUT_PADDING, env={"TMPDIR": "/nonexistent"}, expect=1)
    assert not tail.assert_error("/nonexistent").lines


@pytest.mark.long
@pytest.mark.timeout(1800)
def test_a_file_over_4_gib(tailrace, fresh_server):
    server = fresh_server()
    db = create_t(server.database())
    reader = reader_of_one_wide_row(tailrace, db)
    count = log_big_transaction(db, 4.1)
    db.sql("INSERT INTO t (id, n) VALUES (1, -1)")
    big, following = server.binlogs()[-2:]
    rotate_bytes = 19 + 8 + len(following.name) + 4
    end = f"{big.name}:{big.stat().st_size - rotate_bytes}"
    assert big.stat().st_size > 2**32

    def limit_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (512 << 20, 512 << 20))

    def read(**how):
        options = WITHOUT_PADDING + ",position"
        return reader.read(options=options, timeout=600, preexec_fn=limit_memory, **how)

    assert counters(read(mode="gtid")) == [*range(1, count + 1), -1]
    for source in (db.url(), server.binlog_folder):
        head = read(source=source, until=end)
        assert (counters(head), head.stopped_at) == (list(range(1, count + 1)), end)
        assert ids(read(source=source, since=end)) == [1]
    assert counters(read(since=head.messages[-2]["position"])) == [count, -1]
