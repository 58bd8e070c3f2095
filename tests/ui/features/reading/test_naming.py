"""Naming the fields of data with no schema."""

import pytest
from PySide6.QtWidgets import QLabel


@pytest.fixture
def named(rig):
    rig.open(b"\x0a\x04\x08\x01\x10\x02", raw=True)
    rig.go("1.1"), rig.press("Ctrl+Shift+N"), rig.answer("created at"), rig.activate()


def test_blanks_become_underscores_and_the_name_is_offered_again(rig, named):
    rig.press("Ctrl+Shift+N")
    assert rig.chooser.query.selectedText() == "created_at"
    rig.press("Esc")


@pytest.mark.parametrize(("typed", "reason"), [("created-at", "is called created_at"), ("2nd", "start with a digit")])
def test_a_refused_name_says_why(rig, named, typed, reason):
    rig.go("1.2"), rig.press("Ctrl+Shift+N"), rig.type(typed)
    assert not rig.chooser.listed
    assert any(reason in label.text() for label in rig.chooser.findChildren(QLabel))
    rig.press("Esc")


def test_a_copy_of_the_message_keeps_the_names(rig, named):
    rig.press("Ctrl+Shift+O")
    assert [row.label for row in rig.session.snapshot.root.rows()] == ["created_at", "2"]


def test_the_notice_offers_to_export_the_names(rig):
    rig.open(b"\xf8\x07\x01\xf0\x07\x02")
    assert list(rig.tab.bars.shown) == ["type"]
    rig.go("127"), rig.press("Ctrl+Shift+N"), rig.answer("count")
    assert list(rig.tab.bars.shown) == ["names"] and "Export .proto…" in rig.bar("names").buttons
