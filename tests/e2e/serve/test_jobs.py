"""A job's life: created, shown, paused, resumed, canceled, ended, and across restarts."""

import json
import re

import pytest

from feed.changefeed import add_dogs, fill
from harness import PASSWORD
from serve.jobs import Job

pytestmark = pytest.mark.servers("mariadb")
both_servers = pytest.mark.servers("mariadb", "mysql-8.4")


@pytest.fixture
def serving(serve, dogs):
    return serve(dogs.url())


@pytest.fixture
def job(serving):
    job = Job(serving)
    job.wait_for_ids([1, 2])
    return job


def test_show_has_cockroachdbs_columns_and_ours(job, serving, dogs):
    serving.wait_for_job(job.id, lambda entry: entry["high_water"])
    shown = job.shown
    assert " ".join(shown) == (
        "job_id description user_name status running_status created started finished modified"
        " high_water_timestamp readable_high_water_timestamptz error sink_uri full_table_names"
        " topics format lag coordinate source"
    )
    assert shown["description"] == (
        f"CREATE CHANGEFEED FOR TABLE {dogs.name}.dogs INTO 'nodelocal://1/out'"
        " WITH min_checkpoint_frequency = '20ms'"
    )
    assert re.fullmatch(r"running: resolved=\d{10}\.\d{9},\d+", shown["running_status"])
    assert re.fullmatch(r"\d{19}\.\d{10}", shown["high_water_timestamp"])
    assert shown["full_table_names"] == f"{{{dogs.name}.dogs}}"
    assert (shown["coordinate"], shown["source"]) == (dogs.server.coordinate(), "default")
    (listed,) = serving.sql("SHOW JOBS")
    assert (listed["job_id"], listed["job_type"], listed["error"]) == (job.id, "CHANGEFEED", "")
    assert "does not exist" in serving.refusal(f"SHOW JOB {job.id + 1}")


@both_servers
def test_pause_resume_and_cancel(job, serving, dogs):
    assert job.do("PAUSE JOB {} WITH REASON = 'lunch'")["tag"] == "PAUSE JOBS 1"
    assert (job.shown["status"], job.shown["running_status"]) == ("paused", "lunch")
    add_dogs(dogs, 3)
    serving.wait_for_job(job.id, lambda entry: entry["lag_seconds"] > 0.2)
    assert job.out.ids() == [1, 2]
    job.do("RESUME JOB {}")
    job.wait_for_ids([1, 2, 3])
    serving.wait_for_job(job.id, lambda entry: entry["lag_seconds"] == 0)
    job.do("CANCEL JOB {}")
    assert job.shown["status"] == "canceled"
    for verb in ("PAUSE", "RESUME"):
        assert "has ended as canceled" in job.refusal(verb + " JOB {}")


@both_servers
@pytest.mark.parametrize("kill", [False, True])
def test_jobs_and_their_statuses_outlive_the_server(kill, serving, dogs):
    running, paused, canceled = jobs = [Job(serving, folder=name) for name in "abc"]
    for job in jobs:
        job.wait_for_ids([1, 2])
    paused.do("PAUSE JOB {}")
    canceled.do("CANCEL JOB {}")
    add_dogs(dogs, 3)
    serving.restart(kill=kill)
    add_dogs(dogs, 4)
    running.wait_for_ids([1, 2, 3, 4])
    listed = [(row["job_id"], row["status"]) for row in serving.sql("SHOW JOBS")]
    assert listed == [(paused.id, "paused"), (running.id, "running"), (canceled.id, "canceled")]
    paused.do("RESUME JOB {}")
    paused.wait_for_ids([1, 2, 3, 4])
    assert canceled.out.ids() == [1, 2]


def test_a_query_chooses_the_jobs_to_control(serving):
    first, second, ended = (Job(serving, folder=name) for name in "abc")
    ended.do("CANCEL JOB {}")
    everything = "(SELECT job_id FROM [SHOW CHANGEFEED JOBS])"
    assert serving.result(f"PAUSE JOBS {everything}")["tag"] == "PAUSE JOBS 2"
    serving.sql("RESUME JOBS (SELECT job_id FROM [SHOW CHANGEFEED JOBS] WHERE sink_uri LIKE '%b')")
    assert (first.shown["status"], second.shown["status"]) == ("paused", "running")
    assert "one column" in serving.refusal("PAUSE JOBS (SELECT status FROM [SHOW JOBS])")


def test_a_scan_only_succeeds(serving):
    job = Job(serving, "dogs", "initial_scan = 'only'")
    (row,) = serving.sql(f"SHOW JOB WHEN COMPLETE {job.id}")
    assert (row["status"], row["fraction_completed"]) == ("succeeded", 1)
    serving.restart()
    assert (job.shown["status"], job.out.ids()) == ("succeeded", [1, 2])


def test_a_canceled_jobs_high_water_mark_is_an_exact_cursor(job, serving, dogs):
    add_dogs(dogs, 3)
    job.wait_for_ids([1, 2, 3])
    job.do("CANCEL JOB {}")
    add_dogs(dogs, 4)
    cursor = f"cursor = '{job.shown['high_water_timestamp']}'"
    Job(serving, "dogs", cursor, folder="next").wait_for_ids([4])


