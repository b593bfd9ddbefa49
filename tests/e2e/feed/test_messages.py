"""What the statement's options do to messages and files."""

import csv
import io
import json
import re
import time

import pytest

from feed.changefeed import add_dogs, assert_says, fill
from feed.destinations import NAME, Folder, lines_of, topic_of

pytestmark = pytest.mark.servers("mariadb")

TIMESTAMP = re.compile(r"\d{19}\.\d{10}")
CARL, CARLA = '{"id": 2, "name": "Carl"}', '{"id": 2, "name": "Carla"}'


@pytest.mark.parametrize(
    ("options", "scanned", "updated", "deleted"),
    [
        (
            "key_in_value",
            f'{{"after": {CARL}, "key": [2]}}',
            f'{{"after": {CARLA}, "key": [2]}}',
            '{"after": null, "key": [2]}',
        ),
        (
            "diff, topic_in_value",
            f'{{"after": {CARL}, "before": null, "key": [2], "topic": "dogs"}}',
            f'{{"after": {CARLA}, "before": {CARL}, "key": [2], "topic": "dogs"}}',
            f'{{"after": null, "before": {CARLA}, "key": [2], "topic": "dogs"}}',
        ),
        (
            "mvcc_timestamp, updated, exclude_columns = 'dogs.name'",
            '{"after": {"id": 2}, "key": [2], "mvcc_timestamp": "TS", "updated": "TS"}',
            '{"after": {"id": 2}, "key": [2], "mvcc_timestamp": "TS", "updated": "TS"}',
            '{"after": null, "key": [2], "mvcc_timestamp": "TS", "updated": "TS"}',
        ),
        (
            "envelope = 'bare', updated",
            '{"__crdb__": {"key": [2], "updated": "TS"}, "id": 2, "name": "Carl"}',
            '{"__crdb__": {"key": [2], "updated": "TS"}, "id": 2, "name": "Carla"}',
            '{"__crdb__": {"key": [2], "updated": "TS"}, "id": 2, "name": null}',
        ),
    ],
    ids=["plain", "diff", "times", "bare"],
)
def test_the_bytes_of_messages(options, scanned, updated, deleted, dogs, changefeed):
    feed = changefeed(dogs, options)
    feed.catch_up()
    dogs.sql("UPDATE dogs SET name = 'Carla' WHERE id = 2; DELETE FROM dogs WHERE id = 2")
    feed.catch_up()
    assert [TIMESTAMP.sub("TS", line) for line in feed.out.lines()[1:]] == [
        scanned,
        updated,
        deleted,
    ]


@pytest.mark.servers("mariadb", "mysql-8.4")
def test_updated_is_the_commit_time_and_counts_within_a_transaction(dogs, changefeed):
    feed = changefeed(dogs, "updated")
    feed.catch_up()
    before = time.time_ns()
    dogs.sql("UPDATE dogs SET id = id + 10")
    after = time.time_ns()
    feed.catch_up()
    walls, logicals = zip(*(m["updated"].split(".") for m in feed.out.messages()[2:]), strict=True)
    assert feed.out.ids()[2:] == [1, 11, 2, 12]
    assert [int(logical) for logical in logicals] == [0, 1, 2, 3]
    assert len(set(walls)) == 1
    assert before - 10**9 <= int(walls[0]) <= after  # MariaDB logs whole seconds.


def test_a_position_is_a_cursor_for_what_follows_its_row(dogs, changefeed):
    first = changefeed(dogs, "position")
    first.catch_up()
    dogs.sql("INSERT INTO dogs VALUES (3, 'a'), (4, 'b'), (5, 'c')")
    first.catch_up()
    second = changefeed(dogs, f"cursor = '{first.out.messages()[2]['position']}'")
    second.catch_up()
    assert second.out.ids() == [4, 5]


@pytest.mark.parametrize(
    ("envelope", "marker"),
    [("wrapped", '{"resolved":"TS"}'), ("bare", '{"__crdb__":{"resolved":"TS"}}')],
)
def test_resolved_files_keep_coming_for_idle_tables(envelope, marker, dogs, changefeed):
    feed = changefeed(dogs, "resolved = '200ms'", f"envelope = '{envelope}'", "compression = gzip")
    process = feed.start()
    process.wait_for(lambda: len(feed.out.names()) >= 4, "three markers")
    process.stop()
    data, *markers = feed.out.files().items()
    assert topic_of(data[0]) == "dogs"
    assert {TIMESTAMP.sub("TS", contents.decode()) for _, contents in markers} == {marker}
    first, second, third = (float(TIMESTAMP.search(m.decode())[0]) for _, m in markers[:3])
    assert min(second - first, third - second) >= 0.2e9


def test_databases_wildcards_and_tables_created_later(dogs, changefeed):
    fill(dogs, "cats", 1)
    fill(dogs, "dolphins", 1)
    whole = changefeed(dogs, "exclude_tables = 'cats'", tables=f"DATABASE {dogs.name}")
    some = changefeed(dogs, "full_table_name", tables="dog*, cats")
    for feed in (whole, some):
        feed.catch_up()
    fill(dogs, "dogfish", 1)
    for feed in (whole, some):
        feed.catch_up()
    assert sorted(map(topic_of, whole.out.names())) == ["dogfish", "dogs", "dolphins"]
    assert sorted(map(topic_of, some.out.names())) == [
        f"{dogs.name}.{table}" for table in ("cats", "dogfish", "dogs")
    ]


