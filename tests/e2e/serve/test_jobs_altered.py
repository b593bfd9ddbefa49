"""ALTER CHANGEFEED, and external connections."""

import pytest

from feed.changefeed import DOGS, QUICK, add_dogs, fill
from feed.destinations import Folder, topic_of
from harness import PASSWORD
from serve.jobs import Job

pytestmark = pytest.mark.servers("mariadb")


@pytest.fixture
def serving(serve, dogs):
    return serve(dogs.url())


@pytest.fixture
def paused(serving):
    job = Job(serving)
    job.wait_for_ids([1, 2])
    job.do("PAUSE JOB {}")
    return job


@pytest.mark.servers("mariadb", "mysql-8.4")
def test_tables_are_added_with_or_without_a_scan_and_dropped(paused, dogs):
    fill(dogs, "cats", 2)
    fill(dogs, "mice", 2)
    paused.do("RESUME JOB {}")
    add_dogs(dogs, 3)
    paused.wait_for_ids([1, 2, 3])
    paused.do("PAUSE JOB {}")
    result = paused.do("ALTER CHANGEFEED {} ADD cats WITH initial_scan ADD mice DROP dogs")
    assert f"TABLE {dogs.name}.cats, {dogs.name}.mice INTO" in result["rows"][0][1]
    add_dogs(dogs, 4)
    dogs.sql("INSERT INTO mice VALUES (3, '')")
    paused.serving.restart(kill=True)
    paused.do("RESUME JOB {}")
    paused.wait_for_ids([1, 2], "cats")
    paused.wait_for_ids([3], "mice")
    assert paused.out.ids("dogs") == [1, 2, 3]


def test_options_are_set_and_unset_and_topics_keep_their_names(paused, dogs):
    for number, change in [(3, "SET diff, full_table_name"), (4, "UNSET diff")]:
        paused.do("PAUSE JOB {0}; ALTER CHANGEFEED {0} " + change + "; RESUME JOB {0}")
        add_dogs(dogs, number)
        paused.wait_for_ids(list(range(1, number + 1)))
    assert ["before" in message for message in paused.out.messages()] == [False, False, True, False]
    assert set(map(topic_of, paused.out.names())) == {"dogs"}


def test_the_sink_is_moved(paused, dogs):
    add_dogs(dogs, 3)
    paused.do("ALTER CHANGEFEED {0} SET sink = 'nodelocal://1/new'; RESUME JOB {0}")
    old, paused.out = paused.out, Folder(paused.serving.io_dir / "new")
    paused.wait_for_ids([3])
    assert (old.ids(), paused.shown["sink_uri"]) == ([1, 2], "nodelocal://1/new")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("DROP dogs", "last table"),
        ("DROP cats", "not among"),
        ("ADD dogs", "already"),
        ("ADD dgos", "no table"),
        ("SET cursor = 'now'", "cannot be altered"),
        ("UNSET dif", "did you mean diff"),
        ("SET diff, envelope = 'bare'", "needs envelope"),
        ("SET sink = 'file:///elsewhere'", "external-io-dir"),
        ("RESCAN cats", "has no table"),
    ],
)
def test_a_refused_change_changes_nothing(change, words, paused):
    before = paused.shown["description"]
    assert words in paused.refusal("ALTER CHANGEFEED {} " + change)
    paused.do("RESUME JOB {}")
    assert paused.shown["description"] == before
    assert "not paused" in paused.refusal("ALTER CHANGEFEED {} SET diff")


def test_dropping_a_dropped_table_mends_its_pause(serving, dogs):
    fill(dogs, "cats", 1)
    job = Job(serving, "dogs, cats")
    job.wait_for_ids([1, 2], "dogs")
    dogs.sql("DROP TABLE cats")
    add_dogs(dogs, 3)
    job.wait_for_status("paused")
    job.do("ALTER CHANGEFEED {0} DROP cats; RESUME JOB {0}")
    job.wait_for_ids([1, 2, 3], "dogs")


@pytest.mark.servers("mariadb", "mysql-8.4")
def test_a_running_job_rescans_some_tables_or_all(serving, dogs):
    fill(dogs, "cats", 1)
    job = Job(serving, "dogs, cats")
    job.wait_for_ids([1, 2], "dogs")
    assert "cannot take back" in job.do("ALTER CHANGEFEED {} RESCAN dogs")["notices"][0]
    job.wait_for_ids([1, 2] * 2, "dogs")
    job.do("ALTER CHANGEFEED {} RESCAN")
    serving.restart(kill=True)
    job.wait_for_ids([1, 2] * 3, "dogs")
    job.wait_for_ids([1] * 2, "cats")
    assert job.shown["status"] == "running"


