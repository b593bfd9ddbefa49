"""MaxScale's CDC protocol, as its published clients use it."""

import io
import json
import stat
import subprocess

import fastavro
import pytest

from harness import PASSWORD
from streams.clients import CDC_USER, gtid_of, login_of

one_server = pytest.mark.servers("mariadb")


@pytest.fixture
def db(fresh_server):
    """With a short history: behind a long one, today's schema would come before the first row's."""
    return fresh_server().database()


@pytest.fixture
def listening(db, listen):
    db.sql("CREATE TABLE t1 (id INT PRIMARY KEY, `table` VARCHAR(99))")
    return listen(db.url())


@one_server
def test_the_bytes_of_an_exchange(db, listening):
    created = db.server.coordinate("gtid")
    db.sql("SET timestamp = 1537429419; INSERT INTO t1 VALUES (1, '{x}')")
    sequence = db.server.coordinate("gtid").rpartition("-")[2]
    client = listening.client().request(f"{db.name}.t1")
    assert client.line() == (
        '{"namespace":"MaxScaleChangeDataSchema.avro","type":"record","name":"ChangeRecord",'
        f'"table":"t1","database":"{db.name}","version":1,"gtid":"{created}","fields":['
        '{"name":"domain","type":"int"},{"name":"server_id","type":"int"},'
        '{"name":"sequence","type":"int"},{"name":"event_number","type":"int"},'
        '{"name":"timestamp","type":"int"},{"name":"event_type","type":{"type":"enum",'
        '"name":"EVENT_TYPES","symbols":["insert","update_before","update_after","delete"]}},'
        '{"name":"id","type":["null","int"],"real_type":"int","length":-1,"unsigned":false},'
        '{"name":"table","type":["null","string"],"real_type":"varchar","length":-1,'
        '"unsigned":false}]}\n'
    )
    # One client finds the end of a record by counting braces.
    assert client.line() == (
        f'{{"domain": 0, "server_id": 1, "sequence": {sequence}, "event_number": 1, '
        '"timestamp": 1537429419, "event_type": "insert", "id": 1, "table": "\\u007bx\\u007d"}\n'
    )
    assert client.send("CLOSE").is_closed()


def test_a_gtid_a_version_and_a_new_schema(db, listening):
    db.sql("INSERT t1 VALUES (1, ''); INSERT t1 VALUES (2, ''); ALTER TABLE t1 DROP `table`")
    db.sql("DELETE FROM t1 WHERE id = 1")
    _, _, second, schema, deleted = listening.client().request("t1").objects(5)
    assert (schema["version"], deleted["event_type"], len(deleted)) == (2, "delete", 7)
    for name in (f"{db.name}.t1.2", f"{db.name}.t1.000002"):
        schema, record = listening.client().request(f"{name} {gtid_of(second)}\n").objects(2)
        assert (schema["version"], record) == (2, second)


def test_avro_starts_a_new_container_for_each_schema(db, listening):
    db.sql("INSERT t1 VALUES (1, 'a'); UPDATE t1 SET id = 2; ALTER TABLE t1 ADD `2nd` INT")
    db.sql("INSERT t1 VALUES (3, 'the end', 4)")
    client = listening.client().request("t1", "AVRO")
    data = b""
    while not (b"the end" in data and data.endswith(b"tailrace records")):
        data += client.file.read1()
    _, *containers = data.split(b"Obj\x01")
    first, second = ([*fastavro.reader(io.BytesIO(b"Obj\x01" + each))] for each in containers)
    kinds = [(record["event_type"], record["id"]) for record in first]
    assert kinds == [("insert", 1), ("update_before", 1), ("update_after", 2)]
    assert [(record["table"], record["_2nd"]) for record in second] == [("the end", 4)]


@one_server
def test_logins(listening):
    login = login_of(CDC_USER, PASSWORD)
    for accepted in (login + b"\n", login + b"\r\n", login.upper()):
        client = listening.client()
        assert client.ask(accepted) == b"OK\n"
        assert client.ask("REGISTER UUID=u, TYPE=JSON\n") == b"OK\n"
    assert listening.client().send(login[:-40]).ask(login[-40:]) == b"OK\n"
    for refused in (login_of(CDC_USER, "x"), login_of("x", PASSWORD), b"GET /", b"61" * 99, b"61"):
        client = listening.client()
        assert client.ask(refused) == b"ERROR: Authentication failed\n"
        assert client.is_closed()


