"""`tailrace sql`, in scripts and on a terminal."""

import json
import os
import re
import signal
import stat
import subprocess

import pytest

from harness import PASSWORD
from harness.http_proxy import Answer, HttpProxy
from serve.jobs import Job
from serve.terminal import CTRL_C, CTRL_D, LEFT, PROMPT, UP, Terminal
from tail.certificates import Authority

pytestmark = pytest.mark.servers("mariadb")

COUNT = "SELECT count(*) FROM [SHOW JOBS]"
NAMES = "SELECT connection_name FROM [SHOW EXTERNAL CONNECTIONS]"
WATCH = "CREATE CHANGEFEED FOR TABLE pets"
COUNTED = " count\n-------\n     0\n(1 row)\n"


@pytest.fixture
def idle(serve):
    """A server without a source."""
    return serve()


@pytest.fixture
def serving(serve, db):
    db.sql("CREATE TABLE pets (id INT PRIMARY KEY, name LONGTEXT)")
    db.sql("INSERT INTO pets VALUES (1, 'Carl')")
    return serve(db.url())


@pytest.fixture
def sql(tailrace):
    """sql(server, *arguments, script=bytes): the shell's process, once it has ended."""

    def run(server, *arguments, script=b"", **options):
        path = tailrace.folder / "script.sql"
        path.write_bytes(script)
        with open(path, "rb") as stdin:
            url = getattr(server, "url", server)
            return tailrace.run("sql", "--url", url, *arguments, stdin=stdin, **options)

    return run


@pytest.fixture
def mock(idle):
    """In front of a server, to give answers that it would not."""
    with HttpProxy(idle.port) as proxy:
        proxy.url = f"http://127.0.0.1:{proxy.port}"
        yield proxy


@pytest.fixture
def odd_rows(mock):
    rows = [["犬e\u0301", 1, None], ["a\nb\tc\\", 20.5, "\x1b[2J\x9b\u202e"]]
    body = json.dumps({"columns": ["name", "n", "note"], "rows": rows, "notices": []})
    mock.intercept = lambda *_: Answer(200, body.encode())
    return mock


def test_formats(sql, odd_rows):
    assert sql(odd_rows, "-e", "x", "--format", "table").lines == [
        " name  | n    | note",
        "-------+------+---------------------",
        " 犬e\u0301   |    1 | NULL",
        r" a     | 20.5 | \x1b[2J\u009b\u202e",
        r" b\tc\ |      |",
        "(2 rows)",
    ]
    assert sql(odd_rows, "-e", "x").lines == [
        "name\tn\tnote",
        "犬e\u0301\t1\tNULL",
        "\t".join([r"a\nb\tc\\", "20.5", r"\x1b[2J\u009b\u202e"]),
    ]
    assert sql(odd_rows, "-e", "x", "--format", "json").messages == [
        {"name": "犬e\u0301", "n": 1, "note": None},
        {"name": "a\nb\tc\\", "n": 20.5, "note": "\x1b[2J\x9b\u202e"},
    ]
    assert sql(odd_rows, "-e", r"x\G").lines[4:8] == [
        "-[ RECORD 2 ]",
        "name | a",
        "     | b\\tc\\",
        "n    | 20.5",
    ]
    sql(odd_rows, "--format", "csv", expect=2).assert_error("--format", fix="tsv")


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_script(sql, idle, line_end):
    script = f"""\ufeff-- it's a script; with comments
        SET CLUSTER SETTING enterprise.license = 'a;{PASSWORD}'; ;
        /* two;
           lines */ SELECT count(*) # why; not
          FROM [SHOW JOBS] WHERE status <> 'it''s; -- \\';
        {COUNT} -- the end"""
    process = sql(idle, script=script.replace("\n", line_end).encode())
    assert process.stdout == "count\n0\n" * 2
    assert re.fullmatch(r"tailrace: notice: .*not needed.*\n", process.stderr)


