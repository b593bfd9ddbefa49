"""Binlog files of servers that are too old, made here from the documented layout."""

import shutil
import struct
import time
import zlib

import pytest

from harness import wait_until
from tail.reading import ids, insert

QUERY, ROTATE, FORMAT, XID, TABLE_MAP, WRITE_ROWS_V1 = 2, 4, 15, 16, 19, 23
ANONYMOUS_GTID, PREVIOUS_GTIDS, MARIADB_GTID, GTID_LIST = 34, 35, 162, 163
# How many types of event each knows, and its checksum algorithm, if it has the field.
SERVERS = {
    "5.1.73-log": (27, None),
    "5.5.62-log": (27, None),
    "5.6.51-log": (35, 1),
    "5.7.44-log": (38, 1),
    "5.5.68-MariaDB": (160, 0),
    "10.1.48-MariaDB": (164, 0),
    "10.4.34-MariaDB-log": (171, 1),
}


def old_binlog(version, next_name="binlog.000002"):
    """One transaction, which inserts 7 into d.t (id INT)."""
    type_count, algorithm = SERVERS[version]
    data = bytearray(b"\xfebin")

    def add(kind, body, has_checksum=algorithm == 1):
        size = 19 + len(body) + 4 * has_checksum
        event = struct.pack("<IBIIIH", 1_500_000_000, kind, 1, size, len(data) + size, 0) + body
        data.extend(event + struct.pack("<I", zlib.crc32(event)) * has_checksum)

    own_headers = bytearray(type_count)
    sizes = {QUERY: 13, ROTATE: 8, FORMAT: 57 + type_count, TABLE_MAP: 8, WRITE_ROWS_V1: 8}
    for kind, size in sizes.items():
        own_headers[kind - 1] = size
    description = struct.pack("<H50sIB", 4, version.encode(), 0, 19) + own_headers
    if algorithm is None:
        add(FORMAT, description)
    else:
        add(FORMAT, description + bytes([algorithm]), has_checksum=True)
    if version.startswith("10."):
        add(GTID_LIST, bytes(4))
        add(MARIADB_GTID, struct.pack("<QIB6x", 1, 0, 0))
    else:
        if version.startswith("5.7"):
            add(PREVIOUS_GTIDS, bytes(8))
            add(ANONYMOUS_GTID, struct.pack("<25xBQQ", 2, 0, 1))
        add(QUERY, struct.pack("<IIBHH", 1, 0, 1, 0, 0) + b"d\0BEGIN")
    add(TABLE_MAP, struct.pack("<Q", 1) + b"\1d\0\1t\0" + b"\1\3\0\0")
    add(WRITE_ROWS_V1, struct.pack("<IHHBBBI", 1, 0, 1, 1, 1, 0, 7))
    add(XID, bytes(8))
    add(ROTATE, struct.pack("<Q", 4) + next_name.encode())
    return bytes(data)


@pytest.mark.parametrize("version", SERVERS)
@pytest.mark.parametrize("flags", [(), ("--coordinates", "gtid"), ("--since", "2001-01-01")])
def test_an_old_servers_file_is_called_too_old(tailrace, version, flags):
    (tailrace.folder / "binlog.000001").write_bytes(old_binlog(version))
    tail = tailrace.run("tail", "binlog.000001", *flags, expect=1)
    server = ("MariaDB " if "MariaDB" in version else "MySQL ") + version.partition("-")[0]
    tail.assert_error("binlog.000001", server, "too old", fix="MySQL 8.0 or MariaDB 10.5")
    assert not tail.lines


def test_damage_to_the_version_is_not_taken_for_age(tailrace):
    whole = old_binlog("10.4.34-MariaDB-log")
    (tailrace.folder / "binlog.000001").write_bytes(whole.replace(b"10.4.34", b"00.4.34"))
    tailrace.run("tail", "binlog.000001", expect=1).assert_error("bad checksum")


@pytest.mark.servers("mysql-8.4")
def test_the_files_after_an_upgrade_can_be_read_beside_the_old(tailrace, t, tmp_path):
    (folder := tmp_path / "binlogs").mkdir()
    for number in (1, 2, 3):
        next_name = f"binlog.{number + 1:06}"
        (folder / f"binlog.{number:06}").write_bytes(old_binlog("5.5.62-log", next_name))
    new = t.server.rotate()
    insert(t, 1)
    # Files are stamped to the second.
    between = int(time.time()) + 1
    wait_until(lambda: time.time() > between, "the next second")
    insert(t, 2)
    t.server.rotate()
    shutil.copy(new, folder / "binlog.000004")
    tailrace.run("tail", folder, expect=1).assert_error("binlog.000001", "too old")
    assert ids(tailrace.run("tail", folder, "--since", "binlog.000004:4")) == [1, 2]
    since = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(between))
    assert ids(tailrace.run("tail", folder, "--since", since)) == [2]
