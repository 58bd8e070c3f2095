"""The promises of the core, held against Google's runtime."""

from google.protobuf.message import DecodeError
from hypothesis import example, given, settings
from hypothesis import strategies as st

from protoloupe.editing.validation import find_problems
from protoloupe.errors import EditError
from protoloupe.storage.rope import Rope
from protoloupe.tree import navigation
from protoloupe.tree.list_nodes import FieldList, ListNode, MapNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import DamageNode
from protoloupe.tree.scalar_text import format_key, format_value
from protoloupe.tree.summary import summarise
from tests import kitchen
from tests.kitchen import canonical, document, every_node, oracle_type, rebuilt, saved, typed_encodings


@st.composite
def mangled(draw):
    name, data = draw(typed_encodings())
    data = bytearray(data)
    for _ in range(draw(st.integers(0, 2)) if data else 0):
        data[draw(st.integers(0, len(data) - 1))] = draw(st.integers(0, 255))
    return name, bytes(data[: draw(st.integers(0, len(data)))] if draw(st.booleans()) else data)


any_bytes = mangled() | st.tuples(st.sampled_from(kitchen.TYPES), st.binary(max_size=40))


def parses(name, data):
    try:
        oracle_type(name).FromString(data)
    except DecodeError:
        return False
    return True


def is_damaged(doc):
    return any(problem.is_damage for problem in find_problems(doc.snapshot))


@given(typed_encodings())
def test_values_are_those_that_google_reads(any_window, case):
    name, data = case
    ours = rebuilt(document(data, name).root, oracle_type(name)())
    assert canonical(ours) == canonical(oracle_type(name).FromString(data))


@given(any_bytes)
def test_damage_is_what_google_refuses_and_repair_cures_it(any_window, case):
    name, data = case
    doc = document(data, name)
    assert is_damaged(doc) == (not parses(name, data))
    with doc.forcing_edits():  # the bytes may start like another format
        assert bool(doc.repair()) == (not parses(name, data))
    assert parses(name, saved(doc))
    doc.undo()
    assert doc.snapshot.buffer.data.read() == data


@given(any_bytes, st.booleans(), st.booleans())
@example(("kitchen.Two", bytes.fromhex("6800 6800 6b f8e109 80808080808080808001 ec00")), False, False)
def test_any_bytes_open_save_unchanged_and_belong_to_one_row(tmp_path, any_window, case, is_raw, wire_order):
    name, data = case
    doc = document(data, None if is_raw else name)
    assert sum(row.size for row in doc.root.rows(wire_order)) == len(data)
    for node in every_node(doc.root, wire_order):
        summarise(node)
        again = doc.node(node.path)
        assert (again.size, again.payload.read()) == (node.size, node.payload.read()) or node.entry or is_entry(node)
    for offset in range(len(data)):
        node = navigation.node_at(doc.root, offset, wire_order)
        assert node.parent is not None
        parts = [node.span, *getattr(node, "parts", ())]
        assert any(part.start <= offset < part.end for part in parts)
    doc.write(tmp_path / "out")
    assert (tmp_path / "out").read_bytes() == data


def is_entry(node):
    return node.field and node.field.is_map


@given(any_bytes, st.booleans())
def test_the_trail_of_each_row_leads_to_it(case, is_raw):
    name, data = case
    doc = document(data, None if is_raw else name)
    for node in every_node(doc.root):
        found = doc.root
        for position in navigation.trail(node):
            found = found.rows()[position]
        assert found.path == node.path or not node.span


def _value_for(draw, field):
    if field.enum_type:
        return draw(st.sampled_from([value.number for value in field.enum_type.values]))
    if limits := field.scalar.limits:
        return draw(st.sampled_from([0, 1, 200, limits[0], limits[-1]]))
    choices = {"bool": [False, True], "string": ["", "a", "é" * 70], "bytes": [b"", b"\xff" * 130]}
    return draw(st.sampled_from(choices.get(field.scalar.name, [0.0, -0.0, 1.5, float("inf")])))


