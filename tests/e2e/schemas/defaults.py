"""Compares a default as the statement wrote it with the catalog's, which has the column's type."""

import re
from decimal import ROUND_HALF_UP, Decimal, InvalidOperation

from schemas.catalog import BYTES, NUMBERS
from schemas.random_columns import EXPRESSION_VALUES


def is_same_default(ours, theirs):
    """Both are columns."""
    kinds = ours.get("default_kind"), theirs.get("default_kind")
    if kinds[0] == "unknown":
        return (
            theirs["type"] in ("timestamp", "datetime", *BYTES) or theirs.get("charset") == "binary"
        )
    if theirs.get("is_auto_increment"):
        return True  # It has no effect, and the catalogs show only some.
    if kinds == ("literal", "literal"):
        return _value(ours.get("default", ""), theirs) == _catalog_value(theirs)
    if kinds == ("expression", "literal"):
        values = [_value(text, theirs) for text in EXPRESSION_VALUES]
        # CREATE ... SELECT is logged with each default of a BIT as a bit literal.
        return theirs["type"] == "bit" or _catalog_value(theirs) in values
    return kinds[0] in ("expression", None) if kinds[1] == "unshown" else kinds[0] == kinds[1]


def _catalog_value(column):
    text = column.get("default", "")
    is_binary = column["type"] in BYTES or column.get("charset") == "binary"
    if bits := re.fullmatch("b'([01]+)'", text):
        text = str(int(bits[1], 2))
    elif is_binary and (digits := re.fullmatch(r"(?:0x|x')(\w*)'?", text)):
        text = bytes.fromhex(digits[1]).decode(errors="replace")
    return _value(text, column)


def _value(text, column):
    kind = column["type"]
    if kind in (*NUMBERS, "bit", "year"):
        is_free = kind in ("float", "double") and "length" not in column
        unit = Decimal(10) ** -(4 if is_free else column.get("scale", 0))
        try:
            return Decimal(text).quantize(unit, ROUND_HALF_UP)
        except InvalidOperation:
            return text
    if kind in ("date", "time", "datetime", "timestamp"):
        return re.sub(r"\.0+$", "", text) if text.strip("0-:. ") else "0"
    if kind in BYTES:
        # The catalog shows bytes as text, where it can.
        return re.sub(r"[^\x00-\x3e\x40-\x7f]+", "?", text).rstrip("\0")
    if kind in ("enum", "set"):
        return text.rstrip(" ").lower()
    return text.rstrip(" ") if kind == "char" else text
