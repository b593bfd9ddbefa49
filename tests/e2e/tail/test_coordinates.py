"""--since and --until, with files and offsets and with GTIDs."""

import datetime
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import wait_until
from tail.reading import Reader, create_t, ids, insert

OTHER_UUID = "3e11fa47-71ca-11e1-9e33-c80aa9429562"


def other_mode(mode):
    return "gtid" if mode == "file" else "file"


def assert_same_gtids(server, found, expected):
    if server.is_mariadb:
        assert set(found.split(",")) == set(expected.split(","))
    else:
        both_ways = "SELECT GTID_SUBSET(%s, %s) AND GTID_SUBSET(%s, %s)"
        assert server.value(both_ways, [found, expected, expected, found]), (found, expected)


def next_whole_second(db):
    """Waits for it to begin, as MariaDB logs nothing finer."""
    second = db.value("SELECT UNIX_TIMESTAMP()") + 1
    wait_until(lambda: time.time() > second + 0.05)
    return datetime.datetime.fromtimestamp(second, datetime.UTC)


@pytest.mark.servers("all")
def test_since_is_exclusive_and_until_inclusive(reader, t, mode):
    marks = [reader.start[mode]]
    for number in (1, 2, 3):
        insert(t, number)
        marks.append(t.server.coordinate(mode))
        if number == 2:
            t.server.rotate()
    for first in range(4):
        for last in range(first, 4):
            tail = reader.read(since=marks[first], until=marks[last])
            assert ids(tail) == list(range(first + 1, last + 1))
            if mode == "gtid":
                assert_same_gtids(t.server, tail.stopped_at, marks[last])
            else:
                assert tail.stopped_at == marks[last]


def test_the_default_start_is_now_and_the_default_mode_is_file(tailrace, t):
    insert(t, 1)
    tail = tailrace.follow(t.url(), "t")
    assert f"streaming from {t.server.coordinate('file')}\n" in tail.stderr
    insert(t, 2)
    tail.wait_for_messages(1)
    assert ids(tail) == [2]


def test_until_now_on_a_quiet_server_returns_at_once(tailrace, t, mode):
    t.server.rotate()
    tail = tailrace.run("tail", t.url(timeout="10m"), "--coordinates", mode, "--until", "now")
    assert not tail.lines


def test_until_waits_for_a_coordinate_in_the_future(tailrace, t, mode):
    server = t.server
    if mode == "file":
        file, offset = server.coordinate().split(":")
        stop = f"{file}:{int(offset) + 1}"
    else:
        stop = "0-1-" if server.is_mariadb else server.value("SELECT @@server_uuid") + ":"
        last = server.coordinate("gtid").partition(stop)[2].split(",")[0].split(":")[0]
        stop += str(int(last.split("-")[-1]) + 1)
    tail = tailrace.follow(t.url(), "t", "--until", stop)
    insert(t, 1, 2)
    insert(t, 3)
    assert ids(tail.wait()) == [1, 2]


@pytest.mark.servers("all")
@pytest.mark.parametrize(
    "last",
    [
        "CREATE TABLE u (a INT)",
        "CREATE TABLE u SELECT 1 AS a FROM DUAL WHERE FALSE",
        "ANALYZE TABLE t",
        "FLUSH PRIVILEGES",
        "CREATE TABLE u (a INT) ENGINE = MyISAM; INSERT INTO u VALUES (1)",
    ],
)
def test_a_stop_that_ends_without_an_xid_returns_at_once(reader, t, mode, last):
    insert(t, 1)
    t.sql(last)
    # With this timeout, no heartbeat comes to the rescue.
    tail = reader.read("t", source=t.url(timeout="10m"), mode=mode, until=t.server.coordinate(mode))
    assert ids(tail) == [1]


def test_the_empty_stop_set_is_reached_at_once(reader, t):
    insert(t, 1)
    tail = reader.read(mode="gtid", until="")
    assert not tail.lines
    assert_same_gtids(t.server, tail.stopped_at, reader.start["gtid"])


def test_a_stop_before_the_start_is_reached_at_once(reader, t, mode):
    insert(t, 1)
    since = t.server.coordinate(mode)
    insert(t, 2)
    assert not reader.read(since=since, until=reader.start[mode]).lines


def end_doubt(db):
    """On MariaDB, only what is logged as SQL shows that all before it had committed."""
    db.sql("ANALYZE TABLE t")


def test_times(reader, t, mode):
    insert(t, 1)
    end_doubt(t)
    first = next_whole_second(t)
    t.server.rotate()
    insert(t, 2)
    end_doubt(t)
    second = next_whole_second(t)
    insert(t, 3)
    in_tokyo = second.astimezone(datetime.timezone(datetime.timedelta(hours=9)))

    def read(**bounds):
        return ids(reader.read("t", "--coordinates", mode, mode=mode, **bounds))

    assert read(since=first.strftime("%FT%TZ")) == [2, 3]
    assert read(since=in_tokyo.isoformat()) == [3]
    assert read(until=(second - datetime.timedelta(milliseconds=1)).isoformat()) == [1, 2]


