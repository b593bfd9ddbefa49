"""Where a statement meets a crash, a gap or a schema change."""

import signal

import pytest

from feed.changefeed import add_dogs
from serve.jobs import Job

pytestmark = pytest.mark.servers("mariadb")


def pause_and_die_before_publishing(serve, dogs):
    """A paused job whose checkpoint counts row 3, which is still in a hidden file."""
    serving = serve(dogs.url())
    job = Job(serving)
    serving.wait_for_job(job.id, lambda entry: entry["high_water"])
    job.do("PAUSE JOB {0}; ALTER CHANGEFEED {0} SET min_checkpoint_frequency = '1h'")
    serving.process.stop()
    serving.start(TAILRACE_CRASH_AT="after-checkpoint")
    job.do("RESUME JOB {}")
    add_dogs(dogs, 3)
    serving.wait_for_job(job.id, lambda entry: entry["rows"] == 1)
    with pytest.raises(ConnectionError):
        job.do("PAUSE JOB {}")
    serving.process.wait(-signal.SIGKILL)
    serving.start()
    assert (job.shown["status"], job.out.ids()) == ("paused", [1, 2])
    return job


def test_cancel_publishes_all_before_the_high_water_mark(serve, dogs):
    job = pause_and_die_before_publishing(serve, dogs)
    assert job.do("CANCEL JOB {}")["notices"] == []
    assert (job.out.ids(), job.out.leftovers()) == ([1, 2, 3], [])
    add_dogs(dogs, 4)
    cursor = f"cursor = '{job.shown['high_water_timestamp']}'"
    Job(job.serving, "dogs", cursor, folder="next").wait_for_ids([4])


@pytest.mark.parametrize("again", ["cancel", "restart"])
def test_a_cancel_that_cannot_publish_says_so_and_tries_again(again, serve, dogs):
    job = pause_and_die_before_publishing(serve, dogs)
    aside = job.out.path.rename(job.out.path.with_name("aside"))
    job.out.path.touch()
    (notice,) = job.do("CANCEL JOB {}")["notices"]
    assert "may not be published" in notice
    assert "may not be published" in job.shown["running_status"]
    job.out.path.unlink()
    aside.rename(job.out.path)
    if again == "cancel":
        job.do("CANCEL JOB {}")
    else:
        job.serving.restart()
    job.wait_for_ids([1, 2, 3])
    assert not job.wait_for_status("canceled")["running_status"]


@pytest.mark.servers("mariadb", "mysql-8.4")
def test_a_table_altered_while_dropped_comes_back_with_its_new_columns(serve, dogs, set_global):
    set_global(binlog_row_metadata="MINIMAL")
    dogs.sql("CREATE TABLE cats (id INT PRIMARY KEY, a INT, b INT)")
    dogs.sql("INSERT INTO cats VALUES (1, 1, 2)")
    job = Job(serve(dogs.url()), "dogs, cats")
    job.serving.wait_for_job(job.id, lambda entry: entry["high_water"])
    dogs.sql("INSERT INTO cats VALUES (2, 1, 2)")
    job.wait_for_ids([1, 2], "cats")
    job.do("PAUSE JOB {0}; ALTER CHANGEFEED {0} DROP cats; RESUME JOB {0}")
    dogs.sql("ALTER TABLE cats MODIFY a INT AFTER b")
    add_dogs(dogs, 3)
    job.wait_for_ids([1, 2, 3], "dogs")
    job.do("PAUSE JOB {0}; ALTER CHANGEFEED {0} ADD cats; RESUME JOB {0}")
    dogs.sql("INSERT INTO cats (id, a, b) VALUES (3, 1, 2)")
    job.wait_for_ids([1, 2, 3], "cats")
    assert job.out.rows("cats")[-1] == {"id": 3, "a": 1, "b": 2}


def test_a_rescan_at_one_tables_gap_reads_every_table(serve, dogs):
    dogs.sql("CREATE TABLE cats (id INT PRIMARY KEY)")
    job = Job(serve(dogs.url()), "dogs, cats")
    job.wait_for_ids([1, 2])
    job.serving.wait_for_job(job.id, lambda entry: entry["high_water"])
    dogs.sql("TRUNCATE cats")
    job.wait_for_status("paused")
    job.do("ALTER CHANGEFEED {0} RESCAN; RESUME JOB {0}")
    job.wait_for_ids([1, 2, 1, 2])
