"""Export offers what the registry of containers lists."""

import lzma

from protoloupe.ui.core import file_dialogs
from protoloupe.ui.features.files.export import ExportDialog
from tests.ui.window_rig import three


def test_a_container_is_offered_with_its_suffix(rig, monkeypatch, tmp_path):
    monkeypatch.setattr(file_dialogs, "choose_target", lambda workspace, title, name: tmp_path / name)
    rig.open(three(id=1), "kitchen.Three")
    rig.press("Ctrl+Shift+E")
    dialog = rig.window.findChild(ExportDialog)
    offered = [dialog.wrapping.itemText(index) for index in range(dialog.wrapping.count())]
    assert not {"slice", "lines", "json"}.intersection(offered)
    dialog.wrapping.setCurrentIndex(offered.index("xz"))
    rig.activate(dialog)
    rig.press("Return")
    rig.settle()
    (exported,) = tmp_path.glob("*.binpb.xz")
    assert lzma.decompress(exported.read_bytes()) == three(id=1)
