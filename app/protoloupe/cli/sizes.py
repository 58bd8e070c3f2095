"""`sizes`: a line for each field path, largest first: its bytes, their share, its count and the path."""

import argparse

from protoloupe.analysis.sizes.largest import breakdown
from protoloupe.cli import inputs, terminal
from protoloupe.tree.scalar_text import printable


def configure(parser: argparse.ArgumentParser) -> None:
    inputs.add_file(parser)
    parser.add_argument(
        "path", nargs="?", default="", metavar="PATH", help="a message; or a repeated field, for its largest elements"
    )
    positive = inputs.whole_number(1)
    parser.add_argument("--depth", type=positive, metavar="N", help="levels of fields (default: all)")
    parser.add_argument("--top", type=positive, default=20, metavar="N", help="elements to list (default: 20)")


def run(arguments: argparse.Namespace) -> int:
    whole = breakdown(inputs.find_node(inputs.open_document(arguments), arguments.path), arguments.top)
    if whole.note:
        terminal.complain(whole.note)
    parts = sorted(whole.descendants(arguments.depth), key=lambda part: -part.size)
    counts = [f"{part.count}x" if part.count else "" for part in parts]
    size_width, count_width = len(str(whole.size)), max(map(len, counts), default=0)
    terminal.write_lines(
        f"{part.size:{size_width}}  {part.size / (whole.size or 1):6.1%}  {count:>{count_width}}  "
        + printable(f"{part.path}  {part.caption}".rstrip())
        for part, count in zip(parts, counts, strict=True)
    )
    return 0
