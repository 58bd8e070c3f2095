import pytest

from tests.safety.files import encoded, family


@pytest.fixture
def path(tmp_path):
    made = tmp_path / "family.pb"
    made.write_bytes(encoded(family("ann", "bob", "cy", id=1)))
    return made
