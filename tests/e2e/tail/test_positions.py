"""Resuming from any position gives exactly the messages after it."""

import pytest

from tail.reading import Reader, ids, insert, prepare_xa


def assert_resumes_everywhere(reader, *tables, options="position", **how):
    whole = reader.read(*tables, options=options, **how)
    positioned = [(i, m["position"]) for i, m in enumerate(whole.messages) if "position" in m]
    assert len({position for _, position in positioned}) == len(positioned) > 1
    for index, position in positioned:
        rest = reader.read(*tables, options=options, **how | {"since": position})
        assert rest.lines == whole.lines[index + 1 :], position
        assert not rest.warnings
    return whole


@pytest.fixture(params=["server", "files"])
def source(request, t):
    return t.url() if request.param == "server" else t.server.binlog_folder


@pytest.mark.servers("all")
def test_inside_transactions(reader, t, mode, source):
    t.sql("CREATE TABLE unwatched (a INT)")
    insert(t, 1)
    t.sql("""
        BEGIN;
        INSERT INTO t VALUES (2, NULL), (3, NULL);
        INSERT INTO unwatched VALUES (1);
        SAVEPOINT s; DELETE FROM t; ROLLBACK TO s;
        UPDATE t SET id = id + 10 WHERE id < 3;
        DELETE FROM t WHERE id = 3;
        COMMIT""")
    t.server.rotate()
    insert(t, 4, 5)
    whole = assert_resumes_everywhere(reader, f"{t.name}.t", mode=mode, source=source)
    assert ids(whole) == [1, 2, 3, 1, 11, 2, 12, 3, 4, 5]


@pytest.mark.servers("mysql-8.4")
def test_inside_a_compressed_transaction(reader, t, mode):
    t.sql("SET binlog_transaction_compression = ON")
    insert(t, 1, 2, 3, size=9000)
    insert(t, 4, 5)
    assert ids(assert_resumes_everywhere(reader, "t", mode=mode)) == [1, 2, 3, 4, 5]


def test_between_ddl_and_rows(reader, t, mode):
    insert(t, 1, 2)
    t.sql("CREATE TABLE u (PRIMARY KEY (id)) SELECT * FROM t; TRUNCATE t")
    insert(t, 3)
    whole = assert_resumes_everywhere(reader, "*", mode=mode, options="position,ddl")
    assert ["ddl" in message for message in whole.messages] == [0, 0, 1, 0, 0, 1, 0]


@pytest.mark.servers("all")
def test_among_unsettled_xa_transactions(reader, t, mode, source):
    first = prepare_xa(t, "first", 1, 2)
    insert(t, 3)
    undone = prepare_xa(t, "undone", 4)
    t.server.rotate()
    last = prepare_xa(t, "last", 5, 6)
    insert(t, 7, 8)
    first.sql("XA COMMIT 'first'")
    undone.sql("XA ROLLBACK 'undone'")
    insert(t, 9)
    last.sql("XA COMMIT 'last'")
    insert(t, 10)
    whole = assert_resumes_everywhere(reader, f"{t.name}.t", mode=mode, source=source)
    assert ids(whole) == [3, 7, 8, 1, 2, 9, 5, 6, 10]
    assert "@" not in whole.stopped_at


def test_a_stop_keeps_hold_of_a_prepared_transaction(reader, t, mode):
    prepared = prepare_xa(t, "x", 1)
    insert(t, 2)
    before = reader.read(mode=mode)
    assert ids(before) == [2]
    still = reader.read(since=before.stopped_at)
    assert (ids(still), still.stopped_at) == ([], before.stopped_at)
    prepared.sql("XA COMMIT 'x'")
    assert ids(reader.read(since=still.stopped_at)) == [1]


def test_until_takes_a_position_too(reader, t, mode):
    insert(t, 1, 2, 3)
    insert(t, 4)
    positions = [
        message["position"] for message in reader.read(mode=mode, options="position").messages
    ]
    head = reader.read(mode=mode, until=positions[1])
    assert ids(head) == [1, 2]
    assert ids(reader.read(since=head.stopped_at)) == [3, 4]


def test_updated_goes_on_counting_inside_a_transaction(reader, t):
    insert(t, 1, 2, 3)
    whole = reader.read(options="position,updated")
    rest = reader.read(since=whole.messages[0]["position"], options="position,updated")
    assert rest.lines == whole.lines[1:]


def test_a_position_of_other_tables_is_refused(tailrace, t):
    t.sql("CREATE TABLE u LIKE t")
    reader = Reader(tailrace, t)
    t.sql("BEGIN; INSERT INTO u VALUES (1, ''), (2, '')")
    t.sql("INSERT INTO t VALUES (3, ''), (4, ''); COMMIT")
    position = reader.read("u", "t", options="position").messages[0]["position"]
    tail = reader.read("t", since=position, expect=1)
    assert not tail.assert_error("position", fix="tables").lines
