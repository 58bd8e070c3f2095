"""ONNX's six-bit floats: one stream of bits in `raw_data`, lowest first, or one for each number of `int32_data`."""

import io

import ml_dtypes
import numpy as np
import pytest

from protoloupe.analysis.tensors.editing import set_element
from protoloupe.analysis.tensors.npy import from_npy
from protoloupe.storage.rope import Rope
from tests.analysis.tensors.building import ONNX, assert_same, built, tensor_at


def stored(field, codes):
    number = sum(int(code) << 6 * at for at, code in enumerate(codes))
    return {field: number.to_bytes(-(-len(codes) * 6 // 8), "little") if field == "raw_data" else codes.tolist()}


@pytest.mark.parametrize("count", [1, 2, 3, 4, 5, 64])
@pytest.mark.parametrize("field", ["raw_data", "int32_data"])
@pytest.mark.parametrize(("code", "dtype"), [(27, ml_dtypes.float6_e2m3fn), (28, ml_dtypes.float6_e3m2fn)])
def test_they_are_read_edited_and_imported(code, dtype, field, count):
    def tensor_of(codes):
        return built(ONNX, dims=[count], data_type=code, **stored(field, codes))

    codes = (np.arange(count, dtype=np.uint8) * 27 + 45) % 64
    document = tensor_of(codes)
    assert_same(tensor_at(document), codes.view(dtype))
    assert tensor_at(document).read(count - 1, count).tobytes() == codes[-1:].tobytes()

    set_element(document, tensor_at(document), count - 1, "-1.5")
    codes.view(dtype)[-1] = -1.5
    assert document.to_rope().read() == tensor_of(codes).to_rope().read()

    codes ^= 21
    np.save(file := io.BytesIO(), codes.view(dtype).astype(np.float32))
    from_npy(document, tensor_at(document), Rope(file.getvalue()))
    assert document.to_rope().read() == tensor_of(codes).to_rope().read()
