"""What every registered layer promises: wrap, detect, unwrap, write back an edit, unwrap again."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from protoloupe.containers import registry
from protoloupe.containers.framings.frames import frames
from protoloupe.containers.protocols import Context, Frame, Framing
from protoloupe.containers.stack import open_stack, wrap_message
from protoloupe.detection.identify import identify
from protoloupe.errors import ProtoloupeError
from protoloupe.schema.registry import Registry
from protoloupe.storage.rope import Rope
from tests.support import oracle_class

WRITABLE = [each for each in registry.CONTAINERS if each.kind is not registry.Kind.SOURCE]
NAMES = [container.name for container in WRITABLE if container.name != "lines"]  # needs a second layer


def message(name):
    three = oracle_class("kitchen.Three")
    return three(id=150, display_name=name, ratio=0.5, child=three(id=2, tags=["a", "b"])).SerializeToString()


@pytest.fixture(scope="module")
def context():
    return Context(Registry(), oracle_class("kitchen.Three").DESCRIPTOR)


def wrapped(name, context):
    """The outer bytes and their layer."""
    content = Rope(message("before"))
    if name == "excerpt":
        return Rope(b"INFO sent body=") + wrap_message(content, ["base64"], context) + Rope(b" in 3 ms"), name
    if name == "slice":
        return Rope(b"SAVE") + content + Rope(b"\xff\xff"), "slice:4:-2"
    one = wrap_message(content, [name], context)
    return (one + one if isinstance(registry.find(name)[0], Framing) else one), name


def opened_record(data, frame, context):
    payload = data.slice(frame.payload_start, frame.payload_end)
    if frame.wrapper:
        unwrapped = frame.wrapper.unwrap(payload, context)
        return unwrapped.data, unwrapped.repack
    return payload, lambda edited: edited


def messages_in(outer, layer, context):
    stack = open_stack(outer, [layer], context)
    assert not stack.problems
    if not stack.framing:
        return [stack.content.read()]
    start, found = 0, []
    for frame in frames(stack.framing, outer):
        assert isinstance(frame, Frame)
        assert stack.framing.verify(outer, start, frame) is None
        found.append(opened_record(outer, frame, context)[0].read())
        start = frame.end
    return found


@pytest.mark.parametrize("name", [name for name in NAMES if name != "slice"])
def test_a_new_layer_is_detected(name, context):
    assert identify(wrapped(name, context)[0], context).stack.layers == (name,)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("new_name", ["x", "é" * 200])
def test_an_edit_is_written_back(name, new_name, context):
    outer, layer = wrapped(name, context)
    before = messages_in(outer, layer, context)
    assert set(before) == {message("before")}
    stack = open_stack(outer, [layer], context)
    edited = Rope(message(new_name))
    if stack.framing:
        frame = stack.framing.read_frame(outer, 0, outer.size)
        payload = opened_record(outer, frame, context)[1](edited)
        old_head, old_tail = outer.read(0, frame.payload_start), outer.read(frame.payload_end, frame.end)
        head, tail = stack.framing.envelope(payload, old_head, old_tail)
        saved = outer.replace(0, frame.end, Rope(head) + payload + Rope(tail))
    else:
        saved = stack.pack(stack.data.replace(stack.margins[0], stack.data.size - stack.margins[1], edited))
        assert saved.read() == stack.opened[0].repack(edited).read()
    assert messages_in(saved, layer, context) == [edited.read(), *before[1:]]


@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=40)
@given(st.data())
def test_damage_gives_a_result_or_an_error_for_the_user(name, context, draw):
    outer, layer = wrapped(name, context)
    damaged = bytearray(outer.read())
    for _ in range(draw.draw(st.integers(0, 3))):
        damaged[draw.draw(st.integers(0, len(damaged) - 1))] = draw.draw(st.integers(0, 255))
    data = Rope(bytes(damaged[: len(damaged) - draw.draw(st.integers(0, len(damaged)))]))
    assert all(0 <= each.container.score(data) <= 1 for each in registry.CONTAINERS)  # detection would hide a fault
    for layers in ([layer], None):
        try:
            stack = identify(data, context, layers=layers).stack
            for frame in frames(stack.framing, stack.content) if stack.framing else ():
                assert frame.end <= stack.content.size if isinstance(frame, Frame) else frame.message
            if stack.transforms and stack.text is None:
                assert open_stack(stack.pack(Rope(message("x"))), stack.layers, context).data.size
        except ProtoloupeError as error:
            assert str(error)
