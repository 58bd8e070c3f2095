import random

import pytest

from protoloupe.wire.scalars import SCALARS, format_float
from protoloupe.wire.text_kernel import TextBuffer

READ_WRONGLY_THROUGH_A_DOUBLE = 7.038531e-26


@pytest.mark.parametrize(("kind", "width", "fraction_bits"), [("float", 4, 23), ("double", 8, 52)])
def test_floats_are_spelled_as_python_spells_them(kind, width, fraction_bits):
    scalar, chance, buffer = SCALARS[kind], random.Random(1), TextBuffer()
    short = [float(f"{chance.randrange(10**4)}e{chance.randrange(-45, 34)}") for _ in range(1000)]
    centres = [int.from_bytes(scalar.encode(value), "little") for value in (READ_WRONGLY_THROUGH_A_DOUBLE, *short)]
    centres += [power << fraction_bits for power in range(1 << 8 * width - 1 - fraction_bits)]
    centres += [*range(0, 300, 3), *(chance.getrandbits(8 * width) for _ in range(3000))]
    for bits in ((centre + step) % (1 << 8 * width) for centre in centres for step in (-1, 0, 1)):
        value = scalar.decode(bits.to_bytes(width, "little"))
        assert buffer.spell_float(bits, width).decode() == format_float(value, scalar)
