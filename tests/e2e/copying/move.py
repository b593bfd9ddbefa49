"""A database, a place for its copy, and the commands between the two."""

import json
import re
import urllib.error
import urllib.request

import pytest

from harness import READER, quote_name
from oracle.exact_json import Members, parse

MARIADB, MYSQL = "mariadb", "mysql-8.4"
ALIKE = [(MARIADB, MARIADB), (MYSQL, MYSQL)]
ACROSS = [(MARIADB, MYSQL), (MYSQL, MARIADB)]
# A hook that notes why it was run, for the fixture `steps`.
NOTE = 'echo "$TAILRACE_CUTOVER" >> steps'
PAGE = ("--listen", "127.0.0.1:0")


def as_root(db, statement):
    """A shell command that runs `statement`."""
    return f'mariadb --no-defaults -S {db.server.socket} -u root {db.name} -e "{statement}"'


def show_objects(server, database=None):
    """Gives the reader what `copy` needs beyond the three grants of a feed."""
    scope = quote_name(database) if database else "*"
    with server.session() as session:
        grant = f"GRANT SHOW VIEW, TRIGGER, EVENT ON {scope}.* TO {READER}"
        session.sql(f"SET sql_log_bin = 0; {grant}")
    return server


def page_url(process):
    return re.search(r"listening on (\S+)", process.stderr)[1]


def report(process):
    with urllib.request.urlopen(f"{page_url(process)}/api/v1/copy") as response:
        return json.load(response)


def ask_for_cutover(process):
    urllib.request.urlopen(f"{page_url(process)}/api/v1/copy/cutover", b"").close()


def press_button(process):
    """A copy that has found more to compare since it said "ready" refuses, and is asked again."""

    def is_accepted():
        if report(process)["stage"] != "ready":
            return False
        try:
            ask_for_cutover(process)
        except urllib.error.HTTPError as refusal:
            if refusal.code != 422:
                raise
            return False
        return True

    process.wait_for(is_accepted, "the button")
    return process


def only_if_long(routes):
    return [pytest.param(*route, marks=pytest.mark.long) for route in routes]


def stored_rows(db, table, drops_dashes=False):
    """As the server has them, in no order. Floats are widened, or they would be rounded."""
    columns = db.server.sql(
        "SELECT column_name, data_type FROM information_schema.columns"
        " WHERE table_schema = %s AND table_name = %s ORDER BY ordinal_position",
        [db.name, table],
    )
    forms = {"float": "CAST({} AS DOUBLE)", "double": "CAST({} AS DOUBLE)"}
    if drops_dashes:
        forms["uuid"] = "REPLACE({}, '-', '')"
    parts = [forms.get(kind, "{}").format(quote_name(name)) for name, kind in columns]
    with db.server.session(db.name, use_unicode=False, conv={}) as session:
        rows = session.sql(
            "SET time_zone = '+00:00', sql_mode = '', character_set_results = NULL;"
            f"SELECT {', '.join(parts)} FROM {quote_name(table)}"
        )
    # MySQL's documents have no spelling of their own.
    documents = [kind == "json" for _, kind in columns]
    return rows, documents


class Move:
    def __init__(self, tailrace, source, target):
        self._tailrace = tailrace
        self.source = source
        self.target = target
        self.source_url = source.url()
        self.target_url = target.url(user="root", password=None)
        self._sees_objects = False

    def start(self, *arguments, tables=("*",), **how):
        if not self._sees_objects:
            show_objects(self.source.server, self.source.name)
            self._sees_objects = True
        urls = (self.source_url, self.target_url)
        return self._tailrace.start("copy", *urls, *tables, *arguments, **how)

    def copy(self, *arguments, expect=0, **how):
        return self.start_cutover(*arguments, **how).wait(expect)

    def start_cutover(self, *arguments, **how):
        lock = [] if "--lock" in arguments else ["--lock", "true"]
        return self.start("--cutover", "auto", *lock, *arguments, **how)

    def follow(self, *arguments, **how):
        return self.start(*arguments, **how).wait_for_stderr("ready to cut over")

    def verify(self, *arguments, tables=("*",), expect=0, settle="50ms"):
        urls = (self.source_url, self.target_url)
        flags = ("--settle", settle, *arguments)
        return self._tailrace.run("verify", *urls, *tables, *flags, expect=expect)

    def feed(self, *flags, tables="*", options="", expect=0):
        """Runs a changefeed into the target until it has caught up."""
        statement = f"CREATE CHANGEFEED FOR {tables} INTO '{self.target_url}' {options}"
        arguments = ("run", self.source_url, statement, "--until", "now", *flags)
        return self._tailrace.run(*arguments, expect=expect)

    def query(self, select, *flags, options="", **how):
        """The same for a changefeed of a query."""
        statement = f"CREATE CHANGEFEED INTO '{self.target_url}' {options} AS {select}"
        arguments = ("run", self.source_url, statement, "--until", "now", *flags)
        return self._tailrace.run(*arguments, **how)

    def source_tables(self):
        return [row[0] for row in self.source.sql("SHOW FULL TABLES") if row[1] != "VIEW"]

    def assert_equal(self, tables=None):
        drops_dashes = not self.target.server.is_mariadb and bool(
            self.source.sql("SHOW TABLES LIKE 'django_migrations'")
        )
        for table in self.source_tables() if tables is None else tables:
            (ours, our_json), (theirs, their_json) = (
                stored_rows(db, table, drops_dashes) for db in (self.source, self.target)
            )
            documents = [a != b for a, b in zip(our_json, their_json, strict=True)]
            if self.target.server.is_mariadb:  # It has no -0.
                ours = [[b"0" if value == b"-0" else value for value in row] for row in ours]
            assert _comparable(theirs, documents) == _comparable(ours, documents), table

    def await_target(self, process, query, rows):
        process.wait_for(lambda: self.target.sql(query) == rows, f"{rows} on the target")


def _by_name(document):
    """MySQL keeps an object's members in an order of its own."""
    if isinstance(document, Members):
        return {name: _by_name(item) for name, item in sorted(document, key=lambda m: m[0])}
    return list(map(_by_name, document)) if isinstance(document, list) else document


def _comparable(rows, documents):
    def cell(value, is_document):
        return repr(_by_name(parse(value.decode())) if is_document and value else value)

    return sorted(tuple(map(cell, row, documents)) for row in rows)


def differences(process):
    return [(m["difference"], m["table"].partition(".")[2], m["key"]) for m in process.messages]


def outcome(process):
    return json.loads(process.lines[-1])
