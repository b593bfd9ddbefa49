"""Each type's value and schema, in the three dialects of a record."""

import json
from decimal import Decimal

import fastavro
import pytest

from streams.clients import columns

# The declaration, what is inserted, the Avro type, the value in JSON, and in Avro if that differs.
COMMON = [
    ("tinyint", "-128", "int", -128),
    ("mediumint unsigned", "16777215", "int", 16777215),
    ("int unsigned", "4294967295", "long", 4294967295),
    ("bigint", "9007199254740993", "long", 9007199254740993),
    ("bigint unsigned", "7", "long", 7),
    ("bigint unsigned", "18446744073709551615", "long", 2**64 - 1, "18446744073709551615"),
    ("float", "0.5", "float", Decimal("0.5"), 0.5),
    ("double", "0.1", "double", Decimal("0.1"), 0.1),
    ("decimal(12,2)", "1000000000", "double", Decimal("1000000000.00"), 1e9),
    (
        "decimal(30,1)",
        "12345678901234567.8",
        "double",
        Decimal("12345678901234567.8"),
        "12345678901234567.8",
    ),
    ("varchar(9) charset latin1", "'é\\0{'", "string", "é\0{"),
    ("char(3)", "NULL", "string", None),
    ("text", "''", "bytes", "", b""),
    ("mediumblob", "'plain'", "bytes", "plain", b"plain"),
    ("binary(2)", "x'ff'", "bytes", "\\xff00", b"\xff\0"),
    ("varbinary(9)", "'\\\\xff'", "string", "\\x5c786666"),
    ("enum('a','b')", "'b'", "string", "b"),
    ("set('a','b','c')", "'a,c'", "string", "a,c"),
    ("date", "'0000-00-00'", "string", "0000-00-00"),
    ("year", "2024", "string", "2024"),
    ("year", "0", "string", "0000"),
    ("datetime", "'2024-01-31 12:00:00'", "string", "2024-01-31 12:00:00"),
    ("datetime(3)", "'2024-01-31 12:00:00.012'", "string", "2024-01-31 12:00:00.012000"),
    ("timestamp(6) null", "'2024-01-31 12:00:00'", "string", "2024-01-31 11:00:00.000000"),
    ("time", "'-01:00:00'", "string", "-01:00:00"),
    ("time(1)", "'-00:00:00.5'", "string", "-00:00:00.500000"),
    ("bit(5)", "5", "string", "00101"),
    ("json", "'{\"a\": [1]}'", "string", '{"a": [1]}'),
    ("geometry", "POINT(1, 2)", "string", '{"coordinates": [1, 2], "type": "Point"}'),
]
ID = "123e4567-e89b-12d3-a456-426614174000"
MARIADB = [("uuid", f"'{ID}'", "string", ID), ("inet6", "'::1'", "string", "::1")]


@pytest.mark.parametrize("metadata", ["FULL", "MINIMAL"])
def test_values_and_their_schema(db, listen, get, set_global, metadata):
    set_global(binlog_row_metadata=metadata)
    cases = {f"c{n}": case for n, case in enumerate(COMMON + MARIADB * db.server.is_mariadb)}
    db.sql(f"CREATE TABLE t ({', '.join(f'{name} {case[0]}' for name, case in cases.items())})")
    serving = listen(db.url())
    lines = serving.client().request("t")
    container = fastavro.reader(serving.client().request("t", "AVRO").file)
    # This one is from the catalog. Had the log given another, a second would come before the row.
    (schema,) = lines.objects(1)
    db.sql("SET sql_mode = '', time_zone = '+01:00'")
    db.sql(f"INSERT INTO t VALUES ({', '.join(case[1] for case in cases.values())})")

    assert schema["fields"][6:] == [
        {
            "name": name,
            "type": ["null", case[2]],
            "real_type": case[0].split("(")[0].split()[0],
            "length": -1,
            "unsigned": "unsigned" in case[0],
        }
        for name, case in cases.items()
    ]
    in_json = {name: case[3] for name, case in cases.items()}
    assert columns(lines.objects(1)[0]) == in_json
    assert columns(get(serving, "t").event().data) == in_json
    assert columns(next(container)) == {name: case[-1] for name, case in cases.items()}


@pytest.mark.servers("mariadb")
def test_numbers_past_an_int_widen_the_schema(fresh_server, listen):
    db = fresh_server().database()
    db.sql("CREATE TABLE t (x DOUBLE); INSERT t VALUES (1); SET gtid_seq_no = 5000000000")
    db.sql("INSERT t VALUES (2)")
    client = listen(db.url()).client().request("t")
    narrow, first, wide, second = (json.loads(client.line()) for _ in range(4))
    assert (narrow["fields"][2]["type"], wide["fields"][2]["type"]) == ("int", "long")
    assert second["sequence"] == 5_000_000_000
    assert repr(first["x"]) == "1.0"
