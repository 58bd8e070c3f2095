"""What `get`, `set` and `delete` share for paths that name many values."""

import argparse
from collections.abc import Sequence

from protoloupe.cli import terminal


def add_where(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--where", metavar="COND", help="a SQL condition on the elements of the path's first wildcard")


def warn_of_empty(targets: Sequence[str], counts: Sequence[int], where: str | None) -> None:
    for path, count in zip(targets, counts, strict=True):
        if not count:
            terminal.warn(f"{path} names no element" if where is None else f"no element of {path} matches {where}")
