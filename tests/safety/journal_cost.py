"""What the journal adds to an edit of the `records` workload: `python -m tests.safety.journal_cost RECORDS`."""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from protoloupe.document.document import Document, Options
from protoloupe.document.journal.restore import find_unsaved
from protoloupe.document.journal.writer import Journal
from protoloupe.schema.registry import Registry
from tests.safety.kill_save import SCHEMA

EDITS = 500
RECORD_COUNTS = (1_000, 40_000, 600_000)  # a small file, and the largest that the journal and that memory hold whole


def measure(path, options):
    """The journal's listener runs between two that read the clock."""
    document, times = Document.open(path, options), []
    journal = Journal(document)
    document.listeners.insert(0, lambda event: times.append(-time.perf_counter()))
    document.listeners.append(lambda event: times.append(times.pop() + time.perf_counter()))
    for number in range(EDITS):
        document.set(f"record[{number}].name", "x" * (number % 40))
    journal.close(discard=True)
    first, *later = (1000 * each for each in times)
    usual = f"median {statistics.median(later):.2f} ms, 99% within {statistics.quantiles(later, n=100)[-1]:.2f} ms"
    print(f"{path.stat().st_size / 1e6:6.1f} MB: first edit {first:.1f} ms; later ones {usual}")


def main(records):
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PROTOLOUPE_HOME"] = folder
        find_unsaved()  # as the window does when it starts
        options = Options(Registry.load([SCHEMA]), "bench.Records", layers=())
        whole, part = Document.open(records, options), Path(folder, "part.pb")
        for count in RECORD_COUNTS:
            part.write_bytes(whole.stored.read(0, whole.node(f"record[{count}]").span.start))
            measure(part, options)
        measure(records, options)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
