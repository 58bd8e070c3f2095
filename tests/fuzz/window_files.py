"""The documents that the random user opens. Each is built when it is first wanted, so a short run pays for few."""

import base64
import gzip
import json
import sqlite3
import struct
import zipfile
from collections.abc import Callable
from contextlib import closing
from importlib import resources
from pathlib import Path
from typing import NamedTuple

from google.protobuf import message_factory, text_format

from protoloupe.schema.registry import Registry
from protoloupe.wire import codec

# It stands in names and values. No label or tooltip may take it for rich text.
MARKUP = "<b>bold</b>"
_SAMPLES = resources.files("protoloupe.resources") / "samples"
_SHOP = """
syntax = "proto3";
package shop;
import "google/protobuf/any.proto";
import "google/protobuf/timestamp.proto";
// <b>bold</b>
message Order {
  int32 id = 1;
  string name = 2;  // <b>bold</b>
  double price = 3;
  repeated Order items = 4;
  repeated float weights = 5;
  map<string, int32> counts = 6;
  oneof payment { string card = 7; Order voucher = 8; }
  enum State { OPEN = 0; PAID = 1; }
  State state = 9;
  google.protobuf.Timestamp placed = 10;
  google.protobuf.Any extra = 11;
  bytes photo = 12;
  bool is_gift = 13;
}
"""
_ORDER_TEXT = f"""# {MARKUP}
id: 1  # the first
name: "{MARKUP}"
items {{ id: 2 price: 1.5 state: PAID placed {{ seconds: 1700000000 }} }}
items {{ id: 3 price: -2 card: "x" counts {{ key: "{MARKUP}" value: 1 }} }}
items {{ id: 4 weights: [1, 2, nan] is_gift: true }}
weights: [0.5, 1.5, inf]
extra {{ [type.googleapis.com/shop.Order] {{ id: 5 }} }}
"""
_MODEL_TEXT = f"""
ir_version: 8 opset_import {{ version: 17 }} producer_name: "{MARKUP}"
graph {{
  name: "{MARKUP}"
  node {{ name: "{MARKUP}" op_type: "Add" input: ["x", "{MARKUP}"] output: "sum" }}
  node {{ name: "relu" op_type: "Relu" input: "sum" output: "h" }}
  node {{ name: "choice" op_type: "If" input: "h" output: "y"
    attribute {{ name: "then_branch" type: GRAPH
      g {{ name: "then" node {{ op_type: "Neg" input: "h" output: "t" }} output {{ name: "t" }} }} }} }}
  node {{ op_type: "{MARKUP}" input: "x" output: "unused" }}
  initializer {{ name: "{MARKUP}" data_type: 1 dims: [2, 3, 4] data_location: EXTERNAL
    external_data {{ key: "location" value: "weights.bin" }} external_data {{ key: "length" value: "96" }} }}
  input {{ name: "x" type {{ tensor_type {{ elem_type: 1 shape {{ dim {{ dim_param: "{MARKUP}" }} }} }} }} }}
  output {{ name: "y" }}
}}
"""


def field(number, payload):
    return codec.encode_field(number, codec.LENGTH_DELIMITED, payload)


def order(number):
    """A shop.Order, which is mostly read with no schema."""
    name = f"{MARKUP} {number % 3}".encode()
    items = b"".join(field(4, b"\x08" + bytes([at])) for at in range(number % 4))
    return b"\x08" + bytes([number]) + field(2, name) + b"\x19" + struct.pack("<d", number / 2) + items


def writing(content):
    return lambda path: path.write_bytes(content.encode() if isinstance(content, str) else content)


def sample(path):
    path.write_bytes((_SAMPLES / path.name).read_bytes())


def database(path):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(f'CREATE TABLE orders (title TEXT, "{MARKUP}" REAL, body BLOB, packed BLOB)')
        rows = [(MARKUP, at / 2, order(at), gzip.compress(order(at + 1))) for at in range(1, 40)]
        db.executemany("INSERT INTO orders VALUES (?, ?, ?, ?)", [*rows, ("cut", None, order(1)[:-3], None)])


def folder_of_orders(path):
    path.mkdir()
    for at in range(1, 6):
        (path / f"<i>{at}.bin").write_bytes(order(at))


def sibling(path):
    path.parent.mkdir(exist_ok=True)
    for at in range(1, 4):
        if not (each := path.with_stem(f"reply{at}")).exists():
            each.write_bytes(order(at))


