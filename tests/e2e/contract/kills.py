"""Killing a feed at a step of a commit."""

import contextlib
import signal

from contract.checkpoints import in_sqlite

SLOW_SCAN = "scan_rate = 10"


def kill_at(feed, point, *flags):
    print("killing at", point)
    feed.catch_up(*flags, env={"TAILRACE_CRASH_AT": point}, expect=-signal.SIGKILL)


@contextlib.contextmanager
def in_mid_scan(feed, first_table):
    """Inside, the feed is down, has delivered some of its scan, and scans slowly when it runs."""
    feed.options.append(SLOW_SCAN)
    process = feed.start()
    process.wait_for(lambda: feed.out.rows(first_table), "scanned rows")
    process.stop()
    yield
    assert in_sqlite(feed.store).is_scanning
    feed.options.remove(SLOW_SCAN)
