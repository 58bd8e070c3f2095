"""The printing kernels against the Python writers, which are held to Google's in `test_writers.py`."""

import json
import math
import struct
from contextlib import contextmanager
from random import Random

import pytest
from google.protobuf import json_format
from hypothesis import given, settings

from protoloupe.analysis.outline import lines
from protoloupe.document.convert import Conversion
from protoloupe.notation import base_writer, large_payload
from protoloupe.notation.context import JsonOptions
from protoloupe.notation.printers import Printers
from tests.kitchen import delimited, document, typed_encodings, varint
from tests.notation.samples import context, kitchen, random_message, write
from tests.support import oracle_pool

SEEDS = range(30)


@contextmanager
def kernels_from(size, window=large_payload.WINDOW):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(base_writer, "_WORTH_A_KERNEL", size)
        patch.setattr(lines, "_WORTH_A_KERNEL", size)
        patch.setattr(lines, "_SMALL", window)
        patch.setattr(large_payload, "WINDOW", window)
        patch.setattr(base_writer, "WINDOW", window)
        yield


def every_output(data, type_name, layers, seed):
    random, root = Random(seed), document(data, type_name, layers).root
    options = JsonOptions(*(random.random() < 0.3 for _ in JsonOptions._fields))
    for to in ("text", "json"):
        wrap = ["jsonl"] if to == "json" and random.random() < 0.3 else []
        conversion = Conversion(root, to, wrap, options=options, by_number=random.random() < 0.5)
        yield b"".join(conversion.chunks()).decode(), conversion.losses
    yield b"".join(lines.outline(root, random.choice([math.inf, math.inf, 1, 2, 3]))).decode()


def assert_kernels_agree(data, type_name, seed, layers=()):
    with kernels_from(math.inf):
        expected = list(every_output(data, type_name, layers, seed))
    for window in (large_payload.WINDOW, 24):
        with kernels_from(0, window):
            assert list(every_output(data, type_name, layers, seed)) == expected


def spoilt(data, random):
    data = bytearray(data)
    for _ in range(2 if data else 0):
        data[random.randrange(len(data))] = random.choice([0, 1, 0x7F, 0x80, 0xFF, random.randrange(256)])
    return bytes(data)


@pytest.mark.parametrize("seed", SEEDS)
def test_usual_merged_and_spoilt_messages(seed):
    random = Random(seed)
    name, message = random_message(random)
    data = message.SerializeToString()
    records = [data, data + data, spoilt(data, random), b"", spoilt(data, random), data]
    for record in records[:3]:
        assert_kernels_agree(record, f"kitchen.{name}", seed)
    assert_kernels_agree(records[2], None, seed)
    stream = b"".join(varint(len(each)) + each for each in records)
    assert_kernels_agree(stream[: -1 if seed % 2 else None], f"kitchen.{name}", seed, ("delimited",))


@settings(max_examples=60, derandomize=True)
@given(typed_encodings())
def test_odd_encodings(typed):
    assert_kernels_agree(typed[1], typed[0], len(typed[1]))


def test_strings_times_and_floats_at_their_limits():
    fields = kitchen("Three").DESCRIPTOR.fields_by_name
    characters = "".join(map(chr, [*range(0xA2), 0x61C, *range(0x200D, 0x2030), *range(0x2065, 0x206B), 0x10FFFF]))
    strings = [characters.encode(), b"\xed\xa0\x80\xc0\x80\xe0\x80\x80\xf4\x90\x80\x80\xe4\xb8"]
    cases = [delimited(fields["display_name"].number, each) for each in [*strings, b"x" * 4092, b"x" * 4096]]
    cases.append(delimited(fields["blob"].number, bytes(range(256))))
    for name, field in fields.items():
        if field.message_type and field.message_type.name in ("Timestamp", "Duration"):
            for seconds in (0, -1, 951782400, 4107542400, -62135596800, -62135596801, 253402300799, 253402300800):
                for nanos in (0, -5000, 120, 10**9):
                    message = kitchen("Three")(**{name: {"seconds": seconds, "nanos": nanos}})
                    cases.append(message.SerializeToString())
    for bits in (0x7FC00000, 0xFFC00000, 0x7FC00001, 0xFF7FFFFF, 0xFF800000, 0x80000000):
        value = struct.unpack("<f", struct.pack("<I", bits))[0]
        cases.append(kitchen("Three")(ratio=value, samples=[1, value, 2]).SerializeToString())
    for case in cases:
        assert_kernels_agree(case, "kitchen.Three", 0)


@pytest.mark.parametrize("notation", ["text", "json"])
def test_the_kernel_takes_a_usual_message_whole(notation):
    message = kitchen("Three")(id=-1, counts={"b": 1, "a": 2}, deltas=[1, -2], blob=b"\xff", timeout={"seconds": 1})
    data = kitchen("Three")(ratio=0.1, child={}).SerializeToString() + message.SerializeToString()
    printers = Printers(notation, JsonOptions(), one_line=False)
    assert printers.document(context("Three").message_type, data) == write(data, "Three", notation)


@pytest.mark.parametrize("seed", SEEDS)
def test_json_options_are_googles(seed):
    name, message = random_message(Random(seed))
    options = JsonOptions(bool(seed & 1), bool(seed & 2), bool(seed & 4))
    expected = json_format.MessageToJson(
        message,
        preserving_proto_field_name=options.proto_names,
        always_print_fields_with_no_presence=options.defaults,
        use_integers_for_enums=options.enum_numbers,
        descriptor_pool=oracle_pool(),
    )

    def parsed(text):  # the two spell a float with different digits
        return json.loads(text, parse_float=as_float, parse_int=as_float)

    def as_float(number):
        return struct.pack("f", float(number))

    assert parsed(write(message.SerializeToString(), name, "json", options=options)) == parsed(expected)
