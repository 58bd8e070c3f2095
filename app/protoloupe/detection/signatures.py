"""Formats that are not read, known by their magic bytes or by their structure. Each check reads a bounded sample."""

import re
from typing import Final, NamedTuple

from protoloupe.containers.probe import Soundness, examine, snappy_size
from protoloupe.storage.rope import Rope

_SAMPLE_SIZE: Final = 4096
_SAMPLED_RECORDS: Final = 24

_OTHER: Final = "this is {}, not protobuf data"
_NO_COLUMN: Final = "this is {}; its messages, if it has any, open with the layer sqlite:TABLE.COLUMN"
_HOLDER: Final = "this is {}; it may hold protobuf data, but in a wrapping that is not supported"
_PACKED: Final = "the data is packed with {}; unpack it first"
_UNOPENED: Final = "this is {} that cannot be unpacked, or was opened without that layer"


class Signature(NamedTuple):
    """The magic bytes of a format that is not read, and what to tell the user."""

    pattern: bytes
    name: str
    sentence: str = _OTHER
    is_at_end: bool = False


# The first that matches is taken.
SIGNATURES: Final = (
    Signature(rb"ORC", "an Apache ORC file", _HOLDER),
    Signature(rb"PMTiles[\x01-\x09]", "a PMTiles archive", _HOLDER),
    Signature(rb"\x83\xaf\x70\xd1\x0d\x88\x4a\x3f", "a Riegeli or ArrayRecord file", _HOLDER),
    Signature(rb":W&B", "a Weights & Biases run log", _HOLDER),
    Signature(rb"k8s:enc:", "a Kubernetes object", "this is {} that is encrypted at rest; read it through the API"),
    Signature(rb"k8s\0", "a Kubernetes envelope", _UNOPENED),
    Signature(rb"Cr24\x02\0\0\0", "a Chrome extension in the old CRX2 form"),
    Signature(rb"Cr24.\0\0\0", "a Chrome extension (CRX)", _UNOPENED),
    Signature(rb"CrAU\0\0\0\0", "an Android update payload", _UNOPENED),
    Signature(rb".\xa2\x65roots.{1,200}\x67version|\x0a\xa1\x67version\x02", "an IPFS archive (CAR)", _HOLDER),
    Signature(rb"PBDEMS2\0", "a Source 2 game replay", _HOLDER),
    Signature(rb"HDFSIMG1", "a Hadoop file system image", _HOLDER),
    Signature(rb"....LANC", "a Lance file", _HOLDER, True),
    Signature(rb"\x89MCAP", "an MCAP recording", _UNOPENED),
    Signature(rb"\xd0\x17\xf6\x71", "a Steam depot manifest", _HOLDER),
    Signature(
        rb"\x57\xfb\x80\x8b\x24\x75\x47\xdb", "a LevelDB table, such as a TensorFlow checkpoint's index", _HOLDER, True
    ),
    Signature(rb"\xf7\xcf\xf4\x85\xb7\x41\xe2\x88", "a RocksDB table", _HOLDER, True),
    Signature(rb"SQLite format 3\0", "an SQLite database", _NO_COLUMN),
    Signature(rb"\x37\x7f\x06[\x82\x83]", "an SQLite write-ahead log"),
    Signature(rb"(?:\xd4\xc3|\x4d\x3c)\xb2\xa1|\xa1\xb2(?:\xc3\xd4|\x3c\x4d)", "a packet capture", _UNOPENED),
    Signature(rb"\n\r\r\n....(?:M<\+\x1a|\x1a\+<M)", "a packet capture", _UNOPENED),
    Signature(rb'\s*\{\s*"log"\s*:\s*\{\s*"(?:version|creator|pages|entries)"', "a HAR file", _UNOPENED),
    Signature(
        rb"\s*[A-Za-z][A-Za-z0-9+.-]+://[!-~]+\s*\Z", "a URL", "this is {}, and no part of it seems to hold a message"
    ),
    Signature(rb"B\0C\0N\0", "a CNTK v1 model"),
    Signature(rb"\x89PNG\r\n", "a PNG image"),
    Signature(rb"\xff\xd8\xff", "a JPEG image"),
    Signature(rb"GIF8[79]a", "a GIF image"),
    Signature(rb"II\*\0|MM\0\*", "a TIFF image"),
    Signature(rb"BM....\0\0\0\0...\0[\x0c\x28\x6c\x7c]\0\0\0", "a BMP image"),
    Signature(rb"RIFF....(?:WAVE|WEBP|AVI )", "a WAV, WebP or AVI file"),
    Signature(rb"\0\0..ftyp", "an MP4 or HEIF file"),
    Signature(rb"\x1a\x45\xdf\xa3", "a Matroska or WebM file"),
    Signature(rb"OggS\0|fLaC|ID3[\x02-\x04]", "an audio file"),
    Signature(rb"%PDF-", "a PDF document"),
    Signature(rb"\x7fELF|MZ.{58}..\0\0|[\xce\xcf]\xfa\xed\xfe|\xca\xfe\xba\xbe|\0asm|dex\n0", "a program or a library"),
    Signature(rb"\x89HDF\r\n", "an HDF5 file, such as a Keras model"),
    Signature(rb"\x93NUMPY", "a NumPy array"),
    Signature(rb"\x80[\x02-\x05][\x8a\x95c}\](]", "a Python pickle, such as an old PyTorch checkpoint"),
    Signature(rb"GGUF", "a GGUF model"),
    Signature(rb"....TFL3", "a TensorFlow Lite model (FlatBuffers)"),
    Signature(rb"....ORTM", "an ONNX Runtime model (FlatBuffers)"),
    Signature(rb'....\0\0\0\0\{"', "a safetensors file"),
    Signature(rb"PAR1", "a Parquet file"),
    Signature(rb"ARROW1", "an Arrow file"),
    Signature(rb"Obj\x01", "an Avro file"),
    Signature(rb"bplist0", "a binary property list"),
    Signature(rb"\xac\xed\0\x05", "a serialized Java object"),
    Signature(rb"BZh[1-9]1AY", "a bzip2 stream", _UNOPENED),
    Signature(rb"\xfd7zXZ\0", "an xz stream", _UNOPENED),
    Signature(rb"\x04\x22\x4d\x18", "an LZ4 frame", _UNOPENED),
    Signature(rb"\xff\x06\0\0sNaPpY", "a Snappy stream", _UNOPENED),
    Signature(rb"7z\xbc\xaf\x27\x1c", "7-Zip", _PACKED),
    Signature(rb"Rar!\x1a\x07", "RAR", _PACKED),
    Signature(rb".{257}ustar", "tar", _PACKED),
    Signature(
        rb"PK\x03\x04|PK\x05\x06", "a zip archive", "this is {} that is cut off, or has no member like protobuf data"
    ),
    Signature(rb"\x1f\x8b\x08", "a gzip stream", _UNOPENED),
    Signature(rb"\x28\xb5\x2f\xfd", "a zstd stream", _UNOPENED),
    Signature(
        rb"\s*version https://git-lfs",
        "a Git LFS pointer",
        "this is {}, not the file itself; fetch the file with `git lfs pull`",
    ),
    Signature(
        rb"(?i)\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html|head|body)\b",
        "an HTML page",
        _OTHER + "; a download may have saved an error or sign-in page",
    ),
    Signature(rb"\s*<\?xml", "XML"),
    Signature(
        rb"HTTP/[0-9.]+ \d{3}",
        "an HTTP response",
        "this is {} with its headers; save only the body, or open it as a slice",
    ),
    Signature(
        rb"(?:[\t\n\r -~]\0){16}|(?:\0[\t\n\r -~]){16}",
        "UTF-16 text",
        "this looks like {} with no byte order mark; save it as UTF-8",
    ),
    Signature(
        rb"Salted__|age-encryption\.org/|-----BEGIN PGP MESSAGE",
        "encrypted",
        "the data is {}, and must be decrypted first",
    ),
)


