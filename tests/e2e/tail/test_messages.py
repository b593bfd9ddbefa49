"""What `tail` prints, under each of its options."""

import itertools
import re

import pytest

from tail.reading import Reader, ids, insert


@pytest.fixture
def printed(tailrace, db):
    """printed(options): the lines for an insert, an update and a delete, in a database `db`."""
    db.sql("CREATE TABLE dogs (name VARCHAR(20), id INT PRIMARY KEY, Age INT)")
    reader = Reader(tailrace, db)
    db.sql("INSERT INTO dogs VALUES ('Pé', 1, NULL); UPDATE dogs SET Age = 3; DELETE FROM dogs")
    return lambda options: reader.read(options=options).stdout.replace(db.name, "db").splitlines()


def timestamp(text):
    assert re.fullmatch(r"\d{19}\.\d{10}", text)
    return tuple(map(int, text.split(".")))


def server_nanoseconds(db):
    return int(db.value("SELECT UNIX_TIMESTAMP(NOW(6))") * 10**9)


def test_default(printed):
    assert printed(None) == [
        '{"after": {"Age": null, "id": 1, "name": "Pé"}, "key": [1], "topic": "db.dogs"}',
        '{"after": {"Age": 3, "id": 1, "name": "Pé"}, "key": [1], "topic": "db.dogs"}',
        '{"after": null, "key": [1], "topic": "db.dogs"}',
    ]


def test_diff(printed):
    old, new = '{"Age": null, "id": 1, "name": "Pé"}', '{"Age": 3, "id": 1, "name": "Pé"}'
    assert printed("diff") == [
        f'{{"after": {after}, "before": {before}, "key": [1], "topic": "db.dogs"}}'
        for after, before in [(old, "null"), (new, old), ("null", new)]
    ]


def test_bare_envelope(printed):
    meta = '"__crdb__": {"key": [1], "topic": "db.dogs"}'
    assert printed("envelope=bare") == [
        f'{{"Age": null, {meta}, "id": 1, "name": "Pé"}}',
        f'{{"Age": 3, {meta}, "id": 1, "name": "Pé"}}',
        f'{{"Age": null, {meta}, "id": 1, "name": null}}',
    ]


def test_row_envelope_still_tells_of_a_delete(printed):
    meta = '"__crdb__": {"key": [1], "topic": "db.dogs"}'
    assert printed("envelope='row'")[1:] == [
        f'{{"Age": 3, {meta}, "id": 1, "name": "Pé"}}',
        f"{{{meta}}}",
    ]


def test_key_only_envelope(printed):
    assert printed("envelope=key_only") == ['{"__crdb__": {"key": [1], "topic": "db.dogs"}}'] * 3


def test_excluded_columns_are_in_neither_image(printed):
    assert printed("diff,exclude_columns='*.dogs.NAME,*.*.a*'")[1] == (
        '{"after": {"id": 1}, "before": {"id": 1}, "key": [1], "topic": "db.dogs"}'
    )


def test_a_key_column_cannot_be_excluded(reader, t):
    insert(t, 1)
    tail = reader.read(options="exclude_columns=*.t.id", expect=1)
    assert not tail.assert_error(f"{t.name}.t.id", "key", fix="exclude_tables").lines


def test_options_may_be_given_in_several_flags(reader, t):
    insert(t, 1)
    [message] = reader.read("--with", "diff", "--with", "updated, position").messages
    assert list(message) == ["after", "before", "key", "position", "topic", "updated"]


def test_a_changed_key_is_a_delete_and_then_an_insert(reader, t):
    insert(t, 1)
    t.sql("UPDATE t SET id = 2")
    changes = [(m["key"], m["before"], m["after"]) for m in reader.read(options="diff").messages]
    assert changes[1:] == [([1], {"id": 1, "v": None}, None), ([2], None, {"id": 2, "v": None})]


def test_a_table_without_a_key_has_an_empty_one(reader, t):
    t.sql("CREATE TABLE heap (a INT); INSERT INTO heap VALUES (1)")
    assert reader.read().messages == [{"after": {"a": 1}, "key": [], "topic": f"{t.name}.heap"}]


