"""A Debezium connector that has stopped, made up from its records and its offset."""

import json

from kafka.connectors import Debezium, Worker, borrowing, payload, run_until_now

# Its records: c 1, c 2, c 3 in one event; then d 1, a tombstone and c 10; then u 2 and u 3.
TRANSACTION = """
    BEGIN;
    INSERT INTO t VALUES (1, 0), (2, 0), (3, 0);
    UPDATE t SET id = 10 WHERE id = 1;
    UPDATE t SET v = 1 WHERE id < 10;
    COMMIT"""
RECORDS = ["c 1", "c 2", "c 3", "d 1", "- 1", "c 10", "u 2", "u 3"]

UNWRAP = {"transforms": "u", "transforms.u.type": "io.debezium.transforms.ExtractNewRecordState"}
DELETES = "transforms.u.delete.tombstone.handling.mode"


class Stopped:
    """A Debezium stopped in TRANSACTION, with the records and the offset it is given."""

    def __init__(self, tailrace, db, kafka, name, folder, logs_create=True):
        self.tailrace, self.db, self.kafka = tailrace, db, kafka
        db.session().sql(f"""
            SET sql_log_bin = {int(logs_create)};
            CREATE TABLE t (id INT PRIMARY KEY, v INT)""")
        self.start = db.server.coordinate()
        self.gtids = db.server.coordinate("gtid")
        db.sql(TRANSACTION)
        self.connector = Debezium(db, kafka, name + "shop")
        self.worker = Worker(folder, kafka, name + "connect")
        self.topic = self.connector.topic("t")
        self.producer = kafka.producer()
        self.shape = {}

    def configure(self, shape):
        self.shape = shape
        self.connector.settings |= shape

    def has_sent(self, *numbers):
        """Those records, a second apart."""
        config = {"topic.prefix": self.connector.prefix} | self.shape
        statement = borrowing(
            self.db, self.kafka, "debezium", config, f"cursor = '{self.start}'", "all-"
        )
        run_until_now(self.tailrace, self.db, statement, store="all.db")
        records = self.kafka.records("all-" + self.topic)
        for seconds, number in enumerate(numbers):
            record = records[number]
            sent_at = records[0].timestamp()[1] + 1000 * seconds
            self.producer.produce(self.topic, record.value(), record.key(), timestamp=sent_at)
        return records

    def has_stored(self, **offset):
        file, position = self.start.split(":")
        key = [self.connector.prefix, {"server": self.connector.prefix}]
        value = {"file": file, "pos": int(position), "gtids": self.gtids} | offset
        self.producer.produce(
            self.worker.offsets_topic, json.dumps(value), json.dumps(key, separators=(",", ":"))
        )
        assert self.producer.flush(60) == 0

    def adopt(self, *flags, expect=0):
        run = self.worker.adopt(self.tailrace, self.connector, *flags, expect=expect)
        assert bool(run.stdout) == (run.returncode == 0)
        return run

    def carry_on(self):
        adopted = self.adopt()
        run_until_now(self.tailrace, self.db, adopted.stdout)
        seen = self.kafka.records(self.topic)
        ops = [payload(r.value())["op"] if r.value() else "-" for r in seen]
        return [f"{op} {payload(r.key())['id']}" for op, r in zip(ops, seen, strict=True)], adopted
