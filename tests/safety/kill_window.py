"""Kill the real window during an editing script: `python -m tests.safety.kill_window [--kills N] [--seed N]`.

It needs an X display with a window manager, and xdotool. Each round types random steps and ends in `kill -9`. A new
window then recovers from the File menu and saves. Google's runtime must find in the file every step that the killed
window had shown, and at most the one that was under way.
"""

import argparse
import os
import queue
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

from google.protobuf.field_mask_pb2 import FieldMask

PADDINGS = {"1 kB": 1_000, "5 MB": 5_000_000, "70 MB": 70_000_000}  # held in the journal, in memory, read in place
PATIENCE = 60


def run_window(words):
    """The program itself, which also prints what the user would see happen."""
    from protoloupe.cli.main import main
    from protoloupe.ui import app

    def say(line):
        print(line, flush=True)

    def start(*arguments, start=app.start, **options):
        window = start(*arguments, **options)
        workspace = window.workspace
        app.settle(lambda: workspace.session and window.isActiveWindow(), PATIENCE)
        workspace.session.changed.connect(lambda event: say("shown"))
        workspace.status_message.connect(say)
        say("ready")
        return window

    app.start = start
    return main(words)


class Window:
    def __init__(self, path):
        words = ["--window", "--new-window", "-t", "google.protobuf.FieldMask", path]
        self.process = subprocess.Popen(
            [sys.executable, "-m", __spec__.name, *words], stdout=subprocess.PIPE, text=True
        )
        self.lines, self.shown = queue.Queue(), 0
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.wait()
        self._reader.join()

    def _read(self):
        for line in self.process.stdout:
            self.shown += line == "shown\n"
            self.lines.put(line)

    def wait_for(self, *beginnings):
        while not (line := self.lines.get(timeout=PATIENCE)).startswith(beginnings):
            pass
        return line


def press(keys):
    subprocess.run(["xdotool", "key", "--delay", "8", *keys], check=True)


def script(chance, values):
    """Endless steps: the keys, and the values after them."""
    earlier = []
    while True:
        at, word = chance.randrange(len(values)), f"v{chance.randrange(10**6)}"
        go = ["ctrl+g", *"paths", "bracketleft", *str(at), "bracketright", "Return"]
        kind = chance.choice(["set", "set", "set", "duplicate", "delete", "undo", "save"])
        if kind == "save":
            yield ["ctrl+s"], values
        elif kind == "undo" and earlier:
            yield ["ctrl+z"], (values := earlier.pop())
        elif kind != "undo" and (kind != "delete" or len(values) > 2):
            keys, middle = {
                "set": (["F2", *word, "Return"], [word]),
                "duplicate": (["ctrl+d"], [values[at]] * 2),
                "delete": (["Delete"], []),
            }[kind]
            earlier.append(values)
            yield go + keys, (values := [*values[:at], *middle, *values[at + 1 :]])


def one_round(chance, path, padding):
    versions = [["a", "b", "c", "d"]]
    path.write_bytes(FieldMask(paths=[*versions[0], "x" * padding]).SerializeToString())
    steps = script(chance, versions[0])
    with Window(path) as window:
        window.wait_for("ready")
        for _ in range(chance.randint(1, 12)):
            keys, values = next(steps)
            versions.append(values)
            press(keys)
            window.wait_for("shown")
        keys, values = next(steps)
        versions.append(values)
        fatal = len(keys) - 1 if chance.random() < 0.8 else chance.randrange(len(keys))  # most fall around a commit
        if fatal:
            press(keys[:fatal])
        typist = subprocess.Popen(["xdotool", "key", keys[fatal]])
        time.sleep(chance.uniform(0, 0.05))
    typist.wait()
    with Window(path) as again:
        again.wait_for("ready")
        press(["alt+f", "u"])
        again.wait_for("Recovered", "There is nothing to recover")
        press(["ctrl+s"])
        again.wait_for("Saved")
    *found, last = FieldMask.FromString(path.read_bytes()).paths
    if found not in versions[window.shown :] or last != "x" * padding:
        return window.shown, "LOST"
    return window.shown, "every step shown" if found == versions[window.shown] else "also the step under way"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    chance, outcomes, steps = random.Random(arguments.seed), Counter(), 0
    for number in range(arguments.kills):
        size = list(PADDINGS)[number % len(PADDINGS)]
        with tempfile.TemporaryDirectory() as folder:
            os.environ["PROTOLOUPE_HOME"] = folder
            shown, outcome = one_round(chance, Path(folder, "mask.binpb"), PADDINGS[size])
        print(f"{size}: killed after {shown} steps, recovered: {outcome}", flush=True)
        outcomes[outcome] += 1
        steps += shown
    print(f"{steps} steps;", dict(outcomes))
    return int("LOST" in outcomes)


if __name__ == "__main__":
    sys.exit(run_window(sys.argv[2:]) if sys.argv[1:2] == ["--window"] else main())
