"""The cases that every kind of sink passes. Each names the promise that it holds the sink to."""

import pytest

from contract.kills import in_mid_scan, kill_at
from contract.sinks import SINKS, case, each_sink
from harness import PASSWORD
from judge.evidence import parse_timestamp

pytestmark = [pytest.mark.servers("mariadb"), pytest.mark.default_settings]


@each_sink()
def test_an_unreachable_destination_fails_a_new_feed(feed, sink, ledger, closed_port):
    """Secrets stay in: the fixtures look for the password in the output and in the store."""
    ledger.create("t")
    feed.uri, place = sink.unreachable(closed_port)
    feed.catch_up(expect=1).assert_error(place)


@each_sink()
def test_a_scan_and_changes_of_each_kind_give_the_sources_table(feed, sink, ledger):
    """Right or stopped."""
    ledger.create("t", "u", rows=5)
    feed.catch_up()
    ledger.assert_delivered(sink)
    ledger.churn("t")
    ledger.churn("u")
    feed.catch_up()
    ledger.assert_delivered(sink)


@each_sink()
def test_a_key_that_changes_often_keeps_its_order(feed, sink, ledger):
    """Exactly once: no key goes back to an older version, within a commit or across them."""
    ledger.create("t", rows=4)
    keys = list(ledger.rows("t"))
    process = feed.start()
    ledger.await_all(process, sink)
    for _ in range(3):
        for key in keys * 25:
            ledger.update("t", key)
        ledger.await_all(process, sink)
    process.stop()
    ledger.assert_delivered(sink)


@each_sink()
def test_an_excluded_column_reaches_no_sink(feed, sink, ledger):
    """Secrets stay in."""
    ledger.create("t", rows=3)
    ledger.db.sql(f"ALTER TABLE t ADD pin VARCHAR(40); UPDATE t SET pin = '{PASSWORD}'")
    feed.options.append("exclude_columns = 't.pin'")
    feed.catch_up()
    ledger.churn("t")
    feed.catch_up()
    ledger.assert_delivered(sink)
    assert PASSWORD.encode() not in sink.everything()


@each_sink()
def test_kills_at_each_step_of_a_scans_commits_lose_and_repeat_nothing(feed, sink, ledger):
    """Exactly once."""
    ledger.create("t", rows=300)
    with in_mid_scan(feed, "t"):
        for points in sink.crash_points:
            for point in points:
                kill_at(feed, point)
    feed.catch_up()
    ledger.assert_delivered(sink, after_kills=True)


@pytest.mark.parametrize(
    ("sink", "points"),
    [case(kind, points) for kind in SINKS for points in kind.crash_points],
    indirect=["sink"],
)
def test_a_kill_in_a_commit_of_changes_loses_and_repeats_nothing(feed, sink, ledger, points):
    """Exactly once."""
    ledger.create("t", "u")
    feed.catch_up()
    for point in points:
        ledger.churn("t")
        ledger.churn("u")
        kill_at(feed, point)
    feed.catch_up()
    ledger.assert_delivered(sink, after_kills=True)


@each_sink()
def test_a_second_run_delivers_nothing_again(feed, sink, ledger):
    """Exactly once, which after a clean stop holds for a webhook too."""
    ledger.create("t", rows=3)
    feed.catch_up()
    ledger.churn("t")
    feed.catch_up()
    before = sink.lanes()
    feed.catch_up()
    assert sink.lanes() == before
    ledger.assert_delivered(sink)


@each_sink()
def test_an_option_of_another_sink_is_refused(feed, sink, ledger):
    """Right or stopped: an option is never ignored."""
    ledger.create("t")
    foreign = {option for kind in SINKS for option in kind.options} - {*sink.options}
    for option in sorted(foreign) + ([] if sink.has_resolved else ["resolved"]):
        feed.options = [option]
        feed.catch_up(expect=2).assert_error(option.split()[0])
    assert not sink.history()


@each_sink(kind for kind in SINKS if kind.has_resolved)
def test_no_change_follows_a_resolved_that_covers_it(feed, sink, ledger):
    """Resolved, across a restart too."""

    def is_all_resolved():
        return all("resolved" in lane[-1][1] for lane in sink.lanes())

    ledger.create("t", "u")
    feed.options += ["updated", "resolved = '100ms'"]
    for _ in range(2):
        process = feed.start()
        ledger.await_all(process, sink)
        ledger.churn("t")
        ledger.churn("u")
        ledger.await_all(process, sink)
        process.wait_for(is_all_resolved, "resolved after the last change")
        process.stop()
    ledger.assert_delivered(sink)
    for lane in sink.lanes():
        resolved = []
        for _, message in lane:
            if "resolved" in message:
                resolved.append(parse_timestamp(message["resolved"]))
            else:
                assert all(time < parse_timestamp(message["updated"]) for time in resolved)
        assert resolved
        assert resolved == sorted(resolved)
