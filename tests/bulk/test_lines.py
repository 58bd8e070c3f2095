from protoloupe.bulk.lines import delimited_lines
from protoloupe.document.document import Document, Options
from protoloupe.storage.rope import Rope
from tests import kitchen


def test_usual_lines_come_in_runs_between_the_odd_ones():
    usual = b'{"id": 1}\n{}\r\n\n' * 5000
    data = usual + b'{"nope": 1}\n{"id": \n' + usual + b'{"id": 2}'
    stream = Document(Rope(data), Options(kitchen.registry(), "Two", layers=("jsonl",))).snapshot.root
    pieces = [each if isinstance(each, bytes) else f"<{each.path}>".encode() for each in delimited_lines(stream)]
    run = b"\2\x08\1\0" * 5000
    assert b"".join(pieces) == run + b"<[10000]><[10001]>" + run + b"\2\x08\2"
    assert len(pieces) < 20
