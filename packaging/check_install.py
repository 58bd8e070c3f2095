"""Usage: python check_install.py PROGRAM compiled|pure-Python

Uses an installed Protoloupe from an empty folder with nothing on the PATH. It needs only the standard library, and
the bytes that it expects are spelled out here.
"""

import os
import re
import sqlite3
import struct
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

SCHEMA = """syntax = "proto3";
package shop;
import "google/protobuf/timestamp.proto";
import "google/type/money.proto";
message Order { string item = 1; google.type.Money price = 2; google.protobuf.Timestamp placed = 3; }
"""
WITH_SCHEMA = ["-s", "shop.proto", "-t", "Order"]
SAMPLE_MODEL = Path(__file__).absolute().parents[1] / "resources" / "samples" / "classifier.onnx"
PATIENCE = 60


class Installed:
    def __init__(self, program: str, folder: Path) -> None:
        self.program, self.folder = program, folder
        self.environment = {
            "PATH": str(folder),
            "HOME": str(folder),
            "PROTOLOUPE_HOME": str(folder / "home"),
            "XDG_RUNTIME_DIR": str(folder),
            "QT_QPA_PLATFORM": "offscreen",
            "LANG": "C.UTF-8",
        }

    def start(self, *words: str) -> subprocess.Popen[str]:
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([self.program, *words], cwd=self.folder, env=self.environment, text=True, **streams)

    def run(self, *words: str) -> str:
        process = self.start(*words)
        try:
            output, errors = process.communicate(timeout=PATIENCE)
        finally:
            process.kill()
        expect(process.returncode == 0, f"{' '.join(words)} succeeds\n{errors}")
        return output

    def remembers(self, name: str) -> bool:
        """A file that the window has opened is among the recent ones in its settings."""
        return any(name.encode() in path.read_bytes() for path in self.folder.glob("home/config/*.json"))


def expect(holds: object, claim: str) -> None:
    if not holds:
        sys.exit(f"not true of the installed program: {claim}")


def check_commands(installed: Installed) -> None:
    commands = re.findall(r"^  ([a-z]+)  ", installed.run("--help"), re.MULTILINE)
    expect("show" in commands, "--help lists the commands")
    for command in commands:
        installed.run(command, "--help")
    installed.run("desktop")
    expect((installed.folder / ".local/share/applications/protoloupe.desktop").exists(), "it has a desktop entry")


def check_edits(installed: Installed) -> None:
    model, order = installed.folder / "model.onnx", installed.folder / "order.binpb"
    model.write_bytes(b"\x08\x88\x00\x12\x03old")  # with a padded varint, which a save keeps
    installed.run("set", model.name, "producer_name", "newer", "-t", "onnx.ModelProto", "--in-place")
    expect(model.read_bytes() == b"\x08\x88\x00\x12\x05newer", "it edits a file with a bundled schema")
    (installed.folder / "shop.proto").write_text(SCHEMA, "utf-8")
    order.write_bytes(b"\x0a\x03tea\x12\x02\x10\x04")
    installed.run("set", order.name, "price.units", "5", *WITH_SCHEMA, "--in-place")
    expect(order.read_bytes() == b"\x0a\x03tea\x12\x02\x10\x05", "it edits a file with a user's .proto")
    (installed.folder / "stream").write_bytes(b"\x02\x08\x01\x02\x08\x02")
    total = installed.run("query", "stream", "SELECT sum(f1) AS n FROM records", "--raw", "--container", "delimited")
    expect(total.split() == ["n", "3"], "it runs a query")
    installed.run("table", "stream", "--raw", "--container", "delimited", "-o", "rows.parquet")
    expect((installed.folder / "rows.parquet").read_bytes().startswith(b"PAR1"), "it writes Parquet")


def check_model(installed: Installed) -> None:
    installed.run("model", str(SAMPLE_MODEL), "--draw", "graph.svg")
    expect("Gemm" in (installed.folder / "graph.svg").read_text("utf-8"), "it draws a model's graph")


