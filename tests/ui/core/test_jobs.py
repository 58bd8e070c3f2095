"""The window stays usable while work runs, and stopping that work at any moment harms nothing."""

import itertools
import threading
import time

import pytest

from protoloupe import progress
from protoloupe.ui.core import jobs
from tests.ui.window_rig import Stall, three

THREE = "kitchen.Three"


def test_slow_work_shows_progress_and_is_cancelled_by_mouse_or_key(rig):
    rig.open(three(id=1), THREE)
    status = rig.window.status
    for cancel in (lambda: rig.click(status.cancel), lambda: rig.press("Ctrl+.")):
        rig.session.edit("Pondering", Stall())
        rig.until(lambda: status.cancel.isVisible() and status.progress.value() == 250)
        rig.press("Down", settles=False)
        assert rig.selected == "id"
        cancel()
        assert (rig.status_message, status.cancel.isVisible()) == ("Pondering: cancelled", False)
        rig.press("Esc")


def test_an_edit_waits_its_turn_behind_slow_work(rig):
    rig.open(three(id=1), THREE)
    stall = Stall()
    rig.session.edit("Pondering", stall)
    rig.session.edit("Editing", lambda document: document.set("id", "2"))
    assert not rig.session.document.is_modified
    stall.released.set()
    assert rig.data == three(id=2)


@pytest.mark.parametrize("stop", ["cancel", "close"])
def test_a_save_that_is_stopped_at_any_report_leaves_a_whole_file(rig, monkeypatch, stop):
    old, new = (three(id=number, blob=bytes(3 << 20)) for number in (1, 2))
    report, outcomes, waits = progress.report, [], []

    def wait_at_the_moment(activity, *amounts):
        is_saving = threading.current_thread().name == "Saving"
        if is_saving and next(reports) == moment:
            waits.append(moment)
            while True:
                report(activity, *amounts)
                time.sleep(0.001)
        report(activity, *amounts)

    monkeypatch.setattr(progress, "report", wait_at_the_moment)
    monkeypatch.setattr(jobs, "INLINE_BUDGET", -1)
    for moment in itertools.count():
        reports, path = itertools.count(), rig.open(old, THREE, f"{moment}.bin")
        rig.session.document.set("id", "2")
        rig.press("Ctrl+S", settles=False)
        rig.until(lambda moment=moment: moment in waits or not rig.session.is_editing)
        if stop == "cancel":
            rig.press("Ctrl+.")
            assert rig.data == new
        rig.workspace.remove_tab(rig.tab)
        outcomes.append(path.read_bytes())
        assert [each.name for each in path.parent.iterdir() if each.suffix != ".bin"] == []
        if moment not in waits:
            break
    assert len(outcomes) > 1
    assert outcomes == [old] * (len(outcomes) - 1) + [new]


def test_closing_twice_behind_slow_work_asks_once(rig):
    rig.open(three(id=1), THREE)
    rig.go("id"), rig.enter("2")
    stall = Stall()
    rig.session.edit("Pondering", stall)
    with rig.answering("Discard"):
        rig.press("Ctrl+W", "Ctrl+W", settles=False)
        stall.released.set()
        rig.until(lambda: not rig.workspace.sessions)


def test_the_window_shows_nothing_of_an_edit_until_its_job_ends(rig, monkeypatch):
    rig.open(three(id=1), THREE)
    monkeypatch.setattr(jobs, "INLINE_BUDGET", -1)
    stall, session = Stall(), rig.session

    def work(document):
        progress.report("Starting")
        document.set("id", "2")
        stall(document)

    def shown():
        rig.workspace.state_changed.emit()
        return (
            rig.window.isWindowModified(),
            rig.window.menus.actions["edit.undo"].isEnabled(),
            len(session.state.changes),
        )

    session.edit("Editing", work)
    rig.until(lambda: session.document.is_modified)
    assert shown() == (False, False, 0)
    stall.released.set()
    rig.until(lambda: not session.is_editing)
    assert shown() == (True, True, 1)
