import sys

import pytest

from protoloupe.document.document import Document, Options
from protoloupe.schema.registry import Registry
from tests.fuzz import window, window_files

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the driver ends its launches as a process group")


def test_a_short_random_run_is_clean():
    steps, failure = window.run_window(seed=1, steps=120)
    assert not failure, "\n".join(["seed 1", *steps[-window.STEPS_SHOWN :], failure])
    assert any(step.startswith("second launch") for step in steps)


@pytest.mark.parametrize(
    ("name", "layer"),
    [
        ("orders.db", "sqlite"),
        ("orders", "folder"),
        ("orders.zip", "zip"),
        ("calls.har", "har"),
        ("calls.pcapng", "pcap"),
    ],
)
def test_the_random_users_documents_are_what_they_stand_for(tmp_path, name, layer):
    document = Document.open(window_files.built(tmp_path, name), Options(Registry()))
    assert document.layers[0].partition(":")[0] == layer
