import pytest

from protoloupe.analysis.drafts.naming import name_field, read_field_as
from protoloupe.document.document import Document, Options
from protoloupe.errors import EditError
from protoloupe.schema.draft import DRAFT_HEADING
from protoloupe.schema.registry import Registry
from protoloupe.storage.rope import Rope
from protoloupe.tree import paths

DATA = b"\x08\x05\x12\x02\x08\x09\x1a\x02\x08\x01\x20\x01"
BODY = """
package my.app;

message Root {
  // optional int32 decoy = 1; { }
  enum Kind { A = 1; }
  message Inner { optional uint64 field_1 = 1; }
  optional uint64 field_1 = 1 [deprecated = true];  // Größe
  oneof choice { bytes field_2 = 2; }
  optional Inner field_3 = 3;
}
"""
TEXT = f'{DRAFT_HEADING}\nsyntax = "proto2";\n{BODY}'


def opened(path):
    return Document(Rope(DATA), Options(Registry.load([path]), "Root", layers=()))


@pytest.fixture
def draft(tmp_path):
    path = tmp_path / "draft.proto"
    path.write_text(TEXT, "utf-8")
    return path


def at(document, path):
    return document, paths.resolve(document.snapshot.root, path)


@pytest.mark.parametrize(("mark", "encoding", "newline"), [("", "utf-8", "\n"), ("\ufeff", "utf-16-le", "\r\n")])
def test_a_rename_changes_only_that_name(draft, mark, encoding, newline):
    def saved(text):
        return (mark + text).replace("\n", newline).encode(encoding)

    draft.write_bytes(saved(TEXT))
    document = opened(draft)
    name_field(*at(document, "field_1"), "size")
    name_field(*at(document, "field_3.field_1"), "flag")
    assert draft.read_bytes() == saved(TEXT.replace("field_1 = 1 [", "size = 1 [").replace("field_1 = 1;", "flag = 1;"))


def test_a_field_that_the_draft_lacks_is_declared_when_it_is_named(draft):
    name_field(*at(opened(draft), "4"), "is_new")
    assert at(opened(draft), "is_new")[1].value == 1


@pytest.mark.parametrize(("type_name", "path"), [("message", "field_1"), ("google.protobuf.Duration", "seconds")])
def test_bytes_become_a_message(draft, type_name, path):
    read_field_as(*at(opened(draft), "field_2"), type_name)
    assert at(opened(draft), f"field_2.{path}")[1].value == 9


def test_a_name_that_would_clash_is_refused(draft):
    with pytest.raises(EditError, match="taken by field 2"):
        name_field(*at(opened(draft), "field_1"), "Field2")
    assert draft.read_text("utf-8") == TEXT


def test_a_file_with_another_first_line_is_never_written(draft):
    draft.write_text(own := TEXT.replace(DRAFT_HEADING, "// Ours."), "utf-8")
    read_field_as(*at(opened(draft), "field_2"), "message")
    assert draft.read_text("utf-8") == own
