"""An application at work on a random graph of foreign keys, with its migrations."""

import abc
import collections
import itertools
import random
import shutil
import subprocess
import threading

import pymysql

from harness.installs import leave_out

IDS = 120
_RULES = ("CASCADE", "CASCADE", "SET NULL")
# Its rules hold whatever the seed: a self-reference, a cycle of two, keys that cascades move, a
# table without a key, and one without transactions.
_FIXED = """
    CREATE TABLE tree (id INT PRIMARY KEY, v INT, up INT,
        FOREIGN KEY (up) REFERENCES tree (id) ON DELETE CASCADE);
    CREATE TABLE hen (id INT PRIMARY KEY, v INT, up INT);
    CREATE TABLE egg (id INT PRIMARY KEY, v INT, up INT,
        FOREIGN KEY (up) REFERENCES hen (id) ON DELETE CASCADE);
    ALTER TABLE hen ADD FOREIGN KEY (up) REFERENCES egg (id) ON DELETE SET NULL;
    CREATE TABLE line (id INT, v INT, up INT, PRIMARY KEY (up, id),
        FOREIGN KEY (up) REFERENCES t0 (id) ON DELETE CASCADE ON UPDATE CASCADE);
    CREATE TABLE heap (id INT, v INT, up INT, KEY (id),
        FOREIGN KEY (up) REFERENCES t1 (id) ON DELETE CASCADE ON UPDATE CASCADE);
    CREATE TABLE old (id INT PRIMARY KEY, v INT, up INT) ENGINE = MyISAM"""


def attempt(session, statement):
    """False if the server refuses it for what it would do."""
    try:
        session.sql(statement)
    except pymysql.DatabaseError as error:
        if 2000 <= error.args[0] < 3000 or error.args[0] == 1064:
            raise
        return False
    return True


class Workload(abc.ABC):
    """In a `with` block it repeats each of its steps on a thread. It may be entered again."""

    def __init__(self, db, seed):
        self.db = db
        self.tally = collections.Counter()
        self._rng = random.Random(seed)
        self._seed = seed
        self._numbers = itertools.count()
        self._stop = threading.Event()
        self._failure = None

    def __enter__(self):
        self._stop.clear()
        self._threads = [threading.Thread(target=self._repeat, args=work) for work in self._steps()]
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        for thread in self._threads:
            thread.join()
        self.check()

    def check(self):
        if self._failure:
            raise self._failure

    def _repeat(self, step, pace):
        rng = random.Random(f"{self._seed} {step.__name__} {next(self._numbers)}")
        try:
            with self.db.session() as session:
                while not self._stop.wait(pace):
                    step(rng, session)
        except Exception as error:
            self._failure = error

    @abc.abstractmethod
    def _steps(self):
        """Each as step(rng, session), with the seconds between its calls."""


