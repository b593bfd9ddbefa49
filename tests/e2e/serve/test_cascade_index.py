"""What a server shows of a job's index of cascades, and how long it keeps the files."""

import json
import shutil
import stat
import time

import pytest

from contract.checkpoints import in_sqlite
from feed.conftest import changefeed
from harness import wait_until
from serve.family import SLOW, ChildJob, index_files, make_family
from serve.test_metrics import find, scrape, value

__all__ = ["changefeed"]

pytestmark = [pytest.mark.servers("mariadb"), pytest.mark.default_settings]


@pytest.fixture
def serving(db, serve):
    make_family(db)
    return serve(db.url())


def test_a_silent_scan_shows_as_such_and_holds_nothing_back(db, serving, tmp_path):
    job = ChildJob(serving, "initial_scan = 'no'", *SLOW)
    db.sql("INSERT INTO child VALUES (0, 1, '')")
    job.wait_for_ids([0])
    report = serving.job(job.id)
    assert report["cascade_index"]["building"] == {"count": 1, "tables": [f"{db.name}.child"]}
    assert (report["scan"], report["scans_left"]) == (None, 0)
    assert job.shown["running_status"].startswith("running: resolved=")
    assert job.shown["running_status"].endswith(
        f"building the index of cascades for {db.name}.child"
    )
    assert find(serving, "job_cascade_index_table_info")[0]["table"] == f"{db.name}.child"
    assert value(serving, "job_cascade_index_tables", state="building") == 1
    assert value(serving, "job_scans_left") == 0

    job.speed_up()
    job.wait_for_index()
    db.sql("DELETE FROM parent WHERE id = 1")
    job.wait_for_ids([0, 0, 1])
    job.do("PAUSE JOB {}")
    report = job.wait_for_status("paused")
    assert report["cascaded_rows"] == value(serving, "job_cascaded_rows_total") == 2
    assert value(serving, "job_cascade_index_tables", state="building") == 0
    on_disk = sum(file.stat().st_size for file in index_files(tmp_path))
    assert report["cascade_index"]["bytes"] == value(serving, "job_cascade_index_bytes") == on_disk


def test_a_cascade_before_the_index_pauses_as_the_notice_says(db, serving):
    options = ", ".join(["no_initial_scan", *SLOW])
    result = serving.result(f"CREATE CHANGEFEED FOR child INTO 'nodelocal://1/out' WITH {options}")
    [notice], [[job_id]] = result["notices"], result["rows"]
    assert f"pauses at a cascade into {db.name}.child until" in notice
    db.sql("DELETE FROM parent WHERE id = 1")
    report = serving.wait_for_status(job_id, "paused")
    assert "not built yet" in report["error"] and report["awaits_answer"]
    assert report["fix"].startswith(f"RESUME JOB {job_id} WITH rescan to read {db.name}.child anew")


@pytest.mark.parametrize("answer", ["rescan", "skip"])
def test_a_repair_shows_and_the_loss_of_its_index_pauses(db, serving, tmp_path, answer):
    job = ChildJob(serving)
    job.wait_for_index()
    job.do("PAUSE JOB {}")
    job.do(f"ALTER CHANGEFEED {{}} SET {', '.join(SLOW)}")
    job.do("RESUME JOB {}")
    # The index has none of the parents yet, so it cannot tell which children go.
    db.sql("""
        CREATE TABLE root (id INT PRIMARY KEY); INSERT INTO root VALUES (1);
        SET foreign_key_checks = 0;
        ALTER TABLE parent ADD FOREIGN KEY (id) REFERENCES root (id) ON DELETE CASCADE;
        SET foreign_key_checks = 1; DELETE FROM root""")
    report = serving.wait_for_job(job.id, lambda job: job["cascade_index"]["repairing"]["count"])
    assert f"repairing the index of cascades for {db.name}.child" in report["running_status"]
    assert value(serving, "job_cascade_index_tables", state="repairing") == 1

    serving.process.stop()
    shutil.rmtree(index_files(tmp_path)[0].parent)
    serving.start()
    report = job.wait_for_status("paused")
    assert "the index that would tell which is lost" in report["error"] and report["awaits_answer"]
    assert report["fix"].startswith(f"RESUME JOB {job.id} WITH rescan to read {db.name}.child anew")
    job.speed_up(f"WITH {answer}")
    job.wait_for_index()
    job.assert_cascade_is_delivered(db, 2)


def test_the_files_are_private_and_go_with_the_job(db, serving, tmp_path):
    secret = "exclude_columns = 'child.note'"
    running, paused = ChildJob(serving, secret), ChildJob(serving, folder="other")
    for job in (running, paused):
        job.wait_for_index()
    paused.do("PAUSE JOB {}")
    for file in index_files(tmp_path):
        assert [stat.S_IMODE(each.stat().st_mode) for each in (file, file.parent)] == [0o600, 0o700]

    paused.do("CANCEL JOB {}")
    wait_until(lambda: len({file.parent for file in index_files(tmp_path)}) == 1, "a removal")
    running.assert_cascade_is_delivered(db, 1)
    [folder] = {file.parent.parent for file in index_files(tmp_path)}
    running.do("CANCEL JOB {}")
    wait_until(lambda: not folder.exists(), "the other's removal")
    assert serving.job(running.id)["cascade_index"] is None

    # As if the server had been killed just before it removed them.
    (folder / "cascades").mkdir(parents=True)
    serving.restart()
    wait_until(lambda: not folder.exists(), "the removal at the start")


def test_the_key_of_its_rows_is_never_shown(db, serving, tmp_path):
    """Secrets stay in."""
    job = ChildJob(serving, "exclude_columns = 'child.note'", "diff")
    job.wait_for_index()
    job.assert_cascade_is_delivered(db, 1)
    key = json.loads(in_sqlite(serving.store).record)["index"]["key"]
    db.sql("SET foreign_key_checks = 0; TRUNCATE child")
    job.wait_for_status("paused")
    shown = [serving.sql(f"SHOW {what}") for what in ("JOBS", "CHANGEFEED JOBS")]
    shown += [serving.jobs(), scrape(serving), job.out.lines(), serving.process.stop().stderr]
    shown += [file.read_bytes() for file in index_files(tmp_path)]
    assert len(key) >= 32 and key not in repr(shown)


def test_run_keeps_the_files_of_feeds_that_may_go_on(db, changefeed):
    make_family(db)
    feed = changefeed(db, tables="child")
    feed.catch_up()
    [old] = {file.parent for file in index_files(feed.cache)}

    feed.store.unlink()
    feed.options.append("reuse_sink")
    feed.catch_up()
    assert index_files(feed.cache) and not old.exists()

    ending = changefeed(db, f"end_time = '{time.time_ns() + 10**9}'", tables="child")
    ending.run()
    assert ending.out.lines() and ending.cache.exists() and not index_files(ending.cache)
