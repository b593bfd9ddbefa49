"""A shop under writes, and configs of Debezium that reshape its records."""

import itertools
from dataclasses import dataclass

from harness import PASSWORD

TABLES = """
    CREATE TABLE users (
        id INT PRIMARY KEY, tenant INT NOT NULL, email VARCHAR(40), name VARCHAR(30) DEFAULT 'anon',
        note TEXT, card CHAR(16), secret TEXT, region VARCHAR(10), photo VARBINARY(20),
        total DECIMAL(8, 2)) CHARSET utf8mb4;
    CREATE TABLE orders_1 (id INT PRIMARY KEY, state VARCHAR(9) DEFAULT 'new', total DECIMAL(8, 2));
    CREATE TABLE orders_2 LIKE orders_1;
    CREATE TABLE outbox (
        id CHAR(36) PRIMARY KEY, aggregatetype VARCHAR(9) NOT NULL, aggregateid VARCHAR(9) NOT NULL,
        type VARCHAR(20), payload JSON, at DATETIME(6) NOT NULL, part INT) CHARSET utf8mb4"""

PAYLOADS = [
    '{"id": 1, "total": 12.5, "tags": ["é", "😀"], "ship": {"to": null, "fast": true}}',
    '{"lines": [{"n": 1, "sku": "a"}, {"n": 2, "sku": "b"}], "big": 9007199254740993, "no": []}',
    '{"mixed": [1, "a"]}',
    '"text"',
    None,
]
ROUNDS_OF_ALL_KINDS = len(PAYLOADS)

# Rows come back to values that they have had, so that unwrapped records repeat.
ROUND = """
    BEGIN;
    INSERT INTO users VALUES
        (%(n)s, 1, 'zoë@example.com', 'Zoë', 'abc😀 and on', '41111111', 's', 'eu', 'photo', 1.5),
        (%(n)s + 1, 2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
        (%(n)s + 2, 2, '', 'Al', 'a😀b and on', '', '', 'us', '', -0.01);
    UPDATE users SET total = 2 WHERE id = %(n)s;
    UPDATE users SET total = 1.5 WHERE id = %(n)s;
    UPDATE users SET secret = 't' WHERE id = %(n)s;
    UPDATE users SET tenant = 3, region = 'us' WHERE id = %(n)s;
    UPDATE users SET id = id + 2, tenant = 4 WHERE id = %(n)s + 1;
    UPDATE users SET id = id + 2 WHERE id = %(n)s + 2;
    DELETE FROM users WHERE id IN (%(n)s + 3, %(n)s + 4);
    INSERT INTO orders_1 VALUES (%(n)s, NULL, 1), (%(n)s + 1, 'paid', 2);
    INSERT INTO orders_2 VALUES (%(n)s, 'paid', 3);
    COMMIT;
    UPDATE orders_2 SET id = id + 1 WHERE id = %(n)s;
    DELETE FROM orders_1 WHERE id = %(n)s;
    BEGIN;
    INSERT INTO outbox VALUES
        (UUID(), 'order', %(n)s, 'placed', %(payload)s, UTC_TIMESTAMP(6), 2),
        (UUID(), 'user', '', NULL, '{"a": 1}', UTC_TIMESTAMP(6), NULL);
    UPDATE outbox SET type = 'late';
    DELETE FROM outbox;
    COMMIT"""


def rounds(session):
    """Writes one with each step."""
    for number, payload in enumerate(itertools.cycle(PAYLOADS), 1):
        yield session.sql(ROUND, {"n": 10 * number, "payload": payload})


@dataclass
class Case:
    """`@` stands for the connector's topic.prefix, and `#` for the database."""

    tables: str
    topics: str  # The first gets records in every round.
    settings: dict

    def fill(self, prefix, database):
        """The settings, and the topics."""

        def filled(text):
            return text.replace("@", prefix).replace("#", database)

        settings = self.settings | {"table.include.list": f"#[.]{self.tables}"}
        return {k: filled(v) for k, v in settings.items()}, filled(self.topics).split()


def chain(**transforms):
    settings = {"transforms": ",".join(transforms)}
    for name, own in transforms.items():
        settings |= {f"transforms.{name}.{setting}": value for setting, value in own.items()}
    return settings


def unwrap(deletes=None, more=()):
    mode = {"delete.tombstone.handling.mode": deletes} if deletes else {}
    return {"type": "io.debezium.transforms.ExtractNewRecordState"} | mode | dict(more)


def rename(regex, replacement):
    router = "org.apache.kafka.connect.transforms.RegexRouter"
    return {"type": router, "regex": regex, "replacement": replacement}


def merge(more=()):
    return {
        "type": "io.debezium.transforms.ByLogicalTableRouter",
        "topic.regex": "(.*)_[0-9]+",
        "topic.replacement": "$1",
    } | dict(more)


