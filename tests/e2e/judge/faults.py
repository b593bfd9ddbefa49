"""What befalls a feed on trial. Each fault finds the feed running, and leaves it so."""

import contextlib
import functools
import resource
from concurrent.futures import ThreadPoolExecutor

from harness import wait_until
from judge.tables import TABLES


def kill(trial):
    # Some kills strike a feed that is starting or recovering, and most one that is at work.
    if trial.rng.random() < 0.7:
        trial.wait_for_delivery()
    trial.linger(0.15)
    trial.kill()
    trial.start()


def crash(trial, points):
    trial.wait_for_delivery()
    trial.process.stop()
    for point in points:
        trial.start(crash_at=point)
        trial.await_death()
        trial.tally[point] += 1
    trial.start()


def cut_connections(trial):
    trial.wait_for_delivery()
    struck = trial.proxy.faults
    trial.proxy.cut_after(trial.rng.randrange(10_000))
    trial.wait_for(lambda: trial.proxy.faults > struck, "the cut")
    trial.linger(0.3)
    trial.proxy.cut()


def hang_connections(trial):
    trial.wait_for_delivery()
    connections = trial.proxy.connections
    trial.proxy.hang()
    trial.wait_for(lambda: trial.proxy.connections > connections, "a new connection")


def restart_source(trial):
    with trial.writers.xa_lock:
        # Or MariaDB forgets an XA ROLLBACK that it has logged, and the feed rightly pauses.
        trial.server.sql("FLUSH NO_WRITE_TO_BINLOG ENGINE LOGS")
        trial.rng.choice([trial.server.stop, trial.server.kill])()
        maybe_kill(trial)
        trial.server.start()


def rotate(trial):
    trial.server.rotate()


def alter(trial):
    trial.tables.alter(trial.rng.choice(TABLES))


def _sweep(trial, **how):
    writer = trial.own_writer
    wait_until(lambda: writer.attempt(lambda: writer.sweep(**how)), "a sweep to get through")


def alter_while_dead(trial):
    """Two of a table's layouts differ only in a column's name, and the catalog has neither."""
    trial.kill()
    table = trial.rng.choice(TABLES)
    for _ in range(4):
        trial.tables.alter(table)
        _sweep(trial, every=100)
    trial.start()


def large_transaction(trial, note_bytes=300):
    with trial.writers.paused():
        _sweep(trial, every=2, note_bytes=note_bytes)
    trial.linger(0.1)
    trial.kill()
    trial.start()


def hold_commits(trial):
    """Semi-sync with no replica: a commit is in the binlog, but no SELECT sees it yet."""
    server = trial.server
    setting = f"GLOBAL rpl_semi_sync_{'master' if server.is_mariadb else 'source'}"
    server.sql(f"SET {setting}_wait_point = AFTER_SYNC, {setting}_timeout = 100000")
    with ThreadPoolExecutor(1) as pool, contextlib.ExitStack() as held:
        with trial.writers.paused():
            _sweep(trial, every=5, commit=False)
            stamp = trial.own_writer.last_stamp
            server.sql(f"SET {setting}_enabled = ON")
            held.callback(server.sql, f"SET {setting}_enabled = OFF")
            commit = pool.submit(trial.own_writer.commit)
            seen = len(trial.messages)
            trial.wait_for(
                lambda: any(m.after and m.after.stamp == stamp for m in trial.messages[seen:]),
                "the held commit to be streamed",
            )
            # A scan without a barrier would now deliver the versions before that commit.
            trial.linger(1.5, least_seconds=0.5)
        assert not trial.db.sql(f"SELECT 1 FROM {TABLES[-1].name} WHERE stamp = {stamp}")
        trial.linger(0.5)
    commit.result()


def outage(trial, spoiled):
    trial.wait_for_delivery()
    with spoiled():
        trial.linger(0.7, least_seconds=0.3)
        maybe_kill(trial)


def limit_file_size(trial):
    """A full disk that needs no mounting: writes past some offset fail, and the feed may end."""
    trial.kill()
    # SIGXFSZ stays ignored, as it is in Python.
    pid = trial.start(restore_signals=False).popen.pid
    trial.wait_for_delivery()
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (trial.rng.randrange(2000, 20_000),) * 2)
    trial.linger(0.5, least_seconds=0.2)
    trial.process.kill()
    trial.start()
    trial.host.resume()


def maybe_kill(trial):
    if trial.rng.random() < 0.5:
        trial.kill()
        trial.start()
        trial.linger(0.2)


_PLAIN = (cut_connections, rotate, alter, alter_while_dead, large_transaction, limit_file_size)


def _everything(trial, plain):
    """Each fault but the slowest, as (name, function)."""
    outages = [("sink outage", spoiled) for spoiled in trial.sink.outages]
    outages += [("full store disk", trial.disk.full)] if trial.disk.can_fill else []
    return [
        *((fault.__name__, fault) for fault in plain),
        *(("crash", functools.partial(crash, points=run)) for run in trial.sink.crash_points),
        *((name, functools.partial(outage, spoiled=spoiled)) for name, spoiled in outages),
    ]


def strike(trial, kills, share=1.0, also=(), plain=_PLAIN):
    """Deals `share` of all the faults and those in `also`, among at least `kills` kills."""
    faults = _everything(trial, plain)
    faults = trial.rng.sample(faults, round(len(faults) * share))
    faults += [(fault.__name__, fault) for fault in [*also, *[kill] * kills]]
    trial.rng.shuffle(faults)
    for name, fault in faults:
        print(name, "in the scan" if trial.is_scanning else "")
        trial.count(name)
        fault(trial)
        trial.observe_source()
        trial.host.check()
