"""Messages behind a header, before padding, or among others in a text."""

import base64
import gzip
import uuid
import zlib
from pathlib import Path

import pytest

MESSAGE = b"\x0a\x03Ada\x10\x96\x01"
LOG = b"a req=CgNBZGE= b\nc resp=%s d\ne hex=0803120362616d\n" % base64.b64encode(gzip.compress(MESSAGE))


def test_several_messages_in_a_text_are_listed_and_each_can_be_chosen(cli):
    status, out, err = cli("get", LOG, "1")
    assert (status, out) == (0, "Ada\n")
    assert "--container excerpt:2,gzip reads 28 bytes as base64 at line 2, column 8, after resp" in err
    assert "excerpt:3  7 bytes as hex at line 3, column 7" in cli("identify", LOG, "--parts").out
    assert cli("get", LOG, "2", "--container", "excerpt:2,gzip") == (0, "150\n", "")
    assert cli("set", LOG, "2", "x", "--container", "excerpt:3", "--in-place") == (0, "", "")
    assert Path("in.pb").read_bytes() == LOG.replace(b"0803120362616d", b"0803120178")
    assert "the last in the text is excerpt:3" in cli("get", LOG, "1", "--container", "excerpt:4").err


def test_the_users_type_picks_among_messages_and_outweighs_a_name_of_the_envelope(cli):
    Path("a.proto").write_text('syntax = "proto3"; message Status { int32 code = 1; string text = 2; }')
    assert cli("get", LOG, "text", "-s", "a.proto", "-t", "Status").out == "bam\n"
    _, out, err = cli("get", b'{"code": 0, "detail": "CAMSA2JhZA=="}', "code", "-s", "a.proto")
    assert (out, "also reads as json" in err) == ("3\n", True)


def test_several_messages_in_a_url(cli):
    url = b"https://x/?a=CgNBZGE%3D&n=5&b=CAMSA2JhZA"
    assert "--container url:b,base64 reads parameter b" in cli("show", url).err
    assert cli("get", url, "2", "--container", "url:b,base64").out == "bad\n"


def test_the_magic_of_kubernetes_is_kept(cli):
    assert "Kubernetes" in cli("identify", b"k8s\0" + MESSAGE).out
    assert cli("set", "in.pb", "2", "1", "--raw", "-o", "-").out == "k8s\0\n\3Ada\x10\1"


@pytest.mark.parametrize("header", [b"SAVE", b"\xca\xfe\1", b"\1", b"MYFMT\0\0\1\2\3\4\5", b"\x08\x01\xff"])
@pytest.mark.parametrize(("content", "inner"), [(MESSAGE, ""), (zlib.compress(MESSAGE), ",zlib")])
def test_another_header_gets_a_hint_that_works(cli, header, content, inner):
    containers = f"slice:{len(header)}{inner}"
    assert f"--container {containers} reads it" in cli("show", header + content).err
    assert cli("get", "in.pb", "1", "--container", containers).out == "Ada\n"


def test_a_stream_that_is_cut_off_gets_no_hint_of_a_header(cli):
    report = cli("check", b"\n".join([b"\x08" + MESSAGE] * 3)).out
    assert ("cut off" in report, "slice" in report) == (True, False)


@pytest.mark.parametrize("message", [MESSAGE, b"\x0a\x03Ada"])
def test_zero_padding_is_named_and_kept(cli, message):
    assert "zero padding of 56 bytes" in cli("check", message + bytes(56)).out
    assert cli("set", "in.pb", "1", "Bob", "--in-place").status == 0
    assert Path("in.pb").read_bytes() == message.replace(b"Ada", b"Bob") + bytes(56)


@pytest.mark.parametrize(
    ("payload", "guessed"),
    [
        ("café au lait".encode("latin-1"), "bytes?"),
        ("Müller".encode("latin-1"), "bytes?"),
        (uuid.UUID("3f2a9c1e-7b54-4d21-a63e-5c90187f4211").bytes, "bytes?"),
        (uuid.UUID("3f2a9c1e-7b54-4d21-a63e-5c90187f4211").bytes_le, "bytes?"),
        (b"\x07\x09\x96\x01\xac\x02", "packed"),
        (b"\xef\x47" * 8, "packed"),
    ],
)
def test_text_and_ids_are_not_taken_for_packed_numbers(cli, payload, guessed):
    assert guessed in cli("show", b"\x0a%c" % len(payload) + payload).out
