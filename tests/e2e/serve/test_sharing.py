"""The jobs of one source share a dump and a few connections, and still get each change once."""

import contextlib
import json
import threading

import pytest

from feed.changefeed import DOGS, QUICK, add_dogs
from harness import READER
from harness.http_proxy import HttpProxy
from serve.jobs import Job

MODES = ("coordinates = 'file'", "coordinates = 'gtid'")
NO_SCAN = "initial_scan = 'no'"
FELL_BEHIND = "fell behind the shared dump"
# Several times what the shared dump keeps, with the sockets' buffers to spare.
FLOOD_MB = 48


@pytest.fixture
def own_dogs(fresh_server):
    """On a server whose connections are all this test's."""
    db = fresh_server().database()
    db.sql(DOGS)
    return db


def connections(server, command="%"):
    query = "SELECT ID FROM information_schema.PROCESSLIST WHERE USER = %s AND COMMAND LIKE %s"
    return {row[0] for row in server.sql(query, [READER, command])}


def wait_for_one_dump(serving, server):
    """Returns its connection's id."""

    def only():
        dumps = connections(server, "Binlog Dump%")
        return len(dumps) == 1 and dumps.pop()

    return serving.process.wait_for(only, "one dump")


def start_jobs(serving, count, *options):
    """In both coordinate modes by turns."""
    return [Job(serving, "dogs", MODES[n % 2], *options, folder=f"out{n}") for n in range(count)]


def expect(jobs, ids):
    for job in jobs:
        job.wait_for_ids(list(ids))


def flood(db, megabytes=FLOOD_MB):
    """Each transaction has a dog at either end, so a gap or a repeat shows. Returns the ids."""
    db.sql("CREATE TABLE IF NOT EXISTS ballast (v LONGBLOB)")
    first = db.value("SELECT MAX(id) + 1 FROM dogs")
    ids = range(first, first + megabytes)
    for number in ids[::2]:
        ballast = "INSERT INTO ballast VALUES (REPEAT('x', 500000));" * 4
        db.sql(
            f"BEGIN; INSERT INTO dogs (id) VALUES ({number}); {ballast}"
            f" INSERT INTO dogs (id) VALUES ({number + 1}); COMMIT"
        )
    return list(ids)


@contextlib.contextmanager
def stalled(proxy):
    """Gives an event that is set once a request hangs."""
    is_hanging, may_go = threading.Event(), threading.Event()

    def intercept(_request, forward):
        is_hanging.set()
        may_go.wait()
        return forward()

    proxy.intercept = intercept
    try:
        yield is_hanging
    finally:
        may_go.set()


def test_many_jobs_hold_one_dump_and_few_connections(serve, own_dogs):
    server = own_dogs.server
    server.sql(f"ALTER USER {READER} WITH MAX_USER_CONNECTIONS 30")
    serving = serve(own_dogs.url())
    jobs = start_jobs(serving, 50)
    add_dogs(own_dogs, 3)
    for job in jobs:
        serving.process.wait_for(lambda job=job: {*job.out.ids()} == {1, 2, 3}, "the scan")
    wait_for_one_dump(serving, server)
    assert not serving.process.warnings

    serving.process.stop()
    before = [job.out.ids() for job in jobs]
    add_dogs(own_dogs, 4)
    server.rotate()
    add_dogs(own_dogs, 5)
    serving.start()
    for job, ids in zip(jobs, before, strict=True):
        job.wait_for_ids([*ids, 4, 5])
    wait_for_one_dump(serving, server)
    assert not serving.process.warnings


def test_the_dump_ends_with_its_last_reader(serve, own_dogs):
    serving = serve(own_dogs.url())
    (job,) = start_jobs(serving, 1)
    dump = wait_for_one_dump(serving, own_dogs.server)
    job.do("PAUSE JOB {}")
    serving.process.wait_for(lambda: dump not in connections(own_dogs.server), "the dump's end")


