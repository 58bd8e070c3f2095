import bz2
import lzma
import pickle
import random

import pytest

from protoloupe.detection.likely_cause import likely_cause
from protoloupe.storage.rope import Rope
from protoloupe.wire import codec

MESSAGE = b"\x0a\x04\x0a\x02hi\x10\x96\x01"
NOISE = random.Random(0).randbytes(5000)
CAUSES = {
    "PowerShell": bytes.fromhex("fffe080001000d000a00"),
    "text-mode": MESSAGE.replace(b"\n", b"\r\n"),
    "saved as UTF-8": MESSAGE.decode(errors="replace").encode(),
    "written as two": MESSAGE.decode("latin-1").encode(),
    "Git LFS": b"version https://git-lfs.github.com/spec/v1\r\noid sha256:00\r\nsize 1\r\n",
    "HTML": b"\n<!DOCTYPE HTML>\n<html>",
    "HTTP": b"HTTP/1.1 200 OK\r\n\r\n" + MESSAGE,
    "CNTK v1": "BCN".encode("utf-16-le") + bytes(9),
    "PNG": b"\x89PNG\r\n\x1a\n" + NOISE,
    "pickle": pickle.dumps({"a": 1}),
    "xz": lzma.compress(MESSAGE),
    "bzip2": bz2.compress(MESSAGE),
    ".proto schema": b'// A comment\nsyntax = "proto3";\n',
    "plain text": b"Not Found\r\n",
    "zero bytes": bytes(100),
    "encrypted": NOISE,
}


@pytest.mark.parametrize("words", CAUSES)
def test_causes(words):
    assert words in likely_cause(Rope(CAUSES[words]))


def test_noise_is_named_whatever_it_starts_with():
    causes = [likely_cause(Rope(bytes([first]) + NOISE)) or "" for first in range(256)]
    assert sum("encrypted" in cause for cause in causes) >= 250


def test_text_in_utf_16_is_not_blamed_on_its_encoding():
    assert "Git LFS" in likely_cause(Rope(CAUSES["Git LFS"].decode().encode("utf-16")))


@pytest.mark.parametrize(
    "data",
    [
        *(b"", b"\x08\x01\x0f\x01", b"\x08\x07\n", b"\x08\x03\x3a\x0a\x12\x02", b"\x0a\x20a long string, cut"),
        b"\x08\x01" + codec.encode_field(9, codec.LENGTH_DELIMITED, NOISE)[:-100],
        b"\x0a\x06a\r\nb\r\n\x0f",
    ],
    ids=range(7),
)
def test_ordinary_damage_has_no_other_cause(data):
    assert likely_cause(Rope(data)) is None
