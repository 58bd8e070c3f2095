"""Drive the window with random keys and clicks: `python -m tests.fuzz.window [--seconds N | --steps N] [--seed N]`.

A traceback, a Qt warning, a crash or a hang ends the run with status 1, and prints the seed and the last steps. A seed
gives the same random choices again, though jobs may end at other moments. All files are in a scratch folder.
"""

import argparse
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

STEPS_SHOWN = 30
_ROOT = Path(__file__).parents[2]


def run_window(seed, steps):
    """One life of the window, in a process of its own. Gives the steps that it took, and what went wrong."""
    with tempfile.TemporaryDirectory() as scratch:
        places = dict.fromkeys(("HOME", "TMPDIR", "XDG_RUNTIME_DIR", "PROTOLOUPE_HOME"), scratch)
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
        settings = {"QT_QPA_PLATFORM": "offscreen", "PYTHONDONTWRITEBYTECODE": "1", "PYTHONPATH": str(_ROOT)}
        command = [sys.executable, "-m", "tests.fuzz.window_user", str(seed), str(steps)]
        with tempfile.TemporaryFile("w+") as log, tempfile.TemporaryFile("w+") as errors:
            process = subprocess.Popen(
                command, cwd=scratch, env=inherited | places | settings, stdout=log, stderr=errors, process_group=0
            )
            try:
                status = process.wait()
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)  # with its second launches
            log.seek(0), errors.seek(0)
            taken, complaint = log.read().splitlines(), errors.read()
    return taken, f"{complaint}exit status {status}" if status or complaint else ""


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=0, help="go on with the next seeds for this long")
    parser.add_argument("--steps", type=int, default=1000, help="for each seed")
    parser.add_argument("--seed", type=int, default=random.randrange(1_000_000))
    options = parser.parse_args(arguments)
    deadline = time.monotonic() + options.seconds
    seed, places = options.seed, Counter()
    while True:
        taken, failure = run_window(seed, options.steps)
        print(f"seed {seed}: {len(taken)} steps, {'FAILED after' if failure else 'clean'}", flush=True)
        if failure:
            print(*taken[-STEPS_SHOWN:], failure, sep="\n")
            return 1
        places.update(step.rpartition(" in ")[2] for step in taken)
        if time.monotonic() >= deadline:
            print("steps by place:", ", ".join(f"{place} {count}" for place, count in places.most_common()))
            return 0
        seed += 1


if __name__ == "__main__":
    sys.exit(main())
