"""Start Protoloupe by its real entry point, and print the clock once the tree has been painted with rows in it."""

import os
import sys
import time

from protoloupe.cli.main import main
from protoloupe.ui.launch import display

start_qt = display.start_qt


def start_qt_and_watch(complain):
    """Only now may the tree be imported, or the order of imports would not be the real one."""
    start_qt(complain)
    from protoloupe.ui.features.tree.view import Tree

    paint = Tree.paintEvent

    def paint_and_exit(tree, event):
        paint(tree, event)
        if tree.model().rowCount() > 1:
            print(time.perf_counter(), flush=True)
            os._exit(0)

    Tree.paintEvent = paint_and_exit


display.start_qt = start_qt_and_watch
main(sys.argv[1:])
sys.exit("the window closed before the tree was painted")
