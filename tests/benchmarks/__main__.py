"""Run Protoloupe and its baselines side by side: `python -m tests.benchmarks`. See docs/contributing/performance.md."""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
TINY = 1e-7
MIB = 1 << 20
QUARTER = """--where "level = 'DEBUG'" -o out"""
COUNT = "SELECT count(*) FROM records WHERE level = 'ERROR' AND score > 0.5"
PRIVATE_COPY_LIMIT = 64 * MIB


class Case(NamedTuple):
    title: str
    ours: str  # a command line of Protoloupe's
    baseline: str  # a function of baselines.py, and its arguments
    target: float
    memory_target: int = 60


def query_case(title, sql, target, form="csv"):
    return Case(title, f'query records.pb "{sql}" --to {form} -o out', "parse Records records.pb", target, 250)


CASES = [
    Case("Open weights", "get weights.pb graph.node[-1].name", "parse Model weights.pb", 0.02),
    Case("Open records", "get records.pb record[-1].name", "parse Records records.pb", 0.1),
    Case("Open stream", "get stream.pb [-1].name", "parse_each Record stream.pb", 0.05),
    Case("Open gzipped stream", "get stream.gz [-1].name", "gunzip stream.gz", 2),
    Case("Open packed", "get packed.pb ints[-1]", "parse Packed packed.pb", 0.1),
    Case("Open unpacked", "get unpacked.pb blob.data[-1]", "parse Unpacked unpacked.pb", 0.5),
    Case("Check records", "check records.pb", "parse Records records.pb", 1),
    Case("Edit and save weights", "set weights.pb graph.node[0].name longer -o out", "copy weights.pb out", 1.5),
    Case("Find in records", "find records.pb a-rare-name", "parse Records records.pb", 1, 150),
    Case("Sizes of records", "sizes records.pb", "parse Records records.pb", 1.5, 150),
    Case("Diff weights", "diff weights.pb weights-edited.pb", "parse Model weights.pb weights-edited.pb", 1, 150),
    Case("Diff records", "diff records.pb records-edited.pb", "parse Records records.pb records-edited.pb", 1, 150),
    Case("Statistics of packed", "tensor packed.pb floats", "statistics packed.pb", 2, 150),
    Case("Find a regular expression", r"find records.pb --regex \d{9}", "parse Records records.pb", 3, 250),
    Case("Infer a schema", "schema --infer records.pb", "parse Records records.pb", 3, 250),
    Case("Table of records as CSV", "table records.pb record", "parse Records records.pb", 4, 250),
    Case("Convert records to text", "convert records.pb --to text", "decode Records records.pb", 0.5, 250),
    Case("Convert records to JSON", "convert records.pb --to json", "decode Records records.pb", 0.5, 250),
    Case("Show records", "show records.pb", "decode Records records.pb", 1, 250),
    Case("Read text format", "convert records.txtpb --to binary -o out", "encode Records records.txtpb", 2, 250),
    Case("Read JSON", "convert records.json --to binary -o out", "encode Records records.txtpb", 2, 250),
    Case("Read JSON Lines", "convert records.jsonl --to binary -o out", "encode Records records.txtpb", 2, 250),
    Case("Set in a quarter", f"set records.pb record[*].name x {QUARTER}", "set_quarter records.pb out", 1, 250),
    Case("Delete a quarter", f"delete records.pb record[*] {QUARTER}", "delete_quarter records.pb out", 1, 250),
    Case("One key of a map", 'get map.pb counts["key-1"] -t Counts', "parse Counts map.pb", 0.5, 250),
    query_case("Query: count", COUNT, 0.5),
    query_case("Query: group by", "SELECT meta.host, count(*) FROM records GROUP BY 1", 0.5),
    query_case("Query: ten first", "SELECT id, name FROM records ORDER BY name LIMIT 10", 0.5),
    query_case("Query: all to Parquet", "SELECT * FROM records", 2, "parquet"),
    query_case("Query: all to CSV", "SELECT * FROM records", 4),
    Case("Query: count in SQLite", f'query records.db "{COUNT}" -t Record', "count_in_database records.db", 1, 250),
    Case(
        "Query: count in gzipped cells", f'query gzipped.db "{COUNT}" -t Record', "count_in_database gzipped.db", 1, 250
    ),
    Case("Query: count in a folder", f'query samples "{COUNT}" -t Record', "count_in_folder samples", 1.5, 250),
    Case(
        "Query: count by label",
        'query examples.pb "SELECT label, count(*) FROM records GROUP BY 1" -t tensorflow.Example',
        "count_labels examples.pb",
        0.5,
        250,
    ),
]
WINDOW_TARGETS = {
    "tree frame": 25,
    "hex frame": 8,
    "switching views": 100,
    "table frame": 25,
    "filtered table frame": 25,
    "sorted table frame": 25,
    "tensor frame": 25,
    "a key in 5 MB of text": 25,
    "longest frame during a job": 100,
}


