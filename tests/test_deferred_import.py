import sys

from protoloupe.deferred_import import defer


def test_a_deferred_module_runs_only_once_it_is_used(tmp_path, monkeypatch, capsys):
    (tmp_path / "put_off.py").write_text("print('running')\nANSWER = 42\n")
    monkeypatch.syspath_prepend(tmp_path)
    defer("put_off")
    try:
        import put_off

        assert capsys.readouterr().out == ""
        assert (put_off.ANSWER, put_off.ANSWER) == (42, 42)
        assert capsys.readouterr().out == "running\n"
    finally:
        del sys.modules["put_off"]
