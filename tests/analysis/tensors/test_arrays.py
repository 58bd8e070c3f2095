"""Lists and bytes as arrays: reading, statistics, planes, editing, and .npy files."""

import io
import struct

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from protoloupe.analysis.tensors import npy, pictures, planes, stores
from protoloupe.analysis.tensors import tensor as tensor_module
from protoloupe.analysis.tensors.editing import set_element
from protoloupe.analysis.tensors.elements import ELEMENT_TYPES
from protoloupe.analysis.tensors.npy import from_npy, to_npy
from protoloupe.analysis.tensors.pictures import picture
from protoloupe.analysis.tensors.planes import Planes, index_of
from protoloupe.analysis.tensors.statistics import describe, histogram, statistics
from protoloupe.analysis.tensors.tensor import parse_shape
from protoloupe.errors import EditError, FormatError, LimitError
from protoloupe.storage.rope import Rope
from tests.analysis.tensors.building import (
    ONNX,
    TENSORFLOW,
    array_of,
    assert_same,
    built,
    encoded,
    tensor_at,
    tensorflow_shape,
)
from tests.kitchen import delimited, document, oracle_type, saved, varint

LISTS = {  # a field of kitchen.Two: its number, wire type and dtype, and how one value is spelled
    "packed": (4, 0, "i4", lambda value: varint(value % 2**64)),
    "plain": (5, 0, "i8", lambda value: varint((value << 1 ^ value >> 63) % 2**64)),
    "samples": (20, 5, "f4", lambda value: struct.pack("<f", value)),
}
INT32S = st.one_of(st.integers(-200, 200), st.sampled_from([-(2**31), 2**31 - 1]))


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    for module in (npy, pictures, stores, tensor_module):
        monkeypatch.setattr(module, "CHUNK", 8)


def two(data):
    return document(data, "kitchen.Two")


def blob(array):
    return two(delimited(14, array.tobytes()))


def as_tensor(array):
    return tensor_at(blob(array), "blob", array.dtype.name, array.shape)


def npy_of(array):
    file = io.BytesIO()
    np.save(file, array)
    return Rope(file.getvalue())


def exported(tensor):
    return np.load(io.BytesIO(b"".join(to_npy(tensor))))


@st.composite
def mixed_lists(draw):
    """A field's name and values, and a function that writes values in runs, packed or not, in two parts of `child`."""
    name = draw(st.sampled_from(list(LISTS)))
    number, wire_type, dtype, spell = LISTS[name]
    runs = draw(st.lists(st.tuples(st.integers(1, 6), st.booleans()), min_size=1, max_size=4))
    count, split = sum(size for size, _ in runs), draw(st.integers(0, 3))

    def write(values):
        spelled, parts = map(spell, values.tolist()), []
        for size, is_packed in runs:
            run = [next(spelled) for _ in range(size)]
            tag = varint(number << 3 | wire_type)
            parts.append(
                delimited(number, b"".join(run)) if is_packed else b"".join(tag + b + b"\x08\x01" for b in run)
            )
        return delimited(3, b"".join(parts[:split])) + delimited(3, b"".join(parts[split:]))

    old, new = (np.array(draw(st.lists(INT32S, min_size=count, max_size=count))).astype(dtype) for _ in range(2))
    return name, old, new, write


@pytest.mark.usefixtures("any_window")
@settings(max_examples=25)
@given(mixed_lists(), st.data())
def test_a_list_in_any_encoding_reads_and_changes_in_place(case, draws):
    name, old, new, write = case
    opened, path = two(write(old)), f"child.{name}"
    assert_same(
        tensor_at(opened, path),
        np.array(getattr(oracle_type("kitchen.Two").FromString(write(old)).child, name), old.dtype),
    )
    at = draws.draw(st.integers(0, len(old) - 1))
    assert tensor_at(opened, path).read(at, at + 3).tolist() == old[at : at + 3].tolist()

    set_element(opened, tensor_at(opened, path), at, str(new[at]))
    edited = np.concatenate((old[:at], new[at : at + 1], old[at + 1 :]))
    assert saved(opened) == write(edited)

    assert from_npy(opened, tensor_at(opened, path), npy_of(new)) == np.count_nonzero(edited != new)
    assert saved(opened) == write(new)
    while opened.undo():
        pass
    assert saved(opened) == write(old)


