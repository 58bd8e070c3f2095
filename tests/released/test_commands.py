"""Every command gives the status, the output and the files that the first release gave."""

import json
import re

import pytest

from tests.released.cases import COMMANDS, RECORDED, outcome

RESULTS = json.loads(RECORDED.read_text("utf-8"))


def without_runners_up(result, command):
    """Which other types come near the best one depends on which formats are bundled."""
    if not command.startswith("identify"):
        return result
    output = re.sub(r'(?<=\}), \{"type": "[\w.]+", "score": [\d.]+\}', "", result["output"])
    return result | {"output": re.sub(r"(?m)(^  \d\.\d\d  .*\n)(?:  \d\.\d\d  .*\n)+", r"\1", output)}


@pytest.mark.parametrize("command", COMMANDS)
def test_as_released(command):
    assert without_runners_up(outcome(command), command) == without_runners_up(RESULTS[command], command)


def test_no_recorded_command_is_left_out():
    assert set(RESULTS) == set(COMMANDS)
