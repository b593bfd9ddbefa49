"""A new feed does not repeat what another has written to a folder or to S3."""

import shutil
import signal
import time

import pytest

from feed.changefeed import add_dogs, fill
from feed.destinations import Folder, Prefix
from harness import wait_until
from harness.http_proxy import s3_error
from serve.jobs import Job

pytestmark = [pytest.mark.servers("mariadb"), pytest.mark.default_settings]


@pytest.fixture(params=["folder", "s3"])
def out(request, tmp_path):
    return request.getfixturevalue("prefix") if request.param == "s3" else Folder(tmp_path / "out")


def assert_refused(feed, *causes):
    before = feed.out.files()
    run = feed.catch_up(expect=1).assert_error("twice", *causes, fix="WITH reuse_sink")
    assert feed.out.files() == before
    return run


def test_the_same_statement_with_another_store_is_refused(changefeed, dogs, out):
    first, second = changefeed(dogs, into=out), changefeed(dogs, into=out)
    first.catch_up()
    add_dogs(dogs, 3)
    assert_refused(second, out.names()[0]).assert_error(fix="--store")
    first.catch_up()
    assert out.ids() == [1, 2, 3]

    second.options.append("reuse_sink")
    second.catch_up()
    second.options.pop()  # Only its start needed that.
    add_dogs(dogs, 4)
    second.catch_up()
    assert out.ids() == [1, 2, 3, 1, 2, 3, 4]


def test_a_feed_with_a_cursor_goes_on_after_the_last_name_of_another(changefeed, dogs, out):
    cursor = changefeed(dogs, "resolved", into=out).catch_up().stopped_at
    last = out.names()[-1]
    add_dogs(dogs, 3)
    changefeed(dogs, f"cursor = '{cursor}'", into=out).catch_up()
    assert out.ids() == [1, 2, 3]
    assert out.data_names()[-1] > last


def test_a_replay_that_ends_before_the_last_name_keeps_its_times(changefeed, dogs):
    cursor = dogs.server.coordinate()
    add_dogs(dogs, 3)
    end = int(dogs.value("SELECT UNIX_TIMESTAMP()")) + 1
    wait_until(lambda: time.time() > end, "the end time")
    first = changefeed(dogs)
    first.catch_up()
    changefeed(dogs, f"cursor = '{cursor}'", f"end_time = '{end * 10**9}'", into=first.out).run()
    assert first.out.ids() == [3, 1, 2, 3]


def test_wildcards_full_names_and_partitions_hide_nothing(changefeed, dogs, out):
    first = changefeed(dogs, "full_table_name", "compression = 'gzip'", into=out)
    first.uri = out.uri(partition_format="hourly")
    first.catch_up()
    assert_refused(changefeed(dogs, into=out, tables=f"DATABASE {dogs.name}"), "dogs-1")


def test_feeds_of_other_tables_may_share_a_destination(changefeed, dogs, out):
    fill(dogs, "cats", 1)
    changefeed(dogs, "resolved", into=out).catch_up()
    rest = changefeed(dogs, "exclude_tables = 'dogs'", into=out, tables=f"DATABASE {dogs.name}")
    rest.catch_up()
    assert (out.ids("dogs"), out.ids("cats")) == ([1, 2], [1])


def test_output_counts_once_it_is_staged(changefeed, dogs, out):
    fill(dogs, "cats", 1)
    first = changefeed(dogs, into=out)
    first.catch_up(env={"TAILRACE_CRASH_AT": "after-checkpoint"}, expect=-signal.SIGKILL)
    assert not out.names()
    assert_refused(changefeed(dogs, into=out), "staged")
    changefeed(dogs, into=out, tables="TABLE cats").catch_up()
    first.catch_up()
    assert (out.ids("dogs"), out.ids("cats")) == ([1, 2], [1])


def test_a_feed_that_was_killed_before_its_first_file_goes_on(changefeed, dogs, out):
    feed = changefeed(dogs, into=out)
    feed.catch_up(env={"TAILRACE_CRASH_AT": "file-staged"}, expect=-signal.SIGKILL)
    assert out.leftovers()
    feed.catch_up()
    assert out.ids() == [1, 2]


def test_binlog_files_are_not_delivered_twice_either(changefeed, db, tmp_path):
    db.sql("CREATE TABLE dogs (id INT PRIMARY KEY, name TEXT)")
    server = db.server
    server.sql("SET GLOBAL binlog_row_metadata = 'FULL'")
    try:
        binlog = server.rotate()
        add_dogs(db, 1)
        server.rotate()
    finally:
        server.sql("SET GLOBAL binlog_row_metadata = DEFAULT")
    out = Folder(tmp_path / "out")
    feeds = [
        changefeed(db, "initial_scan = 'no'", into=out, tables=f"TABLE {db.name}.{tables}")
        for tables in ("dogs", "dogs", "*")
    ]
    for feed in feeds:
        feed.source = binlog
    feeds[0].catch_up()
    assert out.ids() == [1]
    assert_refused(feeds[1])
    assert_refused(feeds[2])


def test_a_store_knows_of_output_that_a_consumer_has_taken(changefeed, dogs):
    fill(dogs, "cats", 1)
    feed = changefeed(dogs)
    feed.catch_up()
    shutil.rmtree(feed.out.path)
    feed.tables = "TABLE cats, dogs"
    assert_refused(feed, f"{dogs.name}.dogs")


def test_the_search_of_a_bucket_turns_pages_and_skips_other_folders(
    changefeed, dogs, prefix, s3_proxy
):
    feed = changefeed(dogs, into=prefix)
    feed.uri = prefix.uri(port=s3_proxy.port, partition_format="flat")
    changefeed(dogs, into=Prefix(prefix.bucket, "feed/2023")).catch_up()
    changefeed(dogs, into=Prefix(prefix.bucket, "feed2")).catch_up()
    fill(dogs, "cats", 1100)
    cats = changefeed(dogs, into=prefix, tables="TABLE cats")
    cats.uri = prefix.uri(file_size=1, partition_format="flat")
    cats.catch_up()
    feed.catch_up()
    assert any("continuation-token" in request.target for request in s3_proxy.requests)
    assert sum("list-type" in request.target for request in s3_proxy.requests) == 3
    changefeed(dogs, into=prefix).catch_up(expect=1).assert_error("-dogs-1.ndjson")


def test_a_key_that_may_not_list_is_told_what_it_needs(changefeed, dogs, prefix, s3_proxy):
    s3_proxy.intercept = lambda request, forward: (
        s3_error(403, "AccessDenied") if "list-type" in request.target else forward()
    )
    feed = changefeed(dogs, into=prefix)
    feed.uri = prefix.uri(port=s3_proxy.port)
    feed.catch_up(expect=1).assert_error("cannot list", fix="s3:ListBucket")
    feed.options.append("reuse_sink")
    feed.catch_up()
    assert prefix.ids() == [1, 2]


def test_a_server_refuses_the_destination_of_a_live_or_an_ended_job(serve, dogs):
    serving = serve(dogs.url())
    again = "CREATE CHANGEFEED FOR TABLE dogs INTO 'nodelocal://1/out'"
    job = Job(serving, "dogs", "initial_scan = 'no'")
    assert f"job {job.id} writes it" in serving.refusal(again)
    add_dogs(dogs, 3)
    job.wait_for_ids([3])
    job.do("CANCEL JOB {}")
    assert job.out.names()[0] in serving.refusal(again)
    assert len(serving.jobs()) == 1
    Job(serving, "dogs", "reuse_sink").wait_for_ids([3, 1, 2, 3])
