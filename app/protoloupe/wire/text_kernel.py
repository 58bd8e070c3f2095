# cython: language_level=3, annotation_typing=False, boundscheck=True, wraparound=False, initializedcheck=False
# cython: cdivision=True, show_performance_hints=False
"""The base of kernels that write text: a growing buffer, with integers, shortest floats and UTF-8.

Floats are spelled as `scalars.format_float` spells them. Their digits come from Giulietti's Schubfach method.
"""

from array import array

try:
    import cython
except ImportError:
    from protoloupe.wire import uncompiled as cython  # type: ignore[no-redef, unused-ignore]

if not cython.compiled:
    from protoloupe.wire.primitives import CONTINUES, WIDTH_BITS
    from protoloupe.wire.uncompiled import copy_range

    LOWEST_POWER = -292
    HIGHEST_POWER = 324
    FLOAT_FRACTION = 23  # bits
    DOUBLE_FRACTION = 52
    strlen = len

ALL_BITS = 0xFFFFFFFFFFFFFFFF
LOW_BITS = 0xFFFFFFFF


def _powers_of_ten() -> "array[int]":
    """The first 128 bits of each, rounded up, in two halves."""
    halves = array("Q")
    for power in range(LOWEST_POWER, HIGHEST_POWER + 1):
        exact = pow(10, abs(power))
        size = exact.bit_length()
        bits = -((-exact << 128) >> size) if power >= 0 else -((-1 << size + 127) // exact)
        halves.extend((bits >> 64, bits & ALL_BITS))
    return halves


POWERS = _powers_of_ten()


def _high_product(a: int, b: int) -> int:
    """The upper 64 bits of a product."""
    low = (a & LOW_BITS) * (b & LOW_BITS)
    middle = (a >> 32) * (b & LOW_BITS) + (low >> 32)
    other = (a & LOW_BITS) * (b >> 32) + (middle & LOW_BITS)
    return (a >> 32) * (b >> 32) + (middle >> 32) + (other >> 32)


def _scaled(value: int, binary: int, decimal: int, spare_bits: int) -> int:
    """`value * 2**(binary - spare_bits) / 10**decimal`, made odd if it is not whole."""
    value <<= binary + (-decimal * 1741647 >> 19) + 1  # the ratio is log2(10)
    at = 2 * (-decimal - LOWEST_POWER)
    carried = _high_product(POWERS[at + 1], value)
    fraction = (POWERS[at] * value + carried) & ALL_BITS
    whole = _high_product(POWERS[at], value) + (fraction < carried)
    kept = whole >> spare_bits
    return kept | (fraction > 1 or kept << spare_bits != whole)


class TextBuffer:
    """Text that is being written about some bytes. `data` is what is read, and `out[:used]` what has been written."""

    def __init__(self) -> None:
        self.data = b""
        self.out = bytearray(256)
        self.used = 0

    def load(self, data: bytes) -> None:
        self.data = data

    def take(self) -> bytes:
        """What has been written, which is then forgotten."""
        text = bytes(memoryview(self.out)[: self.used])
        self.used = 0
        return text

    def spell_float(self, bits: int, width: int) -> bytes:
        """`put_float`, for callers in Python."""
        self.put_float(bits, width)
        return self.take()

    def _grow(self, size: int) -> None:
        self.out = bytearray(self.out) + bytearray(size)

    def claim(self, count: int) -> int:
        """Make room for so many more bytes, and give where they start."""
        self.used += count
        if self.used > len(self.out):
            self._grow(self.used)
        return self.used - count

    def put(self, byte: int) -> None:
        at = self.claim(1)
        self.out[at] = byte

    def put_word(self, word: bytes) -> None:
        count = strlen(word)
        at = self.claim(count)
        for index in range(count):
            self.out[at + index] = word[index]

    def put_data(self, start: int, end: int) -> None:
        at = self.claim(end - start)
        copy_range(self.data, start, end, self.out, at)

    def put_slice(self, source: bytes, start: int, end: int) -> None:
        at = self.claim(end - start)
        copy_range(source, start, end, self.out, at)

    def put_digits(self, value: int, count: int) -> None:
        """The last `count` decimal digits."""
        at = self.claim(count)
        while count:
            count -= 1
            self.out[at + count] = ord("0") + value % 10
            value //= 10

    def put_hex(self, value: int, count: int) -> None:
        while count:
            count -= 1
            digit = value >> 4 * count & 15
            self.put(digit + ord("0") if digit < 10 else digit - 10 + ord("a"))

    def put_unsigned(self, value: int) -> None:
        self.put_digits(value, _digit_count(value))

    def put_signed(self, value: int) -> None:
        if value < 0:
            self.put(ord("-"))
            size = ~value
            self.put_unsigned(size + 1)
        else:
            self.put_unsigned(value)

    def put_float(self, bits: int, width: int) -> None:
        """From the bits of a float or a double, whose width is 4 or 8."""
        fraction_bits = FLOAT_FRACTION if width == 4 else DOUBLE_FRACTION
        highest = (1 << 8 * width - 1 - fraction_bits) - 1
        exponent = bits >> fraction_bits & highest
        fraction = bits ^ (bits >> fraction_bits << fraction_bits)
        if exponent == highest and fraction:
            self.put_word(b"nan")
            return
        if bits >> 8 * width - 1:
            self.put(ord("-"))
        if exponent == highest:
            self.put_word(b"inf")
        elif exponent == 0 and fraction == 0:
            self.put_word(b"0.0")
        else:
            implied = exponent != 0
            binary = exponent + 1 - implied - (highest >> 1) - fraction_bits
            self._put_shortest(fraction | implied << fraction_bits, binary, fraction == 0 and exponent > 1, width == 4)

    def _put_shortest(self, significand: int, binary: int, is_lopsided: bool, is_float: bool) -> None:
        """Below a power of two the next value is half as far, so the range that reads back is lopsided."""
        is_odd = significand & 1
        spare = DOUBLE_FRACTION - FLOAT_FRACTION if is_float else 0
        # A float is read through a double, whose own rounding moves the ends of the range a little.
        slack = 2 - 4 * is_odd if is_float and significand >> FLOAT_FRACTION else 0
        decimal = (binary * 1262611 - is_lopsided * 524031) >> 22  # log10(2), and log10(4/3)
        while True:
            # In quarters of a unit of the last digit.
            low = _scaled(((4 * significand - 2 + is_lopsided) << spare) - slack, binary, decimal, spare) + is_odd
            high = _scaled(((4 * significand + 2) << spare) + slack, binary, decimal, spare) - is_odd
            exact = _scaled(4 * significand << spare, binary, decimal, spare)
            step = 10 if exact >= 40 else 1
            while step:
                below = exact // (4 * step) * step
                half = 4 * below + 2 * step
                is_up = exact > half or (exact == half and below // step & 1 != 0)
                # Only a double may take the farther neighbour: a float is always rounded to the nearest.
                if low > 4 * below and not is_float:
                    is_up = True
                digits = below + step * is_up
                if low <= 4 * digits <= high:
                    self._put_decimal(digits, decimal)
                    return
                step //= 10
            decimal -= 1

    def _put_decimal(self, digits: int, exponent: int) -> None:
        """`digits * 10**exponent`, laid out as Python's `repr` does."""
        while digits % 10000 == 0:
            digits //= 10000
            exponent += 4
        while digits % 10 == 0:
            digits //= 10
            exponent += 1
        count = _digit_count(digits)
        point = count + exponent
        if point > 16 or point < -3:
            self._put_pointed(digits, count, 1)
            self.put_word(b"e+" if point > 0 else b"e-")
            exponent = point - 1 if point > 0 else 1 - point
            self.put_digits(exponent, 2 if exponent < 100 else 3)
        elif exponent >= 0:
            self.put_digits(digits, count)
            self.put_digits(0, exponent)
            self.put_word(b".0")
        elif point > 0:
            self._put_pointed(digits, count, point)
        else:
            self.put_word(b"0.")
            self.put_digits(digits, -exponent)

    def _put_pointed(self, digits: int, count: int, point: int) -> None:
        """With a point after so many digits, unless that is all of them."""
        start = self.used
        self.put_digits(digits, count + (point < count))
        if point < count:
            for at in range(start, start + point):
                self.out[at] = self.out[at + 1]
            self.out[start + point] = ord(".")

    def character_at(self, at: int, end: int) -> int:
        """A character of the data and its width, as `code << WIDTH_BITS | width`; or -1 if it is not UTF-8."""
        code = self.data[at]
        if code < CONTINUES:
            return code << WIDTH_BITS | 1
        width = 2 + (code >= 0xE0) + (code >= 0xF0)
        if code < 0xC2 or code > 0xF4 or at + width > end:
            return -1
        code &= 0x7F >> width
        for index in range(at + 1, at + width):
            if self.data[index] >> 6 != 2:
                return -1
            code = code << 6 | self.data[index] & 0x3F
        is_padded = (width == 3 and code < 0x800) or (width == 4 and code < 0x10000)
        return -1 if is_padded or 0xD800 <= code <= 0xDFFF or code > 0x10FFFF else code << WIDTH_BITS | width


def _digit_count(value: int) -> int:
    count = 1
    while value >= 10000:
        value //= 10000
        count += 4
    return count + (value >= 10) + (value >= 100) + (value >= 1000)
