"""Moves a database while its application writes."""

import contextlib
import fcntl
import itertools
import json
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from applications.definitions import assert_same_definitions
from copying.move import MARIADB, MYSQL

ROUTES = [(MARIADB, MARIADB), (MARIADB, MYSQL), (MYSQL, "mysql-9")]
# The application has this many rounds, at least, between the copy's start and its lock.
LEAST_ROUNDS = 8
_REST_SECONDS = 0.1
_LOCK = "until [ -e enough ]; do sleep 0.05; done; touch locked && flock writing true"


def routes(quick=None):
    """A test's routes. All but `quick` need --long."""
    cases = [pytest.param(*r, marks=[] if r == quick else pytest.mark.long) for r in ROUTES]
    return pytest.mark.parametrize(("kind", "to_kind"), cases)


@contextlib.contextmanager
def program(*command):
    """Gives ask(line), for a program that answers each line of its input with one of JSON."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as process:

        def ask(line):
            print(line, file=process.stdin, flush=True)
            answer = process.stdout.readline()
            assert answer, f"{command} ended at {line!r}"
            return json.loads(answer)

        yield ask
    assert process.returncode == 0


def move_under_writes(move, folder, write):
    """Calls write(1), write(2) and so on until the cutover's lock. `folder` is the hooks'."""
    has_ended = threading.Event()

    def keep_writing():
        running.wait_for(lambda: "streaming from" in running.stderr, "the stream", timeout=600)
        numbers = itertools.count(1)
        while not has_ended.wait(_REST_SECONDS):
            with open(folder / "writing", "w") as writing:
                fcntl.flock(writing, fcntl.LOCK_EX)
                if (folder / "locked").exists():
                    continue
                write(number := next(numbers))
            if number == LEAST_ROUNDS:
                (folder / "enough").touch()
        return next(numbers) - 1

    running = move.start("--cutover", "auto", "--lock", _LOCK, "--give-back", "rm -f locked")
    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(keep_writing)
        try:
            running.wait_for(lambda: running.returncode is not None or writer.done(), timeout=800)
        finally:
            has_ended.set()
    rounds = writer.result()
    running.wait()
    print(f"{rounds} rounds of writes", *running.lines, *running.warnings, sep="\n")
    assert_moved(move)


def assert_moved(move):
    assert_same_definitions(move.source, move.target)
    move.assert_equal()
