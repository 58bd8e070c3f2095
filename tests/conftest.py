import os

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

settings.register_profile("ci", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
settings.register_profile(
    "long", settings.get_profile("ci"), derandomize=False, max_examples=int(os.environ.get("EXAMPLES", 2000))
)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "ci"))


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
