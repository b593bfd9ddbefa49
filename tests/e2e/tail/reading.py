"""Shorthand for the tests that need only a small table and the ids of its streamed rows."""


def create_t(db):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, v LONGBLOB)")
    return db


def insert(session, *ids, size=0):
    """One statement. Each row has `size` bytes of padding."""
    padding = f"REPEAT('x', {size})" if size else "NULL"
    session.sql("INSERT INTO t VALUES " + ", ".join(f"({id_}, {padding})" for id_ in ids))


def ids(process):
    return [message["key"][0] for message in process.messages if "key" in message]


def prepare_xa(db, name, *row_ids):
    """Returns the session, which must commit or roll back."""
    session = db.session()
    session.sql(f"XA START '{name}'")
    insert(session, *row_ids)
    session.sql(f"XA END '{name}'; XA PREPARE '{name}'")
    return session


class Reader:
    """Runs `tail` on what has been logged since it was made."""

    def __init__(self, tailrace, db):
        self._tailrace = tailrace
        self._db = db
        self.start = {mode: db.server.coordinate(mode) for mode in ("file", "gtid")}

    def read(
        self, *arguments, source=None, mode="file", since=None, until="now", options=None, **run
    ):
        return self._tailrace.run(
            "tail",
            source or self._db.url(),
            *arguments,
            *["--since", self.start[mode] if since is None else since, "--until", until],
            *(["--with", options] if options else []),
            **run,
        )