def outbox(more=()):
    return {
        "type": "io.debezium.transforms.outbox.EventRouter",
        "route.topic.replacement": "@.${routedByValue}",
    } | dict(more)


def converter(side, kind):
    """Without schemas."""
    name = "storage.StringConverter" if kind == "string" else "json.JsonConverter"
    return {
        f"{side}.converter": f"org.apache.kafka.connect.{name}",
        f"{side}.converter.schemas.enable": "false",
    }


# The harness fails a test in which the program prints this.
SALT = PASSWORD
USERS = ("users", "@.#.users")
ORDERS = ("orders_.*", "@.#.orders")
EVENTS = ("outbox", "@.order @.user")
EXPAND = {"table.expand.json.payload": "true"}
BARE = converter("key", "json") | converter("value", "json")

USUAL = {
    "flat": Case(
        "users",
        "@-users",
        chain(flat=unwrap(), short=rename("([^.]+)[.][^.]+[.](?<table>.*)", "$1-${table}"))
        | {"column.include.list": "#.users.(id|name|total)"},
    ),
    "merged": Case(*ORDERS, chain(all=merge())),
    "outbox": Case(
        *EVENTS,
        chain(out=outbox(EXPAND | {"table.fields.additional.placement": "type:header:kind"}))
        | converter("key", "string"),
    ),
    "masked": Case(
        *USERS,
        {
            f"column.mask.hash.v2.SHA-256.with.salt.{SALT}": "#.users.email",
            f"column.mask.hash.MD5.with.salt.{SALT}": "#.users.name",
            "column.mask.with.4.chars": ".*[.]card",
            "column.truncate.to.4.chars": "#.users.note,#.users.photo",
            "column.exclude.list": "#.users.secret,#.users.tenant",
            "message.key.columns": "#.users:tenant,id",
        },
    ),
}

ADDED = {"add.fields": "op,table,source.ts_ms,ts_ms:sent", "add.headers": "op,db,source.pos:at"}
RARE = {
    "drop": Case(*USERS, chain(flat=unwrap("drop")) | {"column.exclude.list": ".*.secret"}),
    "bare": Case(*USERS, chain(flat=unwrap("tombstone")) | BARE),
    "nulls": Case(*USERS, chain(flat=unwrap("delete-to-tombstone", ADDED))),
    "rewrite": Case(*USERS, chain(flat=unwrap("rewrite", {"replace.null.with.default": "false"}))),
    "added": Case(*USERS, chain(flat=unwrap("rewrite-with-tombstone", ADDED)) | BARE),
    "older": Case(
        *USERS,
        chain(flat=unwrap(more={"delete.handling.mode": "rewrite", "drop.tombstones": "false"})),
    ),
    "by-field": Case(
        "users",
        "@.eu @.us @.#.users",
        chain(
            flat=unwrap("rewrite-with-tombstone", {"route.by.field": "region"}),
            own=rename("(eu|us)", "@.$1"),
        ),
    ),
    "rekeyed": Case(
        *USERS,
        chain(flat=unwrap("rewrite"))
        | {"message.key.columns": "#.users:tenant"}
        | converter("key", "string"),
    ),
    "renamed": Case("orders_.*", "@.all", chain(one=rename(".*", "@.all"))),
    "shards": Case(
        *ORDERS,
        chain(
            all=merge(
                {
                    "key.field.name": "shard",
                    "key.field.regex": ".*_(.*)",
                    "key.field.replacement": "$1",
                }
            ),
            flat=unwrap("rewrite-with-tombstone", ADDED),
        ),
    ),
    "shared": Case(*ORDERS, chain(flat=unwrap(), all=merge({"key.enforce.uniqueness": "false"}))),
    "plain": Case(*EVENTS, chain(out=outbox())),
    "text": Case(
        *EVENTS, chain(out=outbox()) | converter("key", "string") | converter("value", "string")
    ),
    "placed": Case(
        *EVENTS,
        chain(
            out=outbox(
                EXPAND
                | {
                    "table.fields.additional.placement": "type:envelope:kind,part:partition",
                    "table.field.event.timestamp": "at",
                    "table.json.payload.null.behavior": "optional_bytes",
                    "route.tombstone.on.empty.payload": "true",
                }
            )
        )
        | BARE,
    ),
    "beside": Case(
        "(outbox|orders_1)",
        "@.order @.user @.#.orders_1",
        chain(out=outbox(EXPAND | {"predicate": "events"}))
        | BARE
        | {
            "predicates": "events",
            "predicates.events.type": "org.apache.kafka.connect.transforms.predicates."
            "TopicNameMatches",
            "predicates.events.pattern": ".*outbox",
        },
    ),
}
