"""`verify` with a lake as its target."""

import contextlib
import itertools
import json
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

from cascades.cases import CHAIN
from feed.changefeed import add_dogs, assert_says, fill
from harness.waiting import wait_until
from lake.conftest import in_a_catalog, in_every_lake
from tail.test_cases import every_case

on_one_server = pytest.mark.servers("mariadb")
HITS = """
    CREATE TABLE hits (page VARCHAR(20), code INT);
    INSERT INTO hits VALUES ('/home', 200), ('/home', 200), ('/home', 200), ('/old', NULL)"""


@pytest.fixture
def verify(tailrace, db, lake):
    """Starts it. It would wait longer than a test does, unless `settle` is given."""

    def start(*arguments, settle="1h", source=None, **how):
        tables = [] if arguments and not arguments[0].startswith("-") else ["*"]
        command = ("verify", source or db.url(), lake.uri(), *tables, *arguments)
        return tailrace.start(*command, "--settle", settle, **how)

    return start


@pytest.fixture
def feed_of(changefeed, db, lake):
    """A feed of every table that has caught up, and does not run."""

    def make(*options, **more):
        feed = changefeed(db, *options, into=lake, tables=f"TABLE {db.name}.*", **more)
        feed.catch_up()
        return feed

    return make


def differences(process):
    found = [
        (line["table"].partition(".")[2], line["difference"], *line["key"], line.get("rows"))
        for line in process.wait(expect=1).messages
    ]
    return sorted((row if row[-1] else row[:-1] for row in found), key=str)


def unlogged(db, statements):
    db.sql(f"SET sql_log_bin = 0; {statements}; SET sql_log_bin = 1")


@contextlib.contextmanager
def writing(db, statements: Callable[[int], str]) -> Iterator[None]:
    session, begun, done = db.session(), threading.Event(), threading.Event()

    def write():
        for number in itertools.count(1000):
            session.sql(f"BEGIN; {statements(number)}; COMMIT")
            begun.set()
            if done.wait(0.005):
                return

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write)
        try:
            wait_until(lambda: begun.is_set() or writer.done())
            yield
        finally:
            done.set()
            writer.result()


def hot_rows(number):
    return f"""
        UPDATE dogs SET name = '{number}' WHERE id = 1;
        DELETE FROM dogs WHERE id >= 1000; INSERT INTO dogs VALUES ({number}, 'stray');
        INSERT INTO hits VALUES ('/home', 200), ('/new', {number});
        DELETE FROM hits WHERE page = '/new' AND code < {number}"""


@in_every_lake
@on_one_server
def test_an_equal_lake_passes_and_nothing_is_written(dogs, lake, feed_of, verify):
    dogs.sql(f"{HITS}; CREATE TABLE unused (id INT PRIMARY KEY, at DATE)")
    feed = feed_of()
    dogs.sql("UPDATE dogs SET name = NULL WHERE id = 1; DELETE FROM hits LIMIT 1")
    feed.catch_up()
    before = lake.files(dogs.name, "dogs"), dogs.server.coordinate()
    done = verify().wait()
    assert done.stdout == ""
    assert_says(done, "dogs: 2 rows compared, 0 differ", "hits: 3 rows", "unused: 0 rows")
    assert (lake.files(dogs.name, "dogs"), dogs.server.coordinate()) == before


@pytest.mark.default_settings
def test_rows_that_never_stop_changing_raise_no_alarm(dogs, feed_of, verify):
    dogs.sql(HITS)
    fill(dogs, "cold", 300)
    feed = feed_of()
    feed.options = ["min_checkpoint_frequency = '1s'"]
    with writing(dogs, hot_rows):
        feed.start().wait_for_stderr("streaming from")
        for _ in range(2):
            assert verify("--with", "scan_chunk_rows=50").wait().stdout == ""


