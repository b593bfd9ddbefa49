"""ALTER CHANGEFEED changes what the index must hold."""

import pytest

from cascades.cases import CHAIN
from cascades.checks import assert_equal, one_server
from serve.jobs import Job

pytestmark = [pytest.mark.default_settings, one_server]


@pytest.fixture
def job_of(db, serve):
    db.sql(CHAIN)
    return lambda tables, *options: Job(serve(db.url()), tables, *options)


def alter(job, change, scanned=None):
    """Also waits for a scan of that table."""
    process = job.serving.process
    earlier = process.stderr.count(f"{scanned}: ")
    job.do("PAUSE JOB {0}; ALTER CHANGEFEED {0} " + change + "; RESUME JOB {0}")
    if scanned:
        process.wait_for_stderr(f"{scanned}: ", earlier + 1)


@pytest.mark.parametrize("clause", ["", "WITH initial_scan"])
def test_a_child_is_added(clause, db, job_of):
    job = job_of("middle")
    job.wait_for_ids([1, 2])
    alter(job, f"ADD bottom {clause}", scanned=f"scanned {db.name}.bottom")
    db.sql("DELETE FROM top WHERE id = 1")
    job.wait_for_ids([1, 2, 1] if clause else [1], "bottom")


@pytest.mark.parametrize("clause", ["", "WITH initial_scan"])
def test_a_table_on_the_way_is_added_with_all_its_columns(clause, db, job_of):
    db.sql("ALTER TABLE middle ADD note INT DEFAULT 7")
    job = job_of("bottom")
    job.wait_for_ids([1, 2])
    alter(job, f"ADD middle {clause}", scanned=f"scanned {db.name}.middle")
    db.sql("UPDATE top SET id = 3 WHERE id = 1")
    job.wait_for_ids([1, 2, 1] if clause else [1], "middle")
    assert job.out.rows("middle")[-1] == {"id": 1, "top": 3, "note": 7}


def test_a_table_on_the_way_is_dropped(db, job_of):
    job = job_of("middle, bottom")
    job.wait_for_ids([1, 2], "bottom")
    alter(job, "DROP middle")
    db.sql("UPDATE middle SET top = 2; DELETE FROM top WHERE id = 1; DELETE FROM top")
    job.wait_for_ids([1, 2, 1, 2], "bottom")
    assert job.out.ids("middle") == [1, 2]


def test_a_child_is_dropped_and_comes_back(db, job_of):
    job = job_of("middle, bottom")
    job.wait_for_ids([1, 2], "bottom")
    alter(job, "DROP bottom")
    db.sql("UPDATE bottom SET middle = 3 - middle; INSERT INTO middle VALUES (3, 2)")
    job.wait_for_ids([1, 2, 3], "middle")
    alter(job, "ADD bottom WITH initial_scan", scanned=f"scanned {db.name}.bottom")
    db.sql("DELETE FROM top WHERE id = 1")
    job.wait_for_ids([1, 2, 1, 2, 2], "bottom")
    assert_equal(job, db, "middle", "bottom")


def test_a_feed_that_paused_at_cascades_comes_to_deliver_them(db, job_of):
    job = job_of("bottom", "on_cascade = 'pause'")
    job.wait_for_ids([1, 2])
    alter(job, "SET on_cascade = 'deliver'", scanned=f"scanned {db.name}.bottom")
    db.sql("DELETE FROM top WHERE id = 2")
    job.wait_for_ids([1, 2, 2])


def test_a_first_exclusion_encrypts_the_index_and_loses_none_of_it(db, job_of, tmp_path):
    db.sql("ALTER TABLE bottom ADD secret TEXT; UPDATE bottom SET secret = 'kept in'")
    job = job_of("bottom", "diff")
    job.wait_for_ids([1, 2])
    job.do("PAUSE JOB {0}")

    def is_in_clear():
        return any(b"kept in" in path.read_bytes() for path in tmp_path.glob("**/cascades/*"))

    assert is_in_clear()
    db.sql("DELETE FROM top WHERE id = 1")
    job.do("ALTER CHANGEFEED {0} SET exclude_columns = 'bottom.secret'; RESUME JOB {0}")
    job.wait_for_ids([1, 2, 1])
    job.do("PAUSE JOB {0}")
    assert job.out.messages()[2:] == [{"after": None, "before": {"id": 1, "middle": 1}, "key": [1]}]
    assert not is_in_clear()


def test_a_child_that_is_added_without_a_scan_gets_a_notice(job_of):
    job = job_of("middle")
    job.wait_for_ids([1, 2])
    alter(job, "ADD bottom")
    job.serving.process.wait_for_stderr("bottom until it has caught up and built its index")
