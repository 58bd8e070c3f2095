"""A text with no schema through its document's life, and against Google's and Python's parsers."""

import json

import pytest
from google.protobuf import text_format
from hypothesis import given, settings
from hypothesis import strategies as st

from protoloupe.analysis.diff import compare, copy_across
from protoloupe.document.convert import convert
from protoloupe.document.document import Document, Options
from protoloupe.document.journal.restore import find_unsaved, restore
from protoloupe.document.journal.writer import Journal
from protoloupe.editing import clipboard
from protoloupe.errors import EditError
from protoloupe.schema.registry import Registry
from protoloupe.storage.rope import Rope
from protoloupe.tree.field_path import Key
from protoloupe.ui.features.diff.sides import surroundings
from tests import kitchen

TEXT = "zork: 1  # one\nblorb: 2\nquux { frob: 3 mode: FAST }\n"


def opened(text, **options):
    return Document(Rope(text.encode()), Options(**options))


def text_of(document):
    return document.to_rope().read().decode()


@pytest.mark.parametrize("is_saved_between", [False, True])
def test_edits_come_back_after_a_crash(tmp_path, is_saved_between):
    (path := tmp_path / "a.pbtxt").write_text(TEXT)
    document = Document.open(path, Options())
    journal = Journal(document)
    document.delete("zork")
    if is_saved_between:
        document.save()
    document.set("blorb", "5"), document.set("quux.mode", "SLOW"), document.set("quux.frob", "7")
    journal.close(discard=False)
    [unsaved] = find_unsaved().documents
    recovered = restore(unsaved.record, Registry())
    unsaved.journal.remove()
    assert text_of(recovered) == text_of(document) == "# one\nblorb: 5\nquux { frob: 7 mode: SLOW }\n"


@pytest.mark.parametrize(("first", "then"), [(None, "kitchen.Three"), ("kitchen.Three", None), (None, None)])
def test_unsaved_edits_outlive_a_change_of_type(first, then):
    document = opened("id: 1\nflag: true\nzork: 2\n", registry=kitchen.registry(), type_name=first, raw=not first)
    document.delete("id")
    document.set("flag" if first else "zork", "0")
    before = text_of(document)
    document.reread(Options(kitchen.registry(), then, raw=not then))
    assert text_of(document) == before
    document.set("flag", "true")
    assert text_of(document) == before.replace("false", "true")


def test_values_cross_between_two_texts_by_name_and_never_by_number():
    old, new = opened(TEXT), opened("zork: 1\nblorb: 2\nquux { mode: SLOW frob: 3 }\n")
    with pytest.raises(EditError, match="does not fit"):
        old.paste("quux", Rope(clipboard.copy(new.node("quux")).to_bytes()))
    [change] = [each for each in compare(old.root, new.root) if str(each.path) == "quux.mode"]
    copy_across(old, change.old, new.root, change.new)
    assert text_of(old) == TEXT.replace("FAST", "SLOW")


def test_compare_shows_where_a_name_is_missing():
    old, new = opened(TEXT), opened(TEXT + "more: 1\n")
    [change] = compare(old.root, new.root)
    assert surroundings(old.snapshot, change.old).rows[-1] == ("more", "(not here)")


def test_a_message_that_is_edited_as_text_takes_new_names():
    document = opened(TEXT)
    document.set_message("quux", "frob: 3 mode: FAST more { on: true }", "text")
    document.set_message("", '{"zork": 1, "blorb": 2.5, "quux": {"frob": 3}}', "json")
    assert text_of(document) == TEXT.replace("2", "2.5").replace(" mode: FAST", "")
    stream = opened('{"zork": 1}\n{"zork": 2}\n')
    stream.set("[+]", 'zork: 3 more: "x"')
    assert text_of(stream).endswith('2}\n{"zork": 3, "more": "x"}\n')


def test_googles_parser_reads_what_was_edited():
    message = kitchen.oracle_type("kitchen.Three")(id=1, ratio=2, tags=["a"], child={"id": 3}, counts={"k": 4})
    document = opened(text_format.MessageToString(message), raw=True)
    for path, value in [("tags[+]", "b"), ("child.display_name", "é\n"), ("counts.value", "5"), ("ratio", "0.5")]:
        document.set(path, value)
    message.MergeFrom(type(message)(ratio=0.5, tags=["b"], child={"display_name": "é\n"}, counts={"k": 5}))
    assert text_format.Parse(text_of(document), type(message)()) == message


NAMES = st.sampled_from(["a", "A", "a_b", "aB", "a-b", "_a_b", "", "1", "é", "@type", "[x]", "message", "key", "a b"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**53), 2**53) | st.floats(-1e9, 1e9) | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=4),
    max_leaves=12,
)


@settings(max_examples=30)
@given(st.dictionaries(NAMES, VALUES, max_size=5), NAMES, st.sampled_from([None, 2]))
def test_any_json_object_opens_and_takes_an_edit(inner, name, indent):
    value = {"top": inner}
    document = opened(json.dumps(value, indent=indent), raw=True)
    assert not convert(document.root, "json").losses
    if not isinstance(inner.get(name), dict | list | bool):
        document.set(f"top{Key.of(name)}", "7.5")
        inner[name] = "7.5" if isinstance(inner.get(name), str) else 7.5
        assert json.loads(text_of(document)) == value
