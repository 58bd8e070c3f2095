"""Every container with its traits. The rest of the program asks for traits, and lists no names."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Final

from protoloupe.containers import probe
from protoloupe.containers.traits import ContainerKind as Kind
from protoloupe.containers.traits import ContainerTraits as Traits
from protoloupe.errors import FormatError

if TYPE_CHECKING:
    from protoloupe.containers.protocols import Framing, Wrapper
    from protoloupe.notation.context import NotationName
    from protoloupe.storage.rope import Rope

_ZSTD_FRAMES: Final = (b"\x28\xb5\x2f\xfd", *(bytes([first]) + b"\x2a\x4d\x18" for first in range(0x50, 0x60)))
_JSON_OBJECT: Final = (b"{", b"\n{", b"\r\n", b" ", b"\t", b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")
_PCAP: Final = (b"\n\r\r\n", b"\xd4\xc3\xb2\xa1", b"\x4d\x3c\xb2\xa1", b"\xa1\xb2\xc3\xd4", b"\xa1\xb2\x3c\x4d")
_MCAP: Final = (b"\x89MCAP0\r\n",)
_XZ_STARTS: Final = (b"\xfd7zXZ\0", b"\x5d\0\0")
_FIXED_LENGTH: Final = ".framings.fixed_length:FixedLength"
_MAGIC_HEADER: Final = ".headers.magic:MagicHeader"
_TEXT_SUFFIXES: Final = (".txtpb", ".pbtxt", ".prototxt", ".textproto")

# Of two that score the same, detection takes the earlier.
CONTAINERS: Final = [
    Traits("gzip", Kind.COMPRESSION, "gzip", ".compression.gzip:Gzip", (".gz",), signatures=(b"\x1f\x8b",)),
    Traits("zlib", Kind.COMPRESSION, "zlib", ".compression.zlib:Zlib"),
    Traits("zstd", Kind.COMPRESSION, "Zstandard", ".compression.zstd:Zstd", (".zst",), signatures=_ZSTD_FRAMES),
    Traits("har", Kind.SOURCE, "HAR file", ".sources.calls.har:Har", signatures=_JSON_OBJECT, stands_alone=False),
    Traits("pcap", Kind.SOURCE, "packet capture", ".sources.capture.pcap:Pcap", signatures=_PCAP, stands_alone=False),
    Traits("mcap", Kind.SOURCE, "MCAP recording", ".sources.mcap_file:Mcap", signatures=_MCAP, stands_alone=False),
    Traits(
        "sqlite",
        Kind.SOURCE,
        "SQLite database",
        ".sources.sqlite:Sqlite",
        signatures=(b"SQLite format 3\0",),
        stands_alone=False,
        has_entry_layers=True,
    ),
    # A folder has no bytes to score. The signature spares every file its import.
    Traits(
        "folder",
        Kind.SOURCE,
        "folder",
        ".sources.folder:Folder",
        signatures=(b"\0folder",),
        stands_alone=False,
        has_entry_layers=True,
    ),
    Traits("xz", Kind.COMPRESSION, "xz", ".compression.xz:Xz", (".xz",), signatures=_XZ_STARTS),
    Traits("bzip2", Kind.COMPRESSION, "bzip2", ".compression.bzip2:Bzip2", (".bz2",), (b"BZh",), is_read_whole=True),
    Traits("lz4", Kind.COMPRESSION, "LZ4", ".compression.lz4:Lz4", (".lz4",), (b'\4"M\x18',), is_read_whole=True),
    Traits("k8s", Kind.HEADER, "Kubernetes' envelope", ".headers.k8s:Kubernetes", signatures=(b"k8s\0",)),
    Traits("crx", Kind.HEADER, "Chrome extension", _MAGIC_HEADER, signatures=(b"Cr24",), stands_alone=False),
    Traits("ota", Kind.HEADER, "Android update payload", _MAGIC_HEADER, signatures=(b"CrAU",), stands_alone=False),
    Traits("zip", Kind.ARCHIVE, "zip archive", ".zip:Zip", (".zip",), signatures=(b"PK\3\4",), is_read_whole=True),
    Traits("tfrecord", Kind.FRAMING, "TFRecord", ".framings.tfrecord:TFRecord"),
    Traits("osm", Kind.FRAMING, "OpenStreetMap PBF", ".framings.osm:Osm", signatures=(b"\0\0",)),
    Traits(
        "snappy",
        Kind.COMPRESSION,
        "Snappy",
        ".compression.snappy:Snappy",
        (".snappy",),
        screen=probe.may_be_snappy,
        is_read_whole=True,
    ),
    Traits("deflate", Kind.COMPRESSION, "raw deflate", ".compression.zlib:Deflate", is_last_resort=True),
    Traits("brotli", Kind.COMPRESSION, "Brotli", ".compression.brotli:Brotli", (".br",), is_last_resort=True),
    Traits("grpc", Kind.FRAMING, "gRPC frames", ".framings.grpc:Grpc"),
    Traits("u32be", Kind.FRAMING, "4-byte lengths, big-endian", _FIXED_LENGTH, arguments=(4, "big")),
    Traits("u32le", Kind.FRAMING, "4-byte lengths, little-endian", _FIXED_LENGTH, arguments=(4, "little")),
    Traits(
        "u64le",
        Kind.FRAMING,
        "8-byte lengths, little-endian",
        _FIXED_LENGTH,
        screen=lambda data: data.read(5, 8) == bytes(3),
        arguments=(8, "little"),
    ),
    Traits("u16be", Kind.FRAMING, "2-byte lengths, big-endian", _FIXED_LENGTH, arguments=(2, "big")),
    Traits("u16le", Kind.FRAMING, "2-byte lengths, little-endian", _FIXED_LENGTH, arguments=(2, "little")),
    Traits(
        "delimited-lf",
        Kind.FRAMING,
        "varint lengths, and a newline after each record",
        ".framings.delimited:DelimitedLines",
    ),
    Traits("delimited", Kind.FRAMING, "varint lengths", ".framings.delimited:Delimited"),
    Traits("confluent", Kind.HEADER, "Confluent's Kafka header", ".headers.confluent:Confluent", signatures=(b"\0",)),
    Traits("slice", Kind.RANGE, "a range of bytes", ".headers.slice:ByteRange", stands_alone=False),
    Traits("lines", Kind.FRAMING, "a record on each line", ".framings.lines:Lines", has_lines=True, stands_alone=False),
    Traits("hex", Kind.ENCODING, "hexadecimal", ".encodings.hex:Hex", is_number_list=True),
    Traits(
        "decimal", Kind.ENCODING, "decimal", ".encodings.decimal:Decimal", is_number_list=True, is_seldom_chance=True
    ),
    Traits("base64", Kind.ENCODING, "Base64", ".encodings.base64:Base64", (".b64",)),
    Traits(
        "url", Kind.ENCODING, "percent-encoding", ".encodings.url:Url", screen=probe.may_be_pasted, is_last_resort=True
    ),
    Traits(
        "excerpt",
        Kind.EXCERPT,
        "a message within a text",
        ".excerpt:Excerpt",
        screen=probe.may_be_pasted,
        is_last_resort=True,
        stands_alone=False,
    ),
    Traits(
        "jsonl", Kind.FRAMING, "JSON Lines", ".framings.jsonl:JsonLines", (".jsonl",), notation="json", has_lines=True
    ),
    Traits(
        "jsonseq",
        Kind.FRAMING,
        "JSON objects in a row",
        ".framings.text_sequences:JsonSequence",
        notation="json",
        has_lines=True,
    ),
    Traits(
        "textseq",
        Kind.FRAMING,
        "text format in a row",
        ".framings.text_sequences:TextSequence",
        notation="text",
        has_lines=True,
    ),
    Traits("json", Kind.NOTATION, "JSON", ".encodings.text_json:JsonLayer", (".json",), notation="json"),
    Traits("text", Kind.NOTATION, "text format", ".encodings.text_json:TextLayer", _TEXT_SUFFIXES, notation="text"),
]
DEFAULT_FRAMING: Final = "delimited"  # for a stream that is written as binary
FOLDER: Final = "folder"  # the outermost layer of any folder
USUAL_STACKS: Final = ("base64, grpc",)  # gRPC-web's text form

# The kinds that are detected around each record of a stream, and the score that each record must reach.
_RECORD_SCORES: Final = {Kind.COMPRESSION: 1.0, Kind.HEADER: 0.5}


def traits_of(layer: str) -> Traits:
    """The traits of a layer such as `slice:16:200`. Raises FormatError for an unknown one."""
    name = layer.partition(":")[0]
    for traits in CONTAINERS:
        if traits.name == name.strip().lower():
            return traits
    known = ", ".join(traits.name for traits in CONTAINERS)
    raise FormatError(f"there is no layer named {name!r}; the layers are {known}")


def find(layer: str) -> tuple[Wrapper | Framing, str]:
    """The container for a layer, and the argument after its name."""
    return traits_of(layer).container, layer.partition(":")[2]


def of_kind(*kinds: Kind) -> list[Traits]:
    return [traits for traits in CONTAINERS if traits.kind in kinds]


def notation_of(layers: Sequence[str]) -> NotationName | None:
    """The notation in which a stack of layers spells its messages; None for binary."""
    return next(filter(None, (traits_of(layer).notation for layer in layers)), None)


def has_source(layers: Sequence[str]) -> bool:
    """Whether the records inside these layers are the entries of a source."""
    return any(traits_of(layer).kind is Kind.SOURCE for layer in layers)


def awaits_entry_layers(layers: Sequence[str]) -> bool:
    """Whether the last layer is a source in whose entries more layers are detected."""
    return bool(layers) and traits_of(layers[-1]).has_entry_layers


def record_layers(*, last_resort: bool = False) -> list[Traits]:
    """The containers that are detected around each record of a stream: at once, or only as a last resort."""
    return [traits for traits in CONTAINERS if traits.kind in _RECORD_SCORES and traits.is_last_resort == last_resort]


def wraps_record(traits: Traits, record: Rope) -> bool:
    """Whether a record is surely in one of the `record_layers`."""
    score = traits.score(record)
    return score > 0 if traits.is_last_resort else score >= _RECORD_SCORES[traits.kind]


def is_packed_too(message: Rope) -> bool:
    """Whether bytes that parse as a message are rather raw Snappy, which leaves a short message as it is."""
    return bool(probe.snappy_size(message)) and traits_of("snappy").score(message) >= 1


def compression_of(data: Rope) -> Traits:
    """The method of data that is known to be compressed: the one that fits best, or else the usual one."""
    methods = of_kind(Kind.COMPRESSION)
    return next((each for each in methods if each.score(data) >= 1), None) or max(
        methods, key=lambda each: each.score(data)
    )