class Application(Workload):
    """It writes and migrates. The server may refuse anything."""

    def __init__(self, db, seed):
        super().__init__(db, seed)
        self._graph = [f"t{i}" for i in range(6)]
        self._scratch = []
        for i, table in enumerate(self._graph):
            keys = [self._key(column, self._graph[:i]) for column in ("up", "side")[:i]]
            db.sql(
                f"CREATE TABLE {table} (id INT PRIMARY KEY, v INT, up INT, side INT{''.join(keys)})"
            )
        db.sql(_FIXED)
        self._written = [*self._graph, "tree", "hen", "egg", "line", "heap", "old"]
        with db.session() as session:
            for table in self._written:
                for _ in range(4):
                    attempt(session, self._insert(self._rng, table, IDS // 2))

    def _steps(self):
        return (self._write, 0.004), (self._migrate, 0.7)

    def _key(self, column, parents):
        on_delete, on_update = self._rng.choices(_RULES, k=2)
        return (
            f", FOREIGN KEY ({column}) REFERENCES {self._rng.choice(parents)} (id)"
            f" ON DELETE {on_delete} ON UPDATE {on_update}"
        )

    def _insert(self, rng, table, count):
        columns = ["id", "v", "up", "side"][: 4 if table in self._graph else 3]
        rows = [
            ", ".join(
                "NULL" if i > 1 and rng.random() < 0.2 else str(rng.randrange(IDS))
                for i in range(len(columns))
            )
            for _ in range(count)
        ]
        return f"INSERT IGNORE INTO {table} ({', '.join(columns)}) VALUES ({'), ('.join(rows)})"

    def _write(self, rng, session):
        session.sql("BEGIN")
        for _ in range(rng.randint(1, 3)):
            table = rng.choice(self._written + self._scratch[:])
            one, other = rng.randrange(IDS), rng.randrange(IDS)
            statements = {
                self._insert(rng, table, 6): 8,
                f"UPDATE {table} SET v = v + 1 WHERE id BETWEEN {one} AND {one + 3}": 3,
                f"UPDATE {table} SET up = {other} WHERE id = {one}": 2,
                f"UPDATE {table} SET id = {other} WHERE id = {one}": 2,
                f"DELETE FROM {table} WHERE id IN ({one}, {other})": 1,
                f"REPLACE INTO {table} (id, v) VALUES ({one}, 0)": 0.5,
            }
            attempt(session, *rng.choices(list(statements), list(statements.values())))
        session.sql("ROLLBACK" if rng.random() < 0.05 else "COMMIT")
        self.tally["transactions"] += 1

    def _migrate(self, rng, session):
        table = rng.choice(self._written + self._scratch)
        name = f"n{next(self._numbers)}"
        extras = [row[0] for row in session.sql(f"SHOW COLUMNS FROM {table} LIKE 'n%'")]
        if rng.random() < 0.08:
            return self._change_online(rng.choice(self._graph), f"ADD {name} INT DEFAULT 3")
        if rng.random() < 0.3:
            return self._change_scratch_tables(rng, session, table, name)
        changes = [
            f"ADD {name} VARCHAR(9) DEFAULT 'é' AFTER id",
            f"ADD {name} DATETIME(6) DEFAULT NOW(6)",
            f"ADD {name} DOUBLE DEFAULT (RAND())",
            f"ADD {name} BIGINT AS (v * 2) STORED",
            f"MODIFY v {rng.choice(['BIGINT', 'INT', 'DECIMAL(12,1)'])}",
        ]
        if len(extras) > 2:
            changes = [f"DROP {extra}" for extra in extras]
        if extras:
            changes += [f"RENAME COLUMN {extras[0]} TO {name}", f"ADD INDEX ({extras[-1]})"]
        self.tally["DDL"] += attempt(session, f"ALTER TABLE {table} {rng.choice(changes)}")
        return None

    def _change_scratch_tables(self, rng, session, model, name):
        if len(self._scratch) < 3:
            statement = rng.choice([f"LIKE {model}", "(PRIMARY KEY (id)) SELECT * FROM t0"])
            if attempt(session, f"CREATE TABLE {name} {statement}"):
                self._scratch.append(name)
        elif rng.random() < 0.5:
            a, b = rng.sample(self._scratch, 2)
            attempt(session, f"RENAME TABLE {a} TO spare, {b} TO {a}, spare TO {b}")
        elif rng.random() < 0.3:
            attempt(session, f"TRUNCATE {rng.choice(self._scratch)}")
        elif rng.random() < 0.5:
            if attempt(session, f"RENAME TABLE {self._scratch[0]} TO {name}"):
                self._scratch[0] = name
        else:
            attempt(session, f"DROP TABLE {self._scratch.pop(0)}")
        self.tally["DDL"] += 1

    def _change_online(self, table, clause):
        program = shutil.which("pt-online-schema-change") or leave_out("percona-toolkit")
        command = [
            *(program, "--execute", "--alter", clause, "--chunk-size=40", "--no-version-check"),
            *("--recursion-method=none", "--alter-foreign-keys-method=rebuild_constraints"),
            f"S={self.db.server.socket},u=root,D={self.db.name},t={table}",
        ]
        done = subprocess.run(command, capture_output=True, check=False)
        self.tally["online changes" if done.returncode == 0 else "failed online changes"] += 1