@pytest.mark.servers("mariadb")
@pytest.mark.parametrize("engine", ["InnoDB", "MyISAM"])
def test_a_time_during_a_slow_statement_errs_towards_a_repeat(reader, t, mode, engine):
    t.sql(f"ALTER TABLE t ENGINE = {engine}")
    insert(t, 1)
    end_doubt(t)
    start = next_whole_second(t)
    t.sql("INSERT INTO t VALUES (2 + SLEEP(1.1), '')")
    during = (start + datetime.timedelta(seconds=1.05)).isoformat()
    assert ids(reader.read("t", "--coordinates", mode, since=during)) == [2]


@pytest.mark.servers("mariadb")
def test_a_time_during_a_wait_for_a_lock_repeats_only_a_few(tailrace, fresh_server):
    db = create_t(fresh_server().database())
    for number in range(1, 101):
        insert(db, number)
    holder, waiter = db.session(), db.session()
    holder.sql("BEGIN; SELECT * FROM t WHERE id = 1 FOR UPDATE")
    with ThreadPoolExecutor() as pool:
        update = pool.submit(waiter.sql, "UPDATE t SET v = 'late' WHERE id = 1")
        waits = "SHOW GLOBAL STATUS LIKE 'Innodb_row_lock_current_waits'"
        wait_until(lambda: db.sql(waits)[0][1] == "1", "the UPDATE to wait")
        since = next_whole_second(db)
        holder.sql("COMMIT")
        update.result()
    tail = tailrace.run("tail", db.url(), "t", "--since", since.isoformat(), "--until", "now")
    assert ids(tail)[-1] == 1
    assert len(ids(tail)) <= int(db.sql("SHOW GLOBAL STATUS LIKE 'Max_used_connections'")[0][1])


@pytest.mark.servers("mariadb")
def test_a_slow_statement_that_fills_its_file(reader, t, set_global):
    set_global(max_binlog_size=1 << 20)
    start = next_whole_second(t)
    t.sql(f"INSERT INTO t VALUES (1 + SLEEP(2.1), REPEAT('x', {5 << 20}))")
    assert ids(reader.read("t", since=(start + datetime.timedelta(seconds=2)).isoformat())) == [1]


def test_until_a_time_to_come_ends_on_a_quiet_server(tailrace, t):
    stop = datetime.datetime.now(datetime.UTC) + datetime.timedelta(seconds=1)
    tailrace.run("tail", t.url(), "--until", stop.isoformat())
    assert datetime.datetime.now(datetime.UTC) >= stop


def test_earliest_and_purged_starts(tailrace, fresh_server):
    server = fresh_server()
    db = create_t(server.database())
    reader = Reader(tailrace, db)
    insert(db, 1)
    assert ids(reader.read(since="")) == [1]
    assert ids(reader.read(since="-1h")) == [1]

    purged_gtids = server.coordinate("gtid")
    server.purge()
    insert(db, 2)
    earliest = {"file": f"{server.binlogs()[0].name}:4", "gtid": purged_gtids}
    for mode, left in earliest.items():
        tail = reader.read("--coordinates", mode, since="earliest")
        assert ids(tail) == [2]
        assert tail.stopped_at == server.coordinate(mode)
        assert not reader.read(mode=mode, expect=1).assert_error("purged", left).lines
        assert ids(reader.read(since=left)) == [2]
    reader.read(since="", expect=1).assert_error("purged", purged_gtids)
    reader.read(since="-1h", expect=1).assert_error("purged", earliest["file"])


def test_mixing_the_two_kinds_is_a_usage_error(reader, t, mode):
    other = other_mode(mode)
    reader.read(mode=mode, until=t.server.coordinate(other), expect=2).assert_error("GTID")
    reader.read("--coordinates", other, mode=mode, expect=2).assert_error("GTID")


def test_gtids_of_the_other_kind_of_server_are_a_usage_error(reader, server):
    foreign = f"{OTHER_UUID}:1-5" if server.is_mariadb else "0-1-5"
    reader.read(since=foreign, expect=2).assert_error("MariaDB")
    reader.read(mode="gtid", until=foreign, expect=2).assert_error("MariaDB")


def test_a_start_ahead_of_the_server(reader, server, mode):
    if mode == "file":
        ahead = "binlog.999999:4"
    elif server.is_mariadb:
        others = [gtid for gtid in reader.start["gtid"].split(",") if not gtid.startswith("0-")]
        ahead = ",".join(["0-1-99999999", *others])
    else:
        ahead = f"{reader.start['gtid']},{server.value('SELECT @@server_uuid')}:1-99999999"
    tail = reader.read(since=ahead, until="2100-01-01T00:00:00Z", expect=1)
    assert "purged" not in tail.assert_error("ahead").stderr