def _edit_both(draw, doc, model):
    """One random edit, by path, and the same through Google's API."""
    node, message, prefix = doc.root, model, ""
    while True:
        fields = [f for f in node.layout.declared if not f.message_type or "google" not in f.message_type.full_name]
        present = [field for field in fields if node.child(field).is_present]
        field = draw(st.sampled_from(present if present and draw(st.integers(0, 3)) else fields))
        child, path = node.child(field), prefix + field.name
        if child.is_present and not draw(st.integers(0, 5)):
            doc.delete(path)
            found = kitchen.oracle_field(message, field)
            return message.ClearExtension(found) if found.is_extension else message.ClearField(found.name)
        if isinstance(child, MapNode):
            key, containing_message = _value_for(draw, child.key_field), kitchen.slot(message, field)
            key = draw(st.sampled_from([key, *child.positions]))
            path += f"[{format_key(key)}]"
            if key in containing_message and not draw(st.integers(0, 2)):
                del containing_message[key]
                return doc.delete(path)
            if child.value_field.scalar:
                containing_message[key] = value = _value_for(draw, child.value_field)
                return doc.set(path, format_value(value, child.value_field.scalar))
            message = containing_message[key]
        elif isinstance(child, ListNode):
            items = kitchen.slot(message, field)
            index = draw(st.integers(0, len(items)))
            action = draw(st.sampled_from(["set", "delete", "duplicate", "move"])) if index < len(items) else "add"
            path += "[+]" if action == "add" else f"[{index}]"
            if action == "delete":
                del items[index]
                return doc.delete(path)
            if action == "duplicate":
                items.insert(index, items[index])
                return doc.duplicate(path)
            if action == "move" and index and len(child.counted) == len(child.items):
                items.insert(index - 1, items[index])
                del items[index + 1]
                return doc.move(path, -1)
            if field.scalar:
                value = _value_for(draw, field)
                items.append(value) if action == "add" else items.__setitem__(index, value)
                return doc.set(path, format_value(value, field.scalar))
            message = items.add() if action == "add" else items[index]
        elif field.scalar:
            kitchen.assign(message, field, value := _value_for(draw, field))
            return doc.set(path, format_value(value, field.scalar))
        else:
            message = kitchen.slot(message, field)
        node, prefix = doc.node(path, creating=True), path + "."


@settings(max_examples=max(settings().max_examples, 250))
@given(typed_encodings(), st.data())
def test_google_reads_the_edits_and_undo_restores_the_bytes(any_window, case, data):
    name, original = case
    doc, model = document(original, name), oracle_type(name).FromString(original)
    for _ in range(data.draw(st.integers(1, 4))):
        _edit_both(data.draw, doc, model)
        assert canonical(oracle_type(name).FromString(saved(doc))) == canonical(model)
        assert canonical(rebuilt(doc.root, oracle_type(name)())) == canonical(model)
    edited = saved(doc)
    while doc.undo():
        pass
    assert doc.snapshot.buffer.data.read() == original
    assert not doc.is_modified
    while doc.redo():
        pass
    assert saved(doc) == edited


@given(typed_encodings(), st.data())
def test_a_message_edited_as_text_says_what_the_text_says(case, data):
    from google.protobuf import text_format

    name, original = case
    wanted = oracle_type(name).FromString(data.draw(kitchen.encodings(oracle_type(name).DESCRIPTOR)))
    wanted.DiscardUnknownFields()
    start = oracle_type(name).FromString(original)
    start.DiscardUnknownFields()
    doc = document(start.SerializePartialToString(), name)
    doc.set_message("", text_format.MessageToString(wanted), "text")
    assert canonical(oracle_type(name).FromString(saved(doc))) == canonical(wanted)


@given(any_bytes, st.booleans(), st.data())
def test_inherited_indexes_agree_with_fresh_ones_after_any_change(any_window, case, is_raw, data):
    name, original = case
    name = None if is_raw else name
    doc = document(original, name)

    def outline(each):
        return [(node.path, node.size, summarise(node)) for node in every_node(each.root)]

    for _ in range(3):
        nodes = list(every_node(doc.root))
        if not nodes:
            break
        node, size = data.draw(st.sampled_from(nodes)), doc.snapshot.buffer.data.size
        action = data.draw(st.sampled_from(["overwrite", "delete", "duplicate", "add"]))
        try:
            if action == "overwrite":
                doc.overwrite(
                    "", data.draw(st.integers(0, size - 1)), Rope(data.draw(st.binary(min_size=1, max_size=1)))
                )
            elif action == "add" and isinstance(node, MessageNode) and not node.layout:
                doc.set(f"{node.path}.9[+]:string", "new")
            elif action != "add" or isinstance(node, FieldList):
                getattr(doc, action)(node)
        except EditError:
            assert action == "duplicate" or isinstance(node, DamageNode)
        assert outline(doc) == outline(document(saved(doc), name))
