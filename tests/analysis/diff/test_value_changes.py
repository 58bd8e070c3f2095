"""Records compared by their bytes give the differences that their nodes do."""

import random
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from protoloupe.analysis.diff import alignment, compare, comparison
from protoloupe.analysis.diff.value_changes import record_summary
from protoloupe.errors import FormatError
from protoloupe.tree.summary import summarise
from protoloupe.wire import codec
from tests.analysis.plain_records import list_of, records
from tests.kitchen import oracle_type


def altered(payload, chance):
    """With one byte changed, mostly the last of a field."""
    try:
        ends = [field.payload_end for field in codec.decode_fields(payload)]
    except FormatError:
        ends = []
    if not ends or chance.random() < 0.4:
        return payload
    at = chance.choice(ends) - 1 if chance.random() < 0.9 else chance.randrange(len(payload))
    return payload[:at] + bytes([payload[at] ^ chance.choice([1, 2, 3])]) + payload[at + 1 :]


@settings(max_examples=settings().max_examples // 5)
@given(records(count=15), st.booleans(), st.integers(0, 2**32), st.sampled_from([0, 1000]))
def test_the_shortcut_changes_no_difference(case, is_stream, seed, many):
    (name, payloads), chance = case, random.Random(seed)
    old, new = (
        list_of(name, payloads, is_stream),
        list_of(name, [altered(each, chance) for each in payloads], is_stream),
    )
    with patch.object(alignment, "_MANY", many):
        with patch.object(comparison, "record_change", return_value=None):
            expected = list(compare(old, new))
        assert list(compare(old, new)) == expected


def test_many_changed_records_make_few_nodes():
    def side(word):
        three = oracle_type("kitchen.Three")
        payloads = [three(id=at + 1, display_name=word if at % 4 else "x").SerializeToString() for at in range(400)]
        return list_of("kitchen.Three", payloads, is_stream=False)

    old, new = side("old"), side("newer")
    with patch.object(alignment, "_MANY", 0), patch.object(new, "_element", wraps=new._element) as made:
        found = list(compare(old, new))
    assert (len(found), found[0].path, found[0].values) == (300, "children[1].display_name", '"old" -> "newer"')
    assert made.call_count < 50


@settings(max_examples=settings().max_examples // 5)
@given(records())
def test_a_summary_from_bytes_is_that_of_the_node(case):
    items = list_of(*case, is_stream=True)
    for node in items.elements:
        assert record_summary(node.payload.read(), items.descriptor) in (None, summarise(node))


@pytest.mark.parametrize("is_stream", [False, True])
def test_moved_records_are_summarised_without_nodes(is_stream):
    three = oracle_type("kitchen.Three")
    payloads = [three(id=at + 1, display_name="é" * at, mood=1, tags=["x"]).SerializeToString() for at in range(60)]
    old, new = (list_of("kitchen.Three", each, is_stream) for each in (payloads, random.Random(1).sample(payloads, 60)))
    with patch.object(comparison, "record_summary", return_value=None):
        expected = list(compare(old, new))
    with patch.object(comparison, "moved", side_effect=AssertionError):
        assert list(compare(old, new)) == expected != []