def test_with_no_schema():
    floats = np.float32([1.5, -2, 3])
    assert_same(tensor_at(document(delimited(1, floats.tobytes())), "1", "float32"), floats)
    assert_same(tensor_at(document("0801 089601 0803"), "1[0]"), np.uint64([1, 150, 3]))
    assert_same(tensor_at(document("0a04 01960103"), "1:packed:sint32"), np.int32([-1, 75, -2]))
    unpacked = document(b"".join(b"\x0d" + each.tobytes() for each in floats))
    assert_same(tensor_at(unpacked, "1[0]", "float32"), floats)


@pytest.mark.parametrize("element", [each for each in ELEMENT_TYPES.values() if each.bits >= 8], ids=lambda e: e.name)
def test_a_cell_edit_changes_only_its_bytes(element):
    values = np.array([1, 1, 1, 1, 1]).astype(element.dtype)
    opened, is_bool = blob(values), element.name == "bool"
    set_element(opened, tensor_at(opened, "blob", element.name), 3, "false" if is_bool else "2")
    values[3] = 0 if is_bool else 2
    assert saved(opened) == delimited(14, values.tobytes())
    assert exported(tensor_at(opened, "blob", element.name)).tolist() == values.astype(element.plain).tolist()


@pytest.mark.parametrize(
    ("before", "text", "after"),
    [
        ({"data_type": 22, "raw_data": b"\xe1\xa7"}, "3", {"raw_data": b"\x31\xa7"}),
        ({"data_type": 21, "int32_data": [0x01, 7]}, "15", {"int32_data": [0xF1, 7]}),
        ({"data_type": 10, "int32_data": [0, 0, 0]}, "-2", {"int32_data": [0, 0xC000, 0]}),
        ({"data_type": 3, "int32_data": [1, 2, 3]}, "-1", {"int32_data": [1, -1, 3]}),
        ({"data_type": 14, "float_data": [1, 2, 3, 4, 5, 6]}, "3-7j", {"float_data": [1, 2, 3, -7, 5, 6]}),
    ],
)
def test_an_edit_mends_the_lengths_around_it(before, text, after):
    def model(fields):
        return {"graph": {"initializer": [{"dims": [3], "name": "x" * 105, **fields}], "doc_string": "after"}}

    opened = built("onnx.ModelProto", **model(before))
    set_element(opened, tensor_at(opened, "graph.initializer[0]"), 1, text)
    assert saved(opened) == encoded("onnx.ModelProto", **model(before | after))


def test_the_same_value_changes_nothing():
    opened = blob(np.uint32([0x7FC00123]))
    set_element(opened, tensor_at(opened, "blob", "float32"), 0, "nan")
    assert from_npy(opened, tensor_at(opened, "blob", "float32"), npy_of(np.float32([np.nan]))) == 0
    assert not opened.is_modified


@pytest.mark.parametrize(
    ("type_name", "text"),
    [
        ("uint8", "256"),
        ("uint8", "-1"),
        ("int8", "1.5"),
        ("int64", "9223372036854775808"),
        ("uint64", "-1"),
        ("int4", "8"),
        ("float16", "70000"),
        ("float32", "1e39"),
        ("float8_e4m3fn", "inf"),
        ("float8_e4m3fn", "500"),
        ("float4_e2m1fn", "8"),
        ("float32", "one"),
        ("complex64", "1+"),
        ("bool", "2"),
    ],
)
def test_a_value_that_does_not_fit_is_refused(type_name, text):
    opened = blob(np.zeros(16, "u1"))
    with pytest.raises(EditError):
        set_element(opened, tensor_at(opened, "blob", type_name), 0, text)
    assert not opened.is_modified


@pytest.mark.parametrize("element", [each for each in ELEMENT_TYPES.values() if each.bits <= 16], ids=lambda e: e.name)
def test_the_text_of_an_element_reads_back(element):
    codes = np.arange(0, 2 if element.name == "bool" else 1 << element.bits, 251 if element.bits > 8 else 1)
    for value in codes.astype(f"u{element.dtype.itemsize}").view(element.dtype):
        text = element.text(value)
        assert text == "nan" or element.parse(text).tobytes() == value.tobytes()