def test_every_change_comes_in_commit_order(reader, t):
    early = t.session()
    early.sql("BEGIN; INSERT INTO t VALUES (1, 'a'); UPDATE t SET v = 'b' WHERE id = 1")
    insert(t, 2)
    early.sql("COMMIT")
    assert ids(reader.read()) == [2, 1, 1]


def test_updated_is_the_commit_time_and_counts_changes(reader, t):
    before = server_nanoseconds(t)
    insert(t, 1, 2, 3)
    insert(t, 4)
    t.sql("UPDATE t SET id = 5 WHERE id = 4")
    after = server_nanoseconds(t)
    stamps = [timestamp(m["updated"]) for m in reader.read(options="updated").messages]
    assert [logical for _, logical in stamps] == [0, 1, 2, 0, 0, 1]
    walls = [wall for wall, _ in stamps]
    assert walls[0] == walls[1] == walls[2] < walls[3] < walls[4] == walls[5]
    # MariaDB logs whole seconds.
    assert before // 10**9 * 10**9 <= walls[0] <= walls[-1] <= after


def test_updated_rises_when_a_session_sets_its_clock_back(reader, t):
    insert(t, 1)
    t.session().sql("SET timestamp = 1000000000; INSERT INTO t VALUES (2, NULL)")
    first, second = (timestamp(m["updated"]) for m in reader.read(options="updated").messages)
    assert first < second


def test_resolved_moves_on_an_idle_table(tailrace, t, mode):
    tail = tailrace.follow(t.url(), "t", "--coordinates", mode, "--with", "resolved=50ms")
    now = server_nanoseconds(t)
    tail.wait_for(lambda: any(timestamp(m["resolved"])[0] > now for m in tail.messages))
    assert re.fullmatch(r'\{"resolved":"[\d.]+"\}', tail.lines[0])


def test_no_change_follows_a_resolved_that_covers_it(tailrace, t):
    tail = tailrace.follow(t.url(), "t", "--with", "updated,resolved=10ms")
    slow = t.session()
    slow.sql("BEGIN")
    insert(slow, -1, -2)
    numbers = itertools.count(0, 2)
    while tail.stdout.count("resolved") < 10 or len(tail.lines) < 100:
        assert tail.returncode is None
        insert(t, number := next(numbers), number + 1)
    slow.sql("COMMIT")
    tail.wait_for_stdout('"key": [-2]').stop()

    resolved = (0, 0)
    for message, following in itertools.pairwise(tail.messages):
        if "resolved" in message:
            assert timestamp(message["resolved"]) > resolved
            resolved = timestamp(message["resolved"])
            assert timestamp(following.get("updated") or following["resolved"])[1] in (0, 2**31 - 1)
        else:
            assert timestamp(message["updated"]) > resolved


def test_ddl_comes_in_order_once_for_each_watched_table(reader, t):
    t.sql("CREATE TABLE u (a INT); CREATE TABLE unwatched (a INT)")
    since = t.server.coordinate()
    insert(t, 1)
    rename = "RENAME TABLE t TO unwatched2, u TO t"
    t.sql(f"TRUNCATE t; TRUNCATE unwatched; {rename}; CREATE TABLE u (a INT)")
    tail = reader.read("t", "u", since=since, options="ddl")
    assert tail.lines[1] == f'{{"ddl": "TRUNCATE t", "topic": "{t.name}.t"}}'
    assert [(m.get("ddl"), m["topic"].split(".")[1]) for m in tail.messages] == [
        (None, "t"),
        ("TRUNCATE t", "t"),
        (rename, "t"),
        (rename, "u"),
        ("CREATE TABLE u (a INT)", "u"),
    ]
    assert not tail.warnings


def test_a_change_is_printed_without_waiting_for_more(tailrace, t):
    tail = tailrace.follow(t.url(), "t")
    for count in (1, 2, 3):
        insert(t, count)
        tail.wait_for_messages(count)
    assert ids(tail) == [1, 2, 3]
