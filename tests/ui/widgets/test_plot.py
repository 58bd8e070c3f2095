from PySide6.QtCore import QObject
from shiboken6 import delete, isValid

from protoloupe.ui.widgets.plot import Plot


def test_a_plot_leaves_no_qt_object_to_the_garbage_collector(qapp):
    """That runs on any thread."""
    plot = Plot("A plot")
    parts = {name: each for name, each in vars(plot.plot).items() if isinstance(each, QObject)}
    delete(plot)
    assert parts
    assert [name for name, each in parts.items() if isValid(each)] == []
