"""Finds the characters of a charset by asking a server which byte sequences it accepts."""

import itertools
from collections.abc import Iterable
from typing import Any

ANY = range(0x100)
HIGH = range(0x80, 0x100)
DIGITS = range(0x30, 0x3A)


def _sequences(*ranges: Iterable[int]) -> list[bytes]:
    return [bytes(sequence) for sequence in itertools.product(*ranges)]


def candidates(longest: int) -> list[bytes]:
    """More than any charset but Unicode's has, except for gb18030 past the first plane."""
    found = _sequences(ANY)
    if longest >= 2:
        found += _sequences(HIGH, range(0x30, 0x100))
    if longest == 3:
        found += _sequences([0x8F], HIGH, HIGH)
    if longest == 4:
        found += _sequences(range(0x81, 0x85), DIGITS, range(0x81, 0xFF), DIGITS)
    return found


def accepted(session: Any, charset: str, sequences: list[bytes]) -> dict[bytes, bytes]:
    """Those of `sequences` that are one well-formed character, each with its UTF-8."""
    listed = ",".join(f'"{sequence.hex()}"' for sequence in sequences)
    text = f"CONVERT(UNHEX(digits) USING {charset})"
    rows = session.sql(f"""
        SET SESSION sql_mode = '', max_error_count = 0;
        SELECT UNHEX(digits), CAST(CONVERT({text} USING utf8mb4) AS BINARY)
        FROM JSON_TABLE('[{listed}]', '$[*]' COLUMNS (digits CHAR(8) PATH '$')) AS candidates
        WHERE CHAR_LENGTH({text}) = 1 AND CAST({text} AS BINARY) = UNHEX(digits)""")
    # MySQL lets a few stray bytes through here that it refuses to store.
    return {
        sequence: utf8
        for sequence, utf8 in rows
        if utf8 and not (charset == "eucjpms" and len(sequence) == 1 and sequence >= b"\x80")
    }
