"""Every command gives the status, the output and the files that the first release gave."""

import json

import pytest

from tests.released.cases import COMMANDS, RECORDED, outcome

RESULTS = json.loads(RECORDED.read_text("utf-8"))


@pytest.mark.parametrize("command", COMMANDS)
def test_as_released(command):
    assert outcome(command) == RESULTS[command]


def test_no_recorded_command_is_left_out():
    assert set(RESULTS) == set(COMMANDS)
