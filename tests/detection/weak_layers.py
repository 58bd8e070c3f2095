"""How often a layer with a weak signature or none captures other data, and how often it is found when it is there.

`python -m tests.detection.weak_layers [COUNT]` measures both, on messages of random schemas and on random bytes.
"""

import base64
import sys
import zlib
from collections import Counter
from random import Random

import cramjam

from protoloupe.containers.protocols import Context
from protoloupe.detection.identify import identify
from protoloupe.errors import ProtoloupeError
from protoloupe.schema.registry import Registry
from protoloupe.storage.rope import Rope
from protoloupe.wire import codec
from tests.detection.foreign import foreign_message

WEAK = {"snappy", "deflate", "brotli", "xz", "u16be", "u16le", "u64le", "delimited-lf", "url", "excerpt"}
CONTEXT = Context(Registry())


def layers_of(data):
    try:
        return identify(Rope(data), CONTEXT, raw=True).stack.layers
    except ProtoloupeError:
        return ()


def other_data(seed):
    """By kind: data that is in none of the weak layers."""
    random, message = Random(seed), foreign_message(seed)
    token = base64.b64encode(random.randbytes(random.choice([3, 6, 12, 24]))).decode()
    return {
        "message": message,
        "cut-off message": message[: random.randint(1, len(message))],
        "delimited stream": (codec.encode_varint(len(message)) + message) * random.randint(1, 3),
        "u32le stream": (len(message).to_bytes(4, "little") + message) * random.randint(1, 3),
        "random bytes": random.randbytes(random.choice([4, 8, 16, 40, 200, 5000])),
        "log line of ids": f"10:{seed % 60:02} n={seed} trace={random.randbytes(8).hex()} key='{token}'".encode(),
    }


def layered_data(seed):
    message = foreign_message(seed)
    return {
        "snappy": bytes(cramjam.snappy.compress_raw(message)),
        "deflate": zlib.compress(message, wbits=-15),
        "brotli": bytes(cramjam.brotli.compress(message, level=4)),
        "u16be": (len(message).to_bytes(2, "big") + message) * 3,
        "u16le": (len(message).to_bytes(2, "little") + message) * 3,
        "u64le": (len(message).to_bytes(8, "little") + message) * 3,
        "delimited-lf": (codec.encode_varint(len(message)) + message + b"\n") * 3,
        "excerpt": b"INFO sent msg=" + base64.b64encode(message) + b" in 3 ms",
    }


def captured(seeds):
    """The kind, the seed and the layers of each piece of other data that was taken for a weak layer."""
    found = ((kind, seed, layers_of(data)) for seed in seeds for kind, data in other_data(seed).items())
    return [(kind, seed, layers) for kind, seed, layers in found if WEAK.intersection(layers)]


def missed(seeds):
    found = ((layer, seed, layers_of(data)) for seed in seeds for layer, data in layered_data(seed).items())
    return [(layer, seed, layers) for layer, seed, layers in found if layers != (layer,)]


if __name__ == "__main__":
    total = int(sys.argv[1]) if sys.argv[1:] else 3000
    for title, cases in (("captured", captured(range(total))), ("missed", missed(range(total // 3)))):
        print(title, *cases[:20], sep="\n  ")
        print(f"{title}:", dict(Counter(kind for kind, _, _ in cases)))
    print(f"of {total} of each other kind, and {total // 3} of each layer")
