"""The real Debezium and Maxwell, and tailrace taking over from them."""

import itertools
import json
import re

from harness import PASSWORD, free_port
from harness.installs import CACHE
from harness.kafka import QUICK_JVM, JavaProgram, java, write_properties
from harness.server import READER

JSON_CONVERTER = "org.apache.kafka.connect.json.JsonConverter"
PARTITIONS = 5

_server_ids = itertools.count(5400)


class Debezium:
    """A connector's config, for the database `db`. `settings` may change until it is saved."""

    def __init__(self, db, cluster, prefix, settings=()):
        self.db = db
        self.prefix = prefix
        flavor = "mariadb.MariaDb" if db.server.is_mariadb else "mysql.MySql"
        self.settings = {
            "name": prefix,
            "connector.class": f"io.debezium.connector.{flavor}Connector",
            "topic.prefix": prefix,
            "database.hostname": "127.0.0.1",
            "database.port": db.server.port,
            "database.user": READER,
            "database.password": PASSWORD,
            "database.server.id": next(_server_ids),
            "database.connectionTimeZone": "UTC",
            "database.include.list": db.name,
            "snapshot.locking.mode": "none",
            "poll.interval.ms": 20,
            "schema.history.internal.kafka.bootstrap.servers": cluster.brokers,
            "schema.history.internal.kafka.topic": prefix + "-history",
            "schema.history.internal.store.only.captured.databases.ddl": "true",
        } | dict(settings)

    def topic(self, table):
        return re.sub(r"[^\w.-]", "_", f"{self.prefix}.{self.db.name}.{table}", flags=re.ASCII)

    def save(self, folder):
        return write_properties(folder / f"{self.prefix}.properties", self.settings)


class Worker:
    """Kafka Connect: standalone, or with a `group` distributed."""

    def __init__(self, folder, cluster, group=None, settings=()):
        self.folder = folder
        self.url = f"http://127.0.0.1:{free_port()}"
        self.profiles = ["kafka-3", "debezium"]
        self.offsets_topic = group and f"{group}-offset"
        self.settings = {
            "bootstrap.servers": cluster.brokers,
            "listeners": self.url,
            "plugin.discovery": "service_load",
            "key.converter": JSON_CONVERTER,
            "value.converter": JSON_CONVERTER,
        } | dict(settings)
        if group:
            self.settings["group.id"] = group
            for store in ("offset", "config", "status"):
                self.settings[f"{store}.storage.topic"] = f"{group}-{store}"
                self.settings[f"{store}.storage.replication.factor"] = 1
        else:
            self.settings["offset.storage.file.filename"] = folder / "connect.offsets"

    def save(self):
        return write_properties(self.folder / "worker.properties", self.settings)

    def stored_positions(self):
        """Of a standalone worker."""
        file = self.settings["offset.storage.file.filename"]
        return file.read_bytes() if file.exists() else b""

    def start(self, *connectors):
        mode = "Distributed" if self.offsets_topic else "Standalone"
        files = [self.save(), *(each.save(self.folder) for each in connectors)]
        command = java(
            self.profiles,
            f"org.apache.kafka.connect.cli.Connect{mode}",
            *files,
            options=[*QUICK_JVM, "-Dfile.encoding=UTF-8"],  # Masks hash text in that charset.
        )
        return JavaProgram(command, self.folder / "connect.log")

    def adopt(self, tailrace, connector, *flags, expect=0):
        files = [connector.save(self.folder), "--worker", self.save()]
        return tailrace.run("adopt", "debezium", *files, *flags, expect=expect)


class Maxwell:
    """It keeps its tables in the database `own`, which must not exist yet."""

    def __init__(self, folder, db, cluster, topic, settings=()):
        self.db = db
        self.topic = topic
        self.own = topic.replace("-", "_")
        self.folder = folder
        self.settings = {
            "host": "127.0.0.1",
            "port": db.server.port,
            "user": "maxwell",
            "password": PASSWORD,
            "schema_database": self.own,
            "replica_server_id": next(_server_ids),
            "filter": f"exclude: *.*, blacklist: {db.name}.hidden, include: {db.name}.*",
            "producer": "kafka",
            "kafka.bootstrap.servers": cluster.brokers,
            "kafka_topic": topic,
        } | dict(settings)

    def save(self):
        return write_properties(self.folder / f"{self.topic}.properties", self.settings)

    def start(self):
        command = java(
            ["maxwell"],
            "com.zendesk.maxwell.Maxwell",
            f"--config={self.save()}",
            options=["-XX:TieredStopAtLevel=1", "-Duser.timezone=UTC", "-Dfile.encoding=UTF-8"],
            program=CACHE / "servers/java-11/bin/java",
        )
        return JavaProgram(command, self.folder / f"{self.topic}.log")

    def has_started(self):
        made = "SELECT 1 FROM information_schema.TABLES WHERE (TABLE_SCHEMA, TABLE_NAME) = (%s, %s)"
        return self.db.sql(made, [self.own, "positions"]) and self.db.sql(
            f"SELECT 1 FROM {self.own}.positions WHERE last_heartbeat_read > 0"
        )


def streams(db, count=1):
    return (
        db.value(
            "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE COMMAND LIKE 'Binlog Dump%'"
        )
        >= count
    )


def run_until_now(tailrace, db, statement, store="tailrace.db"):
    """Runs a changefeed up to the log's end."""
    by_gtid = re.search(r"cursor = '(?!binlog)", statement)
    until = db.server.coordinate("gtid" if by_gtid else "file")
    return tailrace.run("run", db.url(), statement, "--until", until, "--store", store)


def borrowing(db, cluster, envelope, config, options, topic_prefix=""):
    """A statement for all of `db`."""
    return (
        f"CREATE CHANGEFEED FOR DATABASE {db.name} "
        f"INTO 'kafka://{cluster.brokers}?topic_prefix={topic_prefix}' "
        f"WITH envelope = '{envelope}', envelope_config = '{json.dumps(config)}', {options}"
    )


def payload(data):
    """Of a key or a value, with or without its schema."""
    parsed = json.loads(data)
    return parsed["payload"] if "schema" in parsed else parsed
