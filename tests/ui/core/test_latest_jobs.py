"""Of the jobs with one key, only the latest is heard from."""

import threading

import pytest
from PySide6.QtCore import QObject
from shiboken6 import delete

from protoloupe.errors import ProtoloupeError
from protoloupe.ui.core.latest_jobs import LatestJobs
from tests.ui.window_rig import Stall


@pytest.mark.parametrize("fails", [False, True])
@pytest.mark.parametrize("ending", ["replaced", "dropped", "owner deleted"])
def test_a_job_that_is_no_longer_wanted_is_silent_even_if_it_gets_to_its_end(rig, ending, fails):
    jobs, owner, released, heard = rig.workspace.jobs, QObject(), threading.Event(), []
    latest = LatestJobs(jobs, owner)

    def work():
        released.wait()
        if fails:
            raise ProtoloupeError("late")
        return "old"

    job = latest.run("key", "Working", work, heard.append, heard.append, lambda: heard.append("cancel"), inline=False)
    assert latest.is_running("key")
    if ending == "replaced":
        latest.run("key", "Working", lambda: "new", heard.append, inline=False)
    elif ending == "dropped":
        latest.drop("key")
    else:
        delete(owner)
    released.set()
    rig.until(lambda: not jobs.running)
    assert job.is_cancelled
    assert heard == (["new"] if ending == "replaced" else [])
    assert not latest.is_running("key")


def test_the_users_cancel_is_heard_and_other_keys_do_not_interfere(rig):
    jobs, heard, stall = rig.workspace.jobs, [], Stall()
    latest = LatestJobs(jobs, rig.workspace)
    latest.run("slow", "Working", lambda: stall(None), heard.append, None, lambda: heard.append("cancel"), inline=False)
    latest.run("quick", "Working", lambda: "quick", heard.append)
    assert latest.is_running("slow")
    jobs.cancel_all()
    rig.until(lambda: not jobs.running)
    assert heard == ["quick", "cancel"]
