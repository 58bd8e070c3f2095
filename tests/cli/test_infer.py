"""`schema --infer` with several files."""

import pytest


@pytest.fixture(autouse=True)
def logs(tmp_path):
    (tmp_path / "logs" / "old").mkdir(parents=True)
    files = {"a.bin": b"\x08\x01", "old/b.bin": b"\x08\x01\x08\x02\x12\x05a b c", ".hidden": b"\x18\x01"}
    for name, data in (files | {"README": b"What these files are, and why.\n"}).items():
        (tmp_path / "logs" / name).write_bytes(data)


@pytest.mark.parametrize(
    "given", [["logs/a.bin", "logs/old/b.bin"], ["logs/old", "--infer", "logs/a.bin"], ["logs"]], ids=" ".join
)
def test_every_file_counts(cli, given):
    status, out, err = cli("schema", "--infer", *given)
    assert status == 0 and "{\n  repeated uint64 field_1 = 1;\n  optional string field_2 = 2;\n}" in out
    assert ("README is left out" in err) == (given == ["logs"])


def test_a_missing_file_or_an_empty_folder_is_an_error(cli, tmp_path):
    (tmp_path / "empty").mkdir()
    for name in ("empty", "missing"):
        status, out, err = cli("schema", "--infer", "logs/a.bin", name)
        assert (status, out) == (2, "") and name in err
