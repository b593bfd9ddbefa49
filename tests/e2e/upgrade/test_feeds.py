"""Feeds of `run`, `serve` and a cluster, before the judge. TAILRACE_SEED=N tries other writes."""

import contextlib
import functools
import signal

import pytest

from feed.changefeed import Changefeed
from feed.destinations import Folder
from harness import DEFAULT_SETTINGS, wait_until
from harness.etcd import Etcd
from judge.cluster import Cluster
from judge.promises import assert_kept
from judge.test_trials import HOSTS, SEED, SINKS, SLOW_SCAN_RATE
from judge.trial import Trial

MARIADB, MYSQL = ("mariadb", "gtid"), ("mysql-8.4", "file")
# A webhook's crash points would strike the commit of the start, which holds no rows.
UNANSWERED = "unanswered request"

USUAL = [
    ("run", "file", MARIADB, "scan", "after-first-publish"),
    ("run", "file", MYSQL, "stream", "before-checkpoint"),
    ("run", "s3", MARIADB, "scan", "file-staged"),
    ("run", "s3", MARIADB, "stream", "after-checkpoint"),
    ("run", "kafka", MARIADB, "scan", "before-checkpoint"),
    ("run", "kafka", MARIADB, "stream", "after-checkpoint"),
    ("run", "webhook", MARIADB, "scan", UNANSWERED),
    ("run", "webhook", MARIADB, "stream", UNANSWERED),
    ("serve", "file", MYSQL, "scan", "after-checkpoint"),
    ("serve", "file", MARIADB, "stream", "after-publish"),
    ("cluster", "file", MARIADB, "scan", "before-checkpoint"),
    ("cluster", "file", MARIADB, "stream", "after-checkpoint"),
]
# A server's other job writes files, and could be the first to reach a crash point.
EVERY = [
    (host, sink, server, phase, point)
    for host, sink in [("run", "file"), ("run", "s3"), ("run", "kafka"), ("serve", "file")]
    for server, phase in [(MYSQL, "scan"), (MARIADB, "stream")]
    for point in sorted({run[0] for run in SINKS[sink].crash_points})
]


def _case(host, sink, server, phase, point):
    marks = [] if (host, sink, server, phase, point) in USUAL else [pytest.mark.long]
    return pytest.param(host, sink, *server, phase, point, marks=marks)


@contextlib.contextmanager
def _trial(tailrace, host, sink, kind, mode, seed):
    with contextlib.ExitStack() as stack:
        if host == "cluster":
            host_type = functools.partial(Cluster, etcd=stack.enter_context(Etcd()))
            host_type.feed_count = Cluster.feed_count
        else:
            host_type = HOSTS[host]
        into = SINKS[sink](tailrace.folder, seed)
        how = {"host": host_type, "server_options": [DEFAULT_SETTINGS]}
        yield stack.enter_context(Trial(tailrace, kind, mode, into, seed, **how))


def _await_rows(trial):
    trial.poll()
    seen = len(trial.messages)
    trial.wait_for(lambda: any(message.key for message in trial.messages[seen:]), "more rows")


def _finish_the_scan(trial):
    trial.host.unset("scan_rate")
    trial.wait_for(lambda: not any(feed.unscanned for feed in trial.feeds), "the end of the scan")


def _await_scanned_rows(trial):
    def has_some():
        return any(m.after and m.after.stamp == 0 and not m.before for m in trial.messages)

    trial.wait_for(has_some, "scanned rows")


def _kill_in_a_commit(trial, point):
    if point == UNANSWERED:
        with trial.sink.unanswered():
            _await_rows(trial)
            trial.kill()
        return
    is_cluster = isinstance(trial.host, Cluster)
    for process in [node.process for node in trial.host.nodes.live] if is_cluster else []:
        process.kill()
    trial.process.kill()
    # So that the next commit has rows of each table.
    with trial.writers.paused():
        writer = trial.own_writer
        wait_until(lambda: writer.attempt(lambda: writer.sweep(every=50)), "a sweep")
    if is_cluster:
        trial.process = trial.host.nodes.add({"TAILRACE_CRASH_AT": point}).process
    else:
        trial.start(crash_at=point)
    trial.await_death()


@pytest.mark.parametrize(
    ("host", "sink", "kind", "mode", "phase", "point"),
    [_case(*case) for case in dict.fromkeys(USUAL + EVERY)],
)
def test_todays_program_finishes_a_feed(tailrace, released, host, sink, kind, mode, phase, point):
    print("TAILRACE_SEED =", SEED)
    with _trial(tailrace, host, sink, kind, mode, f"{SEED} {sink} {phase} {point}") as trial:
        trial.feeds[0].options["scan_rate"] = SLOW_SCAN_RATE
        with released():
            trial.start()
            _await_scanned_rows(trial)
        with trial.writers:
            with released():
                if phase == "stream":
                    _finish_the_scan(trial)
                _await_rows(trial)
                _kill_in_a_commit(trial, point)
            assert trial.is_scanning == (phase == "scan")
            trial.start()
            _await_rows(trial)
            if phase == "scan":
                _finish_the_scan(trial)
            _await_rows(trial)
        trial.finish()
        assert_kept(trial.breaches())
        assert point != UNANSWERED or trial.sink.repeats


@pytest.mark.servers("mariadb")
@pytest.mark.default_settings
@pytest.mark.parametrize("place", ["folder", "s3"])
@pytest.mark.parametrize("point", ["after-checkpoint", "after-publish"])
def test_a_new_feed_does_not_repeat_a_releases_files(
    tailrace, released, dogs, prefix, place, point
):
    out = prefix if place == "s3" else Folder(tailrace.folder / "out")
    old, new = (Changefeed(tailrace, dogs.url(), out) for _ in range(2))
    with released():
        old.catch_up(env={"TAILRACE_CRASH_AT": point}, expect=-signal.SIGKILL)
    new.store = tailrace.folder / "another.db"
    new.catch_up(expect=1).assert_error("twice", fix="reuse_sink")
    old.catch_up()
    assert out.ids() == [1, 2]
