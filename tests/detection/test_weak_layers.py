"""A layer with a weak signature takes no other data, and costs an ordinary file no import."""

import json
import subprocess
import sys

from tests.detection import weak_layers
from tests.support import SHARED, corpus, needs_shared


def test_other_data_is_not_captured():
    assert weak_layers.captured(range(60)) == []


def test_nearly_all_that_is_in_a_weak_layer_is_found():
    assert len(weak_layers.missed(range(20))) <= 4  # of 160; a message of a few bytes proves little


@needs_shared
def test_no_outside_file_is_captured():
    paths = {SHARED / "corpus" / entry["file"]: "" for entry in corpus()}
    for entry in json.loads((SHARED / "wild" / "manifest.json").read_text("utf-8")):
        paths[SHARED / "wild" / entry["file"]] = entry["wrapper"].lower()
    for path, described in paths.items():
        if path.stat().st_size < 50_000:
            layers = weak_layers.WEAK.intersection(weak_layers.layers_of(path.read_bytes()))
            assert all(layer in described for layer in layers), path


def test_an_ordinary_file_imports_none_of_them():
    script = r"""
import base64, gzip, sys
import protoloupe
message = b"\x0a\x03Ada\x10\x96\x01"
stream = (b"\x08" + message) * 3
for data in (message, stream, gzip.compress(message), message.hex().encode(), base64.encodebytes(message * 30)):
    protoloupe.from_bytes(data)
print([name for name in sys.modules if name.endswith(("cramjam", "lz4", ".xz", ".bzip2", ".url", ".excerpt"))])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
