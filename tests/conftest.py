import io
import os
import sys
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

settings.register_profile("ci", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
settings.register_profile(
    "long", settings.get_profile("ci"), derandomize=False, max_examples=int(os.environ.get("EXAMPLES", 2000))
)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "ci"))
if "HYPOTHESIS_PROFILE" not in os.environ:
    # Hypothesis draws on the constants of all imported modules, so examples would depend on the order of the tests.
    providers._get_local_constants = lambda: providers._local_constants


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    """No test reads or writes the user's own settings, cache or journals."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("PROTOLOUPE_HOME", str(home))
    return home


@pytest.fixture(params=["one block", "many blocks"])
def any_window(request, monkeypatch):
    """With a window of a few bytes, small inputs take the paths that gigabytes do."""
    if request.param == "many blocks":
        for module in ("buffer", "block_index", "scanners"):
            monkeypatch.setattr(f"protoloupe.index.{module}.WINDOW", 12)
        monkeypatch.setattr("protoloupe.index.kernel_walk._READ_SIZE", 48)


@pytest.fixture(params=["small", "medium", "large"])
def size(request):
    """Has files treated as each class of size in turn."""
    from tests.safety.files import treated_as

    with treated_as(request.param):
        yield request.param


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsysbinary, tmp_path, monkeypatch):
    """Run a command in a scratch folder. Bytes among the arguments become the file `in.pb`."""
    from protoloupe.cli.main import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin=b""):
        for argument in arguments:
            if isinstance(argument, bytes):
                (tmp_path / "in.pb").write_bytes(argument)
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        try:
            status = main(["in.pb" if isinstance(each, bytes) else str(each) for each in arguments])
        except SystemExit as stop:
            status = stop.code
        out, err = capsysbinary.readouterr()
        return Outcome(status, out.decode("utf-8", "surrogateescape"), err.decode())

    return run
