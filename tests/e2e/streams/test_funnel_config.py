"""`tailrace serve` in the place of cdc-funnel."""

import http.client

import pytest

from harness import PASSWORD
from streams.scripted_maxscale import record_line


def test_it_serves_only_streams_and_to_anyone(maxscale, funnel, get, closing, tmp_path):
    maxscale.add("test.t1", record_line(1, id=1))
    process = funnel(maxscale.port).wait_for_stdout("\n")
    assert process.stdout == f"Listening on 127.0.0.1:{process.port}\n"
    assert "without a login" in process.warnings[0]
    stream = get(process, "test.t1", {"Origin": "http://a.example", "Host": "b.example"})
    assert stream.headers["Access-Control-Allow-Origin"] == "*"
    assert stream.event().data["id"] == 1
    assert maxscale.registrations == ["REGISTER UUID=my_uuid, TYPE=JSON"]
    assert (
        "Last-Event-ID"
        in get(process, "a.b", method="OPTIONS").headers["Access-Control-Allow-Headers"]
    )

    connection = closing(http.client.HTTPConnection("127.0.0.1", process.port))
    for path, status in [("/", 200), ("/healthz", 200), ("/ui/", 404), ("/api/v1/jobs", 404)]:
        connection.request("GET", path)
        with connection.getresponse() as response:
            assert response.status == status, response.read()
            response.read()
    assert not (tmp_path / "tailrace.db").exists()
    process.stop()


@pytest.mark.parametrize("format", ["json", "SSE"])
def test_any_format_but_sse_gives_json_lines(maxscale, funnel, get, format):
    process = funnel(maxscale.port, "--config", "config/default.yml", format=format)
    assert get(process, "test.t1").headers.get_content_type() == "application/json"
    assert ("not exactly sse" in process.stderr) == (format == "SSE")


def test_a_file_from_windows_without_skip_headers(maxscale, funnel, get):
    def edit(text):
        return "\ufeff" + text.replace("    skip_headers: true\n", "").replace("\n", "\r\n")

    assert "fields" in get(funnel(maxscale.port, edit=edit), "test.t1").event().data


@pytest.mark.servers("mariadb")
def test_the_server_itself_can_take_maxscales_place(dogs, funnel, get, closed_port):
    dogs.sql("CREATE TABLE salaries (id INT PRIMARY KEY)")
    arguments = (closed_port, dogs.url(), "--config", "config/default.yml")
    process = funnel(*arguments, edit=lambda text: text + f"streamable: {dogs.name}.dogs\n")
    assert get(process, f"{dogs.name}.dogs").event().data["id"] == 1
    assert "streamable" in get(process, f"{dogs.name}.salaries").refusal(404)


@pytest.mark.servers("mariadb")
def test_its_clients_get_records_and_no_gap_message(dogs, funnel, get, closed_port):
    arguments = (closed_port, dogs.url(), "--config", "config/default.yml")
    process = funnel(*arguments, edit=lambda text: text + f"streamable: {dogs.name}.dogs\n")
    stream = get(process, f"{dogs.name}.dogs")
    dogs.sql("TRUNCATE dogs; INSERT INTO dogs VALUES (7, 'Rex')")
    assert [event.data.get("id") for event in stream.events(3)] == [1, 2, 7]


def test_a_database_as_the_source_needs_streamable_or_a_token(tailrace, tmp_path, closed_port):
    (tmp_path / "funnel.yml").write_text("source:\n  user: u\nlisten:\n  host: 127.0.0.1\n")
    check = ("serve", "--check", "--config", "funnel.yml")
    database = f"mysql://u@127.0.0.1:{closed_port}"
    for source in [database, tmp_path]:
        tailrace.run(*check, source, expect=2).assert_error("any web page", fix="streamable")
    tailrace.run(*check, env={"TAILRACE_SOURCE": database}, expect=2).assert_error("any web page")
    tailrace.run(*check, database, env={"TAILRACE_STREAMABLE": "*.*"})
    tailrace.run(*check, database, env={"TAILRACE_TOKEN": PASSWORD})


def test_mistakes_are_named(tailrace, tmp_path):
    (tmp_path / "config").mkdir()
    for text, cause in [
        (f"source:\n  user: u\n  pasword: {PASSWORD}\n", "line 3: unknown key source.pasword"),
        ("source:\n  user: u\n  port: many\n", "line 3: source.port"),
        ("source:\n  host: h\n", "no source.user"),
        ("source:\n  user: u\n  merge_wait: soon\n", "merge-wait"),
    ]:
        (tmp_path / "config/default.yml").write_text(text)
        tailrace.run("serve", "--check", expect=2).assert_error(cause)
    assert "store:" in tailrace.run("serve", "mysql://u@127.0.0.1:1", "--check").stdout


def test_an_override_that_kept_cdc_funnel_on_loopback_is_not_passed_over(tailrace, tmp_path):
    (tmp_path / "config").mkdir()
    (tmp_path / "config/default.yml").write_text("source:\n  user: u\n  password: 1234\n")
    tailrace.run("serve", "--check")
    tailrace.run("serve", "--check", env={"NODE_CONFIG": "{}"}, expect=2).assert_error(
        "NODE_CONFIG"
    )
    (tmp_path / "config/local.yml").write_text("listen:\n  host: 127.0.0.1\n")
    tailrace.run("serve", "--check", expect=2).assert_error("config/local.yml", fix="--config")
    (tmp_path / "config/default.yml").rename(tmp_path / "config/merged.yml")
    tailrace.run("serve", "--check", "--config", "config/merged.yml")
