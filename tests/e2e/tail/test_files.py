"""Binlog files as the source, whole and damaged."""

import gzip
import os
import shutil
import struct
import zlib
from dataclasses import dataclass
from pathlib import Path

import pytest

from tail.reading import create_t, ids, insert

HEADER_BYTES = 19


@dataclass
class Archive:
    """Copies of three closed files, which hold rows 1 and 2, 3 and 4, and 5 and 6."""

    folder: Path
    files: list[Path]
    events: list[tuple[str, int, int]]  # Type, start and end of each in the second file.

    def last_event(self, type_prefix):
        return [(start, end) for name, start, end in self.events if name.startswith(type_prefix)][
            -1
        ]

    def patch(self, offset, replacement):
        data = bytearray(self.files[1].read_bytes())
        data[offset : offset + len(replacement)] = replacement
        self.files[1].write_bytes(data)

    def rewrite(self, event, offset, replacement):
        """Changes an event and gives it a good checksum."""
        start, end = event
        self.patch(start + offset, replacement)
        self.patch(
            end - 4, struct.pack("<I", zlib.crc32(self.files[1].read_bytes()[start : end - 4]))
        )


@pytest.fixture
def archive(t, tmp_path):
    originals = []
    for first in (1, 3, 5):
        originals.append(t.server.rotate())
        insert(t, first, size=40)
        insert(t, first + 1, size=40)
    t.server.rotate()
    folder = tmp_path / "my binlogs"
    folder.mkdir()
    events = t.sql(f"SHOW BINLOG EVENTS IN '{originals[1].name}'")
    copies = [Path(shutil.copy(file, folder)) for file in originals]
    return Archive(folder, copies, [(event[2], event[1], event[4]) for event in events])


def test_a_file_or_a_folder_is_read_from_its_start_to_its_end(tailrace, archive):
    (archive.folder / "binlog.index").write_text("not a binlog")
    assert ids(tailrace.run("tail", archive.folder)) == [1, 2, 3, 4, 5, 6]
    assert ids(tailrace.run("tail", archive.files[1])) == [3, 4]
    assert ids(tailrace.run("tail", archive.files[1].relative_to(tailrace.folder))) == [3, 4]


def test_a_renamed_file(tailrace, archive):
    archive.files[1].rename(tailrace.folder / "evidence")
    assert ids(tailrace.run("tail", "evidence")) == [3, 4]


def test_a_stop_in_files_is_a_start_on_their_server(tailrace, archive, reader, mode):
    archive.files[2].unlink()
    files = tailrace.run("tail", archive.folder, "--coordinates", mode)
    assert ids(files) + ids(reader.read(since=files.stopped_at)) == [1, 2, 3, 4, 5, 6]


def test_file_numbers_compare_as_numbers(tailrace, archive):
    for file, number in zip(archive.files, (999999, 1000000, 1000001), strict=True):
        file.rename(file.with_suffix(f".{number}"))
    assert ids(tailrace.run("tail", archive.folder)) == [1, 2, 3, 4, 5, 6]


def test_a_stop_beyond_the_files_is_not_reported_as_reached(tailrace, archive):
    tail = tailrace.run("tail", archive.folder, "--until", "binlog.999999:4", expect=1)
    assert ids(tail.assert_error("binlog.999999:4")) == [1, 2, 3, 4, 5, 6]


def test_a_start_before_the_files(tailrace, reader, archive, mode):
    archive.files[0].unlink()
    tail = tailrace.run("tail", archive.folder, "--since", reader.start[mode], expect=1)
    assert not tail.assert_error("purged", "earliest").lines


def test_a_missing_file(tailrace, archive):
    archive.files[1].unlink()
    tail = tailrace.run("tail", archive.folder, expect=1)
    assert ids(tail.assert_error("missing", archive.files[0].name, archive.files[2].name)) == [1, 2]


def test_a_file_cut_off_anywhere_in_a_transaction(tailrace, archive):
    whole = archive.files[1].read_bytes()
    begin, _ = archive.last_event("Gtid")
    rows, rows_end = archive.last_event("Write_rows")
    _, end = archive.last_event("Xid")
    for size in (begin + 1, rows, rows + HEADER_BYTES, rows_end - 1, rows_end, end - 1):
        archive.files[1].write_bytes(whole[:size])
        tail = tailrace.run("tail", archive.folder, expect=1)
        assert ids(tail.assert_error(archive.files[1].name, "cut off", size)) == [1, 2, 3]


def test_a_file_cut_off_between_transactions_loses_no_row_silently(tailrace, archive, mode):
    cut_before_the_last_transaction(archive)
    tail = tailrace.run("tail", archive.folder, "--coordinates", mode, expect=1)
    assert ids(tail.assert_error("missing")) == [1, 2, 3]


def cut_before_the_last_transaction(archive):
    begin, _ = archive.last_event("Gtid")
    archive.files[1].write_bytes(archive.files[1].read_bytes()[:begin])
    return begin


