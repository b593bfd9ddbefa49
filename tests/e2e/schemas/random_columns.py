"""Random column definitions, in as many spellings as the servers take."""

from schemas.catalog import BYTES, INTEGERS, NUMBERS, TEXTS

# Defaults that are also spelled as expressions: in hex or brackets, with a charset, or as TRUE.
EXPRESSION_VALUES = ("hx", "\u6878", "1", "77")

_COLLATIONS = {
    "utf8mb4": ["utf8mb4_bin", "utf8mb4_unicode_ci"],
    "utf8mb3": ["utf8mb3_general_ci"],
    "utf8": ["utf8_bin", "utf8_unicode_ci"],
    "latin1": ["latin1_bin", "latin1_german1_ci"],
    "cp1251": ["cp1251_general_ci"],
    "ascii": ["ascii_bin"],
    "utf16": ["utf16_general_ci"],
    "binary": ["`binary`"],
}
_CHARSET_WEIGHTS = (6, 1, 2, 6, 2, 1, 1, 0.5)
_LABELS = ("a", "b", "C", "new", "it's", 'q"t', "b\\s", "x y", "pad  ", " lead", "(", "2", "l\nf")
_RARE_LABELS = ("", "a,b", "/* c */", "100%")
# With charsets that have them: the server would store a "?", which no reader of DDL can trust.
_FOREIGN_LABELS = {"é": ["utf8mb4", "latin1", "utf16"], "ж": ["utf8mb4", "utf8mb3", "cp1251"]}
_STRINGS = ("", "abc", "it's", "a\\b", "é", "NULL", "x ", "12", "a,b)", "-- c")

# By family; the braces are filled with sizes.
_TYPES = {
    "integer": "INT|INT|INT|INTEGER|INT(11)|BIGINT|BIGINT(20)|TINYINT|TINYINT(1)|SMALLINT|MEDIUMINT"
    "|INT1|INT2|INT3|INT4|INT8|MIDDLEINT",
    "boolean": "BOOL|BOOLEAN",
    "decimal": "DECIMAL|DECIMAL({m})|DECIMAL({m},{d})|NUMERIC({m}, {d})|DEC({m},{d})|FIXED({m})",
    "floating": "FLOAT|DOUBLE|DOUBLE PRECISION|REAL|REAL({m},{d})|FLOAT(24)|FLOAT(25)|FLOAT(30)"
    "|FLOAT({m},{d})|DOUBLE({m},{d})|FLOAT4|FLOAT8",
    "bit": "BIT|BIT({m})|BIT(64)",
    "year": "YEAR|YEAR(4)",
    "date": "DATE",
    "time": "TIME|TIME({f})",
    "datetime": "DATETIME|DATETIME({f})|TIMESTAMP|TIMESTAMP|TIMESTAMP({f})",
    "string": "CHAR|CHAR({n})|CHARACTER({n})|VARCHAR({n})|VARCHAR({n})|VARCHAR({n})|VARCHAR({wide})"
    "|CHAR VARYING({n})|CHARACTER VARYING({n})|VARCHARACTER({n})",
    "national": "NCHAR|NCHAR({n})|NATIONAL CHAR({n})|NVARCHAR({n})|NATIONAL VARCHAR({n})"
    "|NCHAR VARCHAR({n})|NCHAR VARYING({n})|NATIONAL CHARACTER VARYING({n})",
    "text": "TINYTEXT|TEXT|TEXT|MEDIUMTEXT|LONGTEXT|TEXT({large})|LONG|LONG VARCHAR"
    "|LONG CHAR VARYING",
    "binary": "BINARY|BINARY({n})|VARBINARY({n})|VARBINARY({wide})|CHAR({n}) BYTE",
    "blob": "TINYBLOB|BLOB|MEDIUMBLOB|LONGBLOB|BLOB({large})|LONG VARBINARY",
    "labels": "ENUM|ENUM|SET",
    "json": "JSON",
    "shape": "GEOMETRY|POINT|GEOMETRYCOLLECTION",
    "serial": "SERIAL|INT SERIAL DEFAULT VALUE|INT AUTO_INCREMENT UNIQUE",
    "address": "UUID|INET4|INET6",
}
_WEIGHTS = {"integer": 16, "string": 10, "datetime": 5, "labels": 5, "text": 4, "decimal": 3}
_WEIGHTS |= {"floating": 3, "json": 2, "binary": 2, "shape": 0.7, "serial": 0.7}
_FAMILIES = {
    **dict.fromkeys(TEXTS, "text"),
    **dict.fromkeys(BYTES, "blob"),
    **dict.fromkeys(NUMBERS, "floating"),
    **dict.fromkeys(INTEGERS, "integer"),
    **dict.fromkeys(["char", "varchar"], "string"),
    **dict.fromkeys(["binary", "varbinary"], "binary"),
    **dict.fromkeys(["enum", "set"], "labels"),
    **dict.fromkeys(["uuid", "inet4", "inet6"], "address"),
    "timestamp": "datetime",
    **{family: family for family in ("decimal", "bit", "year", "date", "time", "datetime", "json")},
}