def test_a_value_that_fills_the_rest_is_not_edited_as_one_cell():
    opened = built(TENSORFLOW, dtype="DT_FLOAT", tensor_shape=tensorflow_shape(2**40), float_val=[1, 2])
    set_element(opened, tensor_at(opened), 0, "0")
    with pytest.raises(EditError, match=r"set float_val\[1\]"):
        set_element(opened, tensor_at(opened), 1, "5")
    assert statistics(tensor_at(opened))[:4] == (0, 2, pytest.approx(2), 1)
    with pytest.raises(LimitError):
        to_npy(tensor_at(opened))


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", ml_dtypes.bfloat16, ml_dtypes.float8_e5m2])
def test_statistics_are_numpys_of_the_finite_elements(dtype):
    values = np.random.default_rng(1).normal(size=100).astype(dtype)
    values[8:16], values[[3, 40]], values[50], values[60:63] = np.nan, np.inf, -np.inf, 0
    finite = values.astype(float)[np.isfinite(values)]
    found = statistics(as_tensor(values))
    assert found == (finite.min(), finite.max(), pytest.approx(finite.mean()), 3, 8, 3)
    counts, edges = histogram(as_tensor(values), found)
    expected_counts, expected_edges = np.histogram(finite, 64)
    assert counts.tolist() == expected_counts.tolist()
    assert edges == pytest.approx(expected_edges)


@pytest.mark.parametrize(
    ("values", "low", "high", "counted"),
    [
        (np.uint64([2**64 - 1, 2**64 - 2]), str(2**64 - 2), str(2**64 - 1), 2),
        (np.int64([-(2**63), 2**63 - 1]), str(-(2**63)), str(2**63 - 1), 2),
        (np.array([-1.7e308, 1.7e308, 1.7e308]), "-1.7e+308", "1.7e+308", 3),
        (np.array([5e-324, 0]), "0.0", "5e-324", 2),
        (np.array([1, 1 + 2**-52]), "1.0", "1.0000000000000002", 2),
        (np.float32([-3e38, 3e38]), "-3e+38", "3e+38", 2),
        (np.float32([0.1, 0.1]), "0.1", "0.1", 2),
        (np.float32([np.nan]), "none", "none", 0),
        (np.float32([]), "none", "none", 0),
        (np.complex64([3 + 4j]), "5", "5", 1),
        (np.array([True, False]), "0", "1", 2),
    ],
)
@pytest.mark.filterwarnings("error")
def test_statistics_at_the_edges(values, low, high, counted):
    tensor = as_tensor(values)
    texts = describe(tensor, found := statistics(tensor))
    assert (texts["minimum"], texts["maximum"]) == (low, high)
    assert texts["mean"] not in ("inf", "nan")
    assert histogram(tensor, found)[0].sum() == counted


def test_small_integers_have_a_bin_each():
    tensor = as_tensor(np.int8([-1, 2, 2]))
    counts, edges = histogram(tensor, statistics(tensor))
    assert (counts.tolist(), edges.tolist()) == ([1, 0, 0, 2], pytest.approx([-1.5, -0.5, 0.5, 1.5, 2.5]))


def test_each_pixel_of_a_picture_has_the_range_of_its_block():
    values = np.random.default_rng(1).normal(size=(2, 30, 50)).astype("f4")
    values[1, 4, 7] = np.nan
    found, blocks = picture(as_tensor(values), 1500, 1500, 50, side=10), values[1].reshape(10, 3, 10, 5)
    np.testing.assert_array_equal(found, (blocks.min(axis=(1, 3)), blocks.max(axis=(1, 3))))


@pytest.mark.parametrize("outlier", [150, 50, 0, np.inf, -np.inf, np.nan])
def test_one_odd_element_survives_any_shrinking(outlier):
    values = np.random.default_rng(1).normal(100, size=(301, 203)).astype("f4")
    values[300, 101] = outlier
    pixels = picture(as_tensor(values), 0, values.size, 203, side=64).shrunk(7, 9).extremes()
    np.testing.assert_array_equal(pixels[~(abs(pixels - 100) < 10)], [outlier])


