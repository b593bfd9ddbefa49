"""Each mistake gives its cause, place and fix, and no guess. The harness looks for the password."""

import pytest

from harness import PASSWORD, READER
from tail.reading import Reader, create_t, ids, insert


@pytest.fixture
def source(closed_port):
    """Well formed, so that only the mistake under test is one."""
    return f"mysql://{READER}:{PASSWORD}@127.0.0.1:{closed_port}/db"


@pytest.mark.parametrize(
    ("old", "new", "cause", "fix"),
    [
        ("mysql://", "postgres://", "mysql://", "mysql://"),
        ("mysql://", "mysql:/", "", "mysql://"),
        ("mysql://", "", "", "mysql://"),
        ("/db", "x/db", "port", "host:port"),
        ("@", "/x@", "@", "%2F"),
        ("@", "#@", "#", "%23"),
        ("@", "%zz@", "password", "%25"),
        ("/db", "/db?sslmode=REQUIRED", "sslmode", "ssl-mode"),
        ("/db", "/db?ssl-mode=yes", "ssl-mode", "VERIFY_IDENTITY"),
        ("/db", "/db?ssl-mode=VERIFY_CA", "ssl-ca", "ssl-ca="),
        ("/db", "/db?server-id=0", "server-id", "from 1"),
        ("/db", "/db?timeout=soon", "timeout", "duration"),
        ("/db", f"/db?password={PASSWORD}", "unknown parameter", "ssl-mode"),
    ],
)
def test_a_malformed_url(tailrace, source, old, new, cause, fix):
    tailrace.run("tail", source.replace(old, new), expect=2).assert_error(cause, fix=fix)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--since", "binlog.000001"], "binlog.000001"),
        (["--since", "binlog.000001:four"], "offset"),
        (["--since", "0-1"], "0-1"),
        (["--since", "3e11fa47-71ca-11e1-9e33-c80aa9429562:5-1"], "5-1"),
        (["--since", "binlog.000001:4/2"], "position"),
        (["--until", "2024-02-30T00:00:00Z"], "time"),
        (["--until", "yesterday"], "yesterday"),
        (["a.b.c"], "a.b.c"),
        (["`open"], "never closed"),
        (["--with", "envelope=paper"], "envelope"),
        (["--with", "resolved=often"], "resolved"),
        (["--with", "diff,envelope=bare"], "diff"),
        (["--with", "cursor=now"], "cursor"),
    ],
)
def test_a_malformed_argument_is_found_before_connecting(tailrace, source, arguments, cause):
    tailrace.run("tail", source, *arguments, expect=2).assert_error(cause)


def test_a_misspelt_option_gets_a_suggestion(tailrace, source):
    assert (
        "did you mean updated" in tailrace.run("tail", source, "--with", "updatd", expect=2).stderr
    )


def test_a_wrong_command_line_does_not_echo_the_password(tailrace, source):
    for arguments in (
        [],
        [source],
        ["tail"],
        ["tial", source],
        ["tail", "--snice", source],
        ["tail", "t", source],
        ["tail", source, source],
        ["tail", source, "--since", source],
        ["tail", source, "--with", source],
        ["tail", source, "--coordinates", source],
    ):
        tail = tailrace.run(*arguments, expect=2)
        assert tail.stderr
        assert PASSWORD not in tail.stderr, arguments
        assert not tail.stdout


def test_help_and_version(tailrace):
    assert all(command in tailrace.run("--help").stdout for command in ("check", "tail", "run"))
    assert "--since" in tailrace.run("tail", "--help").stdout
    assert tailrace.run("--version").stdout.startswith("tailrace ")


def test_a_file_that_is_not_there(tailrace):
    tail = tailrace.run("tail", "binlog.000042", expect=None)
    assert tail.assert_error("binlog.000042").returncode in (1, 2)


def test_nobody_listens(tailrace, source, closed_port, tmp_path):
    tailrace.run("tail", source, expect=1).assert_error(f"127.0.0.1:{closed_port}", fix="running")
    socket = tmp_path / "socket"
    tailrace.run("tail", f"{source}?socket={socket}", expect=1).assert_error(socket)


def test_a_server_that_never_answers(tailrace, server, proxy_to):
    proxy = proxy_to(server.port)
    proxy.hang_after(0)
    tail = tailrace.run("tail", server.url(port=proxy.port, timeout="1s"), expect=1)
    tail.assert_error(proxy.port)


def test_a_wrong_password(tailrace, server):
    tail = tailrace.run("tail", server.url(password=PASSWORD + "x"), expect=1)
    tail.assert_error("Access denied", READER, server.port, fix="password")


@pytest.mark.parametrize("missing", ["REPLICATION SLAVE", "REPLICATION CLIENT"])
def test_a_missing_grant(tailrace, server, account, missing):
    tail = tailrace.run("tail", server.url(user=account(without=missing)), expect=1)
    tail.assert_error(fix="GRANT")


