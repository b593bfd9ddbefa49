"""Where a feed starts and ends, and how it resumes."""

import datetime
import json
import signal
import time

import pytest

from feed.changefeed import add_dogs, assert_says, fill
from feed.destinations import NAME
from harness import PASSWORD, wait_until

both_modes = pytest.mark.parametrize("mode", ["file", "gtid"])
one_server = pytest.mark.servers("mariadb")


def next_whole_second():
    """Waits for it, since MariaDB logs no finer."""
    second = int(time.time()) + 1
    wait_until(lambda: time.time() > second + 0.02)
    return second


def rfc3339(seconds):
    return datetime.datetime.fromtimestamp(seconds, datetime.UTC).isoformat()


@both_modes
def test_until_stops_at_the_coordinate_and_a_later_run_goes_on(mode, dogs, changefeed):
    feed = changefeed(dogs, f"coordinates = '{mode}'")
    feed.catch_up()
    add_dogs(dogs, 3)
    middle = dogs.server.coordinate(mode)
    add_dogs(dogs, 4)
    for _ in range(2):
        assert feed.run("--until", middle).stopped_at == middle
        assert feed.out.ids() == [1, 2, 3]
    feed.catch_up()
    assert feed.out.ids() == [1, 2, 3, 4]
    epochs = [int(NAME.fullmatch(name)["epoch"]) for name in feed.out.names()]
    assert epochs == sorted(set(epochs))


@one_server
def test_until_of_the_other_kind_is_refused(dogs, changefeed):
    changefeed(dogs, "coordinates = 'gtid'").run("--until", dogs.server.coordinate(), expect=2)


@both_modes
def test_a_cursor_starts_after_a_coordinate_without_a_scan(mode, dogs, changefeed):
    feed = changefeed(dogs, f"cursor = '{dogs.server.coordinate(mode)}'")
    for number in (3, 4):
        add_dogs(dogs, number)
        feed.catch_up()
    assert feed.out.ids() == [3, 4]


def test_a_cursor_and_an_end_may_be_times(dogs, changefeed):
    start = next_whole_second()
    add_dogs(dogs, 3)
    dogs.server.rotate()
    add_dogs(dogs, 4)
    end = next_whole_second()
    add_dogs(dogs, 5)
    feed = changefeed(dogs, f"cursor = '{rfc3339(start)}'", f"end_time = '{end * 10**9}.{0:010}'")
    for _ in range(2):
        feed.run()
        # MariaDB does not log when the first insert ended.
        assert feed.out.ids() == ([1, 2, 3, 4] if dogs.server.is_mariadb else [3, 4])


def test_an_end_time_comes_on_an_idle_server_too(dogs, changefeed):
    end = time.time() + 1
    feed = changefeed(dogs, f"end_time = '{rfc3339(end)}'")
    feed.run()
    assert time.time() >= end
    assert feed.out.ids() == [1, 2]


@both_modes
def test_a_stored_high_water_mark_is_an_exact_cursor(mode, dogs, changefeed):
    first = changefeed(dogs, "resolved", f"coordinates = '{mode}'")
    first.catch_up()
    add_dogs(dogs, 3)
    first.catch_up()
    add_dogs(dogs, 4)  # Most likely within the same second.
    high_water = json.loads(first.out.read(first.out.names()[-1]))["resolved"]
    second = changefeed(dogs, f"cursor = '{high_water}'", f"coordinates = '{mode}'")
    second.store = first.store
    second.catch_up()
    assert second.out.ids() == [4]


@one_server
def test_a_cursor_with_a_scan_reads_the_present_too(dogs, changefeed):
    feed = changefeed(dogs, f"cursor = '{dogs.server.coordinate()}'", "initial_scan = 'yes'")
    dogs.sql("UPDATE dogs SET name = 'a' WHERE id = 1; UPDATE dogs SET name = 'b' WHERE id = 1")
    feed.catch_up()
    names = [row["name"] for row in feed.out.rows()]
    assert names.count("Carl") == 1
    assert [name for name in names if name != "Carl"] in (["a", "b"], ["a", "b", "b"])


@one_server
def test_without_a_scan_the_start_is_kept_though_nothing_was_delivered(dogs, changefeed):
    feed = changefeed(dogs, "initial_scan = 'no'")
    feed.start().wait_for_stderr("streaming from").kill()
    add_dogs(dogs, 3)
    feed.catch_up()
    assert feed.out.ids() == [3]


def test_a_scan_only_ends_by_itself_and_stays_done(dogs, changefeed):
    feed = changefeed(dogs, "initial_scan = 'only'")
    assert_says(feed.run(), f"scanned {dogs.name}.dogs: 2 rows")
    add_dogs(dogs, 3)
    feed.run()
    assert feed.out.ids() == [1, 2]


@pytest.mark.parametrize("scan", ["yes", "only"])
@one_server
def test_a_killed_scan_resumes_where_it_was(scan, db, changefeed):
    fill(db, "dogs", 3000)
    feed = changefeed(db, f"initial_scan = '{scan}'", "scan_rate = 200")
    feed.follow(lines=1).kill()
    assert len(feed.out.ids()) < 3000
    feed.options.pop()
    feed.run(*(["--until", "now"] if scan == "yes" else []))
    assert sorted(feed.out.ids()) == list(range(1, 3001))


@one_server
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_it_cleanly(how, dogs, changefeed):
    feed = changefeed(dogs)
    assert feed.follow(lines=2).stop(how).stopped_at == dogs.server.coordinate()