def test_a_picture_of_a_short_last_row_and_of_a_repeated_value():
    assert picture(as_tensor(np.int8([1, 2, 3])), 0, 3, 2).is_filled.tolist() == [[True, True], [True, False]]
    vast = tensor_at(built(TENSORFLOW, dtype=1, tensor_shape=tensorflow_shape(10**7, 10**5), float_val=[9, 2]))
    assert picture(vast, 0, vast.size, 10**5, side=2).highs.tolist() == [[9, 2], [2, 2]]


@pytest.mark.parametrize("shape", [(), (7,), (23,), (3, 4), (2, 1, 3, 4, 1), (2, 3, 2, 2), (2, 70), (9, 2), (0, 3)])
def test_planes_show_each_element_once_in_order(shape, monkeypatch):
    monkeypatch.setattr(planes, "MAX_ROWS", 5)
    monkeypatch.setattr(planes, "MAX_COLUMNS", 20)
    stack = Planes(shape)
    every = [stack.plane(chosen) for chosen in np.ndindex(*(count for _, count in stack.selectors))]
    positions = [at for plane in every for at in range(plane.start, plane.start + plane.size)]
    assert [index_of(at, shape) for at in positions] == list(np.ndindex(shape))
    assert all(at - (plane := stack.plane(stack.choice_for(at))).start in range(plane.size) for at in positions)
    assert all(plane.rows <= 5 and plane.columns <= 20 for plane in every)


def test_shapes_as_typed():
    assert [parse_shape(text) for text in ("3, 224", "[2x-1]", "")] == [(3, 224), (2, -1), ()]
    for text in ("-1,-1", "a", "-2", "1.5", "1," * 65):
        with pytest.raises(FormatError):
            parse_shape(text)


@pytest.mark.parametrize("convert", [np.asarray, np.asfortranarray, np.ravel, np.float64, lambda a: a.astype(">i2")])
def test_npy_out_and_in(convert):
    values = np.arange(30, dtype="f4").reshape(5, 6)
    opened = built(ONNX, dims=[5, 6], data_type=1, raw_data=values.tobytes())
    out = exported(tensor_at(opened))
    assert (out.dtype, out.tolist()) == (values.dtype, values.tolist())
    assert from_npy(opened, tensor_at(opened), npy_of(convert(out * 2))) == 29
    assert saved(opened) == encoded(ONNX, dims=[5, 6], data_type=1, raw_data=(values * 2).tobytes())
    assert len(opened.history.done) == 1


def test_npy_into_narrow_types():
    opened = built(ONNX, dims=[3], data_type=22, raw_data=b"\xe1\xa7")
    from_npy(opened, tensor_at(opened), npy_of(np.int8([2, 3, -1])))
    assert saved(opened) == encoded(ONNX, dims=[3], data_type=22, raw_data=b"\x32\xaf")
    opened = built(ONNX, dims=[2], data_type=16, raw_data=bytes(4))
    from_npy(opened, tensor_at(opened), npy_of(np.float32([1, -2.001])))
    assert array_of(tensor_at(opened)).astype(float).tolist() == [1, -2]


@pytest.mark.parametrize(
    ("file", "reason"),
    [
        (npy_of(np.zeros((3, 2))), r"shape \[3, 2\], and the tensor \[2, 3\]"),
        (npy_of(np.zeros(5)), "shape"),
        (npy_of(np.full((2, 3), 0.5)), "0.5 does not fit int8"),
        (npy_of(np.full((2, 3), 200)), "200 does not fit int8"),
        (npy_of(np.full((2, 3), 1j)), "complex"),
        (npy_of(np.full((2, 3), None)), "not plain numbers"),
        (npy_of(np.zeros((2, 3))).slice(0, 130), "cut off"),
        (Rope(b"PK\3\4"), "npz"),
        (Rope(b""), "not a .npy file"),
    ],
)
def test_an_npy_that_does_not_fit_changes_nothing(file, reason):
    opened = built(ONNX, dims=[2, 3], data_type=3, raw_data=bytes(6))
    with pytest.raises((EditError, FormatError), match=reason):
        from_npy(opened, tensor_at(opened), file)
    assert not opened.is_modified


def test_a_mismatched_tensor_is_not_exported():
    with pytest.raises(FormatError, match="does not match its shape"):
        to_npy(tensor_at(built(ONNX, dims=[2], data_type=1, raw_data=bytes(4))))
