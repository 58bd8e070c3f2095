"""What `get`, `set` and `delete` share for paths that name many values."""

import argparse
import sys
from collections.abc import Sequence

from protoloupe.cli import terminal
from protoloupe.display import counted


def add_where(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--where", metavar="COND", help="a SQL condition on the elements of the path's first wildcard")


def report_edit(targets: Sequence[str], counts: Sequence[int], where: str | None) -> None:
    """Someone at a terminal also learns how much each path took in."""
    warn_of_empty(targets, counts, where)
    for path, count in zip(targets, counts, strict=True):
        if count and sys.stderr.isatty():
            terminal.complain(f"{path}: {counted(count, 'element')} chosen")


def warn_of_empty(targets: Sequence[str], counts: Sequence[int], where: str | None) -> None:
    for path, count in zip(targets, counts, strict=True):
        if not count:
            terminal.warn(f"{path} names no element" if where is None else f"no element of {path} matches {where}")
