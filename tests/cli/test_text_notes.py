import pytest

from protoloupe.cli import inputs

AS_CAFFE = "-t", "caffe.NetParameter"
NET = b'name: "n"\nlayer { name: "a" type: "Upsample"\n  upsample_param { scale: 2 } }\n'
LINES = b'{"name": "a"}\n{"name": "b", "extra": 1}\n{"name": "c", "extra": 2}\n'


@pytest.mark.parametrize(
    "command",
    [
        ["show"],
        ["get", "name"],
        ["get", "layer[0].upsample_param"],
        ["find", "scale"],
        ["table"],
        ["sizes"],
        ["identify"],
    ],
)
def test_every_command_warns_of_a_name_that_the_schema_lacks(cli, command):
    err = cli(command[0], NET, *command[1:], *AS_CAFFE).err
    assert err.count("warning: in.pb: line 3: caffe.LayerParameter has no field upsample_param") == 1


@pytest.mark.parametrize("checked_below", [0, 1 << 20])
def test_json_lines_of_any_size_warn_once_for_each_name(cli, monkeypatch, checked_below):
    monkeypatch.setattr(inputs, "_CHECKED_WHOLE_BELOW", checked_below)
    status, _, err = cli("table", LINES, *AS_CAFFE)
    assert (status, err.count("\n")) == (0, 1)
    assert "[1]: caffe.NetParameter has no field extra" in err


@pytest.mark.parametrize("to", ["text", "json", "binary"])
def test_a_field_given_twice_converts_with_a_warning(cli, to):
    status, _, err = cli("convert", b'name: "a"\nname: "b"\n', "--to", to, *AS_CAFFE)
    assert (status, err) == (0, "protoloupe: warning: in.pb: line 2: name is given twice; the last one counts\n")


def test_many_notes_end_in_one_line(cli):
    err = cli("show", NET + "".join(f"unknown{n}: 1\n" for n in range(50)).encode(), *AS_CAFFE).err
    assert err.count("\n") == 6
    assert "`protoloupe check` lists" in err


def test_a_text_of_only_unknown_names_is_not_called_empty(cli):
    assert "is empty" not in cli("show", b"extra: 1\n", *AS_CAFFE).err


def test_a_bad_first_line_does_not_hide_the_type_of_json_lines(cli):
    line = b'{"irVersion": 7, "producerName": "a", "graph": {"name": "g"}}\n'
    status, _, err = cli("convert", b'{"irVersion": NaN}\n' + line * 2, "--to", "text")
    assert status == 2
    assert "[0]: line 1, column 15: expected a value, found NaN" in err
