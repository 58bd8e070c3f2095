"""A stream of lines as length-delimited records, with no node for a line that decodes in bulk."""

from collections.abc import Iterator
from itertools import groupby

from protoloupe import progress
from protoloupe.tree.list_nodes import StreamNode
from protoloupe.tree.nodes import Node
from protoloupe.wire import codec


def delimited_lines(stream: StreamNode) -> Iterator[bytes | Node]:
    """In order: runs of records, each after its length, and the rows that need a closer look."""
    before, rows = stream.table.index.counts_before(()), stream.rows()
    done = 0
    for block, end in enumerate(before[1:]):
        progress.report("Reading lines", block, len(before))
        for is_odd, run in groupby(stream.decoded_lines(block), lambda message: message is None):
            messages = list(run)
            if is_odd:
                yield from rows[done : done + len(messages)]
            else:
                yield b"".join([codec.encode_varint(len(each)) + each for each in messages if each is not None])
            done += len(messages)
        yield from rows[done:end]
        done = end
    yield from rows[done:]