@pytest.mark.parametrize(
    ("bad", "cause", "fix"),
    [
        (b"INSERT INTO t VALUES (1);", "line 2 of the script", "on the source"),
        (b"/* never closed", "comment never ends", ""),
        (b"USE 'never closed;", "quote is never closed", ""),
        (b"USE caf\xe9;", "not UTF-8", "UTF-8"),
        ("SHOW JOBS;".encode("utf-16"), "UTF-16", "UTF-8"),
        (b"\\i other.sql", "no such command", "\\?"),
        (b"USE '" + b"x\n" * 600_000, "starts on line 2 is over 1 MiB", "quote"),
        (b"x" * 1_100_000, "a line of over 1 MiB", ""),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value,
)
def test_a_script_stops_at_its_first_error(sql, idle, bad, cause, fix):
    process = sql(idle, script=b"%s;\n%s\n%s;" % (COUNT.encode(), bad, COUNT.encode()), expect=1)
    assert process.assert_error(cause, fix=fix).stdout == "count\n0\n"


def test_arguments_run_in_order_until_quit(sql, idle):
    arguments = ["-e", f"-- twice\n{COUNT}; {COUNT}", "-e", r"\q", "-e", "oops"]
    assert sql(idle, *arguments, script=b"unread").stdout == "count\n0\n" * 2


def test_the_database_carries_over(sql, serve, server, db):
    db.sql("CREATE TABLE pets (id INT PRIMARY KEY); INSERT INTO pets VALUES (1)")
    serving = serve(server.url())
    scan = f"{WATCH} WITH initial_scan = 'only'"
    expected = ["table\tkey\tvalue", 'pets\t[1]\t{"after": {"id": 1}}']
    assert sql(serving, "--database", db.name, "-e", scan).lines == expected
    assert sql(serving, "-e", f"SET DATABASE = {db.name}", "-e", scan).lines == expected
    sql(serving, "-e", scan, expect=1).assert_error("database")


def test_an_interrupted_wait_is_a_failure(serving, tailrace):
    job = Job(serving, "pets")
    script = f"{COUNT}; SHOW JOB WHEN COMPLETE {job.id}"
    process = tailrace.start("sql", "--url", serving.url, "-e", script).wait_for_stdout("count\n1")
    process.popen.send_signal(signal.SIGINT)
    process.wait(expect=1).assert_error("interrupted")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_rows_stream_until_a_signal(serving, db, tailrace, how):
    process = tailrace.start("sql", "--url", serving.url, "--format", "json", "-e", WATCH)
    process.wait_for_messages(1)
    db.sql("INSERT INTO pets VALUES (2, REPEAT('x', 5000000))")
    row = process.wait_for_messages(2)[1]
    assert json.loads(row["value"]) == {"after": {"id": 2, "name": "x" * 5_000_000}}
    assert process.stop(how).stderr == ""


def test_a_closed_pipe_ends_a_quiet_stream(serving, tailrace):
    process = tailrace.start("sql", "--url", serving.url, "-e", WATCH, stdout=subprocess.PIPE)
    with process.popen.stdout as pipe:
        assert [pipe.readline()[:5] for _ in range(2)] == [b"table", b"pets\t"]
    assert process.wait().stderr == ""


def test_a_script_that_a_closed_pipe_cuts_short_is_a_failure(idle, tailrace):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as pipe:
        command = ("sql", "--url", idle.url, "-e", COUNT)
        assert tailrace.run(*command, stdout=pipe).stderr == ""
        tailrace.run(*command, "-e", NAMES, stdout=pipe, expect=1).assert_error("has not run")


@pytest.mark.parametrize(("how", "cause"), [("stop", "is stopping"), ("kill", "was lost")])
def test_a_stream_that_is_cut_is_a_failure(serving, tailrace, how, cause):
    process = tailrace.start("sql", "--url", serving.url, "-e", WATCH).wait_for_stdout("Carl")
    getattr(serving.process, how)()
    process.wait(expect=1).assert_error(cause)


def test_addresses(sql, idle, closed_port):
    nowhere = f"http://127.0.0.1:{closed_port}"
    for url in [f"{idle.url}/", f"{idle.url}/ui/", f"localhost:{idle.port}"]:
        env = {"http_proxy": nowhere, "ALL_PROXY": nowhere, "TAILRACE_URL": nowhere}
        assert sql(url, "-e", COUNT, env=env).lines == ["count", "0"]
    process = sql(nowhere, "-e", COUNT, expect=1)
    process.assert_error(f"no server answers at {nowhere}", fix="tailrace serve")
    for scheme, cause in [("mysql", "http://"), ("http", "a password")]:
        sql(f"{scheme}://u:{PASSWORD}@127.0.0.1:{closed_port}", expect=2).assert_error(cause)


@pytest.mark.parametrize(
    "answer",
    [Answer(200, b"<html>"), Answer(200), Answer(200, b'{"a": 1}'), Answer(502, b"Bad Gateway")],
)
def test_another_program_on_the_port(sql, mock, answer):
    mock.intercept = lambda *_: answer
    sql(mock, "-e", COUNT, expect=1).assert_error("does not answer as tailrace", answer.status)


def test_a_statement_is_never_sent_twice(sql, mock):
    mock.intercept = lambda _, forward: forward() if len(mock.requests) == 1 else None
    sql(mock, "-e", f"{COUNT}; {NAMES}", expect=1).assert_error("was lost", fix="SHOW JOBS")
    assert len(mock.requests) == 2


def test_a_token_and_tls(sql, serve, tmp_path):
    authority = Authority(tmp_path, "authority")
    cert, key = authority.issue("server", address="127.0.0.1")
    token = {"TAILRACE_TOKEN": PASSWORD}
    serving = serve(None, "--tls-cert", cert, "--tls-key", key, env=token)
    trusting = ["--ca-cert", authority.path, "-e", COUNT]
    assert sql(serving, *trusting, env=token).lines == ["count", "0"]
    sql(serving, *trusting, expect=1).assert_error("needs a token", fix="TAILRACE_TOKEN")
    sql(serving, *trusting, env={"TAILRACE_TOKEN": "x"}, expect=1).assert_error("refuses the token")
    sql(serving, "-e", COUNT, env=token, expect=1).assert_error("cannot trust", fix="--ca-cert")


def test_typing(idle, tailrace):
    with Terminal(tailrace, idle.url) as terminal:
        assert idle.url in terminal.greeting
        terminal.enter("SELECT\tcount(*) -- how many", until=r" -> \Z")
        terminal.type("FROM [SHOW JOBS];\n")
        assert re.search(re.escape(COUNTED) + r"Time: \d+ ms\n", terminal.read_until(PROMPT))
        assert terminal.enter(UP) == COUNTED
        assert terminal.enter(f"SELECT count() FROM [SHOW JOBS];{LEFT * 19}*") == COUNTED
        assert "run ordinary SQL on the source" in terminal.enter("SELECT 1;")
        terminal.enter("USE 'half", until=r" '> \Z")
        terminal.type(CTRL_C)
        terminal.read_until(PROMPT)
        assert terminal.enter(f"{COUNT};") == COUNTED
        assert "PAUSE" in terminal.enter(r"\?")
        terminal.enter("USE été;", until=r"tailrace:été> \Z")
        terminal.type("\\q\n")
        terminal.process.wait()


@pytest.mark.parametrize("how", ["ctrl-d", "exit", "sigterm"])
def test_leaving_restores_the_terminal(idle, tailrace, how):
    with Terminal(tailrace, idle.url) as terminal:
        if how == "sigterm":
            terminal.process.popen.terminate()
        else:
            terminal.type(CTRL_D if how == "ctrl-d" else "exit;\n")
        terminal.process.wait()
        assert not terminal.edits_lines


def test_wide_rows_and_ctrl_c_on_a_stream(serving, db, tailrace):
    Job(serving, "pets")
    with Terminal(tailrace, serving.url, columns=80) as terminal:
        assert re.match(r"-\[ RECORD 1 ]\njob_id +\| \d+\n", terminal.enter("SHOW JOBS;"))
        terminal.enter(r"\x off")
        assert re.match(r" job_id +\| job_type", terminal.enter("SHOW JOBS;"))
        terminal.enter(f"{WATCH};", until="Carl")
        db.sql("INSERT INTO pets VALUES (2, 'Petee')")
        terminal.read_until("Petee")
        terminal.type(CTRL_C)
        terminal.read_until(PROMPT)
        assert "(1 row)" in terminal.enter(f"{COUNT};")


def test_the_history_file_holds_no_secret(idle, tailrace):
    kept = "CREATE CHANGEFEED FOR d.t INTO 'nodelocal://1/t';"
    # The server has no source, so it refuses each before it tries a sink.
    with Terminal(tailrace, idle.url) as terminal:
        for line in [
            kept,
            f"{COUNT} /* hunter */;",
            "CREATE CHANGEFEED FOR d.t INTO 'nodelocal://1/t?KEY=hunter';",
            "CREATE CHANGEFEED FOR d.t INTO 'other://hunter';",
            "CREATE CHANGEFEED FOR d.t INTO 'webhook-https:/h/hunter';",
            "ALTER CHANGEFEED 1 SET webhook_auth_header = hunter;",
            "CREATE EXTERNAL CONNECTION c AS 'hunter';",
            "CREATE USER u IDENTIFIED BY 'hunter';",
        ]:
            assert "hunter" not in terminal.enter(line)
        terminal.enter("hunter;")  # As a password typed into the wrong window would be.
        assert "hunter" not in terminal.enter("SET CLUSTER SETTING enterprise.license TO hunter;")
        assert "not needed" in terminal.enter(UP)
    history = tailrace.folder / ".tailrace_history"
    assert stat.S_IMODE(history.stat().st_mode) == 0o600
    assert history.read_text().replace(r"\040", " ").splitlines()[1:] == [kept, f"{COUNT};"]
    with Terminal(tailrace, idle.url) as terminal:
        assert terminal.enter(UP) == COUNTED


def test_a_history_file_that_cannot_be_written(idle, tailrace):
    with Terminal(tailrace, idle.url, env={"TAILRACE_HISTORY": "missing/file"}) as terminal:
        assert "cannot write missing/file" in terminal.enter(f"{COUNT};")
        assert terminal.enter(UP) == COUNTED
