"""Runs Google's protoc in a child process, because a bad file can crash it.

Starting the child costs far more than a small run, so one child serves many: it reads a JSON list of arguments
from each line of its input, and answers with a line that holds the exit status.
"""

import contextlib
import json
import os
import queue
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Final

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet

from protoloupe import progress
from protoloupe.errors import SchemaError

ACTIVITY: Final = "Compiling schemas"
_SERVE: Final = "--serve"
_READY: Final = b"ready"


class Refused(Exception):
    """protoc found errors. `lines` are its words."""

    def __init__(self, lines: list[str]) -> None:
        super().__init__(*lines)
        self.lines = lines


class Protoc:
    """Compiles files under a scratch folder, which is the only import root. Close it when done."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._log = folder / "errors.txt"
        self._child: subprocess.Popen[bytes] | None = None
        self._answers: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def compile(self, names: Sequence[str], done: int = 0, total: int = 0) -> list[FileDescriptorProto]:
        """The descriptors of these files alone, with comments. `done` and `total` are passed on as progress."""
        requests = (self._child or self._start()).stdin
        assert requests is not None
        logged = self._log.stat().st_size
        arguments = ["-I.", "-oout.binpb", "--include_source_info", "--retain_options", *(f"./{n}" for n in names)]
        with contextlib.suppress(OSError):  # a child that has died shows below, as an empty answer
            requests.write(json.dumps(arguments).encode() + b"\n")
            requests.flush()
        answer = self._wait(done, total)
        if answer == b"0":
            return list(FileDescriptorSet.FromString((self._folder / "out.binpb").read_bytes()).file)
        if not answer:
            self.close()
            raise Refused(["protoc crashed on this file"])
        raise Refused(self._logged_since(logged))

    def close(self) -> None:
        if child := self._child:
            self._child = None
            child.kill()
            child.wait()
            assert child.stdin is not None
            with contextlib.suppress(OSError):
                child.stdin.close()

    def _start(self) -> "subprocess.Popen[bytes]":
        # A frozen program has no `python -m`. -P keeps modules in the user's working folder from being imported.
        start = ["--run-protoc"] if getattr(sys, "frozen", False) else ["-P", "-m", "protoloupe.schema.load.protoc"]
        with self._log.open("wb") as log:
            self._child = child = subprocess.Popen(
                [sys.executable, *start, _SERVE, str(self._folder)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        self._answers = queue.SimpleQueue()
        threading.Thread(target=_forward, args=(child.stdout, self._answers), daemon=True).start()
        if self._wait(0, 0) != _READY:
            raise SchemaError(f"protoc could not be started: {(self._logged_since(0) or ['no cause was given'])[-1]}")
        return child

    def _wait(self, done: int, total: int) -> bytes:
        while True:
            progress.report(ACTIVITY, done, total)
            with contextlib.suppress(queue.Empty):
                return self._answers.get(timeout=0.01)

    def _logged_since(self, offset: int) -> list[str]:
        with self._log.open("rb") as log:
            log.seek(offset)
            return log.read().decode("utf-8", "replace").splitlines()


def _forward(lines: IO[bytes], answers: "queue.SimpleQueue[bytes]") -> None:
    """A pipe cannot be read with a timeout on every system, but a queue can."""
    with lines:
        for line in lines:
            answers.put(line.strip())
    answers.put(b"")


def run_as_child(argv: Sequence[str]) -> int:
    """What the program does for `--run-protoc`. `argv` is what follows that option."""
    from grpc_tools import protoc

    if len(argv) != 2 or argv[0] != _SERVE:
        return int(protoc.main(["protoc", *argv]))
    os.chdir(argv[1])
    os.write(1, _READY + b"\n")  # by number: a windowed program has no sys.stdout
    with open(0, "rb", closefd=False) as requests:
        for request in requests:
            os.write(1, b"%d\n" % protoc.main(["protoc", *json.loads(request)]))
    return 0


if __name__ == "__main__":
    sys.exit(run_as_child(sys.argv[1:]))