def test_two_tables_of_one_name_need_full_table_name(dogs, changefeed):
    other = dogs.server.database()
    fill(other, "dogs", 1)
    feed = changefeed(dogs, tables=f"dogs, {other.name}.dogs")
    refused = feed.catch_up(expect=None)
    feed.options.append("full_table_name")
    feed.catch_up()
    other.drop()
    assert refused.returncode in (1, 2)
    assert_says(refused, "full_table_name")
    assert len(feed.out.lines()) == 3


def test_a_table_name_stays_inside_its_file_name(db, changefeed):
    fill(db, "`../a-b 100%é`", 1)
    feed = changefeed(db, tables="`../a-b 100%é`")
    feed.catch_up()
    (name,) = feed.out.names()
    assert name.endswith("-..%2Fa-b 100%25é-1.ndjson")


def test_csv(dogs, changefeed):
    names = ["a,b", 'say "hi"', "two\nlines", " lead", "", "é"]
    for number, name in enumerate([*names, None], start=3):
        dogs.sql("INSERT INTO dogs VALUES (%s, %s)", [number, name])
    feed = changefeed(dogs, "format = csv", "initial_scan = 'only'")
    feed.run()
    ((name, contents),) = feed.out.files().items()
    assert name.endswith("-dogs-1.csv")
    assert contents.startswith(b'1,Petee H\n2,Carl\n3,"a,b"\n')
    assert [name for _, name in csv.reader(io.StringIO(contents.decode()))][2:] == [*names, "NULL"]


@pytest.mark.parametrize(("codec", "extension"), [("gzip", ".gz"), ("zstd", ".zst")])
def test_compression(codec, extension, db, changefeed):
    fill(db, "dogs", 5000)
    plain, packed = changefeed(db), changefeed(db, f"compression = '{codec}'")
    plain.catch_up()
    packed.catch_up()
    assert packed.out.lines() == plain.out.lines()
    assert all(name.endswith(".ndjson" + extension) for name in packed.out.names())
    sizes = [sum(map(len, feed.out.files().values())) for feed in (plain, packed)]
    assert sizes[1] < sizes[0] / 2


def test_a_file_closes_with_the_line_that_passes_file_size(db, changefeed):
    fill(db, "dogs", 1000)
    feed = changefeed(db)
    feed.options = []
    feed.uri = feed.out.uri(file_size="10KB")
    feed.catch_up()
    *full, _ = files = feed.out.files().items()
    assert len(files) > 5
    for name, contents in full:
        assert len(contents) - len(lines_of(name, contents)[-1]) - 1 <= 10_000 < len(contents)
    assert feed.out.ids() == list(range(1, 1001))


@pytest.mark.parametrize(
    ("partition_format", "folders"),
    [("daily", r"\1-\2-\3/"), ("hourly", r"\1-\2-\3/\4/"), ("flat", "")],
)
def test_partition_format(partition_format, folders, dogs, changefeed):
    feed = changefeed(dogs, "resolved")
    feed.uri = feed.out.uri(partition_format=partition_format)
    feed.catch_up(env={"TZ": "JST-9"})
    assert feed.out.names()
    for parts in map(NAME.fullmatch, feed.out.names()):
        assert parts["partition"] == re.sub(r"(....)(..)(..)(..).*", folders, parts["time"])


def test_nodelocal_is_under_external_io_dir(dogs, changefeed, tmp_path):
    feed = changefeed(dogs, into=Folder(tmp_path / "io/a/b"))
    feed.uri = "nodelocal://1/a/b"
    feed.catch_up("--external-io-dir", tmp_path / "io")
    assert feed.out.ids() == [1, 2]


def test_rows_wait_for_min_checkpoint_frequency_but_not_past_a_stop(dogs, changefeed):
    feed = changefeed(dogs)
    feed.options = ["min_checkpoint_frequency = '1h'"]
    feed.uri = feed.out.uri(file_size=1)
    process = feed.follow(lines=2)  # A finished scan commits at once.
    add_dogs(dogs, 3)
    process.wait_for(feed.out.leftovers, "the row to be staged")
    assert feed.out.ids() == [1, 2]
    process.stop()
    assert (feed.out.ids(), feed.out.leftovers()) == ([1, 2, 3], [])


def test_scan_markers_bracket_each_table(dogs, changefeed):
    dogs.sql("CREATE TABLE bare (id INT PRIMARY KEY)")
    feed = changefeed(dogs, "scan_markers", tables="dogs, bare")
    feed.catch_up()
    for topic, count in [("dogs", 2), ("bare", 0)]:
        first, *rows, last = feed.out.lines(topic)
        assert json.loads(first) == {"scan": "begin", "topic": topic}
        assert json.loads(last) == {"scan": "end", "topic": topic}
        assert len(rows) == count


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("updatd", "did you mean updated?"),
        ("key_column = 'name'", "cannot be used with files"),
        ("format = 'csv'", "initial_scan = 'only'"),
        ("diff diff", "^"),
    ],
)
def test_a_wrong_statement_makes_nothing(option, words, dogs, changefeed):
    feed = changefeed(dogs, option)
    assert_says(feed.run(expect=2), words)
    assert not feed.store.exists()
    assert not feed.out.path.exists()
