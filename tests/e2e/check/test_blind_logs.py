"""No silent gap: servers whose binlog leaves changes out, and users who cannot see every table."""

import pytest

from feed.changefeed import DOGS, Changefeed, add_dogs, assert_says
from feed.destinations import Folder
from harness import READER, wait_until

pytestmark = pytest.mark.default_settings


@pytest.fixture
def feed_of(tailrace, tmp_path):
    def make(url, *options, **more):
        return Changefeed(tailrace, url, Folder(tmp_path / "out"), options, **more)

    return make


@pytest.fixture
def silent(kind, fresh_server):
    """A server that would not log what it replicates, as MariaDB's default is."""
    return fresh_server(
        "--server-id=2", *([] if kind == "mariadb" else ["--log-replica-updates=0"])
    )


def replicate(db, replica, dog):
    """From the primary's present on, until that new dog has arrived."""
    file, offset = db.server.coordinate().split(":")
    link = f"""master_host = '127.0.0.1', master_port = {db.server.port}, master_user = 'root',
        master_log_file = '{file}', master_log_pos = {offset}"""
    if replica.is_mariadb:
        replica.sql(f"CHANGE MASTER TO {link}; START REPLICA")
    else:
        replica.sql(f"CHANGE REPLICATION SOURCE TO {link.replace('master', 'source')}")
        replica.sql("START REPLICA")
    add_dogs(db, dog)
    wait_until(lambda: replica.sql(f"SELECT 1 FROM {db.name}.dogs WHERE id = {dog}"), "the replica")


def test_a_replica_that_logs_nothing_is_refused(dogs, silent, feed_of, tailrace):
    copy = silent.database(dogs.name)
    copy.sql(DOGS)
    tailrace.run("check", copy.url())
    feed = feed_of(copy.url(), "resolved = '20ms'")
    running = feed.follow(lines=2)
    tail = tailrace.follow(copy.url())

    replicate(dogs, silent, 3)
    cause = "leaves its primary's changes out"
    assert_says(running.wait(3), cause, "_updates")
    assert_says(tail.wait(1), cause)
    assert cause in tailrace.run("check", copy.url(), expect=1).stdout
    tailrace.run("tail", copy.url(), expect=1).assert_error(cause, fix="restart")
    feed.catch_up(expect=1).assert_error(cause)

    # Mending the server does not bring back what it has left out.
    silent.restart("--log-slave-updates")
    assert_says(feed.catch_up(expect=3), "has been a replica", "--rescan")
    feed.catch_up("--rescan")
    assert feed.out.ids() == [1, 2, 1, 2, 3]


@pytest.mark.servers("mariadb")
def test_a_server_that_was_such_a_replica_while_the_feed_was_stopped(dogs, silent, feed_of):
    copy = silent.database(dogs.name)
    copy.sql(DOGS)
    feed = feed_of(copy.url())
    feed.catch_up()
    replicate(dogs, silent, 3)
    silent.sql(f"STOP REPLICA; RESET REPLICA ALL; GRANT SLAVE MONITOR ON *.* TO {READER}")
    assert_says(feed.catch_up(expect=3), "has been a replica")
    feed.catch_up("--skip")
    add_dogs(copy, 4)
    feed.catch_up()
    assert feed.out.ids() == [1, 2, 4]


@pytest.mark.parametrize(
    ("kind", "option"), [("mariadb", "binlog-do-db=shop"), ("mysql-8.4", "binlog-ignore-db=other")]
)
def test_a_binlog_filter_is_refused_until_it_is_accepted(option, fresh_server, feed_of, tailrace):
    db = fresh_server(f"--{option}").database("shop")
    db.sql(DOGS)
    assert "accept_binlog_filter" in tailrace.run("check", db.url(), "dogs", expect=1).stdout
    feed = feed_of(db.url())
    feed.catch_up(expect=1).assert_error("TRUNCATE", fix="accept_binlog_filter")
    feed.options.append("accept_binlog_filter")
    feed.catch_up()
    assert feed.out.ids() == [1, 2]


def test_a_wildcard_needs_a_grant_on_all_that_it_may_match(dogs, account, feed_of):
    user = account(without="SELECT")
    dogs.sql("CREATE TABLE cats LIKE dogs; INSERT INTO cats VALUES (7, 'Tom')")
    dogs.sql(f"GRANT SELECT ON dogs TO {user}")
    feed = feed_of(dogs.url(user=user), tables=f"DATABASE {dogs.name}")
    feed.catch_up(expect=1).assert_error("may not SELECT", fix=f"GRANT SELECT ON `{dogs.name}`.*")
    dogs.sql(f"GRANT SELECT ON {dogs.name}.* TO {user}")
    feed.catch_up()
    assert sorted(feed.out.ids()) == [1, 2, 7]


@pytest.mark.servers("mariadb")
def test_a_stopped_replica_counts_until_its_promotion_shows(dogs, silent, tailrace):
    copy = silent.database(dogs.name)
    copy.sql(DOGS)
    replicate(dogs, silent, 3)
    for statement in ("STOP REPLICA", "RESET REPLICA ALL"):
        silent.sql(statement)
        assert "GRANT SLAVE MONITOR" in tailrace.run("check", copy.url(), expect=1).stdout
    silent.sql(f"GRANT SLAVE MONITOR ON *.* TO {READER}")
    tailrace.run("check", copy.url())