@pytest.mark.long
@on_one_server
def test_the_defaults_of_the_feed_and_of_verify_agree(dogs, lake, feed_of, tailrace):
    dogs.sql(HITS)
    feed = feed_of()
    feed.options = []
    with writing(dogs, hot_rows):
        feed.start().wait_for_stderr("streaming from")
        assert tailrace.run("verify", dogs.url(), lake.uri(), "*", timeout=240).stdout == ""


@pytest.mark.parametrize("coordinates", ["file", "gtid"])
def test_damage_is_told_from_lag_at_once(dogs, feed_of, verify, coordinates):
    dogs.sql(HITS)
    add_dogs(dogs, 3, 4)
    feed_of(f"coordinates = '{coordinates}'")
    # The first row is also written all the time, and the others' twins keep coming.
    unlogged(
        dogs,
        """
        UPDATE dogs SET name = 'Pete' WHERE id IN (1, 2); DELETE FROM dogs WHERE id = 3;
        INSERT INTO dogs VALUES (5, 'Ernie'); DELETE FROM hits WHERE code IS NULL;
        INSERT INTO hits VALUES ('/home', 200), ('/home', 200)""",
    )
    with writing(dogs, hot_rows):
        process = verify()
        assert differences(process) == [
            ("dogs", "changed", 1),
            ("dogs", "changed", 2),
            ("dogs", "extra", 3),
            ("dogs", "missing", 5),
            ("hits", "extra", "/old", None, 1),
            ("hits", "missing", "/home", 200, 2),
        ]
    assert_says(process, "not lag", "--rescan")


def test_a_lake_that_is_behind_is_waited_for_and_fails_if_it_stays_so(dogs, feed_of, verify):
    feed = feed_of()
    dogs.sql("UPDATE dogs SET name = 'Pete' WHERE id = 1; DELETE FROM dogs WHERE id = 2")
    add_dogs(dogs, 3)
    late = verify(settle="300ms")
    assert differences(late) == [
        ("dogs", "changed", 1),
        ("dogs", "extra", 2),
        ("dogs", "missing", 3),
    ]
    late.assert_error("the lake is behind, at", fix="--settle")

    interrupted = verify().wait_for_stderr("the lake is behind; waiting")
    interrupted.popen.send_signal(signal.SIGTERM)
    interrupted.wait(expect=1).assert_error("stopped before the end")

    patient = verify().wait_for_stderr("the lake is behind; waiting")
    feed.catch_up()
    assert patient.wait().stdout == ""


@in_a_catalog
@on_one_server
def test_a_foreign_write_is_found(dogs, lake, feed_of, verify):
    feed_of()
    table = lake.load(dogs.name, "dogs")
    rows = [{"id": 2, "name": "Carl"}, {"id": 9, "name": "stray"}]
    table.append(pa.Table.from_pylist(rows, table.schema().as_arrow()))
    assert differences(verify()) == [("dogs", "extra", 2), ("dogs", "extra", 9)]


def test_a_purged_or_foreign_position_does_not_matter(
    fresh_server, server, changefeed, lake, verify
):
    first = fresh_server().database("moved")
    fill(first, "t", 5)
    feed = changefeed(first, into=lake, tables="TABLE t")
    feed.catch_up()
    first.server.rotate()
    first.server.purge()
    verify(source=first.url()).wait()
    first.sql("DELETE FROM t WHERE id = 2")
    doubtful = verify(source=first.url(), settle="0")
    assert differences(doubtful) == [("t", "extra", 2)]
    doubtful.assert_error("behind or wrong")

    # As a replica would, this server has the rows later than the lake does.
    second = server.database("moved")
    try:
        fill(second, "t", 6)
        waiting = verify(source=second.url()).wait_for_stderr("may be behind")
        second.sql("DELETE FROM t WHERE id = 6")
        waiting.wait()
    finally:
        second.drop()


