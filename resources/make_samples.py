"""Write the files in `samples/`, with Google's runtime. Run it as `python resources/make_samples.py`."""

import base64
import math
import struct
from pathlib import Path

from google.protobuf import json_format, message_factory

from protoloupe.containers.protocols import Context
from protoloupe.containers.stack import wrap_message
from protoloupe.schema.registry import Registry
from protoloupe.storage.rope import Rope
from protoloupe.wire import codec

REGISTRY = Registry()


def encoded(type_name, fields):
    message = message_factory.GetMessageClass(REGISTRY.find_message(type_name))()
    return json_format.ParseDict(fields, message).SerializeToString(deterministic=True)


def wrapped(message, *layers):
    return wrap_message(Rope(message), layers, Context(REGISTRY)).read()


def classifier():
    def weight(name, *dims):
        values = [0.4 * math.sin(at * 0.37) * math.cos(at * 0.011) for at in range(math.prod(dims))]
        raw = base64.b64encode(struct.pack(f"<{len(values)}f", *values)).decode()
        return {"name": name, "dims": list(dims), "data_type": 1, "raw_data": raw}

    def value(name, width):
        shape = {"dim": [{"dim_param": "batch"}, {"dim_value": width}]}
        return {"name": name, "type": {"tensor_type": {"elem_type": 1, "shape": shape}}}

    def node(name, op_type, inputs, output, *attributes):
        return {"name": name, "op_type": op_type, "input": inputs, "output": [output], "attribute": list(attributes)}

    graph = {
        "name": "digits",
        "node": [
            node("hidden", "Gemm", ["pixels", "hidden.weight", "hidden.bias"], "hidden_out"),
            node("activation", "LeakyRelu", ["hidden_out"], "features", {"name": "alpha", "f": 0.1, "type": "FLOAT"}),
            node("output", "Gemm", ["features", "output.weight", "output.bias"], "logits"),
            node("softmax", "Softmax", ["logits"], "scores", {"name": "axis", "i": 1, "type": "INT"}),
        ],
        "initializer": [
            weight("hidden.weight", 64, 32),
            weight("hidden.bias", 32),
            weight("output.weight", 32, 10),
            weight("output.bias", 10),
        ],
        "input": [value("pixels", 64)],
        "output": [value("scores", 10)],
    }
    about = {"producer_name": "protoloupe", "doc_string": "An untrained digit classifier"}
    return encoded("onnx.ModelProto", {"ir_version": 8, **about, "graph": graph, "opset_import": [{"version": 17}]})


def reviews():
    def text(value):
        return {"bytes_list": {"value": [base64.b64encode(value.encode()).decode()]}}

    products = ["kettle", "lamp", "tent", "radio", "rucksack", "teapot"]
    verdicts = ["Broke in a week", "Not as pictured", "Does the job", "Good value", "Would buy again"]
    records = []
    for at in range(30):
        stars = at * 7 % 5
        features = {
            "product": text(products[at % 6]),
            "review": text(verdicts[stars]),
            "stars": {"int64_list": {"value": [stars + 1]}},
            "price": {"float_list": {"value": [12.5 + at % 6 * 7]}},
        }
        records.append(wrapped(encoded("tensorflow.Example", {"features": {"feature": features}}), "tfrecord"))
    return b"".join(records)


def response():
    def number(field, value):
        return codec.encode_field(field, codec.VARINT, codec.encode_varint(value))

    def chunk(field, payload):
        return codec.encode_field(field, codec.LENGTH_DELIMITED, payload)

    def double(field, value):
        return codec.encode_field(field, codec.FIXED64, struct.pack("<d", value))

    def stop(name, minutes_late):
        return chunk(5, chunk(1, name.encode()) + number(2, minutes_late << 1 ^ minutes_late >> 63))

    position = chunk(4, double(1, 55.9521) + double(2, -3.1893))
    stops = stop("Waverley", 0) + stop("Haymarket", -1) + stop("Linlithgow", 3)
    return wrapped(number(1, 48213) + chunk(2, b"Morning express") + number(3, 1) + position + stops, "base64", "grpc")


def samples():
    model = classifier()
    return {
        "classifier.onnx": model,
        "reviews.tfrecord": reviews(),
        "response.b64": response(),
        "cut-off.onnx": model[:9000],
    }


if __name__ == "__main__":
    folder = Path(__file__).parent / "samples"
    folder.mkdir(exist_ok=True)
    for name, data in samples().items():
        (folder / name).write_bytes(data)
