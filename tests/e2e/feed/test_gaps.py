"""No silent gap: what pauses a feed, and the ways on."""

import functools
import resource
import shutil

import pytest

from feed.changefeed import DOGS, add_dogs, assert_pauses, assert_says

both_modes = pytest.mark.parametrize("mode", ["file", "gtid"])
one_server = pytest.mark.servers("mariadb")


@pytest.fixture
def purged(mode, dogs, changefeed, tmp_path):
    """A feed that has dogs 1 and 2. Dog 3 is only in `archive`, and dog 4 in the server's log."""
    feed = changefeed(dogs, f"coordinates = '{mode}'", "scan_markers")
    dogs.server.rotate()
    feed.catch_up()
    add_dogs(dogs, 3)
    dogs.server.rotate()
    dogs.sql("DELETE FROM dogs WHERE id = 1")
    dogs.server.rotate()
    feed.archive = tmp_path / "archive"
    feed.archive.mkdir()
    for path in dogs.server.binlogs()[-3:-1]:
        shutil.copy(path, feed.archive)
    dogs.server.purge(dogs.server.binlogs()[-1])
    add_dogs(dogs, 4)
    assert_pauses(feed, "purged")
    assert feed.out.ids() == [1, 2]
    return feed


@both_modes
def test_a_rescan_after_a_purge(purged, dogs):
    assert purged.catch_up("--rescan").warnings, "it must say that deleted rows stay"
    add_dogs(dogs, 5)
    purged.catch_up()
    story = [message.get("scan") or message["key"][0] for message in purged.out.messages()]
    assert story == ["begin", 1, 2, "end", "begin", 2, 3, 4, "end", 5]
    assert len(purged.decisions()) == 1


@both_modes
def test_skipping_a_purge_loses_only_what_was_purged(purged):
    purged.catch_up("--skip")
    assert purged.out.ids() == [1, 2, 4]
    (decision,) = purged.decisions()
    assert "purged" in decision


@both_modes
def test_catching_up_from_an_archive(purged, dogs):
    process = purged.follow(7, "--archive", purged.archive)
    add_dogs(dogs, 5)
    purged.wait_for_lines(process, 8).stop()
    add_dogs(dogs, 6)
    purged.catch_up()
    assert purged.out.ids() == [1, 2, 3, 1, 4, 5, 6]


@both_modes
@pytest.mark.parametrize("missing", [0, 1])
def test_an_archive_with_a_hole_is_still_a_gap(missing, purged):
    sorted(purged.archive.iterdir())[missing].unlink()
    purged.catch_up("--archive", purged.archive, expect=3)
    assert 4 not in purged.out.ids()


@both_modes
def test_a_quiet_feed_keeps_up_with_the_log(mode, dogs, changefeed):
    feed = changefeed(dogs, f"coordinates = '{mode}'")
    process = feed.follow(lines=2)
    dogs.server.rotate()
    dogs.sql("CREATE TABLE other (id INT PRIMARY KEY)")
    dogs.server.purge()
    dogs.sql("INSERT INTO other VALUES (1)")
    newest = dogs.server.coordinate(mode).partition(":" if mode == "file" else "\n")[0]
    process.wait_for(lambda: newest.encode() in feed.checkpoint(), "an idle checkpoint")
    process.kill()
    add_dogs(dogs, 3)
    feed.catch_up()
    assert feed.out.ids() == [1, 2, 3]


def test_another_server_under_a_file_coordinate(dogs, changefeed, fresh_server):
    feed = changefeed(dogs)
    feed.catch_up()
    other = fresh_server("--server-id=2").database(dogs.name)
    other.sql(DOGS)
    add_dogs(other, 3)
    feed.source = other.url()
    assert_says(feed.catch_up(expect=3), "the feed is paused", "server", "--rescan")
    assert feed.out.ids() == [1, 2]
    feed.catch_up("--rescan")
    add_dogs(other, 4)
    feed.catch_up()
    assert feed.out.ids() == [1, 2, 1, 2, 3, 4]


ROWLESS = {
    "truncate": ("TRUNCATE dogs", "TRUNCATE"),
    "partition": ("ALTER TABLE dogs TRUNCATE PARTITION p0", "PARTITION"),
    "drop": ("DROP TABLE dogs; CREATE TABLE dogs (id INT PRIMARY KEY, name TEXT)", "DROP"),
    "statement": (
        "SET binlog_format = STATEMENT; DELETE FROM dogs WHERE name <> 'private';"
        " SET binlog_format = ROW",
        "binlog_format",
    ),
}


def run_rowless(dogs, feed, what):
    """Between dogs 3 and 4."""
    dogs.sql("ALTER TABLE dogs PARTITION BY HASH (id) PARTITIONS 1")
    feed.catch_up()
    add_dogs(dogs, 3)
    dogs.sql(ROWLESS[what][0])
    add_dogs(dogs, 4)


@pytest.mark.parametrize("what", ROWLESS)
def test_a_change_without_rows_pauses_and_can_be_skipped(what, dogs, changefeed):
    feed = changefeed(dogs)
    run_rowless(dogs, feed, what)
    assert_pauses(feed, f"{dogs.name}.dogs", ROWLESS[what][1])
    assert feed.out.ids() == [1, 2, 3]
    assert "private" not in feed.catch_up("--skip").stderr
    assert feed.out.ids() == [1, 2, 3, 4]
    assert len(feed.decisions()) == 1


def test_a_rescan_after_statement_format_dml(dogs, changefeed):
    feed = changefeed(dogs)
    feed.catch_up()
    dogs.sql("SET binlog_format = STATEMENT; UPDATE dogs SET name = 'x'; SET binlog_format = ROW")
    assert_pauses(feed)
    feed.catch_up("--rescan")
    assert [row["name"] for row in feed.out.rows()] == ["Petee H", "Carl", "x", "x"]


