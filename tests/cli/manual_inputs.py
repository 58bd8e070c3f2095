"""The files in the manual's examples. `python -m tests.cli.manual_inputs DIR` writes them, to try by hand."""

import base64
import gzip
import json
import shutil
import sqlite3
import struct
import sys
from contextlib import closing
from pathlib import Path

import google_crc32c

from protoloupe.wire import codec
from tests.containers.sources import recordings
from tests.support import PROJECT, bundled_message

SCHEMAS = {
    "greet.proto": """package greet;
        message HelloRequest { string name = 1; }
        message HelloReply { string message = 1; }
        service Greeter { rpc SayHello(HelloRequest) returns (HelloReply); }""",
    "gateway.proto": "message Gateway { string name = 1; uint32 port = 2; uint32 retries = 3; }",
    "users.proto": """message Users { repeated User user = 1; }
        message User { string name = 1; string email = 2; bytes backup = 3; string token = 4; }""",
}
GATEWAY = """# proto-file: gateway.proto
# proto-message: Gateway

name: "storefront"
port: 8443  # behind the load balancer
retries: 3
"""
EMAILS = {"Ada": "ada@example.com", "Alan": "alan@example.com"}


def fields(*values):
    """A message whose fields 1, 2, ... are these integers, texts and bytes."""
    parts = []
    for number, value in enumerate(values, 1):
        if isinstance(value, int):
            parts += [bytes([number << 3]), codec.encode_varint(value)]
        elif data := value.encode() if isinstance(value, str) else value:
            parts += [bytes([number << 3 | 2]), codec.encode_varint(len(data)), data]
    return b"".join(parts)


def write_calls(path):
    talk = recordings.Http2Talk().call(recordings.text("Ada"), [recordings.text("Hello, Ada")])
    talk.call(recordings.text("Alna"), [], {"grpc-status": "5", "grpc-message": "no user is called Alna"})
    path.write_bytes(recordings.capture(recordings.segments(talk.turns)))


def write_notes(path):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE notes (id INTEGER PRIMARY KEY, body BLOB)")
        for serial, title in enumerate(["Buy milk", "Call the bank", "Water the plants"]):
            body = gzip.compress(fields(title, 1_772_366_400 + serial * 86_400, fields("home", serial)), mtime=0)
            database.execute("INSERT INTO notes (body) VALUES (?)", [body])


def write_shards(folder):
    def checked(data):
        crc = google_crc32c.value(data)
        return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)

    def record(serial):
        text = "" if serial % 5 == 0 else f"review {serial}"
        example = bundled_message(
            "tensorflow.Example",
            f"""features {{ feature {{ key: "label" value {{ int64_list {{ value: {serial % 2} }} }} }}
                            feature {{ key: "text" value {{ bytes_list {{ value: "{text}" }} }} }} }}""",
        ).SerializeToString(deterministic=True)
        return checked(struct.pack("<Q", len(example))) + checked(example)

    folder.mkdir()
    for shard in range(2):
        records = b"".join(record(shard * 10 + each) for each in range(10))
        (folder / f"train-{shard}.tfrecord.gz").write_bytes(gzip.compress(records, mtime=0))


def write_users(path):
    """Ada's address is also in a gzipped message, and Alan's in base64 of JSON."""
    ada, alan = EMAILS.items()
    backup = gzip.compress(fields(*ada), mtime=0)
    token = "Bearer " + base64.b64encode(json.dumps({"sub": alan[1]}).encode()).decode()
    path.write_bytes(fields(fields(*ada, backup)) + fields(fields(*alan, b"", token)))


def write_all(folder):
    shutil.copytree(PROJECT / "resources" / "samples", folder, dirs_exist_ok=True)
    for name, text in SCHEMAS.items():
        (folder / name).write_text(f'syntax = "proto3";\n{text}\n')
    (folder / "gateway.txtpb").write_text(GATEWAY)
    (folder / "typo.txtpb").write_text(GATEWAY.replace("retries", "retrys"))
    (folder / "game.sav").write_bytes(b"SAVE\1\0\0\0" + fields("Ada", 12, fields("sword", 3)))
    write_calls(folder / "calls.pcapng")
    write_notes(folder / "notes.db")
    write_shards(folder / "shards")
    write_users(folder / "users.pb")


if __name__ == "__main__":
    write_all(Path(sys.argv[1]))
