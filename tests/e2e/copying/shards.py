"""Two shards of one shop. The source has the tenants 7 and 8, and the target has 1."""

import contextlib
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

from migrations.deadlocks import run_allowing_deadlocks

PAUSED = 3
SCHEMA = """
    CREATE TABLE countries (code CHAR(2) PRIMARY KEY);
    CREATE TABLE files (id INT PRIMARY KEY, body VARCHAR(40));
    CREATE TABLE tenants (id INT PRIMARY KEY, name VARCHAR(40));
    CREATE TABLE orders (id INT PRIMARY KEY, tenant_id INT NOT NULL, code VARCHAR(20) UNIQUE,
        file_id INT, FOREIGN KEY (file_id) REFERENCES files (id) ON DELETE SET NULL,
        FOREIGN KEY (tenant_id) REFERENCES tenants (id) ON DELETE CASCADE);
    CREATE TABLE items (id INT PRIMARY KEY, tenant_id INT, order_id INT,
        FOREIGN KEY (order_id) REFERENCES orders (id) ON DELETE CASCADE);
    CREATE TABLE visits (tenant_id INT, page VARCHAR(20));
    INSERT INTO countries VALUES ('fr');
    INSERT INTO files VALUES (1, 'everyone has this')"""
OWNERS = {"tenants": "id", "orders": "tenant_id", "items": "tenant_id", "visits": "tenant_id"}


def flags_for(tenant):
    return (
        *("--where", f"tenants: id = {tenant}", "--where", f"tenant_id = {tenant}"),
        *("--joined", "files=orders.file_id", "--with", "exclude_tables=countries"),
    )


def add_tenant(db, tenant):
    """The ids of its rows end in its own, so the tenants' rows take turns in each table."""
    db.sql(f"""
        INSERT INTO tenants VALUES ({tenant}, 'tenant {tenant}');
        INSERT INTO files VALUES (1{tenant}, 'of {tenant}');
        INSERT INTO orders VALUES (1{tenant}, {tenant}, 'a{tenant}', 1),
            (2{tenant}, {tenant}, 'b{tenant}', 1{tenant}), (3{tenant}, {tenant}, NULL, NULL);
        INSERT INTO items VALUES (1{tenant}, {tenant}, 1{tenant}), (2{tenant}, {tenant}, 2{tenant});
        INSERT INTO visits VALUES ({tenant}, '/'), ({tenant}, '/'), ({tenant}, '/cart')""")


def rows_of(db, tenant):
    rows = {
        table: sorted(db.sql(f"SELECT * FROM {table} WHERE {column} = {tenant}"), key=repr)
        for table, column in OWNERS.items()
    }
    referred = f"SELECT file_id FROM orders WHERE tenant_id = {tenant}"
    return rows | {"files": db.sql(f"SELECT * FROM files WHERE id IN ({referred}) ORDER BY id")}


class Shards:
    def __init__(self, move):
        self.move, self.source, self.target = move, move.source, move.target
        for db, tenants in ((self.source, [7, 8]), (self.target, [1])):
            db.sql(SCHEMA)
            for tenant in tenants:
                add_tenant(db, tenant)
        self.note_resident()

    def note_resident(self):
        """After tenant 1 itself has changed its rows."""
        self._resident = rows_of(self.target, 1)

    def assert_untouched(self):
        assert rows_of(self.target, 1) == self._resident

    def assert_moved(self, *tenants):
        self.assert_untouched()
        for tenant in tenants:
            assert rows_of(self.target, tenant) == rows_of(self.source, tenant)
        for table, column in OWNERS.items():
            found = {owner for (owner,) in self.target.sql(f"SELECT {column} FROM {table}")}
            assert found <= {1, *tenants}, table


@contextlib.contextmanager
def writing(db, tenant):
    """The tenant adds orders, and deletes each again, with its item by a cascade."""
    session, stop = db.session(), threading.Event()

    def write():
        for number in itertools.count(100):
            new = f"{number}{tenant}"
            for statement in (
                f"INSERT INTO orders VALUES ({new}, {tenant}, 'n{new}', 1)",
                f"INSERT INTO items VALUES ({new}, {tenant}, {new})",
                f"INSERT INTO visits VALUES ({tenant}, '{new}')",
                f"DELETE FROM orders WHERE id = {new}",
                f"DELETE FROM visits WHERE page = '{new}'",
            ):
                run_allowing_deadlocks(session, statement)
            if stop.wait(0.01):
                return

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(write)
        try:
            yield
        finally:
            stop.set()
    writer.result()
