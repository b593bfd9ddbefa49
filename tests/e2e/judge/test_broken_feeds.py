"""The judge must fail a real feed that has been broken from outside."""

import contextlib
import dataclasses
import sqlite3

import pytest

from judge import promises
from judge.promises import EXACTLY_ONCE, NO_SILENT_GAP
from judge.storage import FileSink
from judge.trial import Trial


@pytest.fixture
def trial(tailrace, tmp_path):
    """Its scan is done."""
    with Trial(tailrace, "mariadb", "file", FileSink(tmp_path, 1), 1, row_count=100) as trial:
        trial.create_feed()
        trial.wait_for(lambda: not trial.is_scanning, "the end of the scan")
        yield trial


def change_every_row(trial):
    assert trial.own_writer.attempt(lambda: trial.own_writer.sweep(every=1))


def broken(breaches):
    return {breach.promise for breach in breaches}


def copy_store(source, target):
    with contextlib.closing(sqlite3.connect(source)) as opened:
        opened.execute("VACUUM INTO ?", [str(target)])


def test_an_older_copy_of_the_store(trial):
    store, copy = trial.disk.path / "store.db", trial.disk.path / "copy.db"
    trial.process.stop()
    copy_store(store, copy)
    change_every_row(trial)
    trial.start("--until", "now").wait()
    trial.poll()
    copy.replace(store)
    trial.finish()
    assert EXACTLY_ONCE in broken(trial.breaches())


def test_skipping_a_purged_log_though_the_tables_end_right(trial):
    trial.process.stop()
    change_every_row(trial)
    trial.server.purge()
    change_every_row(trial)
    trial.start().wait(3)
    trial.finish("--skip")
    assert broken(trial.breaches()) == {NO_SILENT_GAP}


def test_a_change_that_was_never_logged(trial):
    trial.db.sql("SET sql_log_bin = 0, @writer = 9, @count = 1; DELETE FROM accounts LIMIT 1")
    trial.finish()
    assert broken(trial.breaches()) == {NO_SILENT_GAP, promises.RIGHT_OR_STOPPED}


def test_output_dropped_repeated_or_swapped(trial):
    for _ in range(3):
        change_every_row(trial)
    trial.finish()
    assert not broken(trial.breaches())
    evidence = trial.tables.evidence(trial.feeds[0])
    _, first, second, _ = evidence.messages_by_row["accounts", (-500,)]

    def verdict(replacements):
        messages = [new for m in evidence.messages for new in replacements.get(m, [m])]
        return broken(promises.delivery_breaches(dataclasses.replace(evidence, messages=messages)))

    assert verdict({second: []}) == {NO_SILENT_GAP}
    assert verdict({second: [second, second]}) == {EXACTLY_ONCE}
    assert EXACTLY_ONCE in verdict({first: [second], second: [first]})
