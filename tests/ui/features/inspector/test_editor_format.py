import pytest
from hypothesis import given
from hypothesis import strategies as st

from protoloupe.errors import EditError
from protoloupe.ui.features.inspector.editor_format import FORMS, EditorFormat
from protoloupe.ui.features.inspector.editors import StringEditor

AWKWARD = "a\\x41u \t\n\r\0\x7f\x85\xa0\xad\u2028\u2029\u202e\ufdd0\ufdd1\ufeff\ufffc\uffff\U0001f600"
payloads = st.binary() | st.lists(st.sampled_from([*AWKWARD, "\r\n"])).map(lambda parts: "".join(parts).encode())


def test_any_bytes_come_back_from_a_real_editor_in_every_form(qtbot):
    editor = StringEditor()
    qtbot.addWidget(editor)

    @given(payloads, st.sampled_from(FORMS))
    def check(data, form):
        editor_format = EditorFormat.of(data, form)
        editor.set_text(editor_format.write(data))
        assert editor_format.read(editor.text()) == data

    check()


def test_plain_text_has_no_escapes_and_a_direction_override_has():
    assert EditorFormat.of(b"C:\\new", "Text").write(b"C:\\new") == "C:\\new"
    hidden = "a\u202eb\\".encode()
    assert EditorFormat.of(hidden, "Text").write(hidden) == "a\\u202eb\\\\"


@pytest.mark.parametrize("text", ["CgP7_74", " CgP7/74=\n", "CgP7\n/74"])
def test_base64_is_taken_in_either_alphabet_with_or_without_padding(text):
    assert EditorFormat("Base64").read(text).hex() == "0a03fbffbe"


@pytest.mark.parametrize(
    ("editor_format", "text"),
    [
        (EditorFormat("Base64"), "a"),
        (EditorFormat("Base64"), "é!"),
        (EditorFormat("Hex"), "0"),
        (EditorFormat("Text", "\n", True), "\\q"),
    ],
)
def test_text_that_is_not_in_its_form_is_refused(editor_format, text):
    with pytest.raises(EditError):
        editor_format.read(text)
