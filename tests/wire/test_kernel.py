"""The compiled kernel and its plain source agree with each other, and with a decoder written apart from both."""

import importlib.util
import re
from array import array
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from protoloupe.errors import FormatError
from protoloupe.wire import codec, kernel
from tests.kitchen import typed_encodings

_spec = importlib.util.spec_from_file_location("plain_kernel", Path(codec.__file__).with_name("kernel.py"))
plain = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(plain)

_AWKWARD = st.lists(st.sampled_from(b"\x00\x01\x02\x08\x09\x0a\x0b\x0c\x0d\x13\x14\x7f\x80\xc2\xe0\xed\xf4\xff"))
windows = (
    st.binary(max_size=40)
    | _AWKWARD.map(bytes)
    | st.builds(lambda case, tail: case[1] + tail, typed_encodings(), st.binary(max_size=3))
)


def _numbers(count):
    return array("q", bytes(8 * count))


def _walked(build, data, actions):
    plan, at = _numbers(build.SLOT * 256), 0
    for _ in range(100):
        at, key = build.walk_fields(data, at, len(data), build.FIRST_STATE, plan, 3)
        if not key:
            break
        slot, wire_type = build.find_slot(plan, key), key & 7
        plan[slot] = key
        plan[slot + 1] = (
            actions[(key >> 3) % len(actions)] if wire_type == 2 else build.FIRST_STATE if wire_type == 3 else 0
        )
        if plan[slot + 1] == build.CHECK_ENUM:
            plan[slot + build.SLOT_REQUIRED] = 1 << 30  # the state of its values, whose keys must not be 0
    return at, plan


def _everything(build, data, header, actions):
    tally, table, frames, ends = _numbers(9), _numbers(400), _numbers(40), _numbers(len(data))
    reached, used = build.tally_fields(data, len(data), len(data) + 5, tally)
    return (
        (reached, tally[:used]),
        (build.table_fields(data, len(data), 0, table), table),
        (build.scan_frames(data, len(data), len(data) + 5, header, frames), frames),
        (build.table_varints(data, ends), ends, build.count_varints(data), build.skip_varints(data, 0, len(data))),
        build.skip_fields(data, 0, len(data)),
        build.leave_groups(data, 0, 1),
        _walked(build, data, actions),
    )


@pytest.mark.skipif(not kernel.COMPILED, reason="there is only one build to compare")
@given(
    windows,
    st.sampled_from([(0, 0, 0, 0, 0, 255), (5, 1, 4, 1, 0, 0), (12, 0, 8, 0, 4, 255)]),
    st.lists(st.integers(0, 7), min_size=1, max_size=4),
)
def test_both_builds_agree(data, header, actions):
    assert not plain.COMPILED
    assert _everything(kernel, data, header, actions) == _everything(plain, data, header, actions)


@given(windows)
def test_the_table_holds_what_the_decoder_finds(data):
    expected = []
    try:
        for field in codec.decode_fields(data):
            expected += [field.number << 3 | field.wire_type, field.start, field.payload_start, field.end]
    except FormatError:
        pass
    table = _numbers(len(expected))
    kernel.table_fields(data, len(data), 0, table)
    assert list(table) == expected


@given(_AWKWARD.map(bytes) | st.text().map(str.encode) | st.binary(max_size=5))
def test_utf8_is_judged_as_python_judges_it(text):
    field = codec.encode_field(1, codec.LENGTH_DELIMITED, text)
    is_valid = text.decode("utf-8", "ignore").encode() == text
    assert (_walked(kernel, field, [kernel.CHECK_UTF8])[0] == len(field)) == is_valid


def test_both_builds_have_the_same_constants():
    for name in vars(kernel):
        if name.isupper() and name != "COMPILED":
            assert getattr(kernel, name) == getattr(plain, name), name
    shared = vars(plain).keys() & vars(codec).keys()
    assert "LENGTH_DELIMITED" in shared
    assert all(getattr(plain, name) == getattr(codec, name) for name in shared if name.isupper())


def test_the_inline_primitives_are_the_plain_ones_with_types():
    def statements(name):
        text = Path(codec.__file__).with_name(name).read_text()
        text = re.sub(r'(?s:""".*?""")|#.*', "", text)
        text = re.sub(r"(?m)^(?:def|cdef inline i64) (\w+).*", r"\1", text)
        text = re.sub(r"(?m)^ *(?:cdef|ctypedef) .*|^ +(?=[A-Z])", "", text)
        return [line.rstrip() for line in text.splitlines() if line.strip()]

    assert statements("primitives_inline.pxd") == statements("primitives.py")
