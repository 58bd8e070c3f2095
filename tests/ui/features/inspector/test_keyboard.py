from PySide6.QtWidgets import QApplication

from tests.ui.window_rig import WindowRig, three


def test_f6_lands_on_the_value_and_tab_follows_the_screen(qtbot, tmp_path):
    rig = WindowRig(qtbot, tmp_path)
    rig.open(three(counts={"a": 1}, blob=b"\xff", mood=1), "kitchen.Three")
    inspector = rig.tab.inspector
    for path in ('counts["a"]', "mood", "blob"):
        rig.go(path)
        rig.press("F6")
        assert QApplication.focusWidget() is inspector.value.editor.control
    for control in (inspector.load, inspector.save, inspector.interpretations.other, inspector.declared):
        rig.press("Tab")
        assert QApplication.focusWidget() is control


def test_a_key_is_one_step_back_from_its_value(qtbot, tmp_path):
    rig = WindowRig(qtbot, tmp_path)
    rig.open(three(counts={"a": 1}), "kitchen.Three")
    rig.go('counts["a"]')
    rig.press("F6")
    rig.answer("2")
    rig.press("Shift+Tab")
    rig.answer("b")
    assert rig.data == three(counts={"b": 2})
