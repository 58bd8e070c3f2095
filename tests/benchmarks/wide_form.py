"""Drive the window on messages with 300 fields, all set, and print the milliseconds of each step as JSON."""

import json
import statistics
import tempfile
import time
from pathlib import Path

from PySide6.QtWidgets import QApplication

from protoloupe.document.document import Options
from protoloupe.schema.registry import Registry
from protoloupe.ui import app
from protoloupe.wire import codec

REPEATS = 15
KINDS = [
    ("int32", codec.VARINT, b"\x05"),
    ("string", codec.LENGTH_DELIMITED, b"abc"),
    ("Wide", codec.LENGTH_DELIMITED, b""),
]
FIELDS = [(number, *KINDS[number % len(KINDS)]) for number in range(1, 301)]


def until(is_done):
    while application.processEvents() or not is_done():
        time.sleep(0.0005)
    application.processEvents()


def is_shown():
    return not session.is_editing and not session.reads.is_running("selection", "details", "form")


def median_ms(step):
    times = []
    for index in range(REPEATS):
        until(lambda: not workspace.running_jobs)
        start = time.perf_counter()
        step(index)
        until(is_shown)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def commit(index):
    session.edit("Set", lambda document: document.set(f"{session.selection.path}.f3", str(10 + index)))


application = QApplication([])
with tempfile.TemporaryDirectory() as folder:
    schema, data = Path(folder, "wide.proto"), Path(folder, "wide.pb")
    declared = "".join(f"{kind} f{number} = {number};" for number, kind, _, _ in FIELDS)
    schema.write_text(
        f'syntax = "proto3"; message Wide {{{declared}}} message All {{repeated Wide wide = 1;}}', "utf-8"
    )
    message = b"".join(codec.encode_field(number, wire_type, payload) for number, _, wire_type, payload in FIELDS)
    data.write_bytes(codec.encode_field(1, codec.LENGTH_DELIMITED, message) * 50)
    window = app.start([data], Options(Registry.load([schema]), "All"))
    workspace = window.workspace
    until(lambda: workspace.tab and workspace.tab.inspector)
    session = workspace.session
    going = median_ms(lambda index: session.select(f"wide[{index}]"))
    print(json.dumps({"go to a path": going, "commit an edit": median_ms(commit)}))
    workspace.close()
