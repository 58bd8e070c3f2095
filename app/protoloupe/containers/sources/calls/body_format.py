"""What an HTTP message's headers say about its body, and the compressions that they name."""

from __future__ import annotations

import re
from enum import Enum, auto
from functools import lru_cache
from typing import Final, NamedTuple

from protoloupe.containers import registry
from protoloupe.containers.framings.grpc_status import Headers
from protoloupe.containers.protocols import Context, Unwrapped
from protoloupe.containers.traits import ContainerKind
from protoloupe.errors import FormatError
from protoloupe.storage.rope import Rope

_FRAMED: Final = re.compile(r"application/(?:grpc(?:-web(?P<text>-text)?)?(?:\+proto(?:buf)?)?|connect\+proto)")
_MESSAGE: Final = re.compile(r"[\w.-]+/(?:[\w.-]*[+.-])?(?:proto|protobuf|protobuffer|mapbox-vector-tile)")
_UNSPECIFIC: Final = ("", "application/octet-stream", "binary/octet-stream")
_TYPE_NAME: Final = re.compile(r';\s*(?:proto|messagetype|type)\s*=\s*"?\.?([\w.]+)', re.IGNORECASE | re.ASCII)
_IS_DELIMITED: Final = re.compile(r';\s*(?:encoding\s*=\s*"?delimited|delimited\s*=\s*"?true)', re.IGNORECASE)
# HTTP's names for compressions, where they are not those of our layers.
_LAYER_NAMES: Final = {"x-gzip": "gzip", "br": "brotli", "x-snappy-framed": "snappy"}


class BodyKind(Enum):
    """How a body holds its messages."""

    FRAMES = auto()  # gRPC, gRPC-web and Connect's streams
    TEXT_FRAMES = auto()  # the same as base64
    MESSAGE = auto()  # Twirp, Connect's unary calls and plain protobuf
    DELIMITED = auto()
    UNSTATED = auto()  # protobuf only if its bytes read as such
    OTHER = auto()


class BodyFormat(NamedTuple):
    """How to read one body."""

    kind: BodyKind
    content_encoding: str = ""  # of the whole body
    frame_encoding: str = ""  # of each frame that is flagged as compressed
    type_name: str = ""

    @staticmethod
    def of(headers: Headers) -> BodyFormat:
        frame_encoding = headers.get("grpc-encoding") or headers.get("connect-content-encoding", "")
        return _format(headers.get("content-type", ""), headers.get("content-encoding", ""), frame_encoding)

    @property
    def is_framed(self) -> bool:
        return self.kind is BodyKind.FRAMES or self.kind is BodyKind.TEXT_FRAMES

    @property
    def is_stated(self) -> bool:
        """Whether the headers say that it is protobuf."""
        return self.kind is not BodyKind.UNSTATED and self.kind is not BodyKind.OTHER


@lru_cache(maxsize=256)
def _format(content_type: str, content_encoding: str, frame_encoding: str) -> BodyFormat:
    media_type = content_type.partition(";")[0].strip().lower()
    if framed := _FRAMED.fullmatch(media_type):
        kind = BodyKind.TEXT_FRAMES if framed["text"] else BodyKind.FRAMES
    elif _MESSAGE.fullmatch(media_type) and not media_type.startswith("text/"):
        kind = BodyKind.DELIMITED if _IS_DELIMITED.search(content_type) else BodyKind.MESSAGE
    else:
        kind = BodyKind.UNSTATED if media_type in _UNSPECIFIC else BodyKind.OTHER
    named = _TYPE_NAME.search(content_type)
    of_body, of_frames = (each.strip().lower().removeprefix("identity") for each in (content_encoding, frame_encoding))
    return BodyFormat(kind, of_body, of_frames, named[1] if named else "")


def open_compressed(packed: bytes, encoding: str, context: Context) -> Unwrapped:
    """Undo the compression that HTTP calls `encoding`; with none named, the one that the bytes show."""
    data = Rope(packed)
    name = _LAYER_NAMES.get(encoding, encoding)
    if not name:
        traits = registry.compression_of(data)
    elif name == "deflate" and registry.traits_of("zlib").score(data):
        traits = registry.traits_of("zlib")  # what HTTP means by it, though some servers send it raw
    elif known := [each for each in registry.of_kind(ContainerKind.COMPRESSION) if each.name == name]:
        traits = known[0]
    else:
        raise FormatError(f"the compression {encoding!r} is not known")
    opened = traits.wrapper.unwrap(data, context)
    if damage := [problem for problem in opened.problems if problem.is_damage]:
        raise FormatError(damage[0].message)
    return opened