def test_a_table_that_is_not_there(tailrace, db):
    db.sql("CREATE TABLE orders (id INT PRIMARY KEY); CREATE VIEW recent AS SELECT * FROM orders")
    tailrace.run("tail", db.url(), "ordres", expect=1).assert_error(
        f"{db.name}.ordres", fix="orders"
    )
    tailrace.run("tail", db.url(), "recent", expect=1).assert_error(f"{db.name}.recent")
    tailrace.run("tail", db.server.url("nowhere"), "orders", expect=1).assert_error("nowhere")
    tailrace.run("tail", db.server.url(), "orders", expect=2).assert_error("orders", "database")


@pytest.mark.parametrize(
    ("setting", "value", "right"),
    [
        ("binlog_format", "STATEMENT", "ROW"),
        ("binlog_format", "MIXED", "ROW"),
        ("binlog_row_image", "MINIMAL", "FULL"),
    ],
)
def test_a_server_that_does_not_log_whole_rows(tailrace, server, set_global, setting, value, right):
    set_global(**{setting: value})
    tail = tailrace.run("tail", server.url(), expect=1)
    tail.assert_error(setting, value, fix=f"SET GLOBAL {setting} = '{right}'")
    assert "streaming" not in tail.stderr


@pytest.mark.parametrize("image", ["MINIMAL", "NOBLOB"])
@pytest.mark.parametrize("change", ["UPDATE t SET id = 2", "DELETE FROM t"])
def test_a_partial_row_image_from_one_session(reader, t, image, change):
    t.sql("CREATE TABLE other (id INT)")
    insert(t, 1)
    place = t.server.coordinate()
    t.session().sql(f"SET binlog_row_image = {image}; {change}")
    insert(t, 3)
    tail = reader.read("t", expect=1)
    tail.assert_error(f"{t.name}.t", place, "partial row image", fix="binlog_row_image = 'FULL'")
    assert ids(tail) == [1]
    assert not reader.read("other").warnings


def test_a_bad_checksum_on_the_wire(reader, t, proxy_to):
    insert(t, 1)
    t.sql("INSERT INTO t VALUES (2, 'marker')")
    proxy = proxy_to(t.server.port)
    proxy.corrupt(b"marker")
    tail = reader.read(source=t.url(port=proxy.port, ssl_mode="DISABLED"), expect=1)
    assert ids(tail.assert_error("checksum", reader.start["file"].partition(":")[0])) == [1]


def test_a_corrupt_file_on_the_server(tailrace, fresh_server):
    server = fresh_server()
    db = create_t(server.database())
    reader = Reader(tailrace, db)
    insert(db, 1)
    db.sql("INSERT INTO t VALUES (2, 'marker')")
    file = server.binlogs()[-1]
    server.rotate()
    insert(db, 3)
    whole = file.read_bytes()
    for damaged in (whole.replace(b"marker", b"barker"), whole[: whole.rindex(b"marker")]):
        file.write_bytes(damaged)
        assert ids(reader.read(expect=1).assert_error(file.name)) == [1]


@pytest.mark.servers("mariadb")
def test_json_past_the_depth_limit(reader, t):
    t.sql(
        "CREATE TABLE documents (id INT PRIMARY KEY, body JSON); SET check_constraint_checks = OFF"
    )
    for depth in (256, 257):
        t.sql("INSERT INTO documents VALUES (%s, %s)", [depth, "[" * depth + "]" * depth])
    tail = reader.read(expect=1)
    file = reader.start["file"].partition(":")[0]
    assert ids(tail.assert_error(f"{t.name}.documents", file, "limit of 256")) == [256]


@pytest.mark.servers("mariadb")
def test_a_table_in_the_old_temporal_format(reader, t, set_global):
    set_global(mysql56_temporal_format="OFF")
    t.sql(
        "CREATE TABLE old (id INT PRIMARY KEY, at TIME(3)); INSERT INTO old VALUES (1, '1:2:3.4')"
    )
    insert(t, 2)
    assert not reader.read(expect=1).assert_error(f"{t.name}.old", fix="ALTER TABLE").lines
    assert ids(reader.read("t")) == [2]


@pytest.mark.servers("mariadb")
def test_an_incident_means_that_changes_are_missing(tailrace, fresh_server):
    db = fresh_server(
        "--max-binlog-stmt-cache-size=4096", "--binlog-stmt-cache-size=4096"
    ).database()
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, v BLOB) ENGINE = MyISAM")
    reader = Reader(tailrace, db)
    with pytest.raises(Exception, match="max_binlog_stmt_cache_size"):
        insert(db, *range(100), size=1000)
    assert "incident" in reader.read(expect=None).stderr.lower()