def test_a_cut_between_transactions_is_found_from_any_start(tailrace, archive):
    end = cut_before_the_last_transaction(archive)
    first = next(start for name, start, _ in archive.events if name == "Gtid")
    name = archive.files[1].name
    for offset, expected in ((first, [3]), (end, [])):
        tail = tailrace.run("tail", archive.folder, "--since", f"{name}:{offset}", expect=1)
        assert ids(tail.assert_error(name, "cut off", end)) == expected


def test_a_last_file_without_its_closing_event_gets_a_warning(tailrace, archive, reader, t):
    assert not tailrace.run("tail", archive.folder, "--since", "now").warnings
    assert not reader.read(source=t.server.binlog_folder).warnings
    cut_before_the_last_transaction(archive)
    tail = tailrace.run("tail", archive.files[1])
    [warning] = tail.warnings
    assert (ids(tail), "cut off" in warning) == ([3], True)


def test_gtids_tell_a_crash_from_a_cut_before_a_restart(tailrace, fresh_server, tmp_path):
    server = fresh_server()
    db = create_t(server.database())
    since = server.coordinate()
    insert(db, 1)
    name, cut = server.coordinate().split(":")
    insert(db, 2)
    server.kill()
    server.start()
    insert(db, 3)
    folder = shutil.copytree(server.binlog_folder, tmp_path / "copy")
    assert ids(tailrace.run("tail", folder, "--since", since)) == [1, 2, 3]
    os.truncate(folder / name, int(cut))
    tail = tailrace.run("tail", folder, "--since", since, expect=1)
    assert ids(tail.assert_error("missing")) == [1]


def test_a_start_after_damage(tailrace, archive):
    start, _ = archive.last_event("Gtid")
    archive.patch(start - 1, bytes([archive.files[1].read_bytes()[start - 1] ^ 1]))
    since = f"{archive.files[1].name}:{start}"
    assert ids(tailrace.run("tail", archive.folder, "--since", since)) == [4, 5, 6]


def test_a_bad_checksum(tailrace, archive):
    start, end = archive.last_event("Write_rows")
    archive.patch(end - 10, b"y")
    tail = tailrace.run("tail", archive.folder, expect=1)
    assert ids(tail.assert_error("checksum", f"{archive.files[1].name}:{start}")) == [1, 2, 3]
    assert "xxxx" not in tail.stderr


def test_a_flipped_bit_anywhere_is_noticed(tailrace, archive):
    whole = archive.files[1].read_bytes()
    for offset in range(0, len(whole), 13):
        archive.patch(offset, bytes([whole[offset] ^ 0x10]))
        tail = tailrace.run("tail", archive.files[1], expect=1)
        assert ids(tail.assert_error(archive.files[1].name)) in ([], [3], [3, 4]), offset
        archive.files[1].write_bytes(whole)


def test_an_event_past_the_size_limit(tailrace, archive):
    start, _ = archive.last_event("Write_rows")
    archive.patch(start + 9, struct.pack("<II", 2**31, start + 2**31))
    tail = tailrace.run("tail", archive.folder, expect=1)
    assert ids(tail.assert_error(start, "1 GiB")) == [1, 2, 3]


def test_an_unknown_event_is_passed_over_only_if_it_says_so(tailrace, archive):
    rows = archive.last_event("Write_rows")
    archive.rewrite(rows, 4, bytes([120]))
    tail = tailrace.run("tail", archive.folder, expect=1)
    assert ids(tail.assert_error("type 120", rows[0], fix="upgrade")) == [1, 2, 3]
    archive.rewrite(rows, 17, b"\x80")
    assert ids(tailrace.run("tail", archive.folder)) == [1, 2, 3, 5, 6]


def test_a_value_longer_than_its_event(tailrace, archive, t):
    start, end = archive.last_event("Write_rows")
    archive.rewrite((start, end), end - start - 4 - 40 - 4, struct.pack("<I", 41))
    tail = tailrace.run("tail", archive.folder, expect=1)
    assert ids(tail.assert_error(f"{t.name}.t", archive.files[1].name)) == [1, 2, 3]


@pytest.mark.servers("mariadb")
@pytest.mark.parametrize("change", [lambda _: b"", gzip.compress, lambda data: data[:4]])
def test_what_is_no_binlog(tailrace, archive, change):
    file = archive.files[0]
    file.write_bytes(change(file.read_bytes()))
    tailrace.run("tail", file, expect=1).assert_error(file.name)


def test_a_folder_without_binlogs(tailrace):
    tailrace.run("tail", ".", expect=1).assert_error("no binlog files")


@pytest.mark.servers("mariadb")
def test_what_only_a_definition_tells_goes_out_as_logged_without_one(reader, t):
    t.sql("CREATE TABLE u (address INET4, document JSON)")
    after_create = t.server.coordinate()
    t.sql("INSERT INTO u VALUES ('1.2.3.4', '[1]'), ('1.2.3.4', '[1]')")
    for source in (None, t.server.binlog_folder):
        row = reader.read(source=source).messages[0]["after"]
        assert row == {"address": "1.2.3.4", "document": [1]}
    files = reader.read(source=t.server.binlog_folder, since=after_create)
    assert files.messages[0]["after"] == {"address": "\\x01020304", "document": "[1]"}
    [warning] = files.warnings
    assert "address, document" in warning
