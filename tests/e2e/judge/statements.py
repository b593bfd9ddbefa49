"""What an operator does to a served job on trial. Each finds it running, and leaves it so."""

from judge.faults import maybe_kill
from judge.tables import TABLES

_SETTINGS = {"compression": "'gzip'", "scan_parallelism": "'3'", "position": None}


def _do(trial, statement):
    trial.host.do(statement)
    maybe_kill(trial)


def _pause(trial):
    trial.wait_for_delivery()
    trial.linger(0.1)
    job = trial.host.pause()
    maybe_kill(trial)
    return job


def pause_and_resume(trial):
    _pause(trial)
    trial.linger(0.3)
    _do(trial, "RESUME JOB {}")


def set_and_unset(trial):
    names = trial.rng.sample(sorted(_SETTINGS.keys() - trial.sink.foreign_options), 2)
    values = [f"{name} = {_SETTINGS[name]}" if _SETTINGS[name] else name for name in names]
    for change in (f"SET {', '.join(values)}", f"UNSET {', '.join(names)}"):
        _pause(trial)
        _do(trial, f"ALTER CHANGEFEED {{}} {change}")
        _do(trial, "RESUME JOB {}")


def set_sink(trial):
    _pause(trial)
    trial.sink.retune()
    _do(trial, f"ALTER CHANGEFEED {{}} SET sink = '{trial.sink.uri}'")
    _do(trial, "RESUME JOB {}")


def drop_and_add(trial):
    """In one pause, so that every change to the table is still owed."""
    # Tables cannot change inside a transaction, where a job may be if it has only just started.
    while "/" in _pause(trial)["position"]:
        trial.host.do("RESUME JOB {}")
    table = trial.rng.choice(TABLES)
    _do(trial, f"ALTER CHANGEFEED {{}} DROP {table.name}")
    trial.feeds[0].expect_scans([table])
    _do(trial, f"ALTER CHANGEFEED {{}} ADD {table.name} WITH initial_scan")
    _do(trial, "RESUME JOB {}")


def rescan(trial):
    trial.wait_for_delivery()
    tables = trial.rng.sample(TABLES, trial.rng.randrange(len(TABLES)))
    trial.feeds[0].expect_scans(tables or TABLES)
    _do(trial, f"ALTER CHANGEFEED {{}} RESCAN {', '.join(table.name for table in tables)}")


EVERY_STATEMENT = [pause_and_resume, set_and_unset, set_sink, drop_and_add, rescan]
