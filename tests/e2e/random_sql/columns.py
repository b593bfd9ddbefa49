"""Random column types, each with a maker of values that favours the type's edges."""

import ipaddress
import uuid
from collections.abc import Callable
from dataclasses import dataclass

from random_sql import documents


@dataclass
class ColumnType:
    sql: str
    literal: Callable[[], str]
    can_be_key: bool = False


class ColumnTypes:
    def __init__(self, rng, server):
        self._rng = rng
        self._is_mariadb = server.is_mariadb
        self._collations = {}
        for charset, collation in server.sql(
            f"SELECT character_set_name, {'full_' if server.is_mariadb else ''}collation_name"
            " FROM information_schema.collation_character_set_applicability"
            " WHERE character_set_name <> 'binary' ORDER BY 1, 2"
        ):
            self._collations.setdefault(charset, []).append(collation)
        self._makers = [
            *[self._integer, self._text] * 3,
            *[self._decimal, self._floating, self._bit, self._year, self._binary, self._labels],
            *[self._date, self._time, self._datetime, self._timestamp, self._json, self._geometry],
        ]
        if server.is_mariadb:
            self._makers.append(self._address)
        if server.kind == "mysql-9":
            self._makers.append(self._vector)

    def any(self):
        return self._rng.choice(self._makers)()

    def _between(self, low, high):
        rng = self._rng
        edges = [low, high, min(low + 1, high), (low + high) // 2, (low + high + 1) // 2]
        return rng.choice(edges) if rng.random() < 0.5 else rng.randint(low, high)

    def _integer(self):
        sizes = {"TINYINT": 8, "SMALLINT": 16, "MEDIUMINT": 24, "INT": 32, "BIGINT": 64}
        name, bits = self._rng.choice(list(sizes.items()))
        suffix = self._rng.choice(["", "", " UNSIGNED", " ZEROFILL"])
        low = 0 if suffix else -(2 ** (bits - 1))
        return ColumnType(name + suffix, lambda: str(self._between(low, low + 2**bits - 1)), True)

    def _decimal(self):
        rng = self._rng
        precision = self._between(1, 65)
        scale = self._between(0, min(precision, 38 if self._is_mariadb else 30))

        def literal():
            digits = rng.choice(["9", "0", "0000000001", "0123456789"])
            whole = "".join(rng.choices(digits, k=self._between(0, precision - scale)))
            return f"'{rng.choice('+-')}0{whole}.{''.join(rng.choices(digits, k=scale))}'"

        return ColumnType(f"DECIMAL({precision},{scale})", literal, True)

    def _floating(self):
        name = self._rng.choice(["FLOAT", "DOUBLE", "FLOAT UNSIGNED"])
        return ColumnType(name, lambda: f"{documents.double(self._rng):.17e}")

    def _bit(self):
        bits = self._between(1, 64)
        return ColumnType(f"BIT({bits})", lambda: f"b'{self._between(0, 2**bits - 1):b}'", True)

    def _year(self):
        return ColumnType("YEAR", lambda: str(self._rng.choice([0, self._between(1901, 2155)])))

    def _day(self):
        return f"{self._between(0, 9999):04}-{self._between(0, 12):02}-{self._between(0, 31):02}"

    def _clock(self, most_hours):
        fraction = self._rng.choice([0, 1, 10 ** self._rng.randrange(6), self._between(0, 999999)])
        minutes, seconds = self._between(0, 59), self._between(0, 59)
        return f"{self._between(0, most_hours):02}:{minutes:02}:{seconds:02}.{fraction:06}"

    def _date(self):
        return ColumnType("DATE", lambda: f"'{self._day()}'", True)

    def _time(self):
        rng = self._rng
        return ColumnType(
            f"TIME({rng.randint(0, 6)})",
            lambda: f"'{rng.choice(['', '-'])}{self._clock(rng.choice([0, 838]))}'",
            True,
        )

    def _datetime(self):
        digits = self._rng.randint(0, 6)
        return ColumnType(f"DATETIME({digits})", lambda: f"'{self._day()} {self._clock(23)}'", True)

    def _timestamp(self):
        def literal():
            seconds = f"{self._between(1, 2**31 - 2)}.{self._between(0, 999999):06}"
            return "0" if self._rng.random() < 0.1 else f"FROM_UNIXTIME({seconds})"

        return ColumnType(f"TIMESTAMP({self._rng.randint(0, 6)})", literal)

    def _collation(self):
        charset = self._rng.choice(["utf8mb4", self._rng.choice(list(self._collations))])
        return self._rng.choice(self._collations[charset])

    def _string_type(self, fixed, varying, large):
        """A type's name, the longest value to try, and whether it fits in a key."""
        rng = self._rng
        length = rng.choice([1, 4, 16, 63, 64, 85, 86, 127, 128, 255])
        compressed = " COMPRESSED" if self._is_mariadb and rng.random() < 0.25 else ""
        size = rng.choice(["TINY", "", "MEDIUM", "LONG"])
        return rng.choice(
            [
                (f"{fixed}({length})", length, length <= 64),
                (f"{varying}({length}){compressed}", length, length <= 64 and not compressed),
                (f"{varying}({length + 255}){compressed}", length + 255, False),
                (f"{size}{large}{compressed}", 60 if size == "TINY" else 700, False),
            ]
        )

    def _text(self):
        name, longest, can_be_key = self._string_type("CHAR", "VARCHAR", "TEXT")
        return ColumnType(
            f"{name} COLLATE {self._collation()}",
            lambda: documents.text_literal(documents.text(self._rng, self._between(0, longest))),
            can_be_key,
        )

    def _binary(self):
        name, longest, can_be_key = self._string_type("BINARY", "VARBINARY", "BLOB")

        def literal():
            alphabet = self._rng.choice([b"\0 \xff", range(256)])
            return f"x'{bytes(self._rng.choices(alphabet, k=self._between(0, longest))).hex()}'"

        return ColumnType(name, literal, can_be_key)

    def _labels(self):
        rng = self._rng
        is_set = rng.random() < 0.5
        count = rng.choice([1, 8, 9, 17, 25, 33, 64] if is_set else [1, 3, 255, 256])
        labels = ", ".join(f"'é{number}'" for number in range(count))
        charset = rng.choice(["utf8mb4", "latin1", "cp850", "utf16", "ucs2", "utf32"])
        return ColumnType(
            f"{'SET' if is_set else 'ENUM'}({labels}) CHARACTER SET {charset}",
            lambda: str(self._between(0, 2**count - 1 if is_set else count)),
        )

    def _json(self):
        return ColumnType("JSON", lambda: documents.json_literal(self._rng, self._is_mariadb))

    def _geometry(self):
        return ColumnType("GEOMETRY", lambda: documents.geometry_literal(self._rng))

    def _address(self):
        rng = self._rng

        def sparse_bytes(count):
            pairs = (
                rng.choice([b"\0\0", b"\0\0", b"\xff\xff", rng.randbytes(2)]) for _ in range(8)
            )
            return b"".join(pairs)[:count]

        makers = {
            "UUID": lambda: f"'{uuid.UUID(bytes=sparse_bytes(16), version=rng.choice([1, 4]))}'",
            "INET4": lambda: f"'{ipaddress.IPv4Address(sparse_bytes(4))}'",
            "INET6": lambda: f"'{ipaddress.IPv6Address(sparse_bytes(16))}'",
        }
        return ColumnType(*rng.choice(list(makers.items())), True)

    def _vector(self):
        def literal():
            numbers = [self._rng.uniform(-9, 9) for _ in range(self._between(1, 8))]
            return f"TO_VECTOR('{numbers}')"

        return ColumnType("VECTOR(8)", literal)
