"""No false success: a source that replicates, and does not log all that its primary has."""

import signal

import pytest

from cluster.test_fencing import is_frozen
from copying.move import MARIADB, MYSQL, NOTE
from feed.changefeed import DOGS, add_dogs
from harness import READER

pytestmark = pytest.mark.default_settings
one_server = pytest.mark.servers(MARIADB)

HOOKS = ("--lock", NOTE, "--unlock", NOTE, "--give-back", NOTE, "--max-pause", "50s")


class Replica:
    """Makes a server the source of `move`, with the two dogs that its primary has."""

    def __init__(self, move, server, primary=None):
        self.server = server
        if primary:
            move.source = primary.database()
        self.primary = move.source.server
        self.flags = ("--primary", self.primary.url())
        self._word = "MASTER" if server.is_mariadb else "SOURCE"
        move.source.sql(DOGS)
        server.database(move.source.name).sql(DOGS)
        self._start = self.primary.coordinate().split(":")
        move.source_url = server.url(move.source.name)

    def start(self):
        file, offset = self._start
        settings = ["HOST = '127.0.0.1'", f"PORT = {self.primary.port}", "USER = 'root'"]
        settings += [f"LOG_FILE = '{file}'", f"LOG_POS = {offset}"]
        change = "MASTER" if self.server.is_mariadb else "REPLICATION SOURCE"
        listed = ", ".join(f"{self._word}_{setting}" for setting in settings)
        self.server.sql(f"CHANGE {change} TO {listed}; START REPLICA")
        return self

    def catch_up(self):
        file, offset = self.primary.coordinate().split(":")
        assert self.server.value(f"SELECT {self._word}_POS_WAIT('{file}', {offset}, 60)") >= 0

    def set_filter(self, name, value=""):
        if self.server.is_mariadb:
            change = f"SET GLOBAL {name} = '{value}'"
        else:
            quoted = f"'{value}'" if value and "wild" in name else value
            quoted = f"({value.replace('->', ',')})" if "->" in value else quoted
            change = f"CHANGE REPLICATION FILTER {name} = ({quoted})"
        self.server.sql(f"STOP REPLICA; {change}; START REPLICA")


@pytest.fixture
def replica(move, fresh_server):
    """It runs, and has logged a change of its primary's."""
    replica = Replica(move, fresh_server("--server-id=2", "--log-slave-updates")).start()
    add_dogs(move.source, 9)
    replica.catch_up()
    return replica


def freeze_before_the_last_step(move, *flags):
    running = move.start_cutover(*HOOKS, *flags, env={"TAILRACE_FREEZE_AT": "after-verification"})
    running.wait_for(lambda: is_frozen(running), "the verification")
    return running


def assert_fails(running, cause, steps):
    running.popen.send_signal(signal.SIGCONT)
    running.wait_for(lambda: len(steps()) > 1, "the cutover's end")
    assert steps()[:2] == ["lock", "failed"]
    running.wait_for_stderr(cause).kill()
    assert not running.lines


@pytest.mark.parametrize("kind", [MARIADB, pytest.param(MYSQL, marks=pytest.mark.long)])
def test_a_replica_that_logs_no_changes_is_refused(move, fresh_server, steps):
    replica = Replica(move, fresh_server("--server-id=2", "--log-slave-updates=OFF")).start()
    add_dogs(move.source, 3)
    replica.catch_up()
    for flags in (replica.flags, ["--dry-run", *replica.flags], []):
        move.copy(*HOOKS, *flags, expect=1).assert_error("_updates=OFF")
    replica.server.sql("STOP REPLICA")
    move.copy(*HOOKS, *replica.flags, expect=1).assert_error("_updates=OFF")
    assert not steps()