@one_server
def test_a_second_process_is_refused_and_disturbs_nothing(dogs, changefeed):
    feed = changefeed(dogs)
    first = feed.follow(lines=2)
    assert_says(feed.run(expect=1), "is in use")
    add_dogs(dogs, 3)
    feed.wait_for_lines(first, 3).stop()
    assert feed.out.ids() == [1, 2, 3]


@one_server
def test_it_resumes_as_another_user_and_in_another_spelling(dogs, changefeed):
    feed = changefeed(dogs, "updated")
    feed.catch_up()
    user = f"user_of_{dogs.name}"
    dogs.sql(f"CREATE USER {user} IDENTIFIED BY '{PASSWORD}2'")
    dogs.sql(f"GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO {user}")
    add_dogs(dogs, 3)
    feed.source = dogs.server.url(user=user, password=PASSWORD + "2")
    feed.tables, feed.uri = f"`{dogs.name}`.`dogs`", feed.uri + "/?file_size=1MB"
    feed.options = ["envelope = wrapped", "UPDATED"]
    feed.catch_up()
    dogs.sql(f"DROP USER {user}")
    assert feed.out.ids() == [1, 2, 3]


@one_server
def test_an_option_that_shapes_messages_cannot_change(dogs, changefeed):
    feed = changefeed(dogs)
    feed.catch_up()
    add_dogs(dogs, 3)
    feed.options.append("diff")
    refused = feed.catch_up(expect=None)
    assert refused.returncode in (1, 2)
    assert_says(refused, "diff", "fix:")
    feed.options.pop()
    feed.catch_up()
    assert feed.out.ids() == [1, 2, 3]


@one_server
def test_an_absent_source_fails_a_new_feed_and_is_awaited_by_an_old(dogs, changefeed, proxy_to):
    proxy = proxy_to(dogs.server.port)
    feed = changefeed(dogs)
    feed.source = dogs.url(port=proxy.port)
    proxy.refuse()
    feed.run(expect=1)
    proxy.restore()
    feed.catch_up()
    proxy.refuse()
    add_dogs(dogs, 3)
    process = feed.start().wait_for_stderr("trying again", count=2)
    proxy.restore()
    feed.wait_for_lines(process, 3).stop()
    assert feed.out.ids() == [1, 2, 3]


@one_server
def test_a_missing_table_is_refused(dogs, changefeed):
    feed = changefeed(dogs, tables="dogs, dgos")
    assert_says(feed.catch_up(expect=1), "dgos")
    assert not feed.out.names()


@one_server
@pytest.mark.parametrize(
    "damage",
    [
        lambda _: b"",
        lambda data: b"x" * len(data),
        lambda data: data.replace(b"binlog.", b"binlog,"),
    ],
    ids=["emptied", "overwritten", "one byte"],
)
def test_a_corrupt_store_is_refused_until_it_is_restored(damage, dogs, changefeed):
    feed = changefeed(dogs)
    feed.catch_up()
    add_dogs(dogs, 3)
    whole = feed.store.read_bytes()
    feed.store.write_bytes(damage(whole))
    assert_says(feed.catch_up(expect=1), "is corrupt", "fix: restore it from a copy")
    assert feed.store.read_bytes() == damage(whole)
    feed.store.write_bytes(whole)
    feed.catch_up()
    assert feed.out.ids() == [1, 2, 3]


@one_server
def test_a_cursor_inside_a_stored_transaction_repeats_it(dogs, changefeed):
    first = changefeed(dogs, "updated")
    first.catch_up()
    dogs.sql("INSERT INTO dogs VALUES (3, 'a'), (4, 'b'), (5, 'c')")
    first.catch_up()
    second = changefeed(dogs, f"cursor = '{first.out.messages()[2]['updated']}'")
    second.store = first.store
    second.catch_up()
    assert second.out.ids()[-2:] == [4, 5]


@one_server
def test_a_high_water_mark_from_another_server_is_only_a_time(dogs, changefeed, fresh_server):
    other = fresh_server("--server-id=2").database(dogs.name)
    other.sql("CREATE TABLE dogs (id INT PRIMARY KEY, name TEXT)")
    first = changefeed(dogs, "resolved")
    first.catch_up()
    add_dogs(other, 3, 4)
    high_water = json.loads(first.out.read(first.out.names()[-1]))["resolved"]
    second = changefeed(other, f"cursor = '{high_water}'")
    second.store = first.store
    assert_says(second.catch_up(), "another server")
    assert second.out.ids() == [3, 4]


@one_server
def test_a_made_up_time_on_another_table_does_not_end_it(dogs, changefeed):
    feed = changefeed(dogs, f"end_time = '{rfc3339(time.time() + 3600)}'")
    process = feed.follow(lines=2)
    dogs.session().sql("SET timestamp = 2100000000; CREATE TABLE other SELECT 1 AS id")
    add_dogs(dogs, 3)
    feed.wait_for_lines(process, 3).stop()


@one_server
def test_resolved_goes_on_after_a_made_up_time(dogs, changefeed):
    feed = changefeed(dogs, "resolved = '50ms'")
    process = feed.follow(lines=2)
    dogs.session().sql("SET timestamp = 2100000000; INSERT INTO dogs VALUES (3, 'a')")
    process.wait_for(lambda: sum(name.startswith("2036") for name in feed.out.names()) > 3)
