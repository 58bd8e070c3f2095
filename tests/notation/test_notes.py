import pytest

from protoloupe.notation.notes import NoteKind
from tests.notation.samples import unwrap


@pytest.mark.parametrize(
    ("text", "kind", "words"),
    [
        ("id: 1\nold { a: 1 }", NoteKind.UNKNOWN_NAME, "line 2: kitchen.Three has no field old"),
        ('{"old": 1}', NoteKind.UNKNOWN_NAME, "has no field old"),
        ("mood: ODD", NoteKind.UNKNOWN_ENUM_VALUE, "has no value ODD"),
        ('{"mood": "ODD"}', NoteKind.UNKNOWN_ENUM_VALUE, "has no value ODD"),
        ("payload { [x/y.Z] { a: 1 } }", NoteKind.UNKNOWN_ANY_TYPE, "no type y.Z"),
        ('{"payload": {"@type": "x/y.Z"}}', NoteKind.UNKNOWN_ANY_TYPE, "no type y.Z"),
        ("id: 1\nid: 2", NoteKind.GIVEN_TWICE, "line 2: id is given twice; the last one counts"),
        ("child {} child {}", NoteKind.GIVEN_TWICE, "child is given twice; they are merged"),
        ('{"display_name": "a", "displayName": "b"}', NoteKind.GIVEN_TWICE, "display_name is given twice"),
        ('{"counts": {"a": 1, "a": 2}}', NoteKind.GIVEN_TWICE, 'the key "a" of counts is given twice'),
    ],
)
def test_a_note_has_a_kind(text, kind, words):
    (note,) = unwrap(text, "Three", "json" if text[0] == "{" else "text").problems
    assert (note.kind, note.is_damage) == (kind, False)
    assert words in note.message
