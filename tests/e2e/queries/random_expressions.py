"""Expressions over the sample table. In a form, `{kind}` stands for another of that kind."""

import re

from queries import sample_table
from queries.sample_table import quoted

COMPARED = ["number", "number", "whole", "text", "text", "date", "time", "binary", "real"]
CHOICES = [
    "COALESCE({K}, {K})",
    "IFNULL({K}, {K})",
    "NULLIF({K}, {K})",
    "IF({truth}, {K}, {K})",
    "IF({truth}, {K}, NULL)",
    "CASE WHEN {truth} THEN {K} WHEN {truth} THEN {K} END",
    "CASE {whole} WHEN {count} THEN {K} ELSE {K} END",
    "CASE {text} WHEN {word} THEN {K} WHEN {word} THEN {K} ELSE {K} END",
]
EXTREMES = ["GREATEST({K}, {K})", "LEAST({K}, {K}, {K})"]
TESTS = [
    *["({K} {relation} {K})"] * 4,
    "({K} {not}IN ({K}, {K}, {K}))",
    "({K} {not}IN ({K}))",
    "({K} {not}IN ({K}, NULL))",
    "({K} {not}BETWEEN {K} AND {K})",
    "({K} IS {not}NULL)",
]
FORMS = {
    "truth": [
        *(form.replace("K", kind) for form in TESTS for kind in COMPARED),
        *["({truth} AND {truth})", "({truth} OR {truth})", "({truth} XOR {truth})"] * 4,
        *["(NOT {truth})", "({number} IS {not}TRUE)", "({number} IS FALSE)", "(NOT {number})"] * 2,
        *["({text} {not}LIKE {pattern})"] * 8,
        *["({text} LIKE {text})", "({text} LIKE {pattern} ESCAPE '!')", "({whole} LIKE '1%')"],
        *["({binary} LIKE {pattern})", "({binary} {relation} {text})", "({date} LIKE '2024%')"],
        *[
            "({date} {relation} {day})",
            "({date} BETWEEN {day} AND {day})",
            "({date} IN ({day}, {day}))",
        ]
        * 2,
        *["({number} {relation} {text})", "({number} {relation} {digits})", "({text} IN (0, 5))"]
        * 2,
        *["({whole} IN ({digits}, {digits}))", "({time} {relation} {clock})", "({json} IS NULL)"],
        *[
            "({odd} {relation} {whole})",
            "(yr {relation} 2024)",
            "({text} IN ({word}, {word}, {word}))",
        ],
    ],
    "whole": [
        *["({whole} {sign} {whole})", "({whole} % {whole})", "({whole} DIV {whole})"] * 2,
        *["({exact} DIV {exact})", "({whole} {bit} {whole})", "(- {whole})", "ABS({whole})"],
        *["SIGN({number})", "ROUND({whole}, {places})", "TRUNCATE({whole}, {places})", "{truth}"],
        *["CAST({number} AS SIGNED)", "CAST({number} AS UNSIGNED)", "CAST({text} AS SIGNED)"],
        *["CAST({text} AS UNSIGNED)", "({odd} + {count})", "CRC32({string})", "LENGTH({string})"],
        *["CHAR_LENGTH({string})", "LOCATE({word}, {text})", "INSTR({text}, {text})"],
        *["FIND_IN_SET({word}, {text})", "{part}({date})", "{part}({date})", "HOUR({time})"],
        *["SECOND({time})", "EXTRACT({unit} FROM {date})", "DATEDIFF({date}, {date})"],
        *["DATEDIFF({date}, {day})", "TIMESTAMPDIFF({unit}, {date}, {date})"],
    ],
    "decimal": [
        *["({exact} {sign} {decimal})", "({exact} / {exact})", "({decimal} % {exact})"] * 3,
        *["(- {decimal})", "ABS({decimal})", "ROUND({decimal})", "ROUND({decimal}, {places})"],
        *["TRUNCATE({decimal}, {places})", "FLOOR({decimal})", "CEIL({decimal})"],
        *["CAST({number} AS DECIMAL({size}))", "CAST({text} AS DECIMAL({size}))"],
        *["UNIX_TIMESTAMP({date})", "UNIX_TIMESTAMP({day})", "COALESCE({whole}, {decimal})"],
        *["IF({truth}, {exact}, {exact})", "GREATEST({exact}, {exact})"],
    ],
    "real": [
        *["({number} {sign} {real})", "({real} / {number})", "({real} % {number})"] * 2,
        *[
            "({text} {sign} {number})",
            "(- {real})",
            "ABS({real})",
            "ROUND({real})",
            "FLOOR({real})",
        ],
        *["ROUND({real}, {places})", "TRUNCATE({real}, {places})", "CEILING({text})"],
        *["CAST({number} AS DOUBLE)", "COALESCE({real}, {number})"],
    ],
    "text": [
        *["CONCAT({text}, {word})", "CONCAT({text}, {text})", "CONCAT({exact}, {word}, {date})"],
        *["CONCAT_WS({word}, {text}, {whole}, {time})", "LOWER({text})", "UPPER({text})"],
        *["LEFT({text}, {count})", "RIGHT({text}, {count})", "SUBSTRING({text}, {count})"],
        *["SUBSTR({text} FROM {count} FOR {count})", "SUBSTRING_INDEX({text}, {letter}, {count})"],
        *["TRIM({text})", "LTRIM({text})", "RTRIM({text})", "TRIM({side} {letter} FROM {text})"],
        *["REPLACE({text}, {letter}, {word})", "LPAD({text}, {count}, {word})", "REVERSE({text})"],
        *[
            "RPAD({whole}, {count}, '0')",
            "REPEAT({text}, {count})",
            "HEX({string})",
            "HEX({whole})",
        ],
        *["MD5({string})", "SHA1({exact})", "SHA2({string}, 256)", "CAST({exact} AS CHAR)"],
        *["CAST({text} AS CHAR(3))", "CAST({dated} AS CHAR)", "CONVERT({string} USING utf8mb4)"],
        *["(CONVERT({text} USING utf8mb4) COLLATE {collation})", "DATE_FORMAT({date}, {format})"],
        *[
            "FROM_UNIXTIME({whole}, {format})",
            "COALESCE({exact}, {word})",
            "IFNULL({date}, {word})",
        ],
        *["JSON_UNQUOTE(JSON_EXTRACT({document}, {path}))", "JSON_VALUE({document}, {path})"] * 2,
        *["CAST({json} AS CHAR)"],
    ],
    "binary": [
        *["CAST({text} AS BINARY)", "UNHEX({text})", "CONCAT({binary}, {text})", "LOWER({binary})"],
        *["LEFT({binary}, {count})", "REVERSE({binary})", "REPLACE({binary}, {letter}, {word})"],
    ],
    "date": [
        *["({date} + INTERVAL {count} {unit})", "DATE_SUB({date}, INTERVAL {whole} {unit})"] * 2,
        *["DATE({date})", "LAST_DAY({date})", "FROM_UNIXTIME({exact})", "CAST({text} AS DATE)"],
        *["CAST({date} AS DATETIME({precision}))", "CAST({text} AS DATETIME({precision}))"],
    ],
    "time": [
        "TIME({date})",
        "CAST({time} AS TIME({precision}))",
        "CAST({text} AS TIME({precision}))",
    ],
    "json": ["JSON_EXTRACT({document}, {path})"] * 4 + ["COALESCE({json}, {json})"],
}
for _kind in ("whole", "decimal", "real", "text", "binary", "date", "time"):
    _forms = CHOICES + EXTREMES * (_kind not in ("text", "binary"))
    FORMS[_kind] = FORMS[_kind] * 3 + [form.replace("K", _kind) for form in _forms]
