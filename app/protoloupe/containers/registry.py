"""Every container, by name."""

from typing import Final

from protoloupe.containers.compression.gzip import Gzip
from protoloupe.containers.compression.zlib import Zlib
from protoloupe.containers.compression.zstd import Zstd
from protoloupe.containers.encodings.base64 import Base64
from protoloupe.containers.encodings.decimal import Decimal
from protoloupe.containers.encodings.hex import Hex
from protoloupe.containers.encodings.text_json import JsonLayer, TextLayer
from protoloupe.containers.framings.delimited import Delimited
from protoloupe.containers.framings.grpc import Grpc
from protoloupe.containers.framings.jsonl import JsonLines
from protoloupe.containers.framings.lines import Lines
from protoloupe.containers.framings.osm import Osm
from protoloupe.containers.framings.tfrecord import TFRecord
from protoloupe.containers.framings.u32 import U32
from protoloupe.containers.headers.confluent import Confluent
from protoloupe.containers.headers.slice import Slice
from protoloupe.containers.protocols import Framing, Wrapper
from protoloupe.containers.zip import Zip
from protoloupe.errors import FormatError

SPELLINGS: Final = (Hex(), Decimal(), Base64())
RECORD_LAYERS: Final = (Gzip(), Zlib(), Zstd(), Confluent())  # that are detected around each record of a stream

CONTAINERS: Final[tuple[Wrapper | Framing, ...]] = (
    Gzip(),
    Zlib(),
    Zstd(),
    Zip(),
    TFRecord(),
    Osm(),
    Grpc(),
    U32("u32be", "big"),
    U32("u32le", "little"),
    Delimited(),
    Confluent(),
    Slice(),
    Lines(SPELLINGS, RECORD_LAYERS),
    *SPELLINGS,
    JsonLines(),
    JsonLayer(),
    TextLayer(),
)


def find(layer: str) -> tuple[Wrapper | Framing, str]:
    """The container for a layer such as `slice:16:200`, and the argument after its name."""
    name, _, argument = layer.partition(":")
    for container in CONTAINERS:
        if container.name == name.strip().lower():
            return container, argument
    known = ", ".join(container.name for container in CONTAINERS)
    raise FormatError(f"there is no container named {name!r}; the containers are {known}")