def test_several_sources(serve, dogs, shared_server):
    serving = serve()
    other = shared_server("mysql-8.4").database()
    other.sql(DOGS)
    assert "no default source" in serving.refusal("CREATE CHANGEFEED FOR a.b")
    for name, db in [("maria", dogs), ("my", other)]:
        serving.sql(f"CREATE EXTERNAL CONNECTION {name} AS '{db.url()}'")
    jobs = [Job(serving, "dogs", f"source = '{name}'", folder=name) for name in ("maria", "my")]
    for job in jobs:
        job.wait_for_ids([1, 2])
    serving.restart(kill=True)
    add_dogs(dogs, 3)
    add_dogs(other, 4)
    jobs[0].wait_for_ids([1, 2, 3])
    jobs[1].wait_for_ids([1, 2, 4])
    first, _ = serving.sql("SHOW EXTERNAL CONNECTIONS")
    assert first["connection_type"] == "SOURCE" and ":redacted@" in first["connection_uri"]

    assert f"job {jobs[1].id} uses my" in serving.refusal("DROP EXTERNAL CONNECTION my")
    jobs[1].do("CANCEL JOB {}; DROP EXTERNAL CONNECTION my")
    assert len(serving.sql("SHOW EXTERNAL CONNECTIONS")) == 1
    other.drop()


def test_a_source_made_by_a_statement_gets_no_password_from_the_server(serve, dogs):
    serving = serve(env={"MYSQL_PWD": PASSWORD})
    statement = f"CREATE EXTERNAL CONNECTION c AS '{dogs.url(password=None)}'"
    assert "Access denied" in serving.refusal(statement)


def test_running_jobs_follow_a_sources_new_address(serve, dogs, proxy_to):
    serving, proxy = serve(), proxy_to(dogs.server.port)
    serving.sql(f"CREATE EXTERNAL CONNECTION c AS '{dogs.url(port=proxy.port)}'")
    job = Job(serving, "dogs", "source = c")
    job.wait_for_ids([1, 2])
    proxy.refuse()
    serving.sql(f"ALTER EXTERNAL CONNECTION c AS '{dogs.url()}'")
    add_dogs(dogs, 3)
    job.wait_for_ids([1, 2, 3])


def test_a_named_sink_keeps_its_secret_and_its_place(serving, prefix):
    serving.sql(f"CREATE EXTERNAL CONNECTION lake AS '{prefix.uri()}'")
    assert "already" in serving.refusal("CREATE EXTERNAL CONNECTION lake AS 'nodelocal://1/a'")
    job_id = serving.create(f"CREATE CHANGEFEED FOR dogs INTO 'external://lake' WITH {QUICK}")
    serving.process.wait_for(lambda: prefix.ids() == [1, 2])
    assert serving.job(job_id)["sink_uri"] == "external://lake"
    shown = {row["connection_name"]: row for row in serving.sql("SHOW EXTERNAL CONNECTIONS")}
    assert "AWS_SECRET_ACCESS_KEY=redacted" in shown["lake"]["connection_uri"]
    assert "same folder" in serving.refusal("ALTER EXTERNAL CONNECTION lake AS 'nodelocal://1/a'")
    serving.sql(f"ALTER EXTERNAL CONNECTION lake AS '{prefix.uri(file_size='1MB')}'")

    serving.sql(f"CANCEL JOB {job_id}; DROP EXTERNAL CONNECTION lake")
    serving.process.stop()
    assert PASSWORD.encode() not in serving.store.read_bytes()


def test_a_full_rescan_takes_in_a_table_made_while_it_waits(serving, dogs):
    job = Job(serving, f"{dogs.name}.*")
    job.wait_for_ids([1, 2])
    job.do("PAUSE JOB {0}; ALTER CHANGEFEED {0} RESCAN")
    dogs.sql("CREATE TABLE cats (id INT PRIMARY KEY); SET binlog_format = STATEMENT")
    dogs.sql("INSERT INTO cats VALUES (7)")
    job.do("RESUME JOB {}")
    job.wait_for_ids([7], "cats")


def test_changes_of_tables_that_would_do_nothing_or_too_much(serving, dogs):
    fill(dogs, "cats", 1)
    fill(dogs, "mice", 1)
    job = Job(serving, "dogs", "exclude_tables = 'mice'")
    job.wait_for_ids([1, 2])
    job.do("PAUSE JOB {}")
    assert "exclude_tables leaves out" in job.refusal("ALTER CHANGEFEED {} ADD mice")
    job.do(f"ALTER CHANGEFEED {{}} ADD {dogs.name}.* WITH initial_scan")
    assert "still takes in" in job.do("ALTER CHANGEFEED {} DROP dogs")["notices"][-1]
    job.do("RESUME JOB {}")
    job.wait_for_ids([1], "cats")
    add_dogs(dogs, 3)
    job.wait_for_ids([1, 2, 3], "dogs")


def test_an_altered_exclusion_must_match_and_lets_a_renamed_column_go(serving, dogs):
    job = Job(serving, "dogs", "exclude_columns = 'dogs.name'")
    job.wait_for_ids([1, 2])
    dogs.sql("ALTER TABLE dogs RENAME COLUMN name TO alias; INSERT INTO dogs VALUES (3, 'Rex')")
    job.wait_for_ids([1, 2, 3])
    job.do("PAUSE JOB {}")
    for typo in "dogs.alais", "Dogs.alias":
        refusal = job.refusal(f"ALTER CHANGEFEED {{}} SET exclude_columns = '{typo}'")
        assert "matches nothing" in refusal
    job.do("ALTER CHANGEFEED {} UNSET exclude_columns")
    dogs.sql("INSERT INTO dogs VALUES (4, 'Bo')")
    job.do("RESUME JOB {}")
    job.wait_for_ids([1, 2, 3, 4])
    assert job.out.rows() == [{"id": 1}, {"id": 2}, {"id": 3}, {"id": 4, "alias": "Bo"}]
