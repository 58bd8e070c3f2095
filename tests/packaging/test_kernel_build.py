"""CI runs the core's tests on both builds of the kernel, and says through EXPECTED_KERNEL which one it means."""

import os
import tomllib
from importlib.machinery import EXTENSION_SUFFIXES

from protoloupe.version import describe_version
from protoloupe.wire import kernel
from tests.support import PROJECT


def test_the_kernel_is_the_build_that_was_meant_and_says_so():
    loaded = "compiled" if kernel.__file__.endswith(tuple(EXTENSION_SUFFIXES)) else "pure-Python"
    assert loaded == os.environ.get("EXPECTED_KERNEL", loaded)
    assert f"({loaded} kernel" in describe_version()


def test_every_kernel_is_listed_for_compiling():
    modules = tomllib.loads((PROJECT / "pyproject.toml").read_text())["tool"]["setuptools"]["ext-modules"]
    listed = {PROJECT / source for module in modules for source in module["sources"]}
    typed = {path.with_suffix(".py") for path in (PROJECT / "app").rglob("*.pxd")}
    assert listed == {path for path in typed if path.exists()} == set((PROJECT / "app").rglob("*kernel.py"))