@one_server
def test_a_skip_answers_one_thing_only(dogs, changefeed):
    feed = changefeed(dogs)
    run_rowless(dogs, feed, "truncate")
    dogs.sql("TRUNCATE dogs")
    add_dogs(dogs, 5)
    assert_pauses(feed)
    feed.catch_up("--skip", expect=3)
    assert feed.out.ids() == [1, 2, 3, 4]
    feed.catch_up("--skip")
    assert feed.out.ids() == [1, 2, 3, 4, 5]


@one_server
def test_a_skip_given_in_advance_skips_nothing(dogs, changefeed):
    feed = changefeed(dogs)
    run_rowless(dogs, feed, "truncate")
    assert feed.catch_up("--skip", expect=None).returncode != 0
    assert 4 not in feed.out.ids()


@one_server
@pytest.mark.parametrize(("what", "status"), [("truncate", 0), ("partition", 0), ("drop", 3)])
def test_on_truncate_skip(what, status, dogs, changefeed):
    feed = changefeed(dogs, "on_truncate = 'skip'")
    run_rowless(dogs, feed, what)
    feed.catch_up(expect=status)
    assert feed.out.ids() == ([1, 2, 3] if status else [1, 2, 3, 4])


@one_server
def test_on_truncate_gap(dogs, changefeed):
    feed = changefeed(dogs, "on_truncate = 'gap'")
    run_rowless(dogs, feed, "truncate")
    feed.catch_up()
    assert feed.out.ids() == [1, 2, 3, 4]
    assert feed.out.lines()[3] == '{"gap": "truncate", "topic": "dogs"}'


@one_server
def test_with_ddl_a_truncate_is_delivered_instead(dogs, changefeed):
    feed = changefeed(dogs, "ddl")
    run_rowless(dogs, feed, "truncate")
    feed.catch_up()
    assert feed.out.ids() == [1, 2, 3, 4]
    assert feed.out.lines()[3] == '{"ddl": "TRUNCATE dogs", "topic": "dogs"}'


def test_other_tables_never_pause_it(dogs, changefeed):
    feed = changefeed(dogs)
    feed.catch_up()
    dogs.sql("CREATE TABLE cats (id INT PRIMARY KEY); TRUNCATE cats; DROP TABLE cats")
    add_dogs(dogs, 3)
    feed.catch_up()
    assert feed.out.ids() == [1, 2, 3]


def test_an_xa_commit_of_rows_from_before_the_cursor(dogs, changefeed):
    session = dogs.session()
    session.sql("XA START 'x'; INSERT INTO dogs VALUES (3, 'a'); XA END 'x'; XA PREPARE 'x'")
    dogs.server.rotate()  # A new feed reads its first file from the head, and would find them.
    feed = changefeed(dogs, f"cursor = '{dogs.server.coordinate()}'")
    session.sql("XA COMMIT 'x'")
    assert_pauses(feed, "XA")
    feed.catch_up("--rescan")
    assert feed.out.ids() == [1, 2, 3]


@one_server
@pytest.mark.parametrize(("on_error", "status"), [("pause", 3), ("fail", 1)])
def test_on_error(on_error, status, dogs, changefeed):
    feed = changefeed(dogs, f"on_error = '{on_error}'")
    feed.catch_up()
    add_dogs(dogs, 3)
    dogs.sql("SET binlog_row_image = MINIMAL; UPDATE dogs SET name = 'x'")
    for _ in range(2):
        assert_says(feed.catch_up(expect=status), "binlog_row_image", "fix:")
    assert {"x"}.isdisjoint(row["name"] for row in feed.out.rows())


@one_server
def test_an_answer_for_one_table_does_not_pass_another_in_that_transaction(dogs, changefeed):
    dogs.sql("CREATE TABLE pups LIKE dogs; INSERT INTO pups VALUES (7, 'a')")
    feed = changefeed(dogs, tables="dogs, pups")
    feed.catch_up()
    dogs.session().sql("""
        SET binlog_row_image = MINIMAL;
        BEGIN; UPDATE dogs SET name = 'x'; UPDATE pups SET name = 'x'; COMMIT""")
    assert_pauses(feed, f"{dogs.name}.dogs")
    assert_says(feed.catch_up("--rescan", expect=3), f"paused: {dogs.name}.pups")
    feed.catch_up("--rescan")
    assert [row["name"] for row in feed.out.rows()].count("x") == 3
    assert len(feed.decisions()) == 2


@one_server
def test_a_skip_back_on_the_right_server_skips_nothing(dogs, changefeed, fresh_server):
    feed = changefeed(dogs)
    feed.catch_up()
    add_dogs(dogs, 3)
    feed.source = fresh_server("--server-id=2").database(dogs.name).url()
    feed.catch_up(expect=3)
    feed.source = dogs.url()
    feed.catch_up("--skip")
    assert (feed.out.ids(), feed.decisions()) == ([1, 2, 3], [])


@one_server
def test_running_out_of_memory_loses_no_row(dogs, changefeed):
    dogs.sql("ALTER TABLE dogs MODIFY name LONGBLOB")
    feed = changefeed(dogs)
    feed.catch_up()
    dogs.sql("INSERT INTO dogs VALUES (3, ''), (4, REPEAT('x', 40000000)), (5, '')")
    limit = functools.partial(resource.setrlimit, resource.RLIMIT_DATA, (150_000_000,) * 2)
    feed.catch_up(preexec_fn=limit, expect=1)
    feed.catch_up()
    assert feed.out.ids() == [1, 2, 3, 4, 5]