@in_a_catalog
@on_one_server
def test_a_foreign_position_that_fits_this_log_raises_no_alarm(dogs, lake, feed_of, verify):
    chance = dogs.server.coordinate()
    add_dogs(dogs, 3)
    feed = feed_of()
    table = lake.load(dogs.name, "dogs")
    progress = json.loads(table.properties["tailrace.progress"]) | {"position": chance}
    with table.transaction() as change:
        change.set_properties({"tailrace.progress": json.dumps(progress)})
    add_dogs(dogs, 4)
    waiting = verify().wait_for_stderr("waiting")
    feed.catch_up()
    waiting.wait()


@in_a_catalog
@on_one_server
def test_a_snapshot_that_expires_is_loaded_again(dogs, catalog_proxy, lake, feed_of, verify):
    feed = feed_of("keep_snapshots = 2")
    loads, stale = [], []

    def serve_stale_loads(request, forward):
        if request.method != "GET" or not request.target.partition("?")[0].endswith("/dogs"):
            return forward()
        loads.append(stale.pop() if stale else forward())
        return loads[-1]

    catalog_proxy.intercept = serve_stale_loads
    verify().wait()
    first, manifests = loads[-1], lake.load(dogs.name, "dogs").current_snapshot().manifest_list
    for number in range(3, 7):
        add_dogs(dogs, number)
        feed.catch_up()
    assert manifests not in lake.files(dogs.name, "dogs")
    # The first load only looks for the table.
    stale += [first] * 2
    assert_says(verify().wait(), "6 rows compared")
    stale += [first] * 3
    verify().wait(expect=1).assert_error(manifests.rpartition("/")[2])


@pytest.mark.long
@every_case
def test_a_lake_from_the_log_of_any_case_passes(case, db, changefeed, set_global, lake, verify):
    set_global(**case.globals)
    any_date = "on_invalid_value = 'null'"
    feed = changefeed(db, any_date, f"cursor = '{db.server.coordinate()}'", into=lake, tables="*")
    db.sql("CREATE TABLE at_least_one (id INT)")
    for statement in case.statements:
        db.sql(statement)
    feed.catch_up()
    verify("--with", any_date, settle="0").wait()


def test_ddl_during_the_check_starts_the_table_over(dogs, feed_of, verify):
    feed = feed_of()
    add_dogs(dogs, 3)
    waiting = verify().wait_for_stderr("waiting")
    # The log's rows now add up to what the lake has, but the table's do not.
    dogs.sql("TRUNCATE dogs; INSERT INTO dogs VALUES (3, 'dog 3'); DELETE FROM dogs")
    waiting.wait_for_stderr("is read again: DDL")
    dogs.sql("ALTER TABLE dogs ADD age INT DEFAULT 7")
    add_dogs(dogs, 4)
    assert waiting.returncode is None
    feed.catch_up()
    assert_says(waiting.wait(), "dogs: 1 rows compared, 0 differ")


@on_one_server
def test_a_cascade_during_the_check_is_no_success(dogs, feed_of, verify):
    dogs.sql("""
        CREATE TABLE toys (id INT PRIMARY KEY, dog INT REFERENCES dogs (id) ON DELETE CASCADE);
        INSERT INTO toys VALUES (1, 1), (2, 2)""")
    feed = feed_of("on_cascade = 'skip'")
    dogs.sql("INSERT INTO toys VALUES (3, 2)")
    waiting = verify("toys", "--with", "on_cascade=skip").wait_for_stderr("waiting")
    dogs.sql("DELETE FROM dogs WHERE id = 1")
    dogs.sql("INSERT INTO toys VALUES (4, 2)")
    feed.catch_up()
    assert differences(waiting) == [("toys", "extra", 1)]


@pytest.mark.parametrize("tables", ["*", "bottom"])
def test_a_source_that_keeps_cascading(tables, db, feed_of, verify, tmp_path):
    def family(number):
        return f"""
            INSERT INTO top VALUES ({number}); INSERT INTO middle VALUES ({number}, {number});
            INSERT INTO bottom VALUES ({number}, {number}); DELETE FROM top WHERE id = {number - 9};
            UPDATE middle SET id = -id WHERE id = {number - 3}"""

    db.sql(CHAIN)
    feed_of().start()
    temporaries = tmp_path / "temporaries"
    temporaries.mkdir()
    with writing(db, family):
        assert "read again" not in verify(tables, env={"TMPDIR": str(temporaries)}).wait().stderr
        unlogged(db, "DELETE FROM bottom WHERE id = 1")
        assert "bottom" in verify(tables, settle="2s").wait(expect=1).stderr
    assert not list(temporaries.iterdir())