UNIONS = {
    "exact": ["whole", "decimal"],
    "number": ["whole", "whole", "decimal", "decimal", "real"],
    "string": ["text", "text", "binary"],
    "document": ["json", "json", "typed json"],
    "any": ["truth", "truth", "truth", "whole", "decimal", "real", "text", "text", "date", *FORMS],
}
WORDS = {
    "relation": ["=", "=", "<>", "!=", "<", "<=", ">", ">=", "<=>"],
    # MySQL 8.4 may write over the text of a DATE literal that is cast AS CHAR.
    "dated": ["day", "dt", "dt6", "ts"],
    "not": ["", "NOT "],
    "sign": ["+", "-", "*"],
    "bit": ["&", "|", "^", "<<", ">>"],
    "count": ["0", "1", "2", "3", "7", "-1", "-2", "small"],
    "places": ["0", "1", "2", "5", "-1", "-3"],
    "precision": ["0", "2", "6"],
    "size": ["10", "5, 2", "20, 6", "40, 15"],
    "side": ["BOTH", "LEADING", "TRAILING"],
    "unit": ["MICROSECOND", "SECOND", "MINUTE", "HOUR", "DAY", "WEEK", "MONTH", "QUARTER", "YEAR"],
    "part": [
        "YEAR",
        "QUARTER",
        "MONTH",
        "DAY",
        "HOUR",
        "MINUTE",
        "SECOND",
        "MICROSECOND",
        "DAYOFWEEK",
        "WEEKDAY",
        "DAYOFYEAR",
    ],
    "collation": ["utf8mb4_bin", "utf8mb4_general_ci", "utf8mb4_unicode_ci", "utf8mb4_german2_ci"],
    "letter": ["'a'", "'A'", "' '", "','", "'aa'", "'é'", "''"],
    "digits": ["'5'", "'0'", "'1.50'", "'-1'", "'9223372036854775807'", "'0.15'"],
    "pattern": [
        quoted(p) for p in ("a%", "%A", "_", "%b_", "a\\_c", "a!%b", "%", "%é%", "ss", "%😀", "a ")
    ],
    "format": [
        "'%Y-%m-%d %H:%i:%s.%f'",
        "'%y %c %e %k %l %p %j%%'",
        "'%a %W %b %M %r %T %w %x-%v é'",
    ],
    "path": [
        quoted(p)
        for p in ("$", "$.a", "$.a", "$.b", "$[0]", "$[1]", "$.a.b", "$.a[0]", '$."c d"', '$."é"')
    ],
    "day": [
        quoted(d) for d in (*sample_table.DATES, "2024-01-31 10:20:30", "2024-2-29 12:30:45.5")
    ],
    "clock": [quoted(t) for t in sample_table.TIMES],
}
LITERALS = {
    "whole": lambda rng: str(sample_table.integer(rng, -(2**63), 2**64 - 1)),
    "decimal": lambda rng: sample_table.decimal(rng, 4, rng.randint(1, 4)),
    "real": lambda rng: f"{float(sample_table.real(rng)):e}",
    "text": lambda rng: quoted(sample_table.word(rng, rng.random() < 0.3)),
    "binary": lambda rng: rng.choice(["BINARY 'a'", "X'61'", "UNHEX('00FF80')"]),
    "date": lambda rng: rng.choice(["DATE '2024-02-29'", "TIMESTAMP '2024-01-31 12:30:45.5'"]),
    "time": lambda rng: f"TIME {quoted(rng.choice(sample_table.TIMES))}",
}


def expression(rng, families, kind="any", depth=None):
    depth = rng.choice([1, 1, 2, 2, 3]) if depth is None else depth
    if kind in WORDS:
        return rng.choice(WORDS[kind])
    if kind == "word":
        return LITERALS["text"](rng)
    kind = rng.choice(UNIONS.get(kind, [kind]))
    if kind == "truth" or (depth > 0 and kind in FORMS):

        def part(match):
            return expression(rng, families, match[1], rng.randint(min(depth - 1, 0), depth - 1))

        forms = FORMS[kind] if depth > 0 else ["(small {relation} {count})"]
        return re.sub(r"\{([a-z]+)\}", part, rng.choice(forms))
    if kind in LITERALS and rng.random() < 0.25:
        return LITERALS[kind](rng)
    return rng.choice(families[kind])[0]