def family_of(column):
    """For a column of the catalog."""
    return "json" if column.get("is_json") else _FAMILIES.get(column["type"], "shape")


class RandomColumns:
    def __init__(self, rng, speller, is_mariadb):
        self._rng = rng
        self._spell = speller
        self._is_mariadb = is_mariadb
        self._families = [family for family in _TYPES if is_mariadb or family != "address"]

    def family(self):
        weights = [_WEIGHTS.get(family, 1) for family in self._families]
        return self._rng.choices(self._families, weights)[0]

    def definition(self, name, family, sources=()):
        """All that follows a column's name. A generated column reads one of `sources`."""
        rng = self._rng
        spelled, labels, digits = self._type(family)
        if family == "serial":
            return spelled
        if sources and family in ("integer", "string") and rng.random() < 0.12:
            return f"{spelled} {self._generated(rng.choice(sources))}"
        can_be_key = family not in ("text", "blob", "json", "shape")
        nullability = rng.choice(["", "", "", "NULL", "NOT NULL", "NOT NULL"])
        chances = {
            nullability: 1,
            f"DEFAULT {self.default(family, labels, digits, nullability != 'NOT NULL')}": 0.4,
            f"ON UPDATE CURRENT_TIMESTAMP{digits}": 0.2 * (family == "datetime"),
            rng.choice(["UNIQUE", "UNIQUE KEY"]): 0.06 * can_be_key,
            rng.choice(["PRIMARY KEY", "KEY"]): 0.015 * can_be_key,
            f"COMMENT {self._spell.string(rng.choice(_STRINGS))}": 0.1,
            "INVISIBLE": 0.04,
            "COLUMN_FORMAT FIXED STORAGE DISK": 0.01 * (not self._is_mariadb),
            f"COLLATE {self.collation()}": 0.02 * (family in ("string", "text")),
        }
        attributes = [words for words, chance in chances.items() if words and rng.random() < chance]
        rng.shuffle(attributes)
        if can_be_key and family != "address" and rng.random() < 0.02:
            attributes.append(f"CHECK ({self._spell.name(name)} <> 4321)")
        return " ".join([spelled, *map(self._spell.sometimes_versioned, attributes)])

    def default(self, family, labels=(), digits="", may_be_null=True):
        rng, string = self._rng, self._spell.string
        if may_be_null and rng.random() < 0.15:
            return "NULL"
        match family:
            case "integer" | "boolean":
                choices = ["0", "5", "-3", "+8", "007", string("42"), "TRUE", "(77)", "(70 + 7)"]
            case "decimal" | "floating":
                choices = ["0", "1.6", "-2.26", ".7", "2e0", string("3.10"), "(77)"]
            case "bit":
                choices = ["0", "b'1'", "0b1", "x'01'"]
            case "year":
                choices = ["2001", string("1999")]
            case "date":
                choices = [string("2020-02-29"), string("0000-00-00"), "(CURRENT_DATE)"]
            case "time":
                choices = [string("12:34:56"), string("-01:00:00")]
            case "datetime":
                choices = [f"CURRENT_TIMESTAMP{digits}", f"NOW{digits or '()'}", "0"]
                choices += [f"LOCALTIMESTAMP{digits}", string("2020-01-02 03:04:05")]
            case "string" | "national" | "binary":
                choices = [string(text) for text in rng.sample(_STRINGS, 5)]
                choices += ["12", "x'6878'", "0x6878", "_utf8mb4'hx'", "N'hx'", "'a' 'b'"]
                choices.append(f"(CONCAT({string('a')}, {string(')')}))")
            case "text" | "blob":
                choices = [string(rng.choice(_STRINGS)) if self._is_mariadb else "('hx')"]
            case "labels" if labels:
                choices = [string(rng.choice(labels))]
            case "json":
                choices = ["(JSON_ARRAY())", "(JSON_OBJECT('a', 1))"]
            case _:
                choices = ["NULL"]
        return rng.choice(choices)

    def charset(self):
        return self._rng.choices(list(_COLLATIONS), _CHARSET_WEIGHTS)[0]

    def collation(self, charset=None):
        return self._rng.choice(_COLLATIONS[charset or self.charset()])

    def charset_clause(self, equals=""):
        """CHARACTER SET, COLLATE or both."""
        rng, charset = self._rng, self.charset()
        spelled = self._spell.string(charset) if rng.random() < 0.1 else charset
        named = f"{rng.choice(['CHARACTER SET', 'CHARSET', 'CHAR SET'])} {equals} {spelled}"
        collated = f"COLLATE {equals} {self.collation(charset)}"
        return rng.choice([named, named, collated, f"{named} {collated}"])

    def _type(self, family):
        """The type with its sign or charset, its labels, and the brackets of its fraction."""
        rng = self._rng
        spelled = rng.choice(_TYPES[family].split("|")).format(
            m=rng.choice([5, 9, 10, 20]),
            d=rng.randint(0, 4),
            f=rng.randint(0, 6),
            n=rng.choice([4, 10, 20, 63, 64, 85, 86, 100, 255]),
            wide=rng.choice([0, 256, 300, 1000, 1000, 17000, 22000, 70000]),
            large=rng.choice([0, 63, 64, 85, 86, 255, 256, 16383, 16384, 65535, 65536, 5000000]),
        )
        labels = []
        digits = spelled[spelled.index("(") :] if family == "datetime" and "(" in spelled else ""
        if family == "labels":
            pool = _LABELS + _RARE_LABELS if rng.random() < 0.3 else _LABELS
            labels = rng.sample(pool, rng.choice([1, 2, 3, 4, 9]))
            foreign = rng.choice(list(_FOREIGN_LABELS)) if rng.random() < 0.2 else None
            labels += [foreign] if foreign else []
            spelled += f"({', '.join(map(self._spell.string, labels))})"
            if foreign:
                return f"{spelled} CHARSET {rng.choice(_FOREIGN_LABELS[foreign])}", labels, ""
        if family in ("integer", "decimal", "floating") and rng.random() < 0.3:
            spelled += rng.choice(
                [" UNSIGNED"] * 4 + [" SIGNED", " ZEROFILL", " UNSIGNED ZEROFILL"]
            )
        if family in ("string", "text", "labels") and rng.random() < 0.4:
            short = ["BINARY", "ASCII", "UNICODE", "ASCII BINARY", "BINARY CHARSET latin1"]
            spelled += " " + (rng.choice(short) if rng.random() < 0.25 else self.charset_clause())
        return spelled, labels, digits

    def _generated(self, source):
        rng, source = self._rng, self._spell.column(source)
        bracket = self._spell.string(")")
        expression = rng.choice(
            [f"{source} IS NULL", f"IF(({source}) IS NULL, 1, LENGTH({bracket}))"]
        )
        storage = rng.choice(
            ["", "VIRTUAL", "STORED", "PERSISTENT" if self._is_mariadb else "STORED"]
        )
        return f"{rng.choice(['', 'GENERATED ALWAYS'])} AS ({expression}) {storage}"
