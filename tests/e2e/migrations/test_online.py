"""Online schema changes, before feeds that name the table or match it, live and stopped."""

import itertools
import shutil
import subprocess
from collections import Counter

import pytest

from harness import KINDS, leave_out, wait_until
from migrations.consumer import consume
from migrations.deadlocks import run_allowing_deadlocks
from migrations.tools import TOOLS, Alter

pytestmark = pytest.mark.default_settings

SECRET = "kept in"
SECRET_TYPE = f"VARCHAR(40) DEFAULT '{SECRET}'"
UNTOUCHED_IDS = range(10, 30)
ALTERS = {
    "column": Alter("ADD COLUMN toys INT NOT NULL DEFAULT 7 AFTER id"),
    "index": Alter("ADD INDEX by_name (name)"),
    "rename": Alter(f"CHANGE secret hidden {SECRET_TYPE}", new_name_of_secret="hidden"),
    # The copy drops the duplicates, and the log has no deletes for them.
    "unique": Alter("ADD UNIQUE one_of_each (name)"),
}


class Application:
    """Its table `t` is migrated, and `turns` is not."""

    def __init__(self, db):
        self._session = db.session()
        self.turn = 0
        rows = ", ".join(f"({n}, 'twin {n // 2}', '{SECRET} {n}')" for n in UNTOUCHED_IDS)
        db.sql(f"""
            CREATE TABLE turns (id INT PRIMARY KEY);
            CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR(40), secret {SECRET_TYPE});
            INSERT INTO t VALUES {rows}""")

    @property
    def has_its_table(self):
        return bool(self._session.sql("SHOW TABLES LIKE 't'"))

    def write(self):
        self.turn = turn = self.turn + 1
        statements = [
            f"INSERT INTO t (id, name) VALUES ({turn % 7}, {turn})"
            f" ON DUPLICATE KEY UPDATE name = {turn}",
            f"DELETE FROM t WHERE id = {turn * 3 % 10}",
        ]
        for statement in statements if self.has_its_table else []:
            run_allowing_deadlocks(self._session, statement)
        self._session.sql(f"INSERT INTO turns VALUES ({turn})")


class Feeds:
    """All have scanned the tables, and two go on running."""

    def __init__(self, db, changefeed, change):
        self._db, self._change = db, change
        options = ["exclude_columns = 't.secret'"] if change == "rename" else []
        self._feeds = {
            (tables, state): changefeed(db, *options, tables=tables)
            for tables in ("t, turns", "*")
            for state in ("live", "stopped")
        }
        first_runs = [feed.start("--until", "now") for feed in self._feeds.values()]
        for process in first_runs:
            process.wait()
        self._live = [(f, f.start()) for (_, state), f in self._feeds.items() if state == "live"]

    def await_turn(self, turn):
        for feed, process in self._live:
            process.wait_for(lambda out=feed.out: turn in out.ids("turns"), f"turn {turn}")

    def finish(self, application):
        """A last write follows a new start, which must remember what became of the columns."""
        application.write()
        self.await_turn(application.turn)
        for _, process in self._live:
            process.stop()
        application.write()
        for process in [feed.start("--until", "now") for feed in self._feeds.values()]:
            assert SECRET not in process.wait().stderr
        for name, feed in self._feeds.items():
            print("The feed for", name)
            self._judge(feed)

    def _judge(self, feed):
        copies = consume(feed.out)
        assert set(copies) == {"t", "turns"}, "a working table came out"
        excluded = ["hidden"] if self._change == "rename" else []
        copies["t"].assert_equals(self._db, "t", without=excluded)
        copies["turns"].assert_equals(self._db, "turns")
        messages = copies["t"].messages
        assert any("scan" in message for message in messages) == (self._change == "unique")
        if self._change == "index":
            sent = Counter(int(message["key"][0]) for message in messages)
            assert {sent[number] for number in UNTOUCHED_IDS} == {1}, "it scanned again"
        if excluded:
            assert not any(SECRET in line for line in feed.out.lines())


def cases(names, usual):
    """Every tool and change on every server. All but the usual ones are long."""
    return [
        pytest.param(*case, marks=[] if usual(*case) else pytest.mark.long)
        for case in itertools.product(KINDS, *names)
    ]


def is_usual(kind, tool, change):
    if kind == "mysql-8.4":
        return (tool, change) == ("gh-ost", "rename")
    if tool in ("spirit dated", "lhm two-step", "vitess old names"):
        return (kind, change) == ("mariadb", "index")
    return kind == "mariadb" and (change != "unique" or tool == "gh-ost")


@pytest.mark.parametrize(("kind", "tool", "change"), cases([TOOLS, ALTERS], is_usual))
def test_a_tools_statements(tool, change, db, changefeed):
    application = Application(db)
    feeds = Feeds(db, changefeed, change)
    for step in TOOLS[tool](db, ALTERS[change]):
        db.sql(step)
        application.write()
        # So that a live feed meets each step before the next is in the log or the catalog.
        # Between the halves of a swap it delivers nothing, as it waits for the second.
        if application.has_its_table:
            feeds.await_turn(application.turn)
    feeds.finish(application)


def run_pt(db, alter, meanwhile, *flags):
    program = shutil.which("pt-online-schema-change") or leave_out("percona-toolkit")
    command = [
        *(program, "--execute", "--alter", alter.clause, "--chunk-size=5", *flags),
        *("--no-version-check", "--recursion-method=none", "--no-check-alter"),
        *("--no-check-unique-key-change", f"S={db.server.socket},u=root,D={db.name},t=t"),
    ]
    with subprocess.Popen(command) as pt:
        wait_until(lambda: meanwhile() or pt.poll() is not None, "pt-online-schema-change to end")
    assert pt.returncode == 0


@pytest.mark.parametrize(
    ("kind", "change"),
    cases([ALTERS], lambda kind, change: kind == "mariadb" and change != "unique"),
)
def test_the_real_pt_online_schema_change(change, db, changefeed):
    application = Application(db)
    db.sql("CREATE TABLE child (id INT PRIMARY KEY, t INT, FOREIGN KEY (t) REFERENCES t (id))")
    feeds = Feeds(db, changefeed, change)
    run_pt(db, ALTERS[change], application.write, "--alter-foreign-keys-method=rebuild_constraints")
    feeds.finish(application)
