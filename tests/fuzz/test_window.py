import sys

import pytest

from tests.fuzz import window

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the driver ends its launches as a process group")


def test_a_short_random_run_is_clean():
    steps, failure = window.run_window(seed=1, steps=250)
    assert not failure, "\n".join(["seed 1", *steps[-window.STEPS_SHOWN :], failure])
    assert any(step.startswith("second launch") for step in steps)