def archive(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as packed:
        for at, name in enumerate(["a.pb", f"{MARKUP}.pb", "deep/c.pb"], 1):
            packed.writestr(name, order(at))
        packed.writestr("model.onnx", (_SAMPLES / "classifier.onnx").read_bytes())
        packed.writestr("notes.txt", "no message")


def model_with_external_data(path):
    model = message_factory.GetMessageClass(Registry().lookup("onnx.ModelProto"))()
    path.write_bytes(text_format.Parse(_MODEL_TEXT, model).SerializeToString())
    path.with_name("weights.bin").write_bytes(struct.pack("<24f", *range(23), float("nan")))


def calls(path):
    from tests.containers.sources import recordings  # its libraries are slow to import

    odd = recordings.har_entry("application/protobuf", order(1), order(2), url=f"/{MARKUP}", status=500)
    made = {
        ".har": lambda: recordings.har(*recordings.har_samples().values(), odd, indent=1),
        ".pcapng": lambda: recordings.capture_samples()[0],
        ".mcap": recordings.mcap,
    }
    path.write_bytes(made[path.suffix]())


def draft(path):
    from protoloupe.analysis.schema_inference import infer_proto
    from protoloupe.document.document import Document, Options
    from protoloupe.storage.rope import Rope

    path.write_text(infer_proto([Document(Rope(order(3)), Options(Registry(), layers=())).snapshot], "draft.Root"))


class Kind(NamedTuple):
    """A kind of document, and what a user who knows it would do first."""

    build: Callable[[Path], object]
    views: tuple[str, ...] = ("tree", "table", "text", "sizes")  # those that have something to show
    array: str = ""  # the path of one
    schema: str = ""  # to load
    type: str = ""  # to choose


_MODEL_VIEWS = ("tree", "graph", "array", "table", "text", "sizes")
_WITH_ARRAY = ("tree", "table", "text", "array")
DOCUMENTS = {
    "classifier.onnx": Kind(sample, _MODEL_VIEWS, "graph.initializer[0]"),
    "cut-off.onnx": Kind(sample, _MODEL_VIEWS, "graph.initializer[0]"),
    "external.onnx": Kind(model_with_external_data, _MODEL_VIEWS, "graph.initializer[0]"),
    "reviews.tfrecord": Kind(sample, ("table",)),
    "response.b64": Kind(sample),
    "long.bin": Kind(writing(b"\x0a\x07\x08\x01\x12\x03abc" * 3000)),
    "orders.db": Kind(database),
    "orders": Kind(folder_of_orders),
    "orders.zip": Kind(archive),
    "calls.har": Kind(calls),
    "calls.pcapng": Kind(calls),
    "topics.mcap": Kind(calls),
    "typed.txtpb": Kind(writing(f"# proto-message: shop.Order\n{_ORDER_TEXT}"), _WITH_ARRAY, "weights", "shop.proto"),
    "untyped.txtpb": Kind(writing(_ORDER_TEXT.partition("extra")[0].replace("id:", "code:")), _WITH_ARRAY, "weights"),
    "order.json": Kind(
        writing(json.dumps({"name": MARKUP, "items": [{"id": 1}, {"price": 2}], "weights": [1, 2]}, indent=1)),
        _WITH_ARRAY,
        "weights",
        "shop.proto",
        "shop.Order",
    ),
    "orders.gz": Kind(
        writing(gzip.compress(b"".join(bytes([len(order(at))]) + order(at) for at in range(1, 100)))),
        ("table",),
        schema="shop.proto",
        type="shop.Order",
    ),
    "replies/reply1.bin": Kind(sibling, ("tree",)),
    "replies/reply2.bin": Kind(sibling),
    "replies/reply3.bin": Kind(sibling, ("tree",), schema="draft.proto", type="draft.Root"),
}
SCHEMAS = {"shop.proto": Kind(writing(_SHOP)), "draft.proto": Kind(draft)}
PASTED = [
    base64.b64encode(order(3)).decode(),
    order(2).hex(" "),
    repr(order(1)),
    f"[]byte{{{', '.join(map(hex, order(3)))}}}",
    f"INFO got body={base64.b64encode(order(7)).decode()} in 3 ms",
    _ORDER_TEXT,
    '{"id": 1, "items": [{"name": "a"}]}',
    "1\t2\n3\t4\n",
    "7",
    MARKUP,
]


def built(folder, name):
    """The path of a document or a schema, made anew if it is not there."""
    if not (path := folder / name).exists():
        (DOCUMENTS | SCHEMAS)[name].build(path)
    return path
