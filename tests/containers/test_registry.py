"""A container needs only its class and its entry in the registry."""

import subprocess
import sys

import pytest

from protoloupe import progress
from protoloupe.containers import registry
from protoloupe.containers.protocols import Context
from protoloupe.containers.stack import wrap_message
from protoloupe.containers.traits import ContainerKind, ContainerTraits
from protoloupe.detection.identify import detect_field_layers, identify
from protoloupe.schema.registry import Registry
from protoloupe.storage.rope import Rope
from tests.containers import new_containers
from tests.support import oracle_class

THREE = oracle_class("kitchen.Three")
MESSAGE = THREE(id=150, display_name="name", ratio=0.5, child=THREE(id=2, tags=["a", "b"])).SerializeToString()
CONTEXT = Context(Registry(), THREE.DESCRIPTOR)


def written(*layers, count=1):
    return sum([wrap_message(Rope(MESSAGE), layers, CONTEXT)] * count, Rope())


@pytest.fixture
def register(monkeypatch):
    return lambda traits: monkeypatch.setattr(registry, "CONTAINERS", [traits, *registry.CONTAINERS])


def test_a_new_container_is_detected_around_a_file(register):
    register(new_containers.FLIPPED)
    stack = identify(written("flipped"), CONTEXT).stack
    assert (stack.layers, stack.content.read()) == (("flipped",), MESSAGE)


@pytest.mark.parametrize("outer", [("delimited",), ("u32le",), ("tfrecord",), ("lines", "base64")], ids=",".join)
@pytest.mark.parametrize("layer", ["flipped", "zstd", "zlib", "confluent"])
def test_a_container_is_detected_around_each_record(register, outer, layer):
    register(new_containers.FLIPPED)
    assert identify(written(*outer, layer, count=3), CONTEXT).stack.layers == (*outer, layer)


def test_a_new_container_is_detected_inside_a_field(register):
    register(new_containers.FLIPPED)
    assert detect_field_layers(written("flipped"), CONTEXT) == ("flipped",)
    assert detect_field_layers(written("base64", "flipped"), CONTEXT) == ("base64", "flipped")


def test_a_new_framing_needs_two_methods(register):
    register(new_containers.U24)
    assert identify(written("u24", count=3), CONTEXT).stack.layers == ("u24",)


def test_a_container_that_fails_while_scoring_is_skipped(register):
    register(ContainerTraits("faulty", ContainerKind.COMPRESSION, "", f"{new_containers.__name__}:Faulty"))
    assert identify(written("delimited", "gzip", count=3), CONTEXT).stack.layers == ("delimited", "gzip")


def test_cancelling_stops_a_score():
    def cancel(activity, done, total):
        raise progress.Interrupted

    long_line = Rope(b"CJYB" * 200 + b"\n")
    with progress.watching(cancel), pytest.raises(progress.Interrupted):
        registry.traits_of("lines").score(long_line + long_line)


def test_a_container_is_imported_only_when_its_signature_fits():
    script = """
import sys
from protoloupe.containers import registry
from protoloupe.storage.rope import Rope
for data in (b"plain", b"PK\\3\\4"):
    registry.traits_of("zip").score(Rope(data))
    print("protoloupe.containers.zip" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["False", "True"]