@pytest.mark.parametrize(
    ("answer", "ids"), [("skip", [1, 2, 3, 4]), ("rescan", [1, 2, 3, 3, 4])], ids=str
)
def test_a_gap_pauses_one_job_until_it_is_answered(answer, ids, job, serving, dogs):
    fill(dogs, "cats", 1)
    other = Job(serving, "cats", folder="cats")
    dogs.sql("TRUNCATE dogs; INSERT INTO dogs VALUES (3, 'a'); INSERT INTO cats VALUES (2, 'b')")
    entry = job.wait_for_status("paused")
    assert entry["awaits_answer"] and "TRUNCATE" in entry["error"]
    assert f"RESUME JOB {job.id} WITH skip" in entry["fix"]
    serving.process.wait_for(lambda: set(other.out.ids()) == {1, 2})

    serving.restart(kill=True)
    assert "will pause again" in job.do("RESUME JOB {}")["notices"][0]
    job.wait_for_status("paused")
    job.do("RESUME JOB {} WITH " + answer)
    job.wait_for_ids(ids[:-1])
    add_dogs(dogs, 4)
    job.wait_for_ids(ids)
    (decision,) = serving.job(job.id)["decisions"]
    assert decision.startswith(answer)
    assert "no pause to answer" in job.refusal("RESUME JOB {} WITH skip")


def test_on_error_fail_ends_the_job(serving, dogs):
    job = Job(serving, "dogs", "on_error = 'fail'")
    job.wait_for_ids([1, 2])
    dogs.sql("TRUNCATE dogs")
    assert "TRUNCATE" in job.wait_for_status("failed")["error"]


def test_an_outage_shows_as_an_error_until_it_is_over(serve, dogs, proxy_to):
    proxy = proxy_to(dogs.server.port)
    serving = serve(dogs.url(port=proxy.port))
    job = Job(serving)
    job.wait_for_ids([1, 2])
    proxy.refuse()
    serving.restart()
    entry = serving.wait_for_job(job.id, lambda entry: entry["error"])
    assert entry["status"] == "running" and entry["running_status"].startswith("retrying")
    proxy.restore()
    add_dogs(dogs, 3)
    job.wait_for_ids([1, 2, 3])
    assert serving.wait_for_job(job.id, lambda entry: not entry["error"])["errors"] > 0


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("FOR dgos INTO 'nodelocal://1/a'", "did you mean"),
        ("FOR dogs INTO 'nodelocal://1/a' WITH updatd", "did you mean updated"),
        ("FOR dogs INTO 'nodelocal://1/a' WITH source = 'nope'", "choose from default"),
        (f"FOR dogs INTO 'nodelocal://1/a' WITH source = 'mysql://u:{PASSWORD}@h'", "name"),
        ("FOR dogs INTO 'nodelocal://1/a' WITH cursor = 'binlog.999999:4'", "ahead"),
        ("FOR dogs INTO 'external://nope'", "no sink named"),
    ],
)
def test_a_refused_statement_leaves_no_job(statement, words, serving):
    assert words in serving.refusal("CREATE CHANGEFEED " + statement)
    assert serving.sql("SHOW JOBS") == []


def test_file_sinks_stay_inside_the_external_io_dir(serving, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    serving.io_dir.mkdir(exist_ok=True)
    (serving.io_dir / "link").symlink_to(outside)
    for uri in (
        f"file://{outside}",
        f"file://{serving.io_dir}/../outside",
        f"file://{serving.io_dir}-sibling",
        "nodelocal://1/link/below",
    ):
        assert "external-io-dir" in serving.refusal(f"CREATE CHANGEFEED FOR dogs INTO '{uri}'")
        assert "external-io-dir" in serving.refusal(f"CREATE EXTERNAL CONNECTION c AS '{uri}'")
    assert not list(outside.iterdir())
    serving.create(f"CREATE CHANGEFEED FOR dogs INTO 'file://{serving.io_dir}/inside'")


def test_bare_names_are_in_the_sessions_database(serve, dogs):
    serving = serve(dogs.server.url())
    statement = "CREATE CHANGEFEED FOR dogs INTO 'nodelocal://1/a'"
    assert "USE db" in serving.refusal(statement)
    assert serving.result(f"USE {dogs.name}; {statement}")["database"] == dogs.name
    serving.create(statement.replace("/a", "/b"), database=dogs.name)


@both_servers
def test_without_a_sink_it_streams_to_the_client(serving, dogs):
    with serving.stream("CREATE CHANGEFEED FOR dogs WITH resolved = '50ms'") as lines:
        rows = (line["row"] for line in lines)
        assert next(rows) == ["dogs", "[1]", '{"after": {"id": 1, "name": "Petee H"}}']
        assert next(rows)[1] == "[2]"
        table, key, resolved = next(rows)
        assert (table, key, list(json.loads(resolved))) == (None, None, ["resolved"])
        dogs.sql("DELETE FROM dogs WHERE id = 1")
        assert next(row for row in rows if row[0]) == ["dogs", "[1]", '{"after": null}']
    assert serving.sql("SHOW JOBS") == []


def test_a_stream_may_not_read_the_servers_own_tables(serving):
    assert "may not be streamed" in serving.refusal("CREATE CHANGEFEED FOR mysql.global_priv")
    with serving.stream("CREATE CHANGEFEED FOR mysql.* WITH initial_scan = 'only'") as lines:
        assert not list(lines)