@on_one_server
def test_missing_tables_and_other_columns_are_errors(dogs, lake, feed_of, verify):
    verify().wait(expect=1).assert_error("the lake has none of these tables")
    assert not lake.path.exists()
    feed_of()
    dogs.sql(HITS)
    verify(settle="0").wait(expect=1).assert_error("hits", "is not there")
    hidden = verify("dogs", "--with", "exclude_columns=dogs.name").wait(expect=1)
    hidden.assert_error("has an extra column name", fix="exclude_columns")
    unlogged(dogs, "ALTER TABLE dogs MODIFY id BIGINT, ADD age INT")
    verify("dogs").wait(expect=1).assert_error("id as int and not as long", "lacks the column age")


def test_the_options_of_the_feed_apply(db, feed_of, verify):
    db.sql("""
        SET sql_mode = '';
        CREATE TABLE users (email VARCHAR(40) PRIMARY KEY, pin INT, born DATE, tenant INT);
        INSERT INTO users VALUES ('ann@secret', 1, '0000-00-00', 1), ('bob@secret', 2, NULL, 2);
        CREATE TABLE notes (id INT)""")
    options = """
        exclude_tables = 'notes', exclude_columns = 'users.pin', on_invalid_value = 'null',
        mask_columns = 'users.email=hash'"""
    feed_of(options, "where = 'tenant = 1'", "hash_key = 'pepper'")
    flags = ("--with", options, "--where", "tenant = 1")
    verify(*flags, env={"TAILRACE_HASH_KEY": "pepper"}).wait()
    verify(*flags).wait(expect=2).assert_error("hash_key", fix="TAILRACE_HASH_KEY")
    wrong = verify(*flags, "--with", "hash_key=salt")
    assert [row[1] for row in differences(wrong)] == ["extra", "missing"]
    assert "secret" not in wrong.stdout + wrong.stderr


@on_one_server
def test_a_mask_that_the_lake_lacks_is_found_and_nothing_is_shown(db, feed_of, verify):
    db.sql("CREATE TABLE cards (pan TEXT, n INT); INSERT INTO cards VALUES ('4111111111111234', 1)")
    feed_of()
    process = verify("--with", "mask_columns='cards.pan=last4'")
    assert differences(process)[0] == ("cards", "extra", "redacted", 1, 1)
    assert "41111" not in process.stdout + process.stderr


def test_a_query_applies(dogs, feed_of, verify):
    query = f"SELECT id, UPPER(name) AS loud FROM {dogs.name}.dogs WHERE id > 1"
    feed_of(query=query)
    flags = ("dogs", "--with", f"query='{query}'")
    unlogged(dogs, "UPDATE dogs SET name = LOWER(name); DELETE FROM dogs WHERE id = 1")
    verify(*flags).wait()
    unlogged(dogs, "UPDATE dogs SET name = 'Karl'")
    assert differences(verify(*flags)) == [("dogs", "changed", 2)]


@pytest.mark.parametrize(
    ("flags", "fix"),
    [
        (["--repair"], "--rescan"),
        (["--rename", "a=b"], "leave it out"),
        (["--joined", "a=b.c"], "--where"),
        (["--where", "a = 1", "--with", "where='a = 2'"], "one of the two"),
    ],
)
def test_flags_for_servers_are_refused(tailrace, lake, closed_port, flags, fix):
    source = f"mysql://reader@127.0.0.1:{closed_port}/shop"
    tailrace.run("verify", source, lake.uri(), "t", *flags, expect=2).assert_error(
        flags[0], fix=fix
    )
