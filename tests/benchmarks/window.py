"""Drive the real window on one workload, with the journal on, and print the milliseconds of each step as JSON."""

import itertools
import json
import random
import statistics
import sys
import time
from functools import partial
from pathlib import Path

from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from protoloupe.document.document import Options
from protoloupe.schema.registry import Registry
from protoloupe.ui import app

LISTS = {"records": "record", "weights": "graph.node", "packed": "floats"}
application = QApplication([])
below = random.Random(6).randrange


def until(is_done):
    application.processEvents()
    while not is_done():
        time.sleep(0.0005)
        application.processEvents()
    application.processEvents()


def median_ms(step, before=lambda: None, repeats=15):
    times = []
    for _ in range(repeats):
        before()
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def frame_ms(view):
    bar = view.verticalScrollBar()

    def scroll():
        bar.setValue((bar.value() + bar.pageStep()) % max(bar.maximum(), 1))
        application.processEvents()

    bar.setValue(bar.maximum() // 3)
    return median_ms(scroll, repeats=40)


def longest_wait_ms(start_job, is_done):
    """The longest gap between the ticks of a timer, while the tree scrolls and a job runs."""
    ticks, timer, bar = [time.perf_counter()], QTimer(interval=5), tab.tree.verticalScrollBar()
    timer.timeout.connect(lambda: (ticks.append(time.perf_counter()), bar.setValue(below(bar.maximum() + 1))))
    timer.start()
    start_job()
    until(is_done)
    timer.stop()
    ticks.append(time.perf_counter())
    return 1000 * max(later - earlier for earlier, later in itertools.pairwise(ticks))


def is_idle():
    return not workspace.running_jobs and not session.is_editing and tab.problems.is_checked


def shown(action):
    """Do it, and wait until the window shows the result."""

    def step():
        action()
        until(lambda: tab.tree.is_settled and not session.is_editing and session.selection.snapshot is session.snapshot)

    return step


def go_anywhere(suffix=".name"):
    path = f"{LISTS[name]}[{below(count)}]{suffix}"
    session.select(path)
    until(lambda: session.selection.path == path and tab.tree.is_settled)


def open_pane(action):
    workspace.run_action(f"view.{action}")
    until(is_idle)
    return tab.views.shown


def click_a_byte():
    point = QPoint(150 + below(200), 10 + below(60))
    QTest.mouseClick(tab.hex.view.viewport(), Qt.MouseButton.LeftButton, pos=point)


def browse():
    from protoloupe.editing.validation import find_problems

    def edit():
        path, text = session.selection.path, f"edited-{below(10**6)}"
        session.edit("Set", lambda document: document.set(path, text))

    def check():
        session.jobs.start("Checking", lambda: list(find_problems(session.snapshot)), lambda problems: None)

    def rest(action=go_anywhere):
        action()
        until(is_idle)

    return {
        "go to a path": median_ms(go_anywhere),
        "expand": median_ms(shown(lambda: tab.tree.expand(tab.tree.currentIndex())), lambda: go_anywhere("")),
        "click a byte": median_ms(shown(click_a_byte), go_anywhere),
        "commit an edit": median_ms(shown(edit), rest),
        "undo": median_ms(shown(lambda: workspace.run_action("edit.undo")), lambda: until(is_idle)),
        "tree frame": (until(is_idle), frame_ms(tab.tree))[1],
        "hex frame": frame_ms(tab.hex.view),
        "longest frame during a job": longest_wait_ms(check, is_idle),
    }


def switch_ms(other):
    """The slower way between the tree and a view, once both are loaded."""
    until(is_idle)
    times = {
        key: median_ms(partial(switch_to, key), partial(switch_to, back))
        for key, back in ((other, "tree"), ("tree", other))
    }
    return max(times.values())


def switch_to(key):
    workspace.run_action(f"view.{key}")
    until(lambda: tab.views.current.key == key)


def scroll_rows(action, row):
    from PySide6.QtWidgets import QTableView

    session.select(LISTS[name])
    until(is_idle)
    view = max(open_pane(action).findChildren(QTableView), key=lambda each: each.model().rowCount())
    return {f"{row} frame": frame_ms(view), "switching views": switch_ms(action)}


def filter_and_sort():
    """SQL is loaded while a condition is typed, so the first filter is not timed."""
    from baselines import parse

    rows = open_pane("table").rows

    def set_filter(condition):
        rows.set_filter(condition)
        until(lambda: rows.arrangement.condition == (condition or None))

    def clear():
        until(is_idle)
        set_filter("")

    set_filter("id > 0")
    first_rows = median_ms(lambda: set_filter("level = 'ERROR'"), clear, repeats=5)
    until(is_idle)
    filtered = frame_ms(rows.sheet)
    rows.sort(next(column for column in rows.model.shown_columns if column.path == "score"))
    until(is_idle)
    return {
        "filtered table frame": filtered,
        "sorted table frame": frame_ms(rows.sheet),
        "first rows of a filter": first_rows,
        "parse by upb": median_ms(lambda: parse("Records", "records.pb"), repeats=3),
    }


def type_in_text():
    """In the middle of a text format file of 5 MB, whatever the scale."""
    path = Path("typed.txtpb").absolute()
    path.write_text('record {\n  name: "a record of the log"  # a note\n}\n' * 100_000)
    workspace.open_paths([path], Options(session.state.options.registry, "bench.Records"))
    until(lambda: workspace.tab and workspace.tab is not tab and not workspace.running_jobs)
    workspace.run_action("view.text")
    until(lambda: workspace.tab.views.shown and not workspace.tab.views.shown.editor.isReadOnly())
    editor, keys = workspace.tab.views.shown.editor, itertools.cycle('name: "typed" ')
    cursor = editor.textCursor()
    cursor.setPosition(editor.document().findBlockByNumber(150_001).position())
    editor.setTextCursor(cursor)
    until(lambda: not workspace.running_jobs)

    def press():
        QTest.keyClicks(editor, next(keys))
        application.processEvents()

    return {"a key in 5 MB of text": median_ms(press, repeats=42)}


name = sys.argv[1]
window = app.start([Path(f"{name}.pb")], Options(Registry.load([Path("bench.binpb")])))
workspace = window.workspace
until(lambda: workspace.tab)
tab, session = workspace.tab, workspace.session
until(is_idle)
count = len(session.document.node(LISTS[name]).elements)
results = {} if name == "packed" else browse()
if name != "weights":
    results |= scroll_rows("array", "tensor") if name == "packed" else scroll_rows("table", "table")
if name == "records":
    results |= filter_and_sort()
if name == "records":
    results |= type_in_text()
print(json.dumps(results))
workspace.close()
