"""What Prometheus and the API's reports say of jobs and sources."""

import datetime
import re

import pytest

from harness import ROOT, quote_name

pytestmark = pytest.mark.servers("mariadb")

LABEL = r'(\w+)="((?:[^"\\\n]|\\["\\n])*)"'
SAMPLE = re.compile(rf"(?P<name>\w+)\{{(?P<labels>{LABEL}(?:,{LABEL})*)\}} (?P<value>\S+)")
FEED = "CREATE CHANGEFEED FOR TABLE {} INTO 'nodelocal://1/out' WITH min_checkpoint_frequency='0s'"


def unescape(text):
    return re.sub(r"\\(.)", lambda match: "\n" if match[1] == "n" else match[1], text)


def scrape(serving):
    """(name, labels, value) for each sample. Fails on a line that Prometheus would refuse."""
    reply = serving.get("/metrics")
    assert reply.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    documented = re.findall(r"`(tailrace_\w+)`", (ROOT / "docs/server.md").read_text())
    samples, types = [], {}
    for line in reply.text.removesuffix("\n").split("\n"):
        if line.startswith("# TYPE "):
            name, kind = line.split()[2:]
            assert name not in types and name in documented
            types[name] = kind
        elif not line.startswith("# HELP "):
            sample = SAMPLE.fullmatch(line)
            assert sample, line
            name = sample["name"]
            assert types[name] == ("counter" if name.endswith("_total") else "gauge")
            labels = {key: unescape(text) for key, text in re.findall(LABEL, sample["labels"])}
            samples.append((name, labels, float(sample["value"])))
    return samples


def find(serving, name, **wanted):
    """The labels and the value of the sample, once there is one."""

    def sample():
        for found, labels, value in scrape(serving):
            if found == f"tailrace_{name}" and all(labels[k] == str(v) for k, v in wanted.items()):
                return labels, value
        return None

    return serving.process.wait_for(sample, f"a sample of {name}")


def value(serving, name, **wanted):
    return find(serving, name, **wanted)[1]


def test_a_server_without_jobs_counts_none(serve):
    samples = scrape(serve())
    assert ("tailrace_jobs", {"status": "running"}, 0) in samples
    assert {(name, count) for name, _, count in samples} == {("tailrace_jobs", 0)}


def test_a_jobs_progress_is_measured(serve, db, set_global):
    set_global(binlog_expire_logs_seconds=86400)
    db.sql("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1), (2)")
    serving = serve(db.url())
    job_id = serving.create(FEED.format("t"))
    serving.wait_for_job(job_id, lambda job: job["rows"] == 2 and job["scans_left"] == 0)
    db.sql("INSERT INTO t VALUES (3)")
    job = serving.wait_for_job(job_id, lambda job: job["rows"] == 3)

    assert value(serving, "job_rows_total", job_id=job_id) == 3
    assert value(serving, "job_bytes_total", job_id=job_id) >= 3 * len('{"after": {"id": 1}}')
    assert value(serving, "job_errors_total", job_id=job_id) == 0
    assert value(serving, "job_scans_left", job_id=job_id) == 0
    assert 0 <= value(serving, "job_lag_seconds", job_id=job_id) < 60
    assert 0 <= value(serving, "job_checkpoint_age_seconds", job_id=job_id) < 60
    assert 86000 < value(serving, "job_retention_left_seconds", job_id=job_id) <= 86401
    assert value(serving, "source_retention_seconds", source="default") == 86400
    assert value(serving, "job_status", job_id=job_id, status="running") == 1
    assert job["tables"] == [f"{db.name}.t"] and job["finished"] is None
    assert datetime.datetime.fromisoformat(job["created"]).tzinfo == datetime.UTC

    recent = serving.wait_for_job(job_id, lambda job: job["recent"])["recent"]
    assert serving.get(f"/api/v1/jobs/{job_id}/history").json["samples"][0] == recent[0]
    serving.sql(f"PAUSE JOB {job_id}")
    assert value(serving, "job_status", job_id=job_id, status="paused") == 1
    assert value(serving, "jobs", status="paused") == 1


def test_a_scans_progress_is_measured(serve, db):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY) SELECT seq AS id FROM seq_1_to_1000")
    db.sql("ANALYZE TABLE t")
    serving = serve(db.url())
    job_id = serving.create(FEED.format("t") + ", scan_rate = '10'")
    labels, rows = find(serving, "job_scan_rows", job_id=job_id)
    assert labels["table"] == f"{db.name}.t" and 0 <= rows < 1000
    assert value(serving, "job_scan_estimated_rows", job_id=job_id) == 1000
    assert value(serving, "job_scans_left", job_id=job_id) == 1
    assert serving.job(job_id)["scan"]["estimated_rows"] == 1000


def test_names_and_errors_stay_text_in_labels(serve, db):
    table = 'é"} 1\ninjected{a="\\n'
    db.sql(f"CREATE TABLE {quote_name(table)} (id INT PRIMARY KEY)")
    serving = serve(db.url())
    job_id = serving.create(FEED.format(quote_name(table)))
    serving.wait_for_job(job_id, lambda job: job["position"] and job["scans_left"] == 0)
    db.sql(f"TRUNCATE {quote_name(table)}")
    job = serving.wait_for_status(job_id, "paused")

    assert find(serving, "job_info")[0]["tables"] == f"{db.name}.{quote_name(table)}"
    error = find(serving, "job_error_info")[0]["error"]
    assert '"} 1' in error and job["error"].startswith(error)
    assert value(serving, "job_errors_total") == 1


def test_a_label_that_is_cut_inside_a_character_stays_utf8(serve, db):
    names = [f"{'犬' * 30}{number}" for number in range(8)]
    for name in names:
        db.sql(f"CREATE TABLE `{name}` (id INT PRIMARY KEY)")
    serving = serve(db.url())
    labels = []
    for padding in ["a", "aa", "aaa"]:
        db.sql(f"CREATE TABLE {padding} (id INT PRIMARY KEY)")
        tables = ", ".join(f"`{name}`" for name in [padding, *names])
        job_id = serving.create(FEED.format(tables).replace("/out", f"/{padding}"))
        labels.append(find(serving, "job_info", job_id=job_id)[0]["tables"])
    assert any(label.endswith("\ufffd") for label in labels)


def test_a_source_that_goes_away_is_down_and_the_server_stays_ready(serve, db, proxy_to):
    proxy = proxy_to(db.server.port)
    serving = serve(db.url(port=proxy.port))
    serving.process.wait_for(lambda: value(serving, "source_up", source="default") == 1)
    proxy.refuse()
    serving.process.wait_for(lambda: value(serving, "source_up", source="default") == 0)
    serving.get("/readyz")
