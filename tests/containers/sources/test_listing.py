"""The source mechanism, through a source whose outer bytes are a JSON list."""

import json

import pytest

from protoloupe.analysis.query.engine import Query
from protoloupe.analysis.query.records import Records
from protoloupe.analysis.wildcards.changing import set_values
from protoloupe.containers import registry
from protoloupe.containers.facts import FactKind
from protoloupe.containers.sources.listing import Listing, MessageSource
from protoloupe.containers.traits import ContainerKind, ContainerTraits
from protoloupe.document.document import Document, Options
from protoloupe.errors import EditError, LimitError
from protoloupe.storage.rope import Rope


class Toy(MessageSource):
    title = "a toy"

    def unwrap(self, data, context):
        entries = json.loads(data.read()[3:])
        listing = Listing(self, context, {"_url": FactKind.TEXT, "_time": FactKind.TIME})
        for at, (payload, type_name) in enumerate(entries):
            descriptor = context.registry.lookup(f"google.protobuf.{type_name}") if type_name else None
            listing.add(bytes.fromhex(payload), (f"/{at}", at * 10**6), descriptor, is_message=type_name != "text")

        def rewrite(changes):
            edited = [[changes[at].hex(), each[1]] if at in changes else each for at, each in enumerate(entries)]
            return Rope(b"TOY" + json.dumps(edited).encode())

        return listing.opened(str, rewrite=None if context.argument == "fixed" else rewrite)


@pytest.fixture(autouse=True)
def toy(monkeypatch):
    traits = ContainerTraits("toy", ContainerKind.SOURCE, "toy", f"{__name__}:Toy", signatures=(b"TOY",))
    monkeypatch.setattr(registry, "CONTAINERS", [traits, *registry.CONTAINERS])


def opened(entries, **options):
    return Document(Rope(b"TOY" + json.dumps(entries).encode()), Options(**options))


def rows(document, sql):
    return [row for some in Query(Records(document.root), sql).rows() for row in some]


MIXED = [["0801", "Duration"], ["0a0161", "StringValue"], ["6f6b", "text"], ["0802", "Duration"], ["0803", None]]


def test_entries_keep_their_own_types_and_facts():
    document = opened(MIXED)
    assert document.layers == ("toy",)
    types = [each.descriptor and each.descriptor.name for each in document.root.elements]
    assert types == ["Duration", "StringValue", "Duration", None]
    found = rows(document, "SELECT seconds, _url, epoch(_time) FROM records")
    assert found == [(1, "/0", 0), (None, "/1", 1), (2, "/3", 3), (None, "/4", 4)]


def test_a_chosen_type_picks_the_columns_and_reads_what_states_none():
    document = opened(MIXED, type_name="google.protobuf.StringValue")
    assert [each.descriptor.name for each in document.root.elements][1:] == ["StringValue", "Duration", "StringValue"]
    assert rows(document, "SELECT _url FROM records WHERE value = 'a'") == [("/1",)]


def test_only_changed_entries_are_written_back():
    document = opened([["0801", "Duration"]] * 100)
    set_values(document, [("[*].seconds", "300")], "_url <> '/1'")
    assert [each[0] for each in json.loads(document.to_rope().read()[3:])] == ["08ac02", "0801", *["08ac02"] * 98]


@pytest.mark.parametrize(
    "edit",
    [
        lambda document: document.delete("[0]"),
        lambda document: document.duplicate("[0]"),
        lambda document: document.move("[0]", 1),
        lambda document: document.add(""),
        lambda document: document.overwrite("", 4, Rope(b"\x07")),
    ],
)
def test_an_edit_that_would_part_records_from_their_facts_is_refused(edit):
    with pytest.raises(EditError, match="a toy"):
        edit(opened(MIXED))


def test_limits():
    with pytest.raises(EditError, match="read-only"):
        opened(MIXED, layers=["toy:fixed"]).set("[0].seconds", "5")
    with pytest.raises(LimitError):
        opened(MIXED, max_unpacked=4)