def by_signature(data: Rope) -> str | None:
    """A sentence that names the format whose magic bytes these are."""
    head, tail = data.read(0, _SAMPLE_SIZE), data.read(max(data.size - 8, 0), data.size)
    for each in SIGNATURES:
        if re.match(each.pattern, tail if each.is_at_end else head, re.DOTALL):
            return each.sentence.format(each.name)
    return None


def by_packing(data: Rope, *, also_parses: bool) -> str | None:
    """A sentence that names a compression with no magic bytes. It takes more to name data that `also_parses`."""
    if _is_iwork(data):
        return _HOLDER.format("an Apple iWork archive (.iwa)")
    if snappy_size(data) > (60 if also_parses else 10):
        return _UNOPENED.format("a raw Snappy block")
    return None


def by_framing(data: Rope, *, also_parses: bool) -> str | None:
    """A sentence that names a stream whose lengths no container reads."""
    if _count_records(data) > (1 if also_parses else 0):
        return _HOLDER.format("a stream of records with eight-byte big-endian lengths")
    return None


def _is_iwork(data: Rope) -> bool:
    """Chunks that are each a zero, a three-byte length and raw Snappy."""
    head = data.read(0, 4)
    end = 4 + int.from_bytes(head[1:], "little")
    is_chunk = head[:1] == b"\0" and end <= data.size and data.read(end, end + 1) in (b"", b"\0")
    return is_chunk and snappy_size(data.slice(4, end)) > 16


def _count_records(data: Rope) -> int:
    """How many of the first records after eight-byte big-endian lengths are messages; 0 if any is not."""
    offset = count = 0
    while offset < data.size and count < _SAMPLED_RECORDS:
        start = offset + 8
        end = start + int.from_bytes(data.read(offset, start), "big")
        if end > data.size:
            return count if count >= 3 else 0
        if end == start or examine(data.slice(start, end)) is not Soundness.WHOLE:
            return 0
        offset, count = end, count + 1
    return count
