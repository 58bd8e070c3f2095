import json

import pytest

from protoloupe.cli.main import main
from tests.support import KITCHEN_PROTOS, oracle_class

UNKNOWN_FIELD = b"\xf8\x7f\x01"


@pytest.fixture
def convert(tmp_path):
    def run(data, *options):
        (tmp_path / "in").write_bytes(data)
        files = [str(tmp_path / "in"), "-s", str(KITCHEN_PROTOS), "-t", "kitchen.Three", "--container", "none"]
        return main(["convert", *files, *options])

    return run


def test_json_options(convert, capsys):
    data = oracle_class("kitchen.Three")(display_name="a", mood="CALM").SerializeToString()
    assert convert(data, "--to", "json", "--proto-names", "--defaults", "--enum-numbers") == 0
    written = json.loads(capsys.readouterr().out)
    assert (written["display_name"], written["mood"], written["deltas"]) == ("a", 1, [])
    assert convert(data, "--to", "text", "--defaults") != 0
    assert "need --to json" in capsys.readouterr().err


def test_unknown_fields_by_number(convert, capsys):
    assert convert(UNKNOWN_FIELD, "--to", "text", "--unknown") == 0
    assert capsys.readouterr().out == "2047: 1\n"


def test_a_loss_at_the_end_of_a_large_message_leaves_no_output(convert, capsys, tmp_path):
    data = oracle_class("kitchen.Three")(deltas=range(100_000)).SerializeToString() + UNKNOWN_FIELD
    (tmp_path / "out").write_text("old")
    assert convert(data, "--to", "text", "-o", str(tmp_path / "out")) != 0
    assert convert(data, "--to", "text") != 0
    assert (capsys.readouterr().out, (tmp_path / "out").read_text()) == ("", "old")
    assert not list(tmp_path.glob(".protoloupe-*"))