def check_sources(installed: Installed) -> None:
    """A cell of a database, compressed with Snappy: each needs a library that is imported only on first use."""
    with closing(sqlite3.connect(installed.folder / "app.db")) as database:
        database.executescript("CREATE TABLE t(b); INSERT INTO t VALUES (X'0204082a')")
    value = installed.run("get", "app.db", "[0].1", "--raw", "--container", "sqlite:t.b,snappy")
    expect(value.strip() == "42", "it reads a compressed cell of a database")


def capture() -> bytes:
    """A pcap file of raw IP, with one packet: the start of an HTTP/2 connection, and a gRPC request."""

    def frame(kind: int, flags: int, stream: int, payload: bytes) -> bytes:
        return struct.pack(">IBI", len(payload) << 8 | kind, flags, stream) + payload

    headers = b"\x83\x86\x44\x0e/shop.Till/Buy\x5f\x10application/grpc"  # POST, http, the path and the content type
    sent = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(4, 0, 0, b"") + frame(1, 4, 1, headers)
    sent += frame(0, 1, 1, b"\0\0\0\0\x05\x0a\x03tea")
    tcp = struct.pack(">HHIIBBHHH", 50000, 50051, 1, 1, 0x50, 0x18, 65535, 0, 0) + sent
    packet = struct.pack(">BBHIBBHII", 0x45, 0, 20 + len(tcp), 0, 64, 6, 0, 1, 2) + tcp
    return struct.pack("<IHHIIIIIIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 101, 0, 0, len(packet), len(packet)) + packet


def recording() -> bytes:
    """An MCAP file with one message, in a chunk of Zstandard."""

    def record(opcode: int, content: bytes) -> bytes:
        return struct.pack("<BQ", opcode, len(content)) + content

    def text(value: bytes) -> bytes:
        return struct.pack("<I", len(value)) + value

    channel = record(4, struct.pack("<HH", 1, 0) + text(b"/orders") + text(b"protobuf") + text(b""))
    records = channel + record(5, struct.pack("<HIQQ", 1, 0, 0, 0) + b"\x0a\x03tea")
    packed = b"\x28\xb5\x2f\xfd\x20" + bytes([len(records)]) + (len(records) << 3 | 1).to_bytes(3, "little") + records
    chunk = struct.pack("<QQQI", 0, 0, len(records), 0) + text(b"zstd") + struct.pack("<Q", len(packed)) + packed
    magic = b"\x89MCAP0\r\n"
    return magic + record(1, bytes(8)) + record(6, chunk) + record(15, bytes(4)) + record(2, bytes(20)) + magic


def check_recordings(installed: Installed) -> None:
    for name, data in ("call.pcap", capture()), ("robot.mcap", recording()):
        (installed.folder / name).write_bytes(data)
        expect(installed.run("get", name, "[0].1", "--raw").strip() == "tea", f"it reads {name}")


def check_window(installed: Installed) -> None:
    window = installed.start("model.onnx", "-t", "onnx.ModelProto")

    def wait_until(holds, claim: str) -> None:
        deadline = time.monotonic() + PATIENCE
        while not holds():
            expect(window.poll() is None and time.monotonic() < deadline, claim)
            time.sleep(0.1)

    try:
        wait_until(lambda: installed.remembers("model.onnx"), "the window opens a file")
        wait_until(lambda: any(installed.folder.glob("protoloupe-*")), "the window waits for later launches")
        installed.run("order.binpb", *WITH_SCHEMA)
        wait_until(lambda: installed.remembers("order.binpb"), "the window opens the file of a second launch")
    finally:
        window.kill()
        errors = window.communicate()[1]
        print(errors, end="", file=sys.stderr)
    expect("Traceback" not in errors, "the window runs without errors")


def main(program: str, kernel: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        installed = Installed(os.path.abspath(program), Path(folder))
        version = installed.run("--version").strip()
        expect(f"({kernel} kernel" in version, f"it has the {kernel} kernel; it says {version}")
        check_commands(installed)
        check_edits(installed)
        check_model(installed)
        check_sources(installed)
        check_recordings(installed)
        check_window(installed)
    print(f"{version}: opens, edits, saves, queries and draws")


if __name__ == "__main__":
    main(*sys.argv[1:])
