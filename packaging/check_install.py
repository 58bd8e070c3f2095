"""Usage: python check_install.py PROGRAM compiled|pure-Python

Uses an installed Protoloupe from an empty folder with nothing on the PATH. It needs only the standard library, and
the bytes that it expects are spelled out here.
"""

import os
import re
import sqlite3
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


def check_model(installed: Installed) -> None:
    installed.run("model", str(SAMPLE_MODEL), "--draw", "graph.svg")
    expect("Gemm" in (installed.folder / "graph.svg").read_text("utf-8"), "it draws a model's graph")


def check_sources(installed: Installed) -> None:
    """A cell of a database, compressed with Snappy: each needs a library that is imported only on first use."""
    with closing(sqlite3.connect(installed.folder / "app.db")) as database:
        database.executescript("CREATE TABLE t(b); INSERT INTO t VALUES (X'0204082a')")
    value = installed.run("get", "app.db", "[0].1", "--raw", "--container", "sqlite:t.b,snappy")
    expect(value.strip() == "42", "it reads a compressed cell of a database")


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
        check_window(installed)
    print(f"{version}: opens, edits, saves, queries and draws")


if __name__ == "__main__":
    main(*sys.argv[1:])