@one_server
def test_errors(db, listening):
    for message in ("REGISTER UUID=, TYPE=JSON", "REGISTER UUID=u, TYPE=json", "REQUEST-DATA t1"):
        client = listening.client().log_in()
        assert client.ask(message) == b"ERR, code 12, msg: Registration failed\n"
        assert client.is_closed()
    assert listening.client().log_in().send("CLOSE").is_closed()

    client = listening.client().register()
    assert client.ask("QUERY-LAST-TRANSACTION") == b"ERR: Unknown command\n\0"
    assert client.ask("REQUEST-DATA") == b"ERR REQUEST-DATA with no data.\n"
    assert client.ask("REQUEST-DATA a.b") == b"ERR NO-FILE File 'a.b.000001.avro' not found.\n"
    assert client.ask("REQUEST-DATA a.b.3") == b"ERR NO-FILE File 'a.b.000003.avro' not found.\n"
    assert client.ask("REQUEST-DATA mysql.db").startswith(b"ERR NO-FILE")
    assert client.ask("REQUEST-DATA a.*").startswith(b"ERR a connection has one table")
    assert client.ask("REQUEST-DATA t1 junk").startswith(b"ERR 'junk' is not a GTID")
    db.sql("INSERT t1 VALUES (1, ''); SET binlog_row_image = MINIMAL; DELETE FROM t1")
    assert client.send("REQUEST-DATA t1").objects(2)[1]["id"] == 1
    assert client.line().startswith("ERR fatal error: ")
    assert client.is_closed()


def add_user(tailrace, users_file, name, typed, expect=0):
    process = tailrace.start("cdc-user", name, "--cdc-users", users_file, stdin=subprocess.PIPE)
    process.popen.communicate(typed.encode())
    return process.wait(expect)


def test_the_command_writes_maxscales_format(tailrace, tmp_path):
    add_user(tailrace, "new", "foobar", "first\n")
    add_user(tailrace, "new", "foobar", "foopasswd\r\n")
    assert (tmp_path / "new").read_text() == "foobar:534EBD301EF499621802C63709693765CB5E81E0\n"
    assert stat.S_IMODE((tmp_path / "new").stat().st_mode) == 0o600
    add_user(tailrace, "new", "a:b", "x", expect=2).assert_error("no colon")
    add_user(tailrace, "new", "a", "", expect=2).assert_error("empty")


@one_server
def test_the_users_file_is_read_at_each_login(listening, tailrace, users_file):
    users_file.write_bytes(b"\xef\xbb\xbf" + users_file.read_bytes().strip() + b" \r\n\r\n# x")
    listening.client().log_in()
    add_user(tailrace, users_file, "later", "secret")
    listening.client().log_in("later", "secret")
    listening.client().log_in()
    users_file.write_text("")
    assert listening.client().ask(login_of("later", "secret")).startswith(b"ERROR")


def test_a_missing_or_malformed_users_file(tailrace, users_file):
    start = ["serve", "mysql://u@127.0.0.1:1", "--cdc-listen", "127.0.0.1:0", "--check"]
    tailrace.run(*start, expect=2).assert_error("no file cdcusers", fix="cdc-user")
    users_file.write_text(f"\nuser:{PASSWORD}\n")
    tailrace.run(*start, "--cdc-users", users_file, expect=1).assert_error("line 2")


@one_server
def test_cdc_funnel_drops_the_read_with_the_schema_and_loses_no_row(db, listening):
    db.sql("INSERT INTO t1 SELECT seq, 'row' FROM seq_1_to_2000")
    client = listening.client().request(f"{db.name}.t1")
    dropped = client.socket.recv(1 << 16)
    assert dropped.count(b"\n") == 1
    assert "fields" in json.loads(dropped)
    assert [record["id"] for record in client.objects(2000)] == list(range(1, 2001))