@one_server
@pytest.mark.parametrize(
    ("option", "then", "cause"),
    [
        ("--log-slave-updates=OFF", "DO 0", "log_slave_updates=OFF"),
        ("--log-slave-updates=OFF", "STOP REPLICA; RESET REPLICA ALL", "log_slave_updates=OFF"),
        ("--log-slave-updates", "DO 0", "may be a replica"),
    ],
    ids=["unlogged", "no more", "logged"],
)
def test_a_source_that_becomes_a_replica_under_the_lock_is_not_cut_over(
    option, then, cause, move, fresh_server, steps
):
    replica = Replica(move, fresh_server("--server-id=2", option))
    running = freeze_before_the_last_step(move)
    if "OFF" in option:
        add_dogs(move.source, 3)
    replica.start().catch_up()
    replica.server.sql(then)
    assert_fails(running, cause, steps)


def test_a_filter_is_refused_if_it_may_keep_a_change_from_a_copied_table(move, replica, steps):
    name = move.source.name
    if replica.server.is_mariadb:
        replica.set_filter("replicate_ignore_table", f"{name}.dogs")
        move.copy(*replica.flags, expect=1).assert_error("may filter", fix="SLAVE MONITOR")
        replica.server.sql(f"GRANT SLAVE MONITOR ON *.* TO {READER}")
    # Only the primary has this one.
    move.source.sql("SET sql_log_bin = 0; CREATE TABLE cats (id INT KEY); SET sql_log_bin = 1")
    for option, value, cause in [
        ("replicate_ignore_table", f"{name}.dogs", f"{name}.dogs"),
        ("replicate_wild_ignore_table", "d_%.ca%", f"{name}.cats"),
        ("replicate_do_table", f"{name}.dogs", f"{name}.cats"),
        ("replicate_wild_do_table", "%.cats", f"{name}.dogs"),
        ("replicate_ignore_db", name, f"{name}.cats"),
        ("replicate_do_db", "other", f"{name}.cats"),
        ("replicate_do_db", name, "TRUNCATE"),
        ("replicate_rewrite_db", f"{name}->other", f"{name}.cats"),
    ]:
        replica.set_filter(option, value)
        move.copy(*HOOKS, *replica.flags, expect=1).assert_error(option, cause)
        replica.set_filter(option)
    assert not steps()

    replica.set_filter("replicate_wild_ignore_table", f"{name}.cat_")
    replica.set_filter("replicate_ignore_db", "other")
    add_dogs(move.source, 3)
    move.copy(*replica.flags, "--with", "accept_binlog_filter", tables=["dogs"])
    move.assert_equal(["dogs"])


@one_server
def test_a_filter_that_is_set_under_the_lock_fails_the_cutover(move, replica, steps):
    running = freeze_before_the_last_step(move, *replica.flags)
    replica.set_filter("replicate_ignore_table", f"{move.source.name}.dogs")
    add_dogs(move.source, 3)
    assert_fails(running, "may filter", steps)


@one_server
def test_a_filter_by_origin_is_refused_although_a_reader_cannot_see_it(move, replica):
    replica.server.sql("""
        STOP REPLICA; CHANGE MASTER TO MASTER_USE_GTID = slave_pos, IGNORE_SERVER_IDS = (1);
        START REPLICA""")
    add_dogs(move.source, 3)
    replica.server.value("SELECT MASTER_GTID_WAIT(%s, 60)", [replica.primary.coordinate("gtid")])
    move.copy(*replica.flags, expect=1).assert_error("may filter", fix="SLAVE MONITOR")
    replica.server.sql(f"GRANT SLAVE MONITOR ON *.* TO {READER}")
    move.copy(*replica.flags, expect=1).assert_error("replicate_ignore_server_ids")


@one_server
def test_a_primary_that_does_not_log_the_database_is_refused(move, fresh_server):
    primary = fresh_server("--binlog-do-db=other")
    replica = Replica(move, fresh_server("--server-id=2", "--log-slave-updates"), primary).start()
    move.copy(*replica.flags, expect=1).assert_error("binlog_do_db", f"{move.source.name}.dogs")