@pytest.mark.parametrize("mode", MODES)
def test_a_stalled_job_falls_behind_alone_and_rejoins(mode, serve, own_dogs, prefix):
    server = own_dogs.server
    serving = serve(own_dogs.url(server_id=77))
    (other,) = start_jobs(serving, 1, NO_SCAN)
    with HttpProxy(prefix.bucket.minio.port) as proxy:
        sink = prefix.uri(port=proxy.port)
        serving.create(f"CREATE CHANGEFEED FOR dogs INTO '{sink}' WITH {QUICK}, {NO_SCAN}, {mode}")
        add_dogs(own_dogs, 3)
        serving.process.wait_for(prefix.ids, "the first row")
        shared = wait_for_one_dump(serving, server)

        # It must outlast the switch to a dump of the job's own, and back.
        with own_dogs.session() as xa:
            xa.sql("XA START 'x'; INSERT INTO dogs (id) VALUES (0); XA END 'x'; XA PREPARE 'x'")
            with stalled(proxy) as is_hanging:
                add_dogs(own_dogs, 4)
                serving.process.wait_for(is_hanging.is_set, "the stall")
                ids = [3, 4, *flood(own_dogs, FLOOD_MB // 2)]
                server.rotate()
                ids += flood(own_dogs, FLOOD_MB // 2)
                other.wait_for_ids(ids)
            serving.process.wait_for(lambda: len(prefix.ids()) >= len(ids), "the catching up")
            assert wait_for_one_dump(serving, server) == shared
            xa.sql("XA COMMIT 'x'")
        other.wait_for_ids([*ids, 0])
        serving.process.wait_for(lambda: len(prefix.ids()) > len(ids), "the XA commit")
        assert prefix.ids() == [*ids, 0]
        assert serving.process.stderr.count(FELL_BEHIND) == 1
        assert not serving.process.warnings
        serving.process.stop()


def test_jobs_from_long_ago_catch_up_and_join(serve, own_dogs):
    serving = serve(own_dogs.url())
    jobs = start_jobs(serving, 4, NO_SCAN)
    for job in jobs[:2]:
        job.do("PAUSE JOB {}")
    ids = flood(own_dogs)
    expect(jobs[2:], ids)
    shared = wait_for_one_dump(serving, own_dogs.server)
    for job in jobs[:2]:
        job.do("RESUME JOB {}")
    ids += flood(own_dogs, 8)
    expect(jobs, ids)
    assert wait_for_one_dump(serving, own_dogs.server) == shared
    add_dogs(own_dogs, 0)
    expect(jobs, [*ids, 0])


def test_a_job_that_has_a_later_transaction_does_not_get_it_again(serve, own_dogs):
    server = own_dogs.server
    if server.is_mariadb:
        known, choose = "5-1-1", "SET gtid_domain_id = 5, gtid_seq_no = 1"
    else:
        known = "aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa:1"
        choose = f"SET gtid_next = '{known}'"
    serving = serve(own_dogs.url())
    (other,) = start_jobs(serving, 1, NO_SCAN)
    cursor = f"cursor = '{server.coordinate('gtid')},{known}'"
    add_dogs(own_dogs, 3)
    with own_dogs.session() as session:
        session.sql(f"{choose}; INSERT INTO dogs (id) VALUES (4)")
    add_dogs(own_dogs, 5)
    other.wait_for_ids([3, 4, 5])  # Until then, the one dump may be a search of its own.
    shared = wait_for_one_dump(serving, server)

    job = Job(serving, "dogs", cursor)
    job.wait_for_ids([3, 5])
    assert wait_for_one_dump(serving, server) == shared
    add_dogs(own_dogs, 6)
    job.wait_for_ids([3, 5, 6])
    other.wait_for_ids([3, 4, 5, 6])


def test_rotations_checksums_and_a_restart_of_the_source(serve, own_dogs):
    server = own_dogs.server
    serving = serve(own_dogs.url())
    jobs = start_jobs(serving, 4, NO_SCAN)
    add_dogs(own_dogs, 3)
    server.rotate()
    server.sql("SET GLOBAL binlog_checksum = 'NONE'")
    head = f"cursor = '{server.binlogs()[-1].name}:4'"
    add_dogs(own_dogs, 4)
    late = Job(serving, "dogs", head)
    server.sql("SET GLOBAL binlog_checksum = 'CRC32'")
    add_dogs(own_dogs, 5)
    expect(jobs, [3, 4, 5])
    assert not serving.process.warnings

    server.restart()
    add_dogs(own_dogs, 6)
    expect(jobs, [3, 4, 5, 6])
    late.wait_for_ids([4, 5, 6])
    wait_for_one_dump(serving, server)


def test_an_event_larger_than_the_ring_throws_nobody_off(serve, own_dogs):
    own_dogs.sql("CREATE TABLE big (id INT PRIMARY KEY, v LONGTEXT)")
    serving = serve(own_dogs.url())
    jobs = start_jobs(serving, 4, NO_SCAN)
    big = Job(serving, "big", NO_SCAN)
    own_dogs.sql("INSERT INTO big VALUES (1, REPEAT('x', 20000000))")
    add_dogs(own_dogs, 3)
    expect(jobs, [3])
    big.wait_for_ids([1])
    assert big.out.rows() == [{"id": 1, "v": "x" * 20_000_000}]
    assert FELL_BEHIND not in serving.process.stderr


def test_a_client_goes_on_when_the_first_job_restarts_the_dump(serve, own_dogs):
    serving = serve(own_dogs.url())
    with serving.stream(f"CREATE CHANGEFEED FOR dogs WITH {NO_SCAN}") as lines:
        add_dogs(own_dogs, 3)
        jobs = start_jobs(serving, 2, NO_SCAN)
        add_dogs(own_dogs, 4, 5)
        assert [json.loads(next(lines)["row"][1]) for _ in range(3)] == [[3], [4], [5]]
        expect(jobs, [4, 5])
        wait_for_one_dump(serving, own_dogs.server)


def test_damage_before_the_jobs_does_not_keep_them_from_sharing(serve, own_dogs):
    path = own_dogs.server.binlogs()[-1]
    with path.open("r+b") as file:
        file.seek(path.read_bytes().index(b"Petee H"))
        file.write(b"?")
    serving = serve(own_dogs.url())
    jobs = [Job(serving, "dogs", MODES[1], NO_SCAN, folder=f"out{n}") for n in range(3)]
    add_dogs(own_dogs, 3)
    expect(jobs, [3])
    wait_for_one_dump(serving, own_dogs.server)


@pytest.mark.servers("mariadb")
@pytest.mark.parametrize("parameter", ["socket", "ssl_ca", "ssl_cert", "ssl_key"])
def test_a_source_made_by_a_statement_names_no_local_file(parameter, serve, dogs, tmp_path):
    url = dogs.url(**{parameter: tmp_path / "absent"})
    assert "names a file" in serve().refusal(f"CREATE EXTERNAL CONNECTION c AS '{url}'")


@pytest.mark.servers("mysql-8.4")
def test_jobs_that_log_in_at_the_same_moment(serve, dogs):
    serving = serve(dogs.url(ssl_mode="DISABLED"))
    jobs = start_jobs(serving, 8)
    expect(jobs, [1, 2])
    for last in range(3, 43):
        serving.restart()
        add_dogs(dogs, last)
        expect(jobs, range(1, last + 1))
