"""Time and peak memory of text format and JSON: `python -m tests.notation.measure text 50` for 50 MB."""

import json
import resource
import sys
import time

from protoloupe.containers import registry
from protoloupe.notation import write_message
from protoloupe.storage.rope import Rope
from tests.notation.samples import context, kitchen, write


def timed(work):
    start = time.process_time()
    return work(), round(time.process_time() - start, 2)


def peak_mib():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def main(notation, megabytes):
    record = kitchen("Three")(id=77777, display_name="conv/weights", mood=1, samples=[0.25, 1e-5], child={"word": "x"})
    data, three = kitchen("Three")(children=[record]).SerializeToString(), context("Three")
    text = write(data, "Three", notation)
    head, tail = ('{\n  "children": [', "\n  ]\n}\n") if notation == "json" else ("", "")
    one = text.removeprefix(head).removesuffix(tail).encode()
    records = (one.replace(b"77777", b"%d" % number) for number in range(int(float(megabytes) * 1e6) // len(one)))
    separator = b"," if notation == "json" else b""
    source = Rope(head.encode()) + Rope.from_chunks(separator * bool(at) + each for at, each in enumerate(records))
    source += Rope(tail.encode())
    results = {"bytes": source.size, "MiB at start": peak_mib()}
    opened, results["open s"] = timed(lambda: registry.find(notation)[0].unwrap(source, three))
    results["MiB after open"] = peak_mib()
    at = opened.data.read().index(b"weights", opened.data.size // 2)
    _, results["save s"] = timed(lambda: opened.repack(opened.data.replace(at, at + 1, Rope(b"W"))))
    results["MiB after save"] = peak_mib()
    _, results["export s"] = timed(lambda: sum(map(len, write_message(opened.data, three, notation))))
    print(json.dumps(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