def test_a_start_that_is_no_boundary(reader, t):
    insert(t, 1)
    insert(t, 2)
    file, start = reader.start["file"].split(":")
    events = t.sql(f"SHOW BINLOG EVENTS IN '{file}' FROM {start}")
    inside = next(event[1] for event in events if event[2] == "Table_map")
    for offset in (inside, int(start) + 1, 3):
        place = f"{file}:{offset}"
        assert not reader.read(since=place, expect=1).assert_error(place).lines


@pytest.mark.servers("mysql-8.4")
def test_a_mysql_without_gtids(tailrace, fresh_server):
    db = create_t(fresh_server("--gtid-mode=OFF").database())
    reader = Reader(tailrace, db)
    insert(db, 1)
    assert ids(reader.read()) == [1]
    for arguments in (["--coordinates", "gtid"], ["--since", ""], ["--until", f"{OTHER_UUID}:1"]):
        tail = tailrace.run("tail", db.url(), *arguments, expect=1)
        assert "streaming" not in tail.assert_error("gtid_mode", fix="gtid_mode").stderr


@pytest.mark.servers("mysql-8.4", "mysql-9")
def test_mysql_sets_with_gaps_tags_and_other_servers(tailrace, fresh_server):
    db = create_t(fresh_server().database())
    reader = Reader(tailrace, db)
    for id_, gtid in enumerate(["5", "2", "blue:1", "3", "blue:2", "red:1"]):
        db.sql(f"SET gtid_next = '{OTHER_UUID}:{gtid}'; INSERT INTO t VALUES ({id_}, NULL)")
    db.sql("SET gtid_next = AUTOMATIC")

    tail = reader.read(since=f"{reader.start['gtid']},\n{OTHER_UUID.upper()}:2:blue:1")
    assert ids(tail) == [0, 3, 4, 5]
    assert_same_gtids(db.server, tail.stopped_at, db.server.coordinate("gtid"))
    assert ids(reader.read(mode="gtid", until=f"{OTHER_UUID}:2-3")) == [0, 1, 2, 3]
    assert ids(reader.read(mode="gtid", until=f"{OTHER_UUID}:blue:1")) == [0, 1, 2]


@pytest.mark.servers("mariadb")
def test_every_mariadb_domain_must_reach_the_stop(tailrace, fresh_server):
    db = create_t(fresh_server().database())
    reader = Reader(tailrace, db)
    for id_, (domain, server_id) in enumerate([(1, 1), (2, 1), (1, 9), (2, 1), (1, 1)]):
        db.sql(f"SET gtid_domain_id = {domain}, server_id = {server_id}")
        insert(db, id_)

    assert ids(reader.read(mode="gtid", until="1-9-2,2-1-1")) == [0, 1, 2]
    assert ids(reader.read(mode="gtid", until="2-1-2")) == [0, 1, 2, 3]
    tail = reader.read(since=f"{reader.start['gtid']},1-9-2")
    assert ids(tail) == [1, 3, 4]
    assert_same_gtids(db.server, tail.stopped_at, db.server.coordinate("gtid"))


def follow_to(tailrace, db, since, last_id):
    tail = tailrace.follow(db.url(), "t", "--since", since)
    return tail.wait_for_stdout(f'"key": [{last_id}]').stop()


@pytest.mark.servers("mariadb")
def test_a_start_that_names_a_deleted_domain(tailrace, fresh_server):
    server = fresh_server()
    db = create_t(server.database())
    db.session().sql("SET gtid_domain_id = 7; INSERT INTO t VALUES (1, NULL)")
    reader = Reader(tailrace, db)
    server.purge()
    server.sql("FLUSH BINARY LOGS DELETE_DOMAIN_ID = (7)")
    server.purge()
    insert(db, 2)
    tail = follow_to(tailrace, db, reader.start["gtid"], 2)
    [warning] = tail.warnings
    assert (ids(tail), "7-1-1" in warning) == ([2], True)
    for ahead in ("7-1-1", "0-1-99,7-1-1"):
        reader.read(since=ahead, expect=1).assert_error("ahead")


@pytest.mark.servers("mariadb")
def test_sequences_that_are_out_of_order(tailrace, fresh_server):
    server = fresh_server()
    db = create_t(server.database())
    db.sql("SET server_id = 2, gtid_seq_no = 5000; INSERT INTO t VALUES (1, NULL)")
    newest = server.rotate()
    db.sql("SET server_id = 3, gtid_seq_no = 4000; INSERT INTO t VALUES (2, NULL)")
    insert(db, 3)
    assert ids(follow_to(tailrace, db, "0-2-5000", 3)) == [2, 3]
    db.sql("INSERT INTO t VALUES (4, NULL), (5, NULL)")
    tail = tailrace.follow(db.url(), "t", "--since", "0-2-5000", "--with", "position")
    inside = tail.wait_for_messages(4)[2]["position"]
    assert ids(follow_to(tailrace, db, inside, 5)) == [5]
    server.purge(newest)
    for since in ("0-3-4000", "0-3-4500"):
        assert ids(follow_to(tailrace, db, since, 5)) == [3, 4, 5]
    tailrace.run("tail", db.url(), "--since", "0-2-9000", expect=1).assert_error("ahead")
