"""JSON that keeps each number's digits and each object's members, in order and with repeats."""

import json
import re


class Number(str):
    pass


class Members(list):
    """An object, as (name, value) pairs."""


_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_NEEDS_ESCAPE = re.compile(r'["\\\x00-\x1f]')


def _refuse_constant(name):
    raise ValueError(f"{name} is not JSON")


def parse(text):
    return json.loads(
        text,
        object_pairs_hook=Members,
        parse_int=Number,
        parse_float=Number,
        parse_constant=_refuse_constant,
    )


def sorted_members(**members):
    return Members(sorted(members.items()))


def spell(value):
    """The one way in which a message may write `value`."""
    match value:
        case Number():
            return str(value)
        case str():
            escaped = _NEEDS_ESCAPE.sub(lambda m: _ESCAPES.get(m[0], f"\\u{ord(m[0]):04x}"), value)
            return f'"{escaped}"'
        case Members():
            return "{" + ", ".join(f"{spell(name)}: {spell(item)}" for name, item in value) + "}"
        case list():
            return "[" + ", ".join(map(spell, value)) + "]"
        case _:
            return json.dumps(value)
