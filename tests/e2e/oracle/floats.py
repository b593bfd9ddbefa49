"""The text that the C++ standard prescribes for std::to_chars(value), worked out exactly."""

import math
import struct
from decimal import Decimal
from fractions import Fraction

from oracle.exact_json import Number


def double_text(value):
    return _spell(value, Decimal(repr(abs(value))))


def float_text(value):
    """`value` must be exactly a 32-bit float."""
    return _spell(value, _shortest_for_32_bits(abs(value)) if value else Decimal(0))


def _spell(value, shortest):
    """Plain or with an exponent, whichever is shorter; plain on a tie."""
    _, digits, exponent = shortest.normalize().as_tuple()
    first, rest = digits[0], "".join(map(str, digits[1:]))
    scientific = f"{first}{'.' if rest else ''}{rest}e{exponent + len(rest):+03d}"
    # A whole number gets its true digits, which are as short as trailing zeros, and closer.
    plain = str(int(abs(value))) if exponent >= 0 else f"{shortest.normalize():f}"
    sign = "-" if math.copysign(1, value) < 0 else ""
    return Number(sign + min(plain, scientific, key=len))


def _from_bits(bits):
    is_infinite = bits == 0x7F800000
    return Fraction(2**128 if is_infinite else struct.unpack("<f", struct.pack("<I", bits))[0])


def _shortest_for_32_bits(value):
    (bits,) = struct.unpack("<I", struct.pack("<f", value))
    exact = _from_bits(bits)
    assert exact == value, f"{value} is not a 32-bit float"
    low, high = (exact + _from_bits(bits - 1)) / 2, (exact + _from_bits(bits + 1)) / 2

    def reads_back(number):  # Halfway cases round to the even neighbour.
        return low < number < high or (bits % 2 == 0 and number in (low, high))

    exponent = Decimal(value).adjusted()
    while True:
        unit = Fraction(10) ** exponent
        fitting = [n for n in (exact // unit, exact // unit + 1) if reads_back(n * unit)]
        if fitting:
            return Decimal(min(fitting, key=lambda n: (abs(n * unit - exact), n % 2))).scaleb(
                exponent
            )
        exponent -= 1
