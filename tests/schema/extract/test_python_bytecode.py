import importlib.util
import marshal

import pytest
from google.protobuf.descriptor_pb2 import EDITION_2024, FileDescriptorProto

from protoloupe.schema.extract.search import extract_from_bytes


@pytest.mark.parametrize(
    "header",
    [{}, {"syntax": "proto3"}, {"syntax": "editions", "edition": EDITION_2024, "option_dependency": ["o.proto"]}],
)
def test_the_module_name_after_a_descriptor_is_no_import(header):
    file = FileDescriptorProto(name="shop/order.proto", message_type=[{"name": "Order"}], **header)
    source = f"DESCRIPTOR = add({file.SerializeToString()!r})\nbuild(DESCRIPTOR, 'shop.order_pb2')\n"
    compiled = importlib.util.MAGIC_NUMBER + bytes(12) + marshal.dumps(compile(source, "order_pb2.py", "exec"), 4)
    unreferenced = compiled.replace(b"\xfa\x0eshop.order_pb2", b"z\x0eshop.order_pb2")  # as py_compile writes it
    assert file.SerializeToString() + b"z\x0eshop" in unreferenced
    assert extract_from_bytes(unreferenced, "order_pb2.pyc").files == [file]