class Run(NamedTuple):
    seconds: float
    peak: int
    output: str


def run(folder, *command, statuses=(0,), keeps_output=True):
    """In a new process, started from this small one so that its peak memory is its own."""
    (folder / "out").unlink(missing_ok=True)
    start = time.perf_counter()
    stdout = subprocess.PIPE if keeps_output else subprocess.DEVNULL
    process = subprocess.Popen([sys.executable, *map(str, command)], cwd=folder, stdout=stdout, text=True)
    output = process.stdout.read() if keeps_output else ""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in statuses:
        sys.exit(f"{' '.join(map(str, command))} failed with status {process.returncode}")
    return Run(time.perf_counter() - start, usage.ru_maxrss * 1024, output)


def medians(runners, repeats):
    """The runners take turns, so that a slow spell of the machine hits all alike. The first round warms the cache."""
    rounds = [[runner() for runner in runners] for _ in range(repeats + 1)][1:]
    return [
        Run(statistics.median(r.seconds for r in runs), max(r.peak for r in runs), "")
        for runs in zip(*rounds, strict=True)
    ]


def workloads(root, scale):
    folder = root / f"scale-{scale:g}"
    if not (folder / "bench.binpb").exists():
        print(f"Writing the workloads in {folder}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "tests.benchmarks.workloads", folder, str(scale)], check=True)
        os.sync()
    return folder


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def heading(*titles):
    print()
    row(*titles)
    print("|---" * len(titles) + "|")


def against(value, target, unit=""):
    return f"{target}{unit}" + ("" if value <= target else " **missed**")


def commands(cases, full, tiny, repeats):
    heading("Work", "Protoloupe", "Baseline", "Ratio", "Target", "Memory", "Target", "Baseline's memory")
    for case in cases:
        words = shlex.split(case.ours)
        status = [1] if words[0] == "diff" or "--regex" in words else [0]
        ours = ("-m", "protoloupe", *words, "-s", "bench.binpb")
        theirs = (HERE / "baselines.py", *case.baseline.split())
        runners = [
            lambda f=folder, c=ours, s=status: run(f, *c, statuses=s, keeps_output=False) for folder in (full, tiny)
        ]
        runners += [lambda f=folder, c=theirs: run(f, *c, keeps_output=False) for folder in (full, tiny)]
        big, small, base_big, base_small = medians(runners, repeats)
        seconds, base = big.seconds - small.seconds, base_big.seconds - base_small.seconds
        sizes = [(full / word).stat().st_size for word in words if word.endswith(".pb")]
        memory = (big.peak - small.peak - sum(size for size in sizes if size <= PRIVATE_COPY_LIMIT)) / MIB
        times = f"{seconds * 1000:,.0f} ms", f"{base * 1000:,.0f} ms", f"{seconds / base:.3f}"
        memories = (
            f"{memory:+.0f} MiB",
            against(memory, case.memory_target),
            f"{(base_big.peak - base_small.peak) / MIB:+,.0f} MiB",
        )
        row(case.title, *times, against(seconds / base, case.target), *memories)


def launch(tiny, repeats):
    sample = HERE.parent.parent / "resources" / "samples"
    small = next(sample.glob("*.onnx"))

    def until_painted(*command):
        start = time.perf_counter()  # one clock for all processes
        result = run(tiny, *command)
        return result._replace(seconds=float(result.output) - start)

    commands = (HERE / "launch.py", small), (HERE / "baselines.py", "bare_window")
    ours, bare = (each.seconds for each in medians([partial(until_painted, *each) for each in commands], 6 * repeats))
    heading("Work", "Protoloupe", "Baseline", "Ratio", "Target")
    row("Launch", f"{ours * 1000:.0f} ms", f"{bare * 1000:.0f} ms", f"{ours / bare:.2f}", against(ours / bare, 2.5))


def small_file(tiny, repeats):
    heading("Work", "Protoloupe", "With 18 formats", "Ratio", "Target")

    def opening(*arguments):
        result = run(tiny, HERE / "small_file.py", *arguments)
        return result._replace(seconds=float(result.output))

    for name in ("classifier.onnx", "response.b64"):
        file = HERE.parent.parent / "resources" / "samples" / name
        runners = [partial(opening, file), partial(opening, file, "first")]
        ours, fewer = (each.seconds for each in medians(runners, 4 * repeats))
        times = f"{ours * 1000:.0f} ms", f"{fewer * 1000:.0f} ms"
        row(f"Open a small file: {name}", *times, f"{ours / fewer:.2f}", against(ours / fewer, 1.1))


def window(full):
    results = {
        name: json.loads(run(full, HERE / "window.py", name).output) for name in ("records", "weights", "packed")
    }
    results["300 fields"] = json.loads(run(full, HERE / "wide_form.py").output)
    targets = WINDOW_TARGETS | {"first rows of a filter": round(results["records"].pop("parse by upb"))}
    heading("In the window", *results, "Target")
    for step in dict.fromkeys(step for steps in results.values() for step in steps):
        times = [steps.get(step) for steps in results.values()]
        target = against(max(filter(None, times)), targets.get(step, 50), " ms")
        row(step.capitalize(), *(f"{each:.1f} ms" if each else "" for each in times), target)


def graph(full, tiny):
    """The targets for drawing are a quarter of dagre's times for as many nodes. dagre itself is not run."""
    heading("In the Graph view", "Measured", "Target")
    for count, target in ((490, 250), (3845, 8750)):
        ms = json.loads(run(tiny, HERE / "graph.py", count).output)
        row(f"Draw {count:,} nodes of an open file", f"{ms['drawn']:,.0f} ms", against(ms["drawn"], target, " ms"))
        row(f"Open the file and draw {count:,} nodes", f"{ms['opened']:,.0f} ms", "")
    for step in ("pan", "zoom"):
        row(f"{step.capitalize()} on {count:,} nodes, a frame", f"{ms[step]:.1f} ms", against(ms[step], 25, " ms"))
    big, small = (run(folder, HERE / "graph.py", "weights.pb").peak for folder in (full, tiny))
    memory = (big - small) / MIB
    row("Memory to open and draw weights", f"{memory:+.0f} MiB", against(memory, 150, " MiB"))


def edits(full):
    heading("Edits in one document", "Time", "Peak memory")
    for count in (1, 1000, 10_000):
        result = run(full, HERE / "edits.py", count)
        row(f"{count:,}", f"{float(result.output):.2f} s", f"{result.peak / MIB:.0f} MiB")


def capture(full, scale, repeats):
    """Against the time that tshark takes to list the same messages, both without their start."""
    heading("A capture of gRPC calls", "Protoloupe", "tshark", "Ratio", "Target", "Memory", "Target", "Against a tenth")
    for message_size in (1000, 100):
        names = [f"calls-{message_size}-{share}.pcap" for share in (0, 10, 100)]
        for name, share in zip(names, (0, 10, 100), strict=True):
            if not (full / name).exists():
                run(full, HERE / "captures.py", name, share * scale, message_size)
        runners = [partial(run, full, "-m", "protoloupe", "get", name, "[-1]", "-s", "store.binpb") for name in names]
        runners += [partial(run, full, HERE / "baselines.py", "list_calls", name) for name in names[::2]]
        small, tenth, big, base_small, base_big = medians(runners, repeats)
        seconds, base = big.seconds - small.seconds, base_big.seconds - base_small.seconds
        memory = (big.peak - small.peak) / MIB
        row(
            f"{100 * scale:g} MB, in messages of {message_size:,} bytes",
            *(f"{seconds:.1f} s", f"{base:.1f} s", f"{seconds / base:.2f}", against(seconds / base, 1)),
            *(f"{memory:+.0f} MiB", against(memory, 250), f"{seconds / (tenth.seconds - small.seconds):.1f}x"),
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "only", nargs="*", help="words from the titles of cases, or launch, window, graph, capture, edits"
    )
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir(), "protoloupe-benchmarks"))
    arguments = parser.parse_args()

    def is_wanted(title):
        return not arguments.only or any(word.lower() in title.lower() for word in arguments.only)

    full, tiny = (workloads(arguments.folder.absolute(), scale) for scale in (arguments.scale, TINY))
    with tempfile.TemporaryDirectory() as home:
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ |= {"PROTOLOUPE_HOME": home}
        os.environ.setdefault("QT_QPA_PLATFORM", "xcb" if "DISPLAY" in os.environ else "offscreen")
        print(run(tiny, "-m", "protoloupe", "--version").output.strip(), f"at scale {arguments.scale:g}")
        if cases := [case for case in CASES if is_wanted(case.title)]:
            commands(cases, full, tiny, arguments.repeats)
        for title, part in (
            ("launch", lambda: launch(tiny, arguments.repeats)),
            ("small file", lambda: small_file(tiny, arguments.repeats)),
            ("window", lambda: window(full)),
            ("graph", lambda: graph(full, tiny)),
            ("capture", lambda: capture(full, arguments.scale, min(arguments.repeats, 3))),
            ("edits", lambda: edits(full)),
        ):
            if is_wanted(title):
                part()
    (full / "out").unlink(missing_ok=True)


main()
