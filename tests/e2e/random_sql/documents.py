"""Random text, JSON and geometry."""

import json
import struct

_ALPHABETS = [
    "abcXYZ019 ",
    "\"\\'/%_ \n\r\t\0\x01\x08\x0c\x1f\x7f",
    "éñßÿ€œ¡\xa0",
    "Привет№αβγ",
    "数据表ソ能ｱ한글",
    "\u2028\uffff\ufeff🙂𝄞",
]
_JSON_KEYS = ["a", "b", "aa", "Z", "é", "two words", 'q"', ""]
_OPAQUE_JSON = [
    "CAST(-12.50 AS DECIMAL(9,3))",
    "DATE '2020-02-29'",
    "TIME '-838:59:58.5'",
    "TIMESTAMP '1999-12-31 23:59:59.000001'",
    "x'00FF10'",
    "REPEAT(x'AB', 100)",
    "b'101'",
]


def text(rng, length):
    alphabet = "".join(rng.sample(_ALPHABETS, rng.randint(1, 3)))
    return "".join(rng.choices(alphabet, k=length))


def text_literal(value):
    return f"CONVERT(x'{value.encode().hex()}' USING utf8mb4)"


def double(rng):
    while True:
        value = rng.choice(
            [
                struct.unpack("<d", rng.randbytes(8))[0],
                round(rng.uniform(-1000, 1000), rng.randint(0, 6)),
                rng.randint(1, 99) * 10.0 ** rng.randint(-25, 25),
                2.0 ** rng.randint(-140, 127),
            ]
        )
        if value and abs(value) < float("inf"):
            return value


def _json_value(rng, depth):
    match rng.randrange(8 if depth else 5):
        case 0:
            return rng.choice([None, True, False])
        case 1:
            return rng.choice([-1, 1]) * 2 ** rng.choice([0, 15, 16, 31, 32, 62]) + rng.randint(
                -1, 1
            )
        case 2:
            return double(rng)
        case 3 | 4:
            # Past 64 KiB a container changes to the large layout.
            return "x" * 66000 if rng.random() < 0.01 else text(rng, rng.choice([0, 3, 9, 130]))
        case 5:
            return [_json_value(rng, depth - 1) for _ in range(rng.randrange(5))]
        case _:
            keys = rng.sample(_JSON_KEYS, rng.randrange(6))
            return {key: _json_value(rng, depth - 1) for key in keys}


def json_literal(rng, is_mariadb):
    if not is_mariadb and rng.random() < 0.15:
        return f"JSON_OBJECT('a', JSON_ARRAY({', '.join(rng.sample(_OPAQUE_JSON, 3))}))"
    spelling = {"ensure_ascii": rng.random() < 0.5, "indent": rng.choice([None, 1])}
    return text_literal(json.dumps(_json_value(rng, 3), **spelling))


def json_edit(rng, column):
    """An expression that MySQL can log as a partial update."""
    steps = [f".{json.dumps(key, ensure_ascii=False)}" for key in _JSON_KEYS[:-1]]
    steps += ["[0]", "[1]", "[7]", "[last]", "[last-1]"]
    expression = column
    for _ in range(rng.randint(1, 3)):
        path = text_literal("$" + "".join(rng.choices(steps, k=rng.choice([1, 1, 2]))))
        value = rng.choice(
            ["1", "70000", "'s'", "NULL", "0.5e0", "JSON_ARRAY()", *_OPAQUE_JSON[:2]]
        )
        function = rng.choice(["JSON_SET", "JSON_REPLACE", "JSON_REMOVE"])
        arguments = path if function == "JSON_REMOVE" else f"{path}, {value}"
        expression = f"{function}({expression}, {arguments})"
    return expression


def _shape(rng, depth):
    def point():
        return f"{rng.uniform(-80, 80):.{rng.randint(0, 12)}f} {rng.randint(1, 80)}"

    def several(make, least=1):
        return "(" + ",".join(make() for _ in range(rng.randint(least, 3))) + ")"

    def line():
        return several(point, least=2)

    def ring():
        first = point()
        return f"({first},{point()},{point()},{first})"

    shapes = {
        "POINT": lambda: f"({point()})",
        "LINESTRING": line,
        "POLYGON": lambda: several(ring),
        "MULTIPOINT": lambda: several(point),
        "MULTILINESTRING": lambda: several(line),
        "MULTIPOLYGON": lambda: several(lambda: several(ring)),
    }
    if depth:
        shapes["GEOMETRYCOLLECTION"] = lambda: several(lambda: _shape(rng, depth - 1))
    name = rng.choice(list(shapes))
    return name + shapes[name]()


def geometry_literal(rng):
    return f"ST_GeomFromText('{_shape(rng, 2)}', {rng.choice([0, 4326, 3857])})"
